//! The run loop. It sends a request to the model, runs the tools that the model calls, and repeats until there are no
//! calls.

mod apply;
pub mod backend;
mod budget;
mod calls;
mod delegate;
mod direct;
mod ending;
mod environment;
mod external_call;
mod hooks;
mod judge;
mod notes;
mod notify;
mod preparing;
mod preview;
mod progress;
mod questions;
mod reply;
mod shrink;
mod spec;
mod spending;
mod start;
mod summary;
mod task;
mod totals;
mod users_call;
mod written_calls;

use std::collections::BTreeSet;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use vantage_changes::Author;
use vantage_model::ToolSpec;
use vantage_protocol::{Block, Entry, EntryBody, ErrorCode, Problem, RunId, RunResult, Stop, Task, UserMessage};

use crate::conversation::{Batch, Conversation};
use crate::request::View;
use crate::{Ending, Responder, ToolContext};
use budget::SizeEstimate;
pub use ending::Halt;
pub use ending::recover;
pub use external_call::ExternalCall;
use progress::Progress;
pub use spec::RunSpec;
pub(crate) use spending::Spent;
pub use task::SubAgentTask;

pub struct Run {
    id: RunId,
    conversation: Arc<Conversation>,
    spec: RunSpec,
    specs: Vec<ToolSpec>,
    context: ToolContext,
    /// In a child run, this is the context of the parent's call that waits for it.
    caller: Option<ToolContext>,
    /// In a sub-agent's run, this is the progress that is reported to the parent.
    task: Option<Mutex<Task>>,
    /// The latest follow-up prompt. A summary keeps it, together with the rules for the paths in `touched`.
    follow_up_prompt: Mutex<Vec<Block>>,
    touched: Mutex<BTreeSet<PathBuf>>,
    counters: totals::Counters,
    /// In a run that has no prompt, an outside agent has taken the first turn. Any later turn has a prompt.
    has_taken_turn: AtomicBool,
}

impl Run {
    /// Creates a run that is cancelled when `parent` is cancelled.
    pub fn new(conversation: Arc<Conversation>, spec: RunSpec, parent: &CancellationToken) -> Self {
        let id = RunId::generate();
        let specs = spec.tool_specs();
        let context = ToolContext {
            run_context: spec.run_context.clone(),
            author: Author::new(conversation.id.clone(), id.to_string()),
            output_limit: budget::output_limit(usize::MAX, 1),
            cancel: parent.child_token(),
            conversation: conversation.clone(),
            run: id.clone(),
            title: spec.title(),
            call: String::new(),
            mode: spec.mode,
            sub_agent: None,
            waited_ms: Arc::default(),
            edits_allowed: Arc::default(),
            minimum_mode: spec.minimum_mode,
            is_planning: spec.is_planning,
            offered: spec.tools.clone().into(),
            instructions: spec.instructions.clone(),
            edited_files: Arc::default(),
            top_level: None,
            children: TaskTracker::new(),
            task_slots: Arc::new(Semaphore::new(spec.run_context.settings.tasks.parallel.get().into())),
        };
        Self {
            id,
            conversation,
            spec,
            specs,
            context,
            caller: None,
            task: None,
            follow_up_prompt: Mutex::default(),
            touched: Mutex::default(),
            counters: Default::default(),
            has_taken_turn: false.into(),
        }
    }

    /// Executes the run. It always ends with exactly one `run.finished`, even after a panic.
    pub async fn execute(self, started: bool) -> Result<RunResult, Halt> {
        let work = async {
            if !started {
                self.await_turn().await?;
            }
            self.run_loop().await
        };
        let outcome = AssertUnwindSafe(work).catch_unwind().await.unwrap_or_else(|_| {
            Err(ErrorCode::Internal
                .because("The run failed because of an internal error. The daemon's log has the details.")
                .into())
        });
        // Any unfinished child run has been cancelled by now, but it may still send events to this run.
        self.context.children.close();
        self.context.children.wait().await;
        self.finish(outcome).await
    }

