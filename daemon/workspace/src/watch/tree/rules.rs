//! Decides which paths a tree covers, by git's ignore rules. The scanner loads the rules of each folder that it reads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use parking_lot::RwLock;

use super::stat::{hash, stamp};
use crate::Image;
use crate::git::Repository;

pub const IGNORE_FILE: &str = ".gitignore";
pub const GIT: &str = ".git";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Included,
    /// A rule ignores the path, but git tracks it or something inside it.
    Tracked,
    Ignored,
    /// No change of the rules can include the path.
    Excluded,
}

/// Recognises paths by their names.
#[derive(Clone, Copy)]
pub struct PathClasses {
    /// The tree never reads such a file. The function gets the file's absolute path.
    pub is_excluded: fn(&Path) -> bool,
    /// The inventory lists such a file or folder. The function gets only the name.
    pub is_notable: fn(&Path) -> bool,
}

/// No lock is held during I/O, because the async thread calls `covers`.
pub struct Rules {
    root: PathBuf,
    /// Vantage's own data folder, if it is inside the root.
    data_folder: Option<PathBuf>,
    pub classes: PathClasses,
    global: Gitignore,
    /// The rules of each folder that has an ignore file, with a hash of that file.
    ignore_files: RwLock<BTreeMap<PathBuf, (u64, Gitignore)>>,
    repositories: RwLock<HashMap<PathBuf, Arc<RepositoryRules>>>,
}

struct RepositoryRules {
    /// The stamps of the index and of `info/exclude`.
    version: [Option<u64>; 2],
    exclude: Gitignore,
    /// The paths from the root that git tracks although a rule ignores them, and the folders above those paths.
    tracked: HashSet<PathBuf>,
    /// Git was asked during the present refresh, so it has seen every changed ignore file.
    is_fresh: AtomicBool,
}

impl Status {
    pub fn is_covered(self) -> bool {
        matches!(self, Self::Included | Self::Tracked)
    }
}

impl Rules {
    pub fn new(root: &Path, data_folder: Option<PathBuf>, classes: PathClasses) -> Self {
        let global = GitignoreBuilder::new(".").build_global().0;
        let ignore_files = RwLock::default();
        Self { root: root.into(), data_folder, classes, global, ignore_files, repositories: RwLock::default() }
    }

    pub fn covers(&self, file: &Path) -> bool {
        self.status(file, false).is_covered()
    }

    pub fn status(&self, path: &Path, is_folder: bool) -> Status {
        match path.parent() {
            Some(parent) => self.status_in(self.status(parent, true), path, is_folder),
            None => Status::Included,
        }
    }

    /// The status of `path`, given the status of its folder.
    pub fn status_in(&self, folder: Status, path: &Path, is_folder: bool) -> Status {
        let name = path.file_name().unwrap_or_default();
        if folder == Status::Excluded
            || name == GIT
            || name.as_bytes().starts_with(b".vantage-")
            || self.data_folder.as_deref() == Some(path)
            || !is_folder && (self.classes.is_excluded)(&self.root.join(path))
        {
            return Status::Excluded;
        }
        if folder == Status::Ignored {
            return Status::Ignored;
        }
        let top = self.repository_top(path);
        let repository = top.and_then(|top| Some((top, self.repositories.read().get(top)?.clone())));
        // The rules of an outer repository do not apply inside a submodule.
        let is_in_ignored_folder = folder == Status::Tracked && top != path.parent();
        if !is_in_ignored_folder && !self.matches(path, is_folder, repository.as_ref()) {
            return Status::Included;
        }
        if repository.is_some_and(|(_, rules)| rules.tracked.contains(path)) {
            Status::Tracked
        } else {
            Status::Ignored
        }
    }

