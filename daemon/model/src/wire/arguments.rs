//! Reads the arguments of a tool call. Mistakes with one clear meaning are corrected. Incomplete JSON is never completed.

use std::fmt::Write;

use serde_json::{Map, Value};

/// The error is for the model.
pub(super) fn parse(json: &str) -> Result<Map<String, Value>, String> {
    let invalid = |cause: &str| {
        format!("the arguments are not a valid JSON object ({cause}). Send the call again with one complete object")
    };
    if json.trim().is_empty() {
        return Ok(Map::new());
    }
    let value = serde_json::from_str(json)
        .or_else(|_| serde_json::from_str(&escape_control_characters(json)))
        .map_err(|error| invalid(&error.to_string()))?;
    match value {
        Value::Object(arguments) => Ok(arguments),
        Value::Null => Ok(Map::new()),
        // The object was encoded twice.
        Value::String(inner) if inner.trim_start().starts_with(['{', '"']) || inner.is_empty() => parse(&inner),
        _ => Err(invalid("they are a single value or a list")),
    }
}

/// Escapes raw line breaks, tabs and other control characters inside the strings of `json`.
fn escape_control_characters(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    let mut in_string = false;
    let mut after_backslash = false;
    for character in json.chars() {
        // After a backslash, a raw line break has two possible meanings, so it stays an error.
        if in_string && !after_backslash && character < ' ' {
            write!(escaped, "\\u{:04x}", u32::from(character)).ok();
            continue;
        }
        in_string ^= character == '"' && !after_backslash;
        after_backslash = character == '\\' && !after_backslash;
        escaped.push(character);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn arguments_with_one_clear_meaning_are_read() {
        for (json, expected) in [
            ("", Some(json!({}))),
            ("null", Some(json!({}))),
            ("{\n\t\"a\": \"x\n\ty\r\n\"\n}", Some(json!({"a": "x\n\ty\r\n"}))),
            ("{\"a\": \"\\\"\n\\\\\", \"b\": \"\n\"}", Some(json!({"a": "\"\n\\", "b": "\n"}))),
            (r#""{\"a\": \"x\ny\"}""#, Some(json!({"a": "x\ny"}))),
            ("{\"a\": \"x\\\n\"}", None),
            (r#""a.txt""#, None),
            ("[{}]", None),
            ("{} {}", None),
        ] {
            assert_eq!(parse(json).ok().map(Value::Object), expected, "{json}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn cut_off_arguments_are_never_completed(text in "[{}\"\\\\\n\ta]{0,12}", twice: bool) {
            let object = json!({"a": text, "b": {"c": [1]}});
            let json = if twice { json!(object.to_string()).to_string() } else { object.to_string() };
            prop_assert_eq!(parse(&json).map(Value::Object), Ok(object));
            for end in 1..json.len() {
                prop_assert!(parse(&json[..end]).is_err());
            }
        }
    }
}
