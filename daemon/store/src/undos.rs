//! Reads the undos that can still be redone, and the moves of a head that an undo has left to do.

use sqlx::types::Json;
use vantage_protocol::{EntryId, SessionId};

use crate::{Result, Store};

pub struct StoredUndo {
    pub id: String,
    /// The session's head before the undo.
    pub head_before: EntryId,
    /// The runs that the undo took back.
    pub owners: Vec<String>,
}

impl Store {
    /// Returns the latest undo that led to `head`.
    pub async fn undo_to(&self, session: &SessionId, head: Option<&EntryId>) -> Result<Option<StoredUndo>> {
        let row: Option<(String, String, Json<Vec<String>>)> = sqlx::query_as(
            "SELECT id, head_before, owners FROM undos WHERE session = ? AND head_after IS ? ORDER BY rowid DESC LIMIT 1",
        )
        .bind(session.as_str())
        .bind(head.map(EntryId::as_str))
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(id, head_before, Json(owners))| StoredUndo { id, head_before: head_before.into(), owners }))
    }

    /// Returns each session whose files were undone or redone just before a crash, with the head that it must get.
    pub async fn unfinished_head_moves(&self) -> Result<Vec<(SessionId, Option<EntryId>)>> {
        let query = sqlx::query_as("SELECT session, head FROM head_moves");
        let rows: Vec<(String, Option<String>)> = query.fetch_all(&mut *self.writer.lock().await).await?;
        Ok(rows.into_iter().map(|(session, head)| (session.into(), head.map(Into::into))).collect())
    }
}
