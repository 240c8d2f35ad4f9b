//! Indexes entries as searchable passages. This happens after they are stored, so that no prompt waits for it.

use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::{FromRow, SqliteConnection};
use vantage_protocol::{Session, SessionId};

use super::grams;
use super::text::{fold, searchable_text};
use crate::batch::Batch;
use crate::off_thread::off_thread;
use crate::{Result, Store};

/// Batches are small, because each one holds the writer while a run may be waiting for it.
const BATCH_BYTES: usize = 128 << 10;

#[derive(FromRow)]
struct Unindexed {
    id: String,
    session: String,
    conversation: String,
    workspace: String,
    /// Empty for a side session that makes a title or a summary, because such a session only repeats its parent.
    body: String,
}

impl Store {
    /// Indexes all entries that are not indexed yet. If this is cancelled, the next call continues where it stopped.
    pub async fn index(&self) -> Result<()> {
        loop {
            let _indexing = self.indexing.lock().await;
            let entries = self.unindexed().await?;
            let Some(last) = entries.last().map(|last| last.id.clone()) else { return Ok(()) };
            let passages = off_thread(|| Ok(passages(entries))).await?;
            let mut batch = Batch::default();
            insert(&mut batch, &passages);
            batch.add("REPLACE INTO remembered (key, value) VALUES ('indexed', ?)").bind(last);
            self.commit(batch).await?;
        }
    }

    /// Whether more than `count` entries wait to be indexed.
    pub async fn has_unindexed_over(&self, count: u32) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT 1 FROM entries WHERE rowid > coalesce(
                 (SELECT rowid FROM entries WHERE id = (SELECT value FROM remembered WHERE key = 'indexed')), 0
             ) LIMIT 1 OFFSET ?)",
        );
        Ok(query.bind(count).fetch_one(&self.readers).await?)
    }

    /// Whether the user or a model has given the session a title.
    pub async fn is_titled(&self, session: &SessionId) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT 1 FROM passages WHERE session = ? AND entry IS NULL)");
        Ok(query.bind(session.as_str()).fetch_one(&self.readers).await?)
    }

    async fn unindexed(&self) -> Result<Vec<Unindexed>> {
        let query = sqlx::query_as::<_, Unindexed>(
            "SELECT entries.id, entries.session, workspace,
             iif(EXISTS (SELECT 1 FROM children WHERE session = entries.session AND task IS NULL), '', body) AS body, (
                 WITH RECURSIVE line (id, depth) AS (
                     SELECT entries.session, 0
                     UNION ALL SELECT children.parent, depth + 1 FROM children JOIN line ON children.session = line.id
                 ) SELECT id FROM line ORDER BY depth DESC LIMIT 1
             ) AS conversation
             FROM entries CROSS JOIN sessions ON sessions.id = entries.session
             WHERE entries.rowid > coalesce(
                 (SELECT rowid FROM entries WHERE id = (SELECT value FROM remembered WHERE key = 'indexed')), 0
             ) ORDER BY entries.rowid",
        );
        let mut rows = query.fetch(&self.readers);
        let mut batch = Vec::new();
        let mut bytes = 0;
        while bytes < BATCH_BYTES
            && let Some(row) = rows.try_next().await?
        {
            bytes += row.id.len() + row.body.len();
            batch.push(row);
        }
        Ok(batch)
    }
}

/// Returns the passages as JSON. An unreadable entry is skipped, so that later entries are still indexed.
fn passages(batch: Vec<Unindexed>) -> String {
    let entry_passage = |Unindexed { id, session, conversation, workspace, body }| {
        let text = searchable_text(&serde_json::from_str(&body).ok()?);
        (!text.is_empty()).then(|| passage(&session, &conversation, Some(&id), &workspace, &text))
    };
    Value::from_iter(batch.into_iter().filter_map(entry_passage)).to_string()
}

fn passage(session: &str, conversation: &str, entry: Option<&str>, workspace: &str, text: &str) -> Value {
    let text = fold(text);
    json!([session, conversation, entry, text, grams::index_terms(&text, workspace)])
}

/// Inserts all passages with one statement, because the index starts a new segment for each statement. The passages get
/// consecutive ids.
fn insert(batch: &mut Batch, passages: &str) {
    batch.add(
        "INSERT INTO passages (session, conversation, entry, text)
             SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?);
         INSERT INTO grams (rowid, terms)
             SELECT (SELECT (SELECT max(id) FROM passages) + 1 - json_array_length(?)) + key, value ->> 4 FROM json_each(?)",
    );
    batch.bind(passages).bind(passages).bind(passages);
}

pub(crate) fn set_title(batch: &mut Batch, session: &Session, title: &str) {
    let id = session.id.as_str();
    let workspace = session.workspace.to_string_lossy();
    batch.add("UPDATE sessions SET title = ? WHERE id = ?").bind(title).bind(id);
    batch.add("DELETE FROM passages WHERE session = ? AND entry IS NULL").bind(id);
    insert(batch, &json!([passage(id, id, None, &workspace, title)]).to_string());
}

/// Moves the marker of the last indexed entry back to an entry that is not being deleted. `deleted_ids` is a JSON list
/// of session ids.
pub(crate) async fn rewind_index_position(connection: &mut SqliteConnection, deleted_ids: &str) -> Result<()> {
    let query = sqlx::query(
        "UPDATE remembered SET value = coalesce((
             SELECT id FROM entries WHERE rowid <= (SELECT rowid FROM entries WHERE id = remembered.value)
             AND session NOT IN (SELECT listed.value FROM json_each(?) AS listed) ORDER BY rowid DESC LIMIT 1
         ), '') WHERE key = 'indexed'",
    );
    query.bind(deleted_ids).execute(connection).await?;
    Ok(())
}
