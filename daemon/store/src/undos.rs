//! Stores the undos that can still be redone.

use vantage_protocol::{EntryId, SessionId};

use crate::{Result, Store};

impl Store {
    pub async fn add_undo(
        &self,
        id: &str,
        session: &SessionId,
        before: &EntryId,
        after: Option<&EntryId>,
    ) -> Result<()> {
        sqlx::query("INSERT INTO undos (id, session, head_before, head_after) VALUES (?, ?, ?, ?)")
            .bind(id)
            .bind(session.as_str())
            .bind(before.as_str())
            .bind(after.map(EntryId::as_str))
            .execute(&mut *self.writer.lock().await)
            .await?;
        Ok(())
    }

    /// Returns the id of the latest undo that led to `head`, and the head before that undo.
    pub async fn undo_to(&self, session: &SessionId, head: Option<&EntryId>) -> Result<Option<(String, EntryId)>> {
        let row: Option<(String, String)> = sqlx::query_as(
            "SELECT id, head_before FROM undos WHERE session = ? AND head_after IS ? ORDER BY rowid DESC LIMIT 1",
        )
        .bind(session.as_str())
        .bind(head.map(EntryId::as_str))
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(id, before)| (id, before.into())))
    }

    pub async fn remove_undo(&self, id: &str) -> Result<()> {
        sqlx::query("DELETE FROM undos WHERE id = ?").bind(id).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
