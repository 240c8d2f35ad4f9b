//! Database errors. Each message follows the words "Cannot use the history database:".

use std::io;

use sqlx::migrate::MigrateError;
use vantage_protocol::{ErrorCode, Problem};

pub type Result<T> = std::result::Result<T, Error>;

/// SQLite's primary result codes.
const CORRUPT: u32 = 11;
const FULL: u32 = 13;
const NOT_A_DATABASE: u32 = 26;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it was written by a newer version of Vantage; upgrade Vantage to open it")]
    Newer,
    #[error("it is another program's database; move it away, or set VANTAGE_HOME to another folder")]
    Foreign,
    #[error(
        "it is damaged ({0}). With the daemon stopped, move it and any -wal and -shm files beside it away, and put a \
         backup in its place or start with an empty history"
    )]
    Damaged(String),
    #[error("the disk is full. Free some space and try again")]
    Full,
    #[error("it was not upgraded, because no copy of it could be made first: {0}")]
    NotUpgraded(Box<Self>),
    #[error("{0}, so deleted text is still on disk. Fix that and delete or clear again")]
    Unscrubbed(String),
    #[error("{0}")]
    Migration(MigrateError),
    #[error("{0}")]
    Sqlite(sqlx::Error),
    #[error("{0}")]
    File(#[from] io::Error),
    #[error("a row cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a row cannot be read: {0}")]
    Time(#[from] jiff::Error),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(found) = error.as_database_error() else { return Self::Sqlite(error) };
        match found.code().and_then(|extended| extended.parse::<u32>().ok()).map(|extended| extended & 0xff) {
            Some(CORRUPT | NOT_A_DATABASE) => Self::Damaged(found.message().into()),
            Some(FULL) => Self::Full,
            _ => Self::Sqlite(error),
        }
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            other => Self::Migration(other),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        ErrorCode::Storage.because(format!("Cannot use the history database: {error}"))
    }
}
