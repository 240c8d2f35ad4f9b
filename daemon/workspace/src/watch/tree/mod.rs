//! The known state of every file of a workspace, so that a command's changes can be found and taken back.
//!
//! `known` holds the state, and `log` stores it. `scan` finds the paths that may differ from that state, with the help of
//! `inotify` and the ignore `rules`. `compare` reads such a file and makes its present state the known one.
//! `folder_changes` compares folders. Only this file is asynchronous, and only this file uses absolute paths for the
//! workspace's files.

mod compare;
mod file_list;
mod folder_changes;
#[cfg_attr(not(target_os = "linux"), path = "no_inotify.rs")]
mod inotify;
mod inventory;
mod known;
mod log;
mod own_folder;
mod rules;
mod scan;
mod stat;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::net::unix::pipe::Receiver;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::{Error, Image, Result, blocking};
use compare::Comparer;
pub use file_list::FileList;
pub use folder_changes::FolderChange;
pub use inventory::Inventory;
use known::Known;
use own_folder::OwnFolder;
pub use rules::PathClasses;
use rules::Rules;
use scan::Scanner;
use stat::stamp;

const FILE_LIMIT: usize = 500_000;
/// How often `wait_for_change` scans a tree that has no notifications.
const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// A program that keeps writing an ignored file wakes `wait_for_change` at most this often.
const WAKE_INTERVAL: Duration = Duration::from_millis(20);

/// `Ok(None)` means that there is no file. An error says why there is no copy of the file.
#[derive(Debug, PartialEq, Eq)]
pub struct TreeChange {
    pub before: std::result::Result<Option<Image>, String>,
    pub after: std::result::Result<Option<Image>, String>,
}

pub struct Tree {
    root: PathBuf,
    folder: OwnFolder,
    rules: Arc<Rules>,
    /// `None` only during the drop.
    state: Option<Arc<Mutex<State>>>,
    /// Wakes `wait_for_change` when another call has read the notifications that it waits for.
    wake: Arc<Notify>,
    /// Each call that uses the state updates this value.
    has_notifications: Arc<AtomicBool>,
}

struct State {
    known: Known,
    scanner: Scanner,
    comparer: Comparer,
}

impl Tree {
    /// `root` is canonical. The tree keeps its own files in `folder`, and removes that folder when it is dropped.
    pub async fn open(root: &Path, folder: &Path, classes: PathClasses) -> Result<Self> {
        let failed = |cause| Error::Io { path: root.display().to_string(), cause };
        let root = root.to_owned();
        let folder = folder.to_owned();
        let open = move || {
            root.read_dir()?;
            let folder = OwnFolder::create(&folder, &root)?;
            let known = Known::create(&folder.log())?;
            let tree = Self::new(root, folder, known, classes);
            let state = tree.state();
            let State { known, scanner, comparer } = &mut *state.lock();
            if !scanner.first_scan(known, FILE_LIMIT) {
                return Err(io::Error::other("it has over 500,000 files that are not ignored"));
            }
            comparer.remember_all(known, scanner.take_changed());
            scanner.forget_folder_changes(known);
            Ok(tree)
        };
        blocking(open).await.map_err(failed)
    }

    /// Reopens the tree of a daemon that was killed, if the tree had a label. Returns the root, the label, and the tree
    /// with the known state of that time. In every other case, removes `folder`.
    pub async fn recover(folder: &Path, classes: PathClasses) -> Option<(PathBuf, String, Self)> {
        let folder = folder.to_owned();
        let recover = move || {
            let (folder, root, label) = OwnFolder::recover(&folder)?;
            let known = Known::load(&folder.log()).ok()?;
            let tree = Self::new(root.clone(), folder, known, classes);
            let state = tree.state();
            let State { known, scanner, .. } = &mut *state.lock();
            scanner.first_scan(known, usize::MAX);
            Some((root, label, tree))
        };
        blocking(recover).await
    }

    /// Makes the present state the known state.
    pub async fn forget_changes(&self) {
        self.refreshed(|State { known, scanner, comparer }| {
            known.confirm_all();
            comparer.remember_all(known, scanner.take_changed());
            scanner.forget_folder_changes(known);
        })
        .await;
    }

    /// The sorted paths that may differ from the known state. Every write that finished before the call is included.
    pub async fn changed_paths(&self) -> Vec<PathBuf> {
        let root = self.root.clone();
        self.refreshed(move |state| {
            let mut paths: Vec<_> = state.scanner.changed().iter().map(|path| root.join(path)).collect();
            paths.sort();
            paths
        })
        .await
    }

    /// Compares one file with its known state, and makes the present state known. Returns `None` if the two are equal,
    /// or if the tree does not cover the file. `recover` finds the change again, until `confirm` is called.
    pub async fn take(&self, path: &Path) -> Option<TreeChange> {
        let path = self.relative(path)?;
        self.with_state(move |State { known, scanner, comparer }| {
            let is_changed = scanner.take_one(known, &path)?;
            known.make_provisional(path.as_os_str());
            let change = comparer.take(known, &path, is_changed);
            if change.is_none() {
                known.confirm(path.as_os_str());
            }
            change
        })
        .await
    }

    /// Call this once the change that `take` returned is stored.
    pub async fn confirm(&self, path: &Path) {
        let Some(path) = self.relative(path) else { return };
        self.with_state(move |state| state.known.confirm(path.as_os_str())).await;
    }

    /// The folders that differed from the known state when `changed_paths` was last called. Each folder comes before
    /// those inside it. They are returned again until `confirm_folders` is called.
    pub async fn folder_changes(&self) -> Vec<FolderChange> {
        let changes = self.with_state(|state| state.scanner.folder_changes(&mut state.known)).await;
        changes.into_iter().map(|change| FolderChange { path: self.root.join(&change.path), ..change }).collect()
    }

