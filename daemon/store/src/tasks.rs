//! A session's todos, and the sessions that work for it.

use sqlx::types::Json;
use vantage_protocol::{SessionId, Task, Todo};

use crate::script::Script;
use crate::{Result, Store};

impl Store {
    pub async fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        let query = sqlx::query_scalar("SELECT items FROM todos WHERE session = ?").bind(session.as_str());
        Ok(query.fetch_optional(&self.readers).await?.map(|Json(items)| items).unwrap_or_default())
    }

    pub async fn add_child(&self, parent: &SessionId, child: &SessionId) -> Result<()> {
        let query = sqlx::query("INSERT INTO children (session, parent) VALUES (?, ?)");
        query.bind(child.as_str()).bind(parent.as_str()).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Oldest first. Their own runs say how they ended, since a crash leaves no last word.
    pub async fn tasks(&self, parent: &SessionId) -> Result<Vec<Task>> {
        let query = sqlx::query_scalar(
            "SELECT json_set(task, '$.status', (SELECT status FROM runs WHERE session = children.session ORDER BY id))
             FROM children WHERE parent = ? AND task IS NOT NULL ORDER BY rowid",
        );
        let rows: Vec<Json<Task>> = query.bind(parent.as_str()).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|Json(task)| task).collect())
    }
}

pub(crate) fn set_todos(script: &mut Script, session: &SessionId, items: &[Todo]) {
    script.add("REPLACE INTO todos (session, items) VALUES (?, ?)").bind(session.as_str()).bind(Json(items));
}

pub(crate) fn update(script: &mut Script, task: &Task) {
    script.add("UPDATE children SET task = ? WHERE session = ?").bind(Json(task)).bind(task.session.as_str());
}
