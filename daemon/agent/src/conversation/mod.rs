//! A session while it is in use.
//!
//! Whatever happens to it is committed to the store and only then shown in its `State`. Watchers hold no queue: each
//! compares its cursor with that state when it is ready for more, so a slow one costs neither time nor memory.

mod batch;
mod cursor;
mod state;
mod subscription;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jiff::Timestamp;
use tokio::sync::{Mutex, watch};
use vantage_protocol::{ApprovalMode, Entry, Event, OpenRun, Problem, RunId, Session, SessionId};
use vantage_store::{Draft, Position, Store};
use vantage_workspace::GitOverview;

pub use batch::Batch;
pub use cursor::Cursor;
use state::State;

pub struct Conversation {
    pub id: SessionId,
    root: PathBuf,
    pub store: Arc<Store>,
    /// Held while a run is accepted, so that a repeated request finds the first.
    pub accepting: Mutex<()>,
    /// What git said when a run last asked.
    pub git: parking_lot::Mutex<Option<GitOverview>>,
    state: watch::Sender<State>,
    /// Held from reading the position to publishing what follows it.
    writing: Mutex<()>,
}

impl Conversation {
    pub fn new(session: Session, position: Position, store: Arc<Store>) -> Self {
        let Session { id, workspace: root, model, approval, .. } = session;
        Self {
            id,
            root,
            store,
            state: watch::Sender::new(State { position, model, approval, ..State::default() }),
            accepting: Mutex::default(),
            git: Default::default(),
            writing: Mutex::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The session's own model, if it has one, and its approval mode.
    pub fn preferences(&self) -> (Option<String>, ApprovalMode) {
        let state = self.state.borrow();
        (state.model.clone(), state.approval)
    }

    pub fn snapshot(&self) -> (Position, Vec<OpenRun>) {
        let state = self.state.borrow();
        (state.position.clone(), state.runs.iter().map(|(run, _)| run.clone()).collect())
    }

    pub fn open_runs(&self) -> Vec<OpenRun> {
        self.snapshot().1
    }

    /// The entries that the next request includes.
    pub async fn history(&self) -> Result<Vec<Arc<Entry>>, Problem> {
        let _writing = self.writing.lock().await;
        self.history_while_writing().await
    }

    async fn history_while_writing(&self) -> Result<Vec<Arc<Entry>>, Problem> {
        let head = match &*self.state.borrow() {
            State { history: Some(history), .. } => return Ok(history.clone()),
            State { position, .. } => position.head.clone(),
        };
        let history = match head {
            Some(head) => self.store.history(&head).await?,
            None => Vec::new(),
        };
        self.state.send_modify(|state| state.history = Some(history.clone()));
        Ok(history)
    }

    /// Waits until every run that was accepted before `run` has finished.
    pub async fn turn_of(&self, run: &RunId) {
        let is_first = |state: &State| state.runs.first().is_some_and(|(first, _)| first.id == *run);
        let _ = self.state.subscribe().wait_for(is_first).await;
    }

    pub fn cancel(&self, only: Option<&RunId>) -> Vec<RunId> {
        let state = self.state.borrow();
        // The last first, or a queued run could start in the moment before it is cancelled too.
        let chosen = state.runs.iter().rev().filter(|(run, _)| only.is_none_or(|only| *only == run.id));
        chosen.inspect(|(_, token)| token.cancel()).map(|(run, _)| run.id.clone()).collect()
    }

    pub fn steer(&self, run: &RunId) {
        self.state.send_modify(|state| state.steering.push(run.clone()));
    }

    /// Whether a queued run wants `run` to make room.
    pub fn is_steered(&self, run: &RunId) -> bool {
        self.state.borrow().steering.iter().any(|steering| steering != run)
    }

    pub fn show(&self, output: Event) {
        self.state.send_modify(|state| state.output = (state.output.0 + 1, Some(output)));
    }

    pub fn with_draft<T>(&self, read: impl FnOnce(Option<&Draft>) -> T) -> T {
        read(self.state.borrow().draft.as_ref())
    }

    pub fn change_draft(&self, change: impl FnOnce(&mut Option<Draft>)) {
        self.state.send_modify(|state| change(&mut state.draft));
    }
}

/// To the millisecond, as times are stored.
pub fn now() -> Timestamp {
    Timestamp::now().round(jiff::Unit::Millisecond).unwrap_or(Timestamp::MAX)
}
