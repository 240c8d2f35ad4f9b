//! A key-value table for small state that must survive a restart, such as choices that the daemon made for the user.

use crate::{Result, Store};

impl Store {
    pub async fn remembered(&self, key: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT value FROM remembered WHERE key = ?").bind(key);
        Ok(query.fetch_optional(&self.readers).await?)
    }

    pub async fn remember(&self, key: &str, value: &str) -> Result<()> {
        let query = sqlx::query("INSERT OR REPLACE INTO remembered (key, value) VALUES (?, ?)").bind(key).bind(value);
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
