//! What can go wrong with the database.

use sqlx::migrate::MigrateError;
use vantage_protocol::{ErrorCode, Problem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it was written by a newer version of Vantage; upgrade Vantage to open it")]
    Newer,
    #[error("{0}, so deleted text is still on disk. Mend that and delete or clear again")]
    Unscrubbed(String),
    #[error("{0}")]
    Migration(MigrateError),
    #[error("{0}")]
    Sqlite(#[from] sqlx::Error),
    #[error("a row cannot be read: {0}")]
    Json(#[from] serde_json::Error),
    #[error("a row cannot be read: {0}")]
    Time(#[from] jiff::Error),
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(_) => Self::Newer,
            other => Self::Migration(other),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        ErrorCode::Storage.because(format!("Cannot use the history database: {error}"))
    }
}
