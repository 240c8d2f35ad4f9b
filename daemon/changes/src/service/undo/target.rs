//! Works out what one file is like without the changes of some runs, or why that cannot be known.

use std::collections::HashSet;

use vantage_protocol::HunkId;
use vantage_workspace::blocking;

use super::history::FileHistory;
use super::lines::{LineUndo, OVERLAP, RevertedLines};
use crate::service::OpenFile;
use crate::service::misplaced;
use crate::service::shape::{Shape, ShapeChange};
use crate::service::state::{FileState, Rejected, Version};
use crate::service::unaccepted::ReviewState;
use crate::text::{Hunk, Owner, Tracked, without_bom};
use crate::{Error, Result};

pub struct Target {
    pub text: Vec<u8>,
    pub shape: Shape,
    /// The runs' hunks whose lines someone has restored already.
    taken_back: HashSet<HunkId>,
}

pub const OTHER_COMMIT: &str = "is from another commit now. Go back to the branch that the change was made on first";

impl OpenFile<'_> {
    /// A command changes the disk even under a buffer with unsaved text. If only the disk has the changes, they are
    /// reverted there, and the buffer stays as it is.
    pub(super) async fn choose_version_to_revert(&mut self, history: &FileHistory, text: &Tracked, owners: &[Owner]) {
        let mut rejected = self.state.rejected.iter().flat_map(|rejected| &rejected.text.hunks);
        let is_rejected_in_buffer = |hunk: &Hunk| hunk.origin.has_any(owners) && self.state.typed_in.contains(&hunk.id);
        if !self.is_unsaved() || self.state.disk.bytes != text.bytes || rejected.any(is_rejected_in_buffer) {
            return;
        }
        let is_deleted = history.shape.as_ref().is_some_and(|change| change.after == Shape::Absent);
        let in_buffer = self.without(history, text, owners).await;
        let is_unchanged =
            |target: Target| target.text == self.tracked().bytes && target.shape.has_bom() == self.shape().has_bom();
        if is_deleted || in_buffer.is_ok_and(is_unchanged) {
            self.version = None;
            self.buffer = None;
        }
    }

    pub(super) fn review_state(&self, history: &FileHistory, owners: &[Owner]) -> ReviewState {
        self.state.unaccepted.review_of(owners, history.first_texts.values())
    }

    /// The file without the changes in `history`, which `owners` made.
    pub(super) async fn without(&self, history: &FileHistory, text: &Tracked, owners: &[Owner]) -> Result<Target> {
        let conflict = |what: &str| Error::Conflict(format!("{} {what}", self.place));
        if history.is_overlapped {
            return Err(conflict(OVERLAP));
        }
        let state = self.state.clone();
        let version = self.version.clone();
        let review = self.review_state(history, owners);
        let changed = Changed { text: text.clone(), shape: history.shape.clone(), review };
        let shape = self.shape();
        let owners = owners.to_vec();
        let target = blocking(move || changed.revert_in(&state, &version, &shape, &owners)).await;
        let target = target.map_err(|what| conflict(&what))?;
        if let Some(what) = self.git_obstacle(history, text, &target).await? {
            return Err(conflict(what));
        }
        Ok(target)
    }

    /// Finds out whether git has put the changes away. They are then dormant, and the file is not the one that they were
    /// made to.
    async fn git_obstacle(
        &self,
        history: &FileHistory,
        text: &Tracked,
        target: &Target,
    ) -> Result<Option<&'static str>> {
        let Some(repository) = &self.repository else { return Ok(None) };
        let path = &self.place.real;
        let is_shape_back = history.shape.as_ref().is_some_and(|change| !change.is_present(&self.shape()));
        if history.git_position.is_some_and(|position| position != repository.log_position()) {
            let git = self.changes.git_history(repository, path, history.git_position, false).await?;
            let text = text.clone();
            let now = self.tracked().bytes.clone();
            let is_elsewhere = !target.taken_back.is_empty() || is_shape_back;
            let is_on_other_commit = move || {
                let in_commit = git.head().map(|head| text.ids_in(head)).unwrap_or_default();
                let were_committed = git.earlier_head().map(|head| text.ids_in(head)).unwrap_or_default();
                let is_foreign = !in_commit.is_subset(&were_committed) || (git.head().is_none() && now.is_empty());
                git.has_replaced_file() && (is_elsewhere || is_foreign || git.is_committed(&now))
            };
            if blocking(is_on_other_commit).await {
                return Ok(Some(OTHER_COMMIT));
            }
        }
        if target.taken_back.is_empty() && !is_shape_back {
            return Ok(None);
        }
        let stashed = self.changes.stashed_versions(repository, path).await;
        let text = text.with_only(|hunk| target.taken_back.contains(&hunk.id));
        let digest = history.shape.as_ref().and_then(|change| change.after.digest().cloned());
        let has_change = move |version: &Option<Vec<u8>>| {
            let version = version.as_deref().unwrap_or_default();
            !text.ids_in(version).is_empty() || digest == Some(vantage_store::Digest::of(version))
        };
        let is_stashed = blocking(move || stashed.iter().any(has_change)).await;
        Ok(is_stashed.then_some("has that change in a git stash. Pop or drop the stash first"))
    }
}

