//! Opens a file for a change. It is locked, read from the buffer or the disk, and its hunks are brought up to date.

use std::collections::HashSet;
use std::sync::Arc;

use vantage_workspace::git::Repository;
use vantage_workspace::{Buffer, Format, Image, Mode, Place, Workspace, blocking};

use super::Changes;
use super::locks::FileLock;
use super::shape::{Shape, text_of};
use super::state::{FileState, Observed, Version};
use crate::text::Tracked;
use crate::{Error, Result};

/// Where a change goes if the workspace's editor has the file open.
#[derive(Clone, Copy, PartialEq)]
pub enum WriteTarget {
    /// Into the buffer if it has unsaved changes, and otherwise to disk.
    Auto,
    /// Always into the buffer, unsaved. This is for commands that the user runs on that buffer.
    Buffer,
}

pub struct OpenFile<'a> {
    pub(super) changes: &'a Changes,
    pub(super) workspace: &'a Workspace,
    pub(super) place: Place,
    pub(super) state: Arc<FileState>,
    pub(super) disk: Option<Image>,
    pub(super) disk_shape: Shape,
    pub(super) buffer: Option<Arc<Buffer>>,
    /// Which of the file's texts is the current one.
    pub(super) version: Version,
    pub(super) repository: Option<Repository>,
    is_folder: bool,
    _lock: FileLock,
}

impl Changes {
    /// Opens a text file, or a path where there is no file.
    pub async fn open<'a>(
        &'a self,
        workspace: &'a Workspace,
        place: &Place,
        target: WriteTarget,
    ) -> Result<OpenFile<'a>> {
        let file = self.open_any(workspace, place, target).await?;
        match &file.disk {
            _ if file.is_folder => Err(vantage_workspace::Error::Folder(place.to_string()).into()),
            Some(image) if !file.disk_shape.is_text() => {
                Err(vantage_workspace::Error::Binary { path: place.to_string(), bytes: image.bytes.len() as u64 }
                    .into())
            }
            _ => Ok(file),
        }
    }

    /// Opens a text file, a binary file or a link. A folder counts as no file.
    pub async fn open_any<'a>(
        &'a self,
        workspace: &'a Workspace,
        place: &Place,
        target: WriteTarget,
    ) -> Result<OpenFile<'a>> {
        let lock = self.locks.lock(&place.real).await;
        self.open_locked(workspace, place, target, lock).await
    }

    pub(super) async fn open_locked<'a>(
        &'a self,
        workspace: &'a Workspace,
        place: &Place,
        target: WriteTarget,
        lock: FileLock,
    ) -> Result<OpenFile<'a>> {
        // The buffer is read before the disk. If the user saves in between, the disk's text is then not the older one.
        let buffer = match workspace.buffer(place).await {
            Err(vantage_workspace::Error::Binary { .. }) if !workspace.is_modified(place) => None,
            buffer => buffer?,
        };
        if target == WriteTarget::Buffer && buffer.is_none() && workspace.editor().is_some() {
            return Err(Error::Conflict(format!("the buffer of {place} was closed meanwhile")));
        }
        let is_unsaved = buffer.as_ref().is_some_and(|buffer| buffer.modified || target == WriteTarget::Buffer);
        let mut file = OpenFile {
            changes: self,
            workspace,
            place: place.clone(),
            state: self.states.get(&place.real).await?,
            disk: None,
            disk_shape: Shape::Absent,
            buffer: buffer.map(Arc::new),
            version: workspace.editor().filter(|_| is_unsaved).map(|editor| editor.id().into()),
            repository: Repository::containing(&place.real),
            is_folder: false,
            _lock: lock,
        };
        let disk = match file.record_running_command().await? {
            Some(after_command) => after_command,
            None => match workspace.image(place).await {
                Err(vantage_workspace::Error::Folder(_)) => {
                    file.is_folder = true;
                    None
                }
                image => image?,
            },
        };
        file.catch_up(disk, true).await?;
        Ok(file)
    }
}

