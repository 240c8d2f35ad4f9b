//! The tools that Vantage's MCP server offers to other agents.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{ApprovalMode, Env};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServedTools {
    pub items: Vec<ServedTool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ServedTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    #[schema(value_type = Object)]
    pub parameters: Map<String, Value>,
    /// The tool is known to change no files.
    #[serde(default)]
    pub read_only: bool,
}

/// The result that the calling agent gets.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolAnswer {
    pub text: String,
    pub is_error: bool,
}

/// A tool call from an agent that Vantage did not start.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestCall {
    pub tool: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// The agent's name, as shown to the user. Calls with the same name share a record of the files they have read, and
    /// are told about rejected hunks.
    pub guest: Option<String>,
    /// The approval mode. The default is `edits`, because every edit becomes a pending hunk.
    pub approval: Option<ApprovalMode>,
    /// The client's environment. If absent, the daemon's own environment is used.
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum HostEvent {
    /// The user has switched to another editor in this workspace. This is the last event of the stream.
    #[serde(rename = "host.displaced")]
    Displaced,
}
