//! The files that the editor has open.
//!
//! LSP does not say whether a document has unsaved changes. A document counts as unsaved when its text differs from the
//! disk, and also from the text that it had when it was last saved or last matched the disk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem};
use parking_lot::Mutex;
use tokio::sync::watch;
use url::Url;
use vantage_protocol::{BufferState, Location};

use super::folders::{path_of, real_path};
use super::text::Encoding;
use crate::editor::text::{buffer_state, fingerprint, read_from_disk};

/// Editors start their versions again when they reopen a file, so the daemon gets numbers from this counter instead.
static LAST_REVISION: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub struct Documents {
    open: Mutex<HashMap<Url, Document>>,
    /// Wakes the tasks that wait for an edit or a save.
    changed: watch::Sender<()>,
    /// Held while a document is given the text of its file, so that two changes on disk are loaded in order.
    pub loading: tokio::sync::Mutex<()>,
}

pub struct Document {
    pub uri: Url,
    /// The editor's name for the file, which may contain symbolic links.
    pub named: PathBuf,
    pub real: PathBuf,
    pub language: String,
    pub text: String,
    /// The editor's number for this text.
    pub version: i32,
    /// The daemon's number for this text.
    pub revision: u64,
    pub state: State,
    /// The number of running commands whose edits must go to this document, even if it has no unsaved changes.
    pub edit_commands: usize,
    /// The server has sent an edit for this revision, so the next change is not the user's typing.
    pub awaits_edit: bool,
    /// Other servers' diagnostics, from the last request for code actions.
    pub diagnostics: Vec<Location>,
    /// The fingerprint of the text when it was last saved or last matched the disk.
    saved: Option<u64>,
    /// Editors leave the byte order mark out of their text, and some also leave out carriage returns.
    disk_has_bom: bool,
    disk_has_crlf: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Saved,
    Unsaved,
    /// The user has changed nothing, but the file has changed on disk.
    Outdated,
}

impl Documents {
    /// Returns the real path, or `None` if the document is not a file.
    pub fn open(&self, item: TextDocumentItem) -> Option<PathBuf> {
        let named = path_of(&item.uri)?;
        let real = real_path(&named);
        // A file that cannot be compared, as in another encoding, counts as saved until its first change.
        let saved = read_from_disk(&real).is_err().then(|| fingerprint(&item.text));
        let mut document = Document {
            uri: item.uri.clone(),
            named,
            real: real.clone(),
            language: item.language_id,
            text: item.text,
            version: item.version,
            revision: next_revision(),
            state: State::Saved,
            edit_commands: 0,
            awaits_edit: false,
            diagnostics: Vec::new(),
            saved,
            disk_has_bom: false,
            disk_has_crlf: false,
        };
        document.compare_with_disk();
        self.open.lock().insert(item.uri, document);
        Some(real)
    }

    pub fn close(&self, uri: &Url) -> Option<Document> {
        self.changed.send_replace(());
        self.open.lock().remove(uri)
    }

    pub fn with<T>(&self, uri: &Url, work: impl FnOnce(&mut Document) -> T) -> Option<T> {
        self.open.lock().get_mut(uri).map(work)
    }

    /// Like `with`, and then wakes the tasks that wait in `until`.
    pub fn update<T>(&self, uri: &Url, work: impl FnOnce(&mut Document) -> T) -> Option<T> {
        let result = self.with(uri, work);
        self.changed.send_replace(());
        result
    }

    /// Waits until `check` returns something for the document. Returns `None` if the document is closed.
    pub async fn until<T>(&self, uri: &Url, check: impl Fn(&mut Document) -> Option<T>) -> Option<T> {
        let mut changed = self.changed.subscribe();
        loop {
            if let Some(found) = self.with(uri, &check)? {
                return Some(found);
            }
            changed.changed().await.ok()?;
        }
    }

    pub fn collect<T>(&self, pick: impl FnMut(&mut Document) -> Option<T>) -> Vec<T> {
        self.open.lock().values_mut().filter_map(pick).collect()
    }

    /// Finds a document by either of its paths. A file can be open under two names, and then an unsaved one comes first.
    pub fn find(&self, path: &Path) -> Option<Url> {
        let open = self.open.lock();
        let found = open.values().filter(|document| document.named == path || document.real == path);
        let rank = |document: &&Document| (document.state == State::Unsaved, document.edit_commands, document.revision);
        found.max_by_key(rank).map(|document| document.uri.clone())
    }
}

impl Document {
    /// The document then counts as unsaved, until `compare_with_disk` finds otherwise. So a key costs no read of the file.
    pub fn change(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) {
        for TextDocumentContentChangeEvent { range, text, .. } in changes {
            match range.map(|range| [range.start, range.end].map(|position| encoding.offset(&self.text, position))) {
                Some([start, end]) => self.text.replace_range(start..end.max(start), &text),
                None => self.text = text,
            }
        }
        self.version = version;
        self.revision = next_revision();
        self.state = State::Unsaved;
    }

    pub fn note_save(&mut self) {
        // The user may have typed while the file was written. A readable file therefore says best what was saved.
        let disk = read_from_disk(&self.real).ok().flatten();
        self.real = real_path(&self.named);
        self.note_saved_text(fingerprint(disk.as_ref().unwrap_or(&self.text)));
    }

    /// The text with this fingerprint holds no unsaved work of the user's.
    pub fn note_saved_text(&mut self, fingerprint: u64) {
        self.saved = Some(fingerprint);
        self.compare_with_disk();
    }

    pub fn compare_with_disk(&mut self) {
        let current = fingerprint(&self.text);
        let disk = read_from_disk(&self.real).ok().map(Option::unwrap_or_default);
        if let Some(disk) = &disk {
            self.disk_has_bom = disk.starts_with('\u{feff}');
            self.disk_has_crlf = disk.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        }
        let on_disk = disk.as_deref().map(fingerprint);
        if on_disk == Some(current) {
            self.saved = on_disk;
        }
        self.state = if self.saved != Some(current) {
            State::Unsaved
        } else if on_disk.is_some_and(|on_disk| on_disk != current) {
            State::Outdated
        } else {
            State::Saved
        };
    }

    pub fn buffer_state(&self) -> BufferState {
        let mut state = buffer_state(&self.text);
        state.version = self.revision;
        state.modified = self.state == State::Unsaved || (self.state == State::Saved && self.edit_commands > 0);
        state.format.bomb |= self.disk_has_bom;
        if self.disk_has_crlf && !self.text.contains('\r') {
            state.format.fileformat = "dos".into();
        }
        state
    }
}

fn next_revision() -> u64 {
    LAST_REVISION.fetch_add(1, Ordering::Relaxed) + 1
}
