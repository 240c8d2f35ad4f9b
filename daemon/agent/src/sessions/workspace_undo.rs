//! Undo and redo in a workspace, for a client that has no current conversation.

use std::path::Path;
use std::sync::Arc;

use vantage_protocol::{ErrorCode, Problem, Undo, WorkspaceRewound};
use vantage_workspace::Editor;

use super::Sessions;

impl Sessions {
    /// Undoes the workspace's latest run that has changed files. Later runs of its conversation stay.
    pub async fn undo_latest(
        self: &Arc<Self>,
        root: &Path,
        author_unknown: bool,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<WorkspaceRewound, Problem> {
        let mut before = None;
        while let Some((session, run)) = self.store.run_to_undo(root, before.as_ref()).await? {
            let undo = Undo { run: Some(run.clone()), only: true, after: None, author_unknown };
            let is_empty = self.conversation(&session).await?.head().is_none();
            before = Some(run);
            if is_empty {
                continue;
            }
            match self.undo(session.clone(), undo, editor.clone()).await {
                // The run is on a branch that the user has left.
                Err(problem) if problem.code == ErrorCode::NotFound => {}
                outcome => return Ok(WorkspaceRewound { session, rewound: outcome? }),
            }
        }
        let hint = if root.join(".git").exists() { "" } else { " To undo in a project inside it, go to that project." };
        let root = root.display();
        Err(ErrorCode::Conflict.because(format!("There is nothing to undo: no run has changes left in {root}.{hint}")))
    }

    /// Reverses the workspace's latest undo, whichever client has made it.
    pub async fn redo_latest(
        self: &Arc<Self>,
        root: &Path,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<WorkspaceRewound, Problem> {
        let nothing = || ErrorCode::Conflict.because(format!("There is nothing to redo in {}.", root.display()));
        let (session, run) = self.store.run_to_redo(root).await?.ok_or_else(nothing)?;
        Ok(WorkspaceRewound { rewound: self.redo(session.clone(), run, editor).await?, session })
    }
}
