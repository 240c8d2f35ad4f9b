//! Conversations of agents that run beside the editor, which the review commands can go on from.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The conversation that a run forks. It outranks `agent.runtime`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "agent", rename_all = "snake_case", deny_unknown_fields)]
pub enum AdjacentChoice {
    /// A running Pi, whose model answers.
    Pi {
        #[schema(value_type = String)]
        socket: PathBuf,
    },
    /// A transcript on disk. The run is refused unless its model is one of `provider`.
    ClaudeCode { id: String, provider: String },
    /// Likewise.
    Codex { id: String, provider: String },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AdjacentConversation {
    /// For a run's `args.adjacent`.
    pub choice: AdjacentChoice,
    /// The agent's name, for a person.
    pub agent: String,
    pub title: String,
    /// Absent for an agent that is known to be running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub updated_at: Option<Timestamp>,
    /// The `provider/model` that a fork would send it to.
    pub model: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AdjacentConversations {
    /// Running agents first, and then the newest.
    pub items: Vec<AdjacentConversation>,
    /// Why others are missing.
    pub problems: Vec<String>,
}
