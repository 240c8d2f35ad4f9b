//! A session's todos, and the sessions that work for it.

use sqlx::SqliteConnection;
use sqlx::types::Json;
use vantage_protocol::{SessionId, Task, Todo};

use crate::{Result, Store};

impl Store {
    pub async fn todos(&self, session: &SessionId) -> Result<Vec<Todo>> {
        let query = sqlx::query_scalar("SELECT items FROM todos WHERE session = ?").bind(session.as_str());
        Ok(query.fetch_optional(&self.readers).await?.map(|Json(items)| items).unwrap_or_default())
    }

    /// Leaves a note for the session's model, in place of any that it has yet to hear under this heading.
    pub async fn replace_note(&self, session: &SessionId, heading: &str, text: &str) -> Result<()> {
        let query = sqlx::query(
            "DELETE FROM notes WHERE session = ?1 AND instr(text, ?2) = 1;
             INSERT INTO notes (session, text) VALUES (?1, ?2 || char(10) || ?3)",
        );
        query.bind(session.as_str()).bind(heading).bind(text).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    pub async fn has_note(&self, session: &SessionId, heading: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT count(*) > 0 FROM notes WHERE session = ? AND instr(text, ?) = 1");
        Ok(query.bind(session.as_str()).bind(heading).fetch_one(&self.readers).await?)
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

pub(crate) async fn set_todos(connection: &mut SqliteConnection, session: &SessionId, items: &[Todo]) -> Result<()> {
    let query = sqlx::query("INSERT OR REPLACE INTO todos (session, items) VALUES (?, ?)");
    query.bind(session.as_str()).bind(Json(items)).execute(connection).await?;
    Ok(())
}

pub(crate) async fn update(connection: &mut SqliteConnection, task: &Task) -> Result<()> {
    let query = sqlx::query("UPDATE children SET task = ? WHERE session = ?");
    query.bind(Json(task)).bind(task.session.as_str()).execute(connection).await?;
    Ok(())
}
