//! The errors of file operations. Both models and users read these messages.

use std::io;

use crate::Place;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} does not exist")]
    Missing(String),
    #[error("{0} is a folder")]
    Folder(String),
    #[error("{0} is a folder now, and has files in it. Reject or move those files first")]
    FolderInTheWay(String),
    #[error("{path} cannot be written, because its folder {link} is a link now. Reject or remove that link first")]
    BehindLink { path: String, link: String },
    #[error("{0} is not a regular file")]
    Special(String),
    #[error("{path} is a binary file of {bytes} bytes, so it has no text to show")]
    Binary { path: String, bytes: u64 },
    #[error("{0} is over the limit of 16 MiB for a file that is changed")]
    TooLarge(String),
    #[error("{0} is read-only")]
    ReadOnly(String),
    #[error("{path} cannot be changed, because the folder {folder} is not writable")]
    FolderReadOnly { path: String, folder: String },
    #[error("the workspace {0} was moved or deleted, so nothing was written")]
    RootMissing(String),
    #[error("{0} exists already")]
    Exists(String),
    #[error("{0} changed on disk just then. Try again")]
    Raced(String),
    #[error("the editor has {path} open, and failed: {cause}")]
    Editor { path: String, cause: String },
    #[error("{path}: {cause}")]
    Io { path: String, cause: io::Error },
    #[error("git failed: {0}")]
    Git(String),
    #[error("bad pattern: {0}")]
    Pattern(String),
}

impl Place {
    /// Adds this path to an I/O error.
    pub fn failed(&self, cause: io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::NotFound => Error::Missing(self.to_string()),
            _ => Error::Io { path: self.to_string(), cause },
        }
    }
}

impl Error {
    /// Whether the error comes from the kind or size of the file, so that trying again cannot help.
    pub fn is_lasting(&self) -> bool {
        matches!(self, Self::Folder(_) | Self::Special(_) | Self::Binary { .. } | Self::TooLarge(_))
    }
}
