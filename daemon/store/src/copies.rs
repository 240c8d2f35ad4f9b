//! What each session's model has seen of files, and what it has yet to be told about them.

use std::path::{Path, PathBuf};

use vantage_protocol::SessionId;

use crate::{Result, Store, column};

impl Store {
    /// The revision that the session last read or wrote.
    pub async fn copy(&self, session: &SessionId, path: &Path) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT revision FROM copies WHERE path = ? AND session = ?");
        Ok(query.bind(column::bytes(path)).bind(session.as_str()).fetch_optional(&self.readers).await?)
    }

    pub async fn copied_paths(&self, session: &SessionId) -> Result<Vec<PathBuf>> {
        let query = sqlx::query_scalar("SELECT path FROM copies WHERE session = ?").bind(session.as_str());
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    pub async fn set_copy(&self, session: &SessionId, path: &Path, revision: &str) -> Result<()> {
        let query = sqlx::query("REPLACE INTO copies (path, session, revision) VALUES (?, ?, ?)");
        let query = query.bind(column::bytes(path)).bind(session.as_str()).bind(revision);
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
