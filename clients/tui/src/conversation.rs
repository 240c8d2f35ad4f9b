//! What the interface knows about the conversation that it shows.

use std::time::Instant;

use vantage_protocol::{
    ApprovalMode, Job, OpenRun, PreparingCall, RunId, RunSummary, Session, SessionId, SessionStats, Task, Todo,
};

use crate::prompt::Prompt;

#[derive(Default)]
pub struct Conversation {
    /// Absent until the first prompt.
    pub session: Option<Session>,
    /// Present while the session is being created or loaded. It holds the prompts that wait for that.
    pub waiting_prompts: Option<Vec<Prompt>>,
    /// The model that the user has chosen while the session was loading.
    pub model_to_set: Option<String>,
    /// The number of prompts that were sent, and that the daemon has not acknowledged yet.
    pub unacknowledged: usize,
    /// The place of the last event that was received.
    pub cursor: String,
    pub approval_mode: ApprovalMode,
    /// The queued and active runs, oldest first.
    pub runs: Vec<OpenRun>,
    pub progress: Progress,
    /// The run of the last prompt.
    pub last_run: Option<RunId>,
    /// The last undone run, if the undo has kept changes whose author is unknown.
    pub run_with_unknown_changes: Option<RunId>,
    pub stats: Option<SessionStats>,
    /// The summary of the last run, with the hunks that are pending now.
    pub summary: Option<RunSummary>,
    /// The plan that waits for approval.
    pub plan: Option<String>,
    pub todos: Vec<Todo>,
    pub jobs: Vec<Job>,
}

/// What the active run is doing.
#[derive(Default)]
pub struct Progress {
    pub started_at: Option<Instant>,
    pub preparing: Vec<PreparingCall>,
    pub calls: Vec<RunningCall>,
    /// The sub-agents that are working.
    pub tasks: Vec<Task>,
    /// The name of a slow hook, or the reason for a retry.
    pub delay: Option<String>,
}

pub struct RunningCall {
    pub id: String,
    pub title: String,
    pub output: String,
}

impl Conversation {
    pub fn id(&self) -> Option<&SessionId> {
        self.session.as_ref().map(|session| &session.id)
    }

    pub fn is_busy(&self) -> bool {
        !self.runs.is_empty() || self.is_sending()
    }

    pub fn is_sending(&self) -> bool {
        self.unacknowledged > 0 || self.waiting_prompts.as_ref().is_some_and(|prompts| !prompts.is_empty())
    }
}
