//! The buddy session, and what guides the review commands: the lens and the agent context file.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Env, OpenRun, Session};

/// What to pay attention to. It outranks the agent context file.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Lens {
    /// Any word. `learning` and `review` mean something without a text too.
    pub mode: String,
    #[serde(default)]
    pub text: String,
}

/// What a client's runs would be given, as in `NewRun`.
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
    /// The latest buddy session, unless there has been none since a reset.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    /// Those of its runs that are not finished.
    pub runs: Vec<OpenRun>,
    /// `provider/model`, if a run could start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why none could.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<crate::Problem>,
    pub agent_context: AgentContextStatus,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentContextStatus {
    pub path: String,
    pub state: AgentContextState,
    /// The state in words, with its cause.
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentContextState {
    Included,
    /// Only its end is included.
    Truncated,
    Skipped,
    Missing,
    Disabled,
}
