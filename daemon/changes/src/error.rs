//! Why a change was not made.

use vantage_protocol::{ErrorCode, Problem};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The change would destroy someone's work.
    #[error("{0}")]
    Conflict(String),
    #[error(transparent)]
    Workspace(#[from] vantage_workspace::Error),
    #[error("the history database failed: {0}")]
    Store(#[from] vantage_store::Error),
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => error.into(),
            // The message ends in quoted lines.
            Error::Conflict(text) if text.contains('\n') => ErrorCode::Conflict.because(format!("Not changed: {text}")),
            other => ErrorCode::Conflict.because(format!("Not changed: {other}.")),
        }
    }
}
