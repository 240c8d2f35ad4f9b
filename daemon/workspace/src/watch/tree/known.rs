//! The known state of each file: an entry in memory, and the content in the log or in git.
//!
//! Ignored files and folders have entries too. Without those entries, a file that is no longer ignored would look new.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::{OsStr, OsString};
use std::io;
use std::ops::Bound;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::log::{Entry, Kind, Log};
use super::stat::Stat;
use crate::git::Blobs;
use crate::{Image, Mode};

const COPY_LIMIT: u64 = 512 << 20;
/// A log with fewer dead bytes is not worth compacting.
const DEAD_BYTES: u64 = 8 << 20;

pub struct Known {
    entries: Entries,
    log: Log,
    /// The reader for the repository that was used last.
    blobs: Option<Blobs>,
    /// The log is not compacted before it has this length.
    next_compaction: u64,
    /// The files whose records are provisional, each with the start of its last such record.
    provisional: HashMap<OsString, Option<u64>>,
}

#[derive(Default)]
struct Entries {
    by_path: BTreeMap<Box<OsStr>, Entry>,
    /// The folders that are not ignored, without the root.
    folders: BTreeMap<PathBuf, Entry>,
    /// The entries of `by_path` that have no content.
    without_content: BTreeMap<Box<OsStr>, Kind>,
    /// The files that had more than one name when they were last looked at.
    hard_linked: BTreeSet<Box<OsStr>>,
    /// Counts the paths that were added to `by_path` or removed from it.
    generation: u64,
    /// The length of the log's records that still count.
    live_bytes: u64,
    copied_bytes: u64,
}

impl Known {
    pub fn create(log: &Path) -> io::Result<Self> {
        Ok(Self::new(Entries::default(), Log::create(log)?))
    }

    pub fn load(log: &Path) -> io::Result<Self> {
        let mut entries = Entries::default();
        let log = Log::load(log, |path, entry| entries.set(&path, entry))?;
        Ok(Self::new(entries, log))
    }

    /// Until `confirm`, a restart finds the file as it is known now.
    pub fn make_provisional(&mut self, path: &OsStr) {
        self.provisional.entry(path.into()).or_default();
    }

    pub fn confirm(&mut self, path: &OsStr) {
        if let Some(start) = self.provisional.remove(path).flatten()
            && self.log.confirm(start).is_err()
        {
            self.log.prevent_recovery();
        }
    }

    pub fn confirm_all(&mut self) {
        let paths: Vec<_> = self.provisional.keys().cloned().collect();
        paths.iter().for_each(|path| self.confirm(path));
    }

    pub fn get(&self, path: &OsStr) -> Option<Entry> {
        self.entries.by_path.get(path).copied()
    }

    /// The entry of a file that is not ignored.
    pub fn file(&self, path: &OsStr) -> Option<Entry> {
        self.get(path).filter(|entry| entry.kind != Kind::Ignored)
    }

