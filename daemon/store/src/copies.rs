//! What each session's model has seen of files, and what it has yet to be told about them.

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

    /// Leaves a note for the session's model.
    pub async fn tell(&self, session: &SessionId, note: &str) -> Result<()> {
        let query = sqlx::query("INSERT OR IGNORE INTO notes (session, text) SELECT id, ? FROM sessions WHERE id = ?");
        query.bind(note).bind(session.as_str()).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Leaves it for every other session that has a copy of the file.
    pub async fn tell_other_readers(&self, session: &SessionId, path: &Path, note: &str) -> Result<()> {
        sqlx::query(
            "INSERT OR IGNORE INTO notes (session, text) SELECT session, ? FROM copies WHERE path = ? AND session != ?",
        )
        .bind(note)
        .bind(column::bytes(path))
        .bind(session.as_str())
        .execute(&mut *self.writer.lock().await)
        .await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn take_notes(&self, session: &SessionId) -> Result<Vec<String>> {
        let query = sqlx::query_as("DELETE FROM notes WHERE session = ? RETURNING rowid, text").bind(session.as_str());
        let mut notes: Vec<(i64, String)> = query.fetch_all(&mut *self.writer.lock().await).await?;
        notes.sort();
        Ok(notes.into_iter().map(|(_, text)| text).collect())
    }
}
