//! Works out what one file is like without the changes of some runs, or why that cannot be known.

use std::collections::HashSet;

use vantage_protocol::HunkId;
use vantage_workspace::blocking;

use super::history::FileHistory;
use crate::service::OpenFile;
use crate::service::shape::{Shape, ShapeChange};
use crate::service::state::Rejected;
use crate::text::{Cause, Outcome, Owner, Tracked, quote};
use crate::{Error, Result};

pub struct Target {
    pub text: Vec<u8>,
    pub shape: Shape,
    /// The runs' hunks whose lines someone has restored already.
    taken_back: HashSet<HunkId>,
}

const OVERLAP: &str = "has later changes on the same lines. Change them back first";

impl OpenFile<'_> {
    /// The file without the changes in `history`, which `owners` made.
    pub(super) async fn without(&self, history: &FileHistory, text: &Tracked, owners: &[Owner]) -> Result<Target> {
        let conflict = |what: &str| Error::Conflict(format!("{} {what}", self.place));
        if history.is_overlapped {
            return Err(conflict(OVERLAP));
        }
        let state = self.state.clone();
        let version = self.version.clone();
        let changed = Changed { text: text.clone(), shape: history.shape.clone() };
        let shape = self.shape();
        let owners = owners.to_vec();
        let target = blocking(move || changed.revert_in(state.text(&version), &shape, &state.rejected, &owners)).await;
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
                git.has_replaced_file() && (is_elsewhere || is_foreign)
            };
            if blocking(is_on_other_commit).await {
                return Ok(Some("is from another commit now. Go back to the branch that the change was made on first"));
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
}

impl Changed {
    /// The error says what is in the way.
    fn revert_in(
        &self,
        now: &Tracked,
        shape: &Shape,
        rejects: &[Rejected],
        owners: &[Owner],
    ) -> std::result::Result<Target, String> {
        let unchanged = || Target { text: now.bytes.clone(), shape: shape.clone(), taken_back: self.text.ids() };
        match &self.shape {
            Some(change) if !change.is_present(shape) && !change.is_of_mode() => {
                let is_back = change.before == *shape || (change.before.is_text() && shape.is_text());
                return match &change.after {
                    _ if is_back && (!shape.is_text() || self.text.baseline() == now.bytes) => Ok(unchanged()),
                    _ if is_back && self.is_rejected(rejects, owners) => Ok(unchanged()),
                    Shape::Absent => Err("exists again. Move it out of the way first".into()),
                    _ if *shape == Shape::Absent => Err("is gone. Put it back first".into()),
                    _ => Err("has been replaced since. Put the earlier file back first".into()),
                };
            }
            change if !shape.is_text() && change.as_ref().is_none_or(ShapeChange::is_of_mode) => {
                let is_void = self.text.hunks.is_empty() && change.is_none();
                return if is_void { Ok(unchanged()) } else { Err("is gone. Put it back first".into()) };
            }
            _ => {}
        }
        let (text, taken_back) = revert(self.text.clone(), &now.bytes).or_else(|conflict| {
            // The pending hunks have followed each change as it happened, and know what a formatter did on a save.
            let without_pending = now.rejecting(|hunk| !hunk.is_mixed && hunk.origin.is_only(owners)).bytes;
            let unrejected = self.without_rejected_hunks(&without_pending, rejects, owners);
            revert(unrejected, &without_pending).map(|(text, _)| (text, HashSet::new())).map_err(|_| conflict)
        })?;
        let shape = self.shape.as_ref().map_or(shape.clone(), |change| change.reverted(shape, &text));
        if self.shape.as_ref().is_some_and(|change| matches!(change.before, Shape::Opaque(..))) && shape.is_text() {
            return Err("has later changes. Move it out of the way first".into());
        }
        Ok(Target { text, shape, taken_back })
    }

    fn is_rejected(&self, rejects: &[Rejected], owners: &[Owner]) -> bool {
        let mut shapes = rejects.iter().filter_map(|rejected| rejected.shape.as_ref());
        shapes.any(|change| change.origin.owners.iter().any(|owner| owners.contains(owner)))
    }

    /// A rejected hunk can hold the changes of earlier runs too. Its lines are then older than those that the undo would
    /// restore. This returns the changes without those that such a reject has taken back.
    fn without_rejected_hunks(&self, now: &[u8], rejects: &[Rejected], owners: &[Owner]) -> Tracked {
        let mut text = self.text.clone();
        let mut bytes = now.to_vec();
        for rejected in rejects.iter().rev() {
            let own = rejected.text.with_only(|hunk| hunk.origin.owners.iter().any(|owner| owners.contains(owner)));
            let Some(unrejected) = own.applied_to(&bytes) else { continue };
            let mut there = text.clone();
            there.follow(&unrejected.bytes, Cause::Unknown);
            let is_inside = |id: &HunkId| {
                let found = there.hunks.iter().find(|hunk| hunk.id == *id && !hunk.is_mixed);
                found.is_some_and(|hunk| {
                    unrejected
                        .hunks
                        .iter()
                        .any(|outer| outer.lines.start <= hunk.lines.end && hunk.lines.start <= outer.lines.end)
                })
            };
            text.hunks.retain(|hunk| !is_inside(&hunk.id));
            bytes = unrejected.bytes;
        }
        text
    }
}

/// Returns `now` without the hunks of `changed`, and the hunks that it did not have any more.
fn revert(mut changed: Tracked, now: &[u8]) -> std::result::Result<(Vec<u8>, HashSet<HunkId>), String> {
    let outcomes = changed.follow(now, Cause::Unknown);
    if let Some(mixed) = changed.hunks.iter().find(|hunk| hunk.is_mixed) {
        let line = mixed.lines.start + 1;
        let both = quote(&changed.lines(), mixed);
        return Err(format!(
            "{OVERLAP}. At line {line}, undo would restore the first lines (-) in place of the others (+):\n{both}"
        ));
    }
    if outcomes.iter().any(|(_, outcome)| *outcome != Outcome::TakenBack) {
        return Err(OVERLAP.into());
    }
    Ok((changed.baseline(), outcomes.into_iter().map(|(id, _)| id).collect()))
}
