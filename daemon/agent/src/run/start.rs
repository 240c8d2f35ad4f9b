//! How a run gets its turn. A session runs one at a time, in the order in which they were accepted.

use vantage_protocol::{Block, EntryBody, Event, Level, OpenRun, Problem, RunAccepted, RunStatus};
use vantage_store::AcceptedRun;

use super::{Halt, Run};
use crate::conversation::{Batch, Cursor};

const TITLE_CHARS: usize = 80;

impl Run {
    /// Stores the prompt. Also says whether the run has started, as it does at once in an idle session.
    pub async fn enqueue(&self, request_id: Option<&str>) -> Result<(RunAccepted, bool), Problem> {
        let mut batch = self.conversation.batch(&self.id).await;
        let (id, prompt, cursor) = (self.id.clone(), self.brief.prompt.clone(), Cursor::at(batch.after()).to_string());
        let started = self.conversation.open_runs().is_empty();
        if started {
            self.open(&mut batch);
        } else {
            batch.event(Event::RunQueued { run: id.clone(), prompt: prompt.clone() });
        }
        let queued = (!started).then_some(&self.brief.message);
        let accepted = AcceptedRun { id: &self.id, request_id, title: &self.title(), queued };
        batch.admit(accepted, OpenRun { id: id.clone(), prompt, started }, self.cancel.clone()).await?;
        tracing::info!(run = %id, session = %self.conversation.session.id, model = self.model.name(), "accepted");
        Ok((RunAccepted { id, session: self.conversation.session.id.clone(), cursor }, started))
    }

    /// Starts a queued run when its turn comes. False if it has finished instead.
    pub(super) async fn await_turn(&self) -> bool {
        let turn = self.conversation.turn_of(&self.id);
        let withdrawn = matches!(self.cancellable(turn).await, Err(Halt::Cancelled));
        if withdrawn {
            // It adds no entry, since those of the run before it may still be coming.
            self.announce_end(RunStatus::Cancelled, None, None, |_| {}).await;
            return false;
        }
        // When the daemon stops, it still takes its turn, so that its prompt is in the conversation.
        self.conversation.turn_of(&self.id).await;
        match self.commit(|batch| self.open(batch)).await {
            Ok(()) => true,
            Err(halt) => {
                self.finish(Err(halt)).await;
                false
            }
        }
    }

    fn open(&self, batch: &mut Batch<'_>) {
        let (command, model) = (self.brief.command.into(), self.model.name().into());
        batch.event(Event::RunStarted { run: self.id.clone(), command, model });
        batch.entry(EntryBody::User(self.brief.message.clone()));
        if let Some(notice) = &self.brief.notice {
            batch.notice(Level::Info, notice);
        }
    }

    /// The start of the prompt, and what it is about.
    fn title(&self) -> String {
        let labels = self.brief.message.content.iter().filter_map(|block| match block {
            Block::Context { label: Some(label), .. } => Some(format!("({label})")),
            _ => None,
        });
        let labels: Vec<_> = labels.take(1).collect();
        let words = self.brief.prompt.split_whitespace().chain(labels.iter().map(String::as_str));
        let spaced = words.flat_map(|word| word.chars().chain([' '])).filter(|c| !c.is_control());
        spaced.take(TITLE_CHARS).collect::<String>().trim_end().into()
    }
}
