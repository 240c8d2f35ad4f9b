//! Finds the files that may differ from their known state, and keeps the entries for ignored paths up to date.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs::{DirEntry, FileType};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::folder_changes::{self, FolderChange};
use super::inotify::Inotify;
use super::inventory::Noted;
use super::known::{Known, folder_key};
use super::log::Kind;
use super::rules::{GIT, IGNORE_FILE, Rules, Status};
use super::stat::{Stat, metadata};
use crate::Image;

pub struct Scanner {
    root: PathBuf,
    /// `None` while there is no root.
    root_inode: Option<u64>,
    rules: Arc<Rules>,
    /// `None` if every refresh has to scan the whole tree.
    inotify: Option<Inotify>,
    /// The files that may differ from their known state.
    changed: BTreeSet<OsString>,
    /// The folders that may differ from their known state.
    changed_folders: BTreeSet<PathBuf>,
    noted: Noted,
    /// When the whole known state was last made current.
    known_since: SystemTime,
    /// A scan stops when `changed` has more files than this.
    file_limit: usize,
}

/// A folder that a scan has yet to read.
struct Folder {
    path: PathBuf,
    status: Status,
    /// This folder or one above it was ignored, so a file without an entry need not be new.
    was_ignored: bool,
}

impl Scanner {
    pub fn new(root: &Path, rules: Arc<Rules>) -> Self {
        Self {
            root: root.into(),
            root_inode: inode(root),
            rules,
            inotify: Inotify::new(),
            changed: BTreeSet::new(),
            changed_folders: BTreeSet::new(),
            noted: Noted::default(),
            known_since: UNIX_EPOCH,
            file_limit: usize::MAX,
        }
    }

    /// Returns false if the scan stopped because more than `file_limit` files are not known.
    pub fn first_scan(&mut self, known: &mut Known, file_limit: usize) -> bool {
        self.file_limit = file_limit;
        self.scan(known, Path::new(""));
        self.file_limit = usize::MAX;
        self.changed.len() <= file_limit
    }

    /// Brings `changed` up to date.
    pub fn refresh(&mut self, known: &mut Known) {
        let mut notified = self.inotify.as_mut().map(Inotify::read).unwrap_or_default();
        let mut tops: BTreeSet<_> = self.rules.check_repositories().into_iter().collect();
        let root_inode = inode(&self.root);
        if std::mem::replace(&mut self.root_inode, root_inode) != root_inode || !self.is_watching() {
            tops.insert(PathBuf::new());
        }
        for path in notified.keys() {
            let changes_rules = path.ends_with(IGNORE_FILE) || path.ends_with(GIT);
            tops.insert(path.parent().filter(|_| changes_rules).unwrap_or(path).into());
            // A scan drops the file again if it is ignored by now and has not changed.
            if known.file(path.as_os_str()).is_some() {
                self.changed.insert(path.into());
            }
        }
        let mut last_scanned: Option<&Path> = None;
        for top in &tops {
            if last_scanned.is_none_or(|scanned| !top.starts_with(scanned)) {
                self.scan(known, top);
                last_scanned = Some(top);
            }
        }
        // One notification of each watch is enough to find the watches on folders that have left the tree.
        let mut watches = HashSet::new();
        notified.retain(|_, watch| watch.is_some_and(|watch| watches.insert(watch)));
        for (path, watch) in &notified {
            if let Some((watch, folder)) = watch.zip(path.parent())
                && !self.is_covered_folder(folder)
                && let Some(inotify) = &mut self.inotify
            {
                inotify.unwatch(watch, folder);
            }
        }
    }

    pub fn changed(&self) -> &BTreeSet<OsString> {
        &self.changed
    }

    pub fn noted(&self) -> &Noted {
        &self.noted
    }

    /// The caller makes the present state of these files known.
    pub fn take_changed(&mut self) -> BTreeSet<OsString> {
        self.known_since = SystemTime::now();
        std::mem::take(&mut self.changed)
    }

    /// The folders that differ from their known state. Each folder comes before those inside it.
    pub fn folder_changes(&mut self, known: &mut Known) -> Vec<FolderChange> {
        folder_changes::find(&self.root, &self.rules, known, &mut self.changed_folders)
    }

    /// Makes the present state of every folder known.
    pub fn forget_folder_changes(&mut self, known: &mut Known) {
        for change in self.folder_changes(known) {
            known.set_folder(&change.path, change.after);
        }
        self.changed_folders.clear();
    }

