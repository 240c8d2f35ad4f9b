//! Writing a file's new content beside the file, and then putting it in the file's place in one step.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, RenameFlags, linkat, renameat_with};
use rustix::io::Errno;
use tempfile::TempPath;

use super::{Outcome, attributes};
use crate::{Image, Mode};

pub(super) const PREFIX: &str = ".vantage-";

/// A complete file or link that is not in its place yet.
pub(super) enum Staged {
    /// Where the system allows it, the file has no name, so a daemon that is killed leaves nothing behind.
    File {
        file: File,
        name: Option<TempPath>,
        mode: Mode,
    },
    Link(TempPath),
}

impl Staged {
    /// Stages `image` in the folder of `path`.
    pub fn write(path: &Path, image: &Image) -> io::Result<Self> {
        if image.mode.is_link() {
            let target = OsStr::from_bytes(&image.bytes);
            return with_temporary_name(path, |name| symlink(target, name)).map(Self::Link);
        }
        Self::file(path, image.bytes.as_slice(), image.mode)
    }

    pub fn file(path: &Path, mut content: impl Read, mode: Mode) -> io::Result<Self> {
        let (mut file, name) = match open_unnamed(folder_of(path)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = tempfile::Builder::new().prefix(PREFIX).tempfile_in(folder_of(path))?.into_parts();
                (file, Some(name))
            }
        };
        io::copy(&mut content, &mut file)?;
        file.sync_data()?;
        Ok(Self::File { file, name, mode })
    }

    pub fn copy_attributes(&self, original: &File) -> io::Result<()> {
        match self {
            Self::File { file, .. } => attributes::copy(original, file),
            Self::Link(_) => Ok(()),
        }
    }

    /// Puts the staged file at `path`, unless something is there.
    pub fn create(self, path: &Path) -> io::Result<Outcome> {
        self.set_mode()?;
        match &self {
            Self::File { file, name: None, .. } => raced_if_exists(link(file, path)),
            Self::File { name: Some(name), .. } | Self::Link(name) => rename_new(name, path),
        }
    }

    /// Puts the staged file at `path`, unless the file there has changed since `found` was read.
    pub fn replace(self, path: &Path, found: &Metadata) -> io::Result<Outcome> {
        self.set_mode()?;
        let name = match self {
            Self::File { file, name: None, .. } => with_temporary_name(path, |name| link(&file, name))?,
            Self::File { name: Some(name), .. } | Self::Link(name) => name,
        };
        let staged = name.symlink_metadata()?;
        if !is_unchanged(path, found) {
            return Ok(Outcome::Raced);
        }
        // An exchange keeps the old file, so a change that was made to it at the last moment can still be seen.
        match renameat_with(CWD, &*name, CWD, path, RenameFlags::EXCHANGE) {
            Ok(()) if is_unchanged(&name, found) => Ok(Outcome::Written),
            Ok(()) => exchange_back(name, path, &staged).map(|()| Outcome::Raced),
            Err(Errno::NOENT) => Ok(Outcome::Raced),
            Err(error) if is_unsupported(error) => fs::rename(&name, path).map(|()| Outcome::Written),
            Err(error) => Err(error.into()),
        }
    }

    /// This comes after `copy_attributes`, because a change of owner clears the set-user-ID bit.
    fn set_mode(&self) -> io::Result<()> {
        match self {
            Self::File { file, mode, .. } => file.set_permissions(Permissions::from_mode(mode.permissions())),
            Self::Link(_) => Ok(()),
        }
    }
}

/// Removes the file at `path`, unless it has changed since `found` was read.
pub(super) fn remove(path: &Path, found: &Metadata) -> io::Result<Outcome> {
    if !is_unchanged(path, found) {
        return Ok(Outcome::Raced);
    }
    fs::remove_file(path).map(|()| Outcome::Written)
}

/// Renames `from`, unless something is at `to`.
pub(super) fn rename_new(from: &Path, to: &Path) -> io::Result<Outcome> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(error) if is_unsupported(error) && to.symlink_metadata().is_ok() => Ok(Outcome::Raced),
        Err(error) if is_unsupported(error) => fs::rename(from, to).map(|()| Outcome::Written),
        renamed => raced_if_exists(renamed.map_err(io::Error::from)),
    }
}

/// Puts the old file, now at `name`, back at `path`. Bytes that were appended to the staged file move to the old file.
fn exchange_back(mut name: TempPath, path: &Path, staged: &Metadata) -> io::Result<()> {
    // Until the end, `name` may hold the only copy of another program's text.
    name.disable_cleanup(true);
    renameat_with(CWD, &*name, CWD, path, RenameFlags::EXCHANGE)?;
    let displaced = name.symlink_metadata()?;
    if displaced.ino() != staged.ino() {
        // Another program has replaced the file, and its version is the latest.
        return fs::rename(&name, path);
    }
    if displaced.is_file() && displaced.len() > staged.len() {
        let mut file = File::open(&name)?;
        let mut appended = Vec::new();
        file.seek(SeekFrom::Start(staged.len()))?;
        file.read_to_end(&mut appended)?;
        File::options().append(true).open(path)?.write_all(&appended)?;
    }
    fs::remove_file(&name)
}

fn is_unchanged(path: &Path, before: &Metadata) -> bool {
    let state = |found: &Metadata| (found.ino(), found.len(), found.mode(), found.mtime(), found.mtime_nsec());
    path.symlink_metadata().is_ok_and(|now| state(&now) == state(before))
}

/// Whether the error means that the file system has no flags for `rename`.
fn is_unsupported(error: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&error)
}

fn raced_if_exists(result: io::Result<()>) -> io::Result<Outcome> {
    match result {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Outcome::Raced),
        result => result.map(|()| Outcome::Written),
    }
}

/// Calls `create` with an unused name in the folder of `path`.
fn with_temporary_name(path: &Path, create: impl FnMut(&Path) -> io::Result<()>) -> io::Result<TempPath> {
    Ok(tempfile::Builder::new().prefix(PREFIX).make_in(folder_of(path), create)?.into_temp_path())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

#[cfg(target_os = "linux")]
fn open_unnamed(folder: &Path) -> Option<File> {
    use rustix::fs::{Mode, OFlags};
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR).ok()?);
    Path::new(&descriptor_path(&file)).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn open_unnamed(_folder: &Path) -> Option<File> {
    None
}

fn link(unnamed: &File, name: &Path) -> io::Result<()> {
    Ok(linkat(CWD, descriptor_path(unnamed), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

fn descriptor_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}
