//! The providers' rules for tool schemas. Their SDKs type a schema as any object, so the types cannot check these rules.

use serde_json::Value;

use super::providers::tools_of;
use crate::support::provider::Request;

const MOST_OPENAI_TOOLS: usize = 128;
const MOST_NAME_CHARS: usize = 64;

/// Returns each rule that the request breaks.
pub fn faults(Request { path, body, .. }: &Request) -> Vec<String> {
    let is_anthropic = path.contains("/v1/messages");
    let is_openai = path.contains("/responses") || path.contains("/chat/completions");
    let tools = tools_of(body);
    let mut faults = Vec::new();
    let is_local = path.starts_with("/llamacpp/") || path.starts_with("/lmstudio/");
    if is_openai && !is_local && tools.len() > MOST_OPENAI_TOOLS {
        faults.push(format!("it has {} tools", tools.len()));
    }
    for tool in tools {
        let name = tool["name"].as_str().unwrap();
        let mut require = |holds: bool, fault: &str| faults.extend((!holds).then(|| format!("`{name}`: {fault}")));
        require(is_plain_name(name, "_-"), "the name is not allowed");
        // A tool that takes free text has no schema.
        let Some(root) = ["parameters", "input_schema", "parametersJsonSchema"].iter().find_map(|key| tool.get(*key))
        else {
            continue;
        };
        require(root["type"] == "object", "the schema is not an object");
        require(!is_openai || root["properties"].is_object(), "the schema has no `properties`");
        let has_combinator = ["anyOf", "oneOf", "allOf"].iter().any(|key| root.get(key).is_some());
        require(!(has_combinator && (is_openai || is_anthropic)), "the schema has a combinator at its top");
        let mut properties = root["properties"].as_object().into_iter().flatten();
        require(
            !is_anthropic || properties.all(|(key, _)| is_plain_name(key, "_.-")),
            "a property's name is not allowed",
        );
        for schema in nested_schemas(root) {
            require(!(schema["items"].is_array() && (is_openai || is_anthropic)), "it has a tuple of draft 7");
            require(
                !is_openai || schema["type"] != "array" || schema.get("items").is_some(),
                "an array has no `items`",
            );
        }
    }
    let blocks = body["messages"].as_array().into_iter().flatten().filter_map(|message| message["content"].as_array());
    let errors = blocks.flatten().filter(|block| block["is_error"] == true);
    if errors.filter_map(|result| result["content"].as_array()).flatten().any(|part| part["type"] != "text") {
        faults.push("an error result has more than text".into());
    }
    faults
}

fn is_plain_name(name: &str, signs: &str) -> bool {
    (1..=MOST_NAME_CHARS).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

/// The schema, and every object inside it.
fn nested_schemas(schema: &Value) -> Vec<&Value> {
    match schema {
        Value::Object(fields) => [schema].into_iter().chain(fields.values().flat_map(nested_schemas)).collect(),
        Value::Array(items) => items.iter().flat_map(nested_schemas).collect(),
        _ => Vec::new(),
    }
}
