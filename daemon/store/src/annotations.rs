//! Stores annotations under the real path of their file.

mod buddy;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Connection;
use sqlx::types::Json;
use tokio::sync::watch;

use crate::{Result, Store, column};

/// Channels that wake watchers after a change. The watchers then read the store again.
#[derive(Default)]
pub(crate) struct Signals {
    pub annotations: watch::Sender<()>,
    pub runs: watch::Sender<()>,
}

impl Store {
    pub fn watch_annotations(&self) -> watch::Receiver<()> {
        self.signals.annotations.subscribe()
    }

    pub async fn annotated_paths(&self) -> Result<Vec<PathBuf>> {
        let paths = sqlx::query_scalar("SELECT DISTINCT path FROM annotations").fetch_all(&self.readers).await?;
        Ok(paths.into_iter().map(column::path).collect())
    }

    /// Returns the id, text and fingerprint of each of the file's annotations, oldest first.
    pub async fn annotations<F: DeserializeOwned>(&self, path: &Path) -> Result<Vec<(i64, String, F)>> {
        let query = sqlx::query_as("SELECT id, text, fingerprint FROM annotations WHERE path = ? ORDER BY id");
        let rows: Vec<(i64, String, String)> = query.bind(column::bytes(path)).fetch_all(&self.readers).await?;
        rows.into_iter().map(|(id, text, fingerprint)| Ok((id, text, serde_json::from_str(&fingerprint)?))).collect()
    }

    /// Removes the annotations in `replaced` and adds the texts in `added` with their fingerprints. Returns the new
    /// ids.
    pub async fn add_annotations(
        &self,
        path: &Path,
        added: &[(&str, impl Serialize + Sync)],
        replaced: &[i64],
    ) -> Result<Vec<i64>> {
        let mut writer = self.writer.lock().await;
        let mut ids = Vec::new();
        let mut transaction = writer.begin().await?;
        for id in replaced {
            sqlx::query("DELETE FROM annotations WHERE id = ?").bind(id).execute(&mut *transaction).await?;
        }
        for (text, fingerprint) in added {
            let insert = sqlx::query("INSERT INTO annotations (path, text, fingerprint) VALUES (?, ?, ?)");
            let insert = insert.bind(column::bytes(path)).bind(text).bind(Json(fingerprint));
            ids.push(insert.execute(&mut *transaction).await?.last_insert_rowid());
        }
        transaction.commit().await?;
        self.signals.annotations.send_replace(());
        Ok(ids)
    }

    /// Removes one of the file's annotations, or all of them if `id` is `None`. Returns the number removed.
    pub async fn remove_annotations(&self, path: &Path, id: Option<i64>) -> Result<u64> {
        let query = sqlx::query("DELETE FROM annotations WHERE path = ? AND id = coalesce(?, id)");
        let removed = query.bind(column::bytes(path)).bind(id).execute(&mut *self.writer.lock().await).await?;
        self.signals.annotations.send_replace(());
        Ok(removed.rows_affected())
    }
}