/// All that the runs did to a file.
struct Changed {
    text: Tracked,
    shape: Option<ShapeChange>,
    review: ReviewState,
}

impl Changed {
    /// The error says what is in the way.
    fn revert_in(
        &self,
        state: &FileState,
        version: &Version,
        shape: &Shape,
        owners: &[Owner],
    ) -> std::result::Result<Target, String> {
        let now = state.text(version);
        let unchanged = || Target { text: now.bytes.clone(), shape: shape.clone(), taken_back: self.text.ids() };
        // An unsaved buffer cannot take the removal of its file, so the removal has only emptied the buffer.
        let is_removal = self.shape.as_ref().is_some_and(|change| change.after == Shape::Absent);
        let shape =
            if is_removal && version.is_some() && without_bom(&now.bytes).is_empty() { &Shape::Absent } else { shape };
        let is_removal_rejected =
            is_removal && self.review != ReviewState::Unknown && self.is_rejected(&state.rejected, owners);
        if is_removal_rejected && *shape == Shape::Absent && !now.hunks.iter().any(|hunk| hunk.origin.has_any(owners)) {
            return Ok(Target { taken_back: HashSet::new(), ..unchanged() });
        }
        match &self.shape {
            Some(change) if !change.is_present(shape) && !change.is_of_attributes() => {
                let is_back = change.before == *shape || (change.before.is_text() && shape.is_text());
                return match &change.after {
                    _ if is_back && (!shape.is_text() || self.text.baseline() == now.bytes) => Ok(unchanged()),
                    _ if is_back && is_removal_rejected => Ok(unchanged()),
                    _ if is_back && !is_removal && self.is_rejected(&state.rejected, owners) => Ok(unchanged()),
                    Shape::Absent => Err("exists again. Move it out of the way first".into()),
                    _ if *shape == Shape::Absent => Err("is gone. Put it back first".into()),
                    _ => Err("has been replaced since. Put the earlier file back first".into()),
                };
            }
            change if !shape.is_text() && change.as_ref().is_none_or(ShapeChange::is_of_attributes) => {
                let is_void = self.text.hunks.is_empty() && change.is_none();
                return if is_void { Ok(unchanged()) } else { Err("is gone. Put it back first".into()) };
            }
            _ => {}
        }
        let lines = LineUndo { changed: &self.text, now, state, owners, review: self.review };
        let RevertedLines { text, taken_back } = lines.revert()?;
        misplaced::check(&self.text, now, &text, &state.rejected, owners)?;
        // The run that made the file may be undone already. Its change of shape then belongs to the runs whose lines are left.
        let inherited = state
            .shape
            .as_ref()
            .filter(|it| it.is_implied && it.origin.is_only(owners) && without_bom(&text).is_empty());
        let shape = self.shape.as_ref().or(inherited).map_or(shape.clone(), |change| change.reverted(shape, &text));
        if self.shape.as_ref().is_some_and(|change| matches!(change.before, Shape::Opaque(..))) && shape.is_text() {
            return Err("has later changes. Move it out of the way first".into());
        }
        Ok(Target { text, shape, taken_back })
    }

    fn is_rejected(&self, rejects: &[Rejected], owners: &[Owner]) -> bool {
        let mut shapes = rejects.iter().filter_map(|rejected| rejected.shape.as_ref());
        shapes.any(|change| change.origin.has_any(owners))
    }
}
