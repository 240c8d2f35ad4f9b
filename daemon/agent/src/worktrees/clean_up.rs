//! Removes, restores and erases worktrees. A removed worktree keeps its work, and only deleting its conversation erases that.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use vantage_changes::WriteTarget;
use vantage_protocol::{ErrorCode, HunkId, Problem, RunStatus, SessionId, Worktree, WorktreeState};
use vantage_store::StoredWorktree;
use vantage_workspace::git::worktree::{self, remove_folder, set_origin};
use vantage_workspace::{Editor, Workspace};

use super::describe;
use super::open::{KEPT_FOLDER, NOTES_FILE, OpenWorktree, REMOVED_FOLDER, UNFINISHED_FOLDER, on_disk, state_of};
use crate::Agent;

const ONLY_FILES_RESTORED: &str = "The folder was deleted by hand, so Vantage had only the files of its last snapshot. Its \
                                   ignored files, staged changes, commits and stashes could not be restored.";

/// Removes the worktree's folder. `restore` brings it back.
pub async fn discard(agent: Arc<Agent>, id: SessionId, editor: Option<Arc<dyn Editor>>) -> Result<Worktree, Problem> {
    let conversation = agent.sessions.conversation(&id).await?;
    let _no_new_runs = conversation.accepting.lock().await;
    let mut worktree = OpenWorktree::at(&agent, conversation.root()).await?;
    worktree.remove(editor).await?;
    agent.store.mark_read(&id).await?;
    describe(&agent, &worktree.stored).await
}

/// Makes the folder of a worktree that was removed, or deleted by hand, again.
///
/// The set-up command does not run. It is not confined, and the files that it would read may now be a model's.
pub async fn restore(agent: Arc<Agent>, id: SessionId) -> Result<Worktree, Problem> {
    let mut worktree = OpenWorktree::of_session(&agent, &id).await?;
    if worktree.state() == WorktreeState::Present {
        return describe(&agent, &worktree.stored).await;
    }
    let work = worktree.snapshot_of_disk().await?;
    let StoredWorktree { path, origin, head, .. } = worktree.stored.clone();
    let source = on_disk(&agent, &origin);
    let trash = agent.paths.trash().join(HunkId::generate().as_str());
    let note = (!worktree.beside(KEPT_FOLDER).exists()).then(|| ONLY_FILES_RESTORED.into());
    let restore = move |snapshots: &_| {
        let unfinished = path.with_file_name(UNFINISHED_FOLDER);
        let kept = path.with_file_name(KEPT_FOLDER);
        remove_folder(&unfinished)?;
        worktree::restore(snapshots, &work, &kept, &source, head.as_deref(), &unfinished).inspect_err(|_| {
            let _ = remove_folder(&unfinished);
        })?;
        worktree::keep_remaining_files(&path, &unfinished)?;
        // The remains may include parts of a repository, and someone may want those.
        if path.exists() {
            fs::create_dir_all(&trash)?;
            fs::rename(&path, trash.join(path.file_name().unwrap_or_default()))?;
        }
        fs::rename(unfinished, path)?;
        let _ = fs::remove_file(kept.with_file_name(NOTES_FILE));
        remove_folder(&kept)
    };
    worktree.run("restore the worktree", restore).await?;
    worktree.stored.removed = false;
    worktree.store().await?;
    Ok(Worktree { note, ..describe(&agent, &worktree.stored).await? })
}

/// Discards the worktree, unless it `stays`, and the other attempts of its group. Returns what went wrong.
pub async fn discard_group(
    agent: &Arc<Agent>,
    id: &SessionId,
    stays: bool,
    editor: Option<Arc<dyn Editor>>,
) -> Vec<String> {
    let others = async {
        let attempt = OpenWorktree::of_session(agent, id).await.ok()?.stored.attempt?;
        agent.store.worktrees(Some(&attempt.group)).await.ok()
    };
    let others = others.await.into_iter().flatten().map(|other| other.session).filter(|other| other != id);
    let mut problems = Vec::new();
    for session in (!stays).then(|| id.clone()).into_iter().chain(others) {
        if let Ok(conversation) = agent.sessions.conversation(&session).await {
            conversation.cancel(None);
            conversation.wait_until_idle().await;
        }
        if let Err(problem) = discard(agent.clone(), session.clone(), editor.clone()).await {
            problems.push(format!("The worktree of {session} stays. {problem}"));
        }
    }
    problems
}