impl OpenFile<'_> {
    /// `None` if there is no such file.
    pub fn bytes(&self) -> Option<&[u8]> {
        (self.disk.is_some() || self.is_unsaved()).then(|| &*self.tracked().bytes)
    }

    /// Whether the current text is in an editor's buffer. A change then goes to that buffer.
    pub fn is_unsaved(&self) -> bool {
        self.version.is_some()
    }

    /// How the workspace's editor encodes the file, if it has the file open.
    pub fn buffer_format(&self) -> Option<&Format> {
        self.buffer.as_ref().map(|buffer| &buffer.format)
    }

    pub(super) fn tracked(&self) -> &Tracked {
        self.state.text(&self.version)
    }

    /// An unsaved buffer counts as a text file, whatever is on disk.
    pub(super) fn shape(&self) -> Shape {
        if !self.is_unsaved() {
            return self.disk_shape.clone();
        }
        Shape::of_text(self.disk_shape.text_mode().unwrap_or_else(Mode::for_new_file), &self.tracked().bytes)
    }

    pub(super) fn git_position(&self) -> Option<u64> {
        self.repository.as_ref().map(Repository::log_position)
    }

    pub(super) fn check_no_other_editor(&self) -> Result<()> {
        if !self.is_unsaved() && self.changes.editors.has_other_modified(self.workspace, &self.place) {
            return Err(unsaved_elsewhere(&self.place));
        }
        Ok(())
    }

    /// Returns the state after `change`, which runs off the async thread, and what `change` returned.
    pub(super) async fn changed_state<T: Send + 'static>(
        &self,
        change: impl FnOnce(&mut FileState) -> T + Send + 'static,
    ) -> (FileState, T) {
        let state = self.state.clone();
        blocking(move || {
            let mut state = FileState::clone(&state);
            let result = change(&mut state);
            (state, result)
        })
        .await
    }

    /// Stores a new state of the file's hunks. The file itself does not change.
    pub(super) async fn set_state(&mut self, state: FileState) -> Result<()> {
        let earlier = std::mem::replace(&mut self.state, Arc::new(state));
        let states = &self.changes.states;
        if self.state.kind().is_none() && !states.has(&self.place.real) {
            return Ok(());
        }
        if differs_in_more_than_typing(&earlier, &self.state) {
            return states.save(&self.place.real, self.state.clone()).await;
        }
        states.keep_in_memory(&self.place.real, self.state.clone());
        Ok(())
    }

    /// Makes `disk` the file's content, as changed by someone other than Vantage. With `with_buffer`, also follows the
    /// buffer of the workspace's editor.
    pub(super) async fn catch_up(&mut self, disk: Option<Image>, with_buffer: bool) -> Result<()> {
        let has_hunks = self.changes.serial(&self.place.real).is_some();
        let git_position = self.git_position();
        let buffer = self.buffer.clone().filter(|_| with_buffer);
        let save_cause = self.changes.saves.cause(&self.place.real);
        let is_changed = self.state.disk.bytes != text_of(disk.as_ref());
        let git = match &self.repository {
            Some(repository)
                if has_hunks && (git_position != self.state.git_position || (is_changed && save_cause.is_none())) =>
            {
                let needs_mode = self.state.shape.as_ref().is_some_and(|shape| shape.is_of_attributes());
                Some(self.changes.git_history(repository, &self.place.real, self.state.git_position, needs_mode).await?)
            }
            _ => None,
        };
        let editor = self.workspace.editor().filter(|_| with_buffer).map(|editor| editor.id().to_owned());
        let editors = &self.changes.editors;
        let exited: HashSet<_> =
            self.state.unsaved.keys().filter(|editor| !editors.is_connected(editor)).cloned().collect();
        let is_unsaved = self.is_unsaved();
        let catch_up = move |state: &mut FileState| {
            state.catch_up(&Observed {
                disk: text_of(disk.as_ref()),
                editor: editor.as_deref(),
                buffer: buffer.as_deref(),
                is_unsaved,
                save_cause,
                git: git.as_ref(),
                exited: &exited,
            });
            state.git_position = git_position;
            (Shape::of(disk.as_ref()), disk)
        };
        let (state, (shape, disk)) = self.changed_state(catch_up).await;
        self.disk = disk;
        self.disk_shape = shape;
        // Without hunks there is nothing to follow, so the text need not be stored again.
        if has_hunks {
            self.set_state(state).await
        } else {
            self.state = Arc::new(state);
            Ok(())
        }
    }
}

/// Typing outside the hunks need not be stored, because the stored hunks can be carried to any later text.
fn differs_in_more_than_typing<'s>(earlier: &'s FileState, later: &'s FileState) -> bool {
    /// The fields are listed, so that a new field cannot be left out.
    fn stored(state: &FileState) -> impl PartialEq {
        let FileState { disk, unsaved, shape, reversed_shapes, earlier, unaccepted, rejected, typed_in, git_position } =
            state;
        let ids: Vec<_> = unsaved.iter().map(|(editor, text)| (editor, text.ids())).collect();
        (disk, ids, shape, reversed_shapes, earlier, unaccepted, rejected, typed_in, git_position)
    }
    stored(earlier) != stored(later)
}

pub(super) fn unsaved_elsewhere(place: &Place) -> Error {
    Error::Conflict(format!("{place} has unsaved changes in an editor. They have to be saved or discarded there first"))
}
