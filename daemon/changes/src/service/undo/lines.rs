//! Works out the lines of one file without the changes of some runs.
//!
//! The pending hunks have followed each change as it happened. So they know which of two twin blocks is the runs', and what
//! a formatter did. If they hold all that is left of the runs, the undo is their reject. Only the other changes, such as
//! accepted ones, are looked for with a diff.

use std::collections::{HashMap, HashSet};

use vantage_protocol::HunkId;

use crate::service::misplaced::{COULD_DUPLICATE, keeps_pending_hunks};
use crate::service::state::FileState;
use crate::service::unaccepted::ReviewState;
use crate::text::{Cause, Hunk, Outcome, Owner, Tracked, count_lines, quote};

pub const OVERLAP: &str = "has later changes on the same lines. Change them back first";
const REPLACED: &str = "has been replaced since, maybe from another commit or by a git stash. Put its text back first";

pub struct LineUndo<'a> {
    /// The text after the runs, with all their changes as hunks.
    pub changed: &'a Tracked,
    pub now: &'a Tracked,
    pub state: &'a FileState,
    pub owners: &'a [Owner],
    pub review: ReviewState,
}

pub struct RevertedLines {
    pub text: Vec<u8>,
    /// The runs' hunks whose lines someone has restored already, in some way other than a reject.
    pub taken_back: HashSet<HunkId>,
}

impl From<Vec<u8>> for RevertedLines {
    fn from(text: Vec<u8>) -> Self {
        Self { text, taken_back: HashSet::new() }
    }
}

impl LineUndo<'_> {
    /// The error continues a sentence that starts with the file's name.
    pub fn revert(&self) -> Result<RevertedLines, String> {
        if self.changed.hunks.is_empty() {
            return Ok(self.now.bytes.clone().into());
        }
        let pending = self.now.with_only(|hunk| !hunk.is_mixed && hunk.origin.is_only(self.owners));
        let has_shared_hunk = self.hunks_with_runs() > pending.hunks.len();
        if self.review == ReviewState::PendingOrRejected && !has_shared_hunk {
            return Ok(pending.baseline().into());
        }
        let exact = (self.now.bytes == self.changed.bytes).then(|| self.changed.baseline());
        if let Some(text) = exact.filter(|text| !keeps_pending_hunks(self.now, &pending, text)) {
            return Ok(text.into());
        }
        let is_own = |hunk: &&Hunk| hunk.origin.is_only(self.owners) && !hunk.origin.is_unknown();
        if let Some(mixed) = self.now.hunks.iter().filter(is_own).find(|hunk| hunk.is_mixed) {
            return Err(overlap_in(self.now, mixed));
        }
        if self.is_all_pending_or_rejected(&pending) {
            return Ok(pending.baseline().into());
        }
        self.revert_by_diff(&pending)
    }

    fn revert_by_diff(&self, pending: &Tracked) -> Result<RevertedLines, String> {
        let left = self.without_rejected_hunks(pending);
        let mut rejected = self.state.rejected.iter().flat_map(|it| &it.text.hunks);
        let has_unplaced_reject = left.is_none() && rejected.any(|hunk| hunk.origin.has_any(self.owners));
        let left = left.unwrap_or_else(|| self.changed.clone());
        if left.has_same_changes(pending) {
            return Ok(pending.baseline().into());
        }
        let reverted = revert(left.clone(), &self.now.bytes);
        if !reverted.as_ref().is_ok_and(|reverted| !keeps_pending_hunks(self.now, pending, &reverted.text))
            && let Ok(after_reject) = revert(without_pending(&left, pending), &pending.baseline())
        {
            return Ok(after_reject.text.into());
        }
        let reverted = reverted?;
        if has_unplaced_reject && reverted.text != pending.baseline() {
            return Err(COULD_DUPLICATE.into());
        }
        // A diff may find a place for a dormant hunk in any text.
        let dormant = self.state.earlier.changes_of(self.owners);
        let applied = left.with_only(|hunk| !reverted.taken_back.contains(&hunk.id)).contents();
        if self.hunks_with_runs() > 0 || !applied.iter().any(|content| dormant.contains(content)) {
            Ok(reverted)
        } else if applied.iter().all(|[old, new]| old == new) {
            // A formatter has replaced the runs' layout with its own, so nothing is left to take back.
            Ok(RevertedLines { text: self.now.bytes.clone(), taken_back: self.changed.ids() })
        } else {
            Err(REPLACED.into())
        }
    }

    /// Counts the pending hunks that the runs had a part in.
    fn hunks_with_runs(&self) -> usize {
        self.now.hunks.iter().filter(|hunk| hunk.origin.has_any(self.owners)).count()
    }

    /// Whether the pending and the rejected hunks together add and remove exactly the lines that the runs did. This holds
    /// wherever a diff has placed those hunks.
    fn is_all_pending_or_rejected(&self, pending: &Tracked) -> bool {
        let own =
            self.state.rejected.iter().map(|rejected| rejected.text.with_only(|hunk| hunk.origin.is_only(self.owners)));
        let own: Vec<_> = own.filter(|text| !text.hunks.is_empty()).collect();
        let mut gained = vec![self.changed.baseline()];
        let mut lost = vec![self.changed.bytes.clone()];
        for text in own.iter().chain([pending]) {
            gained.push(text.bytes.clone());
            lost.push(text.baseline());
        }
        !own.is_empty() && count_lines(&gained.join(&b'\n')) == count_lines(&lost.join(&b'\n'))
    }

    /// Returns the changes without those that a reject has taken back, or `None` if that cannot be worked out.
    ///
    /// A diff cannot find them. A rejected hunk may hold the changes of earlier runs too, and its lines may have a twin. So
    /// this restores the text before the rejects, and repeats each reject there. `pending` is the current text.
    fn without_rejected_hunks(&self, pending: &Tracked) -> Option<Tracked> {
        let rejects = &self.state.rejected;
        let is_own = |hunk: &Hunk| hunk.origin.has_any(self.owners);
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
        let mut text = self.changed.clone();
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
fn revert(mut changed: Tracked, now: &[u8]) -> Result<RevertedLines, String> {
    let outcomes = changed.follow(now, Cause::Unknown);
    if let Some(mixed) = changed.hunks.iter().find(|hunk| hunk.is_mixed) {
        return Err(overlap_in(&changed, mixed));
    }
    if outcomes.iter().any(|(_, outcome)| *outcome != Outcome::TakenBack) {
        return Err(OVERLAP.into());
    }
    Ok(RevertedLines { text: changed.baseline(), taken_back: outcomes.into_iter().map(|(id, _)| id).collect() })
}

/// Returns `changed` without the changes that `pending` has as hunks. Once those hunks are rejected, a diff could find
/// such a change again in a twin of its lines.
fn without_pending(changed: &Tracked, pending: &Tracked) -> Tracked {
    let mut unmatched = HashMap::<_, usize>::new();
    pending.contents().into_iter().for_each(|content| *unmatched.entry(content).or_default() += 1);
    let mut ids = HashSet::new();
    for (hunk, content) in changed.hunks.iter().zip(changed.contents()) {
        if let Some(count) = unmatched.get_mut(&content).filter(|count| **count > 0) {
            *count -= 1;
            ids.insert(&hunk.id);
        }
    }
    changed.rejecting(|hunk| ids.contains(&hunk.id))
}

fn overlap_in(text: &Tracked, mixed: &Hunk) -> String {
    let line = mixed.lines.start + 1;
    let both = quote(&text.lines(), mixed);
    format!("{OVERLAP}. At line {line}, undo would restore the first lines (-) in place of the others (+):\n{both}")
}
