//! Stores a session's todos and its child sessions.

use sqlx::types::Json;
use vantage_protocol::{SessionId, Task, Todo};

use crate::batch::Batch;
use crate::{Result, Store};

impl Store {
    /// Returns the latest todo list on the current branch.
    pub async fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        let query = sqlx::query_scalar(
            "WITH RECURSIVE branch (id, items) AS (
                 SELECT coalesce(head, ''), NULL FROM sessions WHERE id = ?1 AND EXISTS (SELECT 1 FROM todos WHERE session = ?1)
                 UNION ALL
                 SELECT (SELECT coalesce(parent, '') FROM entries WHERE entries.id = branch.id),
                        (SELECT items FROM todos WHERE session = ?1 AND head = branch.id)
                 FROM branch WHERE branch.id IS NOT NULL AND branch.items IS NULL
             ) SELECT items FROM branch WHERE items IS NOT NULL",
        );
        let query = query.bind(session.as_str());
        Ok(query.fetch_optional(&self.readers).await?.map(|Json(items)| items).unwrap_or_default())
    }

    pub async fn add_child(&self, parent: &SessionId, child: &SessionId) -> Result<()> {
        let query = sqlx::query("INSERT INTO children (session, parent) VALUES (?, ?)");
        query.bind(child.as_str()).bind(parent.as_str()).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Returns the sub-agent tasks, oldest first. Each status comes from the task's own run, because a crash records no
    /// final update.
    pub async fn tasks(&self, parent: &SessionId) -> Result<Vec<Task>> {
        let query = sqlx::query_scalar(
            "SELECT json_set(task, '$.status', (SELECT status FROM runs WHERE session = children.session ORDER BY id))
             FROM children WHERE parent = ? AND task IS NOT NULL ORDER BY rowid",
        );
        let rows: Vec<Json<Task>> = query.bind(parent.as_str()).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|Json(task)| task).collect())
    }
}

pub(crate) fn set_todos(batch: &mut Batch, session: &SessionId, items: &[Todo]) {
    batch.add("REPLACE INTO todos (session, head, items) SELECT id, coalesce(head, ''), ? FROM sessions WHERE id = ?");
    batch.bind(Json(items)).bind(session.as_str());
}

pub(crate) fn update(batch: &mut Batch, task: &Task) {
    batch.add("UPDATE children SET task = ? WHERE session = ?").bind(Json(task)).bind(task.session.as_str());
}
