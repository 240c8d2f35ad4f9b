//! A session's numbered events. Recording them is the only way that a conversation changes.

use std::sync::Arc;

use sqlx::types::Json;
use sqlx::{Connection, SqliteConnection};
use vantage_protocol::{EntryId, Event, SessionId};

use crate::{AcceptedRun, Result, Store, entries, runs, search, sessions, tasks, usage};

/// How far a session has come.
#[derive(Debug, Clone, Default)]
pub struct Position {
    /// The number of its last event, counted from 1.
    pub seq: u32,
    pub head: Option<EntryId>,
}

impl Store {
    pub async fn position(&self, session: &SessionId) -> Result<Position> {
        let (head, seq): (Option<String>, Option<u32>) =
            sqlx::query_as("SELECT head, (SELECT max(seq) FROM events WHERE session = ?1) FROM sessions WHERE id = ?1")
                .bind(session.as_str())
                .fetch_one(&self.readers)
                .await?;
        Ok(Position { seq: seq.unwrap_or(0), head: head.map(EntryId::from) })
    }

    /// Stores `events` as those that follow number `after`, with all that they imply, in one transaction.
    pub async fn record(
        &self,
        session: &SessionId,
        after: u32,
        accepted: Option<AcceptedRun<'_>>,
        events: &[Event],
    ) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        let is_new_run = accepted.is_some();
        if let Some(run) = accepted {
            runs::insert(&mut transaction, session, after, run).await?;
        }
        for (event, seq) in events.iter().zip(after + 1..) {
            insert(&mut transaction, session, seq, event).await?;
        }
        transaction.commit().await?;
        if is_new_run {
            self.signals.runs.send_replace(());
        }
        Ok(())
    }

    pub async fn events(&self, session: &SessionId, after: u32, limit: u32) -> Result<Vec<(u32, Event)>> {
        let rows: Vec<(u32, bool, String)> = sqlx::query_as(
            "SELECT seq, entry IS NOT NULL, coalesce(events.body, entries.body)
             FROM events LEFT JOIN entries ON entries.id = entry
             WHERE events.session = ? AND seq > ? ORDER BY seq LIMIT ?",
        )
        .bind(session.as_str())
        .bind(after)
        .bind(limit)
        .fetch_all(&self.readers)
        .await?;
        let read = |(seq, is_entry, body): (u32, bool, String)| match is_entry {
            true => Ok((seq, Event::EntryAdded { entry: Arc::new(serde_json::from_str(&body)?) })),
            false => Ok((seq, serde_json::from_str(&body)?)),
        };
        rows.into_iter().map(read).collect()
    }
}

async fn insert(connection: &mut SqliteConnection, session: &SessionId, seq: u32, event: &Event) -> Result<()> {
    let mut added = None;
    match event {
        Event::EntryAdded { entry } => {
            entries::append(connection, session, entry).await?;
            usage::record(connection, session, entry).await?;
            added = Some(entry.id.as_str());
        }
        Event::HeadMoved { head } => entries::move_head(connection, session, head.as_ref()).await?,
        Event::SessionUpdated { model, approval } => sessions::update(connection, session, model, *approval).await?,
        Event::SessionTitled { title } => search::set_title(connection, session, title).await?,
        Event::TodosUpdated { items } => tasks::set_todos(connection, session, items).await?,
        Event::TaskUpdated { task, .. } => tasks::update(connection, task).await?,
        Event::RunStarted { run, .. } => runs::start(connection, run).await?,
        Event::RunFinished { run, status, .. } => runs::finish(connection, run, *status).await?,
        _ => {}
    }
    sqlx::query("INSERT INTO events (session, seq, entry, body) VALUES (?, ?, ?, ?)")
        .bind(session.as_str())
        .bind(seq)
        .bind(added)
        .bind(added.is_none().then_some(Json(event)))
        .execute(connection)
        .await?;
    Ok(())
}
