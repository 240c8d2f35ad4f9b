//! What a conversation keeps in memory, and how a committed event changes it.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use vantage_protocol::{ApprovalMode, Entry, EntryBody, Event, OpenRun, RunId};
use vantage_store::{Draft, Position};

/// A watcher that is further behind than this reads from the store.
const RECENT_EVENTS: usize = 32;

#[derive(Default)]
pub struct State {
    pub position: Position,
    pub model: Option<String>,
    pub approval: ApprovalMode,
    /// The events up to `position`.
    pub recent: VecDeque<Event>,
    pub draft: Option<Draft>,
    /// What a running call has printed, and a count of such events. It is never stored.
    pub output: (u64, Option<Event>),
    /// Queued runs that want the one under way to make room.
    pub steering: Vec<RunId>,
    /// In the order of their turns, each with what cancels it.
    pub runs: Vec<(OpenRun, CancellationToken)>,
    /// Loaded by the first run that needs it.
    pub history: Option<Vec<Arc<Entry>>>,
}

impl State {
    /// The number of the event before the first recent one.
    pub fn oldest_in_memory(&self) -> u32 {
        self.position.seq - self.recent.len() as u32
    }

    pub fn apply(&mut self, event: Event) {
        match &event {
            Event::EntryAdded { entry } => self.append(entry),
            Event::HeadMoved { head } => (self.position.head, self.history) = (head.clone(), None),
            Event::SessionUpdated { model, approval } => (self.model, self.approval) = (model.clone(), *approval),
            Event::RunStarted { run, .. } => {
                self.runs.iter_mut().filter(|(open, _)| open.id == *run).for_each(|(open, _)| open.started = true);
            }
            Event::RunFinished { run, .. } => {
                self.steering.retain(|steering| steering != run);
                self.runs.retain(|(open, _)| open.id != *run);
                self.draft.take_if(|draft| draft.run == *run);
            }
            _ => {}
        }
        self.position.seq += 1;
        if self.recent.len() == RECENT_EVENTS {
            self.recent.pop_front();
        }
        self.recent.push_back(event);
    }

    fn append(&mut self, entry: &Arc<Entry>) {
        (self.position.head, self.output.1) = (Some(entry.id.clone()), None);
        if matches!(entry.body, EntryBody::Assistant(_)) {
            self.draft = None;
        }
        let Some(history) = &mut self.history else { return };
        if let EntryBody::Compaction(compaction) = &entry.body {
            let first_kept = history.iter().chain([entry]).position(|kept| kept.id == compaction.first_kept);
            history.drain(..first_kept.unwrap_or(0));
        }
        history.push(entry.clone());
    }
}