    /// Call this once the changes that `folder_changes` returned are stored.
    pub async fn confirm_folders(&self, changes: Vec<FolderChange>) {
        let modes: Vec<_> = changes.iter().filter_map(|it| Some((self.relative(&it.path)?, it.after))).collect();
        self.with_state(move |state| modes.iter().for_each(|(path, mode)| state.known.set_folder(path, *mode))).await;
    }

    /// Lists the paths that undo could not bring back. An ignored file is left out if `leaves_out` is true for it.
    pub async fn inventory(&self, leaves_out: fn(&Path) -> bool) -> Inventory {
        let root = self.root.clone();
        self.refreshed(move |state| Inventory::of(&root, &state.known, &state.scanner, leaves_out)).await
    }

    /// Returns a number for each excluded file, which changes when the file does. The list of these files is as the last
    /// other call saw it.
    pub async fn excluded_versions(&self) -> BTreeMap<PathBuf, u64> {
        let root = self.root.clone();
        let is_excluded = self.rules.classes.is_excluded;
        self.with_state(move |state| {
            let files = state.scanner.noted().excluded.iter().map(|path| root.join(path)).filter(|it| is_excluded(it));
            let version = |path: &Path| path.symlink_metadata().ok().filter(|it| !it.is_dir()).map(|it| stamp(&it));
            files.filter_map(|path| version(&path).map(|version| (path, version))).collect()
        })
        .await
    }

    /// Whether the system reports the tree's changes. If it does not, each call scans the whole tree.
    pub fn has_notifications(&self) -> bool {
        self.has_notifications.load(Ordering::Relaxed)
    }

    /// Returns the files that match, including ignored files that are not in an ignored folder. This tests every file.
    pub async fn files_matching(&self, matches: impl Fn(&Path) -> bool + Send + 'static) -> Vec<PathBuf> {
        let root = self.root.clone();
        self.refreshed(move |State { known, scanner, .. }| {
            let known = known.under(Path::new("")).map(|(path, _)| path);
            let all = known.chain(scanner.changed().iter().map(|path| &**path));
            all.map(|path| root.join(path).components().collect())
                .filter(|path: &PathBuf| matches(path) && path.symlink_metadata().is_ok())
                .collect()
        })
        .await
    }

    /// Whether a file at `path` is inside the root, not ignored and not excluded. This reads nothing from disk, so it
    /// uses the ignore rules that the last other call saw.
    pub fn covers(&self, path: &Path) -> bool {
        self.relative(path).is_some_and(|path| self.rules.covers(&path))
    }

    /// Returns once `changed_paths` is not empty. It is safe to cancel.
    pub async fn wait_for_change(&self) {
        loop {
            let woken = self.wake.notified();
            let look = |state: &mut State| (state.scanner.changed().is_empty(), state.scanner.notification_source());
            let (is_unchanged, source) = self.refreshed(look).await;
            if !is_unchanged {
                return;
            }
            tokio::select! {
                () = woken => {}
                () = until_readable(source) => {}
            }
        }
    }

    /// Stores a note that `recover` returns. The note is one line, and says which commands are running.
    pub fn set_label(&self, label: Option<String>) {
        self.folder.set_label(&label.unwrap_or_default());
    }

    fn new(root: PathBuf, folder: OwnFolder, known: Known, classes: PathClasses) -> Self {
        let rules = Arc::new(Rules::new(&root, folder.part_of(&root), classes));
        let scanner = Scanner::new(&root, rules.clone());
        let comparer = Comparer::new(&root, rules.clone());
        let state = Some(Arc::new(Mutex::new(State { known, scanner, comparer })));
        Self { root, folder, rules, state, wake: Arc::default(), has_notifications: Arc::default() }
    }

    fn state(&self) -> Arc<Mutex<State>> {
        self.state.clone().expect("only a dropped tree has no state")
    }

    fn relative(&self, path: &Path) -> Option<PathBuf> {
        let parts = path.strip_prefix(&self.root).ok()?.components();
        let is_plain = parts.clone().all(|part| matches!(part, Component::Normal(_)));
        (is_plain && path != self.root).then(|| parts.collect())
    }

    async fn refreshed<T: Send + 'static>(&self, work: impl FnOnce(&mut State) -> T + Send + 'static) -> T {
        self.with_state(|state| {
            state.scanner.refresh(&mut state.known);
            work(state)
        })
        .await
    }

    async fn with_state<T: Send + 'static>(&self, work: impl FnOnce(&mut State) -> T + Send + 'static) -> T {
        let state = self.state();
        let wake = self.wake.clone();
        let has_notifications = self.has_notifications.clone();
        blocking(move || {
            let mut state = state.lock();
            let was_watching = state.scanner.is_watching();
            let result = work(&mut state);
            state.known.compact_if_mostly_dead();
            has_notifications.store(state.scanner.is_watching(), Ordering::Relaxed);
            if !state.scanner.changed().is_empty() || was_watching != state.scanner.is_watching() {
                wake.notify_waiters();
            }
            result
        })
        .await
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        // Closing the watches and a large deleted log takes too long for the async thread.
        self.folder.remove();
        let state = self.state.take();
        let _ = std::thread::Builder::new().spawn(move || drop(state));
    }
}

async fn until_readable(source: Option<OwnedFd>) {
    sleep(WAKE_INTERVAL).await;
    // `Receiver` can wait for any descriptor, and unlike `AsyncFd` it needs no unsafe code.
    match source.and_then(|source| Receiver::from_owned_fd_unchecked(source).ok()) {
        Some(source) => drop(source.readable().await),
        None => sleep(POLL_INTERVAL).await,
    }
}
