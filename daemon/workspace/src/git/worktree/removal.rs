//! Keeps what a snapshot lacks when a worktree is removed, and makes the worktree again.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::process::{as_path, at, fields, git_in, run};
use super::{Listing, Snapshots, Source, copy_included, own_repository};

/// Links into the new folder `kept` whatever could be work and is in no snapshot. That is each repository in which git
/// has made a commit or a checkout, or which has staged changes or no commit. It is also each ignored file that is not in
/// an ignored folder, and the files and `.git` folders in `edited`.
pub fn keep_what_snapshots_lack(worktree: &Path, edited: &[PathBuf], kept: &Path) -> io::Result<()> {
    remove_folder(kept)?;
    fs::create_dir_all(kept)?;
    let mut ignored = Listing { files: edited.iter().cloned().collect(), ..Listing::default() };
    for top in Listing::of(worktree, &[])?.repositories {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let listed = run(&mut git_in(&worktree.join(&top), list))?;
        ignored.files.extend(fields(&listed).filter(|name| !name.ends_with(b"/")).map(|name| top.join(as_path(name))));
        let git_folder = top.join(".git");
        let compare_index = ["diff-index", "--cached", "--quiet", "HEAD", "--"];
        // A copied repository starts with no log.
        if worktree.join(&git_folder).join("logs").exists()
            || run(&mut git_in(&worktree.join(&top), compare_index)).is_err()
        {
            link_all(&worktree.join(&git_folder), &kept.join(&git_folder))?;
        }
    }
    for name in edited.iter().filter(|name| name.ends_with(".git")) {
        link_all(&worktree.join(name), &kept.join(name))?;
    }
    let files = ignored.reachable_files(worktree).into_iter();
    files
        .filter(|name| !worktree.join(name).is_dir())
        .try_for_each(|name| link_all(&worktree.join(name), &kept.join(name)))
}

/// Makes the new folder `target` from a snapshot and from what was kept. `head` is the worktree's first `HEAD`.
pub fn restore(
    snapshots: &Snapshots,
    commit: &str,
    kept: &Path,
    origin: &Source,
    head: Option<&str>,
    target: &Path,
) -> io::Result<()> {
    fs::create_dir_all(target)?;
    link_all(kept, target)?;
    snapshots.check_out(commit, target)?;
    for top in Listing::of(&origin.root, &origin.skipped)?.repositories {
        let folder = target.join(&top);
        if !folder.canonicalize().is_ok_and(|real| real == folder) || folder.join(".git").exists() {
            continue;
        }
        let now = own_repository::copy(&origin.root.join(&top), &folder)?;
        if let Some(head) = head.filter(|head| folder == target && now.as_deref() != Some(head)) {
            // This fails if the user's repository no longer has the commit. The worktree then has the user's `HEAD`.
            if run(&mut git_in(target, ["read-tree", head])).is_ok() {
                fs::write(target.join(".git/HEAD"), format!("{head}\n"))?;
            }
        }
    }
    copy_included(origin, target).map(drop)
}

/// Links the files that remain of a worktree into its restored copy, where they replace the older ones. The remains of
/// the worktree's own repository are left out.
pub fn keep_remaining_files(remains: &Path, restored: &Path) -> io::Result<()> {
    if !is_folder(remains) {
        return Ok(());
    }
    for entry in remains.read_dir()? {
        let name = entry?.file_name();
        if name != ".git" {
            link_over(&remains.join(&name), &restored.join(&name))?;
        }
    }
    Ok(())
}

/// Removes a folder, even if a package manager has made parts of it read-only. A missing folder is no error.
pub fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            at(folder, make_writable(folder).and_then(|()| fs::remove_dir_all(folder)))
        }
        outcome => at(folder, outcome),
    }
}

/// The size of the files at or under `path`. A file with another hard link takes no space of its own, and is left out.
pub fn bytes_under(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            path.read_dir().into_iter().flatten().flatten().map(|entry| bytes_under(&entry.path())).sum()
        }
        Ok(found) if found.nlink() == 1 => found.len(),
        _ => 0,
    }
}

fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    for entry in folder.read_dir()? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.is_dir())
}

/// Like `link_all`, but replaces what is in the way. Two folders are merged, unless they are git's own.
fn link_over(from: &Path, to: &Path) -> io::Result<()> {
    if is_folder(from) && is_folder(to) && !from.ends_with(".git") {
        return from
            .read_dir()?
            .try_for_each(|entry| entry.and_then(|it| link_over(&it.path(), &to.join(it.file_name()))));
    }
    if is_folder(to) {
        remove_folder(to)?;
    } else if to.symlink_metadata().is_ok() {
        at(to, fs::remove_file(to))?;
    }
    link_all(from, to)
}

/// Does nothing if `from` is missing.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    let Ok(found) = from.symlink_metadata() else { return Ok(()) };
    if found.is_dir() {
        fs::create_dir_all(to)?;
        return from
            .read_dir()?
            .try_for_each(|entry| entry.and_then(|it| link_all(&it.path(), &to.join(it.file_name()))));
    }
    if !found.is_file() && !found.is_symlink() {
        return Ok(());
    }
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    at(from, fs::hard_link(from, to).or_else(|_| super::copy::copy_file(from, to, &found)))
}
