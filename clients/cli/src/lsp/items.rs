//! The threads and hunks of each file that the editor shows. The daemon finds their lines, so they are fetched again
//! whenever they or the file's text have changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use vantage_protocol::{ChangeList, ChangedFile, FileChanges, Hunk, LineRange, Side, Thread, ThreadList};

use super::connection::report_documents;
use super::diagnostics;
use super::documents::Document;
use super::folders::with_parameter;
use super::server::Server;
use crate::editor::socket::Socket;

/// A file's items are fetched once the user has not typed for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub struct Items {
    state: Mutex<State>,
    changed: Notify,
}

/// All paths are real paths.
#[derive(Default)]
struct State {
    files: HashMap<PathBuf, Arc<FileItems>>,
    /// The files of any workspace that have open threads.
    with_threads: HashSet<PathBuf>,
    /// The files of any workspace that have hunks, each with its serial.
    with_hunks: HashMap<PathBuf, Option<u64>>,
    /// The files whose items must be fetched again.
    stale: BTreeSet<PathBuf>,
}

#[derive(Default)]
pub struct FileItems {
    /// The threads that are open, and whose lines still exist.
    pub threads: Vec<Thread>,
    pub changes: FileChanges,
    /// The revision of the document that the lines refer to. `None` if the file is not open.
    revision: Option<u64>,
}

impl Items {
    pub fn threads_changed(&self, paths: Vec<PathBuf>) {
        self.update(|state| {
            state.stale.extend(state.with_threads.drain().chain(paths.clone()));
            state.with_threads.extend(paths);
        });
    }

    pub fn hunks_changed(&self, files: Vec<ChangedFile>) {
        self.update(|state| {
            let mut before = std::mem::take(&mut state.with_hunks);
            for ChangedFile { path, serial } in files {
                if before.remove(&path) != Some(Some(serial)) {
                    state.stale.insert(path.clone());
                }
                state.with_hunks.insert(path, Some(serial));
            }
            state.stale.extend(before.into_keys());
        });
    }

    /// Serials cannot be compared across connections.
    pub fn forget_serials(&self) {
        self.update(|state| state.with_hunks.values_mut().for_each(|serial| *serial = None));
    }

    pub fn text_changed(&self, real: &Path) {
        self.update(|state| state.stale.extend([real.into()]));
    }

    pub fn folders_changed(&self) {
        self.update(|state| state.stale.extend(state.with_threads.iter().chain(state.with_hunks.keys()).cloned()));
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.state.lock());
        self.changed.notify_one();
    }
}

impl FileItems {
    pub fn threads_in(&self, lines: LineRange) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(move |thread| overlap(lines_of_thread(thread), lines))
    }

    /// `last_line` is the number of the document's last line.
    pub fn hunks_in(&self, lines: LineRange, last_line: usize) -> impl Iterator<Item = &Hunk> {
        self.changes.hunks.iter().filter(move |hunk| {
            let start = hunk.line.min(last_line);
            overlap(LineRange { start, end: start + hunk.count.saturating_sub(1) }, lines)
        })
    }
}

/// A thread about a whole file, or about lines that a change has removed, is shown on the first line.
pub fn lines_of_thread(thread: &Thread) -> LineRange {
    match thread.line.filter(|_| !is_about_old_code(thread)) {
        Some(start) => LineRange { start, end: thread.end_line.unwrap_or(start) },
        None => LineRange { start: 1, end: 1 },
    }
}

pub fn is_about_old_code(thread: &Thread) -> bool {
    thread.version.as_ref().is_some_and(|version| version.side == Side::Left)
}

/// Returns the file's items, at their lines in the document's current text. Without a daemon there are none.
pub async fn current(server: &Server, real: &Path) -> Arc<FileItems> {
    let revision = revision_of(server, real);
    let known = || server.items.state.lock().files.get(real).filter(|items| items.revision == revision).cloned();
    let is_stale = server.items.state.lock().stale.contains(real);
    if let Some(socket) = server.connection.current().filter(|_| is_stale || known().is_none()) {
        refresh(server, &socket, [real.into()].into()).await;
    }
    known().unwrap_or_default()
}

