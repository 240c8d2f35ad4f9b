//! What the board needs to know about each session, and the signal that a session has changed.

use tokio::sync::broadcast;
use vantage_protocol::{RunStatus, SessionId};

use crate::{Result, Store, column};

pub struct SessionStanding {
    /// How the last finished run ended.
    pub last_status: Option<RunStatus>,
    pub is_unread: bool,
    /// The known cost in US dollars, including that of sub-agents.
    pub cost: Option<f64>,
}

impl Store {
    /// Gets the id of each session that changes. A receiver that lags must assume that all sessions have changed.
    pub fn watch_sessions(&self) -> broadcast::Receiver<SessionId> {
        self.changed_sessions.subscribe()
    }

    pub fn announce_change(&self, session: &SessionId) {
        if self.changed_sessions.receiver_count() > 0 {
            let _ = self.changed_sessions.send(session.clone());
        }
    }

    /// Returns the sessions of the board: the `limit` latest that have a prompt, each with an open run, and each whose
    /// worktree exists. The sessions of side tasks are left out, unless they have a worktree.
    pub async fn board_sessions(&self, limit: u32) -> Result<Vec<SessionId>> {
        let ids: Vec<String> = sqlx::query_scalar(
            "SELECT id FROM sessions WHERE id IN (
                 SELECT * FROM (
                     SELECT id FROM sessions WHERE kind = 'chat' AND title != '' ORDER BY updated_at DESC, id DESC LIMIT ?
                 )
                 UNION SELECT session FROM runs JOIN sessions ON sessions.id = session WHERE status IS NULL AND kind != 'side'
                 UNION SELECT session FROM worktrees WHERE NOT removed
             ) ORDER BY updated_at DESC, id DESC",
        )
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }

    pub async fn standing(&self, session: &SessionId) -> Result<SessionStanding> {
        let (status, is_unread, cost): (Option<String>, bool, Option<f64>) = sqlx::query_as(
            "WITH RECURSIVE family (id) AS (SELECT ?1 UNION SELECT session FROM children JOIN family ON parent = family.id)
             SELECT (SELECT status FROM runs WHERE session = ?1 AND status IS NOT NULL ORDER BY id DESC LIMIT 1),
                 EXISTS (SELECT 1 FROM unread WHERE session = ?1),
                 (SELECT sum(cost) FROM usage WHERE session IN (SELECT id FROM family))",
        )
        .bind(session.as_str())
        .fetch_one(&self.readers)
        .await?;
        Ok(SessionStanding { last_status: status.map(column::variant).transpose()?, is_unread, cost })
    }

    pub async fn mark_read(&self, session: &SessionId) -> Result<()> {
        let query = sqlx::query("DELETE FROM unread WHERE session = ?").bind(session.as_str());
        if query.execute(&mut *self.writer.lock().await).await?.rows_affected() > 0 {
            self.announce_change(session);
        }
        Ok(())
    }
}
