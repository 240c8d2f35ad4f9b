//! The events that let a client follow a session.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Approval, ApprovalId, ApprovalMode, Decision, Entry, EntryId, PreparingCall, Problem, RunId, RunResult, RunTotals,
    Task, Todo,
};

/// An event, with its position in the session's stream.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct SessionEvent {
    #[serde(flatten)]
    pub event: Event,
    /// Pass this as `after` to resume the stream from here. It is also the SSE `id`.
    pub cursor: String,
}

/// An event in a session. A client should ignore types that it does not know.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum Event {
    /// The prompt is stored, and waits for the session's earlier runs or for the user's hooks.
    #[serde(rename = "run.queued")]
    RunQueued {
        run: RunId,
        prompt: String,
        /// The active run stops at its next step, so that this run can take over.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        steers: bool,
    },
    #[serde(rename = "run.started")]
    RunStarted {
        run: RunId,
        command: String,
        model: String,
        /// The model's context window in tokens, if known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        context_window: Option<u64>,
        /// The run extracts its result from the model's last message. A script should use the `result` of
        /// `run.finished`, and not the text of the messages.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        extracts_result: bool,
    },
    /// A request to the provider failed, and is retried after `wait_ms`.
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
        /// Absent if the run never started, or if a crash ended it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        totals: Option<RunTotals>,
    },
    /// The next part of an answer. All of an assistant entry's text is sent as deltas before the entry itself, even in
    /// a replay.
    #[serde(rename = "text.delta")]
    TextDelta { run: RunId, entry: EntryId, text: String },
    /// The next part of the model's reasoning.
    #[serde(rename = "reasoning.delta")]
    ReasoningDelta { run: RunId, entry: EntryId, text: String },
    /// A retry or a crash discarded some deltas. The entry's content so far is now exactly `text` and `reasoning`.
    #[serde(rename = "entry.reset")]
    EntryReset { run: RunId, entry: EntryId, text: String, reasoning: String },
    #[serde(rename = "entry.added")]
    EntryAdded {
        #[schema(value_type = Entry)]
        entry: Arc<Entry>,
    },
    /// The model is still writing these tool calls. The event comes at most ten times a second, and is not replayed. The
    /// next event of this type replaces it, and so does the run's next entry, retry or end.
    #[serde(rename = "tool.preparing")]
    ToolPreparing { run: RunId, calls: Vec<PreparingCall> },
    /// A tool call started. A `tool` entry with the same `call` follows. A call that never ran has only that entry.
    #[serde(rename = "tool.started")]
    ToolStarted { run: RunId, call: String, name: String, title: String },
    /// The latest output of a running call. It replaces the call's previous output event, and is not replayed.
    #[serde(rename = "tool.output")]
    ToolOutput { run: RunId, call: String, text: String },
    /// A hook has been running for a moment, and `title` names it. An event without `title` says that the hook has ended,
    /// and so does the run's next entry or its end. The event is not replayed.
    #[serde(rename = "hook.running")]
    HookRunning {
        run: RunId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        title: Option<String>,
    },
    /// The run waits until the approval is answered or the run is cancelled.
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
    /// The session was deleted. This is the last event of the stream.
    #[serde(rename = "session.deleted")]
    SessionDeleted,
    /// The complete todo list, after the model or the user changed it.
    #[serde(rename = "todos.updated")]
    TodosUpdated { items: Vec<Todo> },
    /// A sub-agent of this run started, called a tool or ended.
    #[serde(rename = "task.updated")]
    TaskUpdated { run: RunId, task: Task },
    /// A background job started or ended. A client should fetch the jobs again.
    #[serde(rename = "jobs.changed")]
    JobsChanged,
    /// An external agent has reported how many tokens of its context window it uses.
    #[serde(rename = "context.reported")]
    ContextReported { run: RunId, tokens: u64, window: u64 },
    /// An undo or a redo changed which entry is the last. A client should fetch the entries again.
    #[serde(rename = "head.moved")]
    HeadMoved { head: Option<EntryId> },
}

impl Event {
    /// Returns the run that this event belongs to.
    pub fn run(&self) -> Option<&RunId> {
        match self {
            Self::EntryAdded { entry } => Some(&entry.run),
            Self::ApprovalRequested { approval } => Some(&approval.run),
            Self::HeadMoved { .. }
            | Self::SessionUpdated { .. }
            | Self::SessionTitled { .. }
            | Self::SessionDeleted
            | Self::JobsChanged
            | Self::TodosUpdated { .. } => None,
            Self::RunQueued { run, .. }
            | Self::ApprovalAnswered { run, .. }
            | Self::RunStarted { run, .. }
            | Self::RunRetrying { run, .. }
            | Self::ContextReported { run, .. }
            | Self::RunFinished { run, .. }
            | Self::TextDelta { run, .. }
            | Self::ReasoningDelta { run, .. }
            | Self::EntryReset { run, .. }
            | Self::TaskUpdated { run, .. }
            | Self::HookRunning { run, .. }
            | Self::ToolOutput { run, .. }
            | Self::ToolPreparing { run, .. }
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
    /// The daemon stopped or crashed before the run ended.
    Interrupted,
}
