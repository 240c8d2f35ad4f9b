//! Finds a workspace's secret files, and keeps the filter up to date with them. Everything here blocks.
//!
//! The tree is listed once. After that, a folder is listed again only if its timestamp has changed, and the same holds
//! for reading a file. Ignore rules do not apply, since secret files are usually ignored.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use vantage_policy::{is_saved_conversation, is_secret};

use crate::Filter;

const FILE_LIMIT: u64 = 16 << 20;
const MAX_FOLDERS: usize = 100_000;
/// How many folders a quick check looks at, from the top down.
const QUICK_FOLDERS: usize = 64;
/// How many files a quick check looks at. A few projects have hundreds of keys for their tests.
const QUICK_FILES: usize = 64;
/// These folders hold dependencies or build output. Only the files directly in them are looked at.
const GENERATED: &str = ".cache .git .gradle .hg .jj .mypy_cache .next .tox .venv __pycache__ _build bower_components \
                         build dist node_modules site-packages target vendor venv";
/// The values in a file such as `.env.example` are made up.
const TEMPLATE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    /// Looks at the top folders and files. Its cost does not grow with the tree, apart from the first listing.
    Quick,
    /// Looks at the timestamp of every secret file, and of every folder that no file watcher covers.
    Full,
}

/// What a file watcher knows about the workspace. With it, the cost of a full check does not grow with the tree.
pub struct Watched {
    /// Every secret file outside `skipped_folders`. Other paths may be among them.
    pub files: Vec<PathBuf>,
    pub skipped_folders: Vec<PathBuf>,
}

pub struct SecretFiles {
    root: PathBuf,
    max_depth: usize,
    listing: Mutex<Listing>,
}

#[derive(Default)]
struct Listing {
    /// A folder comes before the folders in it.
    folders: Vec<Folder>,
    /// The index of each folder in `folders`.
    indexes: BTreeMap<PathBuf, usize>,
    files: BTreeSet<FoundFile>,
}

/// The depth of a secret file's folder, and the file's path.
type FoundFile = (usize, PathBuf);

struct Folder {
    path: PathBuf,
    depth: usize,
    /// `None` if the folder must be listed at the next check.
    version: Option<Version>,
}

/// The version of each file that the filter has learned from.
#[derive(Default)]
pub struct FileVersions(Mutex<HashMap<PathBuf, Version>>);

/// An inode, a size and a time of change.
#[derive(Clone, Copy, PartialEq)]
struct Version(u64, u64, i64, i64);

impl SecretFiles {
    /// Folders that are more than `max_depth` levels below `root` are left out.
    pub fn new(root: PathBuf, max_depth: usize) -> Self {
        Self { root, max_depth, listing: Mutex::default() }
    }

    /// Has the filter learn from each secret file that is new or has changed.
    pub fn refresh(&self, check: Check, watched: Option<Watched>, versions: &FileVersions, filter: &Filter) {
        let mut listing = self.listing.lock();
        let is_first = listing.folders.is_empty();
        let check = if is_first { Check::Full } else { check };
        listing.add_folder(self.root.clone(), 0);
        let mut new_files = Vec::new();
        let chosen = match watched.filter(|_| !is_first) {
            Some(watched) => self.take_from_watcher(&mut listing, watched, &mut new_files),
            None if check == Check::Quick => (0..listing.folders.len().min(QUICK_FOLDERS)).collect(),
            None => (0..listing.folders.len()).collect(),
        };
        // Listing a folder appends the folders in it that are new.
        for index in chosen.into_iter().chain(listing.folders.len()..) {
            if index >= listing.folders.len() {
                break;
            }
            self.list_if_changed(&mut listing, index, &mut new_files);
        }
        listing.files.extend(new_files.iter().cloned());
        let most = if check == Check::Quick { QUICK_FILES } else { usize::MAX };
        for (_, path) in listing.files.iter().take(most).chain(&new_files) {
            versions.learn_secret_file(path, &self.relative(path).to_string_lossy(), filter);
        }
    }

