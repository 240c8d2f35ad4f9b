//! Renames and removes files. A removal is a move to the trash, so undo handles both in the same way.

use std::path::PathBuf;

use vantage_protocol::{FileEvent, HunkId};
use vantage_store::Step;
use vantage_workspace::{Place, Workspace};

use super::file::unsaved_elsewhere;
use super::versions::Versions;
use super::{Author, Changes, Review, WriteTarget};
use crate::{Error, Result};

impl Changes {
    /// Moves a file or a link, together with its buffers and hunks. Fails if the new path exists.
    pub async fn rename(&self, workspace: &Workspace, from: &Place, to: &Place, author: &Author) -> Result<()> {
        if from.real == to.real {
            return Err(Error::Conflict(format!("{from} has that name already")));
        }
        let mut paths = [&from.real, &to.real];
        paths.sort();
        let _locks = (self.lock(paths[0]).await, self.lock(paths[1]).await);
        let removes = to.real.starts_with(&self.trash);
        let restores = from.real.starts_with(&self.trash);
        if self.editors.has_other_modified(workspace, from) || (removes && workspace.is_modified(from)) {
            return Err(unsaved_elsewhere(from));
        }
        if self.editors.has_other_modified(workspace, to) || workspace.is_modified(to) {
            return Err(unsaved_elsewhere(to));
        }
        let step = Step::Move { from: from.real.clone(), to: to.real.clone() };
        let step = self.store.add_step(&author.session, &author.owner, &step).await?;
        if let Err(error) = workspace.rename(from, to).await {
            self.store.remove_step(step).await?;
            return Err(error.into());
        }
        if let Some(seen) = self.store.seen_file(&author.reader, &from.real).await? {
            self.store.set_seen_file(&author.reader, &to.real, &seen).await?;
        }
        if self.serial(&from.real).is_some() {
            let versions = Versions::load(&self.store, &from.real).await?;
            versions.save(&self.store, &to.real).await?;
            self.store.set_pending(&from.real, &[]).await?;
            self.notify_clients(&from.real, false);
            self.notify_clients(&to.real, true);
        }
        let event = match (removes, restores) {
            (true, _) => FileEvent::Changed { path: from.real.clone() },
            (_, true) => FileEvent::Changed { path: to.real.clone() },
            _ => FileEvent::Renamed { from: from.real.clone(), to: to.real.clone() },
        };
        self.editors.follow(workspace, event).await;
        let note = format!("Another conversation has moved or removed {from}.");
        Ok(self.store.add_note_for_other_readers(&author.reader, &from.real, &note).await?)
    }

    /// Moves a file to the trash, and returns its path there.
    pub async fn trash(&self, workspace: &Workspace, place: &Place, author: &Author) -> Result<PathBuf> {
        let name = place.real.file_name().unwrap_or_default();
        let trashed = workspace.entry(self.trash.join(HunkId::generate().as_str()).join(name));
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
}
