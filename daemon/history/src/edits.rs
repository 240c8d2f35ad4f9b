//! Finds the edits of a conversation in its tool calls and their results.

use std::collections::HashMap;

use serde_json::{Map, Value};
use vantage_protocol::{Entry, EntryBody, ExportedEdit, ToolCall, ToolStatus};

/// The tools that change files, in lower case. The list includes the tools of outside agents.
const EDITING_TOOLS: [&str; 6] = ["apply_patch", "edit", "multiedit", "remove_file", "rename_file", "write"];

/// A call is stored as the model wrote it, so an argument may have another agent's name.
const OLD_TEXT: [&str; 4] = ["old_text", "old_string", "oldString", "old_str"];
const NEW_TEXT: [&str; 6] = ["new_text", "new_string", "newString", "new_str", "content", "file_text"];
const PATCH: [&str; 3] = ["input", "patch", "patchText"];

/// Returns each call in `entries` that succeeded in changing a file.
pub fn edits<'a>(entries: impl Iterator<Item = &'a Entry>) -> Vec<ExportedEdit> {
    let mut calls = HashMap::<&str, &ToolCall>::new();
    let mut edits = Vec::new();
    for entry in entries {
        match &entry.body {
            EntryBody::Assistant(message) => calls.extend(message.calls().map(|call| (&*call.id, call))),
            EntryBody::Tool(result) => {
                let call = calls.remove(&*result.call);
                if result.status == ToolStatus::Ok && EDITING_TOOLS.contains(&&*result.name.to_lowercase()) {
                    let diff = call.map(|call| diff(&call.arguments)).unwrap_or_default();
                    edits.push(ExportedEdit { entry: entry.id.clone(), title: result.title.clone(), diff });
                }
            }
            _ => {}
        }
    }
    edits
}

fn diff(arguments: &Map<String, Value>) -> String {
    let text = |names: &[&str]| names.iter().find_map(|name| arguments.get(*name)?.as_str());
    if let Some(patch) = text(&PATCH) {
        return patch.into();
    }
    if let Some(list) = arguments.get("edits").and_then(Value::as_array).filter(|list| !list.is_empty()) {
        return list.iter().filter_map(Value::as_object).map(diff).collect::<Vec<_>>().join("@@\n");
    }
    let marked = |mark: char, names: &[&str]| {
        text(names).unwrap_or_default().lines().map(|line| format!("{mark}{line}\n")).collect::<String>()
    };
    marked('-', &OLD_TEXT) + &marked('+', &NEW_TEXT)
}
