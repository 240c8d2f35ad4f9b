//! The message in flight. It is stored in pieces, so that saving it costs only what is new.

use vantage_protocol::{EntryId, RunId};

use crate::{Result, Store};

/// A message that is still arriving, or a piece of one.
#[derive(Debug, Clone)]
pub struct Draft {
    pub run: RunId,
    /// The id that it will have as an entry. Each attempt at the message has its own.
    pub entry: EntryId,
    pub model: String,
    pub reasoning: String,
    pub text: String,
}

impl Store {
    /// Stores what follows the first `offset` bytes of a draft. It replaces a piece that has the same offset, so a
    /// caller that was dropped before it knew the outcome can simply try again.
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

    /// What was stored of the run's last attempt.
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
