//! Stores prompt history. Each workspace keeps its newest prompts, without duplicates.

mod import;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use sqlx::{Connection, FromRow};
use vantage_protocol::PastPrompt;

use crate::{Result, Store};

/// Removes duplicates. A text that was once sent stays marked as sent, even if it is later recalled and abandoned.
const DROP_REPEATS: &str = "DELETE FROM prompts WHERE id IN (SELECT id FROM (
    SELECT id, row_number() OVER (PARTITION BY text ORDER BY submitted DESC, at DESC, id DESC) AS rank
    FROM prompts WHERE workspace = ?) WHERE rank > 1)";
const DROP_OLDEST: &str = "DELETE FROM prompts WHERE id IN (
    SELECT id FROM prompts WHERE workspace = ? ORDER BY at DESC, id DESC LIMIT -1 OFFSET ?)";

impl Store {
    /// Adds the prompts and trims each workspace's history to `limit`. Returns how many of the new prompts remain.
    pub async fn add_prompts(&self, prompts: &[PastPrompt], limit: u32) -> Result<u64> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let mut first_id = None;
        for prompt in prompts {
            let added = sqlx::query(
                "INSERT INTO prompts (workspace, at, kind, path, submitted, text) VALUES (?, ?, ?, ?, ?, ?)",
            )
            .bind(prompt.workspace.to_string_lossy())
            .bind(prompt.timestamp)
            .bind(&prompt.kind)
            .bind(&prompt.path)
            .bind(prompt.submitted)
            .bind(&prompt.text)
            .execute(&mut *transaction)
            .await?;
            first_id.get_or_insert(added.last_insert_rowid());
        }
        let workspaces: BTreeSet<_> = prompts.iter().map(|prompt| prompt.workspace.to_string_lossy()).collect();
        for workspace in &workspaces {
            sqlx::query(DROP_REPEATS).bind(&**workspace).execute(&mut *transaction).await?;
            sqlx::query(DROP_OLDEST).bind(&**workspace).bind(limit).execute(&mut *transaction).await?;
        }
        let kept = sqlx::query_scalar("SELECT count(*) FROM prompts WHERE id >= ?").bind(first_id);
        let kept = kept.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(kept)
    }

    /// Returns the prompts of one workspace, or of all workspaces, newest first.
    pub async fn prompts(&self, workspace: Option<&Path>) -> Result<Vec<PastPrompt>> {
        let query = "SELECT * FROM prompts WHERE ?1 IS NULL OR workspace = ?1 ORDER BY at DESC, id DESC";
        let rows = sqlx::query_as::<_, Row>(query).bind(workspace.map(Path::to_string_lossy));
        Ok(rows.fetch_all(&self.readers).await?.into_iter().map(PastPrompt::from).collect())
    }

    /// Deletes the prompts of one workspace, or of all workspaces. Returns the number deleted.
    pub async fn clear_prompts(self: &Arc<Self>, workspace: Option<&Path>) -> Result<u64> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let delete = sqlx::query("DELETE FROM prompts WHERE ?1 IS NULL OR workspace = ?1");
        let delete = delete.bind(workspace.map(Path::to_string_lossy));
        let removed = delete.execute(&mut *transaction).await?.rows_affected();
        self.scrubber.require(&mut transaction).await?;
        transaction.commit().await?;
        let in_backup = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM prompts WHERE ?1 IS NULL OR workspace = ?1)");
        self.check_upgrade_backup(in_backup.bind(workspace.map(Path::to_string_lossy))).await;
        drop(writer);
        self.scrub().await?;
        Ok(removed)
    }
}

#[derive(FromRow)]
struct Row {
    workspace: String,
    at: i64,
    kind: String,
    path: Option<String>,
    submitted: bool,
    text: String,
}

impl From<Row> for PastPrompt {
    fn from(Row { workspace, at, kind, path, submitted, text }: Row) -> Self {
        Self { kind, text, timestamp: at, workspace: workspace.into(), path, submitted }
    }
}
