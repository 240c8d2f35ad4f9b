//! The last known state of each file that differs from the last commit, so that no change is reported twice.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use vantage_protocol::DiskChange;

use super::status::{Repository, Status, Statuses, UNTRACKED};
use crate::Workspace;

const CLEAN: &str = "  ";
const DELETED: &str = " D";
/// At the start, this many of the newest changed files are read, unless they are larger than `REMEMBERED_BYTES`.
const REMEMBERED_FILES: usize = 200;
const REMEMBERED_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct KnownFiles(HashMap<PathBuf, Known>);

struct Known {
    /// `None` if the file is gone.
    stamp: Option<Stamp>,
    /// The hashes of the file's lines at the last report.
    lines: Option<Vec<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stamp {
    mtime: (i64, i64),
    inode: u64,
    size: u64,
    is_regular: bool,
}

/// A file that has changed.
pub struct FileChange {
    pub path: PathBuf,
    status: Status,
    stamp: Option<Stamp>,
}

impl KnownFiles {
    /// Records the statuses of all files at or under `scope`. Returns the changes, in the order of `scope` and by age.
    pub fn update(&mut self, root: &Path, scope: &[PathBuf], mut statuses: Statuses) -> Vec<FileChange> {
        let positions: HashMap<&Path, usize> = scope.iter().map(PathBuf::as_path).zip(0..).collect();
        let position = |path: &Path| path.ancestors().find_map(|folder| positions.get(folder).copied());
        let old_names: HashSet<_> = statuses.values().filter_map(|status| status.renamed_from.clone()).collect();
        let mut changes = Vec::new();
        for (path, known) in self.0.extract_if(|path, _| position(path).is_some() && !statuses.contains_key(path)) {
            let stamp = stamp(&root.join(&path));
            if stamp != known.stamp && !old_names.contains(&path) && !is_scratch(&path) {
                let code = if stamp.is_some() { CLEAN } else { DELETED }.into();
                changes.push(FileChange { path, status: Status { code, renamed_from: None }, stamp });
            }
        }
        statuses.retain(|path, _| position(path).is_some() && !root.join(path).is_dir());
        for (path, status) in statuses {
            let stamp = stamp(&root.join(&path));
            let known = self.0.get(&path).map(|known| known.stamp);
            let is_temporary = status.code == UNTRACKED && (stamp.is_none() || is_scratch(&path));
            if known != Some(stamp) && !is_temporary {
                self.0.entry(path.clone()).or_insert(Known { stamp, lines: None }).stamp = stamp;
                changes.push(FileChange { path, status, stamp });
            }
        }
        changes.sort_by_cached_key(|change| {
            (position(&change.path), change.stamp.map(|it| it.mtime), change.path.clone())
        });
        changes
    }

    /// Reads the files from the first `update`, so that the line of their first edit can be reported.
    pub async fn remember(&mut self, repository: &Repository, changes: Vec<FileChange>) {
        let is_small = |stamp: Stamp| stamp.size <= REMEMBERED_BYTES;
        let small = changes.into_iter().filter(|change| change.stamp.is_some_and(is_small));
        let newest: Vec<_> = small.rev().take(REMEMBERED_FILES).collect();
        for FileChange { path, stamp, .. } in newest {
            let lines = read_line_hashes(repository, &path, stamp).await;
            self.0.entry(path).and_modify(|known| known.lines = lines);
        }
    }

    pub async fn describe(
        &mut self,
        repository: &Repository,
        FileChange { path, status, stamp }: FileChange,
    ) -> DiskChange {
        let lines = read_line_hashes(repository, &path, stamp).await;
        let is_text = lines.is_some();
        let now = lines.unwrap_or_default();
        let reported = self.0.get_mut(&path).and_then(|known| known.lines.replace(now.clone()));
        let edited_line = reported.map(|reported| first_different_line(&reported, &now));
        let line = if status.code != UNTRACKED && is_text && self.0.contains_key(&path) {
            let committed = repository.committed(status.renamed_from.as_ref().unwrap_or(&path)).await;
            first_different_line(&committed.as_deref().map(line_hashes).unwrap_or_default(), &now)
        } else {
            edited_line.unwrap_or(1)
        };
        DiskChange {
            path: path.to_string_lossy().into(),
            status: status.code,
            line,
            edited_line: edited_line.unwrap_or(line),
            deleted: stamp.is_none(),
            text: is_text,
            mtime: stamp.map(|stamp| stamp.mtime.0),
        }
    }
}

impl FileChange {
    /// Whether the file is missing or empty, as it also is half-way through a save.
    pub fn may_be_unfinished(&self) -> bool {
        self.stamp.is_none_or(|stamp| stamp.size == 0)
    }

    /// Whether the file has changed again since this change was found.
    pub fn is_outdated(&self, root: &Path) -> bool {
        stamp(&root.join(&self.path)) != self.stamp
    }
}

/// Returns `None` unless the path is a text file.
async fn read_line_hashes(repository: &Repository, path: &Path, stamp: Option<Stamp>) -> Option<Vec<u64>> {
    stamp.filter(|stamp| stamp.is_regular)?;
    let workspace = Workspace::new(repository.root.clone(), None);
    Some(line_hashes(&workspace.bytes(&workspace.place(path)).await.ok()??))
}

/// Counts from 1, and returns 1 if no line differs.
fn first_different_line(before: &[u64], now: &[u64]) -> usize {
    let same = before.iter().zip(now).take_while(|(before, now)| before == now).count();
    if before == now { 1 } else { (same + 1).min(now.len()).max(1) }
}

fn stamp(path: &Path) -> Option<Stamp> {
    let found = path.symlink_metadata().ok()?;
    let mtime = (found.mtime(), found.mtime_nsec());
    Some(Stamp { mtime, inode: found.ino(), size: found.len(), is_regular: found.is_file() })
}

/// Hashes each line without its ending, because git may store other line endings than the file has on disk.
fn line_hashes(text: &[u8]) -> Vec<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::default();
    let text = String::from_utf8_lossy(text);
    text.trim_start_matches('\u{feff}').lines().map(|line| hasher.hash_one(line)).collect()
}

/// Whether the path is a temporary file that an editor or an agent writes while it saves.
fn is_scratch(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    [".vantage-", ".#"].iter().any(|prefix| name.starts_with(prefix))
        || ["~", ".swp", ".swo", ".swx", ".tmp"].iter().any(|suffix| name.ends_with(suffix))
        || name.split_once(".tmp.").is_some_and(|(_, rest)| rest.starts_with(|c: char| c.is_ascii_digit()))
}
