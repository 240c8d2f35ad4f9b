//! Describes the work that stays in a worktree after an apply. Only a discard may remove a worktree that has such work.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use vantage_protocol::{Problem, WorktreeState};
use vantage_workspace::git::worktree::{GitOnlyWork, Listing, written_ignored_files};

use super::apply::names;
use super::open::{IGNORED_FILE, NOTES_FILE, OpenWorktree};

#[derive(Default)]
pub struct LeftBehind {
    /// The ignored files that the conversation has written, relative to the worktree.
    pub ignored: Vec<PathBuf>,
    in_git: GitOnlyWork,
}

impl LeftBehind {
    pub fn is_empty(&self) -> bool {
        self.ignored.is_empty() && self.in_git.is_empty()
    }

    /// Returns a sentence for each kind of work that the worktree at `root` has.
    pub fn notes(&self, root: &Path) -> Vec<String> {
        let Self { ignored, in_git: GitOnlyWork { refs, reflog_commits, staged } } = self;
        let root = root.display();
        let notes = [
            (ignored, format!("Git ignores {}, so those edits stay in {root}.", names(ignored))),
            (refs, format!("The commits of {} exist only in {root}.", names(refs))),
            (reflog_commits, format!("Only the reflog of {root} has these commits: {}.", names(reflog_commits))),
            (staged, format!("The staged versions of {} exist only in {root}.", names(staged))),
        ];
        notes.into_iter().filter(|(list, _)| !list.is_empty()).map(|(_, note)| note).collect()
    }
}

impl OpenWorktree {
    /// Call this after a snapshot. A file that the latest snapshot has is not left behind.
    pub async fn left_behind(&self) -> Result<LeftBehind, Problem> {
        let work = self.stored.work.clone().filter(|_| self.state() == WorktreeState::Present);
        let Some(work) = work else { return Ok(LeftBehind::default()) };
        let root = self.stored.path.clone();
        let origin = self.stored.origin.clone();
        let record = self.beside(IGNORED_FILE);
        let mut ignored = self.edited_paths(&root).await?;
        self.run("read the worktree", move |snapshots| {
            let repositories = Listing::of(&root, &[])?.repositories;
            ignored.retain(|path| root.join(path).is_file());
            ignored.extend(written_ignored_files(&root, &repositories, &origin, &record)?);
            let stored: HashSet<_> = snapshots.paths(&work)?.into_iter().collect();
            ignored.retain(|path| !stored.contains(path));
            ignored.sort();
            ignored.dedup();
            Ok(LeftBehind { ignored, in_git: GitOnlyWork::find(snapshots, &work, &root, &repositories, &origin)? })
        })
        .await
    }

    /// If the worktree is removed, describes the work that only a restore brings back.
    pub async fn notes_from_removal(&self) -> Option<String> {
        let notes = tokio::fs::read_to_string(self.beside(NOTES_FILE)).await.ok()?;
        let remedy = format!("`vantage sessions restore {}` brings that folder back.", self.stored.session);
        (self.state() == WorktreeState::Removed && !notes.is_empty()).then(|| format!("{notes} {remedy}"))
    }
}
