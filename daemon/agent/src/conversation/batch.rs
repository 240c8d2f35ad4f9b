//! Groups changes to a conversation, so that they are stored together and then published together.

use std::sync::Arc;

use tokio::sync::MutexGuard;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{Entry, EntryBody, EntryId, ErrorCode, Event, Level, Notice, OpenRun, Problem, RunId};
use vantage_store::{AcceptedRun, Position};

use super::{Conversation, now};

/// A commit must not be dropped half-way, or memory would fall behind the store. So runs are cancelled only between
/// commits.
pub struct Batch<'a> {
    conversation: &'a Conversation,
    run: &'a RunId,
    /// The head moves as entries are added. `seq` stays at the number of the last stored event.
    position: Position,
    events: Vec<Event>,
    _writing: MutexGuard<'a, ()>,
}

impl Conversation {
    pub async fn batch<'a>(&'a self, run: &'a RunId) -> Batch<'a> {
        let _writing = self.writing.lock().await;
        Batch { conversation: self, run, position: self.state.borrow().position.clone(), events: Vec::new(), _writing }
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

    pub async fn commit(self) -> Result<(), Problem> {
        self.record(None).await?;
        self.publish(None);
        Ok(())
    }

    /// Commits the first events of a new run, and adds the run to the end of the queue.
    pub async fn admit(
        self,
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

    async fn record(&self, accepted: Option<AcceptedRun<'_>>) -> Result<(), Problem> {
        let Conversation { store, id, .. } = self.conversation;
        Ok(store.record(id, self.position.seq, accepted, &self.events).await?)
    }

    fn publish(self, admitted: Option<(OpenRun, CancellationToken)>) {
        self.conversation.state.send_modify(|state| {
            state.runs.extend(admitted);
            self.events.into_iter().for_each(|event| state.apply(event));
        });
    }
}
