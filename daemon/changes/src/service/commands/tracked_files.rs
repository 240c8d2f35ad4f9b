//! Lets the sandbox and the secret filter ask which files of a workspace undo covers.

use std::path::Path;
use std::sync::Arc;

use vantage_workspace::Workspace;
use vantage_workspace::watch::Tree;

use super::trees::WatchedTree;
use crate::service::Changes;

#[derive(Clone)]
pub struct TrackedFiles(Arc<WatchedTree>);

impl Changes {
    /// The error says why the workspace cannot be tracked.
    pub async fn tracked_files(&self, workspace: &Workspace) -> Result<TrackedFiles, String> {
        self.trees.get(workspace.root()).await.map(TrackedFiles)
    }

    /// Returns `None` unless a command has started the tracking of this workspace.
    pub fn tracked_files_if_open(&self, workspace: &Workspace) -> Option<TrackedFiles> {
        self.trees.opened(workspace.root()).map(TrackedFiles)
    }
}

impl TrackedFiles {
    pub fn tree(&self) -> &Tree {
        &self.0.files
    }

    /// Whether an editor or an edit tool has written at or under this path while the present commands run.
    pub fn has_other_author(&self, path: &Path) -> bool {
        self.0.written_by_others.lock().iter().any(|written| written.starts_with(path))
    }
}
