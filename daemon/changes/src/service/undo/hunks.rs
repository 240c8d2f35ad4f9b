//! What an undo does to the hunks of one file.

use std::collections::HashSet;

use crate::service::misplaced::keeps_pending_hunks;
use crate::service::shape::Shape;
use crate::service::state::{FileState, Version};
use crate::service::unaccepted::ReviewState;
use crate::text::{Cause, Origin, Owner, Tracked, without_bom};

/// The runs that an undo takes back.
pub struct Undone {
    pub runs: Vec<Owner>,
    pub review: ReviewState,
    /// The undo itself.
    pub by: Origin,
}

impl FileState {
    /// Records an undo, which leaves the text `bytes`.
    pub fn undo(&mut self, version: &Version, bytes: &[u8], shape: &Shape, undo: &Undone) {
        let undone = &undo.runs[..];
        let now = self.text(version);
        let own = now.with_only(|hunk| !hunk.is_mixed && hunk.origin.is_only(undone));
        let keeps_own_hunk = keeps_pending_hunks(now, &own, bytes);
        // The runs' own hunks are reverted where they are. A diff could place those changes in another run's hunk.
        let mut text = now.rejecting(|hunk| !hunk.is_mixed && hunk.origin.is_only(undone));
        // A later run may have overwritten some of the runs' lines, and its undo would bring those lines back. So a hunk
        // that the later run changed last keeps all its owners, if this undo leaves the hunk as it is.
        let overwritten = text.with_only(|hunk| hunk.origin.last_owner().is_some_and(|it| !undone.contains(it))).ids();
        let origin = self.origin_of_restored_lines(&text, undo, keeps_own_hunk);
        let mut followed = text.with_only(|_| shape.is_text() && origin.is_none());
        // A diff may show another run's line as removed and added again. That line must stay pending.
        let lost: HashSet<_> = followed.follow(bytes, Cause::Vantage).into_iter().map(|(id, _)| id).collect();
        let lost_origin = text.hunks.iter().find(|hunk| lost.contains(&hunk.id)).map(|it| it.origin.joined([&undo.by]));
        if let Some(origin) = origin.or(lost_origin) {
            let earlier = text.clone();
            let reverted = HashSet::from_iter(text.edit(bytes, &origin));
            if earlier.owners_of(&reverted).iter().any(|owner| !undone.contains(owner)) {
                self.earlier.set_aside_reverted(earlier, &undo.by);
            }
            text.cancel_opposite_changes();
            self.earlier.revive_in_hunks(&mut text, &origin);
        } else {
            text = followed;
        }
        for hunk in text.hunks.iter_mut().filter(|hunk| !overwritten.contains(&hunk.id)) {
            hunk.origin.owners.retain(|owner| !undone.contains(owner));
        }
        self.unaccepted.remove(undone);
        self.undo_shape(&text, shape, undone);
        self.restore_reversed_shape(&text, shape, undone);
        if version.is_some() {
            self.typed_in.extend(&own.ids() - &text.ids());
        }
        self.set_text(version, text);
        self.tidy();
    }

    /// An undo may bring back lines that nobody has accepted, and they must be pending wherever a diff places them. Returns
    /// the origin of those hunks, or `None` if the undo only takes back what the user has accepted.
    ///
    /// `text` is left after the reject of the runs' own hunks. `keeps_own_hunk` says that the undo does not revert them all.
    fn origin_of_restored_lines(&self, text: &Tracked, undo: &Undone, keeps_own_hunk: bool) -> Option<Origin> {
        let is_of_undone = |origin: &&Origin| origin.has_any(&undo.runs);
        let shared = text.hunks.iter().map(|hunk| &hunk.origin).find(is_of_undone);
        let other_run = shared.or_else(|| self.earlier.other_run_in_revert(&undo.runs, text));
        if undo.review != ReviewState::Unknown {
            return Some(other_run.unwrap_or(&undo.by).clone());
        }
        // These hunks may also take back accepted changes, so they never belong to the other run alone.
        let has_dormant = self.earlier.has_shared_hunk(&undo.runs);
        let is_needed = other_run.is_some() || has_dormant || keeps_own_hunk;
        is_needed.then(|| other_run.unwrap_or(&undo.by).joined([&undo.by]))
    }

    /// Takes the `undone` runs out of the pending change of shape. `text` and `shape` are the file after the undo.
    fn undo_shape(&mut self, text: &Tracked, shape: &Shape, undone: &[Owner]) {
        let Some(mut change) = self.shape.take() else { return };
        if change.origin.has_any(undone) {
            change.origin.owners.retain(|owner| !undone.contains(owner));
            // A new file that holds only the lines of other runs is now the work of those runs.
            if change.before == Shape::Absent
                && change.origin.owners.is_empty()
                && without_bom(&text.baseline()).is_empty()
            {
                change.origin = change.origin.joined(text.hunks.iter().map(|hunk| &hunk.origin));
            }
            change.after = shape.clone();
            change.is_implied = !text.hunks.is_empty() && !change.is_of_attributes();
        }
        self.shape = (change.before != change.after && !change.origin.owners.is_empty()).then_some(change);
    }

    fn restore_reversed_shape(&mut self, text: &Tracked, shape: &Shape, undone: &[Owner]) {
        let reversed: Vec<_> = self.reversed_shapes.extract_if(.., |(_, run)| run.has_any(undone)).collect();
        let Some((mut change, _)) = reversed.into_iter().next().filter(|_| self.shape.is_none()) else { return };
        change.origin.owners.retain(|owner| !undone.contains(owner));
        change.is_implied = !text.hunks.is_empty() && !change.is_of_attributes();
        let is_back = change.is_present(shape) && (change.is_implied || change.is_hunk(shape, &text.bytes));
        self.shape = (is_back && !change.origin.owners.is_empty()).then_some(change);
    }
}
