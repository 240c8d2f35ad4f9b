//! Describes a tool call with Claude Code's names, which scripts for its hooks expect. `tool/aliases.rs` reads these
//! names in the other direction.

use serde_json::{Map, Value, json};
use vantage_policy::Access;

/// Claude Code's names for each tool. A hook is given the first one, and a matcher is tried on all.
const TOOLS: &[(&str, &[&str])] = &[
    ("bash", &["Bash"]),
    ("job", &["BashOutput"]),
    ("read", &["Read"]),
    ("edit", &["Edit", "MultiEdit"]),
    ("write", &["Write"]),
    ("grep", &["Grep"]),
    ("find", &["Glob"]),
    ("ls", &["LS"]),
    ("fetch", &["WebFetch"]),
    ("web_search", &["WebSearch"]),
    ("task", &["Task", "Agent"]),
    ("todos", &["TodoWrite"]),
    ("ask_user", &["AskUserQuestion"]),
    ("skill", &["Skill"]),
];

/// Each row has a tool, its argument, and Claude Code's name for that argument.
const ARGUMENTS: &[(&str, &str, &str)] = &[
    ("bash", "background", "run_in_background"),
    ("bash", "unconfined", "dangerouslyDisableSandbox"),
    ("job", "id", "bash_id"),
    ("read", "path", "file_path"),
    ("edit", "path", "file_path"),
    ("edit", "old_text", "old_string"),
    ("edit", "new_text", "new_string"),
    ("write", "path", "file_path"),
    ("remove_file", "path", "file_path"),
    ("rename_file", "path", "file_path"),
    ("grep", "ignore_case", "-i"),
    ("grep", "files_only", "output_mode"),
    ("fetch", "question", "prompt"),
    ("task", "agent", "subagent_type"),
    ("todos", "items", "todos"),
    ("skill", "name", "skill"),
];

/// Returns Claude Code's names for the tool. There are none for a tool that Claude Code lacks.
pub fn of_tool(tool: &str) -> &'static [&'static str] {
    TOOLS.iter().find(|(own, _)| *own == tool).map_or(&[], |(_, names)| names)
}

pub fn tool_name(tool: &str) -> &str {
    of_tool(tool).first().copied().unwrap_or(tool)
}

/// Returns the call's `tool_input`. The paths in `accesses` replace their arguments, so that they are absolute.
pub fn tool_input(tool: &str, arguments: &Map<String, Value>, accesses: &[Access]) -> Map<String, Value> {
    let mut arguments = arguments.clone();
    for Access { argument, real, .. } in accesses.iter().filter(|access| !access.argument.is_empty()) {
        arguments.insert((*argument).into(), real.to_string_lossy().into());
    }
    let translate = |(name, value): (String, Value)| {
        let row = ARGUMENTS.iter().find(|(own_tool, own, _)| *own_tool == tool && *own == name);
        let value = convert(tool, &name, value).filter(|value| !value.is_null())?;
        Some((row.map_or(name, |row| row.2.into()), value))
    };
    arguments.into_iter().filter_map(translate).collect()
}

fn convert(tool: &str, argument: &str, value: Value) -> Option<Value> {
    Some(match (tool, argument) {
        ("bash", "timeout") => ((value.as_f64()? * 1000.0) as u64).into(),
        // With no sandbox, this is a string that only rules should see.
        ("bash", "unconfined") => value.as_bool()?.into(),
        ("grep", "files_only") => if value.as_bool()? { "files_with_matches" } else { "content" }.into(),
        ("todos", "items") => value.as_array()?.iter().map(todo).collect(),
        _ => value,
    })
}

fn todo(item: &Value) -> Value {
    let status = match item["status"].as_str() {
        Some("active") => "in_progress",
        Some("done") => "completed",
        Some("skipped") => "cancelled",
        _ => "pending",
    };
    json!({ "content": item["text"], "status": status })
}
