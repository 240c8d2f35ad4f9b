//! Lists and accepts hunks. Also restores the hunks of an editor that exited without saving.

use std::collections::HashSet;

use vantage_protocol::{FileChanges, Hunk, HunkId};
use vantage_workspace::{Format, Image, Mode, Place, Workspace, blocking};

use super::shape::{Shape, ShapeChange};
use super::state::FileState;
use super::transaction::Transaction;
use super::{Changes, OpenFile, WriteTarget};
use crate::text::{Cause, Tracked, describe};
use crate::{Error, Result};

impl Changes {
    /// The file's hunks, in the text that the workspace's editor shows.
    pub async fn hunks(&self, workspace: &Workspace, place: &Place) -> Result<FileChanges> {
        match self.open_any(workspace, place, WriteTarget::Auto).await {
            Ok(file) => Ok(file.view().await),
            // The path is now something that has no lines, such as a file that is too large.
            Err(Error::Workspace(error)) if error.is_lasting() => {
                Ok(FileChanges { path: place.real.clone(), ..FileChanges::default() })
            }
            Err(error) => Err(error),
        }
    }

    /// The place of a file whose hunks a client asks for. A link stands for its target, unless the link itself has changed.
    pub fn place_with_hunks(&self, workspace: &Workspace, path: &std::path::Path) -> Place {
        let mut unresolved = [workspace.exact(path), workspace.entry(path)].into_iter();
        unresolved.find(|place| self.states.has(&place.real)).unwrap_or_else(|| workspace.place(path))
    }
}

impl OpenFile<'_> {
    async fn view(&self) -> FileChanges {
        let state = self.state.clone();
        let version = self.version.clone();
        let buffer = self.buffer.clone();
        let of_lines = blocking(move || {
            let mut tracked = state.text(&version).clone();
            // A buffer with no changes of its own may still be behind the disk.
            if let Some(buffer) = &buffer {
                tracked.follow(&buffer.bytes, Cause::Unknown);
            }
            let format = buffer.map_or_else(Format::default, |buffer| buffer.format.clone());
            describe(&tracked, |line| format.decode(line))
        });
        let pending = self.tracked().ids();
        FileChanges {
            path: self.place.real.clone(),
            serial: self.changes.serial(&self.place.real),
            version: self.buffer.as_ref().map(|buffer| buffer.version),
            hunks: self.shape_hunk().map(whole_file_hunk).into_iter().chain(of_lines.await).collect(),
            offered: self.orphaned_texts().map(|left| left.ids().difference(&pending).count()).sum(),
        }
    }

    /// Accepts the chosen hunks in every version of the file. `None` chooses all hunks.
    pub async fn accept(&mut self, chosen: Option<Vec<HunkId>>) -> Result<()> {
        let chosen = self.choose(chosen)?;
        let (state, ()) = self.changed_state(move |state| state.forget(&chosen)).await;
        self.set_state(state).await
    }

    /// Forgets every hunk of the file, dormant and rejected ones too.
    pub async fn forget_all(&mut self) -> Result<()> {
        self.set_state(FileState { disk: self.state.disk.with_only(|_| false), ..FileState::default() }).await
    }

    /// Applies again the hunks that were only in the unsaved text of an editor that has exited.
    pub async fn restore(&mut self) -> Result<()> {
        let orphaned: Vec<_> = self.orphaned_texts().cloned().collect();
        let version = self.version.clone();
        let before = self.shape();
        let mode = before.text_mode().unwrap_or_else(Mode::for_new_file);
        let restore = move |state: &mut FileState| {
            for left in orphaned {
                let pending = state.text(&version).ids();
                let own = left.with_only(|hunk| !pending.contains(&hunk.id));
                let Some(first) = own.hunks.first() else { continue };
                let origin = first.origin.joined(own.hunks.iter().map(|hunk| &hunk.origin));
                let restored = own.applied_to(&state.text(&version).bytes)?;
                state.restore(&version, &restored, [&before, &Shape::of_text(mode, &restored.bytes)], &origin);
            }
            Some(state.text(&version).bytes.clone())
        };
        let (mut state, bytes) = self.changed_state(restore).await;
        let different = || format!("the lines that those changes replace in {} are different now", self.place);
        let bytes = bytes.ok_or_else(|| Error::Conflict(different()))?;
        self.drop_orphaned_texts(&mut state);
        if bytes == self.tracked().bytes {
            return self.set_state(state).await;
        }
        let mut transaction = Transaction::new(self.changes, self.workspace);
        transaction.replace(self, Some(Image { bytes, mode }), state, None)?;
        transaction.commit_to(self).await
    }

    /// Forgets the unsaved text of editors that have exited.
    pub async fn discard(&mut self) -> Result<()> {
        let mut state = FileState::clone(&self.state);
        self.drop_orphaned_texts(&mut state);
        self.set_state(state).await
    }

    /// The change of the file's shape, if it is a hunk of its own.
    pub(super) fn shape_hunk(&self) -> Option<&ShapeChange> {
        self.state.shape.as_ref().filter(|change| change.is_hunk(&self.shape(), &self.tracked().bytes))
    }

    pub(super) fn choose(&self, chosen: Option<Vec<HunkId>>) -> Result<HashSet<HunkId>> {
        let mut pending = self.tracked().ids();
        pending.extend(self.shape_hunk().map(|change| change.id.clone()));
        match chosen.map(HashSet::from_iter) {
            Some(chosen) if !pending.is_superset(&chosen) => Err(Error::Conflict(format!(
                "that hunk of {} has changed or is no longer pending. Look again",
                self.place
            ))),
            chosen => Ok(chosen.unwrap_or(pending)),
        }
    }

    fn orphaned_texts(&self) -> impl Iterator<Item = &Tracked> {
        self.state.unsaved.iter().filter(|(editor, _)| !self.changes.editors.is_connected(editor)).map(|(_, text)| text)
    }

    fn drop_orphaned_texts(&self, state: &mut FileState) {
        state.unsaved.retain(|editor, _| self.changes.editors.is_connected(editor));
    }
}

fn whole_file_hunk(change: &ShapeChange) -> Hunk {
    Hunk {
        id: change.id.clone(),
        session: change.origin.session.clone(),
        line: 1,
        count: 0,
        summary: change.describe(),
        old: Vec::new(),
        new: Vec::new(),
        removed: Vec::new(),
        added: Vec::new(),
        author_unknown: change.origin.is_unknown(),
        mixed: false,
        whole_file: true,
    }
}
