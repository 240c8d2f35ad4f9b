//! The tree of entries, which is read by walking from an entry towards the root.

use std::sync::Arc;

use futures::future::OptionFuture;
use sqlx::Connection;
use sqlx::types::Json;
use vantage_protocol::{Entry, EntryBody, EntryId, Session, SessionId};

use crate::script::Script;
use crate::{Result, Store, search, sessions, tasks};

const ENTRIES_AT_ONCE: usize = 16;

impl Store {
    /// `newest` and its ancestors, at most `limit` in all, oldest first. Empty if the session has no such entry.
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

    /// The first entry of the session's current branch.
    pub async fn opening(&self, session: &SessionId) -> Result<Option<Entry>> {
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

    /// Each `provider/model` that has spoken in it, on any branch.
    pub async fn speakers(&self, session: &SessionId) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT body ->> 'model' FROM entries WHERE session = ? AND body ->> 'kind' = 'assistant'",
        );
        Ok(query.bind(session.as_str()).fetch_all(&self.readers).await?)
    }

    /// The entries that nothing follows, oldest first.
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

    /// Adds a session that starts with copies of entries. Copies are no events, and cost nothing. If they are `from` a
    /// session here, it also gets what that one has seen of and done to files.
    pub async fn add_copy(&self, session: &Session, from: Option<&SessionId>, entries: &[Entry]) -> Result<()> {
        let todos = OptionFuture::from(from.map(|from| self.todos(from))).await.transpose()?.unwrap_or_default();
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        sessions::insert(&mut transaction, session).await?;
        if !session.title.is_empty() {
            let mut script = Script::default();
            search::set_title(&mut script, session, &session.title);
            script.run(&mut transaction).await?;
        }
        for entries in entries.chunks(ENTRIES_AT_ONCE) {
            let mut script = Script::default();
            entries.iter().for_each(|entry| append(&mut script, &session.id, entry));
            script.run(&mut transaction).await?;
        }
        if !todos.is_empty() {
            let mut script = Script::default();
            tasks::set_todos(&mut script, &session.id, &todos);
            script.run(&mut transaction).await?;
        }
        sqlx::query(
            "INSERT INTO copies SELECT path, ?2, revision, false FROM copies WHERE session = ?1;
             INSERT OR IGNORE INTO copies SELECT path, ?2, revision, false FROM copies
                 WHERE session IN (SELECT session FROM children WHERE parent = ?1);
             INSERT INTO steps (session, owner, path, moved_to, before, after)
                 SELECT ?2, owner, path, moved_to, before, after FROM steps WHERE session = ?1 ORDER BY id;
             UPDATE sessions SET updated_at = created_at WHERE id = ?2",
        )
        .bind(from.map(SessionId::as_str))
        .bind(session.id.as_str())
        .execute(&mut *transaction)
        .await?;
        Ok(transaction.commit().await?)
    }

    /// The entries that a request from `head` includes, oldest first: back to where the last compaction cut.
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

/// Adds `entry` and makes it the head. An assistant entry takes the place of its run's draft.
pub(crate) fn append(script: &mut Script, session: &SessionId, entry: &Entry) {
    let first_kept = match &entry.body {
        EntryBody::Compaction(compaction) => Some(compaction.first_kept.as_str()),
        _ => None,
    };
    let (id, session, parent) = (entry.id.as_str(), session.as_str(), entry.parent.as_ref().map(EntryId::as_str));
    script.add("INSERT INTO entries (id, session, parent, first_kept, body) VALUES (?, ?, ?, ?, ?)");
    script.bind(id).bind(session).bind(parent).bind(first_kept).bind(Json(entry));
    script.add("UPDATE sessions SET head = ?, updated_at = ? WHERE id = ?");
    script.bind(id).bind(entry.created_at.as_millisecond()).bind(session);
    if matches!(entry.body, EntryBody::Assistant(_)) {
        script.add("DELETE FROM drafts WHERE run = ?").bind(entry.run.as_str());
    }
}

/// The reads that made the session's copies whole may be on the branch that it leaves.
pub(crate) fn move_head(script: &mut Script, session: &SessionId, head: Option<&EntryId>) {
    script.add("UPDATE sessions SET head = ? WHERE id = ?").bind(head.map(EntryId::as_str)).bind(session.as_str());
    script.add("UPDATE copies SET whole = false WHERE session = ?").bind(session.as_str());
}
