//! Where well-known agents depart from the protocol, or say in `_meta` what it has no field for.

use agent_client_protocol::v1::schema::{InitializeResponse, Meta};
use serde_json::Value;
use vantage_policy::MCP_PREFIX;

#[derive(Default)]
pub struct Quirks {
    /// It follows a yes with a write that it does not wait for, and writes the file itself too. The two would race.
    pub echoes_its_writes: bool,
    /// It reads a file before it creates it, and gives up at any error.
    pub needs_missing_files_empty: bool,
    /// It gives a command line as the call's title and nowhere else.
    pub titles_are_commands: bool,
}

impl Quirks {
    pub fn of(hello: &InitializeResponse) -> Self {
        match hello.agent_info.as_ref().map(|info| &*info.name) {
            Some("OpenCode") => Self { echoes_its_writes: true, ..Self::default() },
            Some("gemini-cli") => {
                Self { needs_missing_files_empty: true, titles_are_commands: true, ..Self::default() }
            }
            _ => Self::default(),
        }
    }
}

/// The tool of `server` that `label` names. Each agent joins the two names in a way of its own.
pub fn tool_in<'l>(label: &'l str, server: &str) -> Option<&'l str> {
    let joints = [(MCP_PREFIX, "__"), ("mcp.", "."), ("", "_"), ("", "-"), ("", "/"), ("", ": ")];
    joints.iter().find_map(|(prefix, joint)| after_name(label.strip_prefix(prefix)?, server)?.strip_prefix(joint))
}

/// Some agents report a server's tool as a command, and some give a command only as a title. `notes/run.sh` could be either.
pub fn is_no_command(label: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    match label.split_once(": ") {
        Some((server, tool)) => is_name(server) && is_name(tool),
        None => (label.starts_with(MCP_PREFIX) || label.starts_with("mcp.")) && is_name(label),
    }
}

pub fn is_spelling(text: &str, name: &str) -> bool {
    after_name(text, name) == Some("")
}

/// Agents put `_` for the characters that their providers refuse.
fn after_name<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    name.chars().try_fold(text, |rest, wanted| {
        rest.strip_prefix(|found: char| found == wanted || (found == '_' && !wanted.is_ascii_alphanumeric()))
    })
}

/// Gemini CLI's titles do not name the server.
pub fn server_tool(meta: Option<&Meta>) -> Option<String> {
    let named = &meta?.get("gemini-cli")?["mcp"];
    Some(format!("{MCP_PREFIX}{}__{}", named["server_name"].as_str()?, named["tool_name"].as_str()?))
}

/// Codex wraps the arguments of a server's tool.
pub fn server_arguments<'v>(meta: Option<&Meta>, input: &'v Value) -> &'v Value {
    if meta.is_some_and(|meta| meta.contains_key("is_mcp_tool_call")) { &input["arguments"] } else { input }
}

/// What a command that Codex runs itself has printed since the last update.
pub fn printed(meta: Option<&Meta>) -> Option<&str> {
    meta?.get("terminal_output_delta")?["data"].as_str()
}
