//! Reading a file whole, and replacing or moving it so that it is never half-written.

use std::fs::{self, Metadata, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown, symlink};
use std::path::Path;

use crate::{Error, Place, Result, Workspace, blocking};

/// A larger file can be read, but not changed.
pub(crate) const EDIT_LIMIT: u64 = 16 << 20;

impl Workspace {
    /// The bytes of a text file on disk, or `None` if there is none.
    pub async fn bytes(&self, place: &Place) -> Result<Option<Vec<u8>>> {
        let place = place.clone();
        blocking(move || read(&place)).await
    }

    /// The first `limit` bytes of a file on disk, whether it is text or not.
    pub async fn first_bytes(&self, place: &Place, limit: u64) -> Result<Vec<u8>> {
        let place = place.clone();
        blocking(move || {
            regular(&place)?;
            let mut bytes = Vec::new();
            let read = fs::File::open(&place.real).and_then(|file| file.take(limit).read_to_end(&mut bytes));
            read.map(|_| bytes).map_err(|error| place.failed(error))
        })
        .await
    }

    /// Writes `bytes`, or removes the file if `bytes` is `None`. It fails unless the file still holds `expected`.
    pub async fn replace(&self, place: &Place, expected: Option<Vec<u8>>, bytes: Option<Vec<u8>>) -> Result<()> {
        let place = place.clone();
        blocking(move || {
            if read(&place)? != expected {
                return Err(Error::Raced(place.to_string()));
            }
            let written = match (place.real.metadata().ok(), bytes) {
                (Some(found), _) if found.permissions().readonly() => return Err(Error::ReadOnly(place.to_string())),
                (_, Some(bytes)) if bytes.len() as u64 > EDIT_LIMIT => return Err(Error::TooLarge(place.to_string())),
                (found, Some(bytes)) => write(&place.real, found, &bytes),
                (_, None) => fs::remove_file(&place.real),
            };
            written.map_err(|error| place.failed(error))
        })
        .await
    }

    /// Moves a file or a link, making folders as needed.
    pub async fn rename(&self, from: &Place, to: &Place) -> Result<()> {
        let from = from.clone();
        let to = to.clone();
        blocking(move || {
            let found = from.real.symlink_metadata().map_err(|error| from.failed(error))?;
            if found.is_dir() {
                return Err(Error::Folder(from.to_string()));
            }
            if to.real.symlink_metadata().is_ok() {
                return Err(Error::Exists(to.to_string()));
            }
            relocate(&from.real, &found, &to.real).map_err(|error| to.failed(error))
        })
        .await
    }
}

/// Refuses anything but a regular file. Opening a FIFO would wait for a writer.
pub(crate) fn regular(place: &Place) -> Result<Metadata> {
    match place.real.metadata().map_err(|error| place.failed(error))? {
        found if found.is_file() => Ok(found),
        found if found.is_dir() => Err(Error::Folder(place.to_string())),
        _ => Err(Error::Special(place.to_string())),
    }
}

fn read(place: &Place) -> Result<Option<Vec<u8>>> {
    match regular(place) {
        Err(Error::Missing(_)) => return Ok(None),
        Ok(found) if found.len() > EDIT_LIMIT => return Err(Error::TooLarge(place.to_string())),
        found => found?,
    };
    match fs::read(&place.real).map_err(|error| place.failed(error))? {
        bytes if bytes.contains(&0) => Err(Error::Binary { path: place.to_string(), bytes: bytes.len() as u64 }),
        bytes => Ok(Some(bytes)),
    }
}

fn write(path: &Path, found: Option<Metadata>, bytes: &[u8]) -> io::Result<()> {
    // Replacing the file would break its hard links.
    if found.as_ref().is_some_and(|found| found.nlink() > 1) {
        return fs::write(path, bytes);
    }
    let folder = make_folder_of(path)?;
    let mode = Permissions::from_mode(if found.is_some() { 0o600 } else { 0o666 });
    let mut file = tempfile::Builder::new().prefix(".vantage-").permissions(mode).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_data()?;
    let Some(found) = found else { return Ok(file.persist_noclobber(path).map(drop)?) };
    // Only root may change a file's owner. For any other user, the owner is right already or cannot be kept.
    let _ = fchown(file.as_file(), Some(found.uid()), Some(found.gid()));
    file.as_file().set_permissions(found.permissions())?;
    Ok(file.persist(path).map(drop)?)
}

fn relocate(from: &Path, found: &Metadata, to: &Path) -> io::Result<()> {
    make_folder_of(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices && (found.is_file() || found.is_symlink()) => {
            if found.is_symlink() { symlink(from.read_link()?, to) } else { fs::copy(from, to).map(drop) }?;
            fs::remove_file(from)
        }
        moved => moved,
    }
}

fn make_folder_of(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map(|()| folder)
}
