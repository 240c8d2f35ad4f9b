//! The plan of a change to files. It is stored before the first file changes, so that a restart can finish the change.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vantage_store::{Digest, Row, Store};
use vantage_workspace::{Image, Mode, Workspace};

use super::folders::FolderEdits;
use crate::Result;

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// The operations on disk, in order.
    pub operations: Vec<Operation>,
    pub folders: FolderEdits,
    /// Whether the change also goes into an editor's buffer. That happens before the operations.
    pub changes_buffer: bool,
    /// What the database gets once the operations are done.
    pub rows: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Operation {
    Replace {
        #[serde(with = "vantage_store::any_path")]
        path: PathBuf,
        before: Option<(Digest, Mode)>,
        after: Option<(Digest, Mode)>,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

/// Finishes each change that a crash interrupted. If a file that is still to do has changed since, the change is rolled
/// back instead. A change that had not touched any file is dropped.
pub async fn recover(store: &Store) -> Result<()> {
    let workspace = Workspace::new("/".into(), None);
    for (id, plan, progress) in store.open_changes().await? {
        let Plan { operations, folders, changes_buffer, mut rows } = serde_json::from_str(&plan)?;
        remove_leftovers(&operations).await;
        let mut done = progress as usize;
        while done < operations.len() && operations[done].is_done(&workspace).await {
            done += 1;
        }
        // Someone may have changed a file again after its operation. A later operation then shows that it was done.
        let mut reached = done;
        if operations.iter().all(|operation| matches!(operation, Operation::Replace { .. })) {
            for (operation, count) in operations.iter().zip(1..).skip(done) {
                reached = if operation.is_done(&workspace).await { count } else { reached };
            }
        }
        let has_begun = reached > 0 || changes_buffer;
        while has_begun
            && done < operations.len()
            && (operations[done].apply(store, &workspace).await.is_ok() || done < reached)
        {
            done += 1;
            store.commit_rows(vec![Row::ChangeProgress { id: id.clone(), progress: done as u32 }]).await?;
        }
        if done < operations.len() || folders.finish().await.is_err() {
            rows.clear();
            for operation in operations[..done].iter().rev() {
                if let Err(error) = operation.inverse().apply(store, &workspace).await {
                    tracing::warn!(%error, "cannot roll back an interrupted change");
                }
            }
            folders.roll_back().await;
        }
        rows.push(Row::CloseChange(id));
        store.commit_rows(rows).await?;
    }
    Ok(())
}

/// A file is replaced by way of a temporary file beside it, which a crash can leave behind. The database has its content.
async fn remove_leftovers(operations: &[Operation]) {
    let mut by_folder = HashMap::<_, Vec<Digest>>::new();
    for operation in operations {
        if let Operation::Replace { path, before, after } = operation {
            let versions = before.iter().chain(after).map(|(digest, _)| digest.clone());
            by_folder.entry(path.parent().unwrap_or(path)).or_default().extend(versions);
        }
    }
    for (folder, versions) in by_folder {
        Workspace::remove_leftovers(folder.into(), move |content| versions.contains(&Digest::of(content))).await;
    }
}

impl Operation {
    async fn is_done(&self, workspace: &Workspace) -> bool {
        let exists = |path: &Path| path.symlink_metadata().is_ok();
        match self {
            Self::Replace { path, after, .. } => {
                let now = workspace.image(&workspace.exact(path)).await;
                let now = now.map(|image| image.map(|image| (Digest::of(&image.bytes), image.mode)));
                now.map_or(after.is_none() && path.is_dir(), |now| now == *after)
            }
            Self::Move { from, to } => !exists(from) && exists(to),
        }
    }

    async fn apply(&self, store: &Store, workspace: &Workspace) -> Result<()> {
        let image = async |stored: &Option<(Digest, Mode)>| -> Result<_> {
            let Some((digest, mode)) = stored else { return Ok(None) };
            Ok(Some(Image { bytes: store.content(digest).await?, mode: *mode }))
        };
        Ok(match self {
            Self::Replace { path, before, after } => {
                workspace.replace(&workspace.exact(path), image(before).await?, image(after).await?).await
            }
            Self::Move { from, to } => workspace.rename(&workspace.exact(from), &workspace.exact(to)).await,
        }?)
    }

    fn inverse(&self) -> Self {
        match self.clone() {
            Self::Replace { path, before, after } => Self::Replace { path, before: after, after: before },
            Self::Move { from, to } => Self::Move { from: to, to: from },
        }
    }
}
