//! The metadata by which a changed file is recognised without reading it.

use std::fs::Metadata;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::Mode;
use crate::git::IndexStat;

/// A file's time can be behind the clock by one tick of the kernel.
const TICK: Duration = Duration::from_millis(20);
/// The tick of a file system that stores whole seconds.
const COARSE_TICK: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Stat {
    /// A hash of the times, the inode, the size and the mode.
    pub stamp: u64,
    pub size: u64,
    pub mode: Mode,
    pub for_index: IndexStat,
    /// The file changed so lately that another write could leave the stamp as it is.
    pub is_racy: bool,
    pub is_hard_linked: bool,
    ctime: Duration,
}

impl Stat {
    /// Returns `None` unless a regular file or a link is at `path`.
    pub fn of_file(root: &Path, path: &Path) -> Option<Self> {
        Self::of(&metadata(root, path).ok()??)
    }

    pub fn of(found: &Metadata) -> Option<Self> {
        let ctime = Duration::new(found.ctime().max(0) as u64, found.ctime_nsec() as u32);
        let mode = if found.is_symlink() { Mode::LINK } else { Mode::regular(found.mode()) };
        let for_index = IndexStat::of(found);
        let mut stat = Self {
            stamp: stamp(found),
            size: found.len(),
            mode,
            for_index,
            is_racy: false,
            is_hard_linked: found.nlink() > 1,
            ctime,
        };
        stat.is_racy = stat.may_have_changed_since(SystemTime::now());
        (found.is_file() || found.is_symlink()).then_some(stat)
    }

    pub fn may_have_changed_since(&self, time: SystemTime) -> bool {
        let tick = if self.ctime.subsec_nanos() == 0 { COARSE_TICK } else { TICK };
        self.ctime + tick >= time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

pub fn stamp(found: &Metadata) -> u64 {
    let times = (found.mtime(), found.mtime_nsec(), found.ctime(), found.ctime_nsec());
    hash((times, found.ino(), found.len(), found.mode()))
}

pub fn hash(value: impl std::hash::Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Follows no link in any part of `path`. A path that leads through a link counts as absent.
pub fn metadata(root: &Path, path: &Path) -> io::Result<Option<Metadata>> {
    let mut full = root.to_owned();
    let mut parts = path.iter();
    loop {
        let found = match full.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            found => found?,
        };
        match parts.next() {
            None => return Ok(Some(found)),
            Some(_) if !found.is_dir() => return Ok(None),
            Some(part) => full.push(part),
        }
    }
}
