//! File system notifications for the folders that git does not ignore. All paths here are relative to the root.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};
use notify::{Config, ErrorKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher, WatcherKind};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::status::GitFiles;

/// All of a user's programs share one limit on watches, so one workspace must not use them all.
const FOLDER_LIMIT: usize = 65_536;
const LIMIT_VARIABLE: &str = "VANTAGE_WATCH_LIMIT";

/// The path in the notification that git's index has changed.
pub const INDEX: &str = ".git";

/// The paths at which something changed. The empty path means that the watches must be set up again, because
/// notifications were lost, the root was replaced, or the repository's own ignore rules have changed.
pub type Notifications = UnboundedReceiver<PathBuf>;

pub struct Folders {
    root: PathBuf,
    watcher: RecommendedWatcher,
    ignore: Vec<IncrementalIgnore>,
    /// Files that git tracks although a rule ignores them.
    tracked_ignored: HashSet<PathBuf>,
}

impl Folders {
    /// An error from any method of this type says why the workspace has to be polled.
    pub fn watch(
        root: PathBuf,
        git: Option<GitFiles>,
        tracked_ignored: HashSet<PathBuf>,
    ) -> Result<(Self, Notifications), String> {
        let outer_folders = git.iter().flat_map(|git| [&git.index, &git.exclude]).chain([&root]);
        let outer_folders: Vec<_> = outer_folders.filter_map(|path| path.parent().map(Path::to_owned)).collect();
        let (sender, notifications) = unbounded_channel();
        let top = root.clone();
        let forward = move |event: notify::Result<notify::Event>| {
            let paths =
                event.ok().filter(|event| !event.need_rescan()).map_or_else(|| vec![top.clone()], |it| it.paths);
            let notifications = paths.iter().filter_map(|path| match &git {
                Some(git) if *path == git.index => Some(Path::new(INDEX)),
                Some(git) if *path == git.exclude => Some(Path::new("")),
                _ => path.strip_prefix(&top).ok(),
            });
            for path in notifications {
                let _ = sender.send(path.to_owned());
            }
        };
        let config = Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
        let mut watcher = RecommendedWatcher::new(forward, config).map_err(refused)?;
        if !watches_each_folder() {
            watcher.watch(&root, RecursiveMode::Recursive).map_err(refused)?;
        }
        let mut folders = Self { ignore: Vec::new(), root, watcher, tracked_ignored };
        if watches_each_folder() {
            outer_folders.iter().try_for_each(|folder| folders.add(folder))?;
        }
        folders.follow(&[PathBuf::new()])?;
        Ok((folders, notifications))
    }

    /// Whether git would care about a change at `path`.
    pub fn is_relevant(&mut self, path: &Path) -> bool {
        let is_folder = is_folder(&self.root.join(path));
        let ignored = self.ignore.iter_mut().any(|rules| rules.matched(path, is_folder).is_ignore());
        path == Path::new(INDEX)
            || !path.iter().any(|name| name == ".git") && (!ignored || self.tracked_ignored.contains(path))
    }

    /// Records the files that git now tracks although a rule ignores them, and returns the new ones.
    pub fn set_tracked_ignored(&mut self, tracked_ignored: HashSet<PathBuf>) -> Vec<PathBuf> {
        let before = std::mem::replace(&mut self.tracked_ignored, tracked_ignored);
        self.tracked_ignored.difference(&before).cloned().collect()
    }

    /// Watches the folders that are new, or no longer ignored, after changes at `paths`.
    pub fn follow(&mut self, paths: &[PathBuf]) -> Result<(), String> {
        if paths.iter().any(|path| path.as_os_str().is_empty() || path.ends_with(".gitignore")) {
            self.ignore = walk(&self.root).build_matchers();
            let tracked_ignored: HashSet<_> =
                self.tracked_ignored.iter().filter_map(|file| Some(self.root.join(file.parent()?))).collect();
            tracked_ignored.iter().try_for_each(|folder| self.add(folder))?;
            return self.add_tree(&self.root.clone());
        }
        paths.iter().try_for_each(|path| match path.parent().filter(|_| self.tracked_ignored.contains(path)) {
            Some(folder) if watches_each_folder() && folder != Path::new("") => self.add(&self.root.join(folder)),
            _ => self.add_tree(&self.root.join(path)),
        })
    }

    fn add_tree(&mut self, top: &Path) -> Result<(), String> {
        if !watches_each_folder() || !is_folder(top) {
            return Ok(());
        }
        let limit = folder_limit();
        let folders = walk(top).build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_dir()));
        for (count, folder) in folders.enumerate() {
            if count >= limit {
                return Err(format!("it has over {limit} folders. Ignore some in git, or raise {LIMIT_VARIABLE}"));
            }
            self.add(folder.path())?;
        }
        Ok(())
    }

    fn add(&mut self, folder: &Path) -> Result<(), String> {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => Err(refused(error)),
            // A folder that is gone, or that this user may not read, needs no watch.
            _ => Ok(()),
        }
    }
}

/// The most folders that one workspace may watch.
pub fn folder_limit() -> usize {
    std::env::var(LIMIT_VARIABLE).ok().and_then(|limit| limit.parse().ok()).unwrap_or(FOLDER_LIMIT)
}

/// A walk by git's rules, which stays out of other repositories.
pub fn walk(top: &Path) -> WalkBuilder {
    let mut builder = WalkBuilder::new(top);
    builder.hidden(false).ignore(false).current_dir(top);
    // Ignore rules from the folders above a repository do not apply inside it.
    builder.require_git(top.ancestors().any(|folder| folder.join(".git").exists())).filter_entry(|entry| {
        let is_repository = entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.path().join(".git").exists();
        entry.file_name() != ".git" && !is_repository
    });
    builder
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Inotify needs a watch for each folder. Other systems watch a whole tree with one.
fn watches_each_folder() -> bool {
    RecommendedWatcher::kind() == WatcherKind::Inotify
}

fn refused(error: notify::Error) -> String {
    format!("the system refused a watch ({error}). On Linux, raise the fs.inotify.max_user_* limits")
}
