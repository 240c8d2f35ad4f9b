//! Opens a worktree for an operation, and takes its snapshots.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{Mutex, OwnedMutexGuard};
use vantage_changes::WriteTarget;
use vantage_protocol::{ErrorCode, Problem, SessionId, SessionKind, WorktreeState};
use vantage_store::StoredWorktree;
use vantage_workspace::git::worktree::{HandBack, Snapshots, Source, origin_of};
use vantage_workspace::{Editor, Workspace, blocking};

use crate::Agent;

/// The names beside a worktree's own folder, whose name never starts with a dot.
pub const START_FILE: &str = ".start";
/// Lists the ignored files that the worktree had before its conversation started.
pub const IGNORED_FILE: &str = ".ignored";
/// Describes the work of a removed worktree that no apply brings back.
pub const NOTES_FILE: &str = ".notes";
pub const KEPT_FOLDER: &str = ".kept";
pub const UNFINISHED_FOLDER: &str = ".new";
pub const REMOVED_FOLDER: &str = ".old";

/// The snapshots of each project, by their repository's name.
#[derive(Default)]
pub(crate) struct Projects(parking_lot::Mutex<HashMap<String, Project>>);

#[derive(Clone)]
pub struct Project {
    pub snapshots: Arc<Snapshots>,
    lock: Arc<Mutex<()>>,
}

/// While this value exists, no other operation works on a worktree of the same project.
pub struct OpenWorktree {
    pub agent: Arc<Agent>,
    pub stored: StoredWorktree,
    pub snapshots: Arc<Snapshots>,
    _lock: OwnedMutexGuard<()>,
}

/// Takes a snapshot if `root` is a worktree, so that its work survives the loss of its folder.
pub async fn save(agent: &Arc<Agent>, root: &Path) {
    if origin_of(root).is_none() {
        return;
    }
    if let Err(problem) = async { OpenWorktree::at(agent, root).await?.snapshot_of_disk().await }.await {
        tracing::warn!(%problem, "cannot take a snapshot of a worktree");
    }
}

/// If `root` is a worktree, hashes its first snapshot while the model works, so that the end of the run need not wait.
pub(crate) fn begin_first_snapshot(agent: &Arc<Agent>, root: &Path) {
    if origin_of(root).is_some() {
        let root = root.to_owned();
        let shared = agent.clone();
        agent.lifecycle.tasks.spawn(async move { OpenWorktree::at(&shared, &root).await?.start().await });
    }
}

pub fn project(agent: &Agent, stored: &StoredWorktree) -> Project {
    let new = || Project {
        snapshots: Arc::new(Snapshots::new(agent.paths.worktrees().join(&stored.snapshots))),
        lock: Arc::default(),
    };
    agent.projects.0.lock().entry(stored.snapshots.clone()).or_insert_with(new).clone()
}

pub fn state_of(stored: &StoredWorktree) -> WorktreeState {
    match stored.path.join(".git/HEAD").exists() {
        true => WorktreeState::Present,
        false if stored.removed => WorktreeState::Removed,
        false => WorktreeState::Missing,
    }
}

/// Returns the snapshot that the origin has got, or `None` if the worktree has no snapshot yet.
pub async fn base_of(agent: &Agent, stored: &StoredWorktree) -> Result<Option<String>, Problem> {
    Ok(agent.store.worktree_base(&stored.id, false).await?.or(stored.start.clone()))
}

/// Returns the workspace with the unsaved text of every editor. The workspace's own editor counts most.
pub async fn as_the_user_sees(agent: &Agent, workspace: &Workspace) -> Result<Source, Problem> {
    let mut unsaved = BTreeMap::new();
    for (view, place) in agent.editors.unsaved_files(workspace) {
        let file = agent.changes.open_any(&view, &place, WriteTarget::Auto).await?;
        if let Some((name, bytes)) = place.real.strip_prefix(workspace.root()).ok().zip(file.bytes()) {
            unsaved.extend(file.is_unsaved().then(|| (name.into(), bytes.into())));
        }
    }
    Ok(Source { unsaved, ..on_disk(agent, workspace.root()) })
}

/// Vantage's own folders are left out, since they may lie in the workspace.
pub fn on_disk(agent: &Agent, root: &Path) -> Source {
    let skipped = agent.paths.folders().iter().filter_map(|folder| folder.canonicalize().ok()).collect();
    Source { root: root.into(), skipped, ..Source::default() }
}

/// `what` completes the words "Cannot".
pub fn failure(what: &str, error: &io::Error) -> Problem {
    let code = match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => ErrorCode::Storage,
        ErrorKind::FileTooLarge => ErrorCode::TooLarge,
        ErrorKind::InvalidInput => ErrorCode::InvalidRequest,
        _ => ErrorCode::Conflict,
    };
    let remedy = match code {
        ErrorCode::Storage => " Free some space, and try again. `vantage doctor` shows the size of each worktree.",
        ErrorCode::TooLarge => " `vantage sessions commit` can put the changes on a branch instead.",
        _ => "",
    };
    code.because(format!("Cannot {what}: {}.{remedy}", error.to_string().trim_end_matches('.')))
}

impl OpenWorktree {
    pub async fn of_session(agent: &Arc<Agent>, id: &SessionId) -> Result<Self, Problem> {
        Self::at(agent, &agent.sessions.get(id).await?.workspace).await
    }

    pub async fn at(agent: &Arc<Agent>, path: &Path) -> Result<Self, Problem> {
        let read = async || {
            let detail = "This conversation has no worktree. It works in the workspace itself.";
            agent.store.worktree_at(path).await?.ok_or_else(|| ErrorCode::NotFound.because(detail))
        };
        let Project { snapshots, lock } = project(agent, &read().await?);
        let _lock = lock.lock_owned().await;
        Ok(Self { agent: agent.clone(), stored: read().await?, snapshots, _lock })
    }