/// Fetches and publishes the items of stale files. Never returns.
pub async fn keep_current(server: &Server, socket: &Socket) {
    loop {
        server.user.until_pause(TYPING_PAUSE).await;
        let stale = std::mem::take(&mut server.items.state.lock().stale);
        refresh(server, socket, stale).await;
        server.items.changed.notified().await;
    }
}

async fn refresh(server: &Server, socket: &Socket, paths: BTreeSet<PathBuf>) {
    let compare = |document: &mut Document| {
        paths.contains(&document.real).then(|| {
            document.compare_with_disk();
            document.real.clone()
        })
    };
    let open: HashSet<_> = server.documents.collect(compare).into_iter().collect();
    report_documents(server);
    let is_shown = |path: &PathBuf| open.contains(path) || server.folders.lock().uri_of(path).is_some();
    let (shown, hidden): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_shown);
    server.items.state.lock().files.retain(|path, _| hidden.binary_search(path).is_err());
    hidden.iter().for_each(|path| diagnostics::publish(server, path, &FileItems::default()));

    let revisions: Vec<_> = shown.iter().map(|path| revision_of(server, path)).collect();
    let mut threads = fetch_threads(server, socket, &shown).await;
    for (path, revision) in shown.into_iter().zip(revisions) {
        let mut threads = threads.remove(&path).unwrap_or_default();
        threads.retain(|thread| !thread.status.is_closed() && !thread.stale);
        let changes = fetch_hunks(server, socket, &path).await.unwrap_or_default();
        // If the text has changed meanwhile, the file is stale again and is fetched next.
        if socket.is_open() && revision == revision_of(server, &path) {
            let items = Arc::new(FileItems { threads, changes, revision });
            diagnostics::publish(server, &path, &items);
            server.items.state.lock().files.insert(path, items);
        }
    }
}

/// For several files, one request lists a whole workspace.
async fn fetch_threads(server: &Server, socket: &Socket, paths: &[PathBuf]) -> HashMap<PathBuf, Vec<Thread>> {
    let wanted: Vec<_> = paths.iter().filter(|path| server.items.state.lock().with_threads.contains(*path)).collect();
    let mut found = HashMap::<PathBuf, Vec<Thread>>::new();
    let mut listed_roots = Vec::new();
    for path in &wanted {
        let route = server.folders.lock().route("/v1/threads", path);
        if wanted.len() > 1
            && !listed_roots.iter().any(|root| path.starts_with(root))
            && let Ok(ThreadList { root, items }) = socket.get(&route).await
        {
            let mut listed = HashMap::<PathBuf, Vec<Thread>>::new();
            for thread in items {
                listed.entry(root.join(thread.path.as_deref().unwrap_or_default())).or_default().push(thread);
            }
            found.extend(listed);
            listed_roots.push(root);
        }
        // A workspace's list leaves out the repositories inside it.
        if !found.contains_key(*path)
            && let Ok(ThreadList { items, .. }) = socket.get(&with_parameter(&route, "path", path)).await
        {
            found.insert(path.into(), items);
        }
    }
    found
}

async fn fetch_hunks(server: &Server, socket: &Socket, path: &Path) -> Option<FileChanges> {
    if !server.items.state.lock().with_hunks.contains_key(path) {
        return None;
    }
    socket.get::<ChangeList>(&with_parameter("/v1/changes", "path", path)).await.ok()?.items.pop()
}

fn revision_of(server: &Server, real: &Path) -> Option<u64> {
    server.documents.with(&server.documents.find(real)?, |document| document.revision)
}

fn overlap(one: LineRange, other: LineRange) -> bool {
    one.start <= other.end && other.start <= one.end
}
