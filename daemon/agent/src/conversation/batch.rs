//! Groups changes to a conversation, so that they are stored together and then published together.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{
    Entry, EntryBody, EntryId, ErrorCode, Event, Level, Notice, OpenRun, Problem, RunId, RunResult,
};
use vantage_secrets::Masked;
use vantage_store::{AcceptedRun, Position};

use super::masking::{self, MaskedEvents};
use super::{Conversation, now};

/// A commit must not be dropped half-way, or memory would fall behind the store. So runs are cancelled only between
/// commits.
pub struct Batch<'a> {
    conversation: &'a Conversation,
    run: &'a RunId,
    /// The head moves as entries are added. `seq` stays at the number of the last stored event.
    position: Position,
    events: Vec<Event>,
    /// The entry that holds a secret file which the user has agreed to send.
    approved: Option<EntryId>,
    _writing: MutexGuard<'a, ()>,
}

impl Conversation {
    pub async fn batch<'a>(&'a self, run: &'a RunId) -> Batch<'a> {
        let _writing = self.writing.lock().await;
        Batch {
            conversation: self,
            run,
            position: self.state.borrow().position.clone(),
            events: Vec::new(),
            approved: None,
            _writing,
        }
    }

    /// Starts a batch, or fails if a run is open. No run can be accepted while the batch is held.
    pub async fn idle_batch<'a>(&'a self, run: &'a RunId) -> Result<Batch<'a>, Problem> {
        let batch = self.batch(run).await;
        if !self.open_runs().is_empty() {
            let detail = "A run is under way in this conversation. Cancel it, or wait for it to end.";
            return Err(ErrorCode::Busy.because(detail));
        }
        Ok(batch)
    }
}

impl Batch<'_> {
    pub fn after(&self) -> u32 {
        self.position.seq
    }

    pub fn head(&self) -> Option<&EntryId> {
        self.position.head.as_ref()
    }

    /// Returns the history as it was before this batch.
    pub async fn history(&self) -> Result<Vec<Arc<Entry>>, Problem> {
        self.conversation.history_while_writing().await
    }

    pub fn event(&mut self, event: Event) {
        self.events.push(event);
    }

    pub fn entry(&mut self, body: EntryBody) {
        self.entry_as(EntryId::generate(), body);
    }

    /// Adds an entry whose id is already known from its deltas.
    pub fn entry_as(&mut self, id: EntryId, body: EntryBody) {
        let parent = self.position.head.replace(id.clone());
        let entry = Entry { id, parent, run: self.run.clone(), created_at: now(), body };
        self.event(Event::EntryAdded { entry: Arc::new(entry) });
    }

    pub fn notice(&mut self, level: Level, text: impl Into<String>) {
        self.entry(EntryBody::Notice(Notice { level, text: text.into(), code: None }));
    }

    /// Adds an entry that is stored and sent with its secrets, since the user has approved the file that it holds.
    pub fn unmasked_entry(&mut self, body: EntryBody) {
        self.entry(body);
        self.approved = self.position.head.clone();
    }

    /// Adds a notice about the masked secrets that the user has not been told about yet.
    pub fn announce_masked(&mut self, mut secrets: Vec<Masked>) {
        if secrets.is_empty() {
            return;
        }
        let mut announced = self.conversation.announced.lock();
        let mut ids: HashSet<_> = announced.iter().map(|secret| secret.id).collect();
        secrets.retain(|secret| !secret.is_allowed && ids.insert(secret.id));
        if !secrets.is_empty() {
            self.notice(Level::Info, masking::notice(&secrets));
            announced.extend(secrets);
        }
    }

    pub async fn commit(mut self) -> Result<(), Problem> {
        self.record(None).await?;
        self.publish(None);
        Ok(())
    }

    /// Commits the first events of a new run, and adds the run to the end of the queue.
    pub async fn admit(
        mut self,
        accepted: AcceptedRun<'_>,
        open: OpenRun,
        cancel: CancellationToken,
    ) -> Result<(), Problem> {
        self.record(Some(accepted)).await?;
        self.publish(Some((open, cancel)));
        Ok(())
    }

    /// Publishes the events without storing them. This is for a deleted session, and for a run's end when the store
    /// fails.
    pub fn publish_unstored(self) {
        self.publish(None);
    }

    async fn record(&mut self, accepted: Option<AcceptedRun<'_>>) -> Result<(), Problem> {
        let Conversation { store, id, filter, .. } = self.conversation;
        let MaskedEvents { events, secrets, answer } =
            masking::mask(std::mem::take(&mut self.events), self.approved.take(), filter.clone()).await;
        self.events = events;
        self.announce_masked(secrets);
        store.record(id, self.position.seq, accepted, &self.events).await?;
        // The client that waits for the answer may write it over its input, so that client gets the real values.
        if let Some(answer) = answer
            && let Some(Event::RunFinished { result: Some(RunResult::Answer { markdown }), .. }) =
                self.events.last_mut()
        {
            *markdown = answer;
        }
        Ok(())
    }

    fn publish(self, admitted: Option<(OpenRun, CancellationToken)>) {
        self.conversation.state.send_modify(|state| {
            state.runs.extend(admitted);
            self.events.into_iter().for_each(|event| state.apply(event));
        });
    }
}
