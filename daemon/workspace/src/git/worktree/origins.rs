//! Remembers which workspace each worktree is a copy of. That workspace is the worktree's *origin*.
//!
//! A worktree shares its origin's trust. The link is therefore kept in memory, where no file can claim it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;

static ORIGINS: RwLock<BTreeMap<PathBuf, PathBuf>> = RwLock::new(BTreeMap::new());

/// `None` forgets the worktree.
pub fn set_origin(worktree: &Path, origin: Option<&Path>) {
    match origin {
        Some(origin) => ORIGINS.write().insert(worktree.into(), origin.into()),
        None => ORIGINS.write().remove(worktree),
    };
}

/// Returns `None` unless `root` is one of Vantage's worktrees.
pub fn origin_of(root: &Path) -> Option<PathBuf> {
    ORIGINS.read().get(root).cloned()
}

/// Like `origin_of`, but follows a worktree of a worktree back to the user's own workspace.
pub fn first_origin_of(root: &Path) -> Option<PathBuf> {
    std::iter::successors(origin_of(root), |origin| origin_of(origin)).last()
}
