//! The one run loop: ask the model, run the tools that it calls, and go on until it calls none.

mod budget;
mod calls;
mod ending;
mod progress;
mod reply;
mod start;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use vantage_model::{Model, ToolSpec};
use vantage_protocol::{Entry, ErrorCode, Level, RunId, RunResult, Stop, UserMessage};

use crate::conversation::{Batch, Conversation};
use crate::{Scope, Tool};
use ending::Halt;
pub use ending::recover;
use progress::Progress;

/// What a run is to do, fixed when it is accepted.
pub struct Brief {
    pub command: &'static str,
    pub prompt: String,
    pub message: UserMessage,
    pub system: String,
    pub tools: Vec<Arc<Tool>>,
    /// Whether requests include the session's earlier runs.
    pub with_history: bool,
    pub scope: Scope,
    /// Shown to the user as the run starts.
    pub notice: Option<String>,
}

pub struct Run {
    id: RunId,
    conversation: Arc<Conversation>,
    model: Model,
    brief: Brief,
    specs: Vec<ToolSpec>,
    /// Fires on the user's cancel, and when the daemon stops.
    cancel: CancellationToken,
    stopping: CancellationToken,
}

impl Run {
    pub fn new(
        id: RunId,
        conversation: Arc<Conversation>,
        model: Model,
        brief: Brief,
        stopping: CancellationToken,
    ) -> Self {
        let specs = brief.tools.iter().map(|tool| tool.spec.clone()).collect();
        Self { id, conversation, model, brief, specs, cancel: stopping.child_token(), stopping }
    }

    /// Takes the run to its one `run.finished`, whatever happens on the way.
    pub async fn execute(self, started: bool) {
        if !started && !self.await_turn().await {
            return;
        }
        let outcome = AssertUnwindSafe(self.converse()).catch_unwind().await.unwrap_or_else(|_| {
            Err(ErrorCode::Internal.because("The run met a bug in Vantage. The daemon's log has the details.").into())
        });
        self.finish(outcome).await;
    }

    async fn converse(&self) -> Result<RunResult, Halt> {
        let mut progress = Progress::default();
        loop {
            let (history, room) = self.fit().await?;
            let message = self.reply(&history).await?;
            if message.calls().next().is_some() {
                self.run_calls(&message, room, &mut progress).await?;
                continue;
            }
            if message.stop == Stop::Length {
                let detail =
                    "The answer was cut off at the model's output limit. Ask it to go on, or raise `maxTokens`.";
                return Err(ErrorCode::OutputLimit.because(detail).into());
            }
            let markdown = message.text();
            if markdown.trim().is_empty() {
                self.commit(|batch| batch.notice(Level::Warning, "The model's answer was empty.")).await?;
            }
            return Ok(RunResult::Answer { markdown });
        }
    }

    async fn history(&self) -> Result<Vec<Arc<Entry>>, Halt> {
        let mut history = self.conversation.history().await?;
        history.retain(|entry| self.brief.with_history || entry.run == self.id);
        Ok(history)
    }

    async fn commit(&self, fill: impl FnOnce(&mut Batch<'_>)) -> Result<(), Halt> {
        let mut batch = self.conversation.batch(&self.id).await;
        fill(&mut batch);
        Ok(batch.commit().await?)
    }

    /// Waits for `work`, which must be safe to drop, unless the run is cancelled first.
    async fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        let halt = || if self.stopping.is_cancelled() { Halt::Interrupted } else { Halt::Cancelled };
        self.cancel.run_until_cancelled(work).await.ok_or_else(halt)
    }
}
