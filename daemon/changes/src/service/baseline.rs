//! Makes hunks from the differences between a file and its baseline.

use std::collections::HashSet;

use vantage_protocol::{HunkId, SessionId};
use vantage_store::review::Snapshot;
use vantage_workspace::{Mode, blocking};

use super::OpenFile;
use super::file::unsaved_elsewhere;
use super::shape::{Shape, ShapeChange};
use super::state::FileState;
use crate::Result;
use crate::text::{Cause, Origin};

/// The session and the owner of a hunk that a round has made.
const ROUND: &str = "baseline";

impl OpenFile<'_> {
    /// Makes hunks of what has changed on disk since the file's content was `old`. `None` means that it did not exist.
    ///
    /// Hunks that are already pending stay pending. Nothing is written to the file.
    pub async fn add_hunks_since(&mut self, old: Option<&[u8]>) -> Result<()> {
        if self.is_unsaved() {
            return Err(unsaved_elsewhere(&self.place));
        }
        self.check_no_other_editor()?;
        let after = self.shape();
        let before = match (old, &after) {
            (None, _) => Shape::Absent,
            (Some(old), Shape::Absent) => {
                Shape::of_text(self.committed_mode().await.unwrap_or_else(Mode::for_new_file), old)
            }
            (Some(old), after) => after.text_mode().map_or(after.clone(), |mode| Shape::of_text(mode, old)),
        };
        let old = old.unwrap_or_default().to_vec();
        let add_hunks = move |state: &mut FileState| {
            let origin = Origin::new(SessionId::from(ROUND.to_owned()), ROUND);
            let mut next = state.disk.clone();
            next.follow(&old, Cause::Vantage);
            next.edit(&state.disk.bytes, &origin);
            for hunk in &mut next.hunks {
                // A model's own hunk keeps its author, who is told if it is rejected.
                if let Some(known) =
                    state.disk.hunks.iter().find(|known| known.lines == hunk.lines && known.old == hunk.old)
                {
                    *hunk = known.clone();
                }
            }
            if !state.shape.as_ref().is_some_and(|pending| pending.is_present(&after)) {
                state.shape = ShapeChange::then(None, &before, &after, &origin, !next.hunks.is_empty());
            }
            // Any other hunk of a run now belongs to the round, so the run's undo must look for its change.
            state.unaccepted.remove(&state.disk.owners_of(&(&state.disk.ids() - &next.ids())));
            state.disk = next;
        };
        let (state, ()) = self.changed_state(add_hunks).await;
        self.set_state(state).await
    }

    /// Takes rejected hunks out of the file's baselines too. Otherwise the rejection would count as a newer change, and
    /// the same change made again would count as none. The file still has its state from before the reject.
    pub(super) async fn reject_in_baselines(&self, rejected: &HashSet<HunkId>, is_removed: bool) -> Result<()> {
        let store = &self.changes.store;
        let path = &self.place.real;
        for (root, snapshot) in store.snapshots(path).await? {
            let bytes = match snapshot {
                Snapshot::Text(bytes) => bytes,
                Snapshot::Absent => Vec::new(),
                Snapshot::Opaque { .. } => continue,
            };
            let mut seen = self.tracked().with_only(|hunk| rejected.contains(&hunk.id));
            let reverted = blocking(move || {
                seen.follow(&bytes, Cause::Unknown);
                seen.hunks.retain(|hunk| !hunk.is_mixed);
                (!seen.hunks.is_empty()).then(|| seen.baseline())
            });
            if let Some(bytes) = reverted.await {
                let snapshot = if bytes.is_empty() && is_removed { Snapshot::Absent } else { Snapshot::Text(bytes) };
                store.set_snapshot(&root, path, &snapshot).await?;
            }
        }
        Ok(())
    }

    /// A baseline has no modes, so a deleted file gets back the mode that it has in git.
    async fn committed_mode(&self) -> Option<Mode> {
        let is_executable = super::git::is_executable(self.repository.as_ref()?, "HEAD", &self.place.real).await?;
        let permissions = Mode::for_new_file().permissions();
        Some(Mode::regular(if is_executable { permissions | (permissions & 0o444) >> 2 } else { permissions }))
    }
}
