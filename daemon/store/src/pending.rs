//! Stores the texts that have hunks waiting for review.

use std::path::{Path, PathBuf};

use sqlx::{Connection, FromRow};

use crate::{Result, Store, column};

#[derive(FromRow)]
pub struct PendingText {
    /// The id of the editor whose buffer holds the text. It is empty for the text on disk.
    pub editor: String,
    pub bytes: Vec<u8>,
    /// The hunks, as JSON.
    pub hunks: String,
}

impl Store {
    pub async fn pending_paths(&self) -> Result<Vec<PathBuf>> {
        let paths =
            sqlx::query_scalar("SELECT DISTINCT path FROM pending").fetch_all(&mut *self.writer.lock().await).await?;
        Ok(paths.into_iter().map(column::path).collect())
    }

    pub async fn pending(&self, path: &Path) -> Result<Vec<PendingText>> {
        let query = sqlx::query_as("SELECT editor, bytes, hunks FROM pending WHERE path = ?").bind(column::bytes(path));
        Ok(query.fetch_all(&self.readers).await?)
    }

    /// Replaces all of the file's texts.
    pub async fn set_pending(&self, path: &Path, texts: &[PendingText]) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        sqlx::query("DELETE FROM pending WHERE path = ?").bind(column::bytes(path)).execute(&mut *transaction).await?;
        for PendingText { editor, bytes, hunks } in texts {
            let insert = sqlx::query("INSERT INTO pending (path, editor, hunks, bytes) VALUES (?, ?, ?, ?)");
            insert.bind(column::bytes(path)).bind(editor).bind(hunks).bind(bytes).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }
}
