//! Tools that are served to outside agents.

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
    /// A JSON Schema.
    #[schema(value_type = Object)]
    pub parameters: Map<String, Value>,
    /// It is known to change no file.
    #[serde(default)]
    pub read_only: bool,
}

/// What the agent that called a tool is told.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ToolAnswer {
    pub text: String,
    pub is_error: bool,
}

/// A call by an agent that Vantage did not start.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct GuestCall {
    pub tool: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    pub arguments: Map<String, Value>,
    /// What the user knows the agent as. Calls under one name share what they have read, and hear of rejected hunks.
    pub guest: Option<String>,
    /// By default `edits`, since every edit is a pending hunk.
    pub approval: Option<ApprovalMode>,
    /// Without it, the daemon's own environment serves.
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum HostEvent {
    /// The user has since used another editor in the workspace. It is the last event.
    #[serde(rename = "host.displaced")]
    Displaced,
}
