//! Outside agents that are driven over ACP.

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
    /// The name to choose it by, such as `acp/opencode`.
    pub model: String,
    /// Its program is on the client's PATH.
    pub installed: bool,
    /// Its command line, or how to install it.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentOptions {
    pub items: Vec<AgentOption>,
}

/// Something that an agent lets its user choose, such as its mode or its model.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentOption {
    pub id: String,
    pub name: String,
    /// Such as `mode`, `model` or `thought_level`.
    pub category: Option<String>,
    /// The `id` of one of the choices.
    pub current: String,
    pub choices: Vec<AgentChoice>,
}

/// A value of an option, or a way to log in.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct AgentChoice {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum AgentLogin {
    /// `note` is the agent's own word on this way to log in.
    Done { note: Option<String> },
    /// Ask again, with one of these as the `method`.
    Choose { methods: Vec<AgentChoice> },
    /// The client runs this in a terminal, with these variables besides its own.
    Terminal { command: Vec<String>, env: BTreeMap<String, String> },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentSessions {
    pub items: Vec<AgentSession>,
}

/// A conversation that an agent keeps itself.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AgentSession {
    pub id: String,
    pub title: Option<String>,
    /// As the agent writes it, which should be ISO 8601.
    pub updated_at: Option<String>,
}
