//! Loads and saves the state of files. Each text is stored by its content, and the JSON names it by its digest.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use vantage_protocol::{HunkId, SessionId};
use vantage_store::{Digest, HunkKind, OldPendingText, Row, Store, StoredFileState, Writes};
use vantage_workspace::Mode;

use super::Index;
use super::dormant::{Dormant, EarlierTexts};
use super::shape::{Shape, ShapeChange};
use super::state::{FileState, Rejected};
use super::unaccepted::UnacceptedRuns;
use crate::Result;
use crate::text::{Hunk, Origin, Tracked};

/// The states of this many files stay in memory, so that typing in a file does not read its state again and again.
const CACHED_FILES: usize = 4;
/// The owner of hunks that an earlier version of Vantage stored. It did not record their runs.
const EARLIER_RUNS: &str = "earlier";

pub struct States {
    store: Arc<Store>,
    pub index: watch::Sender<Index>,
    /// The files that have a row in the store.
    stored: Mutex<HashSet<PathBuf>>,
    cache: Mutex<VecDeque<(PathBuf, Arc<FileState>)>>,
}

#[derive(Serialize, Deserialize)]
struct StoredState {
    disk: StoredText,
    unsaved: BTreeMap<String, StoredText>,
    shape: Option<ShapeChange>,
    reversed_shapes: Vec<(ShapeChange, Origin)>,
    dormant: Vec<(StoredText, HashSet<HunkId>, bool, Option<Origin>)>,
    #[serde(default)]
    without_hunks: Vec<Digest>,
    #[serde(default)]
    stashed: Vec<StoredText>,
    #[serde(default)]
    unaccepted: UnacceptedRuns,
    rejected: Vec<(StoredText, Option<ShapeChange>)>,
    typed_in: HashSet<HunkId>,
    git_position: Option<u64>,
    /// The texts, and the old lines of each text's hunks. A `StoredText` has positions in this list.
    contents: Vec<Digest>,
}

#[derive(Serialize, Deserialize)]
struct StoredText {
    bytes: usize,
    /// The lines that the hunks replaced, one hunk after the other.
    old: usize,
    hunks: Vec<StoredHunk>,
}

#[derive(Serialize, Deserialize)]
struct StoredHunk {
    id: HunkId,
    origin: Origin,
    lines: Range<usize>,
    old_length: usize,
    is_mixed: bool,
}

impl States {
    pub async fn load(store: Arc<Store>) -> Result<Self> {
        while let Some((path, texts)) = store.next_old_pending().await? {
            let state = from_old_rows(&path, texts)?;
            let mut writes = store.writes().await;
            add_to(&mut writes, &store, &path, &state, Vec::new()).await?;
            store.commit_writes(&mut writes).await?;
        }
        let files = store.file_states().await?;
        let mut index = Index::default();
        files.iter().for_each(|(path, kind)| index.set(path, *kind != HunkKind::Rejected));
        let stored = Mutex::new(files.into_iter().map(|(path, _)| path).collect());
        Ok(Self { store, index: watch::Sender::new(index), stored, cache: Mutex::default() })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.stored.lock().contains(path)
    }

    /// The caller holds the file's lock, here and in the methods below.
    pub async fn get(&self, path: &Path) -> Result<Arc<FileState>> {
        if let Some((_, state)) = self.cache.lock().iter().find(|(cached, _)| cached == path) {
            return Ok(state.clone());
        }
        if !self.has(path) {
            return Ok(Arc::default());
        }
        let Some(json) = self.store.file_state(path).await? else { return Ok(Arc::default()) };
        let stored: StoredState = serde_json::from_str(&json)?;
        let mut contents = Vec::new();
        for digest in &stored.contents {
            contents.push(self.store.content(digest).await?);
        }
        let text = |text: StoredText| text.restore(&contents);
        let dormant =
            |(it, committed, is_whole, reverted_by)| Dormant { text: text(it), committed, is_whole, reverted_by };
        let state = Arc::new(FileState {
            disk: text(stored.disk),
            unsaved: stored.unsaved.into_iter().map(|(editor, unsaved)| (editor, text(unsaved))).collect(),
            shape: stored.shape,
            reversed_shapes: stored.reversed_shapes,
            earlier: EarlierTexts {
                dormant: stored.dormant.into_iter().map(dormant).collect(),
                without_hunks: stored.without_hunks,
                stashed: stored.stashed.into_iter().map(text).collect(),
            },
            rejected: stored.rejected.into_iter().map(|(it, shape)| Rejected { text: text(it), shape }).collect(),
            unaccepted: stored.unaccepted,
            typed_in: stored.typed_in,
            git_position: stored.git_position,
        });
        self.keep_in_memory(path, state.clone());
        Ok(state)
    }

    pub async fn save(&self, path: &Path, state: Arc<FileState>) -> Result<()> {
        let mut writes = self.store.writes().await;
        add_to(&mut writes, &self.store, path, &state, Vec::new()).await?;
        self.store.commit_writes(&mut writes).await?;
        self.publish(path, state);
        Ok(())
    }

    /// Tells clients about a state that has been stored.
    pub fn publish(&self, path: &Path, state: Arc<FileState>) {
        let kind = state.kind();
        let has_hunks = kind.is_some_and(|kind| kind != HunkKind::Rejected);
        if has_hunks || self.index.borrow().files.contains_key(path) {
            self.index.send_modify(|index| index.set(path, has_hunks));
        }
        if kind.is_some() {
            self.stored.lock().insert(path.into());
            self.keep_in_memory(path, state);
        } else {
            self.stored.lock().remove(path);
            self.cache.lock().retain(|(cached, _)| cached != path);
        }
    }

