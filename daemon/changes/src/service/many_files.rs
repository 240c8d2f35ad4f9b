//! One change to many files, which is made whole or not at all.

use std::path::PathBuf;

use vantage_protocol::Problem;
use vantage_store::StepDetails;
use vantage_workspace::git::worktree::Difference;
use vantage_workspace::{Image, Mode, Workspace, blocking};

use super::file::unsaved_elsewhere;
use super::folders::{FolderEdit, FolderEdits, mode_of};
use super::shape::{Shape, text_of};
use super::state::FileState;
use super::transaction::Transaction;
use super::write::note_for_other_readers;
use super::{Author, Changes, OpenFile, WriteTarget};
use crate::Error;

const EXECUTABLE: u32 = 0o111;
const READABLE: u32 = 0o444;

/// All paths are relative to the workspace.
pub struct FileSet {
    /// A file must still be as `before` has it. Of the modes, only a change of the executable bit is applied.
    pub files: Vec<Difference>,
    /// The folders to remove if they end up empty, in path order.
    pub emptied_folders: Vec<PathBuf>,
    /// Marks the steps, as the id of a tool call does.
    pub call: String,
}

impl Changes {
    /// Makes the changes as pending hunks. `before_writing` runs once every file has been checked.
    pub async fn write_all(
        &self,
        workspace: &Workspace,
        FileSet { mut files, emptied_folders, call }: FileSet,
        author: &Author,
        before_writing: impl Future<Output = Result<(), Problem>>,
    ) -> Result<(), Problem> {
        files.sort_by(|one, other| one.path.cmp(&other.path));
        let mut writes = Vec::new();
        for difference in files {
            let place = workspace.exact(&workspace.root().join(&difference.path));
            let file = self.open_any(workspace, &place, WriteTarget::Auto).await?;
            let (image, state) = file.planned(difference, author).await?;
            writes.push((file, image, state));
        }
        // A file may take the place of a folder, or a folder that of a file, so the removals come first.
        writes.sort_by_key(|(_, image, _)| image.is_some());
        let mut transaction = Transaction::new(self, workspace);
        let mut locked = Vec::new();
        for (file, image, state) in writes {
            let details = StepDetails { call: Some(call.clone()), ..StepDetails::default() };
            transaction.replace(&file, image, state, Some((author, details)))?;
            transaction.add(note_for_other_readers(author, &file.place));
            locked.push(file);
        }
        let root = workspace.root().to_owned();
        let removal = move |folder: PathBuf| {
            let path = root.join(folder);
            Some(FolderEdit { before: Some(mode_of(&path)?), after: None, path })
        };
        let folders = blocking(move || emptied_folders.into_iter().filter_map(removal).collect()).await;
        transaction.change_folders(FolderEdits(folders), Some(author));
        transaction.check().await?;
        before_writing.await?;
        Ok(transaction.commit().await?)
    }
}

impl OpenFile<'_> {
    /// Returns the file's next content and state.
    async fn planned(&self, difference: Difference, author: &Author) -> crate::Result<(Option<Image>, FileState)> {
        let Difference { before, after, .. } = difference;
        let current = if self.is_unsaved() { self.bytes() } else { self.disk.as_ref().map(|image| &*image.bytes) };
        if current != before.as_ref().map(|image| &*image.bytes) {
            self.check_no_other_editor()?;
            return Err(vantage_workspace::Error::Raced(self.place.to_string()).into());
        }
        if after.is_none() && self.is_unsaved() {
            return Err::<_, Error>(unsaved_elsewhere(&self.place));
        }
        let own_mode = self.disk.as_ref().map(|image| image.mode).filter(|mode| !mode.is_link());
        let after =
            after.map(|image| Image { mode: next_mode(own_mode, before.map(|it| it.mode), image.mode), ..image });
        let version = self.version.clone();
        let shape = self.shape();
        // Clients get paths as JSON, so a file with any other name can be undone, but has no hunks.
        let origin = self.place.real.to_str().map(|_| author.origin());
        let edit = move |state: &mut FileState| {
            if let Some(origin) = origin {
                state.edit(&version, text_of(after.as_ref()), [&shape, &Shape::of(after.as_ref())], &origin);
            }
            after
        };
        let (state, after) = self.changed_state(edit).await;
        Ok((after, state))
    }
}

/// A file keeps its own permissions, apart from the right to execute it.
fn next_mode(own: Option<Mode>, before: Option<Mode>, after: Mode) -> Mode {
    let permissions = own.unwrap_or_else(Mode::for_new_file).permissions();
    match own {
        _ if after.is_link() => Mode::LINK,
        Some(own) if before == Some(after) => own,
        _ if after.permissions() & EXECUTABLE != 0 => Mode::regular(permissions | (permissions & READABLE) >> 2),
        _ => Mode::regular(permissions & !EXECUTABLE),
    }
}
