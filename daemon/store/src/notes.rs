//! What each session's model has yet to be told.

use std::collections::HashSet;
use std::path::Path;

use sqlx::Sqlite;
use sqlx::query::Query;
use sqlx::sqlite::SqliteArguments;
use vantage_protocol::SessionId;

use crate::{Result, Store, column};

/// Beyond this many, the store is simply asked again.
const SESSIONS_REMEMBERED: usize = 256;

/// It changes only while the writer is held.
pub(crate) type UpToDate = parking_lot::Mutex<HashSet<SessionId>>;

impl Store {
    /// Leaves a note for the session's model.
    pub async fn tell(&self, session: &SessionId, note: &str) -> Result<()> {
        let query = sqlx::query("INSERT OR IGNORE INTO notes (session, text) SELECT id, ? FROM sessions WHERE id = ?");
        self.leave(query.bind(note).bind(session.as_str())).await
    }

    /// Leaves it for every other session that has a copy of the file.
    pub async fn tell_other_readers(&self, session: &SessionId, path: &Path, note: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT OR IGNORE INTO notes (session, text) SELECT session, ? FROM copies WHERE path = ? AND session != ?",
        );
        self.leave(query.bind(note).bind(column::bytes(path)).bind(session.as_str())).await
    }

    /// Leaves it in place of any that the model has yet to hear under this heading.
    pub async fn replace_note(&self, session: &SessionId, heading: &str, text: &str) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM notes WHERE session = ?1 AND instr(text, ?2) = 1;
             INSERT INTO notes (session, text) VALUES (?1, ?2 || char(10) || ?3)",
        );
        self.leave(query.bind(session.as_str()).bind(heading).bind(text)).await
    }

    pub async fn has_note(&self, session: &SessionId, heading: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT count(*) > 0 FROM notes WHERE session = ? AND instr(text, ?) = 1");
        Ok(query.bind(session.as_str()).bind(heading).fetch_one(&self.readers).await?)
    }

    /// Oldest first.
    pub async fn take_notes(&self, session: &SessionId) -> Result<Vec<String>> {
        let mut writer = self.writer.lock().await;
        if self.up_to_date.lock().contains(session) {
            return Ok(Vec::new());
        }
        let query = sqlx::query_as("DELETE FROM notes WHERE session = ? RETURNING rowid, text").bind(session.as_str());
        let mut notes: Vec<(i64, String)> = query.fetch_all(&mut *writer).await?;
        let mut known = self.up_to_date.lock();
        if known.len() == SESSIONS_REMEMBERED {
            known.clear();
        }
        known.insert(session.clone());
        notes.sort();
        Ok(notes.into_iter().map(|(_, text)| text).collect())
    }

    async fn leave(&self, note: Query<'_, Sqlite, SqliteArguments>) -> Result<()> {
        let mut writer = self.writer.lock().await;
        self.up_to_date.lock().clear();
        note.execute(&mut *writer).await?;
        Ok(())
    }
}
