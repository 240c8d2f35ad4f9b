//! Replacing, removing and moving a file, so that it is never half-written and another program's change is not lost.

mod attributes;
mod in_place;
mod staged;

use std::fs::{self, DirEntry, File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use self::staged::{PREFIX, Staged};
use crate::disk::{EDIT_LIMIT, image};
use crate::{Error, Image, Mode, Place, Result, Workspace, blocking};

/// Whether a write took place. It does not if another program changes the file first.
#[must_use]
enum Outcome {
    Written,
    Raced,
}

impl Workspace {
    /// Makes the file or link at `place.real` match `new`, or removes it if `new` is `None`. Fails with `Raced` unless
    /// the file is still `expected`. A file keeps its owner, hard links, ACL and extended attributes.
    pub async fn replace(&self, place: &Place, expected: Option<Image>, new: Option<Image>) -> Result<()> {
        let workspace = self.clone();
        let place = place.clone();
        blocking(move || workspace.replace_blocking(&place, expected.as_ref(), new.as_ref())).await
    }

    /// Fails if the workspace is gone, or if permissions would stop `replace` or `rename`. It changes nothing. `new` is
    /// the mode that the file will have, or `None` if the file will be removed or moved away.
    pub async fn check_replaceable(&self, place: &Place, new: Option<Mode>) -> Result<()> {
        let workspace = self.clone();
        let place = place.clone();
        blocking(move || workspace.check_permissions(&place, new)).await
    }

    /// Moves a file or a link, making folders as needed.
    pub async fn rename(&self, from: &Place, to: &Place) -> Result<()> {
        let workspace = self.clone();
        let from = from.clone();
        let to = to.clone();
        blocking(move || {
            workspace.check_root()?;
            let found = from.real.symlink_metadata().map_err(|error| from.failed(error))?;
            if found.is_dir() {
                return Err(Error::Folder(from.to_string()));
            }
            if to.real.symlink_metadata().is_ok() {
                return Err(Error::Exists(to.to_string()));
            }
            let moved = workspace.make_folder_of(&to.real).and_then(|()| relocate(&from.real, &found, &to.real));
            match moved.map_err(|error| to.failed(error))? {
                Outcome::Written => Ok(()),
                Outcome::Raced => Err(Error::Exists(to.to_string())),
            }
        })
        .await
    }

    /// Removes the temporary files that a killed `replace` has left in `folder`, if `is_copy` recognises their content.
    pub async fn remove_leftovers(folder: PathBuf, is_copy: impl Fn(&[u8]) -> bool + Send + 'static) {
        let is_temporary = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
        blocking(move || {
            for path in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_temporary).map(|it| it.path()) {
                if Image::read(&path).is_ok_and(|image| image.is_some_and(|image| is_copy(&image.bytes))) {
                    let _ = fs::remove_file(path);
                }
            }
        })
        .await;
    }

    fn replace_blocking(&self, place: &Place, expected: Option<&Image>, new: Option<&Image>) -> Result<()> {
        let path = &place.real;
        self.check_root()?;
        if let Some(link) = crate::disk::link_above(place).filter(|_| new.is_some()) {
            return Err(Error::BehindLink { path: place.to_string(), link: link.display().to_string() });
        }
        let found = path.symlink_metadata().ok();
        let is_folder_in_the_way = expected.is_none() && found.as_ref().is_some_and(Metadata::is_dir);
        if !is_folder_in_the_way && image(place)?.as_ref() != expected {
            return Err(Error::Raced(place.to_string()));
        }
        if expected == new {
            return Ok(());
        }
        if new.is_some_and(|new| new.bytes.len() as u64 > EDIT_LIMIT) {
            return Err(Error::TooLarge(place.to_string()));
        }
        self.check_permissions(place, new.map(|new| new.mode))?;
        if is_folder_in_the_way {
            remove_empty_folders(path).map_err(|_| Error::FolderInTheWay(place.to_string()))?;
        }
        let outcome = match (expected.zip(found.as_ref()), new) {
            (None, Some(new)) => self.make_folder_of(path).and_then(|()| Staged::write(path, new)?.create(path)),
            (Some((old, found)), Some(new)) => overwrite(path, found, old, new),
            (Some((_, found)), None) => staged::remove(path, found),
            (None, None) => Ok(Outcome::Raced),
        };
        match outcome.map_err(|error| place.failed(error))? {
            Outcome::Written => Ok(()),
            Outcome::Raced => Err(Error::Raced(place.to_string())),
        }
    }

    fn check_root(&self) -> Result<()> {
        if self.root.is_dir() { Ok(()) } else { Err(Error::RootMissing(self.root.display().to_string())) }
    }

    fn check_permissions(&self, place: &Place, new: Option<Mode>) -> Result<()> {
        self.check_root()?;
        let found = place.real.symlink_metadata().ok().filter(Metadata::is_file);
        if found.is_some_and(|found| found.permissions().readonly() && new == Some(Mode::regular(found.mode()))) {
            return Err(Error::ReadOnly(place.to_string()));
        }
        match place.real.ancestors().skip(1).find(|folder| folder.is_dir()) {
            Some(folder) if access(folder, Access::WRITE_OK | Access::EXEC_OK).is_err() => {
                Err(Error::FolderReadOnly { path: place.to_string(), folder: self.show(folder) })
            }
            _ => Ok(()),
        }
    }

    /// Never makes the root, which another program may move at any time.
    fn make_folder_of(&self, path: &Path) -> io::Result<()> {
        let folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root && !folder.is_dir());
        for folder in folders.collect::<Vec<_>>().into_iter().rev() {
            match fs::create_dir(folder) {
                Err(_) if folder.is_dir() => {}
                made => made?,
            }
        }
        Ok(())
    }
}

