//! Makes hunks from the differences between a file and its baseline.

use std::collections::HashSet;

use vantage_protocol::{HunkId, SessionId};
use vantage_store::review::Snapshot;

use super::OpenFile;
use super::file::unsaved_elsewhere;
use crate::Result;
use crate::text::{Cause, Tracked};

/// The session id of a hunk whose author is unknown.
const UNKNOWN_AUTHOR: &str = "baseline";

impl OpenFile<'_> {
    /// Makes hunks of what has changed on disk since the file's content was `old`. `None` means that it did not exist.
    ///
    /// Hunks that are already pending stay pending. Nothing is written to the file.
    pub async fn add_hunks_since(&mut self, old: Option<&[u8]>) -> Result<()> {
        if self.is_unsaved() {
            return Err(unsaved_elsewhere(self.place));
        }
        self.check_no_other_editor()?;
        let now = &self.versions.disk;
        let author = SessionId::from(UNKNOWN_AUTHOR.to_owned());
        let mut next = now.clone();
        next.update(old.unwrap_or_default(), Cause::Unknown);
        next.update(&now.bytes, Cause::Model(&author));
        for hunk in &mut next.hunks {
            // A model's own hunk keeps its author, who is told if it is rejected.
            if let Some(known) = now.hunks.iter().find(|known| known.lines == hunk.lines && known.old == hunk.old) {
                *hunk = known.clone();
            }
        }
        self.versions.created |= old.is_none();
        self.versions.disk = next;
        self.save().await
    }

    /// Takes rejected hunks out of the file's baselines too. Otherwise the rejection would count as a newer change, and
    /// the same change made again would count as none.
    pub(super) async fn reject_in_baselines(&self, before: &Tracked, rejected: &HashSet<HunkId>) -> Result<()> {
        let store = &self.changes.store;
        let path = &self.place.real;
        for (root, snapshot) in store.snapshots(path).await? {
            let mut seen = before.clone();
            match snapshot {
                Snapshot::Text(bytes) => seen.update(&bytes, Cause::Unknown),
                Snapshot::Absent => seen.update(&[], Cause::Unknown),
                Snapshot::Opaque { .. } => continue,
            };
            if seen.hunks.iter().any(|hunk| rejected.contains(&hunk.id)) {
                let bytes = seen.rejecting(|hunk| rejected.contains(&hunk.id)).bytes;
                let is_gone = bytes.is_empty() && self.bytes().is_none();
                store
                    .set_snapshot(&root, path, &if is_gone { Snapshot::Absent } else { Snapshot::Text(bytes) })
                    .await?;
            }
        }
        Ok(())
    }
}
