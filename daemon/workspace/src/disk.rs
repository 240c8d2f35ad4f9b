//! Reading a file whole, as it is on disk.

use std::fs::{self, Metadata};
use std::io::{ErrorKind, Read};
use std::path::Path;

use crate::{Error, Image, Place, Result, Workspace, blocking};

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

    /// The exact state of the file or link at `place.real`, or `None` if there is none.
    pub async fn image(&self, place: &Place) -> Result<Option<Image>> {
        let place = place.clone();
        blocking(move || image(&place)).await
    }
}

/// Returns the link that has taken the place of a folder above `place`, if there is one.
pub(crate) fn link_above(place: &Place) -> Option<&Path> {
    place.real.ancestors().skip(1).find(|folder| folder.is_symlink())
}

pub(crate) fn image(place: &Place) -> Result<Option<Image>> {
    // The file that the link leads to is another file.
    if link_above(place).is_some() {
        return Ok(None);
    }
    Image::read(&place.real).map_err(|error| match error.kind() {
        ErrorKind::IsADirectory => Error::Folder(place.to_string()),
        ErrorKind::Unsupported => Error::Special(place.to_string()),
        ErrorKind::FileTooLarge => Error::TooLarge(place.to_string()),
        _ => place.failed(error),
    })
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