/// Removes the origin's worktrees that have no work left to apply and have not been used for `days`.
pub async fn remove_unused(agent: Arc<Agent>, origin: PathBuf, days: u32) {
    let limit = SignedDuration::from_hours(24 * i64::from(days.max(1)));
    let remove = async |stored: StoredWorktree| {
        if Timestamp::now().duration_since(agent.sessions.get(&stored.session).await?.updated_at) < limit {
            return Ok(());
        }
        let conversation = agent.sessions.conversation(&stored.session).await?;
        let _no_new_runs = conversation.accepting.lock().await;
        let mut worktree = OpenWorktree::at(&agent, &stored.path).await?;
        if !worktree.has_unsaved_work().await? && worktree.left_behind().await?.is_empty() {
            worktree.remove(None).await?;
        }
        Ok::<_, Problem>(())
    };
    for stored in agent.store.worktrees(None).await.unwrap_or_default() {
        if stored.origin == origin
            && state_of(&stored) == WorktreeState::Present
            && let Err(problem) = remove(stored).await
        {
            tracing::debug!(%problem, "an unused worktree stays");
        }
    }
}

/// Fails if deleting the session would erase work that is neither applied, committed nor discarded. Returns the worktrees
/// to erase afterwards. A worktree that another chat uses goes to that chat.
pub(crate) async fn prepare_deletion(agent: &Arc<Agent>, id: &SessionId) -> Result<Vec<PathBuf>, Problem> {
    let all = agent.store.worktrees(None).await?;
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let family = agent.store.with_descendants(id).await?;
    let (own, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|stored| family.contains(&stored.session));
    let mut to_erase = Vec::new();
    for StoredWorktree { path, session, .. } in own {
        let mut worktree = OpenWorktree::at(agent, &path).await?;
        if let Some(heir) = worktree.sessions().await?.into_iter().find(|chat| !family.contains(chat)) {
            worktree.stored.session = heir;
            worktree.store().await?;
            continue;
        }
        worktree.check_idle().await?;
        if let Some(inner) = others.iter().find(|other| other.origin == path) {
            let detail =
                format!("The worktree of {} is a copy of this one. Delete that conversation first.", inner.session);
            return Err(ErrorCode::Conflict.because(detail));
        }
        if worktree.state() != WorktreeState::Removed && worktree.has_unsaved_work().await? {
            return Err(ErrorCode::Conflict.because(format!(
                "The conversation was not deleted, because its worktree has changes that are not applied. First run \
                 `vantage sessions apply {session}` or `vantage sessions discard {session}`."
            )));
        }
        let notes = worktree.left_behind().await?.notes(&path).join(" ");
        if !notes.is_empty() {
            return Err(ErrorCode::Conflict.because(format!(
                "The conversation was not deleted, because its worktree has work that is not applied. {notes} Copy \
                 what you need, and then run `vantage sessions discard {session}`."
            )));
        }
        to_erase.push(path);
    }
    Ok(to_erase)
}

/// Erases each of these worktrees whose session does not exist.
pub(crate) async fn erase_unowned(agent: &Arc<Agent>, paths: &[PathBuf]) {
    for path in paths {
        let erase = async {
            let worktree = OpenWorktree::at(agent, path).await?;
            match agent.store.session(&worktree.stored.session).await? {
                Some(_) => Ok(()),
                None => worktree.erase().await,
            }
        };
        if let Err(problem) = erase.await {
            tracing::warn!(%problem, "cannot erase a worktree");
        }
    }
}

