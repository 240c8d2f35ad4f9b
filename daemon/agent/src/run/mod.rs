//! The one run loop: ask the model, run the tools that it calls, and go on until it calls none.

mod apply;
pub mod backend;
mod brief;
mod budget;
mod calls;
mod delegate;
mod direct;
mod ending;
mod judge;
mod notes;
mod notify;
mod permission;
mod preview;
mod progress;
mod reply;
mod spending;
mod start;

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;
use vantage_changes::Author;
use vantage_model::{Model, ToolSpec};
use vantage_protocol::{Block, Entry, EntryBody, ErrorCode, Problem, RunId, RunResult, Stop, UserMessage};

use crate::conversation::{Batch, Conversation};
use crate::{Ending, Scope};
pub use brief::Brief;
use ending::Halt;
pub use ending::recover;
use progress::Progress;

pub struct Run {
    id: RunId,
    conversation: Arc<Conversation>,
    brief: Brief,
    specs: Vec<ToolSpec>,
    scope: Scope,
    /// The call that waits for this run, if it is delegated.
    caller: Option<Scope>,
}

impl Run {
    /// It is cancelled along with `parent`.
    pub fn new(conversation: Arc<Conversation>, brief: Brief, parent: &CancellationToken) -> Self {
        let (id, specs) = (RunId::generate(), brief.tools.iter().map(|tool| tool.spec.clone()).collect());
        let scope = Scope {
            around: brief.around.clone(),
            author: Author { session: conversation.id.clone(), owner: id.to_string() },
            output_limit: budget::output_limit(usize::MAX, 1),
            cancel: parent.child_token(),
            conversation: conversation.clone(),
            run: id.clone(),
            title: brief.title(),
            call: String::new(),
            mode: brief.mode,
            least_mode: brief.least_mode,
            media: Arc::default(),
            delivered: Arc::default(),
        };
        Self { id, conversation, brief, specs, scope, caller: None }
    }

    /// Takes the run to its one `run.finished`, whatever happens on the way.
    pub async fn execute(self, started: bool) -> Result<RunResult, Problem> {
        let work = async {
            if !started {
                self.await_turn().await?;
            }
            self.converse().await
        };
        let outcome = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
            Err(ErrorCode::Internal.because("The run met a bug in Vantage. The daemon's log has the details.").into())
        });
        self.finish(outcome).await
    }

    async fn converse(&self) -> Result<RunResult, Halt> {
        if let Ending::Work(work) = &self.brief.ending {
            return Ok(self.scope.cancellable(work(self.scope.clone())).await??);
        }
        let (mut progress, mut reminded) = (Progress::default(), false);
        loop {
            self.check_spending().await?;
            let (history, room) = self.fit().await?;
            let message = self.turn(&history).await?;
            self.count_cost(&message, progress.is_first_turn()).await?;
            if message.calls().next().is_some() {
                self.run_calls(&message, room, &mut progress).await?;
                match self.scope.delivered.lock().take() {
                    Some(result) => return Ok(result),
                    None if self.conversation.is_steered(&self.id) => return Err(Halt::Steered),
                    None => continue,
                }
            }
            // An outside agent calls its tools within its turn.
            if let Some(result) = self.scope.delivered.lock().take() {
                return Ok(result);
            }
            if message.stop == Stop::Length {
                let detail =
                    "The answer was cut off at the model's output limit. Ask it to go on, or raise `maxTokens`.";
                return Err(ErrorCode::OutputLimit.because(detail).into());
            }
            if let Some(follow_up) = &self.brief.follow_up
                && let Some(content) =
                    follow_up(self.scope.clone()).await.map_err(|problem| self.scope.failure(problem))?
            {
                self.scope.commit(|batch| batch.entry(EntryBody::User(UserMessage { content }))).await?;
                continue;
            }
            match self.brief.ending {
                Ending::Submission { reminder } if !std::mem::replace(&mut reminded, true) => {
                    let content = vec![Block::Context { label: None, text: reminder.into() }];
                    self.scope.commit(|batch| batch.entry(EntryBody::User(UserMessage { content }))).await?;
                }
                _ => return self.conclude(message.text()).await,
            }
        }
    }

    /// The result, once the model has said its last.
    async fn conclude(&self, text: String) -> Result<RunResult, Halt> {
        match &self.brief.ending {
            Ending::Read(read) => Ok(read(text, self.scope.clone()).await?),
            Ending::Edit(plan) => self.apply(plan(text, self.scope.clone())?).await,
            Ending::Submission { .. } => {
                let detail =
                    "The model answered in prose instead of submitting a result. Try again, or try another model.";
                Err(ErrorCode::UnusableAnswer.because(detail).into())
            }
            Ending::Answer | Ending::Work(_) => Ok(RunResult::Answer { markdown: text }),
        }
    }

    fn model(&self) -> &Model {
        &self.brief.around.model
    }

    async fn history(&self) -> Result<Vec<Arc<Entry>>, Halt> {
        let mut history = self.conversation.history().await?;
        history.retain(|entry| self.brief.with_history || entry.run == self.id);
        Ok(history)
    }
}

impl Scope {
    async fn commit(&self, fill: impl FnOnce(&mut Batch<'_>)) -> Result<(), Halt> {
        let mut batch = self.conversation.batch(&self.run).await;
        fill(&mut batch);
        Ok(batch.commit().await?)
    }

    /// Waits for `work`, which must be safe to drop, unless the run is cancelled first.
    async fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(|| self.halt())
    }

    fn check_cancel(&self) -> Result<(), Halt> {
        if self.cancel.is_cancelled() { Err(self.halt()) } else { Ok(()) }
    }

    /// Work that was cancelled fails in words of its own.
    fn failure(&self, problem: Problem) -> Halt {
        self.check_cancel().err().unwrap_or(Halt::Failed(problem))
    }

    fn halt(&self) -> Halt {
        if self.around.agent.stopping.is_cancelled() { Halt::Interrupted } else { Halt::Cancelled }
    }
}
