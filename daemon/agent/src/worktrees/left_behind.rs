//! Describes the work that stays in a worktree after an apply. Only a discard may remove a worktree that has such work.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use vantage_protocol::{Problem, WorktreeState};
use vantage_workspace::git::worktree::{Listing, ignored_files, refs_only_in};

use super::apply::names;
use super::open::{OpenWorktree, READY_FILE};

#[derive(Default)]
pub struct LeftBehind {
    /// The ignored files that the conversation has written, relative to the worktree.
    pub ignored: Vec<PathBuf>,
    /// The stash, the branches and the tags whose commits only the worktree has.
    refs: Vec<PathBuf>,
}

impl LeftBehind {
    pub fn is_empty(&self) -> bool {
        self.ignored.is_empty() && self.refs.is_empty()
    }

    /// Returns a sentence for each kind of work that the worktree at `root` has.
    pub fn notes(&self, root: &Path) -> Vec<String> {
        let Self { ignored, refs } = self;
        let root = root.display();
        let ignored =
            (!ignored.is_empty()).then(|| format!("Git ignores {}, so those edits stay in {root}.", names(ignored)));
        let refs = (!refs.is_empty()).then(|| format!("The commits of {} exist only in {root}.", names(refs)));
        ignored.into_iter().chain(refs).collect()
    }
}

impl OpenWorktree {
    /// Call this after a snapshot. A file that the latest snapshot has is not left behind.
    pub async fn left_behind(&self) -> Result<LeftBehind, Problem> {
        let work = self.stored.work.clone().filter(|_| self.state() == WorktreeState::Present);
        let Some(work) = work else { return Ok(LeftBehind::default()) };
        let mut ignored = self.edited_paths().await?;
        let (root, origin, ready) = (self.stored.path.clone(), self.stored.origin.clone(), self.beside(READY_FILE));
        self.run("read the worktree", move |snapshots| {
            let repositories = Listing::of(&root, &[])?.repositories;
            let since = ready.metadata().and_then(|found| found.modified()).unwrap_or(UNIX_EPOCH);
            ignored.extend(ignored_files(&root, &repositories, &origin, since)?);
            let stored: HashSet<_> = snapshots.paths(&work)?.into_iter().collect();
            ignored.retain(|path| !stored.contains(path) && root.join(path).is_file());
            ignored.sort();
            ignored.dedup();
            Ok(LeftBehind { ignored, refs: refs_only_in(&root, &repositories, &origin)? })
        })
        .await
    }
}
