//! What a conversation keeps in memory, and how a committed event changes it.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use vantage_protocol::{ApprovalMode, Entry, EntryBody, Event, OpenRun};
use vantage_store::{Draft, Position};

/// How many events stay in memory. A subscriber that is further behind reads from the store.
const RECENT_EVENTS: usize = 32;

#[derive(Default)]
pub struct State {
    pub position: Position,
    pub model: Option<String>,
    pub approval: ApprovalMode,
    /// The latest events, ending at `position`.
    pub recent: VecDeque<Event>,
    pub draft: Option<Draft>,
    /// The latest progress of a tool call that is being written or is running. It is never stored.
    pub output: Option<Event>,
    /// How often `output` has been set. A subscriber uses the count to detect new output.
    pub output_count: u64,
    /// The open runs in queue order, each with its cancellation token.
    pub runs: Vec<(OpenRun, CancellationToken)>,
    /// The history, which is `None` until a run needs it.
    pub history: Option<Vec<Arc<Entry>>>,
}

impl State {
    /// Returns the number of the event just before the first one in `recent`.
    pub fn oldest_in_memory(&self) -> u32 {
        self.position.seq - self.recent.len() as u32
    }

    pub fn apply(&mut self, event: Event) {
        match &event {
            Event::EntryAdded { entry } => self.append(entry),
            Event::HeadMoved { head } => {
                self.position.head = head.clone();
                self.history = None;
            }
            Event::SessionUpdated { model, approval } => {
                self.model = model.clone();
                self.approval = *approval;
            }
            Event::RunStarted { run, .. } => {
                self.runs.iter_mut().filter(|(open, _)| open.id == *run).for_each(|(open, _)| open.started = true);
            }
            Event::RunRetrying { .. } => self.output = None,
            Event::RunFinished { run, .. } => {
                self.output.take_if(|output| output.run() == Some(run));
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
        self.position.head = Some(entry.id.clone());
        self.output = None;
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
