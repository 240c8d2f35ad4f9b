//! The buddy session, which a workspace's explanations and questions share. Also the lens and the agent context file,
//! which guide the review commands.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Env, OpenRun, Session};

/// What the model should pay attention to. A lens takes priority over the agent context file.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Lens {
    /// Any word. `learning` and `review` have a built-in meaning, so they need no `text`.
    pub mode: String,
    #[serde(default)]
    pub text: String,
}

/// The settings and environment that a client sends with its runs, as in `NewRun`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClientSetup {
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BuddyStatus {
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The latest buddy session. Absent if none has started since the last reset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    /// The session's unfinished runs.
    pub runs: Vec<OpenRun>,
    /// The `provider/model` that a run would use. Absent if no run can start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why no run can start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<crate::Problem>,
    pub agent_context: AgentContextStatus,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentContextStatus {
    pub path: String,
    pub state: AgentContextState,
    /// A description of the state and its cause.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentContextState {
    Included,
    /// Only the end of the file is included.
    Truncated,
    Skipped,
    Missing,
    Disabled,
}
