//! Records a change that is already on disk, because a command or an outside agent has made it.

use std::sync::Arc;

use vantage_store::StepDetails;
use vantage_workspace::{Image, Place, Workspace};

use super::shape::{Shape, text_of};
use super::state::FileState;
use super::transaction::Replacement;
use super::write::note_for_other_readers;
use super::{Author, Changes, OpenFile, WriteTarget};
use crate::Result;

impl Changes {
    /// Records whatever has changed on disk since the file was `before` as a change by `author`. Returns whether anything
    /// changed. This is for a file that no `CommandWatch` covers, such as one that git ignores.
    pub async fn record_outside_change(
        &self,
        workspace: &Workspace,
        place: &Place,
        before: Option<Image>,
        author: &Author,
    ) -> Result<bool> {
        let disk = Workspace::new(workspace.root().into(), None);
        let mut file = self.open_any(&disk, place, WriteTarget::Auto).await?;
        let after = file.disk.clone();
        if before == after {
            return Ok(false);
        }
        file.record(before, after, author, StepDetails::default()).await?;
        self.tell_editors(workspace, vec![place.real.clone()]).await;
        Ok(true)
    }
}

impl OpenFile<'_> {
    /// Makes hunks and a step of the change from `before` to `after`.
    pub(super) async fn record(
        &mut self,
        before: Option<Image>,
        after: Option<Image>,
        author: &Author,
        details: StepDetails,
    ) -> Result<()> {
        self.catch_up(before, false).await?;
        let mut origin = author.origin();
        origin.owners[0].is_unknown = details.author_unknown;
        let shape = self.disk_shape.clone();
        // Clients get paths as JSON, so a file with any other name can be undone, but has no hunks.
        let makes_hunks = self.place.real.to_str().is_some();
        let edit = move |state: &mut FileState| {
            if makes_hunks {
                state.edit(&None, text_of(after.as_ref()), [&shape, &Shape::of(after.as_ref())], &origin);
            }
            after
        };
        let (state, after) = self.changed_state(edit).await;
        let replacement = Replacement {
            place: self.place.clone(),
            before: self.disk.take(),
            after,
            state: Arc::new(state),
            step: Some((author.clone(), StepDetails { git_position: self.git_position(), ..details })),
            buffer: None,
            is_unsaved: false,
        };
        let store = &self.changes.store;
        let mut writes = store.writes().await;
        replacement.record(self.changes, &mut writes).await?;
        writes.rows.push(note_for_other_readers(author, &self.place));
        store.commit_writes(&mut writes).await?;
        self.changes.states.publish(&self.place.real, replacement.state.clone());
        self.state = replacement.state;
        Ok(())
    }
}
