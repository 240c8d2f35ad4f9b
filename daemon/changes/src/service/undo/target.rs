//! Works out what one file is like without the changes of some runs, or why that cannot be known.

use std::collections::HashSet;

use vantage_protocol::HunkId;
use vantage_workspace::blocking;

use super::history::FileHistory;
use crate::service::OpenFile;
use crate::service::misplaced::{self, COULD_DUPLICATE};
use crate::service::shape::{Shape, ShapeChange};
use crate::service::state::{FileState, Rejected, Version};
use crate::service::unaccepted::ReviewState;
use crate::text::{Cause, Hunk, Outcome, Owner, Tracked, count_lines, quote};
use crate::{Error, Result};

pub struct Target {
    pub text: Vec<u8>,
    pub shape: Shape,
    /// The runs' hunks whose lines someone has restored already.
    taken_back: HashSet<HunkId>,
}

pub const OTHER_COMMIT: &str = "is from another commit now. Go back to the branch that the change was made on first";
const OVERLAP: &str = "has later changes on the same lines. Change them back first";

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
        if is_deleted || in_buffer.is_ok_and(|target| target.text == self.tracked().bytes) {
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
        match &self.shape {
            Some(change) if !change.is_present(shape) && !change.is_of_mode() => {
                let is_back = change.before == *shape || (change.before.is_text() && shape.is_text());
                return match &change.after {
                    _ if is_back && (!shape.is_text() || self.text.baseline() == now.bytes) => Ok(unchanged()),
                    _ if is_back && self.is_rejected(&state.rejected, owners) => Ok(unchanged()),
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
        let (text, taken_back) = self.revert_lines(now, state, owners)?;
        misplaced::check(&self.text, now, &text, &state.rejected, owners)?;
        // The run that made the file may be undone already. Its change of shape then belongs to the runs whose lines are left.
        let inherited = state.shape.as_ref().filter(|it| it.is_implied && it.origin.is_only(owners) && text.is_empty());
        let shape = self.shape.as_ref().or(inherited).map_or(shape.clone(), |change| change.reverted(shape, &text));
        if self.shape.as_ref().is_some_and(|change| matches!(change.before, Shape::Opaque(..))) && shape.is_text() {
            return Err("has later changes. Move it out of the way first".into());
        }
        Ok(Target { text, shape, taken_back })
    }

    /// Whether the pending and the rejected hunks together add and remove exactly the lines that the runs did. This holds
    /// wherever a diff has placed those hunks.
    fn is_all_pending_or_rejected(&self, pending: &Tracked, rejects: &[Rejected], owners: &[Owner]) -> bool {
        let own = rejects.iter().map(|rejected| rejected.text.with_only(|hunk| hunk.origin.is_only(owners)));
        let own: Vec<_> = own.filter(|text| !text.hunks.is_empty()).collect();
        let mut gained = vec![self.text.baseline()];
        let mut lost = vec![self.text.bytes.clone()];
        for text in own.iter().chain([pending]) {
            gained.push(text.bytes.clone());
            lost.push(text.baseline());
        }
        !own.is_empty() && count_lines(&gained.join(&b'\n')) == count_lines(&lost.join(&b'\n'))
    }

    fn is_rejected(&self, rejects: &[Rejected], owners: &[Owner]) -> bool {
        let mut shapes = rejects.iter().filter_map(|rejected| rejected.shape.as_ref());
        shapes.any(|change| change.origin.has_any(owners))
    }

    /// Returns `now` without the runs' changes, and the hunks that someone has taken back in some way other than a reject.
    fn revert_lines(
        &self,
        now: &Tracked,
        state: &FileState,
        owners: &[Owner],
    ) -> std::result::Result<(Vec<u8>, HashSet<HunkId>), String> {
        if now.bytes == self.text.bytes {
            return Ok((self.text.baseline(), HashSet::new()));
        }
        // The pending hunks have followed each change as it happened. So they know which of two twin blocks is the runs',
        // and what a formatter did on a save.
        let pending = now.with_only(|hunk| !hunk.is_mixed && hunk.origin.is_only(owners));
        let has_shared_hunk = now.hunks.iter().filter(|hunk| hunk.origin.has_any(owners)).count() > pending.hunks.len();
        let has_only_own_hunks = self.review == ReviewState::PendingOrRejected && !has_shared_hunk;
        if has_only_own_hunks || self.is_all_pending_or_rejected(&pending, &state.rejected, owners) {
            return Ok((pending.baseline(), HashSet::new()));
        }
        let left = self.without_rejected_hunks(&pending, &state.rejected, owners);
        let mut rejected_hunks = state.rejected.iter().flat_map(|it| &it.text.hunks);
        let has_unplaced_reject = left.is_none() && rejected_hunks.any(|hunk| hunk.origin.has_any(owners));
        let left = left.unwrap_or_else(|| self.text.clone());
        if left.has_same_changes(&pending) {
            return Ok((pending.baseline(), HashSet::new()));
        }
        let is_complete = |(text, _): &(Vec<u8>, _)| !misplaced::keeps_pending_hunks(&left, &pending, text);
        let (text, taken_back) = match revert(left.clone(), &now.bytes) {
            Ok(reverted) if is_complete(&reverted) => reverted,
            other => {
                let conflict = other.err().unwrap_or_else(|| OVERLAP.into());
                let (text, _) = revert(without_pending(&left, &pending), &pending.baseline()).map_err(|_| conflict)?;
                return Ok((text, HashSet::new()));
            }
        };
        if has_unplaced_reject && text != pending.baseline() {
            return Err(COULD_DUPLICATE.into());
        }
        // A diff may find a place for a dormant hunk in any text.
        let own = |text: &Tracked| text.with_only(|hunk| hunk.origin.is_only(owners)).contents();
        let dormant: Vec<_> = state.earlier.texts().flat_map(own).collect();
        let has_pending = now.hunks.iter().any(|hunk| hunk.origin.has_any(owners));
        let applied = left.with_only(|hunk| !taken_back.contains(&hunk.id)).contents();
        if !has_pending && applied.iter().any(|content| dormant.contains(content)) {
            // A formatter has replaced the runs' layout with its own, so nothing is left to take back.
            if applied.iter().all(|[old, new]| old == new) {
                return Ok((now.bytes.clone(), self.text.ids()));
            }
            return Err(
                "has been replaced since, maybe from another commit or by a git stash. Put its text back first".into(),
            );
        }
        Ok((text, taken_back))
    }

    /// Returns the changes without those that a reject has taken back, or `None` if that cannot be worked out.
    ///
    /// A diff cannot find them. A rejected hunk may hold the changes of earlier runs too, and its lines may have a twin. So
    /// this restores the text before the rejects, and repeats each reject there. `pending` is the current text.
    fn without_rejected_hunks(&self, pending: &Tracked, rejects: &[Rejected], owners: &[Owner]) -> Option<Tracked> {
        let is_own = |hunk: &Hunk| hunk.origin.has_any(owners);
        let first = rejects.iter().position(|rejected| rejected.text.hunks.iter().any(is_own))?;
        let mut before_rejects = Vec::<Tracked>::new();
        for rejected in rejects[first..].iter().rev() {
            let before = rejected.text.applied_to(&before_rejects.last().unwrap_or(pending).bytes);
            if before.is_none() && rejected.text.hunks.iter().any(is_own) {
                return None;
            }
            before_rejects.extend(before);
        }
        let pending = pending.contents();
        let mut text = self.text.clone();
        for rejected in before_rejects.iter().rev() {
            if text.follow(&rejected.bytes, Cause::Unknown).iter().any(|(_, outcome)| *outcome == Outcome::Deleted) {
                return None;
            }
            let own: Vec<_> = rejected.hunks.iter().zip(rejected.contents()).filter(|(hunk, _)| is_own(hunk)).collect();
            let mut contents = text.contents().into_iter();
            text.hunks.retain(|Hunk { lines, .. }| {
                let content = contents.next().unwrap_or_default();
                let holds = |(Hunk { lines: outer, .. }, outer_content): &(&Hunk, _)| {
                    let is_inside = outer.start <= lines.start && lines.end <= outer.end;
                    // Among repeated lines, two diffs may place the same change a little apart.
                    let is_same = outer.start <= lines.end && lines.start <= outer.end && content == *outer_content;
                    (is_inside && !lines.is_empty()) || ((is_inside || is_same) && !pending.contains(&content))
                };
                !own.iter().any(holds)
            });
            text = text.after_reject(rejected)?;
        }
        Some(text)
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

/// Returns `changed` without the changes that `pending` has as hunks. Once those hunks are rejected, a diff could find
/// such a change again in a twin of its lines.
fn without_pending(changed: &Tracked, pending: &Tracked) -> Tracked {
    let mut unmatched = pending.contents();
    let mut is_pending = |content| unmatched.iter().position(|it| *it == content).map(|at| unmatched.remove(at));
    let hunks = changed.hunks.iter().zip(changed.contents());
    let ids: HashSet<_> = hunks.filter_map(|(hunk, content)| is_pending(content).map(|_| &hunk.id)).collect();
    changed.rejecting(|hunk| ids.contains(&hunk.id))
}
