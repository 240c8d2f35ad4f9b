//! Notices the changes that the tree does not report: those to secret files, and to the mode of the top folder.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use vantage_store::StepDetails;
use vantage_workspace::Mode;

use super::Running;
use super::trees::WatchedTree;
use crate::Result;
use crate::service::Changes;
use crate::service::folders::FolderEdit;

pub(super) struct Untracked {
    /// The version of each secret file.
    secrets: BTreeMap<PathBuf, u64>,
    top_mode: Option<Mode>,
}

impl Untracked {
    pub async fn of(tree: &WatchedTree) -> Self {
        let top_mode = tree.root.metadata().ok().map(|found| Mode(found.mode()));
        Self { secrets: tree.files.excluded_versions().await, top_mode }
    }
}

impl Changes {
    /// Records what a foreground command has changed since `before`. A secret file is only named, since it has no copy.
    pub(super) async fn record_untracked(
        &self,
        tree: &WatchedTree,
        running: &Running,
        before: Untracked,
    ) -> Result<()> {
        let after = Untracked::of(tree).await;
        let secrets: BTreeSet<_> = before.secrets.keys().chain(after.secrets.keys()).collect();
        for path in secrets.into_iter().filter(|path| before.secrets.get(*path) != after.secrets.get(*path)) {
            if !tree.written_by_others.lock().contains(path) {
                running.report.lock().without_copy.push((path.clone(), "it is a secret file".into()));
            }
        }
        if before.top_mode.zip(after.top_mode).is_some_and(|(before, after)| before != after) {
            let edit = FolderEdit { path: tree.root.clone(), before: before.top_mode, after: after.top_mode };
            let details = StepDetails { call: Some(running.info.call.clone()), ..StepDetails::default() };
            self.store.commit_rows(vec![edit.step(&running.info.author, details)]).await?;
        }
        Ok(())
    }
}