/// Loads the worktrees at the daemon's start, and finishes what a crash has interrupted. `interrupted` has the
/// workspaces of the runs that were open.
pub(crate) async fn recover(agent: &Arc<Agent>, interrupted: Vec<PathBuf>) -> Result<(), Problem> {
    let mut unowned = Vec::new();
    let mut unfinished = Vec::new();
    for mut stored in agent.store.worktrees(None).await? {
        set_origin(&stored.path, Some(&stored.origin));
        if agent.store.session(&stored.session).await?.is_none() {
            unowned.push(stored.path);
            continue;
        }
        if let Some(attempt) = stored.attempt.as_mut().filter(|attempt| attempt.status.is_none()) {
            attempt.status = Some(RunStatus::Interrupted);
            agent.store.save_worktree(&stored).await?;
        }
        let has_leftover = [UNFINISHED_FOLDER, REMOVED_FOLDER].iter().any(|it| stored.path.with_file_name(it).exists());
        unfinished.extend((has_leftover || interrupted.contains(&stored.path)).then_some(stored.path));
    }
    let agent = agent.clone();
    agent.lifecycle.clone().tasks.spawn(async move {
        erase_unowned(&agent, &unowned).await;
        for path in unfinished {
            if let Ok(worktree) = OpenWorktree::at(&agent, &path).await {
                let leftovers = [UNFINISHED_FOLDER, REMOVED_FOLDER].map(|name| worktree.beside(name));
                let _ = worktree.run("clean up", move |_| leftovers.iter().try_for_each(|it| remove_folder(it))).await;
            }
            super::save(&agent, &path).await;
        }
    });
    Ok(())
}

impl OpenWorktree {
    /// Stops the background jobs of the worktree's conversations, and forgets the state of their shells.
    pub async fn end_shells(&self) -> Result<(), Problem> {
        for session in self.sessions().await? {
            join_all(self.agent.features.extensions.iter().map(|extension| extension.end_shell(&session))).await;
        }
        Ok(())
    }

    pub async fn remove(&mut self, editor: Option<Arc<dyn Editor>>) -> Result<(), Problem> {
        self.check_idle().await?;
        let path = self.stored.path.clone();
        if self.state() == WorktreeState::Present {
            self.end_shells().await?;
            self.snapshot(editor).await?;
            let left_behind = self.left_behind().await?;
            let remove = move |_: &_| {
                worktree::keep_what_snapshots_lack(&path, &left_behind.ignored, &path.with_file_name(KEPT_FOLDER))?;
                fs::write(path.with_file_name(NOTES_FILE), left_behind.notes(&path).join(" "))?;
                remove_folder(&path.with_file_name(REMOVED_FOLDER))?;
                fs::rename(&path, path.with_file_name(REMOVED_FOLDER))
            };
            self.run("remove the worktree", remove).await?;
        }
        self.stored.removed = true;
        self.store().await?;
        self.forget_hunks().await;
        let removed = self.beside(REMOVED_FOLDER);
        self.start().await?;
        self.run("remove the worktree", move |snapshots| remove_folder(&removed).and_then(|()| snapshots.tidy())).await
    }

    /// Whether the worktree has changes that are neither applied nor committed.
    async fn has_unsaved_work(&mut self) -> Result<bool, Problem> {
        let work = self.snapshot(None).await?;
        Ok(work != self.base().await? && Some(work) != self.stored.committed)
    }

    async fn erase(self) -> Result<(), Problem> {
        self.forget_hunks().await;
        let folder = self.agent.paths.worktrees().join(&self.stored.id);
        let id = self.stored.id.clone();
        self.run("erase the worktree", move |snapshots| remove_folder(&folder).and_then(|()| snapshots.erase(&id)))
            .await?;
        self.agent.store.delete_worktree(&self.stored.id).await?;
        set_origin(&self.stored.path, None);
        Ok(())
    }

    /// The hunks of files that are gone would stay in every list of changes.
    async fn forget_hunks(&self) {
        let changes = &self.agent.changes;
        let workspace = Workspace::new(self.stored.path.clone(), None);
        for path in changes.paths_under(&self.stored.path) {
            if let Ok(mut file) = changes.open_any(&workspace, &workspace.exact(&path), WriteTarget::Auto).await {
                let _ = file.forget_all().await;
            }
        }
    }
}
