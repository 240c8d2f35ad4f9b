//! Stores the tree of entries. A branch is read by walking from an entry towards the root.

use std::sync::Arc;

use futures::future::OptionFuture;
use sqlx::Connection;
use sqlx::types::Json;
use vantage_protocol::{Entry, EntryBody, EntryId, Session, SessionId};

use crate::batch::Batch;
use crate::{Result, Store, search, sessions, tasks};

const ENTRIES_PER_BATCH: usize = 16;

impl Store {
    /// Returns `newest` and its ancestors, at most `limit` entries, oldest first. The list is empty if the session has
    /// no such entry.
    pub async fn branch(&self, session: &SessionId, newest: &EntryId, limit: u32) -> Result<Vec<Entry>> {
        let rows: Vec<Json<Entry>> = sqlx::query_scalar(
            "WITH RECURSIVE branch AS (
                 SELECT parent, body FROM entries WHERE session = ? AND id = ?
                 UNION ALL
                 SELECT entries.parent, entries.body FROM entries JOIN branch ON entries.id = branch.parent
                 LIMIT ?
             ) SELECT body FROM branch",
        )
        .bind(session.as_str())
        .bind(newest.as_str())
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        Ok(rows.into_iter().rev().map(|Json(entry)| entry).collect())
    }

    pub async fn entry(&self, id: &EntryId) -> Result<Option<Entry>> {
        let query = sqlx::query_scalar("SELECT body FROM entries WHERE id = ?").bind(id.as_str());
        Ok(query.fetch_optional(&self.readers).await?.map(|Json(entry)| entry))
    }

    /// Returns the first entry of the session's current branch.
    pub async fn first_entry(&self, session: &SessionId) -> Result<Option<Entry>> {
        let row: Option<Json<Entry>> = sqlx::query_scalar(
            "WITH RECURSIVE branch AS (
                 SELECT entries.id, parent FROM entries JOIN sessions ON entries.id = head WHERE sessions.id = ?
                 UNION ALL
                 SELECT entries.id, entries.parent FROM entries JOIN branch ON entries.id = branch.parent
             ) SELECT body FROM entries WHERE id = (SELECT id FROM branch WHERE parent IS NULL)",
        )
        .bind(session.as_str())
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|Json(entry)| entry))
    }

    /// Returns each `provider/model` that has answered in the session, on any branch.
    pub async fn models_used(&self, session: &SessionId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT body ->> 'model' FROM entries WHERE session = ? AND body ->> 'kind' = 'assistant'",
        );
        Ok(query.bind(session.as_str()).fetch_all(&self.readers).await?)
    }

    /// Returns the entries that have no children, oldest first.
    pub async fn leaves(&self, session: &SessionId) -> Result<Vec<EntryId>> {
        let ids: Vec<String> = sqlx::query_scalar(
            "SELECT id FROM entries WHERE session = ?1
             AND id NOT IN (SELECT parent FROM entries WHERE session = ?1 AND parent IS NOT NULL) ORDER BY rowid",
        )
        .bind(session.as_str())
        .fetch_all(&self.readers)
        .await?;
        Ok(ids.into_iter().map(EntryId::from).collect())
    }

    /// Adds a session that starts with copies of `entries`. The copies produce no events and add no usage. If `from` is
    /// given, the new session also inherits that session's todos, seen files and file changes.
    pub async fn add_copy(&self, session: &Session, from: Option<&SessionId>, entries: &[Entry]) -> Result<()> {
        let todos = OptionFuture::from(from.map(|from| self.todos(from))).await.transpose()?.unwrap_or_default();
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        sessions::insert(&mut transaction, session).await?;
        if !session.title.is_empty() {
            let mut batch = Batch::default();
            search::set_title(&mut batch, session, &session.title);
            batch.run(&mut transaction).await?;
        }
        for entries in entries.chunks(ENTRIES_PER_BATCH) {
            let mut batch = Batch::default();
            entries.iter().for_each(|entry| append(&mut batch, &session.id, entry));
            batch.run(&mut transaction).await?;
        }
        if !todos.is_empty() {
            let mut batch = Batch::default();
            tasks::set_todos(&mut batch, &session.id, &todos);
            batch.run(&mut transaction).await?;
        }
        sqlx::query(
            "INSERT INTO copies SELECT path, ?2, revision, false FROM copies WHERE session = ?1;
             INSERT OR IGNORE INTO copies SELECT path, ?2, revision, false FROM copies
                 WHERE session IN (SELECT session FROM children WHERE parent = ?1);
             INSERT INTO steps (session, owner, path, moved_to, before, after, details)
                 SELECT ?2, owner, path, moved_to, before, after, details FROM steps WHERE session = ?1 ORDER BY id;
             UPDATE sessions SET updated_at = created_at WHERE id = ?2",
        )
        .bind(from.map(SessionId::as_str))
        .bind(session.id.as_str())
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    /// Returns the entries that a request from `head` includes, oldest first. They go back to the first entry that the
    /// last compaction kept.
    pub async fn history(&self, head: &EntryId) -> Result<Vec<Arc<Entry>>> {
        let rows: Vec<Json<Entry>> = sqlx::query_scalar(
            "WITH RECURSIVE branch AS (
                 SELECT id, parent, first_kept, body FROM entries WHERE id = ?
                 UNION ALL
                 SELECT entries.id, entries.parent, coalesce(branch.first_kept, entries.first_kept), entries.body
                 FROM entries JOIN branch ON entries.id = branch.parent WHERE branch.first_kept IS NOT branch.id
             ) SELECT body FROM branch",
        )
        .bind(head.as_str())
        .fetch_all(&self.readers)
        .await?;
        Ok(rows.into_iter().rev().map(|Json(entry)| Arc::new(entry)).collect())
    }
}

/// Adds `entry` and makes it the head. An assistant entry replaces its run's draft.
pub(crate) fn append(batch: &mut Batch, session: &SessionId, entry: &Entry) {
    let first_kept = match &entry.body {
        EntryBody::Compaction(compaction) => Some(compaction.first_kept.as_str()),
        _ => None,
    };
    let id = entry.id.as_str();
    let session = session.as_str();
    let parent = entry.parent.as_ref().map(EntryId::as_str);
    batch.add("INSERT INTO entries (id, session, parent, first_kept, body) VALUES (?, ?, ?, ?, ?)");
    batch.bind(id).bind(session).bind(parent).bind(first_kept).bind(Json(entry));
    batch.add("UPDATE sessions SET head = ?, updated_at = ? WHERE id = ?");
    batch.bind(id).bind(entry.created_at.as_millisecond()).bind(session);
    if matches!(entry.body, EntryBody::Assistant(_)) {
        batch.add("DELETE FROM drafts WHERE run = ?").bind(entry.run.as_str());
    }
}

/// Moves the head. No file counts as fully seen afterwards, because the reads may be on the branch that was left.
pub(crate) fn move_head(batch: &mut Batch, session: &SessionId, head: Option<&EntryId>) {
    batch.add("UPDATE sessions SET head = ? WHERE id = ?").bind(head.map(EntryId::as_str)).bind(session.as_str());
    batch.add("UPDATE copies SET whole = false WHERE session = ?").bind(session.as_str());
}
