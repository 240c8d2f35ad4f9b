//! What the real services refuse in a tool's name and schema.

use serde_json::Value;

use super::format::{Verdict, list, require, text};

pub fn check_name(name: &Value) -> Verdict {
    require(is_made_of(text(name), "_-"), &format!("the name {name} does not match '^[a-zA-Z0-9_-]{{1,64}}$'"))
}

/// Checks the tools of either OpenAI format.
pub fn check_openai(tools: &Value) -> Verdict {
    require(list(tools).len() <= 128, "`tools` is too long: the maximum length is 128")?;
    // OpenAI's own search for tools has no name.
    for tool in list(tools).iter().filter(|tool| tool["type"] != "tool_search") {
        let function = tool.get("function").unwrap_or(tool);
        check_name(&function["name"])?;
        if tool["type"] == "function" {
            let schema = &function["parameters"];
            check_top_level(schema)?;
            require(schema["properties"].is_object(), "object schema missing properties")?;
            let lacks_items = |node: &Value| node["type"] == "array" && !node["items"].is_object();
            require(!has_node(schema, &lacks_items), "array schema missing items")?;
        }
    }
    Ok(())
}

pub fn check_anthropic(tools: &Value) -> Verdict {
    for tool in list(tools) {
        check_name(&tool["name"])?;
        let schema = &tool["input_schema"];
        check_top_level(schema)?;
        require(!has_node(schema, &|node| node["items"].is_array()), "JSON schema is invalid for draft 2020-12")?;
        let mut names = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name);
        require(names.all(|name| is_made_of(name, "_.-")), "property keys should match '^[a-zA-Z0-9_.-]{1,64}$'")?;
    }
    Ok(())
}

pub fn check_gemini(declarations: &Value) -> Verdict {
    for declaration in list(declarations) {
        check_name(&declaration["name"])?;
        let schema = &declaration["parametersJsonSchema"];
        let is_dangling = |node: &Value| {
            node["$ref"].as_str().is_some_and(|it| it.strip_prefix('#').and_then(|it| schema.pointer(it)).is_none())
        };
        require(!has_node(schema, &is_dangling), "reference to undefined schema")?;
    }
    Ok(())
}

fn check_top_level(schema: &Value) -> Verdict {
    let is_plain = ["anyOf", "oneOf", "allOf", "enum", "not"].iter().all(|key| schema.get(key).is_none());
    require(schema["type"] == "object" && is_plain, "the top level of a schema must be a plain object")
}

fn is_made_of(name: &str, punctuation: &str) -> bool {
    (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn has_node(value: &Value, matches: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::Object(fields) => matches(value) || fields.values().any(|inner| has_node(inner, matches)),
        Value::Array(items) => items.iter().any(|inner| has_node(inner, matches)),
        _ => false,
    }
}
