//! Forks: conversations of other agents that the review commands can continue from.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The conversation that a run forks. This choice overrides `agent.runtime`.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "agent", rename_all = "snake_case", deny_unknown_fields)]
pub enum AdjacentChoice {
    /// A running Pi. Its own model answers.
    Pi {
        #[schema(value_type = String)]
        socket: PathBuf,
    },
    /// A Claude Code transcript on disk. The run is refused unless its model belongs to `provider`.
    ClaudeCode { id: String, provider: String },
    /// A Codex transcript on disk. The run is refused unless its model belongs to `provider`.
    Codex { id: String, provider: String },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AdjacentConversation {
    /// The value to pass as a run's `args.adjacent`.
    pub choice: AdjacentChoice,
    /// The agent's display name.
    pub agent: String,
    pub title: String,
    /// When the conversation last changed. Absent for an agent that is known to be running.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub updated_at: Option<Timestamp>,
    /// The `provider/model` that a fork would send the conversation to.
    pub model: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AdjacentConversations {
    /// The conversations. Running agents come first, then the rest from newest to oldest.
    pub items: Vec<AdjacentConversation>,
    /// The reasons why other conversations could not be listed.
    pub problems: Vec<String>,
}