    /// The entries inside `folder`, at any depth. The entry of the folder itself is included.
    pub fn under(&self, folder: &Path) -> impl Iterator<Item = (&OsStr, &Entry)> + use<'_> {
        let prefix = folder_key(folder);
        let from = self.entries.by_path.range::<OsStr, _>((Bound::Included(&*prefix), Bound::Unbounded));
        from.map(|(path, entry)| (&**path, entry))
            .take_while(move |(path, _)| path.as_bytes().starts_with(prefix.as_bytes()))
    }

    pub fn folder_mode(&self, folder: &Path) -> Option<Mode> {
        self.entries.folders.get(folder).map(|entry| entry.mode)
    }

    /// The known folders at and under `top`.
    pub fn folders_under<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        let from = self.entries.folders.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from.map(|(path, _)| path).take_while(move |path| path.starts_with(top))
    }

    /// `None` forgets the folder.
    pub fn set_folder(&mut self, folder: &Path, mode: Option<Mode>) {
        if self.folder_mode(folder) != mode {
            let kind = if mode.is_some() { Kind::Folder } else { Kind::RemovedFolder };
            self.write(folder.as_os_str(), Entry::new(kind, 0, false, mode.unwrap_or(Mode(0))), &[]);
        }
    }

    pub fn without_content(&self) -> impl Iterator<Item = (&OsStr, Kind)> {
        self.entries.without_content.iter().map(|(path, kind)| (&**path, *kind))
    }

    pub fn hard_linked(&self) -> impl Iterator<Item = &OsStr> {
        self.entries.hard_linked.iter().map(|path| &**path)
    }

    pub fn generation(&self) -> u64 {
        self.entries.generation
    }

    pub fn copied_bytes(&self) -> u64 {
        self.entries.copied_bytes
    }

    /// Whether a copy of this size may replace the entry at `path`.
    pub fn has_room(&self, path: &OsStr, size: u64) -> bool {
        self.entries.copied_bytes - self.get(path).map_or(0, copied_length) + size <= COPY_LIMIT
    }

    pub fn set(&mut self, path: &OsStr, kind: Kind, stat: &Stat, body: &[u8]) {
        self.write(path, Entry::new(kind, stat.stamp, stat.is_racy, stat.mode), body);
        self.entries.note_links(path, stat);
    }

    pub fn set_blob(&mut self, path: &OsStr, stat: &Stat, id: &str, git_folder: &Path) {
        self.set(path, Kind::Blob, stat, &[id.as_bytes(), b" ", git_folder.as_os_str().as_bytes()].concat());
    }

    pub fn set_ignored(&mut self, path: &OsStr) {
        if self.get(path).is_none_or(|entry| entry.kind != Kind::Ignored) {
            self.write(path, Entry::new(Kind::Ignored, 0, false, Mode(0)), &[]);
        }
    }

    /// Notes the new stamp of a file whose content is the same. The old stamp in the log only costs `recover` a read.
    pub fn set_stamp(&mut self, path: &OsStr, stat: &Stat) {
        if let Some(entry) = self.entries.by_path.get_mut(path) {
            entry.stamp = stat.stamp;
            entry.is_racy = stat.is_racy;
            self.entries.note_links(path, stat);
        }
    }

    pub fn remove(&mut self, path: &OsStr) {
        if self.get(path).is_some() {
            self.write(path, Entry::new(Kind::Removed, 0, false, Mode(0)), &[]);
        }
    }

    /// The error says why there is no copy.
    pub fn image(&mut self, entry: &Entry) -> Result<Image, String> {
        let body = || self.log.body(entry).map_err(|error| format!("its copy could not be read: {error}"));
        let bytes = match entry.kind {
            Kind::Copy => body()?,
            Kind::Blob => {
                let name = body()?;
                self.blob(&name).ok_or("git no longer has its earlier content")?
            }
            Kind::TooLarge => return Err("it is over 16 MiB".into()),
            Kind::OverCopyLimit => return Err("the workspace has over 512 MiB of files that git does not have".into()),
            Kind::Unreadable => return Err("it could not be read".into()),
            Kind::NotStored => return Err("its copy could not be written".into()),
            Kind::WasIgnored | Kind::Ignored | Kind::Removed => return Err("it was ignored before".into()),
            Kind::Folder | Kind::RemovedFolder => return Err("it was a folder".into()),
        };
        Ok(Image { bytes, mode: entry.mode })
    }

    pub fn compact_if_mostly_dead(&mut self) {
        let length = self.log.length();
        let dead_bytes = length.saturating_sub(self.entries.live_bytes);
        if dead_bytes < DEAD_BYTES.max(self.entries.live_bytes)
            || length < self.next_compaction
            || !self.provisional.is_empty()
        {
            return;
        }
        let files = self.entries.by_path.iter().map(|(path, entry)| (&**path, entry));
        let folders = self.entries.folders.iter().map(|(path, entry)| (path.as_os_str(), entry));
        match self.log.rewrite(files.chain(folders)) {
            Ok(moved) => {
                self.entries.by_path.values_mut().zip(moved).for_each(|(entry, moved)| *entry = moved);
                self.next_compaction = 0;
            }
            Err(_) => self.next_compaction = length + DEAD_BYTES,
        }
    }

    fn new(entries: Entries, log: Log) -> Self {
        Self { entries, log, blobs: None, next_compaction: 0, provisional: HashMap::new() }
    }

    fn write(&mut self, path: &OsStr, entry: Entry, body: &[u8]) {
        let is_file = !matches!(entry.kind, Kind::Folder | Kind::RemovedFolder);
        let provisional = self.provisional.get_mut(path).filter(|_| is_file);
        let is_provisional = provisional.map(|start| *start = Some(self.log.length())).is_some();
        let entry = self.log.append(path, entry, body, is_provisional).unwrap_or_else(|_| {
            self.log.prevent_recovery();
            let kind = if entry.has_content() { Kind::NotStored } else { entry.kind };
            Entry::new(kind, entry.stamp, entry.is_racy, entry.mode)
        });
        self.entries.set(path, entry);
    }

    fn blob(&mut self, name: &[u8]) -> Option<Vec<u8>> {
        let (id, git_folder) = name.split_at(name.iter().position(|byte| *byte == b' ')?);
        let git_folder = Path::new(OsStr::from_bytes(&git_folder[1..]));
        self.blobs.take_if(|blobs| blobs.folder() != git_folder);
        self.blobs.get_or_insert_with(|| Blobs::in_git_folder(git_folder)).read(id)
    }
}

impl Entries {
    fn note_links(&mut self, path: &OsStr, stat: &Stat) {
        if stat.is_hard_linked {
            self.hard_linked.insert(path.into());
        } else {
            self.hard_linked.remove(path);
        }
    }

    fn index_file(&mut self, path: &OsStr, entry: Entry) {
        let is_removed = entry.kind == Kind::Removed;
        self.generation += u64::from(is_removed == self.by_path.contains_key(path));
        self.hard_linked.remove(path);
        if is_removed || entry.has_content() {
            self.without_content.remove(path);
        } else {
            self.without_content.insert(path.into(), entry.kind);
        }
    }

    fn set(&mut self, path: &OsStr, entry: Entry) {
        if !matches!(entry.kind, Kind::Folder | Kind::RemovedFolder) {
            self.index_file(path, entry);
        }
        let old = match entry.kind {
            Kind::Removed => self.by_path.remove(path),
            Kind::RemovedFolder => self.folders.remove(Path::new(path)),
            Kind::Folder => self.folders.insert(path.into(), entry),
            _ => self.by_path.insert(path.into(), entry),
        };
        if !matches!(entry.kind, Kind::Removed | Kind::RemovedFolder) {
            self.live_bytes += entry.record_length(path);
            self.copied_bytes += copied_length(entry);
        }
        if let Some(old) = old {
            self.live_bytes -= old.record_length(path);
            self.copied_bytes -= copied_length(old);
        }
    }
}

/// The path with a slash at its end. The root's key is empty.
pub fn folder_key(folder: &Path) -> OsString {
    folder.join("").into()
}

fn copied_length(entry: Entry) -> u64 {
    if entry.kind == Kind::Copy { entry.body_length.into() } else { 0 }
}
