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

/// Each agent joins the names of a server and its tool in a way of its own.
pub fn is_spelling(label: &str, server: &str, tool: &str) -> bool {
    let joints = [(MCP_PREFIX, "__"), ("mcp.", "."), ("", "_"), ("", "-"), ("", "/"), ("", ": ")];
    joints.iter().any(|(prefix, joint)| label == format!("{prefix}{server}{joint}{tool}"))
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
