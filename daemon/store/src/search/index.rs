//! Turning entries into passages. It happens after they are stored, so that no prompt waits for it.

use futures::TryStreamExt;
use serde_json::{Value, json};
use sqlx::{FromRow, SqliteConnection};
use vantage_protocol::{Session, SessionId};

use super::grams;
use super::text::{fold, searched};
use crate::script::Script;
use crate::{Result, Store};

/// The writer is held for one batch, and a run may be waiting for it.
const BATCH_BYTES: usize = 128 << 10;

#[derive(FromRow)]
struct Unindexed {
    id: String,
    session: String,
    conversation: String,
    workspace: String,
    /// Empty for a title, a summary or the like, whose session only repeats its parent.
    body: String,
}

impl Store {
    /// Indexes every entry that is not yet. If it is dropped, the next call goes on from there.
    pub async fn index(&self) -> Result<()> {
        loop {
            let _indexing = self.indexing.lock().await;
            let batch = self.unindexed().await?;
            let Some(last) = batch.last().map(|last| last.id.clone()) else { return Ok(()) };
            let passages = tokio::task::spawn_blocking(|| passages(batch)).await;
            let passages = passages.map_err(|error| sqlx::Error::Io(error.into()))?;
            let mut script = Script::default();
            insert(&mut script, &passages);
            script.add("REPLACE INTO remembered (key, value) VALUES ('indexed', ?)").bind(last);
            self.commit(script).await?;
        }
    }

    /// Whether the user or a model has given it a title.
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
        let (mut rows, mut batch, mut bytes) = (query.fetch(&self.readers), Vec::new(), 0);
        while bytes < BATCH_BYTES
            && let Some(row) = rows.try_next().await?
        {
            bytes += row.id.len() + row.body.len();
            batch.push(row);
        }
        Ok(batch)
    }
}

/// As JSON. An entry that cannot be read must not keep all later ones from being found.
fn passages(batch: Vec<Unindexed>) -> String {
    let of_entry = |Unindexed { id, session, conversation, workspace, body }| {
        let text = searched(&serde_json::from_str(&body).ok()?);
        (!text.is_empty()).then(|| passage(&session, &conversation, Some(&id), &workspace, &text))
    };
    Value::from_iter(batch.into_iter().filter_map(of_entry)).to_string()
}

fn passage(session: &str, conversation: &str, entry: Option<&str>, workspace: &str, text: &str) -> Value {
    let text = fold(text);
    json!([session, conversation, entry, text, grams::indexed(&text, workspace)])
}

/// All in one statement, since the index starts a new segment for each. Their ids follow each other.
fn insert(script: &mut Script, passages: &str) {
    script.add(
        "INSERT INTO passages (session, conversation, entry, text)
             SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3 FROM json_each(?);
         INSERT INTO grams (rowid, terms)
             SELECT (SELECT (SELECT max(id) FROM passages) + 1 - json_array_length(?)) + key, value ->> 4 FROM json_each(?)",
    );
    script.bind(passages).bind(passages).bind(passages);
}

pub(crate) fn set_title(script: &mut Script, session: &Session, title: &str) {
    let (id, workspace) = (session.id.as_str(), session.workspace.to_string_lossy());
    script.add("UPDATE sessions SET title = ? WHERE id = ?").bind(title).bind(id);
    script.add("DELETE FROM passages WHERE session = ? AND entry IS NULL").bind(id);
    insert(script, &json!([passage(id, id, None, &workspace, title)]).to_string());
}

/// Moves the mark of the last indexed entry back to one that is in none of the `doomed` sessions, a JSON list.
pub(crate) async fn keep_place(connection: &mut SqliteConnection, doomed: &str) -> Result<()> {
    let query = sqlx::query(
        "UPDATE remembered SET value = coalesce((
             SELECT id FROM entries WHERE rowid <= (SELECT rowid FROM entries WHERE id = remembered.value)
             AND session NOT IN (SELECT listed.value FROM json_each(?) AS listed) ORDER BY rowid DESC LIMIT 1
         ), '') WHERE key = 'indexed'",
    );
    query.bind(doomed).execute(connection).await?;
    Ok(())
}
