//! Stores a model's message while it streams. The message is stored in pieces, so each save writes only the new text.

use vantage_protocol::{EntryId, RunId};

use crate::{Result, Store};

/// A message that is still arriving, or a piece of one.
#[derive(Debug, Clone)]
pub struct Draft {
    pub run: RunId,
    /// The id that the message will have as an entry. Each attempt at the message has its own id.
    pub entry: EntryId,
    pub model: String,
    pub reasoning: String,
    pub text: String,
}

impl Store {
    /// Stores the piece that follows the first `offset` bytes of a draft. It replaces any piece with the same offset,
    /// so a caller that was cancelled before it knew the outcome can safely try again.
    pub async fn extend_draft(&self, piece: &Draft, offset: usize) -> Result<()> {
        sqlx::query("REPLACE INTO drafts (offset, run, entry, model, reasoning, text) VALUES (?, ?, ?, ?, ?, ?)")
            .bind(offset as i64)
            .bind(piece.run.as_str())
            .bind(piece.entry.as_str())
            .bind(&piece.model)
            .bind(&piece.reasoning)
            .bind(&piece.text)
            .execute(&mut *self.writer.lock().await)
            .await?;
        Ok(())
    }

    /// Returns the stored part of the run's last attempt.
    pub async fn draft(&self, run: &RunId) -> Result<Option<Draft>> {
        let row: Option<(String, String, String, String)> = sqlx::query_as(
            "SELECT entry, model, group_concat(reasoning, '' ORDER BY offset), group_concat(text, '' ORDER BY offset)
             FROM drafts WHERE run = ? GROUP BY entry ORDER BY max(rowid) DESC LIMIT 1",
        )
        .bind(run.as_str())
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(entry, model, reasoning, text)| Draft {
            run: run.clone(),
            entry: entry.into(),
            model,
            reasoning,
            text,
        }))
    }
}
