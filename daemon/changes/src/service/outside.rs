//! Records changes that an outside agent makes directly on disk.
//!
//! Given a snapshot from before the change, it becomes hunks and an undo step, like a change through the edit path.

use vantage_protocol::FileEvent;
use vantage_store::{SeenFile, Step};
use vantage_workspace::{Place, Workspace, revision};

use super::{Author, Changes, WriteTarget};
use crate::Result;
use crate::text::{Cause, Tracked};

/// A file on disk at some moment, with the hunks that it had then.
pub struct DiskSnapshot {
    text: Tracked,
    exists: bool,
    created: bool,
}

impl DiskSnapshot {
    pub fn bytes(&self) -> Option<&[u8]> {
        self.exists.then_some(&self.text.bytes)
    }

    /// For a snapshot that was taken too late: sets it back to `bytes`, or with `None` to a file that did not exist.
    pub fn with_earlier_content(mut self, bytes: Option<&[u8]>) -> Self {
        self.text.update(bytes.unwrap_or_default(), Cause::Unknown);
        Self { exists: bytes.is_some(), ..self }
    }
}

impl Changes {
    pub async fn snapshot_disk(&self, workspace: &Workspace, place: &Place) -> Result<DiskSnapshot> {
        let disk = Workspace::new(workspace.root().into(), None);
        let file = self.open(&disk, place, WriteTarget::Auto).await?;
        let created = file.versions.created && file.versions.has_hunks();
        Ok(DiskSnapshot { text: file.versions.disk.clone(), exists: file.bytes().is_some(), created })
    }

    /// Records whatever changed on disk since `earlier` as a change by `author`. Returns whether anything changed.
    pub async fn record_outside_change(
        &self,
        workspace: &Workspace,
        place: &Place,
        earlier: DiskSnapshot,
        author: &Author,
    ) -> Result<bool> {
        let disk = Workspace::new(workspace.root().into(), None);
        let mut file = self.open(&disk, place, WriteTarget::Auto).await?;
        let before = earlier.bytes().map(<[u8]>::to_vec);
        let after = file.bytes().map(<[u8]>::to_vec);
        if before == after {
            return Ok(false);
        }
        let DiskSnapshot { mut text, exists, created } = earlier;
        match &after {
            Some(bytes) => drop(text.update(bytes, Cause::Model(&author.session))),
            None => text = Tracked::default(),
        }
        let seen = SeenFile { revision: revision(&text.bytes), whole: true };
        let step = Step::Write { path: place.real.clone(), before, after };
        self.store.add_step(&author.session, &author.owner, &step).await?;
        (file.versions.disk, file.versions.created) = (text, created || !exists);
        file.save().await?;
        self.editors.follow(workspace, FileEvent::Changed { path: place.real.clone() }).await;
        let note =
            format!("Another conversation has changed {place} since you saw it. Read it again before you change it.");
        self.store.add_note_for_other_readers(&author.reader, &place.real, &note).await?;
        self.store.set_seen_file(&author.reader, &place.real, &seen).await?;
        Ok(true)
    }
}
