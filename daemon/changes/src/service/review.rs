//! Lists, accepts and rejects hunks. Also restores the hunks of an editor that exited without saving.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use vantage_protocol::{FileChanges, HunkId};
use vantage_workspace::{Format, Place, Workspace};

use super::versions::ids;
use super::{Changes, OpenFile, WriteTarget};
use crate::text::{Cause, Tracked, describe};
use crate::{Error, Result};

/// The note to the model quotes this many lines from each side of a rejected hunk.
const LINES_QUOTED: usize = 12;

impl Changes {
    /// The files at or under `folder` that may have hunks.
    pub fn paths_under(&self, folder: &Path) -> Vec<PathBuf> {
        self.index.borrow().files.keys().filter(|path| path.starts_with(folder)).cloned().collect()
    }

    /// The file's hunks, in the text that the workspace's editor shows.
    pub async fn hunks(&self, workspace: &Workspace, place: &Place) -> Result<FileChanges> {
        match self.open(workspace, place, WriteTarget::Auto).await {
            Ok(file) => Ok(file.view()),
            // The path is now something that has no lines, such as a folder.
            Err(Error::Workspace(error)) if error.is_lasting() => {
                self.store.set_pending(&place.real, &[]).await?;
                self.notify_clients(&place.real, false);
                Ok(FileChanges { path: place.real.clone(), ..FileChanges::default() })
            }
            Err(error) => Err(error),
        }
    }
}

impl OpenFile<'_> {
    pub fn view(&self) -> FileChanges {
        let mut tracked = self.tracked().clone();
        // A buffer with no changes of its own may still be behind the disk.
        if let Some(buffer) = &self.buffer {
            tracked.update(&buffer.bytes, Cause::Unknown);
        }
        let format = self.buffer.as_ref().map_or_else(Format::default, |buffer| buffer.format.clone());
        FileChanges {
            path: self.place.real.clone(),
            serial: self.changes.serial(&self.place.real),
            version: self.buffer.as_ref().map(|buffer| buffer.version),
            hunks: describe(&tracked, |line| format.decode(line)),
            offered: self.orphaned_versions().map(|(_, left)| ids(left).difference(&ids(self.tracked())).count()).sum(),
        }
    }

    /// Accepts the chosen hunks in every version of the file. `None` chooses all hunks.
    pub async fn accept(&mut self, chosen: Option<Vec<HunkId>>) -> Result<()> {
        self.versions.forget(&self.choose(chosen)?);
        self.versions.created = false;
        self.save().await
    }

    /// Reverts the chosen hunks, and leaves a note for each model that wrote one. `None` chooses all hunks.
    pub async fn reject(&mut self, chosen: Option<Vec<HunkId>>) -> Result<()> {
        let chosen = self.choose(chosen)?;
        let before = self.tracked().clone();
        if chosen.is_empty() {
            return Ok(());
        }
        self.check_no_other_editor()?;
        let next = before.rejecting(|hunk| chosen.contains(&hunk.id));
        let exists = !(self.versions.created && next.bytes.is_empty());
        self.put(next, exists).await?;
        self.reject_in_baselines(&before, &chosen).await?;
        let lines = before.lines();
        for hunk in before.hunks.iter().filter(|hunk| chosen.contains(&hunk.id)) {
            let mut note = format!("The user rejected this change of yours to {}, and it is gone:\n", self.place);
            for (sign, side) in [('-', hunk.old.clone()), ('+', lines[hunk.lines.clone()].concat())] {
                for line in String::from_utf8_lossy(&side).lines().take(LINES_QUOTED) {
                    let _ = writeln!(note, "{sign}{}", &line[..line.floor_char_boundary(200)]);
                }
            }
            self.changes.store.add_note(&hunk.session, note.trim_end()).await?;
        }
        Ok(())
    }

    /// Applies again the hunks that were only in the unsaved text of an editor that has exited.
    pub async fn restore(&mut self) -> Result<()> {
        let mut next = self.tracked().clone();
        for (_, left) in self.orphaned_versions() {
            let own: HashSet<_> = ids(left).difference(&ids(&next)).cloned().collect();
            let Some(session) = left.hunks.iter().find(|hunk| own.contains(&hunk.id)).map(|hunk| &hunk.session) else {
                continue;
            };
            // Removing those hunks is tracked as a change. That change is carried to the current text, and then rejected.
            let mut removal = Tracked::new(left.bytes.clone());
            removal.update(&left.rejecting(|hunk| own.contains(&hunk.id)).bytes, Cause::Model(session));
            if removal.update(&next.bytes, Cause::Unknown) {
                return Err(Error::Conflict(format!(
                    "the lines that those changes replace in {} are different now",
                    self.place
                )));
            }
            next.update(&removal.rejecting(|_| true).bytes, Cause::Model(session));
        }
        if next != *self.tracked() {
            self.check_no_other_editor()?;
            self.put(next, true).await?;
        }
        self.discard().await
    }

    /// Forgets the unsaved text of editors that have exited.
    pub async fn discard(&mut self) -> Result<()> {
        self.versions.unsaved.retain(|editor, _| self.changes.editors.is_connected(editor));
        self.save().await
    }

    fn orphaned_versions(&self) -> impl Iterator<Item = (&String, &Tracked)> {
        self.versions.unsaved.iter().filter(|(editor, _)| !self.changes.editors.is_connected(editor))
    }

    fn choose(&self, chosen: Option<Vec<HunkId>>) -> Result<HashSet<HunkId>> {
        let pending = ids(self.tracked());
        match chosen.map(HashSet::from_iter) {
            Some(chosen) if !pending.is_superset(&chosen) => Err(Error::Conflict(format!(
                "that hunk of {} has changed or is no longer pending. Look again",
                self.place
            ))),
            chosen => Ok(chosen.unwrap_or(pending)),
        }
    }
}
