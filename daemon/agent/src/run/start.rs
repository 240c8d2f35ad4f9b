//! How a run gets its turn. A session runs one at a time, in the order in which they were accepted.

use vantage_protocol::{Block, EntryBody, Event, Level, OpenRun, Problem, RunAccepted, UserMessage};
use vantage_store::AcceptedRun;

use super::ending::answer_open_calls;
use super::{Halt, Run};
use crate::Ending;
use crate::context::View;
use crate::conversation::{Batch, Cursor};

impl Run {
    /// Stores the prompt. Also says whether the run has started, as it does at once in an idle session.
    pub async fn enqueue(&self, request_id: Option<&str>) -> Result<(RunAccepted, bool), Problem> {
        let mut batch = self.conversation.batch(&self.id).await;
        let (id, prompt, cursor) = (self.id.clone(), self.brief.prompt.clone(), Cursor::at(batch.after()).to_string());
        let started = self.conversation.open_runs().is_empty();
        if started {
            self.open(&mut batch).await?;
        } else {
            batch.event(Event::RunQueued { run: id.clone(), prompt: prompt.clone() });
        }
        let queued = (!started && self.has_prompt()).then_some(&self.brief.message);
        let accepted = AcceptedRun { id: &self.id, request_id, title: &self.scope.title, queued };
        batch.admit(accepted, OpenRun { id: id.clone(), prompt, started }, self.scope.cancel.clone()).await?;
        if self.brief.steers && !started {
            self.conversation.steer(&self.id);
        }
        tracing::info!(run = %id, session = %self.conversation.id, model = self.model().name(), "accepted");
        Ok((RunAccepted { id, session: self.conversation.id.clone(), cursor }, started))
    }

    /// Starts a queued run when its turn comes.
    pub(super) async fn await_turn(&self) -> Result<(), Halt> {
        if let Err(Halt::Cancelled) = self.scope.cancellable(self.conversation.turn_of(&self.id)).await {
            return Err(Halt::Withdrawn);
        }
        // When the daemon stops, it still takes its turn, so that its prompt is in the conversation.
        self.conversation.turn_of(&self.id).await;
        let mut batch = self.conversation.batch(&self.id).await;
        self.open(&mut batch).await?;
        Ok(batch.commit().await?)
    }

    async fn open(&self, batch: &mut Batch<'_>) -> Result<(), Problem> {
        let (command, model, context_window) =
            (self.brief.command.into(), self.model().name().into(), self.model().context_window());
        let extracts_result = matches!(self.brief.ending, Ending::Read(_));
        batch.event(Event::RunStarted { run: self.id.clone(), command, model, context_window, extracts_result });
        // A full disk may have kept the last run from doing so.
        let history = batch.history().await?;
        answer_open_calls(batch, &history);
        if !self.has_prompt() {
            return Ok(());
        }
        self.catch_up_on_files(history.last().map(|last| last.created_at)).await?;
        if self.brief.git.is_some() {
            self.conversation.git.lock().clone_from(&self.brief.git);
        }
        let view = View::of(if self.brief.with_history { history } else { Vec::new() });
        let news = self.brief.news(&view, &self.environment());
        let notes = self.notes().await?.map(|text| Block::Context { label: None, text });
        let content = news.blocks().chain(notes).chain(self.brief.message.content.clone()).collect();
        batch.entry(EntryBody::User(UserMessage { content }));
        self.brief.notices.iter().for_each(|notice| batch.notice(Level::Info, notice));
        news.warnings().for_each(|warning| batch.notice(Level::Warning, warning));
        Ok(())
    }

    fn has_prompt(&self) -> bool {
        !matches!(self.brief.ending, Ending::Shrink(_))
    }
}
