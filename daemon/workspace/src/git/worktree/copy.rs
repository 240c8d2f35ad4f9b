//! Makes a worktree by copying a workspace's files.
//!
//! A copy keeps its file's time of change. The copied index of git therefore stays valid, and so do build caches.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, symlink};
use std::path::Path;

use parking_lot::Mutex;

use super::process::{as_path, at, fields, git_in, joined, run};
use super::{Listing, Source, import, own_repository};

const INCLUDE_FILE: &str = ".worktreeinclude";
/// A larger file is copied by the system, which makes a reflink where the file system can.
const SMALL_BYTES: u64 = 256 << 10;
const MOST_THREADS: usize = 8;

/// Copies the source to the new folder `target`, and returns the commit at its `HEAD`, if it has one.
///
/// The copied bytes also go to the file `start`, for `Snapshots::import_start`. That is much quicker than hashing them now.
pub fn create(source: &Source, target: &Path, start: &Path) -> io::Result<Option<String>> {
    let root = &source.root;
    let listing = source.listing()?;
    let mut files = listing.reachable_files(root);
    files.retain(|path| !source.unsaved.contains_key(*path));
    let unsaved = source.unsaved.iter().filter(|(path, _)| listing.files.contains(*path));
    let parents = files.iter().copied().chain(unsaved.clone().map(|(path, _)| &**path)).filter_map(Path::parent);
    make_folders(target, parents.chain(listing.repositories.iter().chain(&listing.empty_submodules).map(|it| &**it)))?;

    let stream = Mutex::new(BufWriter::with_capacity(1 << 18, File::create(start)?));
    let head = std::thread::scope(|scope| {
        let repositories = scope.spawn(|| {
            let copy = |top| own_repository::copy(&root.join(top), &target.join(top));
            listing.repositories.iter().map(copy).collect::<io::Result<Vec<_>>>()
        });
        in_parallel(&files, |name| copy_and_record(root, target, name, &stream))?;
        joined(repositories).map(|heads| heads.into_iter().next().flatten())
    })?;
    let mut stream = stream.into_inner();
    for (name, bytes) in unsaved {
        let found = import::metadata(&root.join(name))?.filter(Metadata::is_file);
        at(name, new_file(&target.join(name), found.as_ref()).and_then(|mut file| file.write_all(bytes)))?;
        import::write_bytes(&mut stream, name, found.as_ref(), bytes)?;
    }
    stream.flush()?;
    Ok(head)
}

/// Copies the untracked files that `.worktreeinclude` names, unless the worktree has them already. Returns their number.
pub fn copy_included(source: &Source, target: &Path) -> io::Result<usize> {
    let root = &source.root;
    if !root.join(INCLUDE_FILE).is_file() {
        return Ok(0);
    }
    let patterns = format!("--exclude-from={INCLUDE_FILE}");
    let mut listing = Listing::default();
    for name in fields(&run(&mut git_in(root, ["ls-files", "-z", "--others", "--ignored", &patterns]))?) {
        match name.strip_suffix(b"/") {
            Some(repository) => listing.add_all_under(root, as_path(repository))?,
            None => drop(listing.files.insert(as_path(name).into())),
        }
    }
    let mut files = listing.reachable_files(root);
    files.retain(|name| !source.is_skipped(name) && is_free(target, name));
    make_folders(target, files.iter().filter_map(|name| name.parent()))?;
    in_parallel(&files, |name| match import::metadata(&root.join(name))? {
        Some(found) => copy_file(&root.join(name), &target.join(name), &found),
        None => Ok(()),
    })?;
    Ok(files.len())
}

pub(super) fn copy_file(from: &Path, to: &Path, found: &Metadata) -> io::Result<()> {
    if found.is_symlink() {
        return symlink(from.read_link()?, to);
    }
    fs::copy(from, to)?;
    File::open(to)?.set_modified(found.modified()?)
}

/// Whether a file can be made at `name` without replacing anything and without following a link.
fn is_free(root: &Path, name: &Path) -> bool {
    let nearest = name.ancestors().find(|path| root.join(path).symlink_metadata().is_ok());
    let is_real_folder = |path: &Path| root.join(path).symlink_metadata().is_ok_and(|found| found.is_dir());
    nearest.is_some_and(|path| path != name && path.ancestors().all(is_real_folder))
}

fn copy_and_record(root: &Path, target: &Path, name: &Path, stream: &Mutex<BufWriter<File>>) -> io::Result<()> {
    let from = root.join(name);
    let to = target.join(name);
    let Some(found) = import::metadata(&from)? else { return Ok(()) };
    if found.is_symlink() || found.len() > SMALL_BYTES {
        copy_file(&from, &to, &found)?;
        return import::write_file(&mut *stream.lock(), name, &to, &found);
    }
    let original = match import::open(&from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        opened => opened?,
    };
    let mut bytes = Vec::with_capacity(found.len() as usize + 1);
    // `take` keeps the standard library from asking for the size again.
    original.take(u64::MAX).read_to_end(&mut bytes)?;
    let mut copy = new_file(&to, Some(&found))?;
    copy.write_all(&bytes)?;
    copy.set_modified(found.modified()?)?;
    import::write_bytes(&mut *stream.lock(), name, Some(&found), &bytes)
}

fn new_file(path: &Path, like: Option<&Metadata>) -> io::Result<File> {
    File::options().write(true).create_new(true).mode(like.map_or(0o666, |found| found.mode() & 0o777)).open(path)
}

fn make_folders<'p>(root: &Path, folders: impl Iterator<Item = &'p Path>) -> io::Result<()> {
    let distinct: HashSet<_> = folders.map(Path::as_os_str).collect();
    distinct.into_iter().collect::<BTreeSet<_>>().into_iter().try_for_each(|name| fs::create_dir_all(root.join(name)))
}

fn in_parallel(files: &[&Path], copy: impl Fn(&Path) -> io::Result<()> + Sync) -> io::Result<()> {
    let count = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let copy_part = |part: &[&Path]| part.iter().try_for_each(|name| at(name, copy(name)));
    std::thread::scope(|scope| {
        let parts = files.chunks(files.len().div_ceil(count).max(1));
        let threads: Vec<_> = parts.map(|part| scope.spawn(move || copy_part(part))).collect();
        threads.into_iter().try_for_each(joined)
    })
}
