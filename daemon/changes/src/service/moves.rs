//! Renames and removes files. A removal is a move to the trash, so undo handles both in the same way.

use std::path::PathBuf;

use vantage_protocol::HunkId;
use vantage_store::Row;
use vantage_workspace::{Place, Workspace};

use super::file::unsaved_elsewhere;
use super::state::FileState;
use super::transaction::Transaction;
use super::{Author, Changes, Review, WriteTarget};
use crate::{Error, Result};

impl Changes {
    /// Moves a file or a link, together with its buffers and hunks. Fails if the new path exists.
    pub async fn rename(&self, workspace: &Workspace, from: &Place, to: &Place, author: &Author) -> Result<()> {
        if from.real == to.real {
            return Err(Error::Conflict(format!("{from} has that name already")));
        }
        self.settle_before_move(workspace, from).await;
        let mut paths = [&from.real, &to.real];
        paths.sort();
        let _locks = (self.locks.lock(paths[0]).await, self.locks.lock(paths[1]).await);
        let mut transaction = Transaction::new(self, workspace);
        self.add_move(&mut transaction, workspace, from, to, author).await?;
        transaction.commit().await
    }

    /// Moves a file to the trash, and returns its path there.
    pub async fn trash(&self, workspace: &Workspace, place: &Place, author: &Author) -> Result<PathBuf> {
        let trashed = self.place_in_trash(workspace, place);
        self.rename(workspace, place, &trashed, author).await?;
        Ok(trashed.real)
    }

    /// Deletes a text file without using the trash. Only undo can bring it back.
    pub async fn delete(&self, workspace: &Workspace, place: &Place, author: &Author) -> Result<()> {
        let mut file = self.open(workspace, place, WriteTarget::Auto).await?;
        match file.bytes() {
            None => Err(place.failed(std::io::ErrorKind::NotFound.into()).into()),
            Some(_) if file.is_unsaved() => Err(unsaved_elsewhere(place)),
            Some(_) => file.write(None, author, Review::Accepted).await,
        }
    }

    pub(super) fn place_in_trash(&self, workspace: &Workspace, place: &Place) -> Place {
        let name = place.real.file_name().unwrap_or_default().to_string_lossy();
        workspace.entry(self.trash.join(HunkId::generate().as_str()).join(&*name))
    }

    pub(super) async fn add_move(
        &self,
        transaction: &mut Transaction<'_>,
        workspace: &Workspace,
        from: &Place,
        to: &Place,
        author: &Author,
    ) -> Result<()> {
        let removes = to.real.starts_with(&self.trash);
        if self.editors.has_other_modified(workspace, from) || (removes && workspace.is_modified(from)) {
            return Err(unsaved_elsewhere(from));
        }
        if self.editors.has_other_modified(workspace, to) || workspace.is_modified(to) {
            return Err(unsaved_elsewhere(to));
        }
        transaction.rename(from, to, Some(author));
        // Git can bring the text of a dormant hunk back at the old path, so that path keeps those hunks too.
        let FileState { earlier, git_position, .. } = &*self.states.get(&from.real).await?;
        if earlier.has_hunks() && !from.real.starts_with(&self.trash) {
            let left = FileState { earlier: earlier.clone(), git_position: *git_position, ..FileState::default() };
            transaction.set_state(from, left);
        }
        if let Some(seen) = self.store.seen_file(&author.reader, &from.real).await? {
            transaction.add(Row::SeenFile(author.reader.clone(), to.real.clone(), seen));
        }
        let note = format!("Another conversation has moved or removed {from}.");
        transaction.add(Row::NoteForOtherReaders(author.reader.clone(), from.real.clone(), note));
        Ok(())
    }

    /// Records what a running command or git has done to the file, while it still has its path. A file that is too large
    /// to open can be moved all the same.
    pub(super) async fn settle_before_move(&self, workspace: &Workspace, place: &Place) {
        if self.states.has(&place.real) || self.trees.is_watching(&place.real) {
            let _ = self.open_any(workspace, place, WriteTarget::Auto).await;
        }
    }
}
