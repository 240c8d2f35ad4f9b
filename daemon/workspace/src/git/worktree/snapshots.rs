//! Stores states of workspaces and worktrees in a private repository, which all worktrees of one project share.
//!
//! A snapshot is a commit with no parent and a fixed date, so equal files give an equal id. It holds the exact bytes of
//! each file. The repository needs no object of the user's, so it survives whatever happens to the user's repository.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use super::process::{as_path, at, fields, git_in, run, run_with_input, run_with_writer, text, trimmed};
use super::{Listing, are_ignored, import};

const SETTINGS: &str = "[core]\nrepositoryformatversion = 0\nfilemode = true\nattributesFile = /dev/null\n\
                        logAllRefUpdates = false\ncompression = 1\nprotectNTFS = false\n[fastimport]\nunpackLimit = 0\n\
                        [merge]\ndirectoryRenames = false\n[gc]\nautoDetach = false\npruneExpire = now\n\
                        [user]\nname = Vantage\nemail = vantage@localhost\n";
const NO_CONVERSIONS: &str = "* -text -filter -ident -working-tree-encoding\n";
/// The file versions of this many folders stay in memory.
const REMEMBERED_FOLDERS: usize = 8;
/// A file that has changed this recently could change again and keep its time.
const COARSEST_FILE_TIME_SECONDS: i64 = 2;
/// A disk with fewer free blocks counts as full. Git gives a few back when it fails.
const LAST_BLOCKS: u64 = 64;

/// A folder, as the user sees it.
#[derive(Default)]
pub struct Source {
    pub root: PathBuf,
    /// The unsaved text of editors, by relative path.
    pub unsaved: BTreeMap<PathBuf, Vec<u8>>,
    /// Relative paths that count even if git ignores them.
    pub more_files: Vec<PathBuf>,
    /// Absolute folders that are left out.
    pub skipped: Vec<PathBuf>,
}

/// The caller must not run two methods that store or forget snapshots at the same time.
pub struct Snapshots {
    /// The top folder of the repository. It has no files checked out.
    pub root: PathBuf,
    latest: Mutex<VecDeque<Latest>>,
}

/// The latest snapshot of a folder. The next one reads only the files whose version has changed.
struct Latest {
    folder: PathBuf,
    commit: String,
    /// A file with no version is always read.
    versions: HashMap<PathBuf, Option<u64>>,
}

impl Source {
    /// Lists the files, with the new ones that exist only in an editor.
    pub(super) fn listing(&self) -> io::Result<Listing> {
        let mut listing = Listing::of(&self.root, &self.skipped)?;
        listing.files.extend(self.more_files.iter().cloned());
        let is_new = |path: &&PathBuf| !listing.files.contains(*path) && !self.root.join(path).exists();
        let in_git_folder = |path: &Path| path.iter().any(|part| part == ".git");
        let new: Vec<_> = self.unsaved.keys().filter(is_new).filter(|path| !in_git_folder(path)).collect();
        for path in new {
            // Git refuses the question for a path in a submodule.
            if !are_ignored(&self.root, [&**path].into_iter()).is_ok_and(|ignored| !ignored.is_empty()) {
                listing.files.insert(path.clone());
            }
        }
        Ok(listing)
    }

    pub(super) fn is_skipped(&self, name: &Path) -> bool {
        self.skipped.iter().any(|folder| !self.root.starts_with(folder) && self.root.join(name).starts_with(folder))
    }
}

impl Snapshots {
    pub fn new(root: PathBuf) -> Self {
        Self { root, latest: Mutex::default() }
    }

    /// Turns the file that `create` wrote into a snapshot, which is kept under `name`.
    pub fn import_start(&self, file: &Path, name: &str) -> io::Result<String> {
        let mut stream = at(file, File::open(file))?;
        self.import(name, move |stdin| io::copy(&mut stream, stdin).map(drop))
    }

    /// Stores the folder as it is now, under `name`. The files of the `earlier` snapshots count even if git ignores them
    /// now, so that a new ignore rule does not look like a deletion.
    pub fn take(&self, source: &Source, earlier: &[String], name: &str) -> io::Result<String> {
        let root = &source.root;
        let mut listing = source.listing()?;
        for commit in earlier {
            listing.files.extend(self.paths(commit)?);
        }
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64);
        let mut on_disk = Vec::new();
        let mut versions = HashMap::new();
        for path in listing.reachable_files(root).into_iter().filter(|path| !source.unsaved.contains_key(*path)) {
            let Some(found) = at(path, import::metadata(&root.join(path)))? else { continue };
            let version = version_of(&found, now);
            versions.insert(path.to_owned(), version);
            on_disk.push((path, found, version));
        }
        let unsaved: Vec<_> = source.unsaved.iter().filter(|(path, _)| listing.files.contains(*path)).collect();
        versions.extend(unsaved.iter().map(|(path, _)| (PathBuf::clone(path), None)));

