//! The versions of one file, each with its hunks: the text on disk, and the unsaved text of each editor.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use vantage_protocol::HunkId;
use vantage_store::{PendingText, Store};
use vantage_workspace::Buffer;

use crate::Result;
use crate::text::{Cause, Tracked};

/// The id under which the disk's version is stored. No editor has an empty id.
const DISK: &str = "";

#[derive(Clone, Default, PartialEq)]
pub struct Versions {
    pub disk: Tracked,
    /// The key is the editor's id.
    pub unsaved: BTreeMap<String, Tracked>,
    /// A model made the file, so rejecting all of it removes it.
    pub created: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored<H> {
    created: bool,
    hunks: H,
}

/// The state of the file in the editor that made the request.
pub struct EditorView<'a> {
    pub editor: &'a str,
    pub buffer: Option<&'a Buffer>,
    /// The current text is the buffer's, and not the disk's.
    pub unsaved: bool,
}

impl Versions {
    pub async fn load(store: &Store, path: &Path) -> Result<Self> {
        let mut versions = Self::default();
        for PendingText { editor, bytes, hunks } in store.pending(path).await? {
            let Stored { created, hunks } = serde_json::from_str(&hunks)?;
            versions.created = created;
            versions.unsaved.insert(editor, Tracked { bytes, hunks });
        }
        versions.disk = versions.unsaved.remove(DISK).unwrap_or_default();
        Ok(versions)
    }

    pub async fn save(&self, store: &Store, path: &Path) -> Result<()> {
        let all = self.unsaved.iter().map(|(editor, tracked)| (&**editor, tracked)).chain([(DISK, &self.disk)]);
        let row = |(editor, Tracked { bytes, hunks }): (&str, &Tracked)| {
            let hunks = serde_json::to_string(&Stored { created: self.created, hunks })?;
            Ok(PendingText { editor: editor.into(), bytes: bytes.clone(), hunks })
        };
        let rows = all.filter(|_| self.has_hunks()).map(row).collect::<Result<Vec<_>>>()?;
        Ok(store.set_pending(path, &rows).await?)
    }

    pub fn has_hunks(&self) -> bool {
        self.unsaved.values().chain([&self.disk]).any(|tracked| !tracked.hunks.is_empty())
    }

    /// Updates the versions with the changes that others have made since the file was last opened.
    pub fn catch_up(&mut self, disk: &[u8], view: Option<EditorView<'_>>, is_connected: impl Fn(&str) -> bool) {
        let cause = view.as_ref().and_then(|view| view.buffer).map_or(Cause::Unknown, cause_of);
        // The editor has saved or discarded its unsaved text.
        let finished = view.as_ref().filter(|view| view.buffer.is_some() && !view.unsaved);
        let own = finished.and_then(|view| self.unsaved.remove(view.editor));
        if self.disk.bytes != disk {
            if let Some(saved) = own.or_else(|| self.saved_version(disk)) {
                self.disk = saved;
            }
            self.disk.update(disk, if finished.is_some() { cause } else { Cause::Unknown });
        }
        match view {
            Some(EditorView { editor, buffer: Some(buffer), unsaved: true }) => {
                // If the buffer has exactly the unsaved text of an editor that exited, it was recovered from a swap file.
                let left = self.unsaved.iter().find(|(other, left)| !is_connected(other) && left.bytes == buffer.bytes);
                let source = left.map_or(editor, |(other, _)| other).to_owned();
                let mut tracked = self.unsaved.remove(&source).unwrap_or_else(|| self.disk.clone());
                tracked.update(&buffer.bytes, cause);
                self.unsaved.insert(editor.into(), tracked);
            }
            Some(EditorView { editor, buffer: None, .. }) => {
                let closed = self.unsaved.remove(editor).map(|tracked| (format!("{editor}, closed"), tracked));
                self.unsaved.extend(closed);
            }
            _ => {}
        }
        let on_disk = ids(&self.disk);
        self.unsaved.retain(|editor, tracked| is_connected(editor) || !ids(tracked).is_subset(&on_disk));
    }

    /// The unsaved version whose hunks are now on disk, if any. Its editor saved it without telling the daemon.
    fn saved_version(&self, disk: &[u8]) -> Option<Tracked> {
        let known = ids(&self.disk);
        let is_saved = |tracked: &&Tracked| {
            let mut followed = Tracked::clone(tracked);
            followed.update(disk, Cause::Unknown);
            tracked.bytes == disk || !ids(&followed).is_subset(&known)
        };
        self.unsaved.values().find(is_saved).cloned()
    }

    pub fn forget(&mut self, chosen: &HashSet<HunkId>) {
        for tracked in self.unsaved.values_mut().chain([&mut self.disk]) {
            tracked.hunks.retain(|hunk| !chosen.contains(&hunk.id));
        }
    }
}

pub fn ids(tracked: &Tracked) -> HashSet<HunkId> {
    tracked.hunks.iter().map(|hunk| hunk.id.clone()).collect()
}

fn cause_of(buffer: &Buffer) -> Cause<'static> {
    match (buffer.typed, buffer.formatted) {
        (true, false) => Cause::Typing,
        (false, true) => Cause::Formatting,
        _ => Cause::Unknown,
    }
}
