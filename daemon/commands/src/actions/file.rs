//! An action as a Markdown file: its options in the front matter, and its prompt below.

use serde_json::{Map, Value};
use vantage_config::{Document, DocumentError};
use vantage_protocol::{Action, ActionMode, Instruction, NamedInstruction, WrittenInstruction, parse};

use super::slash_name::{is_name, is_same_name};
use super::workflow;

/// Lists that may be written as a single item.
const LISTS: [&str; 7] = ["system", "instructions", "steps", "tools", "capture", "filetypes", "insert.message"];
/// Lists that may be written with commas.
const WORD_LISTS: [&str; 3] = ["tools", "capture", "filetypes"];
const KEYWORDS: [&str; 4] = ["mode", "input", "insert.placement", "insert.cursor"];

pub fn read(name: &str, document: Document) -> Result<Action, DocumentError> {
    let document = document.with_quoted_values(&["description", "capture"]);
    let (fields, body) = document.parse::<Map<String, Value>>()?;
    let mut action: Action = parse(expand("", fields.into())).map_err(|cause| {
        let key = cause.strip_prefix('`').and_then(|path| path.split(['`', '.', '[']).next());
        document.error_at_key(key.unwrap_or_default(), &cause)
    })?;
    if !is_name(name) {
        return Err(document.error_at_key("", "the file's name may hold only letters, digits, `-`, `_` and `.`"));
    }
    if !action.name.is_empty() && !is_same_name(&action.name, name) {
        return Err(
            document.error_at_key("name", format!("the file names the action /{name}; remove `name`, or rename it"))
        );
    }
    if action.insert.post_process.is_some() {
        return Err(document.error_at_key("post_process", "`post_process` is a function, which only setup() can give"));
    }
    action.name = name.into();
    if !body.is_empty() {
        let default_instructions = || vec![Instruction::Named(NamedInstruction::DEFAULT)];
        let prompt = WrittenInstruction { content: body.into(), hide: true, ..Default::default() };
        action.instructions.get_or_insert_with(default_instructions).push(Instruction::Written(prompt));
    }
    if action.instructions.is_none() && action.system.is_empty() && action.steps.is_empty() && action.enabled.is_none()
    {
        return Err(document.error_at_key("", "there is no prompt; write it below the front matter"));
    }
    check(&action).map_err(|(key, cause)| document.error_at_key(key, format!("`{key}`: {cause}")))?;
    Ok(action)
}

/// Checks the rules that the types cannot express. The error has the wrong key and the cause.
pub fn check(action: &Action) -> Result<(), (&'static str, String)> {
    if action.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)) {
        return Err(("temperature", "it must be from 0 to 2".into()));
    }
    if !action.steps.is_empty() && matches!(action.mode, ActionMode::Insert | ActionMode::Diff) {
        return Err(("steps", "a workflow needs the mode `chat` or `hidden`".into()));
    }
    workflow::check(&action.steps).map_err(|cause| ("steps", cause))
}

/// Expands the short forms that the front matter allows. `path` is the keys that lead to the value, joined by dots.
fn expand(path: &str, value: Value) -> Value {
    match value {
        Value::String(word) if KEYWORDS.contains(&path) => word.trim().to_lowercase().into(),
        Value::String(words) if WORD_LISTS.contains(&path) => {
            words.split([',', ' ']).filter(|word| !word.is_empty()).collect()
        }
        Value::String(prompt) if path == "steps.*" => serde_json::json!({ "prompt": prompt }),
        Value::Array(items) => items.into_iter().map(|item| expand(&format!("{path}.*"), item)).collect(),
        one if LISTS.contains(&path) => expand(path, vec![one].into()),
        Value::Object(fields) => {
            let given = fields.into_iter().filter(|(_, value)| !value.is_null());
            let expanded = given.map(|(key, value)| {
                let key = key.to_lowercase().replace('-', "_");
                let value = expand(format!("{path}.{key}").trim_start_matches('.'), value);
                (key, value)
            });
            Value::Object(expanded.collect())
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> Result<Value, String> {
        let action = read("a", Document::new(Path::new("a.md"), text));
        action.map(|action| json!(action)).map_err(|error| error.to_string())
    }

    #[test]
    fn short_forms_mean_the_same_as_long_ones() {
        let long = r#"{ "mode": "hidden", "tools": ["read", "grep"], "ignore_tool_confirm": true, "description": "Do: it",
            "capture": ["@function.outer"], "system": ["Be brief."], "steps": [{ "prompt": "One" }], }"#;
        let short = "Mode: Hidden\ntools: read, grep\nignore-tool-confirm: true\ndescription: Do: it\nmodel:\n\
                     capture: @function.outer\nsystem: Be brief.\nsteps: [One]";
        let [long, short] = [long, short].map(|header| parsed(&format!("---\n{header}\n---\nGo.")).unwrap());
        assert_eq!(long, short);
    }

    #[test]
    fn a_fault_names_its_line() {
        for (header, expected) in [
            ("range: true\nmodle: x", "a.md:3: `modle`: unknown field"),
            ("range: true\nmode: dif", "a.md:3: `mode`: unknown variant `dif`"),
            ("instructions: [curent_context]", "a.md:2: `instructions[0]`: `name`: unknown variant"),
            ("\ntemperature: 7", "a.md:3: `temperature`"),
            ("mode: diff\nsteps: [One]", "a.md:3: `steps`: a workflow needs"),
            ("steps: [{ prompt: One, limit: 2 }]", "a.md:2: `steps`: step 1 has"),
            ("name: b", "a.md:2: the file names the action /a"),
        ] {
            let error = parsed(&format!("---\n{header}\n---\nGo.")).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
        assert!(parsed("\n").unwrap_err().contains("no prompt"));
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn line_endings_and_blank_lines_change_nothing(
            lines in prop::collection::vec("(mode|tools|steps|insert|system|x): (chat|\\[a b\\]|\\{\\}|1|é é|\\[)?", 0..4),
            body in "[a-zé:#]{1,9}",
        ) {
            let text = format!("---\n{}\n---\n{body}", lines.join("\n"));
            let other = format!("\n{text}\n\n").replace('\n', "\r\n");
            prop_assert_eq!(parsed(&text).ok(), parsed(&other).ok());
        }
    }
}
