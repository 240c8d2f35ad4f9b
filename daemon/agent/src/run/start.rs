//! Queues and starts runs. A session executes one run at a time, in the order in which the runs were accepted.

use vantage_protocol::{Block, EntryBody, Event, Level, OpenRun, Problem, RunAccepted, UserMessage};
use vantage_store::AcceptedRun;

use super::ending::answer_open_calls;
use super::{Halt, Run};
use crate::Ending;
use crate::conversation::{Batch, Cursor};
use crate::request::View;

impl Run {
    /// Stores the prompt. The returned flag says whether the run has started, which it does at once in an idle session.
    pub async fn enqueue(&self, request_id: Option<&str>) -> Result<(RunAccepted, bool), Problem> {
        let mut batch = self.conversation.batch(&self.id).await;
        let id = self.id.clone();
        let prompt = self.spec.prompt.clone();
        let cursor = Cursor::at(batch.after()).to_string();
        let started = self.conversation.open_runs().is_empty();
        let steers = self.spec.steers && !started;
        if started {
            self.open(&mut batch).await?;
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
        let mut batch = self.conversation.batch(&self.id).await;
        self.open(&mut batch).await?;
        Ok(batch.commit().await?)
    }

    async fn open(&self, batch: &mut Batch<'_>) -> Result<(), Problem> {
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
        self.catch_up_on_files(history.last().map(|last| last.created_at)).await?;
        if self.spec.git.is_some() {
            self.conversation.git.lock().clone_from(&self.spec.git);
        }
        let view = View::of(if self.spec.with_history { history } else { Vec::new() });
        let new_instructions = self.spec.new_instructions(&view, &self.environment());
        let notes = self.notes().await?.map(|text| Block::Context { label: None, text });
        let content = new_instructions.blocks().chain(notes).chain(self.spec.message.content.clone()).collect();
        batch.entry(EntryBody::User(UserMessage { content }));
        self.spec.notices.iter().for_each(|notice| batch.notice(Level::Info, notice));
        new_instructions.warnings().for_each(|warning| batch.notice(Level::Warning, warning));
        Ok(())
    }

    fn has_prompt(&self) -> bool {
        !matches!(self.spec.ending, Ending::Shrink(_))
    }
}
