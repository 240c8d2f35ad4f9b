//! Finds stored ids by their prefix.

use sqlx::types::Json;

use crate::{Result, Store};

impl Store {
    /// Returns the first two ids of sessions that start with `prefix`. Two are enough to tell that it is ambiguous.
    pub async fn session_ids_from(&self, prefix: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT id FROM sessions WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2");
        Ok(query.bind(prefix).fetch_all(&self.readers).await?)
    }

    /// Like `session_ids_from`, for runs.
    pub async fn run_ids_from(&self, prefix: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT id FROM runs WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2");
        Ok(query.bind(prefix).fetch_all(&self.readers).await?)
    }

    /// Like `session_ids_from`, for reviews.
    pub async fn review_ids_from(&self, prefix: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT id FROM reviews WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 2");
        Ok(query.bind(prefix).fetch_all(&self.readers).await?)
    }

    /// Returns the session ids that sort just before and just after each of `ids`. A missing one is empty.
    pub async fn adjacent_session_ids(&self, ids: &[String]) -> Result<Vec<(String, String)>> {
        let query = sqlx::query_as(
            "SELECT (SELECT coalesce(max(sessions.id), '') FROM sessions WHERE sessions.id < value),
                    (SELECT coalesce(min(sessions.id), '') FROM sessions WHERE sessions.id > value)
             FROM json_each(?) ORDER BY key",
        );
        Ok(query.bind(Json(ids)).fetch_all(&self.readers).await?)
    }
}
