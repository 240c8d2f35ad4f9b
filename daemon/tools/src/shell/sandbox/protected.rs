//! Finds the paths in the workspace that a confined command may not change: those that undo could not bring back, and
//! those from which another program would run code.

use std::collections::{BTreeSet, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use vantage_agent::RunContext;
use vantage_workspace::git::Repository;
use vantage_workspace::git::worktree::first_origin_of;
use vantage_workspace::sandbox::{Layout, Mount};
use vantage_workspace::watch::Inventory;

use super::held::{CodePaths, Guard};
use super::{Request, Survey, build_output, configured_paths};

/// Bubblewrap's time grows with the square of the number of mounts. This many take about a third of a second.
pub const MOST_PROTECTED: usize = 400;
/// A folder that holds only ignored paths is protected as a whole if it has more than this many.
const FEW_PATHS: usize = 16;
/// A folder with more entries than this is not checked for changes, and so does not stay writable.
const MOST_CHECKED_ENTRIES: usize = 5000;
/// A file's time can be behind the clock by one tick of the kernel.
const TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Protection {
    /// The time of the conversation's first writing command, and the folders that were ignored then.
    first_seen: Option<(SystemTime, HashSet<PathBuf>)>,
    /// The paths without a copy that the conversation's own commands have made. They stay writable while nobody else
    /// changes them, so that a test can run twice.
    own_paths: BTreeSet<PathBuf>,
    /// When the last command that could write ended.
    last_end: Option<SystemTime>,
    /// The folders of git hooks, and the version of git's settings that named them.
    hooks: Option<(Option<u64>, Vec<PathBuf>)>,
}

impl Protection {
    /// Makes the protected paths read-only, and returns the guard for what mounts cannot protect.
    pub(super) fn apply(&mut self, request: &Request, survey: &Survey, layout: &mut Layout) -> Guard {
        let Request { run_context, folder, .. } = request;
        let Survey { inventory, .. } = survey;
        let root = run_context.workspace.root();
        let mut without_undo = self.without_undo(run_context, inventory);
        if request.may_lack_undo {
            without_undo.truncate(MOST_PROTECTED);
        }
        for modules in without_undo.iter().filter(|path| path.ends_with("node_modules") && !path.is_symlink()) {
            if modules.parent().is_some_and(|package| folder.starts_with(package)) || without_undo.len() < FEW_PATHS {
                build_output::node_caches(modules).into_iter().for_each(|cache| layout.set(cache, Mount::Writable));
            }
        }
        let code_paths = CodePaths::new(root, self.hook_folders(run_context));
        let runs_code = code_paths.existing(inventory);
        let mut links = Vec::new();
        let own_files = [root.join(".vantage")];
        let excluded = inventory.excluded.iter().filter(|path| !self.own_paths.contains(*path));
        for path in without_undo.iter().chain(&runs_code).chain(excluded).chain(&own_files) {
            if let Ok(target) = path.read_link() {
                layout.pin(path.clone());
                links.push((path.clone(), target));
            }
            layout.set(path.clone(), Mount::Frozen);
        }
        // A change to the target of such a link has the same effect as a change to the link.
        let targets = runs_code.iter().filter_map(|path| path.canonicalize().ok());
        for target in targets.filter(|target| target.starts_with(root) && target != root) {
            layout.set(target, Mount::Frozen);
        }
        Guard::new(request, survey.files.clone().ok(), code_paths, runs_code, links)
    }

    /// Returns the paths that undo could not bring back and that no setting makes writable. The folders come first.
    pub fn without_undo(&mut self, run_context: &RunContext, inventory: &Inventory) -> Vec<PathBuf> {
        let last_end = self.last_end;
        self.own_paths.retain(|path| last_end.is_some_and(|end| is_unchanged_since(path, end)));
        let writable = configured_paths(run_context, &run_context.settings.shell.writable);
        let mut paths = self.not_rebuildable(inventory);
        paths.retain(|path| {
            !path.ancestors().any(|path| self.own_paths.contains(path))
                && !writable.iter().any(|it| path.starts_with(it))
        });
        paths
    }

    /// Whether one of the conversation's commands has made the path, and nobody else has changed it since.
    pub fn is_own(&self, path: &Path) -> bool {
        self.own_paths.contains(path) && self.last_end.is_some_and(|end| is_unchanged_since(path, end))
    }

    /// Call this when a foreground command has ended.
    pub fn note_end(&mut self, inventory: &Inventory, began: SystemTime, has_other_author: impl Fn(&Path) -> bool) {
        let secrets = inventory.excluded.iter().filter(|path| vantage_policy::is_secret(path) && path.is_file());
        let paths = self.not_rebuildable(inventory).into_iter().chain(secrets.cloned());
        let new_paths: Vec<_> = paths.filter(|path| is_made_since(path, began) && !has_other_author(path)).collect();
        self.own_paths.extend(new_paths);
        self.last_end = Some(SystemTime::now());
    }

    fn not_rebuildable(&mut self, inventory: &Inventory) -> Vec<PathBuf> {
        let Inventory { ignored_files, ignored_folders, folders_of_ignored, without_copy, hard_linked, .. } = inventory;
        let (first_time, ignored_at_first) = &*self.first_seen.get_or_insert_with(|| {
            (SystemTime::now(), ignored_folders.iter().chain(folders_of_ignored).cloned().collect())
        });
        // A command must not get at the user's files by adding their folder to `.gitignore`.
        let is_build_folder = |folder: &Path| {
            build_output::is_folder(folder)
                && (ignored_at_first.contains(folder) || created(folder).is_none_or(|time| time + TICK >= *first_time))
        };
        let ignored = || ignored_folders.iter().chain(ignored_files);
        let is_crowded =
            |folder: &Path| ignored().filter(|path| path.parent() == Some(folder)).nth(FEW_PATHS).is_some();
        let whole_folders: BTreeSet<&Path> = (folders_of_ignored.iter().map(PathBuf::as_path))
            .filter(|folder| is_build_folder(folder) || folder.join("pyvenv.cfg").exists() || is_crowded(folder))
            .collect();
        let is_separate = |path: &&Path| !path.ancestors().skip(1).any(|folder| whole_folders.contains(folder));

        let folders = whole_folders.iter().copied().chain(ignored_folders.iter().map(PathBuf::as_path));
        let folders = folders.filter(is_separate).filter(|folder| !is_build_folder(folder));
        let files = ignored_files.iter().map(PathBuf::as_path).filter(is_separate);
        let files = files.filter(|file| !build_output::is_file(file));
        let linked = hard_linked.iter().filter(|file| file.symlink_metadata().is_ok_and(|found| found.nlink() > 1));
        folders.chain(without_copy.iter().chain(linked).map(PathBuf::as_path)).chain(files).map(Into::into).collect()
    }

    fn hook_folders(&mut self, run_context: &RunContext) -> Vec<PathBuf> {
        let workspace = &run_context.workspace;
        // A worktree has no hooks itself, but its files are applied to a repository that may have.
        let top = first_origin_of(workspace.root()).unwrap_or_else(|| workspace.root().into());
        let Some(repository) = repository(&top) else { return Vec::new() };
        let version = repository.settings_version();
        self.hooks.take_if(|(known, _)| *known != version);
        let (_, folders) = self.hooks.get_or_insert_with(|| (version, repository.hook_folders()));
        let folders = folders.iter().map(|folder| workspace.entry(folder.strip_prefix(&top).unwrap_or(folder)).real);
        // Husky's hooks are in `.husky/_`, and call those in the folder above.
        let folders = folders.map(|path| path.parent().filter(|_| path.ends_with("_")).unwrap_or(&path).to_owned());
        folders.filter(|folder| folder.starts_with(workspace.root()) && folder != workspace.root()).collect()
    }
}

/// The repository whose top folder is `top`.
pub fn repository(top: &Path) -> Option<Repository> {
    Repository::containing(top).filter(|repository| repository.top == top)
}

pub fn is_made_since(path: &Path, time: SystemTime) -> bool {
    created(path).is_some_and(|created| created + TICK >= time)
}

fn created(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().ok()?.created().ok()
}

fn is_unchanged_since(top: &Path, time: SystemTime) -> bool {
    let mut paths = vec![top.to_owned()];
    for _ in 0..MOST_CHECKED_ENTRIES {
        let Some(path) = paths.pop() else { return true };
        let Ok(found) = path.symlink_metadata() else { return false };
        if UNIX_EPOCH + Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32) > time {
            return false;
        }
        if found.is_dir() {
            paths.extend(path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
    false
}
