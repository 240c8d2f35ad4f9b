//! Turns a command's output that an agent has recorded as JSON back into plain lines.
//!
//! Codex records the result of a command as one line, such as `{"exit_code":0,"output":"a\\nb"}`. The checks for text
//! from hidden files work on lines, so they would miss what is inside that string.

use serde_json::Value;

/// The fields in which agents keep what a command printed.
const OUTPUT_FIELDS: [&str; 5] = ["output", "stdout", "stderr", "aggregated_output", "formatted_output"];

/// Moves the output in each JSON line to lines of its own, after the rest of that JSON.
pub fn unwrap_json_lines(text: &mut String) {
    if !text.contains('"') {
        return;
    }
    let unwrap = |line: &str| {
        let mut json: Value = serde_json::from_str(line).ok()?;
        let mut outputs = Vec::new();
        match &mut json {
            Value::String(output) if output.contains('\n') => return Some(format!("{output}\n")),
            other => take_outputs(other, &mut outputs),
        }
        (!outputs.is_empty()).then(|| format!("{json}\n{}\n", outputs.join("\n")))
    };
    let lines = text.split_inclusive('\n').map(|line| {
        let unwrapped = line.starts_with(['{', '[', '"']).then(|| unwrap(line)).flatten();
        unwrapped.map_or(line.into(), std::borrow::Cow::Owned)
    });
    *text = lines.collect();
}

fn take_outputs(json: &mut Value, outputs: &mut Vec<String>) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(|item| take_outputs(item, outputs)),
        Value::Object(fields) => fields.retain(|name, field| match field {
            Value::String(output) if OUTPUT_FIELDS.contains(&name.as_str()) => {
                // Codex repeats the same output in several fields.
                if !output.is_empty() && !outputs.contains(output) {
                    outputs.push(std::mem::take(output));
                }
                false
            }
            other => {
                take_outputs(other, outputs);
                true
            }
        }),
        _ => {}
    }
}
