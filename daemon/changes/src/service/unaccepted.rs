//! The runs of which the user has accepted nothing in a file. The undo of such a run never changes the user's own lines.

use serde::{Deserialize, Serialize};
use vantage_store::Digest;

use crate::text::{Origin, Owner};

/// A file keeps the latest runs only. Any other run counts as accepted in part.
const KEPT_RUNS: usize = 32;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct UnacceptedRuns(Vec<Run>);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Run {
    id: String,
    /// The text before the run's first edit. If the user accepts a hunk and the run goes on, this is a later text.
    first_text: Digest,
    /// The run has taken back a hunk, or another run has taken back one of its hunks.
    is_in_revert: bool,
}

/// What has become of some runs' changes to a file.
#[derive(Clone, Copy, PartialEq)]
pub enum ReviewState {
    /// Each change is in a pending hunk or in a rejected one.
    PendingOrRejected,
    /// The same, except for the changes that took back a hunk, and those that a later edit took back.
    Unaccepted,
    /// The user may have accepted some of the changes.
    Unknown,
}

impl UnacceptedRuns {
    /// Takes note of an edit of `text`.
    pub fn add(&mut self, origin: &Origin, text: &[u8]) {
        for Owner { id, .. } in &origin.owners {
            if self.0.iter().all(|run| run.id != *id) {
                self.0.push(Run { id: id.clone(), first_text: Digest::of(text), is_in_revert: false });
            }
        }
        self.0.drain(..self.0.len().saturating_sub(KEPT_RUNS));
    }

    pub fn mark_revert(&mut self, origin: &Origin) {
        self.0.iter_mut().filter(|run| run.is_among(&origin.owners)).for_each(|run| run.is_in_revert = true);
    }

    pub fn remove(&mut self, owners: &[Owner]) {
        self.0.retain(|run| !run.is_among(owners));
    }

    /// `first_texts` has the text before the first step of each of the `owners` that changed the file.
    pub fn review_of<'d>(&self, owners: &[Owner], first_texts: impl Iterator<Item = &'d Digest>) -> ReviewState {
        let find = |text: &Digest| self.0.iter().find(|run| run.first_text == *text && run.is_among(owners));
        match first_texts.map(find).collect::<Option<Vec<_>>>() {
            None => ReviewState::Unknown,
            Some(runs) if runs.iter().any(|run| run.is_in_revert) => ReviewState::Unaccepted,
            Some(_) => ReviewState::PendingOrRejected,
        }
    }
}

impl Run {
    fn is_among(&self, owners: &[Owner]) -> bool {
        owners.iter().any(|owner| owner.id == self.id)
    }
}
