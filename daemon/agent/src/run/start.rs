//! Queues and starts runs. A session executes one run at a time, in the order in which the runs were accepted.

use vantage_protocol::{Block, EntryBody, Event, Level, OpenRun, Problem, RunAccepted, UserMessage};
use vantage_store::AcceptedRun;

use super::ending::answer_open_calls;
use super::hooks::PromptAdditions;
use super::{Halt, Run};
use crate::Ending;
use crate::conversation::{Batch, Cursor};
use crate::request::View;

impl Run {
    /// Stores the prompt. The returned flag says whether the run has started, which it does at once in an idle session
    /// unless hooks must see the prompt first.
    pub async fn enqueue(&self, request_id: Option<&str>) -> Result<(RunAccepted, bool), Problem> {
        let mut batch = self.conversation.batch(&self.id).await;
        let id = self.id.clone();
        let prompt = self.spec.prompt.clone();
        let cursor = Cursor::at(batch.after()).to_string();
        let is_idle = self.conversation.open_runs().is_empty();
        let steers = self.spec.steers && !is_idle;
        let started = is_idle && !self.has_prompt_hooks();
        if started {
            self.open(&mut batch, PromptAdditions::default()).await?;
        } else {
            batch.event(Event::RunQueued { run: id.clone(), prompt: prompt.clone(), steers });
        }
        let queued = (!started && self.has_prompt()).then_some(&self.spec.message);
        let accepted = AcceptedRun { id: &self.id, request_id, title: &self.context.title, queued };
        batch.admit(accepted, OpenRun { id: id.clone(), prompt, started, steers }, self.context.cancel.clone()).await?;
        tracing::info!(run = %id, session = %self.conversation.id, model = self.model().name(), "accepted");
        Ok((RunAccepted { id, session: self.conversation.id.clone(), cursor }, started))
    }

    /// Starts a queued run when its turn comes.
    pub(super) async fn await_turn(&self) -> Result<(), Halt> {
        if let Err(Halt::Cancelled) = self.context.cancellable(self.conversation.wait_for_turn(&self.id)).await {
            return Err(Halt::Withdrawn);
        }
        // Even when the daemon is stopping, the run waits for its turn, so that its prompt is added to the
        // conversation.
        self.conversation.wait_for_turn(&self.id).await;
        let additions = match self.run_prompt_hooks().await {
            Err(Halt::Cancelled) => return Err(Halt::Withdrawn),
            outcome => outcome?,
        };
        let mut batch = self.conversation.batch(&self.id).await;
        self.open(&mut batch, additions).await?;
        Ok(batch.commit().await?)
    }

    async fn open(&self, batch: &mut Batch<'_>, additions: PromptAdditions) -> Result<(), Problem> {
        self.counters.start();
        let command = self.spec.command.into();
        let model = self.model().name().into();
        let context_window = self.model().context_window();
        let extracts_result = matches!(self.spec.ending, Ending::Read(_));
        batch.event(Event::RunStarted { run: self.id.clone(), command, model, context_window, extracts_result });
        // A full disk may have kept the previous run from storing results for its calls.
        let history = batch.history().await?;
        answer_open_calls(batch, &history);
        if !self.has_prompt() {
            return Ok(());
        }
        // The agent is not sent this message, so the notes and the instructions must wait for the next prompt.
        if self.spec.is_unprompted {
            batch.entry(EntryBody::User(self.spec.message.clone()));
            return Ok(());
        }
        self.catch_up_on_files(history.last().map(|last| last.created_at)).await?;
        if self.spec.git.is_some() {
            self.conversation.git.lock().clone_from(&self.spec.git);
        }
        let untrusted_hooks = self.untrusted_hooks_warning(history.is_empty());
        let view = View::of(if self.spec.with_history { history } else { Vec::new() });
        let new_instructions = self.spec.new_instructions(&view, &self.environment());
        let notes = self.notes().await?.map(|text| Block::Context { label: None, text });
        let before_prompt = new_instructions.blocks().chain(notes).chain(additions.blocks);
        let content = before_prompt.chain(self.spec.message.content.clone()).collect();
        batch.entry(EntryBody::User(UserMessage { content }));
        self.spec.notices.iter().for_each(|notice| batch.notice(Level::Info, notice));
        let warnings = new_instructions.warnings().chain(additions.warnings).chain(untrusted_hooks.map(String::from));
        warnings.for_each(|warning| batch.notice(Level::Warning, warning));
        Ok(())
    }

    fn has_prompt(&self) -> bool {
        !matches!(self.spec.ending, Ending::Shrink(_))
    }
}
