//! Reads the undos that can still be redone, and the moves of a head that an undo has left to do.

use sqlx::types::Json;
use vantage_protocol::{EntryId, RunId, SessionId};

use crate::{Result, Store};

pub struct StoredUndo {
    pub id: String,
    /// The session's head before the undo. `None` if the undo did not move the head.
    pub head_to_restore: Option<EntryId>,
    /// The runs that the undo took back.
    pub owners: Vec<String>,
}

impl Store {
    /// Returns the latest undo that led to `head`. With `run`, returns the latest undo of that run that either led to
    /// `head` or did not move the head.
    pub async fn undo_to(
        &self,
        session: &SessionId,
        head: Option<&EntryId>,
        run: Option<&RunId>,
    ) -> Result<Option<StoredUndo>> {
        let row: Option<(String, Option<String>, Json<Vec<String>>)> = sqlx::query_as(
            "SELECT id, nullif(head_before, head_after), owners FROM undos
             WHERE session = ?1 AND (head_after IS ?2 OR (?3 IS NOT NULL AND head_after = head_before))
               AND (?3 IS NULL OR ?3 IN (SELECT value FROM json_each(owners)))
             ORDER BY rowid DESC LIMIT 1",
        )
        .bind(session.as_str())
        .bind(head.map(EntryId::as_str))
        .bind(run.map(RunId::as_str))
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(id, head, Json(owners))| StoredUndo { id, head_to_restore: head.map(Into::into), owners }))
    }

    /// Returns each session whose files were undone or redone just before a crash, with the head that it must get.
    pub async fn unfinished_head_moves(&self) -> Result<Vec<(SessionId, Option<EntryId>)>> {
        let query = sqlx::query_as("SELECT session, head FROM head_moves");
        let rows: Vec<(String, Option<String>)> = query.fetch_all(&mut *self.writer.lock().await).await?;
        Ok(rows.into_iter().map(|(session, head)| (session.into(), head.map(Into::into))).collect())
    }
}
