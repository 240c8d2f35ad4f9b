//! Events: how a client follows a session.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Approval, ApprovalId, ApprovalMode, Decision, Entry, EntryId, Problem, RunId, RunResult, Task, Todo};

/// An event and the place in the session's stream that it brings a client to.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SessionEvent {
    #[serde(flatten)]
    pub event: Event,
    /// Pass it as `after` to go on from here. It is also the SSE `id`.
    pub cursor: String,
}

/// A client should skip types that it does not know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum Event {
    /// The prompt is stored, and waits for the session's earlier runs.
    #[serde(rename = "run.queued")]
    RunQueued { run: RunId, prompt: String },
    #[serde(rename = "run.started")]
    RunStarted {
        run: RunId,
        command: String,
        model: String,
        /// In tokens, if it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context_window: Option<u64>,
        /// The run extracts its result from the model's last message. A script should use the `result` of
        /// `run.finished`, and not the text of the messages.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        extracts_result: bool,
    },
    /// A call to the provider failed, and is tried again after `wait_ms`.
    #[serde(rename = "run.retrying")]
    RunRetrying { run: RunId, attempt: u32, wait_ms: u64, error: Problem },
    /// The last event of every run.
    #[serde(rename = "run.finished")]
    RunFinished {
        run: RunId,
        status: RunStatus,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result: Option<RunResult>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<Problem>,
    },
    /// More of an answer. All of an assistant entry's text comes this way before the entry does, on a replay too.
    #[serde(rename = "text.delta")]
    TextDelta { run: RunId, entry: EntryId, text: String },
    /// More of the model's thinking.
    #[serde(rename = "reasoning.delta")]
    ReasoningDelta { run: RunId, entry: EntryId, text: String },
    /// A retry or a crash took deltas back. Of that entry, only `text` and `reasoning` stand.
    #[serde(rename = "entry.reset")]
    EntryReset { run: RunId, entry: EntryId, text: String, reasoning: String },
    #[serde(rename = "entry.added")]
    EntryAdded {
        #[schema(value_type = Entry)]
        entry: Arc<Entry>,
    },
    /// A call began. A `tool` entry with the same `call` follows; one that never ran has only the entry.
    #[serde(rename = "tool.started")]
    ToolStarted { run: RunId, call: String, name: String, title: String },
    /// The end of what a running call has printed, in place of any earlier such event. It is not replayed.
    #[serde(rename = "tool.output")]
    ToolOutput { run: RunId, call: String, text: String },
    /// The run waits until it is answered or cancelled.
    #[serde(rename = "approval.requested")]
    ApprovalRequested {
        #[serde(flatten)]
        approval: Approval,
    },
    #[serde(rename = "approval.answered")]
    ApprovalAnswered { run: RunId, id: ApprovalId, decision: Decision },
    #[serde(rename = "session.updated")]
    SessionUpdated { model: Option<String>, approval: ApprovalMode },
    #[serde(rename = "session.titled")]
    SessionTitled { title: String },
    /// The session is gone. It is the last event of its stream.
    #[serde(rename = "session.deleted")]
    SessionDeleted,
    /// The whole list, after the model or the user has changed it.
    #[serde(rename = "todos.updated")]
    TodosUpdated { items: Vec<Todo> },
    /// A sub-agent of this run began, called a tool or ended.
    #[serde(rename = "task.updated")]
    TaskUpdated { run: RunId, task: Task },
    /// An undo or a redo made another entry the last. A client reads the entries again.
    #[serde(rename = "head.moved")]
    HeadMoved { head: Option<EntryId> },
}

impl Event {
    /// The run that this belongs to.
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::EntryAdded { entry } => Some(&entry.run),
            Self::ApprovalRequested { approval } => Some(&approval.run),
            Self::HeadMoved { .. }
            | Self::SessionUpdated { .. }
            | Self::SessionTitled { .. }
            | Self::SessionDeleted
            | Self::TodosUpdated { .. } => None,
            Self::RunQueued { run, .. }
            | Self::ApprovalAnswered { run, .. }
            | Self::RunStarted { run, .. }
            | Self::RunRetrying { run, .. }
            | Self::RunFinished { run, .. }
            | Self::TextDelta { run, .. }
            | Self::ReasoningDelta { run, .. }
            | Self::EntryReset { run, .. }
            | Self::TaskUpdated { run, .. }
            | Self::ToolOutput { run, .. }
            | Self::ToolStarted { run, .. } => Some(run),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Completed,
    Cancelled,
    Failed,
    /// The daemon stopped or crashed first.
    Interrupted,
}
