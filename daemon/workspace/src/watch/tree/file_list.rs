//! Lists the regular files that git does not ignore, and says which of them have changed. Unlike a `Tree`, it keeps no
//! content. Paths are from the root, and a path that is not UTF-8 is left out. So is another worktree of the same
//! repository. Everything here blocks.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Bound;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use ignore::gitignore::gitconfig_excludes_path;

use super::inotify::Inotify;
use super::rules::{GIT, IGNORE_FILE, PathClasses, Rules, Status};
use super::stat::{Stat, metadata, stamp};
use crate::git::Repository;

pub struct FileList {
    root: PathBuf,
    /// `None` before the first refresh, and while there is no root.
    root_inode: Option<u64>,
    rules: Rules,
    /// `None` if every refresh has to scan the whole tree.
    inotify: Option<Inotify>,
    files: BTreeMap<Box<str>, Listed>,
    /// The files that have another name. A write through that name causes no notification for these.
    hard_linked: BTreeSet<PathBuf>,
    other_worktrees: HashSet<PathBuf>,
    /// The stamp of the user's global ignore file when `rules` was made.
    global_rules: Option<u64>,
    /// The number of refreshes so far.
    refreshes: u32,
}

struct Listed {
    stamp: u64,
    size: u64,
    /// A write could have left the stamp as it is, and no notification would tell.
    is_uncertain: bool,
    /// The last refresh that found the file.
    seen_in: u32,
}

impl FileList {
    /// `root` is canonical. `is_excluded` gets a file's absolute path. The list is empty until the first refresh.
    pub fn new(root: &Path, is_excluded: fn(&Path) -> bool) -> Self {
        let rules = Rules::new(root, None, PathClasses { is_excluded, is_notable: |_| false });
        let inotify = Inotify::new();
        Self {
            root: root.into(),
            root_inode: None,
            rules,
            inotify,
            files: BTreeMap::new(),
            hard_linked: BTreeSet::new(),
            other_worktrees: HashSet::new(),
            global_rules: global_rules_stamp(),
            refreshes: 0,
        }
    }

    /// Returns the files that were added, changed or removed since the last call. Every write that finished before this
    /// call is included. Returns `None` as soon as there are more files than `limit`, and the list is then incomplete.
    pub fn refresh(&mut self, limit: usize) -> Option<Vec<String>> {
        self.refreshes = self.refreshes.wrapping_add(1);
        let notified = self.inotify.as_mut().map(Inotify::read).unwrap_or_default();
        let mut tops: BTreeSet<_> = self.rules.check_repositories().into_iter().collect();
        tops.append(&mut self.hard_linked);
        let global_rules = global_rules_stamp();
        if std::mem::replace(&mut self.global_rules, global_rules) != global_rules {
            self.rules = Rules::new(&self.root, None, self.rules.classes);
            tops.insert(PathBuf::new());
        }
        let root_inode = self.root.symlink_metadata().ok().map(|found| found.ino());
        if std::mem::replace(&mut self.root_inode, root_inode) != root_inode || self.inotify.is_none() {
            tops.insert(PathBuf::new());
        }
        let notifications_were_lost = notified.contains_key(Path::new(""));
        if notifications_were_lost {
            self.files.values_mut().for_each(|file| file.is_uncertain = true);
        }
        for path in notified.keys() {
            let changes_rules = path.ends_with(IGNORE_FILE) || path.ends_with(GIT);
            tops.insert(path.parent().filter(|_| changes_rules).unwrap_or(path).into());
            if let Some(file) = path.to_str().and_then(|path| self.files.get_mut(path)) {
                file.is_uncertain = true;
            }
        }
        let mut changed = Vec::new();
        let mut last_scanned: Option<&Path> = None;
        for top in &tops {
            if last_scanned.is_none_or(|scanned| !top.starts_with(scanned)) {
                self.scan(top, limit, &mut changed)?;
                self.remove_unseen(top, &mut changed);
                last_scanned = Some(top);
            }
        }
        let watches: HashSet<_> = notified.iter().filter_map(|(path, watch)| watch.zip(path.parent())).collect();
        for (watch, folder) in watches {
            let exists = metadata(&self.root, folder).is_ok_and(|found| found.is_some_and(|found| found.is_dir()));
            if !(exists && self.rules.status(folder, true).is_covered())
                && let Some(inotify) = &mut self.inotify
            {
                inotify.unwatch(watch, folder);
            }
        }
        Some(changed)
    }

    /// Whether the system reports changes. If it does not, each refresh scans the whole tree.
    pub fn has_notifications(&self) -> bool {
        self.inotify.is_some()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(|path| &**path)
    }

