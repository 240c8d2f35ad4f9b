//! How a long piece of work is divided: todos, and the tasks of sub-agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{RunStatus, SessionId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, JsonSchema)]
pub struct Todo {
    pub text: String,
    #[serde(default)]
    pub status: TodoStatus,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[default]
    Pending,
    Active,
    Done,
    Skipped,
}

/// As a model reads it.
pub fn checklist(todos: &[Todo]) -> String {
    let line =
        |Todo { text, status }: &Todo| format!("- {}: {text}", serde_json::json!(status).as_str().unwrap_or_default());
    todos.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Todos {
    pub items: Vec<Todo>,
    /// In a change: the list that it was made from. If that is no longer the list, nothing changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Vec<Todo>>,
}

/// The work of one sub-agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    /// Its own conversation.
    pub session: SessionId,
    pub agent: String,
    /// The start of what it was asked.
    pub title: String,
    /// Absent while it works.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// How many tools it has called.
    pub calls: u32,
    /// The latest of those calls.
    pub doing: String,
    /// In US dollars. Absent when the price is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Tasks {
    /// Oldest first.
    pub items: Vec<Task>,
}
