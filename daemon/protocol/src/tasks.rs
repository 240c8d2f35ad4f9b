//! Plans, todos and sub-agent tasks, which divide a long piece of work.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{RunId, RunStatus, SessionId};

/// A plan that waits for the user's approval. It is the model's last answer in plan mode.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ProposedPlan {
    /// The run that wrote the plan.
    pub run: RunId,
    /// The plan, in Markdown.
    pub text: String,
}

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

/// Formats the todos as a list for a model to read.
pub fn checklist(todos: &[Todo]) -> String {
    let line =
        |Todo { text, status }: &Todo| format!("- {}: {text}", serde_json::json!(status).as_str().unwrap_or_default());
    todos.iter().map(line).collect::<Vec<_>>().join("\n")
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Todos {
    pub items: Vec<Todo>,
    /// In an update: the list that the update is based on. If the current list differs from it, nothing changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub was: Option<Vec<Todo>>,
}

/// The work of one sub-agent.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    /// The sub-agent's own session.
    pub session: SessionId,
    pub agent: String,
    /// The start of the sub-agent's prompt.
    pub title: String,
    /// How the sub-agent's run ended. Absent while it is working.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// The number of tool calls that the sub-agent has made.
    pub calls: u32,
    /// The sub-agent's latest tool call.
    pub doing: String,
    /// The cost in US dollars. Absent if the price is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Tasks {
    /// The tasks, oldest first.
    pub items: Vec<Task>,
}