    /// Returns `None` if the file is not in the list.
    pub fn size(&self, path: &str) -> Option<u64> {
        self.files.get(path).map(|file| file.size)
    }

    /// Whether a file at `path` would be in the list.
    pub fn covers(&self, path: &str) -> bool {
        let path = Path::new(path);
        path.components().all(|part| matches!(part, Component::Normal(_)))
            && self.rules.covers(path)
            && !self.is_in_other_worktree(path)
    }

    fn is_in_other_worktree(&self, path: &Path) -> bool {
        path.ancestors().skip(1).any(|folder| self.other_worktrees.contains(folder))
    }

    /// Looks at everything at and under `top`.
    fn scan(&mut self, top: &Path, limit: usize, changed: &mut Vec<String>) -> Option<()> {
        self.other_worktrees.retain(|folder| !folder.starts_with(top));
        let found = metadata(&self.root, top).ok().flatten().filter(|_| !self.is_in_other_worktree(top));
        let mut folders = Vec::new();
        if found.as_ref().is_some_and(|found| found.is_dir()) {
            folders.push((top.to_owned(), self.rules.status(top, true)));
        } else {
            self.rules.forget_folder(top);
            if let Some(found) = found.filter(|_| self.rules.covers(top)) {
                self.check_file(top, &found, changed);
            }
        }
        while let Some((folder, status)) = folders.pop() {
            if status.is_covered() {
                self.scan_folder(&folder, status, &mut folders, changed);
            }
            if self.files.len() > limit {
                return None;
            }
        }
        Some(())
    }

    fn scan_folder(
        &mut self,
        folder: &Path,
        status: Status,
        subfolders: &mut Vec<(PathBuf, Status)>,
        changed: &mut Vec<String>,
    ) {
        // The folder is watched before it is read, so that no new file is missed.
        self.inotify.take_if(|inotify| !inotify.watch(&self.root, folder));
        let children = self.root.join(folder).read_dir().into_iter().flatten().flatten();
        let children: Vec<_> = children.map(|child| (child.file_name(), child)).collect();
        let has = |wanted: &str| children.iter().any(|(name, _)| name == wanted);
        let repository = |folder: &Path| Repository::at(folder)?.shared_folder();
        let is_same_repository =
            || repository(&self.root.join(folder)).is_some_and(|it| Some(it) == repository(&self.root));
        if has(GIT) && folder != Path::new("") && is_same_repository() {
            self.other_worktrees.insert(folder.into());
            return;
        }
        self.rules.load_folder(folder, has(IGNORE_FILE), has(GIT));
        for (name, child) in children {
            let Ok(kind) = child.file_type() else { continue };
            let path = folder.join(name);
            let status = self.rules.status_in(status, &path, kind.is_dir());
            if kind.is_dir() {
                subfolders.push((path, status));
            } else if status.is_covered()
                && let Ok(found) = child.metadata()
            {
                self.check_file(&path, &found, changed);
            }
        }
    }

    fn check_file(&mut self, path: &Path, found: &std::fs::Metadata, changed: &mut Vec<String>) {
        let Some((path, stat)) = path.to_str().zip(Stat::of(found)).filter(|_| found.is_file()) else { return };
        self.hard_linked.extend((found.nlink() > 1).then(|| path.into()));
        let is_uncertain = stat.is_racy && self.inotify.is_none();
        let listed = Listed { stamp: stat.stamp, size: stat.size, is_uncertain, seen_in: self.refreshes };
        if self.files.insert(path.into(), listed).is_none_or(|old| old.is_uncertain || old.stamp != stat.stamp) {
            changed.push(path.into());
        }
    }

    /// Removes the files at and under `top` that this refresh has not found.
    fn remove_unseen(&mut self, top: &Path, changed: &mut Vec<String>) {
        let Some(top) = top.to_str() else { return };
        let prefix = if top.is_empty() { String::new() } else { format!("{top}/") };
        let from = self.files.range::<str, _>((Bound::Included(&*prefix), Bound::Unbounded));
        let files = from.take_while(|(path, _)| path.starts_with(&prefix)).chain(self.files.get_key_value(top));
        let unseen = files.filter(|(_, file)| file.seen_in != self.refreshes);
        for path in unseen.map(|(path, _)| path.to_string()).collect::<Vec<_>>() {
            self.files.remove(&*path);
            changed.push(path);
        }
    }
}

fn global_rules_stamp() -> Option<u64> {
    Some(stamp(&gitconfig_excludes_path()?.metadata().ok()?))
}