    /// Tells clients that a file's stored state has moved.
    pub fn publish_move(&self, from: &Path, to: &Path) {
        if !self.stored.lock().remove(from) {
            return;
        }
        self.stored.lock().insert(to.into());
        self.cache.lock().retain(|(cached, _)| cached != from && cached != to);
        self.index.send_modify(|index| {
            index.set(to, index.files.contains_key(from));
            index.set(from, false);
        });
    }

    pub fn keep_in_memory(&self, path: &Path, state: Arc<FileState>) {
        let mut cache = self.cache.lock();
        cache.retain(|(cached, _)| cached != path);
        cache.truncate(CACHED_FILES - 1);
        cache.push_front((path.into(), state));
    }
}

/// Adds a file's state to `writes`, together with further `versions` of the file. Returns the digests of those.
pub async fn add_to(
    writes: &mut Writes,
    store: &Store,
    path: &Path,
    state: &FileState,
    mut versions: Vec<Vec<u8>>,
) -> Result<Vec<Digest>> {
    let Some(kind) = state.kind() else {
        writes.rows.push(Row::FileState(path.into(), None));
        return Ok(store.add_contents(writes, path, versions).await?);
    };
    let mut contents = Vec::new();
    let mut text = |text: &Tracked| StoredText::new(text, &mut contents);
    let mut stored = StoredState {
        disk: text(&state.disk),
        unsaved: state.unsaved.iter().map(|(editor, unsaved)| (editor.clone(), text(unsaved))).collect(),
        shape: state.shape.clone(),
        reversed_shapes: state.reversed_shapes.clone(),
        dormant: state
            .earlier
            .dormant
            .iter()
            .map(|it| (text(&it.text), it.committed.clone(), it.is_whole, it.reverted_by.clone()))
            .collect(),
        without_hunks: state.earlier.without_hunks.clone(),
        stashed: state.earlier.stashed.iter().map(&mut text).collect(),
        rejected: state.rejected.iter().map(|it| (text(&it.text), it.shape.clone())).collect(),
        unaccepted: state.unaccepted.clone(),
        typed_in: state.typed_in.clone(),
        git_position: state.git_position,
        contents: Vec::new(),
    };
    let count = versions.len();
    versions.extend(contents);
    let mut digests = store.add_contents(writes, path, versions).await?;
    stored.contents = digests.split_off(count);
    let shapes = state.shape.iter().chain(state.rejected.iter().filter_map(|rejected| rejected.shape.as_ref()));
    let shapes = shapes.chain(state.reversed_shapes.iter().map(|(change, _)| change));
    let of_shapes = shapes.flat_map(|shape| [shape.before.digest(), shape.after.digest()]).flatten();
    let contents = stored.contents.iter().chain(of_shapes).cloned().collect();
    let json = serde_json::to_string(&stored)?;
    writes.rows.push(Row::FileState(path.into(), Some(StoredFileState { json, contents, kind })));
    Ok(digests)
}

impl StoredText {
    fn new(text: &Tracked, contents: &mut Vec<Vec<u8>>) -> Self {
        let mut position = |content: Vec<u8>| {
            contents.iter().position(|known| *known == content).unwrap_or_else(|| {
                contents.push(content);
                contents.len() - 1
            })
        };
        let hunk = |Hunk { id, origin, lines, old, is_mixed }: &Hunk| StoredHunk {
            id: id.clone(),
            origin: origin.clone(),
            lines: lines.clone(),
            old_length: old.len(),
            is_mixed: *is_mixed,
        };
        Self {
            bytes: position(text.bytes.clone()),
            old: position(text.hunks.iter().map(|hunk| &hunk.old[..]).collect::<Vec<_>>().concat()),
            hunks: text.hunks.iter().map(hunk).collect(),
        }
    }

    fn restore(self, contents: &[Vec<u8>]) -> Tracked {
        let mut old = &contents[self.old][..];
        let hunk = |StoredHunk { id, origin, lines, old_length, is_mixed }| {
            let old = old.split_off(..old_length).unwrap_or_default().to_vec();
            Hunk { id, origin, lines, old, is_mixed }
        };
        Tracked { bytes: contents[self.bytes].clone(), hunks: self.hunks.into_iter().map(hunk).collect() }
    }
}

/// Converts the rows that versions before migration 10 stored.
fn from_old_rows(path: &Path, texts: Vec<OldPendingText>) -> Result<FileState> {
    #[derive(Deserialize)]
    struct OldHunks {
        created: bool,
        hunks: Vec<OldHunk>,
    }
    #[derive(Deserialize)]
    struct OldHunk {
        id: HunkId,
        session: SessionId,
        lines: Range<usize>,
        /// In base64.
        old: String,
    }

    let mut state = FileState::default();
    for OldPendingText { editor, bytes, hunks } in texts {
        let OldHunks { created, hunks } = serde_json::from_str(&hunks)?;
        let mut text = Tracked::new(bytes);
        for OldHunk { id, session, lines, old } in hunks {
            let old = BASE64_STANDARD.decode(old).map_err(<serde_json::Error as serde::de::Error>::custom)?;
            text.hunks.push(Hunk { id, origin: Origin::new(session, EARLIER_RUNS), lines, old, is_mixed: false });
        }
        if let Some(first) = text.hunks.first() {
            let as_text = Shape::Text(Mode::for_new_file());
            let is_deleted = editor.is_empty() && text.bytes.is_empty() && !path.exists();
            let shapes =
                created.then_some([&Shape::Absent, &as_text]).or(is_deleted.then_some([&as_text, &Shape::Absent]));
            state.shape = shapes.and_then(|[from, to]| ShapeChange::then(None, from, to, &first.origin, true));
        }
        state.set_text(&Some(editor).filter(|editor| !editor.is_empty()), text);
    }
    state.git_position = super::git::position(path);
    Ok(state)
}
