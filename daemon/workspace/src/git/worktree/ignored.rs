//! Finds the ignored files that a conversation has written in its worktree. No snapshot and no apply has those files.
//!
//! A file's time does not tell, because `mv`, `cp -p` and `tar` keep it. So the ignored files that a worktree starts with
//! are recorded, and any other counts as work.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Listing;
use super::process::{as_path, at, fields, git_in, run};

/// The names of files and folders that only tools write. A model may put its work into `build`, `dist` or `out`.
const GENERATED_NAMES: &str = "node_modules __pycache__ CMakeFiles _build .build .cache .coverage .dart_tool .DS_Store \
                               .eslintcache .gradle .next .nuxt .parcel-cache .svelte-kit .tox .turbo .zig-cache \
                               tsconfig.tsbuildinfo";
/// A file with one of these extensions is compiled if it is binary too.
const COMPILED_EXTENSIONS: [&str; 8] = ["a", "class", "dll", "dylib", "o", "pyc", "so", "swp"];
/// A folder that has one of these files is a cache or has installed packages.
const SIGNS_OF_GENERATED_FOLDER: [&str; 3] = ["CACHEDIR.TAG", ".rustc_info.json", "pyvenv.cfg"];
/// A file is binary if this many of its first bytes include a NUL byte.
const SAMPLE_BYTES: u64 = 8000;

/// Writes the name and the version of each ignored file to the file `record`.
pub fn record_ignored_files(worktree: &Path, record: &Path) -> io::Result<()> {
    let files = ignored_files(worktree, &Listing::of(worktree, &[])?.repositories)?;
    let entries = files.iter().filter_map(|name| entry_of(worktree, name));
    fs::write(record, entries.collect::<Vec<_>>().join(&0))
}

/// Returns the ignored files that are neither in `record` nor copies of the origin's files. A missing record is empty.
/// `repositories` and the result are relative to the worktree. The result may also have `.git` folders.
pub fn written_ignored_files(
    worktree: &Path,
    repositories: &[PathBuf],
    origin: &Path,
    record: &Path,
) -> io::Result<Vec<PathBuf>> {
    let recorded = match fs::read(record) {
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        read => at(record, read)?,
    };
    let recorded: HashSet<_> = fields(&recorded).collect();
    let mut files = ignored_files(worktree, repositories)?;
    files.retain(|name| {
        let Some(entry) = entry_of(worktree, name) else { return false };
        !recorded.contains(&*entry) && entry_of(origin, name) != Some(entry) && !is_compiled(&worktree.join(name))
    });
    Ok(files)
}

/// Returns the ignored files and links, without caches and installed packages. A `.git` folder counts as one file.
fn ignored_files(worktree: &Path, repositories: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut unvisited = Vec::new();
    for top in repositories {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = run(&mut git_in(&worktree.join(top), list))?;
        unvisited.extend(fields(&listed).map(|name| top.join(as_path(name)).components().collect::<PathBuf>()));
    }
    let mut files = Vec::new();
    while let Some(name) = unvisited.pop() {
        let path = worktree.join(&name);
        let Ok(found) = path.symlink_metadata() else { continue };
        if GENERATED_NAMES.split(' ').any(|generated| name.ends_with(generated)) {
            continue;
        }
        if found.is_file() || found.is_symlink() || name.ends_with(".git") {
            files.push(name);
        } else if found.is_dir() && !SIGNS_OF_GENERATED_FOLDER.iter().any(|sign| path.join(sign).exists()) {
            for entry in at(&path, path.read_dir())? {
                unvisited.push(name.join(entry?.file_name()));
            }
        }
    }
    Ok(files)
}

/// Returns the file's version and its name. The version of a link is its target, since a copied link gets a new time.
fn entry_of(root: &Path, name: &Path) -> Option<Vec<u8>> {
    let path = root.join(name);
    let found = path.symlink_metadata().ok()?;
    let version = match found.is_symlink() {
        true => format!("{:?} ", path.read_link().ok()?),
        false => format!("{} {}.{} ", found.len(), found.mtime(), found.mtime_nsec()),
    };
    Some([version.as_bytes(), name.as_os_str().as_bytes()].concat())
}

fn is_compiled(path: &Path) -> bool {
    let mut start = Vec::new();
    path.extension().is_some_and(|extension| COMPILED_EXTENSIONS.iter().any(|known| extension == *known))
        && !path.is_symlink()
        && File::open(path).and_then(|file| file.take(SAMPLE_BYTES).read_to_end(&mut start)).is_ok()
        && start.contains(&0)
}
