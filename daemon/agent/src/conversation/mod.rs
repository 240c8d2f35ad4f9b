//! The in-memory side of a session that is in use.
//!
//! Each change is committed to the store first, and then applied to the `State`. Subscribers have no queues. Each one
//! compares its cursor with the state when it is ready for more, so a slow subscriber costs no time or memory.

mod batch;
mod cursor;
mod masking;
mod state;
mod subscription;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use jiff::Timestamp;
use tokio::sync::{Mutex, watch};
use vantage_protocol::{ApprovalMode, Entry, EntryId, Event, OpenRun, Problem, RunId, Session, SessionId};
use vantage_secrets::{Filter, Masked};
use vantage_store::{Draft, Position, Store};
use vantage_workspace::GitOverview;

pub use batch::Batch;
pub use cursor::Cursor;
use state::State;

pub struct Conversation {
    pub id: SessionId,
    root: PathBuf,
    pub store: Arc<Store>,
    /// This lock is held while a run is accepted, so that a repeated request finds the run that the first one started.
    pub accepting: Mutex<()>,
    /// The git status that a run last read.
    pub git: parking_lot::Mutex<Option<GitOverview>>,
    /// The masked secrets that the user has been told about since the conversation was loaded.
    pub announced: parking_lot::Mutex<Vec<Masked>>,
    /// The `SessionStart` hooks have run since the conversation was loaded.
    pub has_run_start_hooks: AtomicBool,
    /// The user has been told that the project's hooks wait for trust.
    pub knows_of_untrusted_hooks: AtomicBool,
    filter: Arc<Filter>,
    state: watch::Sender<State>,
    /// A batch holds this lock from when it reads the position until it has published its events.
    writing: Mutex<()>,
    /// Each stream of events holds a clone, so the count of references tells whether a client follows the conversation.
    subscribers: Arc<()>,
}

/// A conversation's position and open runs, read at the same moment.
pub struct Snapshot {
    pub position: Position,
    pub open_runs: Vec<OpenRun>,
}

impl Conversation {
    pub fn new(session: Session, position: Position, store: Arc<Store>, filter: Arc<Filter>) -> Self {
        let Session { id, workspace: root, model, approval, .. } = session;
        Self {
            id,
            root,
            store,
            state: watch::Sender::new(State { position, model, approval, ..State::default() }),
            accepting: Mutex::default(),
            git: Default::default(),
            announced: Default::default(),
            has_run_start_hooks: false.into(),
            knows_of_untrusted_hooks: false.into(),
            filter,
            writing: Mutex::default(),
            subscribers: Arc::default(),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the model that the user chose for this session, if any.
    pub fn model(&self) -> Option<String> {
        self.state.borrow().model.clone()
    }

    pub fn approval_mode(&self) -> ApprovalMode {
        self.state.borrow().approval
    }

    pub fn head(&self) -> Option<EntryId> {
        self.state.borrow().position.head.clone()
    }

    pub fn snapshot(&self) -> Snapshot {
        let state = self.state.borrow();
        Snapshot {
            position: state.position.clone(),
            open_runs: state.runs.iter().map(|(run, _)| run.clone()).collect(),
        }
    }

    pub fn open_runs(&self) -> Vec<OpenRun> {
        self.snapshot().open_runs
    }

    /// Whether a run is open while no client follows the conversation.
    pub fn is_unattended(&self) -> bool {
        Arc::strong_count(&self.subscribers) == 1 && !self.state.borrow().runs.is_empty()
    }

    /// Returns the entries that the next request includes.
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
    pub async fn wait_for_turn(&self, run: &RunId) {
        let is_first = |state: &State| state.runs.first().is_some_and(|(first, _)| first.id == *run);
        let _ = self.state.subscribe().wait_for(is_first).await;
    }

    pub async fn wait_until_idle(&self) {
        let _ = self.state.subscribe().wait_for(|state| state.runs.is_empty()).await;
    }

    pub fn cancel(&self, only: Option<&RunId>) -> Vec<RunId> {
        let state = self.state.borrow();
        // Runs are cancelled from last to first. Otherwise a queued run could start just before it is cancelled.
        let chosen = state.runs.iter().rev().filter(|(run, _)| only.is_none_or(|only| *only == run.id));
        chosen.inspect(|(_, token)| token.cancel()).map(|(run, _)| run.id.clone()).collect()
    }

    /// Whether a queued run has asked `run` to stop at its next step.
    pub fn is_steered(&self, run: &RunId) -> bool {
        self.state.borrow().runs.iter().any(|(open, _)| open.steers && open.id != *run)
    }

    pub fn show(&self, mut output: Event) {
        self.filter.mask_event(&mut output);
        self.state.send_modify(|state| {
            state.output = Some(output);
            state.output_count += 1;
        });
    }

    pub fn with_draft<T>(&self, read: impl FnOnce(Option<&Draft>) -> T) -> T {
        read(self.state.borrow().draft.as_ref())
    }

    pub fn change_draft(&self, change: impl FnOnce(&mut Option<Draft>)) {
        self.state.send_modify(|state| change(&mut state.draft));
    }
}

/// Returns the current time, rounded to the millisecond as in the store.
pub fn now() -> Timestamp {
    Timestamp::now().round(jiff::Unit::Millisecond).unwrap_or(Timestamp::MAX)
}
