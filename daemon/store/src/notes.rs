//! Stores notes: messages that a session's model gets with its next request.

use std::collections::HashSet;

use sqlx::Sqlite;
use sqlx::query::Query;
use sqlx::sqlite::SqliteArguments;
use vantage_protocol::SessionId;

use crate::{Result, Row, Store};

/// The size of the cache of sessions without notes. A full cache is cleared.
const CACHE_LIMIT: usize = 256;

/// This cache changes only while the writer's lock is held.
pub(crate) type SessionsWithoutNotes = parking_lot::Mutex<HashSet<SessionId>>;

impl Store {
    /// Adds a note for the session's model.
    pub async fn add_note(&self, session: &SessionId, note: &str) -> Result<()> {
        self.commit_rows(vec![Row::Note(session.clone(), note.into())]).await
    }

    /// Adds a note, and removes any undelivered note with the same heading.
    pub async fn replace_note(&self, session: &SessionId, heading: &str, text: &str) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM notes WHERE session = ?1 AND instr(text, ?2) = 1;
             INSERT INTO notes (session, text) VALUES (?1, ?2 || char(10) || ?3)",
        );
        self.insert_note(query.bind(session.as_str()).bind(heading).bind(text)).await
    }

    pub async fn has_note(&self, session: &SessionId, heading: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT count(*) > 0 FROM notes WHERE session = ? AND instr(text, ?) = 1");
        Ok(query.bind(session.as_str()).bind(heading).fetch_one(&self.readers).await?)
    }

    /// Removes and returns the session's notes, oldest first.
    pub async fn take_notes(&self, session: &SessionId) -> Result<Vec<String>> {
        let mut writer = self.writer.lock().await;
        if self.without_notes.lock().contains(session) {
            return Ok(Vec::new());
        }
        let query = sqlx::query_as("DELETE FROM notes WHERE session = ? RETURNING rowid, text").bind(session.as_str());
        let mut notes: Vec<(i64, String)> = query.fetch_all(&mut *writer).await?;
        let mut known = self.without_notes.lock();
        if known.len() == CACHE_LIMIT {
            known.clear();
        }
        known.insert(session.clone());
        notes.sort();
        Ok(notes.into_iter().map(|(_, text)| text).collect())
    }

    async fn insert_note(&self, note: Query<'_, Sqlite, SqliteArguments>) -> Result<()> {
        let mut writer = self.writer.lock().await;
        self.without_notes.lock().clear();
        note.execute(&mut *writer).await?;
        Ok(())
    }
}
