//! Checks that a worktree exists before a prompt, and points the prompt's paths at it.

use std::path::{Path, PathBuf};

use vantage_protocol::{Context, ErrorCode, NewRun, Problem, WorktreeState};
use vantage_store::{Store, StoredWorktree};
use vantage_workspace::Workspace;
use vantage_workspace::git::worktree::origin_of;

use super::open::state_of;

/// Fails if `root` is a worktree that has no folder now.
pub(crate) async fn check_present(store: &Store, root: &Path) -> Result<(), Problem> {
    if origin_of(root).is_none() {
        return Ok(());
    }
    match store.worktree_at(root).await? {
        Some(stored) if state_of(&stored) != WorktreeState::Present => Err(not_present(&stored)),
        _ => Ok(()),
    }
}

pub fn not_present(stored: &StoredWorktree) -> Problem {
    let (fate, content) = match stored.removed {
        true => ("was removed", "with its work"),
        false => ("was deleted by hand", "as its last run left it"),
    };
    ErrorCode::WorkspaceNotFound.because(format!(
        "The worktree {} {fate}. To get it back {content}, run `vantage sessions restore {}`, or press `u` on the board.",
        stored.path.display(),
        stored.session
    ))
}

/// An editor names the user's own files. In a worktree, the model must work on its copies of them.
pub(crate) fn move_context_into(workspace: &Workspace, request: &mut NewRun) {
    let Some(origin) = origin_of(workspace.root()) else { return };
    let translate = |path: &mut PathBuf| {
        let real = workspace.place(&*path).real;
        if let Some(inside) = real.strip_prefix(&origin).ok().filter(|_| !real.starts_with(workspace.root())) {
            *path = workspace.root().join(inside);
        }
    };
    for item in &mut request.context {
        match item {
            Context::Code { path: Some(path), .. } | Context::Focus { path, .. } => translate(path),
            Context::Locations { items, .. } => items.iter_mut().for_each(|location| translate(&mut location.path)),
            Context::Code { .. } | Context::Text { .. } | Context::Diff {} => {}
        }
    }
    for path in request.attachments.iter_mut().filter_map(|attachment| attachment.path.as_mut()) {
        let mut copy = path.clone();
        translate(&mut copy);
        if copy.is_file() {
            *path = copy;
        }
    }
}