    pub fn state(&self) -> WorktreeState {
        state_of(&self.stored)
    }

    /// The path of one of the names at the top of this file.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.stored.path.with_file_name(name)
    }

    /// The name under which this worktree keeps a snapshot.
    pub fn name(&self, purpose: &str) -> String {
        format!("{}/{purpose}", self.stored.id)
    }

    pub async fn store(&self) -> Result<(), Problem> {
        Ok(self.agent.store.save_worktree(&self.stored).await?)
    }

    /// Runs blocking work. `what` completes the words "Cannot" in its error.
    pub async fn run<T: Send + 'static>(
        &self,
        what: &str,
        work: impl FnOnce(&Snapshots) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Problem> {
        let snapshots = self.snapshots.clone();
        blocking(move || work(&snapshots).map_err(|error| snapshots.with_cause(error)))
            .await
            .map_err(|error| failure(what, &error))
    }

    /// Returns the first snapshot.
    pub async fn start(&mut self) -> Result<String, Problem> {
        if let Some(start) = &self.stored.start {
            return Ok(start.clone());
        }
        let file = self.beside(START_FILE);
        let name = self.name("start");
        let start = self.run("read the worktree's start", move |all| all.import_start(&file, &name)).await?;
        self.set_start(start).await
    }

    pub async fn set_start(&mut self, start: String) -> Result<String, Problem> {
        self.stored.start = Some(start.clone());
        self.stored.work = Some(start.clone());
        self.store().await?;
        let _ = tokio::fs::remove_file(self.beside(START_FILE)).await;
        Ok(start)
    }

    pub async fn base(&mut self) -> Result<String, Problem> {
        let start = self.start().await?;
        Ok(base_of(&self.agent, &self.stored).await?.unwrap_or(start))
    }

    /// The name of the record of the hand-back that has left this base.
    pub fn hand_back_name(&self, base: &str) -> String {
        self.name(&format!("hand-back-{base}"))
    }

    pub async fn has_hand_back(&self) -> Result<bool, Problem> {
        Ok(self.agent.store.worktree_base(&self.stored.id, true).await?.is_some())
    }

    /// Returns the user's side as of the last hand-back, or else as of the start.
    pub async fn last_hand_back(&mut self) -> Result<HandBack, Problem> {
        let start = self.start().await?;
        let Some(base) = self.agent.store.worktree_base(&self.stored.id, true).await? else {
            return Ok(HandBack { original: start.clone(), user: start, head: self.stored.head.clone() });
        };
        let name = self.hand_back_name(&base);
        self.run("read the worktree", move |snapshots| snapshots.hand_back(&name)).await
    }

    /// Takes a snapshot that includes unsaved text. Returns the latest snapshot if the folder is gone.
    pub async fn snapshot(&mut self, editor: Option<Arc<dyn Editor>>) -> Result<String, Problem> {
        let source = as_the_user_sees(&self.agent, &Workspace::new(self.stored.path.clone(), editor)).await?;
        self.snapshot_of(source).await
    }

    pub async fn snapshot_of_disk(&mut self) -> Result<String, Problem> {
        self.snapshot_of(on_disk(&self.agent, &self.stored.path)).await
    }

    /// Fails while a conversation works in the worktree. A side task, such as writing a title, does not count.
    pub async fn check_idle(&self) -> Result<(), Problem> {
        for conversation in self.agent.sessions.cache.all() {
            if conversation.root() == self.stored.path
                && !conversation.open_runs().is_empty()
                && (conversation.id == self.stored.session
                    || self.agent.sessions.get(&conversation.id).await?.kind != SessionKind::Side)
            {
                return Err(
                    ErrorCode::Busy.because("A run is under way in the worktree. Cancel it, or wait for it to end.")
                );
            }
        }
        Ok(())
    }

    /// Returns the paths under `root` that the worktree's conversations have changed, relative to `root`.
    pub async fn edited_paths(&self, root: &Path) -> Result<Vec<PathBuf>, Problem> {
        let store = &self.agent.store;
        let mut paths = Vec::new();
        for session in self.sessions().await? {
            paths.extend(store.changed_paths(&session).await?);
            paths.extend(store.move_targets(&session).await?);
        }
        let mut inside: Vec<_> =
            paths.iter().filter_map(|path| Some(path.strip_prefix(root).ok()?.to_owned())).collect();
        inside.sort();
        inside.dedup();
        Ok(inside)
    }

    /// Returns the worktree's own session, and the chats that were forked from it.
    pub async fn sessions(&self) -> Result<Vec<SessionId>, Problem> {
        let mut sessions = self.agent.store.chats_in(&self.stored.path).await?;
        sessions.extend((!sessions.contains(&self.stored.session)).then(|| self.stored.session.clone()));
        Ok(sessions)
    }

    async fn snapshot_of(&mut self, source: Source) -> Result<String, Problem> {
        let start = self.start().await?;
        let mut earlier = vec![start.clone(), self.base().await?];
        earlier.dedup();
        if self.state() == WorktreeState::Present {
            let name = self.name("work");
            let work = self.run("read the worktree", move |all| all.take(&source, &earlier, &name)).await?;
            // Someone may have been deleting the folder while it was read.
            if self.state() == WorktreeState::Present && self.stored.work.as_ref() != Some(&work) {
                self.stored.work = Some(work);
                self.store().await?;
            }
        }
        Ok(self.stored.work.clone().unwrap_or(start))
    }
}