/// `found` is the metadata from before `old` was compared with the file.
fn overwrite(path: &Path, found: &Metadata, old: &Image, new: &Image) -> io::Result<Outcome> {
    if old.mode.is_link() || new.mode.is_link() {
        return Staged::write(path, new)?.replace(path, found);
    }
    if old.bytes == new.bytes {
        return set_mode(path, new.mode).map(|()| Outcome::Written);
    }
    // A new file would not share the old file's hard links.
    if found.nlink() > 1 {
        return in_place::write(path, old, new);
    }
    let staged = Staged::write(path, new)?;
    if staged.copy_attributes(&File::open(path)?).is_err() && access(path, Access::WRITE_OK).is_ok() {
        return in_place::write(path, old, new);
    }
    // Writing and syncing the new content takes a while.
    if Image::read(path)?.as_ref() != Some(old) {
        return Ok(Outcome::Raced);
    }
    staged.replace(path, found)
}

fn set_mode(path: &Path, mode: Mode) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode.permissions()))
}

/// Removes a folder that holds nothing but empty folders.
fn remove_empty_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            return Err(ErrorKind::DirectoryNotEmpty.into());
        }
        remove_empty_folders(&entry.path())?;
    }
    fs::remove_dir(folder)
}

fn relocate(from: &Path, found: &Metadata, to: &Path) -> io::Result<Outcome> {
    match staged::rename_new(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices && (found.is_file() || found.is_symlink()) => {
            let outcome = copy(from, found, to)?;
            if let Outcome::Written = outcome {
                fs::remove_file(from)?;
            }
            Ok(outcome)
        }
        moved => moved,
    }
}

fn copy(from: &Path, found: &Metadata, to: &Path) -> io::Result<Outcome> {
    if found.is_symlink() {
        return symlink(from.read_link()?, to).map(|()| Outcome::Written);
    }
    let original = File::open(from)?;
    let staged = Staged::file(to, &original, Mode::regular(found.mode()))?;
    // The other file system may not support the attributes.
    let _ = staged.copy_attributes(&original);
    staged.create(to)
}
