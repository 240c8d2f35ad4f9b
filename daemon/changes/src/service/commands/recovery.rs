//! Records the changes of the commands that were running when the daemon was killed.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use vantage_protocol::SessionId;
use vantage_workspace::Workspace;
use vantage_workspace::watch::Tree;

use super::trees::WatchedTree;
use super::{CommandInfo, Running};
use crate::Result;
use crate::service::{Author, Changes};

/// The label has no command line, because a deleted conversation must leave no text behind.
const TITLE: &str = "A command that a crash interrupted";

#[derive(Serialize, Deserialize)]
struct Label {
    session: SessionId,
    owner: String,
    call: String,
    git_position: Option<u64>,
    began_at: i64,
}

/// Describes the command that would get a change now. `None` if no command is running.
pub(super) fn label(running: &[Arc<Running>]) -> Option<String> {
    let command = running.iter().rfind(|it| !it.info.is_background).or(running.last())?;
    let Running { info, git_position, began_at, .. } = &**command;
    let label = Label {
        session: info.author.session.clone(),
        owner: info.author.owner.clone(),
        call: info.call.clone(),
        git_position: *git_position,
        began_at: *began_at,
    };
    serde_json::to_string(&label).ok()
}

impl Changes {
    /// Anyone may have changed a file while no daemon ran, so the author of these changes is unknown.
    pub(in crate::service) async fn recover_commands(&self) -> Result<()> {
        for folder in std::fs::read_dir(&self.trees.folder).into_iter().flatten().flatten() {
            let Some((root, label, files)) = Tree::recover(&folder.path(), super::trees::PATH_CLASSES).await else {
                continue;
            };
            let Ok(label) = serde_json::from_str::<Label>(&label) else { continue };
            let author = Author::new(label.session, label.owner);
            let info = CommandInfo {
                author,
                call: label.call,
                title: TITLE.into(),
                is_background: true,
                may_have_begun: true,
                may_commit: true,
            };
            let running =
                Running { info, git_position: label.git_position, began_at: label.began_at, report: Mutex::default() };
            let running = Arc::new(running);
            let tree = Arc::new(WatchedTree::new(root.clone(), files, vec![running.clone()]));
            self.trees.insert(tree.clone());
            self.record_changes(&Workspace::new(root.clone(), None), &tree).await;
            self.trees.clear();
            self.end_command(&root, &running).await?;
        }
        Ok(())
    }

    /// Deletes the copies of files that commands needed. The daemon calls this when it stops.
    pub fn close(&self) {
        self.trees.clear();
    }
}
