//! The files that the editor has open.
//!
//! LSP does not say whether a document has unsaved changes. A document counts as unsaved when its text differs from the
//! disk, and also from the text that it had when it was last saved or last matched the disk.

use std::collections::{HashMap, VecDeque};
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
/// A document keeps this many of the texts that the daemon has read. The daemon's next edit refers to one of them.
const REMEMBERED_TEXTS: usize = 4;

#[derive(Default)]
pub struct Documents {
    open: Mutex<HashMap<Url, Document>>,
    /// Wakes the tasks that wait for an edit or a save.
    changed: watch::Sender<()>,
    /// Held while a document is given the text of its file, so that two changes on disk are loaded in order.
    pub loading: tokio::sync::Mutex<()>,
    /// Held from sending an edit until the editor has reported the result.
    pub editing: tokio::sync::Mutex<()>,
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
    pub disk: Disk,
    /// The user has been told that the file is gone.
    pub is_removal_announced: bool,
    /// The number of running commands whose edits must go to this document, even if it has no unsaved changes.
    pub edit_commands: usize,
    /// Other servers' diagnostics, from the last request for code actions.
    pub diagnostics: Vec<Location>,
    /// The latest text of the file that the document is known to build on.
    pub saved: String,
    /// The fingerprint of the text that the server's last edit should give, until the editor's next report.
    awaited: Option<u64>,
    /// The document has had exactly the text that the server's last edit should give.
    pub has_awaited_edit: bool,
    /// The last texts that the daemon has read, each with its revision.
    remembered: VecDeque<(u64, String)>,
    has_existed: bool,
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

/// What has happened to the file since the document last had the file's text.
#[derive(Clone, Copy, PartialEq)]
pub enum Disk {
    Unchanged,
    /// The file has a change that the document lacks.
    Changed,
    Removed,
}

impl Documents {
    /// Returns the real path, or `None` if the document is not a file.
    pub fn open(&self, item: TextDocumentItem) -> Option<PathBuf> {
        let named = path_of(&item.uri)?;
        let real = real_path(&named);
        // A file that cannot be compared, as in another encoding, counts as saved until its first change.
        let saved = read_from_disk(&real).map_or_else(|_| item.text.clone(), Option::unwrap_or_default);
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
            disk: Disk::Unchanged,
            is_removal_announced: false,
            awaited: None,
            has_awaited_edit: false,
            remembered: VecDeque::new(),
            has_existed: false,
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
    /// Returns whether the user has typed. Otherwise the change is only the server's edit.
    ///
    /// The document then counts as unsaved, until `compare_with_disk` finds otherwise. So a key costs no read of the file.
    pub fn change(&mut self, version: i32, changes: Vec<TextDocumentContentChangeEvent>, encoding: Encoding) -> bool {
        let awaited = self.awaited.take();
        let mut has_typed = true;
        for TextDocumentContentChangeEvent { range, text, .. } in changes {
            match range.map(|range| [range.start, range.end].map(|position| encoding.offset(&self.text, position))) {
                Some([start, end]) => self.text.replace_range(start..end.max(start), &text),
                None => self.text = text,
            }
            has_typed = awaited.is_none_or(|awaited| awaited != edit_fingerprint(&self.text));
            self.has_awaited_edit |= !has_typed;
        }
        self.version = version;
        self.revision = next_revision();
        self.state = State::Unsaved;
        has_typed
    }

    /// The server is about to send an edit that gives the text `expected`.
    pub fn await_edit(&mut self, expected: &str) {
        self.awaited = Some(edit_fingerprint(expected));
        self.has_awaited_edit = false;
    }

    pub fn remember_text(&mut self) {
        if self.remembered.front().is_none_or(|(revision, _)| *revision != self.revision) {
            self.remembered.push_front((self.revision, self.text.clone()));
            self.remembered.truncate(REMEMBERED_TEXTS);
        }
    }

    /// Returns a text that the daemon has read lately.
    pub fn text_at(&self, revision: u64) -> Option<String> {
        self.remembered.iter().find(|(known, _)| *known == revision).map(|(_, text)| text.clone())
    }

    pub fn note_save(&mut self) {
        // The user may have typed while the file was written. A readable file therefore says best what was saved.
        let disk = read_from_disk(&self.real).ok().flatten();
        self.real = real_path(&self.named);
        self.note_saved_text(disk.unwrap_or_else(|| self.text.clone()));
    }

    /// `text` holds no unsaved work of the user's, and the document builds on it.
    pub fn note_saved_text(&mut self, text: String) {
        self.saved = text;
        self.compare_with_disk();
    }

    pub fn compare_with_disk(&mut self) {
        let current = fingerprint(&self.text);
        let read = read_from_disk(&self.real);
        let exists = !matches!(read, Ok(None));
        let disk = read.ok().map(Option::unwrap_or_default);
        if let Some(disk) = &disk {
            self.disk_has_bom = disk.starts_with('\u{feff}');
            self.disk_has_crlf = disk.split_inclusive('\n').next().is_some_and(|line| line.ends_with("\r\n"));
        }
        let on_disk = disk.as_deref().map(fingerprint);
        if let Some(disk) = disk.filter(|_| on_disk == Some(current)) {
            self.saved = disk;
        }
        let saved = fingerprint(&self.saved);
        let has_file_changed = on_disk.is_some_and(|on_disk| on_disk != saved);
        self.state = if saved != current {
            State::Unsaved
        } else if has_file_changed {
            State::Outdated
        } else {
            State::Saved
        };
        self.has_existed |= exists;
        self.is_removal_announced &= !exists;
        self.disk = if self.has_existed && !exists {
            Disk::Removed
        } else if has_file_changed {
            Disk::Changed
        } else {
            Disk::Unchanged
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

/// Editors differ in what an edit leaves at the end of the text. For example, Neovim keeps one empty line.
fn edit_fingerprint(text: &str) -> u64 {
    fingerprint(text.trim_end_matches(['\r', '\n']))
}

fn next_revision() -> u64 {
    LAST_REVISION.fetch_add(1, Ordering::Relaxed) + 1
}
