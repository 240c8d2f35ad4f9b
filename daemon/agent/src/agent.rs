//! The daemon's core: what every run shares, and its start and end.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use vantage_changes::Changes;
use vantage_config::Paths;
use vantage_model::Models;
use vantage_protocol::{ErrorCode, Problem, SessionId};
use vantage_store::Store;
use vantage_workspace::Editors;

use crate::approvals::Approvals;
use crate::conversation::Conversation;
use crate::{Command, Extension, Features, Toolbox, run};

const RECENT_CONVERSATIONS: usize = 4;

pub struct Agent {
    pub(crate) paths: Paths,
    pub(crate) store: Arc<Store>,
    pub(crate) models: Models,
    pub(crate) editors: Arc<Editors>,
    pub(crate) changes: Arc<Changes>,
    pub(crate) commands: Vec<Command>,
    pub(crate) toolbox: Toolbox,
    pub(crate) extensions: Vec<Box<dyn Extension>>,
    pub(crate) approvals: Approvals,
    /// The sessions that have a run or a watcher, or are recent. The others cost no memory.
    conversations: Mutex<HashMap<SessionId, Weak<Conversation>>>,
    /// Keeps the last used of them, so that a next prompt need not read its history again.
    recent: Mutex<VecDeque<Arc<Conversation>>>,
    /// Held while a conversation is loaded, so that there is never a second copy of one.
    loading: tokio::sync::Mutex<()>,
    /// Held while a session is chosen for a run, so that two at once get the same buddy.
    pub(crate) placing: tokio::sync::Mutex<()>,
    /// Read while a run is accepted and written to stop, so that no run slips in between the check and the stop.
    pub(crate) admission: RwLock<()>,
    pub(crate) runs: TaskTracker,
    /// Interrupts every run.
    pub(crate) stopping: CancellationToken,
    /// Follows `stopping`, once every run has said its last.
    pub(crate) stopped: CancellationToken,
}

impl Agent {
    /// Opens the store, and ends the runs that a crash left open.
    pub async fn open(paths: Paths, features: Features) -> Result<Arc<Self>, Problem> {
        let Features { mut commands, mut toolbox, extensions } = features;
        for extension in &extensions {
            commands.extend(extension.commands());
            toolbox.built_in.extend(extension.built_in_tools().into_iter().map(Arc::new));
        }
        // First, so that the catalogue is parsed while the database opens.
        let (models, database) = (Models::new(&paths), paths.database());
        let store = Store::open(&database).await.map_err(|error| {
            ErrorCode::Storage.because(format!("Cannot open the history database {}: {error}", database.display()))
        })?;
        let (store, editors) = (Arc::new(store), Arc::<Editors>::default());
        let changes = Arc::new(Changes::load(store.clone(), editors.clone(), paths.trash()).await?);
        let agent = Arc::new(Self {
            models,
            paths,
            store,
            editors,
            changes,
            commands,
            approvals: Approvals::default(),
            toolbox,
            extensions,
            conversations: Mutex::default(),
            recent: Mutex::default(),
            loading: Default::default(),
            placing: Default::default(),
            admission: RwLock::default(),
            runs: TaskTracker::new(),
            stopping: CancellationToken::new(),
            stopped: CancellationToken::new(),
        });
        for unfinished in agent.store.unfinished_runs().await? {
            let conversation = agent.conversation(&unfinished.session).await?;
            run::recover(&conversation, agent.store.draft(&unfinished.id).await?, unfinished).await?;
        }
        Ok(agent)
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn models(&self) -> &Models {
        &self.models
    }

    pub fn editors(&self) -> &Editors {
        &self.editors
    }

    pub fn changes(&self) -> &Changes {
        &self.changes
    }

    pub fn active_runs(&self) -> usize {
        let conversations: Vec<_> = self.conversations.lock().values().filter_map(Weak::upgrade).collect();
        conversations.iter().map(|conversation| conversation.open_runs().len()).sum()
    }

    /// Takes no more runs and interrupts those there are, or with `if_idle` refuses to.
    pub async fn stop(&self, if_idle: bool) -> Result<(), Problem> {
        let _closed = self.admission.write().await;
        let active = self.active_runs();
        if if_idle && active > 0 {
            return Err(ErrorCode::Busy.because(format!("The daemon has {active} active run(s).")));
        }
        self.stopping.cancel();
        Ok(())
    }

    pub async fn until_stopping(&self) {
        self.stopping.cancelled().await;
    }

    pub async fn until_stopped(&self) {
        self.stopped.cancelled().await;
    }

    /// After `stop`: waits for the runs to end, and then ends every stream of events.
    pub async fn drain(&self) {
        self.runs.close();
        self.runs.wait().await;
        self.stopped.cancel();
    }

    pub async fn close(&self) -> Result<(), Problem> {
        futures::future::join_all(self.extensions.iter().map(|extension| extension.close())).await;
        Ok(self.store.close().await?)
    }

    /// Does `work` in a task of its own, so that a client that hangs up cannot stop it half-way.
    pub async fn to_the_end<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Problem>> + Send + 'static,
    ) -> Result<T, Problem> {
        self.runs
            .spawn(work)
            .await
            .map_err(|_| ErrorCode::Internal.because("Vantage met a bug. The daemon's log has the details."))?
    }

    pub(crate) fn keep_at_hand(&self, conversation: &Arc<Conversation>) {
        let mut recent = self.recent.lock();
        recent.retain(|other| other.id != conversation.id);
        recent.truncate(RECENT_CONVERSATIONS - 1);
        recent.push_front(conversation.clone());
    }

    /// For a deleted session, which its watchers may still hold.
    pub(crate) async fn forget(&self, id: &SessionId) {
        let _loading = self.loading.lock().await;
        self.conversations.lock().remove(id);
        self.recent.lock().retain(|recent| recent.id != *id);
    }

    pub(crate) async fn conversation(&self, id: &SessionId) -> Result<Arc<Conversation>, Problem> {
        let _loading = self.loading.lock().await;
        if let Some(conversation) = self.conversations.lock().get(id).and_then(Weak::upgrade) {
            return Ok(conversation);
        }
        let (session, position) = (self.session(id).await?, self.store.position(id).await?);
        let conversation = Arc::new(Conversation::new(session, position, self.store.clone()));
        let mut conversations = self.conversations.lock();
        conversations.retain(|_, other| other.strong_count() > 0);
        conversations.insert(id.clone(), Arc::downgrade(&conversation));
        Ok(conversation)
    }
}
