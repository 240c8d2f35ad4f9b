//! Lists the runs of a workspace's review commands, and resets its buddy session.

use std::path::Path;

use tokio::sync::watch;
use vantage_protocol::{RunAccepted, RunId};

use crate::{Result, Store};

impl Store {
    /// Returns a channel that changes whenever a run is accepted.
    pub fn watch_runs(&self) -> watch::Receiver<()> {
        self.signals.runs.subscribe()
    }

    /// Returns the latest runs of review commands that came after both the last reset and `after`, oldest first.
    pub async fn review_runs(&self, root: &Path, after: Option<&RunId>, limit: u32) -> Result<Vec<RunAccepted>> {
        let rows: Vec<(String, String, u32)> = sqlx::query_as(
            "SELECT runs.id, session, after_seq FROM sessions JOIN runs ON session = sessions.id
             WHERE workspace = ?1 AND kind IN ('buddy', 'single') AND runs.id > ?2
                 AND runs.id > coalesce((SELECT value FROM remembered WHERE key = 'reset ' || ?1), '')
             ORDER BY runs.id DESC LIMIT ?3",
        )
        .bind(root.to_string_lossy())
        .bind(after.map_or("", RunId::as_str))
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        let run = |(id, session, after): (String, String, u32)| RunAccepted {
            id: id.into(),
            session: session.into(),
            cursor: after.to_string(),
        };
        Ok(rows.into_iter().rev().map(run).collect())
    }

    /// Makes the next review command start a new buddy session. The earlier sessions are kept, but nothing continues
    /// them.
    pub async fn reset_buddy(&self, root: &Path) -> Result<()> {
        sqlx::query(
            "UPDATE sessions SET kind = 'single' WHERE workspace = ?1 AND kind = 'buddy';
             INSERT OR REPLACE INTO remembered (key, value) VALUES ('reset ' || ?1, ?2)",
        )
        .bind(root.to_string_lossy())
        .bind(RunId::generate().as_str())
        .execute(&mut *self.writer.lock().await)
        .await?;
        Ok(())
    }
}
