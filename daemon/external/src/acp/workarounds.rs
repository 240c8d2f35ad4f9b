//! Workarounds for well-known agents that deviate from the protocol, or that put extra information in `_meta`.

use agent_client_protocol::v1::schema::{Diff, InitializeResponse, Meta};
use serde_json::Value;
use vantage_policy::MCP_PREFIX;

#[derive(Default)]
pub struct Workarounds {
    /// After permission is granted, the agent asks the client to write the file and also writes the file itself. The
    /// two writes would race.
    pub echoes_its_writes: bool,
    /// The agent reads a file before creating it, and gives up if the read fails.
    pub needs_missing_files_empty: bool,
    /// The agent reports a command line only in the call's title.
    pub titles_are_commands: bool,
    /// The agent reports the removal of a large file as an edit that has no diff.
    pub hides_large_removals: bool,
    /// The agent reports its cost at the end of each piece of work that it has started by itself.
    pub ends_own_work_with_cost: bool,
}

impl Workarounds {
    pub fn of(handshake: &InitializeResponse) -> Self {
        match handshake.agent_info.as_ref().map(|info| &*info.name) {
            Some("OpenCode") => Self { echoes_its_writes: true, ..Self::default() },
            Some("gemini-cli") => {
                Self { needs_missing_files_empty: true, titles_are_commands: true, ..Self::default() }
            }
            Some("@agentclientprotocol/codex-acp") => Self { hides_large_removals: true, ..Self::default() },
            Some("@agentclientprotocol/claude-agent-acp") => Self { ends_own_work_with_cost: true, ..Self::default() },
            _ => Self::default(),
        }
    }
}

/// Returns the tool's name if `label` names a tool of `server`. Each agent joins the server and tool names differently.
pub fn tool_in<'l>(label: &'l str, server: &str) -> Option<&'l str> {
    let separators = [(MCP_PREFIX, "__"), ("mcp.", "."), ("", "_"), ("", "-"), ("", "/"), ("", ": ")];
    separators
        .iter()
        .find_map(|(prefix, separator)| after_name(label.strip_prefix(prefix)?, server)?.strip_prefix(separator))
}

/// Returns whether `label` is certainly an MCP tool and not a shell command. Some agents report an MCP tool call as a
/// command, and some report a command only as a title. A label such as `notes/run.sh` could be either.
pub fn is_mcp_tool_label(label: &str) -> bool {
    let is_name = |text: &str| text.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    match label.split_once(": ") {
        Some((server, tool)) => is_name(server) && is_name(tool),
        None => (label.starts_with(MCP_PREFIX) || label.starts_with("mcp.")) && is_name(label),
    }
}

pub fn matches_name(text: &str, name: &str) -> bool {
    after_name(text, name) == Some("")
}

/// Strips `name` from the start of `text`. An `_` matches any punctuation, because agents replace the characters that
/// their providers refuse.
fn after_name<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    name.chars().try_fold(text, |rest, wanted| {
        rest.strip_prefix(|found: char| found == wanted || (found == '_' && !wanted.is_ascii_alphanumeric()))
    })
}

/// Returns the full name of an MCP tool from Gemini CLI's metadata. Gemini CLI's titles do not name the server.
pub fn server_tool(meta: Option<&Meta>) -> Option<String> {
    let named = &meta?.get("gemini-cli")?["mcp"];
    Some(format!("{MCP_PREFIX}{}__{}", named["server_name"].as_str()?, named["tool_name"].as_str()?))
}

/// Returns the arguments of an MCP tool call. Codex wraps them in another object.
pub fn server_arguments<'v>(meta: Option<&Meta>, input: &'v Value) -> &'v Value {
    if meta.is_some_and(|meta| meta.contains_key("is_mcp_tool_call")) { &input["arguments"] } else { input }
}

/// Returns the new output of a command that Codex runs itself.
pub fn printed(meta: Option<&Meta>) -> Option<&str> {
    meta?.get("terminal_output_delta")?["data"].as_str()
}

/// Returns what a part of a Codex patch does to its file: `add`, `update` or `delete`. Codex reports all as edits.
pub fn patch_kind(diff: &Diff) -> Option<&str> {
    diff.meta.as_ref()?.get("kind")?.as_str()
}

/// Returns whether Codex's request to its model has failed, if `meta` says either way. Codex ends such a turn normally.
pub fn has_failed(meta: Option<&Meta>) -> Option<bool> {
    match meta?.get("codex")?["threadStatus"]["type"].as_str()? {
        "systemError" => Some(true),
        "active" => Some(false),
        _ => None,
    }
}

/// Returns the text after an edit of Claude Code's that has `replace_all`. The call's diff shows only one replacement.
pub fn replaced_all(input: Option<&Value>, current: &str) -> Option<String> {
    let input = input.filter(|input| input["replace_all"] == true)?;
    let old = input["old_string"].as_str().filter(|old| !old.is_empty() && current.contains(old))?;
    Some(current.replace(old, input["new_string"].as_str()?))
}
