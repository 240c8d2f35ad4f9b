//! Searches folders that the watcher does not follow, such as ignored folders and toolchains.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A folder that changed this lately could change again without a new time.
const TICK: Duration = Duration::from_millis(20);

/// Remembers what each folder held, and reads a folder again only if it has changed.
#[derive(Default)]
pub struct FolderSearch(HashMap<PathBuf, Listing>);

#[derive(Default)]
struct Listing {
    /// `None` if the folder has to be read again.
    version: Option<u64>,
    subfolders: Vec<PathBuf>,
    found: Vec<PathBuf>,
}

impl FolderSearch {
    /// Returns the sockets, the `.git` entries and the files that match, down to `depth` levels below `top`. Every call
    /// must pass the same `matches` for a file. No link is followed.
    pub fn find(&mut self, top: &Path, depth: usize, matches: &impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut folders = vec![(top.to_owned(), 1)];
        while let Some((folder, level)) = folders.pop() {
            let version = file_version(&folder);
            let listing = self.0.entry(folder.clone()).or_default();
            if listing.version.is_none() || listing.version != version {
                *listing = Listing::read(&folder, version, matches);
            }
            found.extend_from_slice(&listing.found);
            if level < depth {
                folders.extend(listing.subfolders.iter().map(|subfolder| (subfolder.clone(), level + 1)));
            }
        }
        found
    }
}

impl Listing {
    fn read(folder: &Path, version: Option<u64>, matches: &impl Fn(&Path) -> bool) -> Self {
        let age = folder.symlink_metadata().and_then(|found| found.modified()).ok().and_then(|it| it.elapsed().ok());
        let mut listing = Self { version: version.filter(|_| age.is_some_and(|age| age > TICK)), ..Self::default() };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            let path = entry.path();
            if path.ends_with(".git") || kind.is_socket() || (kind.is_file() && matches(&path)) {
                listing.found.push(path);
            } else if kind.is_dir() {
                listing.subfolders.push(path);
            }
        }
        listing
    }
}

/// Returns a number that changes when the file is written, or when the folder's entries change.
pub fn file_version(path: &Path) -> Option<u64> {
    let found = path.symlink_metadata().ok()?;
    let facts = (found.ino(), found.len(), found.ctime(), found.ctime_nsec());
    Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(facts))
}
