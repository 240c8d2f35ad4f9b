//! Makes and removes folders, and sets their modes, as a part of a transaction.
//!
//! `prepare` runs before the transaction's files change, and `finish` runs afterwards. Both can be repeated, so a restart
//! need not know how far they got. A folder is removed only if it is empty.

use std::fs::{self, DirBuilder, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use vantage_store::{Row, Step, StepDetails};
use vantage_workspace::{Mode, blocking};

use super::Author;
use crate::Result;

/// The permissions that let a folder's owner change its files.
const OWNER_ACCESS: u32 = 0o700;

/// A mode is `None` if there is no folder at the path.
#[derive(Clone, Serialize, Deserialize)]
pub struct FolderEdit {
    #[serde(with = "vantage_store::any_path")]
    pub path: PathBuf,
    pub before: Option<Mode>,
    pub after: Option<Mode>,
}

/// The edits of one transaction. Each folder comes before those inside it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FolderEdits(pub Vec<FolderEdit>);

impl FolderEdit {
    /// A folder that is made for a new file. The system chooses its mode.
    pub fn implied(path: PathBuf) -> Self {
        Self { path, before: None, after: Some(Mode(0o40777)) }
    }

    pub fn step(&self, author: &Author, details: StepDetails) -> Row {
        let modes = [self.before, self.after].map(|mode| mode.map(|mode| mode.0));
        let details = StepDetails { modes, is_folder: true, ..details };
        let step = Step { owner: author.owner.clone(), path: self.path.clone(), details, ..Step::default() };
        Row::Step(author.session.clone(), step)
    }

    fn prepare(&self) -> io::Result<()> {
        let wanted = self.after.or(mode_of(&self.path));
        wanted.map_or(Ok(()), |mode| ensure(&self.path, mode.permissions() | OWNER_ACCESS))
    }

    fn remove_or_set_mode(&self) -> io::Result<()> {
        if mode_of(&self.path).is_none() || (self.after.is_none() && fs::remove_dir(&self.path).is_ok()) {
            return Ok(());
        }
        self.after.or(self.before).map_or(Ok(()), |mode| ensure(&self.path, mode.permissions()))
    }
}

impl FolderEdits {
    /// Makes the folders, so that a private folder is private before it has files. Also lets their owner write in them.
    pub async fn prepare(&self) -> Result<()> {
        self.apply(|edits| edits.iter().try_for_each(|edit| named(edit, edit.prepare()))).await
    }

    pub async fn finish(&self) -> Result<()> {
        // During the first `prepare`, a file may still have been in the place of a folder.
        self.prepare().await?;
        self.apply(|edits| edits.iter().rev().try_for_each(|edit| named(edit, edit.remove_or_set_mode()))).await
    }

    pub async fn roll_back(&self) {
        let inverse = |edit: &FolderEdit| FolderEdit { before: edit.after, after: edit.before, ..edit.clone() };
        if let Err(error) = Self(self.0.iter().map(inverse).collect()).finish().await {
            tracing::warn!(%error, "cannot roll back a change of folders");
        }
    }

    async fn apply(&self, work: fn(&[FolderEdit]) -> Result<()>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let edits = self.0.clone();
        blocking(move || work(&edits)).await
    }
}

/// The mode of the folder at `path`. A folder that is reached through a link does not count.
pub fn mode_of(path: &Path) -> Option<Mode> {
    let is_real = path.canonicalize().is_ok_and(|real| real == path);
    path.metadata().ok().filter(|found| is_real && found.is_dir()).map(|found| Mode(found.mode()))
}

/// The folders above `file` that do not exist, from the innermost outwards.
pub fn missing_above(file: &Path) -> impl Iterator<Item = &Path> {
    file.ancestors().skip(1).take_while(|folder| !folder.is_dir())
}

/// Gives the folder these permissions, and makes it if need be. Does nothing if a file or a link is in the way.
fn ensure(path: &Path, permissions: u32) -> io::Result<()> {
    if path.symlink_metadata().is_err() && path.parent().and_then(mode_of).is_some() {
        DirBuilder::new().mode(OWNER_ACCESS).create(path)?;
    }
    match mode_of(path) {
        Some(mode) if mode.permissions() != permissions => {
            fs::set_permissions(path, Permissions::from_mode(permissions))
        }
        _ => Ok(()),
    }
}

fn named(edit: &FolderEdit, outcome: io::Result<()>) -> Result<()> {
    outcome.map_err(|cause| vantage_workspace::Error::Io { path: edit.path.display().to_string(), cause }.into())
}
