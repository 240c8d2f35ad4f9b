//! Stores a session's numbered events. A conversation changes only by recording events.

use std::sync::Arc;

use sqlx::types::Json;
use vantage_protocol::{EntryId, Event, RunStatus, SessionId};

use crate::batch::Batch;
use crate::{AcceptedRun, Result, Store, entries, runs, search, sessions, tasks, usage};

/// A session's latest event and its head.
#[derive(Debug, Clone, Default)]
pub struct Position {
    /// The number of the session's last event, counted from 1.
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

    /// Stores `events` after event number `after`, and applies their effects to the other tables, in one transaction.
    pub async fn record(
        &self,
        session: &SessionId,
        after: u32,
        accepted: Option<AcceptedRun<'_>>,
        events: &[Event],
    ) -> Result<()> {
        let mut batch = Batch::default();
        let is_new_run = accepted.is_some();
        if let Some(run) = accepted {
            runs::insert(&mut batch, session, after, run);
        }
        for (event, seq) in events.iter().zip(after + 1..) {
            self.apply(&mut batch, session, event).await?;
            let added = if let Event::EntryAdded { entry } = event { Some(entry.id.as_str()) } else { None };
            batch.add("INSERT INTO events (session, seq, entry, body) VALUES (?, ?, ?, ?)");
            batch.bind(session.as_str()).bind(seq).bind(added).bind(added.is_none().then_some(Json(event)));
        }
        self.commit(batch).await?;
        self.announce_change(session);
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

    /// Adds the statements that apply an event's effects to the other tables.
    async fn apply(&self, batch: &mut Batch, session: &SessionId, event: &Event) -> Result<()> {
        match event {
            Event::EntryAdded { entry } => {
                entries::append(batch, session, entry);
                usage::record(batch, session, entry);
            }
            Event::HeadMoved { head } => {
                entries::move_head(batch, session, head.as_ref());
                batch.add("DELETE FROM head_moves WHERE session = ?").bind(session.as_str());
            }
            Event::SessionUpdated { model, approval } => sessions::update(batch, session, model, *approval)?,
            Event::SessionTitled { title } => {
                search::set_title(batch, &self.session(session).await?.ok_or(sqlx::Error::RowNotFound)?, title);
            }
            Event::TodosUpdated { items } => tasks::set_todos(batch, session, items),
            Event::TaskUpdated { task, .. } => tasks::update(batch, task),
            Event::RunStarted { run, .. } => runs::start(batch, run),
            Event::RunFinished { run, status, .. } => {
                runs::finish(batch, run, *status)?;
                if *status == RunStatus::Completed {
                    batch.add("INSERT OR IGNORE INTO unread SELECT id FROM sessions WHERE id = ? AND kind = 'chat'");
                    batch.bind(session.as_str());
                }
            }
            _ => {}
        }
        Ok(())
    }
}