    /// Removes one file from `changed`, and returns whether it was there. Returns `None` if the file is not covered.
    pub fn take_one(&mut self, known: &mut Known, path: &Path) -> Option<bool> {
        let key = path.as_os_str();
        if self.is_watching() {
            self.refresh(known);
        } else if !self.changed.contains(key) {
            // A scan of the whole tree for each file would be too slow. A folder that is ignored, or that was ignored, has
            // to be scanned as a whole.
            let ignored_folder = path.ancestors().skip(1).find(|folder| known.get(&folder_key(folder)).is_some());
            self.scan(known, ignored_folder.unwrap_or(path));
        }
        // A known file that is gone was deleted, whatever the rules say now.
        (known.file(key).is_some() || self.rules.covers(path)).then(|| self.changed.remove(key))
    }

    pub fn is_watching(&self) -> bool {
        self.inotify.is_some()
    }

    pub fn notification_source(&self) -> Option<OwnedFd> {
        self.inotify.as_ref()?.source()
    }

    #[cfg(test)]
    pub fn stop_watching(&mut self) {
        self.inotify = None;
    }

    /// Looks at everything at and under `top`.
    fn scan(&mut self, known: &mut Known, top: &Path) {
        let found = metadata(&self.root, top).ok().flatten();
        let is_folder = found.as_ref().is_some_and(|found| found.is_dir());
        let is_in_covered_folder = top.parent().is_none_or(|folder| self.rules.status(folder, true).is_covered());
        let mut seen = HashSet::new();
        self.noted.forget(top);
        self.changed_folders.extend(known.folders_under(top).cloned());
        if !is_folder {
            self.rules.forget_folder(top);
        }
        if let Some(found) = found.filter(|_| is_in_covered_folder) {
            let status = self.rules.status(top, is_folder);
            self.note(top, status, found.file_type());
            let was_ignored = is_in_ignored_folder(known, top);
            if is_folder {
                self.scan_folders(known, Folder { path: top.into(), status, was_ignored }, &mut seen);
            } else if let Some(stat) = Stat::of(&found) {
                self.check_file(known, top, status, was_ignored, || Some(stat));
                seen.insert(top.into());
            }
        }
        if self.changed.len() <= self.file_limit {
            self.check_unseen(known, top, &seen);
        }
    }

    fn scan_folders(&mut self, known: &mut Known, top: Folder, seen: &mut HashSet<OsString>) {
        let mut folders = vec![top];
        while let Some(folder) = folders.pop().filter(|_| self.changed.len() <= self.file_limit) {
            if folder.status == Status::Excluded {
                continue;
            }
            let key = folder_key(&folder.path);
            let was_ignored = folder.was_ignored || known.get(&key).is_some();
            if folder.status.is_covered() && !key.is_empty() {
                self.check_folder(known, &folder.path, was_ignored);
            }
            // The content of a folder that cannot be read is as unknown as that of an ignored folder.
            let Some(children) = folder.status.is_covered().then(|| self.read_folder(&folder.path).ok()).flatten()
            else {
                known.set_ignored(&key);
                seen.insert(key);
                continue;
            };
            for (name, child) in children {
                let Ok(kind) = child.file_type() else { continue };
                let path = folder.path.join(name);
                let status = self.rules.status_in(folder.status, &path, kind.is_dir());
                self.note(&path, status, kind);
                if kind.is_dir() {
                    folders.push(Folder { path, status, was_ignored });
                } else if kind.is_file() || kind.is_symlink() {
                    self.check_file(known, &path, status, was_ignored, || Stat::of(&child.metadata().ok()?));
                    seen.insert(path.into());
                }
            }
        }
    }

    /// Watches the folder before reading it, so that no new file is missed. Also loads the folder's rules.
    fn read_folder(&mut self, folder: &Path) -> io::Result<Vec<(OsString, DirEntry)>> {
        self.inotify.take_if(|inotify| !inotify.watch(&self.root, folder));
        let children = self.root.join(folder).read_dir()?.map(|child| child.map(|child| (child.file_name(), child)));
        let children: Vec<_> = children.collect::<io::Result<_>>()?;
        let has = |wanted: &str| children.iter().any(|(name, _)| name == wanted);
        self.rules.load_folder(folder, has(IGNORE_FILE), has(GIT));
        Ok(children)
    }

