//! External agents that Vantage runs over the Agent Client Protocol (ACP).

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutsideAgents {
    pub items: Vec<OutsideAgent>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct OutsideAgent {
    pub name: String,
    /// The model name that selects this agent, such as `acp/opencode`.
    pub model: String,
    /// Whether the agent's program is on the client's PATH.
    pub installed: bool,
    /// The agent's command line, or instructions for installing it.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentOptions {
    pub items: Vec<AgentOption>,
}

/// A setting that an agent lets the user choose, such as its mode or its model.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentOption {
    pub id: String,
    pub name: String,
    /// The kind of option, such as `mode`, `model` or `thought_level`.
    pub category: Option<String>,
    /// The `id` of the selected choice.
    pub current: String,
    pub choices: Vec<AgentChoice>,
}

/// One value of an option, or one login method.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentChoice {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentLogin {
    /// The login is complete. `note` is the agent's description of the login method.
    Done { note: Option<String> },
    /// The agent has several login methods. Repeat the request with one of them as `method`.
    Choose { methods: Vec<AgentChoice> },
    /// The client must run `command` in a terminal, with `env` added to its own environment.
    Terminal { command: Vec<String>, env: BTreeMap<String, String> },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentSessions {
    pub items: Vec<AgentSession>,
}

/// A conversation that an agent stores itself.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentSession {
    pub id: String,
    pub title: Option<String>,
    /// The time as the agent reports it, which should be ISO 8601.
    pub updated_at: Option<String>,
}