        let latest = self.take_latest(root);
        let commit = self.import(name, |stdin| {
            if let Some(latest) = &latest {
                writeln!(stdin, "M 040000 {} \"\"", self.tree_of(&latest.commit)?)?;
                for path in latest.versions.keys().filter(|path| !versions.contains_key(*path)) {
                    import::write_deletion(stdin, path)?;
                }
            }
            for (path, found, version) in &on_disk {
                if version.is_none() || latest.as_ref().and_then(|latest| latest.versions.get(*path)) != Some(version) {
                    at(path, import::write_file(stdin, path, &root.join(path), found))?;
                }
            }
            for (path, bytes) in &unsaved {
                let found = import::metadata(&root.join(path))?.filter(Metadata::is_file);
                import::write_bytes(stdin, path, found.as_ref(), bytes)?;
            }
            Ok(())
        })?;
        let mut latest = self.latest.lock();
        latest.truncate(REMEMBERED_FOLDERS - 1);
        latest.push_front(Latest { folder: root.clone(), commit: commit.clone(), versions });
        Ok(commit)
    }

    /// Keeps a snapshot under one more name. A snapshot with no name may be deleted.
    pub fn keep(&self, commit: &str, name: &str) -> io::Result<()> {
        run(&mut self.git(["update-ref", &reference(name), commit])).map(drop)
    }

    /// Removes the names that start with the folder `prefix`, and erases the content that only they have kept.
    pub fn erase(&self, prefix: &str) -> io::Result<()> {
        if !self.root.exists() {
            return Ok(());
        }
        self.latest.lock().clear();
        let list = ["for-each-ref", "--format=delete %(refname)", &reference(prefix), "refs/heads"];
        run_with_input(&mut self.git(["update-ref", "--stdin"]), &run(&mut self.git(list))?)?;
        match run(&mut self.git(["for-each-ref", "--count=1"]))?.is_empty() {
            true => fs::remove_dir_all(&self.root),
            false => run(&mut self.git(["gc", "--quiet"])).map(drop),
        }
    }

    /// Packs the repository if it has collected many small packs.
    pub fn tidy(&self) -> io::Result<()> {
        self.latest.lock().clear();
        run(&mut self.git(["gc", "--auto", "--quiet"])).map(drop)
    }

    /// Git does not always say that a full disk is why it has failed.
    pub fn with_cause(&self, error: io::Error) -> io::Error {
        let disk = self.root.parent().and_then(|folder| rustix::fs::statvfs(folder).ok());
        let is_full = disk.is_some_and(|disk| disk.f_blocks > 0 && disk.f_bavail < LAST_BLOCKS);
        match is_full && error.kind() == io::ErrorKind::Other {
            true => io::Error::new(io::ErrorKind::StorageFull, "the disk is full"),
            false => error,
        }
    }

    pub fn paths(&self, commit: &str) -> io::Result<Vec<PathBuf>> {
        let listed = run(&mut self.git(["ls-tree", "-r", "-z", "--name-only", commit]))?;
        Ok(fields(&listed).map(|name| as_path(name).into()).collect())
    }

    /// Writes the files of a snapshot into `folder`.
    pub(super) fn check_out(&self, commit: &str, folder: &Path) -> io::Result<()> {
        let scratch = tempfile::tempdir_in(&self.root)?;
        for arguments in [&["read-tree", commit][..], &["checkout-index", "--all", "--force"]] {
            let mut command = self.git(arguments.iter().copied());
            command.env("GIT_DIR", self.root.join(".git")).env("GIT_WORK_TREE", folder).current_dir(folder);
            run(command.env("GIT_INDEX_FILE", scratch.path().join("index")))?;
        }
        Ok(())
    }

    /// None of the user's settings apply to this repository.
    pub(super) fn git<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = git_in(&self.root, arguments);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1").env("GIT_ATTR_NOSYSTEM", "1");
        command
    }

    pub(super) fn tree_of(&self, commit: &str) -> io::Result<String> {
        text(&mut self.git(["rev-parse", "--verify", &format!("{commit}^{{tree}}")]))
    }

    fn take_latest(&self, folder: &Path) -> Option<Latest> {
        let mut latest = self.latest.lock();
        let index = latest.iter().position(|latest| latest.folder == folder)?;
        latest.remove(index).filter(|latest| !latest.versions.is_empty())
    }

    fn import(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send) -> io::Result<String> {
        self.create_repository()?;
        let mut command = self.git(["fast-import", "--quiet", "--force", "--done", "--depth=0"]);
        let output = run_with_writer(&mut command, |stdin| {
            write!(stdin, "commit {}\nmark :1\ncommitter Vantage <> 0 +0000\ndata 0\n", reference(name))?;
            write(stdin)?;
            stdin.write_all(b"\nget-mark :1\ndone\n")
        })?;
        Ok(trimmed(&output))
    }

    fn create_repository(&self) -> io::Result<()> {
        let folder = self.root.join(".git");
        if folder.join("HEAD").metadata().is_ok_and(|found| found.len() > 0) {
            return Ok(());
        }
        for name in ["objects/pack", "refs", "info"] {
            fs::create_dir_all(folder.join(name))?;
        }
        fs::write(folder.join("config"), SETTINGS)?;
        fs::write(folder.join("info/attributes"), NO_CONVERSIONS)?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/unused\n")
    }
}

pub(super) fn reference(name: &str) -> String {
    format!("refs/snapshots/{name}")
}

fn version_of(found: &Metadata, now: i64) -> Option<u64> {
    let facts = (found.ino(), found.len(), found.mode(), found.mtime(), found.ctime(), found.ctime_nsec());
    let is_settled = found.ctime() + COARSEST_FILE_TIME_SECONDS < now;
    is_settled.then(|| BuildHasherDefault::<DefaultHasher>::default().hash_one(facts))
}
