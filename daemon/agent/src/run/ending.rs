//! Ends runs, including those that a crash interrupted. Partial text is kept, every call gets a result, and
//! `run.finished` is the last event.

use std::sync::Arc;

use vantage_protocol::{
    AssistantMessage, Block, Entry, EntryBody, ErrorCode, Event, Level, Notice, Problem, RunResult, RunStatus,
    SessionKind, Stop, ToolCall,
};
use vantage_store::{Draft, UnfinishedRun};

use super::{Run, calls};
use crate::ToolError;
use crate::conversation::{Batch, Conversation};

/// The reason why a run stops early.
pub enum Halt {
    Cancelled,
    /// The run was cancelled while it was still queued.
    Withdrawn,
    /// The user denied a call and gave no reason.
    Declined,
    /// A newer prompt takes over.
    Steered,
    /// A hook has stopped the run. This is the message for the user.
    StoppedByHook(String),
    Interrupted,
    Failed(Problem),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

impl From<Halt> for ToolError {
    fn from(halt: Halt) -> Self {
        Self(halt.notice().text)
    }
}

impl From<Halt> for Problem {
    fn from(halt: Halt) -> Self {
        halt.problem().unwrap_or_else(|| ErrorCode::Conflict.because(halt.notice().text))
    }
}

impl Halt {
    fn status(&self) -> RunStatus {
        match self {
            Self::Cancelled | Self::Withdrawn | Self::Declined | Self::Steered | Self::StoppedByHook(_) => {
                RunStatus::Cancelled
            }
            Self::Interrupted => RunStatus::Interrupted,
            Self::Failed(_) => RunStatus::Failed,
        }
    }

    fn notice(&self) -> Notice {
        let (level, text) = match self {
            Self::Cancelled | Self::Withdrawn => (Level::Info, "Cancelled."),
            Self::Declined => (Level::Info, "Stopped, since the call was denied. Say what to do instead."),
            Self::Steered => (Level::Info, "Steered by the next prompt."),
            Self::StoppedByHook(message) => (Level::Warning, &**message),
            Self::Interrupted => (Level::Warning, "Interrupted: the daemon stopped. Send a prompt to go on."),
            Self::Failed(problem) => (Level::Error, &*problem.detail),
        };
        Notice { level, text: text.into(), code: self.problem().map(|problem| problem.code) }
    }

    fn problem(&self) -> Option<Problem> {
        if let Self::Failed(problem) = self { Some(problem.clone()) } else { None }
    }
}

impl Run {
    /// Stores the end of the run, and returns `outcome` unchanged.
    pub(super) async fn finish(&self, outcome: Result<RunResult, Halt>) -> Result<RunResult, Halt> {
        let halt = outcome.as_ref().err();
        let status = halt.map_or(RunStatus::Completed, Halt::status);
        let error = halt.and_then(Halt::problem);
        tracing::info!(run = %self.id, ?status, code = ?error.as_ref().map(|error| error.code), "finished");
        if let Some(on_end) = &self.spec.on_end {
            on_end(self.context.clone(), outcome.as_ref().cloned().map_err(|halt| halt.notice().text)).await;
        }
        if self.spec.session != SessionKind::Side && matches!(status, RunStatus::Completed | RunStatus::Failed) {
            let message = error.as_ref().map_or_else(|| "Finished.".into(), |error| format!("Failed: {error}"));
            self.context.notify(&message);
            if self.is_chat() {
                self.context.run_notification_hooks("idle_prompt", &message).await;
            }
        }
        if self.spec.session != SessionKind::Side || self.task.is_some() {
            crate::worktrees::save(&self.context.run_context.agent, self.conversation.root()).await;
        }
        let mut batch = self.conversation.batch(&self.id).await;
        // A run that never started adds no entry, since the run before it may still be adding entries.
        if let Some(halt) = halt.filter(|halt| !matches!(halt, Halt::Withdrawn)) {
            let history = batch.history().await.unwrap_or_default();
            close_interrupted_turn(&mut batch, &history, self.conversation.with_draft(|draft| draft.cloned()), halt);
        }
        let result = outcome.as_ref().ok().cloned();
        let totals = self.totals();
        batch.event(Event::RunFinished { run: self.id.clone(), status, result, error, totals });
        if let Err(problem) = batch.commit().await {
            // Clients are still told that the run has ended. It stays open in the store, so the next start recovers it.
            tracing::error!(run = %self.id, %problem, "cannot store the end of a run");
            let mut batch = self.conversation.batch(&self.id).await;
            batch.event(Event::RunFinished {
                run: self.id.clone(),
                status: RunStatus::Failed,
                result: None,
                error: Some(problem),
                totals,
            });
            batch.publish_unstored();
        }
        let _ = self.report(|task| task.status = Some(status)).await;
        if self.spec.session != SessionKind::Side {
            self.context.run_context.agent.features.history.clone().run_finished(&self.context, status);
        }
        outcome
    }
}

/// Ends a run that a crash left open.
pub async fn recover(conversation: &Conversation, draft: Option<Draft>, run: UnfinishedRun) -> Result<(), Problem> {
    tracing::warn!(run = %run.id, "interrupted by a crash");
    let history = conversation.history().await?;
    let mut batch = conversation.batch(&run.id).await;
    if let Some(message) = run.queued {
        batch.entry(EntryBody::User(message));
    }
    close_interrupted_turn(&mut batch, &history, draft, &Halt::Interrupted);
    batch.event(Event::RunFinished {
        run: run.id.clone(),
        status: RunStatus::Interrupted,
        result: None,
        error: None,
        totals: None,
    });
    batch.commit().await
}

/// Gives each open call a result, stores the partial answer, and adds a notice that says why the run stopped.
fn close_interrupted_turn(batch: &mut Batch<'_>, history: &[Arc<Entry>], draft: Option<Draft>, halt: &Halt) {
    answer_open_calls(batch, history);
    if let Some(Draft { entry, model, reasoning, text, .. }) = draft {
        batch.entry_as(entry, EntryBody::Assistant(message_of(reasoning, text, model, Stop::Cut)));
    }
    batch.entry(EntryBody::Notice(halt.notice()));
}

/// Turns the text of a draft into a message with no usage and no cost.
pub(super) fn message_of(reasoning: String, text: String, model: String, stop: Stop) -> AssistantMessage {
    let reasoning = (!reasoning.is_empty()).then_some(Block::Reasoning { text: reasoning, native: None });
    let content = reasoning.into_iter().chain((!text.is_empty()).then(|| Block::text(text))).collect();
    AssistantMessage { content, model, stop, usage: None, cost: None }
}

pub fn answer_open_calls(batch: &mut Batch<'_>, history: &[Arc<Entry>]) {
    for call in unanswered(history) {
        batch.entry(EntryBody::Tool(calls::stopped(call)));
    }
}

/// Returns the calls in the model's last message that have no result.
fn unanswered(history: &[Arc<Entry>]) -> Vec<&ToolCall> {
    let mut answered = Vec::new();
    for entry in history.iter().rev() {
        match &entry.body {
            EntryBody::Tool(result) => answered.push(&result.call),
            EntryBody::Assistant(message) => {
                return message.calls().filter(|call| !answered.contains(&&call.id)).collect();
            }
            _ => {}
        }
    }
    Vec::new()
}
