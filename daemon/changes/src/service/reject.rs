//! Rejects hunks, and takes a reject back.

use std::collections::{BTreeMap, HashSet};

use vantage_protocol::{HunkId, SessionId};
use vantage_store::Row;
use vantage_workspace::{Image, Mode, Place, Workspace};

use super::folders::{FolderEdit, FolderEdits, missing_above};
use super::shape::{Shape, ShapeChange};
use super::state::{FileState, Rejected};
use super::transaction::Transaction;
use super::{Changes, OpenFile, WriteTarget, misplaced};
use crate::text::{BOM, Tracked, quote, without_bom};
use crate::{Error, Result};

/// The note to the model quotes this many of the hunks that one reject has reverted.
const HUNKS_QUOTED: usize = 3;

impl Changes {
    /// Reverts the chosen hunks of a file, and leaves a note for each model that wrote one. `None` chooses all hunks.
    ///
    /// If that removes a file that a command had moved here, the file returns to its old path.
    pub async fn reject(&self, workspace: &Workspace, place: &Place, chosen: Option<Vec<HunkId>>) -> Result<()> {
        let file = self.open_any(workspace, place, WriteTarget::Auto).await?;
        let source = file.state.shape.as_ref().and_then(|shape| shape.renamed_from.as_ref());
        let source = source.map(|path| workspace.exact(path)).filter(|source| source.real != place.real);
        let (file, source) = match source {
            Some(source) if source.real < place.real => {
                drop(file);
                let source = self.open_any(workspace, &source, WriteTarget::Auto).await.ok();
                (self.open_any(workspace, place, WriteTarget::Auto).await?, source)
            }
            Some(source) => (file, self.open_any(workspace, &source, WriteTarget::Auto).await.ok()),
            None => (file, None),
        };
        let chosen = file.choose(chosen)?;
        if chosen.is_empty() {
            return Ok(());
        }
        let mut transaction = Transaction::new(self, workspace);
        let shape = file.add_reject(&mut transaction, chosen.clone()).await?;
        if let Some(source) = source.as_ref().filter(|source| shape == Shape::Absent && source.bytes().is_none()) {
            let deletion = source.choose(None)?;
            // The user may have accepted the deletion of the old path.
            if !deletion.is_empty() {
                source.add_reject(&mut transaction, deletion).await?;
            }
        }
        transaction.commit().await?;
        file.reject_in_baselines(&chosen, shape == Shape::Absent).await
    }
}

