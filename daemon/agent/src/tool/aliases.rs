//! The names that Claude Code, Codex, opencode, Pi and Gemini CLI use for the built-in tools and their arguments.
//!
//! Letter case, `_` and `-` do not count in a name, so `filePath` matches `file_path`.

use serde_json::Value;
use vantage_workspace::file_type_glob;

use Meaning::{Converted, Ignored, IgnoredIf, Same};

/// What another agent's argument means here.
#[derive(Clone, Copy)]
pub enum Meaning {
    Same(&'static str),
    /// The function converts the value, or returns `None` for a value that has no meaning here.
    Converted(&'static str, fn(&Value) -> Option<Value>),
    /// The argument does not affect what the call does.
    Ignored,
    /// With this JSON value, the argument asks for what the tool does anyway.
    IgnoredIf(&'static str),
}

const TOOLS: &[(&str, &[&str])] = &[
    ("read", &["read_file", "view_image"]),
    ("write", &["write_file"]),
    ("edit", &["multi_edit", "replace", "str_replace", "edit_file"]),
    ("apply_patch", &["patch"]),
    ("grep", &["grep_search", "search_file_content", "grep_files"]),
    ("search_code", &["codebase_search", "code_search"]),
    ("find", &["glob"]),
    ("ls", &["list", "list_dir", "list_directory"]),
    ("bash", &["shell", "shell_command", "exec_command", "local_shell", "run_shell_command"]),
    ("job", &["bash_output"]),
    ("remove_file", &["delete_file"]),
    ("rename_file", &["move_file"]),
    ("fetch", &["web_fetch"]),
    ("web_search", &["google_web_search"]),
    ("todos", &["todo_write", "todo_read", "write_todos", "update_plan"]),
    ("task", &["agent"]),
];

/// Each row has a tool, some names, and their meaning. `*` stands for every tool. The rows also apply to the objects
/// inside a tool's arguments, such as the items of `edits`.
const ARGUMENTS: &[(&str, &[&str], Meaning)] = &[
    ("*", &["file_path", "absolute_path", "dir_path", "directory", "file", "filename"], Same("path")),
    ("read", &["start_line"], Same("offset")),
    ("read", &["allow_large"], Ignored),
    ("write", &["contents", "file_text", "text"], Same("content")),
    ("edit", &["old_string", "old_str"], Same("old_text")),
    ("edit", &["new_string", "new_str"], Same("new_text")),
    ("edit", &["allow_multiple"], Same("replace_all")),
    ("edit", &["expected_replacements"], IgnoredIf("1")),
    ("edit", &["instruction"], Ignored),
    ("apply_patch", &["patch", "patch_text"], Same("input")),
    ("rename_file", &["old_path", "source", "from"], Same("path")),
    ("rename_file", &["destination", "to"], Same("new_path")),
    ("grep", &["query", "regex"], Same("pattern")),
    ("grep", &["include", "include_pattern"], Same("glob")),
    ("grep", &["exclude_pattern"], Converted("glob", |glob| Some(format!("!{}", glob.as_str()?).into()))),
    ("grep", &["type"], Converted("glob", |name| file_type_glob(name.as_str()?).map(Value::from))),
    ("grep", &["-i", "case_insensitive"], Same("ignore_case")),
    ("grep", &["case_sensitive"], Converted("ignore_case", |flag| Some((!flag.as_bool()?).into()))),
    ("grep", &["-C"], Same("context")),
    ("grep", &["-B"], Same("before")),
    ("grep", &["-A"], Same("after")),
    ("grep", &["-l", "names_only"], Same("files_only")),
    ("grep", &["output_mode"], Converted("files_only", lists_files)),
    ("grep", &["-F", "fixed_strings"], Same("literal")),
    ("grep", &["head_limit", "total_max_matches", "max_results"], Same("limit")),
    ("grep", &["-n"], Ignored),
    ("grep", &["-o", "multiline", "no_ignore"], IgnoredIf("false")),
    ("grep", &["offset"], IgnoredIf("0")),
    ("find", &["glob"], Same("pattern")),
    ("find", &["case_sensitive", "respect_git_ignore"], IgnoredIf("true")),
    ("bash", &["cmd"], Same("command")),
    ("bash", &["cwd", "dir_path", "directory", "working_directory"], Same("workdir")),
    ("bash", &["timeout_ms"], Converted("timeout", from_milliseconds)),
    ("bash", &["run_in_background", "is_background"], Same("background")),
    ("bash", &["dangerously_disable_sandbox", "with_escalated_permissions"], Same("unconfined")),
    ("bash", &["sandbox_permissions"], Converted("unconfined", leaves_sandbox)),
    ("bash", &["description", "justification", "prefix_rule", "login", "yield_time_ms", "max_output_tokens"], Ignored),
    ("bash", &["tty"], IgnoredIf("false")),
    ("job", &["job_id", "bash_id", "shell_id", "task_id"], Same("id")),
    ("job", &["timeout_ms", "yield_time_ms"], Converted("wait", from_milliseconds)),
    ("fetch", &["prompt"], Same("question")),
    ("fetch", &["format"], IgnoredIf("\"markdown\"")),
    ("ask_user", &["options"], Same("choices")),
    ("todos", &["todos", "plan"], Same("items")),
    ("todos", &["content", "step", "description"], Same("text")),
    ("todos", &["active_form", "explanation", "id", "priority"], Ignored),
    ("task", &["subagent_type"], Same("agent")),
    ("task", &["description"], Ignored),
    ("skill", &["skill"], Same("name")),
];

/// Other agents' words for the values of an enum.
const CHOICES: &[(&str, &str)] = &[("in_progress", "active"), ("completed", "done"), ("cancelled", "skipped")];

/// A command may run for this many seconds at most.
const LONGEST_TIMEOUT: f64 = 3600.0;

/// Whether `called` is a spelling of the built-in tool `tool`, or another agent's name for it.
pub fn names_tool(called: &str, tool: &str) -> bool {
    let called = called.strip_prefix("functions.").unwrap_or(called);
    let mut aliases = TOOLS.iter().filter(|(own, _)| *own == tool).flat_map(|(_, aliases)| *aliases);
    is_same_name(called, tool) || aliases.any(|alias| is_same_name(called, alias))
}

pub fn meanings(tool: &str, argument: &str) -> impl Iterator<Item = Meaning> {
    let rows = ARGUMENTS.iter().filter(move |(own, ..)| *own == tool || *own == "*");
    rows.filter(move |(_, names, _)| names.iter().any(|name| is_same_name(argument, name))).map(|row| row.2)
}

pub fn names_choice(given: &str, choice: &str) -> bool {
    is_same_name(given, choice) || CHOICES.iter().any(|(alias, own)| *own == choice && is_same_name(given, alias))
}

/// An option such as `-C` must match exactly, since `-c` means something else.
pub fn is_same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    if one.starts_with('-') || other.starts_with('-') { one == other } else { letters(one).eq(letters(other)) }
}

/// Converts a value that has another form in other agents, although its argument has the same name.
/// `is_foreign` says that the call uses another agent's name for the tool or for an argument.
pub fn convert_value(tool: &str, argument: &str, value: &Value, is_foreign: bool) -> Option<Value> {
    match (tool, argument, value) {
        // Claude Code and opencode count in milliseconds.
        ("bash", "timeout", _) => {
            let number = value.as_f64()?;
            let is_too_long = number > LONGEST_TIMEOUT && number % 500.0 == 0.0;
            from_milliseconds(value).filter(|_| is_too_long || (is_foreign && number >= 1000.0))
        }
        ("bash", "command", Value::Array(words)) => {
            Some(command_line(&words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?).into())
        }
        // A list of strings may be meant as JSON or as lines, so the tool refuses it.
        ("write", "content", Value::Array(items)) if !items.is_empty() && items.iter().all(Value::is_string) => None,
        ("write", "content", Value::Object(_) | Value::Array(_)) => Some(format!("{value:#}\n").into()),
        _ => None,
    }
}

/// Codex gives a command as a program and its arguments.
fn command_line(words: &[&str]) -> String {
    let quote = |word: &&str| {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,+@%".contains(c));
        if is_plain { word.to_string() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    match words {
        ["bash" | "/bin/bash" | "sh" | "/bin/sh", "-c" | "-lc", script] => script.to_string(),
        ["apply_patch", patch] if patch.starts_with("<<") => format!("apply_patch {patch}"),
        ["apply_patch", patch] => format!("apply_patch <<'EOF'\n{patch}\nEOF"),
        _ => words.iter().map(quote).collect::<Vec<_>>().join(" "),
    }
}

fn from_milliseconds(value: &Value) -> Option<Value> {
    Some((value.as_f64()? / 1000.0).into())
}

fn lists_files(output_mode: &Value) -> Option<Value> {
    match output_mode.as_str()? {
        "files_with_matches" => Some(true.into()),
        "content" => Some(false.into()),
        _ => None,
    }
}

fn leaves_sandbox(permissions: &Value) -> Option<Value> {
    match permissions.as_str()? {
        "require_escalated" => Some(true.into()),
        "use_default" => Some(false.into()),
        _ => None,
    }
}
