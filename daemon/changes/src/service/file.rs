//! A file that is open for a change. It is locked, read from the buffer or the disk, and written back to the same place.

use tokio::sync::OwnedMutexGuard;
use vantage_protocol::{BufferEdit, FileEvent, Splice};
use vantage_store::{SeenFile, Step};
use vantage_workspace::{Buffer, Place, Workspace, revision};

use super::versions::{EditorView, Versions};
use super::{Author, Changes};
use crate::text::{Cause, Chunk, Tracked, chunks};
use crate::{Error, Result};

/// Where a change goes if the workspace's editor has the file open.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteTarget {
    /// Into the buffer if it has unsaved changes, and otherwise to disk.
    Auto,
    /// Always into the buffer, unsaved. This is for commands that the user runs on that buffer.
    Buffer,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Review {
    /// The change becomes hunks.
    Pending,
    /// The change counts as the user's own, and makes no hunk.
    Accepted,
}

/// How much of a file's current text a session's model has seen.
#[derive(Clone, Copy, PartialEq)]
pub enum ReadState {
    Unseen,
    Stale,
    Partial,
    Whole,
}

pub struct OpenFile<'a> {
    pub(super) changes: &'a Changes,
    pub(super) workspace: &'a Workspace,
    pub(super) place: &'a Place,
    pub(super) versions: Versions,
    /// The versions as the store has them.
    stored: Versions,
    on_disk: bool,
    pub(super) buffer: Option<Buffer>,
    /// The editor whose unsaved text is the current text. With `None`, the current text is on disk.
    unsaved_in: Option<String>,
    _lock: OwnedMutexGuard<()>,
}

impl Changes {
    pub async fn open<'a>(
        &'a self,
        workspace: &'a Workspace,
        place: &'a Place,
        target: WriteTarget,
    ) -> Result<OpenFile<'a>> {
        let _lock = self.lock(&place.real).await;
        // The buffer is read before the disk. If the user saves in between, the disk's text is then not the older one.
        let buffer = workspace.buffer(place).await?;
        if target == WriteTarget::Buffer && buffer.is_none() && workspace.editor().is_some() {
            return Err(Error::Conflict(format!("the buffer of {place} was closed meanwhile")));
        }
        let disk = workspace.bytes(place).await?;
        let stored = match self.serial(&place.real) {
            Some(_) => Versions::load(&self.store, &place.real).await?,
            None => Versions::default(),
        };
        let unsaved = buffer.as_ref().is_some_and(|buffer| buffer.modified || target == WriteTarget::Buffer);
        let editor = workspace.editor().map(|editor| editor.id());
        let mut versions = stored.clone();
        let view = editor.map(|editor| EditorView { editor, buffer: buffer.as_ref(), unsaved });
        versions.catch_up(disk.as_deref().unwrap_or_default(), view, |editor| self.editors.is_connected(editor));
        let unsaved_in = editor.filter(|_| unsaved).map(Into::into);
        let mut file = OpenFile {
            changes: self,
            workspace,
            place,
            versions,
            stored,
            on_disk: disk.is_some(),
            buffer,
            unsaved_in,
            _lock,
        };
        file.save().await?;
        Ok(file)
    }
}