impl OpenFile<'_> {
    /// Makes the changes of the file's last reject again. They are pending again.
    pub async fn unreject(&mut self) -> Result<()> {
        let conflict = |what: &str| Error::Conflict(format!("{} {what}", self.place));
        let last = self.state.rejected.last().ok_or_else(|| conflict("has no reject to take back"))?;
        let before = self.shape();
        let is_empty = before.is_text() && without_bom(&self.tracked().bytes).is_empty();
        let after = match &last.shape {
            Some(change) if change.before == before || (change.before.is_text() && before.is_text()) => {
                change.after.clone()
            }
            // An unsaved buffer cannot take the removal of its file, so the reject has only emptied the buffer.
            Some(change) if change.before == Shape::Absent && change.after.is_text() && is_empty => before.clone(),
            None if before.is_text() => before.clone(),
            _ => return Err(conflict("has been replaced or removed since the reject. Put that file back first")),
        };
        let mut origins = last.text.hunks.iter().map(|hunk| &hunk.origin).chain(last.shape.iter().map(|it| &it.origin));
        let origin = origins.next().ok_or_else(|| conflict("has no reject to take back"))?.joined(origins);
        let note = format!("The user has taken back their last rejection of a change of yours to {}.", self.place);
        let note = Row::Note(origin.session.clone(), note);
        // An undo of these runs, and so its redo, lacks the rejected hunks. The runs' own steps have them.
        let outdated_redos = Row::ForgetRedos(origin.owners.iter().map(|owner| owner.id.clone()).collect());
        let version = self.version.clone();
        let shapes = [before, after.clone()];
        let unreject = move |state: &mut FileState| {
            let Rejected { text, shape } = state.rejected.pop()?;
            // Git may have brought back a rejected hunk that a model had committed.
            let pending = state.text(&version).ids();
            let text = text.with_only(|hunk| !pending.contains(&hunk.id));
            let restored = text.applied_to(&state.text(&version).bytes)?;
            if misplaced::repeats_rejected_hunk(&text, &state.text(&version).bytes, &restored.bytes) {
                return None;
            }
            state.restore(&version, &restored, shapes.each_ref(), &origin);
            if let Some((pending, rejected)) = state.shape.as_mut().zip(shape) {
                pending.renamed_from = rejected.renamed_from;
            }
            (shapes[1].is_text() || without_bom(&restored.bytes).is_empty()).then_some(restored.bytes)
        };
        let (state, bytes) = self.changed_state(unreject).await;
        let bytes = bytes.ok_or_else(|| conflict("has later changes on the lines of that reject"))?;
        let mut transaction = Transaction::new(self.changes, self.workspace);
        transaction.replace(self, self.changes.image_of(&after, bytes).await?, state, None)?;
        transaction.add(note);
        transaction.add(outdated_redos);
        transaction.commit_to(self).await
    }

    /// Adds a reject to a transaction. Returns the shape that the file will have.
    async fn add_reject(&self, transaction: &mut Transaction<'_>, chosen: HashSet<HunkId>) -> Result<Shape> {
        let tracked = self.tracked();
        if let Some(mixed) = tracked.hunks.iter().find(|hunk| hunk.is_mixed && chosen.contains(&hunk.id)) {
            return Err(Error::Conflict(format!(
                "another program has changed the hunk at {}:{}, so a reject would lose its words too. Accept the hunk, \
                 or edit it by hand. These are the lines before the hunk (-) and now (+):\n{}",
                self.place,
                mixed.lines.start + 1,
                quote(&tracked.lines(), mixed)
            )));
        }
        let version = self.version.clone();
        let shape = self.shape();
        let reject = move |state: &mut FileState| {
            let before = state.text(&version);
            let left = before.rejecting(|hunk| chosen.contains(&hunk.id));
            let is_chosen =
                |id: &HunkId, is_implied: bool| chosen.contains(id) || (is_implied && left.hunks.is_empty());
            let change =
                state.shape.clone().filter(|change| is_chosen(&change.id, change.is_implied) || !shape.is_text());
            let after = match change.as_ref().map_or(shape.clone(), |change| change.reverted(&shape, &left.bytes)) {
                after if !after.is_text() && !without_bom(&left.bytes).is_empty() => {
                    Shape::of_text(Mode::for_new_file(), &left.bytes)
                }
                after => after,
            };
            let text = before.with_only(|hunk| chosen.contains(&hunk.id));
            // If someone else has deleted the file, no change of its shape is pending. An unreject must delete it again.
            let deletion = || ShapeChange::then(None, &after, &shape, &text.hunks.first()?.origin, true);
            let rejected = Rejected { shape: change.or_else(deletion).filter(|_| after != shape), text };
            let bytes = left.bytes.clone();
            state.reject(&version, left, rejected);
            (after, bytes)
        };
        let (state, (after, bytes)) = self.changed_state(reject).await;
        for (session, note) in state.rejected.last().map(|rejected| notes(&self.place, rejected)).unwrap_or_default() {
            transaction.add(Row::Note(session, note));
        }
        if after == Shape::Absent && !self.is_unsaved() && self.disk.is_some() {
            self.check_no_other_editor()?;
            transaction.rename(&self.place, &self.changes.place_in_trash(self.workspace, &self.place), None);
            transaction.set_state(&self.place, state);
        } else {
            if self.disk.is_none() {
                transaction.change_folders(self.removed_folders().await?, None);
            }
            transaction.replace(self, self.changes.image_of(&after, bytes).await?, state, None)?;
        }
        Ok(after)
    }

    /// The edits that restore the folders that a command removed together with this file.
    async fn removed_folders(&self) -> Result<FolderEdits> {
        let mut edits = Vec::new();
        if let Some(deletion) = &self.state.shape {
            for folder in missing_above(&self.place.real) {
                let mode = self.changes.store.mode_of_removed_folder(&deletion.origin.session, folder).await?;
                edits.extend(mode.map(|mode| FolderEdit {
                    path: folder.into(),
                    before: None,
                    after: Some(Mode(mode)),
                }));
            }
        }
        edits.reverse();
        Ok(FolderEdits(edits))
    }
}

impl Changes {
    /// The file that has this shape, and these lines if it is text.
    pub(super) async fn image_of(&self, shape: &Shape, text: Vec<u8>) -> Result<Option<Image>> {
        Ok(match shape {
            Shape::Absent => None,
            Shape::Text(mode) => Some(Image { bytes: without_bom(&text).into(), mode: *mode }),
            Shape::TextWithBom(mode) => Some(Image { bytes: [BOM, without_bom(&text)].concat(), mode: *mode }),
            Shape::Opaque(mode, digest) => Some(Image { bytes: self.store.content(digest).await?, mode: *mode }),
        })
    }
}

/// One note for each session whose changes were rejected.
fn notes(place: &Place, Rejected { text, shape }: &Rejected) -> Vec<(SessionId, String)> {
    let lines = Tracked::lines(text);
    let mut quotes = BTreeMap::<&str, (Vec<String>, usize)>::new();
    for hunk in &text.hunks {
        let (quoted, unquoted) = quotes.entry(hunk.origin.session.as_str()).or_default();
        if quoted.len() < HUNKS_QUOTED { quoted.push(quote(&lines, hunk)) } else { *unquoted += 1 }
    }
    if let Some(change) = shape.as_ref().filter(|change| !change.is_implied) {
        quotes.entry(change.origin.session.as_str()).or_default().0.push(change.describe());
    }
    let note = |(session, (quoted, unquoted)): (&str, (Vec<String>, usize))| {
        let more = if unquoted > 0 {
            format!("\nThe user also rejected {unquoted} more of your changes there.")
        } else {
            String::new()
        };
        let note = format!(
            "The user rejected this change of yours to {place}, and it is gone:\n{}{more}",
            quoted.join("\n...\n")
        );
        (session.to_owned().into(), note)
    };
    quotes.into_iter().map(note).collect()
}
