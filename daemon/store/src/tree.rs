//! Reads and adds a session's whole tree of entries, for exports and imports.

use sqlx::Connection;
use sqlx::types::Json;
use vantage_protocol::{Entry, EntryId, Session, SessionId, Todo};

use crate::batch::Batch;
use crate::{Result, Store, entries, search, sessions, tasks};

const ENTRIES_PER_BATCH: usize = 16;

pub struct Tree {
    /// The entries of all branches. Each entry comes after its parent.
    pub entries: Vec<Entry>,
    /// Each todo list, with the entry that was the head when the list was set. A list applies to the entries after it.
    pub todos: Vec<(Option<EntryId>, Vec<Todo>)>,
}

impl Store {
    pub async fn tree(&self, session: &SessionId) -> Result<Tree> {
        let query = sqlx::query_scalar("SELECT body FROM entries WHERE session = ? ORDER BY rowid");
        let entries: Vec<Json<Entry>> = query.bind(session.as_str()).fetch_all(&self.readers).await?;
        let query = sqlx::query_as("SELECT nullif(head, ''), items FROM todos WHERE session = ?");
        let todos: Vec<(Option<String>, Json<Vec<Todo>>)> =
            query.bind(session.as_str()).fetch_all(&self.readers).await?;
        Ok(Tree {
            entries: entries.into_iter().map(|Json(entry)| entry).collect(),
            todos: todos.into_iter().map(|(head, Json(items))| (head.map(EntryId::from), items)).collect(),
        })
    }

    /// Adds a session that starts with `tree`. The entries produce no events and add no usage.
    pub async fn add_tree(&self, session: &Session, tree: &Tree, head: Option<&EntryId>) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        sessions::insert(&mut transaction, session).await?;
        for chunk in tree.entries.chunks(ENTRIES_PER_BATCH) {
            let mut batch = Batch::default();
            chunk.iter().for_each(|entry| entries::append(&mut batch, &session.id, entry));
            batch.run(&mut transaction).await?;
        }
        for (at, items) in &tree.todos {
            let mut batch = Batch::default();
            entries::move_head(&mut batch, &session.id, at.as_ref());
            tasks::set_todos(&mut batch, &session.id, items);
            batch.run(&mut transaction).await?;
        }
        let mut batch = Batch::default();
        if !session.title.is_empty() {
            search::set_title(&mut batch, session, &session.title);
        }
        entries::move_head(&mut batch, &session.id, head);
        batch.add("UPDATE sessions SET updated_at = created_at WHERE id = ?").bind(session.id.as_str());
        batch.run(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }
}