impl OpenFile<'_> {
    /// `None` if there is no such file.
    pub fn bytes(&self) -> Option<&[u8]> {
        (self.on_disk || self.is_unsaved()).then(|| &*self.tracked().bytes)
    }

    /// Whether the current text is in an editor's buffer. A change then goes to that buffer.
    pub fn is_unsaved(&self) -> bool {
        self.unsaved_in.is_some()
    }

    pub async fn read_state(&self, author: &Author) -> Result<ReadState> {
        Ok(match self.changes.store.seen_file(&author.reader, &self.place.real).await? {
            None => ReadState::Unseen,
            Some(seen) if seen.revision != revision(self.bytes().unwrap_or_default()) => ReadState::Stale,
            Some(seen) if seen.whole => ReadState::Whole,
            Some(_) => ReadState::Partial,
        })
    }

    /// Makes `bytes` the file's content, or removes it. Fails if the file has changed since it was opened.
    pub async fn write(&mut self, bytes: Option<&[u8]>, author: &Author, review: Review) -> Result<()> {
        let mut next = self.tracked().clone();
        let cause = if review == Review::Pending && bytes.is_some() {
            Cause::Model(&author.session)
        } else {
            Cause::Formatting
        };
        next.update(bytes.unwrap_or_default(), cause);
        if bytes.is_none() {
            next.hunks.clear();
        }
        self.check_no_other_editor()?;
        if bytes.is_some_and(|bytes| bytes.contains(&0)) {
            return Err(Error::Conflict("the new text has a NUL in it, which would make the file binary".into()));
        }
        let store = &self.changes.store;
        let read_state = self.read_state(author).await?;
        let is_new = self.bytes().is_none_or(<[u8]>::is_empty);
        let before = self.bytes().map(Into::into);
        let after = bytes.map(Into::into);
        let step = Step::Write { path: self.place.real.clone(), before, after };
        let step = store.add_step(&author.session, &author.owner, &step).await?;
        if let Err(error) = self.put(next, bytes.is_some()).await {
            store.remove_step(step).await?;
            return Err(error);
        }
        let note = format!(
            "Another conversation has changed {} since you saw it. Read it again before you change it.",
            self.place
        );
        store.add_note_for_other_readers(&author.reader, &self.place.real, &note).await?;
        if review == Review::Pending && (is_new || read_state != ReadState::Stale) {
            let seen = SeenFile {
                revision: revision(bytes.unwrap_or_default()),
                whole: is_new || read_state == ReadState::Whole,
            };
            store.set_seen_file(&author.reader, &self.place.real, &seen).await?;
        }
        Ok(())
    }

    pub(super) fn tracked(&self) -> &Tracked {
        self.unsaved_in.as_ref().and_then(|editor| self.versions.unsaved.get(editor)).unwrap_or(&self.versions.disk)
    }

    pub(super) fn check_no_other_editor(&self) -> Result<()> {
        if !self.is_unsaved() && self.changes.editors.has_other_modified(self.workspace, self.place) {
            return Err(unsaved_elsewhere(self.place));
        }
        Ok(())
    }

    /// Replaces the text and its hunks. The hunks are stored first, so after a crash before the write they look rejected.
    pub(super) async fn put(&mut self, next: Tracked, exists: bool) -> Result<()> {
        let previous = self.versions.clone();
        let before = self.bytes().map(<[u8]>::to_vec);
        self.versions.created = before.is_none() || (self.versions.created && previous.has_hunks());
        match &self.unsaved_in {
            Some(editor) => drop(self.versions.unsaved.insert(editor.clone(), next.clone())),
            None => self.versions.disk = next.clone(),
        }
        self.save().await?;
        let written = match self.buffer.as_ref().filter(|_| self.is_unsaved()) {
            Some(buffer) => self.write_buffer(buffer, &next.bytes).await,
            None => self.write_disk(before, exists.then_some(next.bytes)).await,
        };
        match written {
            Ok(()) => self.on_disk = if self.is_unsaved() { self.on_disk } else { exists },
            Err(_) => self.versions = previous,
        }
        self.save().await.and(written)
    }

    async fn write_buffer(&self, buffer: &Buffer, bytes: &[u8]) -> Result<()> {
        match self.workspace.splice(self.place, edit_to(buffer, &buffer.format.lines(bytes), None)).await? {
            true => Ok(()),
            false => Err(Error::Conflict(format!("the user was typing in {} just then. Try again", self.place))),
        }
    }

    async fn write_disk(&self, before: Option<Vec<u8>>, after: Option<Vec<u8>>) -> Result<()> {
        let edit = self.buffer.as_ref().zip(after.as_ref()).and_then(|(buffer, after)| {
            let lines = buffer.format.lines(after);
            let is_exact = buffer.format.encode(&(lines.join("\n") + "\n")) == *after;
            is_exact.then(|| edit_to(buffer, &lines, Some(after.len())))
        });
        self.workspace.replace(self.place, before, after).await?;
        if let Some(edit) = edit {
            // This only saves the editor a reload, so a failure does not matter.
            let _ = self.workspace.splice(self.place, edit).await;
        }
        self.changes.editors.follow(self.workspace, FileEvent::Changed { path: self.place.real.clone() }).await;
        Ok(())
    }

    pub(super) async fn save(&mut self) -> Result<()> {
        if self.versions != self.stored && (self.versions.has_hunks() || self.stored.has_hunks()) {
            self.versions.save(&self.changes.store, &self.place.real).await?;
            self.changes.notify_clients(&self.place.real, self.versions.has_hunks());
            self.stored = self.versions.clone();
        }
        Ok(())
    }
}

fn edit_to(buffer: &Buffer, lines: &[String], saved: Option<usize>) -> BufferEdit {
    let splice = |Chunk { old, new }| Splice { start: old.start, end: old.end, lines: lines[new].to_vec() };
    let splices = chunks(&buffer.format.lines(&buffer.bytes), lines).into_iter().rev().map(splice).collect();
    BufferEdit { version: buffer.version, splices, saved }
}

pub(super) fn unsaved_elsewhere(place: &Place) -> Error {
    Error::Conflict(format!("{place} has unsaved changes in an editor. They have to be saved or discarded there first"))
}