    async fn run_loop(&self) -> Result<RunResult, Halt> {
        match &self.spec.ending {
            Ending::Work(work) => return Ok(self.context.cancellable(work(self.context.clone())).await??),
            Ending::Shrink(how) => return self.shrink(*how).await,
            Ending::Call { tool, arguments, options } => return self.call_for_user(tool, arguments, options).await,
            _ => {}
        }
        let mut continuations = hooks::Continuations::default();
        let mut progress = Progress::default();
        let mut estimate = SizeEstimate::default();
        let mut summary_focus = None;
        let mut has_overflowed = false;
        let mut has_reminded = false;
        let mut has_asked_for_call = false;
        loop {
            self.check_spending().await?;
            let (history, room) = self.fit(&mut estimate, summary_focus.take()).await?;
            let (message, submitted) = match self.turn(&history).await {
                Err(Halt::Failed(refusal)) if refusal.code == ErrorCode::ContextOverflow && !has_overflowed => {
                    has_overflowed = true;
                    self.shrink_after(refusal).await?;
                    continue;
                }
                turn => turn?,
            };
            has_overflowed = false;
            self.count_cost(&message, progress.is_first_turn()).await?;
            if let Some(result) = submitted {
                return Ok(result);
            }
            if message.calls().next().is_some() {
                has_asked_for_call = false;
                let outcome = self.run_calls(&self.spec.deferred.unwrap_calls(message), room, &mut progress).await?;
                summary_focus = outcome.summary_focus;
                match outcome.run_result {
                    Some(result) => return Ok(result),
                    None if self.conversation.is_steered(&self.id) => return Err(Halt::Steered),
                    None => continue,
                }
            }
            if message.stop == Stop::Length {
                let detail =
                    "The answer was cut off at the model's output limit. Ask it to go on, or raise `maxTokens`.";
                return Err(ErrorCode::OutputLimit.because(detail).into());
            }
            if self.ask_again_for_call(&message, has_asked_for_call).await? {
                has_asked_for_call = true;
                continue;
            }
            if let Some(follow_up) = &self.spec.follow_up
                && let Some(content) =
                    follow_up(self.context.clone()).await.map_err(|problem| self.context.failure(problem))?
            {
                self.follow_up_prompt.lock().clone_from(&content);
                self.context.commit(|batch| batch.entry(EntryBody::User(UserMessage { content }))).await?;
                continue;
            }
            match self.spec.ending {
                Ending::Submission { reminder } if !std::mem::replace(&mut has_reminded, true) => {
                    let content = vec![Block::Context { label: None, text: reminder.into() }];
                    self.context.commit(|batch| batch.entry(EntryBody::User(UserMessage { content }))).await?;
                }
                _ if self.run_stop_hooks(&message, &mut continuations).await? => {}
                _ => return self.conclude(message.text()).await,
            }
        }
    }

    /// Builds the run's result from the model's final answer.
    async fn conclude(&self, text: String) -> Result<RunResult, Halt> {
        match &self.spec.ending {
            Ending::Read(read) => Ok(read(text, self.context.clone()).await?),
            Ending::Edit(plan) => self.apply(self.context.cancellable(plan(text, self.context.clone())).await??).await,
            Ending::Submission { .. } => {
                let detail =
                    "The model answered in prose instead of submitting a result. Try again, or try another model.";
                Err(ErrorCode::UnusableAnswer.because(detail).into())
            }
            Ending::Answer | Ending::Shrink(_) | Ending::Call { .. } | Ending::Work(_) => {
                Ok(RunResult::Answer { markdown: text })
            }
        }
    }

    fn model(&self) -> &Responder {
        &self.spec.run_context.model
    }

    async fn view(&self) -> Result<View, Halt> {
        self.history().await.map(View::of)
    }

    async fn history(&self) -> Result<Vec<Arc<Entry>>, Halt> {
        let mut history = self.conversation.history().await?;
        history.retain(|entry| self.spec.with_history || entry.run == self.id);
        Ok(history)
    }
}

impl ToolContext {
    pub(crate) async fn commit(&self, fill: impl FnOnce(&mut Batch<'_>)) -> Result<(), Halt> {
        let mut batch = self.conversation.batch(&self.run).await;
        fill(&mut batch);
        Ok(batch.commit().await?)
    }

    /// Waits for `work`, which must be safe to drop, unless the run is cancelled first.
    pub(crate) async fn cancellable<T>(&self, work: impl Future<Output = T>) -> Result<T, Halt> {
        self.cancel.run_until_cancelled(work).await.ok_or_else(|| self.halt())
    }

    pub(crate) fn check_cancel(&self) -> Result<(), Halt> {
        if self.cancel.is_cancelled() { Err(self.halt()) } else { Ok(()) }
    }

    /// Turns an error into a `Halt`. If the run was cancelled, the cancellation is reported instead of the error that
    /// it caused.
    fn failure(&self, problem: Problem) -> Halt {
        self.check_cancel().err().unwrap_or(Halt::Failed(problem))
    }

    fn halt(&self) -> Halt {
        if self.run_context.agent.lifecycle.stopping.is_cancelled() { Halt::Interrupted } else { Halt::Cancelled }
    }
}
