//! How every run ends, after a crash too: partial text is kept, every call has its result, and `run.finished` is last.

use std::sync::Arc;

use vantage_protocol::{
    AssistantMessage, Block, Entry, EntryBody, Event, Level, Notice, Problem, RunResult, RunStatus, Stop, ToolCall,
    ToolStatus,
};
use vantage_store::{Draft, UnfinishedRun};

use super::{Run, calls};
use crate::conversation::{Batch, Conversation};

/// Why a run stops short.
pub enum Halt {
    Cancelled,
    Interrupted,
    Failed(Problem),
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

impl Run {
    pub(super) async fn finish(&self, outcome: Result<RunResult, Halt>) {
        let halt = match outcome {
            Ok(result) => return self.announce_end(RunStatus::Completed, Some(result), None, |_| {}).await,
            Err(halt) => halt,
        };
        let (status, error) = match &halt {
            Halt::Cancelled => (RunStatus::Cancelled, None),
            Halt::Interrupted => (RunStatus::Interrupted, None),
            Halt::Failed(problem) => (RunStatus::Failed, Some(problem.clone())),
        };
        let history = self.conversation.history().await.unwrap_or_default();
        let draft = self.conversation.with_draft(|draft| draft.cloned());
        self.announce_end(status, None, error, |batch| tidy(batch, &history, draft, halt)).await;
    }

    pub(super) async fn announce_end(
        &self,
        status: RunStatus,
        result: Option<RunResult>,
        error: Option<Problem>,
        before: impl FnOnce(&mut Batch<'_>),
    ) {
        tracing::info!(run = %self.id, ?status, code = ?error.as_ref().map(|error| error.code), "finished");
        let mut batch = self.conversation.batch(&self.id).await;
        before(&mut batch);
        batch.event(Event::RunFinished { run: self.id.clone(), status, result, error });
        if let Err(problem) = batch.commit().await {
            // Clients still learn that it is over. The store has it as open, so the next start recovers it.
            tracing::error!(run = %self.id, %problem, "cannot store the end of a run");
            let mut batch = self.conversation.batch(&self.id).await;
            batch.event(Event::RunFinished {
                run: self.id.clone(),
                status: RunStatus::Failed,
                result: None,
                error: Some(problem),
            });
            batch.publish_unstored();
        }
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
    tidy(&mut batch, &history, draft, Halt::Interrupted);
    batch.event(Event::RunFinished { run: run.id.clone(), status: RunStatus::Interrupted, result: None, error: None });
    batch.commit().await
}

/// Leaves the conversation fit for the next prompt, and says why it stopped.
fn tidy(batch: &mut Batch<'_>, history: &[Arc<Entry>], draft: Option<Draft>, halt: Halt) {
    for call in unanswered(history) {
        let text = "The run was stopped before this call gave a result.".into();
        batch.entry(EntryBody::Tool(calls::result(call, &call.name, ToolStatus::Cancelled, text)));
    }
    if let Some(Draft { entry, model, reasoning, text, .. }) = draft {
        let reasoning = (!reasoning.is_empty()).then_some(Block::Reasoning { text: reasoning, native: None });
        let content = reasoning.into_iter().chain((!text.is_empty()).then(|| Block::text(text))).collect();
        batch.entry_as(
            entry,
            EntryBody::Assistant(AssistantMessage { content, model, stop: Stop::Cut, usage: None, cost: None }),
        );
    }
    let (level, text, code) = match halt {
        Halt::Cancelled => (Level::Info, "Cancelled.".into(), None),
        Halt::Interrupted => (Level::Warning, "Interrupted: the daemon stopped. Send a prompt to go on.".into(), None),
        Halt::Failed(problem) => (Level::Error, problem.detail, Some(problem.code)),
    };
    batch.entry(EntryBody::Notice(Notice { level, text, code }));
}

/// The calls of the model's last message that have no result.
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