    /// Notes the watcher's new secret files. Returns the indexes of the folders that the watcher does not cover.
    fn take_from_watcher(&self, listing: &mut Listing, watched: Watched, new_files: &mut Vec<FoundFile>) -> Vec<usize> {
        let depth = |path: &Path| self.relative(path).components().count();
        let files = watched.files.into_iter().filter(|path| has_real_values(self.relative(path)));
        let files = files.map(|path| (depth(&path).saturating_sub(1), path));
        new_files.extend(files.filter(|file| file.0 <= self.max_depth && !listing.files.contains(file)));
        let mut indexes = Vec::new();
        for top in watched.skipped_folders.into_iter().filter(|top| depth(top) <= self.max_depth) {
            listing.add_folder(top.clone(), depth(&top));
            let under = listing.indexes.range(top.clone()..).take_while(|(path, _)| path.starts_with(&top));
            indexes.extend(under.map(|(_, index)| *index));
        }
        indexes
    }

    fn list_if_changed(&self, listing: &mut Listing, index: usize, new_files: &mut Vec<FoundFile>) {
        let folder = &mut listing.folders[index];
        let Some(metadata) = fs::symlink_metadata(&folder.path).ok().filter(Metadata::is_dir) else { return };
        if folder.version == Some(Version::of(&metadata)) {
            return;
        }
        folder.version = Version::if_settled(&metadata);
        let depth = folder.depth;
        let is_generated = depth > 0 && GENERATED.split(' ').any(|name| folder.path.ends_with(name));
        let entries: Vec<_> = fs::read_dir(&folder.path).into_iter().flatten().flatten().collect();
        let is_marked = entries.iter().any(|it| it.file_name() == "CACHEDIR.TAG" || it.file_name() == "pyvenv.cfg");
        let descends = depth < self.max_depth && !is_generated && (depth == 0 || !is_marked);
        for entry in entries {
            let path = entry.path();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if descends && entry.file_name() != ".git" {
                    listing.add_folder(path, depth + 1);
                }
            } else if has_real_values(self.relative(&path)) {
                let file = (depth, path);
                if !listing.files.contains(&file) {
                    new_files.push(file);
                }
            }
        }
    }

    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

impl Listing {
    fn add_folder(&mut self, path: PathBuf, depth: usize) {
        if self.folders.len() < MAX_FOLDERS && !self.indexes.contains_key(&path) {
            self.indexes.insert(path.clone(), self.folders.len());
            self.folders.push(Folder { path, depth, version: None });
        }
    }
}

impl FileVersions {
    /// Has the filter learn all the values of a file that holds keys.
    pub fn learn_secret_file(&self, path: &Path, name: &str, filter: &Filter) {
        self.if_changed(path, |text| filter.learn_file(name, text));
    }

    /// Has the filter learn from any file: all its values if it is a secret file, and otherwise its tokens and keys.
    pub fn learn_any_file(&self, path: &Path, name: &str, filter: &Filter) {
        match has_real_values(Path::new(name)) {
            true => self.learn_secret_file(path, name, filter),
            false => read(path).into_iter().for_each(|text| filter.learn_formats(name, &text)),
        }
    }

    fn if_changed(&self, path: &Path, learn: impl FnOnce(&str)) {
        let Ok(metadata) = path.metadata() else { return };
        if self.0.lock().get(path) == Some(&Version::of(&metadata)) {
            return;
        }
        let version = Version::if_settled(&metadata);
        let Some(text) = read(path) else { return };
        learn(&text);
        self.0.lock().extend(version.map(|version| (path.into(), version)));
    }
}

impl Version {
    fn of(metadata: &Metadata) -> Self {
        Self(metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
    }

    /// Returns `None` if the last change is so recent that another change could get the same timestamp.
    fn if_settled(metadata: &Metadata) -> Option<Self> {
        let precision = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2000 } else { 20 });
        let changed = Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
        let age = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH + changed).ok()?;
        (age > precision).then(|| Self::of(metadata))
    }
}

fn has_real_values(relative: &Path) -> bool {
    let is_template = || {
        let name = relative.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word))
    };
    is_secret(relative) && !is_template() && !is_saved_conversation(relative)
}

/// Returns `None` for anything but a regular file within the size limit. A binary file has no text.
fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= FILE_LIMIT)?;
    let bytes = fs::read(path).ok()?;
    // A byte order mark overrides this encoding.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Some(if text.contains('\0') { String::new() } else { text.into_owned() })
}
