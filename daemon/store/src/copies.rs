//! What each session's model has seen of files.

use std::path::{Path, PathBuf};

use sqlx::FromRow;
use vantage_protocol::SessionId;

use crate::{Result, Store, column};

/// What a model has seen of a file.
#[derive(FromRow)]
pub struct Seen {
    pub revision: String,
    pub whole: bool,
}

impl Store {
    pub async fn copy(&self, session: &SessionId, path: &Path) -> Result<Option<Seen>> {
        let query = sqlx::query_as("SELECT revision, whole FROM copies WHERE path = ? AND session = ?");
        Ok(query.bind(column::bytes(path)).bind(session.as_str()).fetch_optional(&self.readers).await?)
    }

    /// Each path with its revision.
    pub async fn copies(&self, session: &SessionId) -> Result<Vec<(PathBuf, String)>> {
        let query = sqlx::query_as("SELECT path, revision FROM copies WHERE session = ?").bind(session.as_str());
        Ok(query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(|(path, revision)| (column::path(path), revision))
            .collect())
    }

    /// A second look at a part of the same revision takes nothing away from the first.
    pub async fn set_copy(&self, session: &SessionId, path: &Path, copy: &Seen) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO copies (path, session, revision, whole) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
             SET whole = excluded.whole OR (whole AND revision = excluded.revision), revision = excluded.revision",
        );
        let query = query.bind(column::bytes(path)).bind(session.as_str()).bind(&copy.revision).bind(copy.whole);
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