    fn note(&mut self, path: &Path, status: Status, kind: FileType) {
        if status == Status::Excluded || kind.is_socket() {
            self.noted.excluded.insert(path.into());
        }
        if path.file_name().is_some_and(|name| (self.rules.classes.is_notable)(Path::new(name))) {
            self.noted.notable.insert(path.into());
        }
    }

    fn check_folder(&mut self, known: &mut Known, path: &Path, was_ignored: bool) {
        // A folder that is no longer ignored is not new.
        if was_ignored && known.folder_mode(path).is_none() {
            known.set_folder(path, folder_changes::present_mode(&self.root, path).unwrap_or_default());
        }
        self.changed_folders.insert(path.into());
    }

    fn check_file(
        &mut self,
        known: &mut Known,
        path: &Path,
        status: Status,
        folder_was_ignored: bool,
        stat: impl FnOnce() -> Option<Stat>,
    ) {
        let key = path.as_os_str();
        if !status.is_covered() {
            if status == Status::Ignored && self.differs_from_known(known, path) {
                self.changed.insert(key.into());
                return;
            }
            self.changed.remove(key);
            return if status == Status::Ignored { known.set_ignored(key) } else { known.remove(key) };
        }
        match known.get(key) {
            None if !folder_was_ignored => {}
            Some(_) if self.changed.contains(key) => {}
            Some(entry) if entry.kind != Kind::Ignored => {
                if let Some(stat) = stat().filter(|stat| stat.stamp == entry.stamp) {
                    if !entry.is_racy || !entry.has_content() {
                        return;
                    }
                    let present = Image::read(&self.root.join(path)).ok().flatten();
                    if present.is_some() && present == known.image(&entry).ok() {
                        return known.set_stamp(key, &stat);
                    }
                }
            }
            _ => {
                let Some(mut stat) = stat() else { return known.remove(key) };
                // The file counts as unchanged only if it is older than the known state.
                stat.is_racy = stat.may_have_changed_since(self.known_since);
                known.set(key, Kind::WasIgnored, &stat, &[]);
            }
        }
        self.changed.insert(key.into());
    }

    /// Handles the paths at and under `top` that were known or changed, and that the scan did not come to.
    fn check_unseen(&mut self, known: &mut Known, top: &Path, seen: &HashSet<OsString>) {
        let prefix = folder_key(top);
        let is_under = |path: &&OsString| path.as_encoded_bytes().starts_with(prefix.as_encoded_bytes());
        let changed = self.changed.range(prefix.clone()..).take_while(is_under).map(OsString::as_os_str);
        let paths = known.under(top).map(|(path, _)| path).chain(changed).chain([top.as_os_str()]);
        let unseen: BTreeSet<OsString> = paths.filter(|path| !seen.contains(*path)).map(Into::into).collect();
        for path in unseen {
            let file = Path::new(&path);
            if known.file(&path).is_some() && (!self.is_hidden(known, file) || self.differs_from_known(known, file)) {
                self.changed.insert(path);
            } else {
                known.remove(&path);
                self.changed.remove(&path);
            }
        }
    }

    /// A command may both change a file and have it ignored. That last change is still reported.
    fn differs_from_known(&self, known: &Known, path: &Path) -> bool {
        let entry = known.file(path.as_os_str()).filter(|entry| entry.has_content());
        entry.is_some_and(|entry| Stat::of_file(&self.root, path).is_some_and(|stat| stat.stamp != entry.stamp))
    }

    /// Whether a file may still exist in a folder that is ignored or cannot be read.
    fn is_hidden(&self, known: &Known, file: &Path) -> bool {
        let is_gone = || metadata(&self.root, file).is_ok_and(|found| found.is_none_or(|it| Stat::of(&it).is_none()));
        (is_in_ignored_folder(known, file) || !self.rules.covers(file)) && !is_gone()
    }

    fn is_covered_folder(&self, folder: &Path) -> bool {
        let exists = metadata(&self.root, folder).is_ok_and(|found| found.is_some_and(|found| found.is_dir()));
        exists && self.rules.status(folder, true).is_covered()
    }
}

/// Whether the last scan found a folder above `path` to be ignored or unreadable.
fn is_in_ignored_folder(known: &Known, path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| known.get(&folder_key(folder)).is_some())
}

fn inode(root: &Path) -> Option<u64> {
    Some(root.symlink_metadata().ok()?.ino())
}
