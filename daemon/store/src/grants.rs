//! Stores what the user has granted to projects. Grants are kept in the database, where no repository can write them.

use std::path::Path;

use serde::Serialize;

use crate::{Result, Store, column};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grant {
    /// The digest of settings that are trusted.
    Trust,
    /// An allow rule, as JSON.
    Rule,
}

impl Store {
    pub async fn grants(&self, project: &Path, kind: Grant) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT value FROM grants WHERE project = ? AND kind = ?");
        Ok(query.bind(project.to_string_lossy()).bind(column::name(kind)?).fetch_all(&self.readers).await?)
    }

    pub async fn grant(&self, project: &Path, kind: Grant, value: &str) -> Result<()> {
        let query = sqlx::query("INSERT OR IGNORE INTO grants (project, kind, value) VALUES (?, ?, ?)");
        let query = query.bind(project.to_string_lossy()).bind(column::name(kind)?).bind(value);
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    pub async fn revoke_all(&self, project: &Path) -> Result<()> {
        let query = sqlx::query("DELETE FROM grants WHERE project = ?").bind(project.to_string_lossy());
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