    /// The top folder of the nearest repository above `path`.
    pub fn repository_top<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let repositories = self.repositories.read();
        path.ancestors().skip(1).find(|folder| repositories.contains_key(*folder))
    }

    /// Starts a refresh. Returns the top folder of each repository in which git's own files have changed what is covered.
    pub fn check_repositories(&self) -> Vec<PathBuf> {
        let repositories = self.repositories.read().clone();
        let has_changed = |top: &Path, old: &RepositoryRules| {
            old.is_fresh.store(false, Ordering::Relaxed);
            if version(Repository::at(&self.root.join(top)).as_ref()) == old.version {
                return false;
            }
            let new = self.load_repository(top);
            new.version[1] != old.version[1] || new.tracked != old.tracked
        };
        repositories.into_iter().filter(|(top, old)| has_changed(top, old)).map(|(top, _)| top).collect()
    }

    /// Loads the rules of a folder that exists.
    pub fn load_folder(&self, folder: &Path, has_ignore_file: bool, has_git: bool) {
        let is_known_repository = self.repositories.read().contains_key(folder);
        if has_git && !is_known_repository {
            self.load_repository(folder);
        } else if !has_git && is_known_repository {
            self.repositories.write().remove(folder);
        }
        let file = folder.join(IGNORE_FILE);
        let text = if has_ignore_file { read_rules(&self.root.join(&file)) } else { None };
        if text.as_ref().map(hash) == self.ignore_files.read().get(folder).map(|(hash, _)| *hash) {
            return;
        }
        match text.map(|text| (hash(&text), parse(&text))) {
            Some(rules) => self.ignore_files.write().insert(folder.into(), rules),
            None => self.ignore_files.write().remove(folder),
        };
        // The new rules may match tracked files.
        if let Some(top) = self.repository_top(&file) {
            let is_fresh = self.repositories.read().get(top).is_some_and(|it| it.is_fresh.load(Ordering::Relaxed));
            if !is_fresh {
                self.load_repository(top);
            }
        }
    }

    /// Drops the rules at and under a path at which there is no folder now.
    pub fn forget_folder(&self, path: &Path) {
        self.repositories.write().retain(|top, _| !top.starts_with(path));
        let mut ignore_files = self.ignore_files.write();
        let from = ignore_files.range(path.to_owned()..).map(|(folder, _)| folder);
        let gone: Vec<_> = from.take_while(|folder| folder.starts_with(path)).cloned().collect();
        for folder in gone {
            ignore_files.remove(&folder);
        }
    }

    /// The nearest rule that matches decides.
    fn matches(&self, path: &Path, is_folder: bool, repository: Option<&(&Path, Arc<RepositoryRules>)>) -> bool {
        let decide = |rules: &Gitignore, folder: &Path| match rules.matched(path.strip_prefix(folder).ok()?, is_folder)
        {
            Match::None => None,
            found => Some(found.is_ignore()),
        };
        let ignore_files = self.ignore_files.read();
        for folder in path.ancestors().skip(1) {
            if let Some(is_ignored) = ignore_files.get(folder).and_then(|(_, rules)| decide(rules, folder)) {
                return is_ignored;
            }
            if let Some((top, rules)) = repository.filter(|(top, _)| *top == folder) {
                return decide(&rules.exclude, top).or_else(|| decide(&self.global, top)).unwrap_or(false);
            }
        }
        false
    }

    fn load_repository(&self, top: &Path) -> Arc<RepositoryRules> {
        let repository = Repository::at(&self.root.join(top));
        let version = version(repository.as_ref());
        let exclude = repository.as_ref().and_then(|it| read_rules(&exclude_file(it).canonicalize().ok()?));
        let mut tracked = HashSet::new();
        for file in repository.iter().flat_map(Repository::tracked_but_ignored) {
            tracked.extend(top.join(file).ancestors().map(PathBuf::from));
        }
        let exclude = parse(&exclude.unwrap_or_default());
        let rules = Arc::new(RepositoryRules { version, exclude, tracked, is_fresh: true.into() });
        self.repositories.write().insert(top.into(), rules.clone());
        rules
    }
}

fn version(repository: Option<&Repository>) -> [Option<u64>; 2] {
    let Some(repository) = repository else { return [None; 2] };
    [repository.git_folder.join("index"), exclude_file(repository)].map(|file| Some(stamp(&file.metadata().ok()?)))
}

fn exclude_file(repository: &Repository) -> PathBuf {
    repository.common_folder().join("info/exclude")
}

/// Like git, this does not follow a link.
fn read_rules(file: &Path) -> Option<String> {
    let image = Image::read(file).ok()?.filter(|image| !image.mode.is_link())?;
    Some(String::from_utf8_lossy(&image.bytes).trim_start_matches('\u{feff}').into())
}

fn parse(text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    for line in text.lines() {
        // Git also skips a pattern that is not valid.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
