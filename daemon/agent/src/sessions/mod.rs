//! Creates, finds, changes and deletes sessions.
//!
//! A session lives in the store. While a run or a subscriber uses it, it also has a [`Conversation`] in memory.

mod branches;
mod cache;
mod import;
mod reading;
mod run_summary;
mod titles;
mod todos;
mod undo;
mod workspace_undo;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::future::try_join_all;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use vantage_changes::Changes;
use vantage_protocol::{
    ApprovalMode, ErrorCode, Event, NewSession, Problem, RunId, Session, SessionId, SessionKind, SessionUpdate,
};
use vantage_secrets::Filter;
use vantage_store::Store;
use vantage_workspace::root_of;

use self::cache::ConversationCache;
pub use self::undo::prompt_of;
use crate::conversation::{Conversation, now};
use crate::{Features, Lifecycle};

/// A buddy session that has been idle for this long is replaced by a new one.
const BUDDY_IDLE_LIMIT: SignedDuration = SignedDuration::from_hours(2);

pub struct Sessions {
    store: Arc<Store>,
    changes: Arc<Changes>,
    lifecycle: Arc<Lifecycle>,
    filter: Arc<Filter>,
    features: Arc<Features>,
    pub(crate) cache: ConversationCache,
    /// Held while a session is chosen for a run that names none, so that two such runs get the same buddy session.
    pub(crate) choosing: Mutex<()>,
}

impl Sessions {
    pub(crate) fn new(
        store: Arc<Store>,
        changes: Arc<Changes>,
        lifecycle: Arc<Lifecycle>,
        filter: Arc<Filter>,
        features: Arc<Features>,
    ) -> Self {
        Self {
            store,
            changes,
            lifecycle,
            filter,
            features,
            cache: ConversationCache::default(),
            choosing: Mutex::default(),
        }
    }

    pub async fn create(&self, new: NewSession) -> Result<Session, Problem> {
        let root = root_of(&new.workspace, new.cwd.as_deref())?;
        self.add(SessionKind::Chat, root, new.model, new.approval).await
    }

    /// Creates a session that lists of conversations leave out.
    pub async fn create_side(&self, root: PathBuf) -> Result<SessionId, Problem> {
        Ok(self.add(SessionKind::Side, root, None, ApprovalMode::Ask).await?.id)
    }

    pub async fn get(&self, id: &SessionId) -> Result<Session, Problem> {
        let missing =
            || ErrorCode::NotFound.because(format!("There is no session `{id}`. `vantage sessions --all` lists them."));
        self.store.session(id).await?.ok_or_else(missing)
    }

    pub async fn update(self: &Arc<Self>, id: SessionId, update: SessionUpdate) -> Result<Session, Problem> {
        let title = update.title.as_deref().map(titles::validate).transpose()?;
        self.change(id, async move |sessions, conversation| {
            let no_run = RunId::generate();
            let mut batch = conversation.batch(&no_run).await;
            if update.model.is_some() || update.approval.is_some() {
                let approval = update.approval.unwrap_or_else(|| conversation.approval_mode());
                let model = update.model.or_else(|| conversation.model()).filter(|model| !model.is_empty());
                batch.event(Event::SessionUpdated { model, approval });
            }
            if let Some(title) = title {
                batch.event(Event::SessionTitled { title });
            }
            batch.commit().await?;
            sessions.get(&conversation.id).await
        })
        .await
    }

    /// Tells the session's clients that one of its background jobs has started or ended.
    pub async fn announce_jobs(self: &Arc<Self>, id: SessionId) -> Result<(), Problem> {
        self.change(id, async move |_, conversation| {
            let no_run = RunId::generate();
            let mut batch = conversation.batch(&no_run).await;
            batch.event(Event::JobsChanged);
            batch.commit().await
        })
        .await
    }

    /// Cancels one run of the session, or all of its runs. Returns the cancelled runs.
    pub async fn cancel(&self, id: &SessionId, run: Option<&RunId>) -> Result<Vec<RunId>, Problem> {
        Ok(self.conversation(id).await?.cancel(run))
    }

    pub async fn cancel_buddy(&self, root: &Path) -> Result<Vec<RunId>, Problem> {
        match self.latest_buddy(root).await? {
            Some(buddy) => self.cancel(&buddy.id, None).await,
            None => Ok(Vec::new()),
        }
    }

    pub async fn latest_buddy(&self, root: &Path) -> Result<Option<Session>, Problem> {
        Ok(self.list(Some(root), Some(SessionKind::Buddy), None, 1).await?.items.pop())
    }

    pub fn active_runs(&self) -> usize {
        self.cache.all().iter().map(|conversation| conversation.open_runs().len()).sum()
    }

    /// Returns the session for a run whose client named none.
    pub(crate) async fn find_or_create(&self, kind: SessionKind, root: PathBuf) -> Result<Session, Problem> {
        if kind == SessionKind::Buddy
            && let Some(buddy) = self.latest_buddy(&root).await?
            && Timestamp::now().duration_since(buddy.updated_at) < BUDDY_IDLE_LIMIT
        {
            return Ok(buddy);
        }
        self.add(kind, root, None, ApprovalMode::Ask).await
    }

    pub(crate) async fn conversation(&self, id: &SessionId) -> Result<Arc<Conversation>, Problem> {
        let load = async {
            Ok(Conversation::new(
                self.get(id).await?,
                self.store.position(id).await?,
                self.store.clone(),
                self.filter.clone(),
            ))
        };
        self.cache.get_or_load(id, load).await
    }

    /// Deletes the session and the sessions of its child runs, and returns all their ids.
    pub(crate) async fn delete(&self, id: &SessionId) -> Result<Vec<SessionId>, Problem> {
        let conversation = self.conversation(id).await?;
        let no_run = RunId::generate();
        let own_batch = conversation.idle_batch(&no_run).await?;
        let family = self.store.with_descendants(id).await?;
        let children = try_join_all(family[1..].iter().map(|child| self.conversation(child))).await?;
        let mut batches = vec![own_batch];
        for child in &children {
            // The child that writes the title can still be running after its parent's run.
            child.cancel(None);
            batches.push(child.batch(&no_run).await);
        }
        self.store.delete_session(id).await?;
        for (member, mut batch) in family.iter().zip(batches) {
            self.cache.remove(member).await;
            batch.event(Event::SessionDeleted);
            batch.publish_unstored();
        }
        Ok(family)
    }

    /// Runs `work` on the session's conversation to its end, even if the client disconnects.
    async fn change<T: Send + 'static, Work: Future<Output = Result<T, Problem>> + Send>(
        self: &Arc<Self>,
        id: SessionId,
        work: impl FnOnce(Arc<Self>, Arc<Conversation>) -> Work + Send + 'static,
    ) -> Result<T, Problem> {
        let sessions = self.clone();
        let task = async move {
            let conversation = sessions.conversation(&id).await?;
            work(sessions, conversation).await
        };
        self.lifecycle.spawn_uncancellable(task).await
    }

    async fn add(
        &self,
        kind: SessionKind,
        workspace: PathBuf,
        model: Option<String>,
        approval: ApprovalMode,
    ) -> Result<Session, Problem> {
        let session = new_session(kind, workspace, model, approval);
        self.store.add_session(&session).await?;
        Ok(session)
    }
}

/// Returns a session that is not stored yet.
pub(crate) fn new_session(
    kind: SessionKind,
    workspace: PathBuf,
    model: Option<String>,
    approval: ApprovalMode,
) -> Session {
    let id = SessionId::generate();
    let time = now();
    Session { id, kind, workspace, title: String::new(), model, approval, created_at: time, updated_at: time }
}
