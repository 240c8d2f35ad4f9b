//! The files that git tracks. A search must find them even where an ignore rule matches them.
//!
//! Git is asked once for each version of its index, so a search does not wait for a process.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::{Repository, git};
use crate::blocking;

const CACHED_REPOSITORIES: usize = 4;

static CACHE: Mutex<VecDeque<(PathBuf, IndexVersion, Arc<TrackedFiles>)>> = Mutex::new(VecDeque::new());

/// Paths from the repository's top folder, in path order. Each ends with a NUL.
#[derive(Default)]
pub struct TrackedFiles(Vec<u8>);

/// The inode, size and modification time of git's index.
#[derive(Clone, Copy, PartialEq)]
struct IndexVersion(u64, u64, i64, i64);

impl TrackedFiles {
    /// The list is empty if git cannot read the repository.
    pub async fn of(top: &Path) -> Arc<Self> {
        let Some(version) = index_version(top) else { return Arc::default() };
        if let Some((.., files)) = CACHE.lock().iter().find(|(folder, cached, _)| folder == top && *cached == version) {
            return files.clone();
        }
        let listing = git(top, ["ls-files", "-z", "-t", "--cached"]).await.unwrap_or_default();
        let files = Arc::new(blocking(move || Self::parse(&listing)).await);
        let mut cache = CACHE.lock();
        cache.retain(|(folder, ..)| folder != top);
        cache.truncate(CACHED_REPOSITORIES - 1);
        cache.push_front((top.into(), version, files.clone()));
        files
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.split(|byte| *byte == 0).filter(|name| !name.is_empty()).map(as_path)
    }

    /// Each entry is a status letter, a space and a path. `S` marks a file that a sparse checkout leaves out.
    fn parse(listing: &[u8]) -> Self {
        let entries = listing.split(|byte| *byte == 0).filter(|entry| !entry.starts_with(b"S"));
        let mut paths: Vec<&Path> = entries.filter_map(|entry| entry.get(2..)).map(as_path).collect();
        paths.sort();
        paths.dedup();
        Self(paths.into_iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).flatten().copied().collect())
    }
}

fn index_version(top: &Path) -> Option<IndexVersion> {
    let index = Repository::at(top)?.git_folder.join("index").metadata().ok()?;
    Some(IndexVersion(index.ino(), index.len(), index.mtime(), index.mtime_nsec()))
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
