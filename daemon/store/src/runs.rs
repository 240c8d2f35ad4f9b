//! Records accepted runs with their request ids, and finds the runs that a crash left unfinished.

use std::path::Path;

use sqlx::types::Json;
use vantage_protocol::{Event, RunId, RunStatus, SessionId, UserMessage};

use crate::batch::Batch;
use crate::{Result, Store, column};

pub struct AcceptedRun<'a> {
    pub id: &'a RunId,
    pub request_id: Option<&'a str>,
    /// The title for the session, if it has none yet.
    pub title: &'a str,
    /// The message of a queued run, which cannot become an entry until the run starts.
    pub queued: Option<&'a UserMessage>,
}

pub struct UnfinishedRun {
    pub id: RunId,
    pub session: SessionId,
    /// The run's message, if the run never started.
    pub queued: Option<UserMessage>,
}

/// The scope within which a request id must be unique.
#[derive(Clone, Copy)]
pub enum RequestScope<'a> {
    Session(&'a SessionId),
    Workspace(&'a Path),
}

impl Store {
    /// Returns the run that was accepted under `request_id`, its session, and the number of the event before its first.
    pub async fn run_by_request(
        &self,
        request_id: &str,
        scope: RequestScope<'_>,
    ) -> Result<Option<(RunId, SessionId, u32)>> {
        let scope = match scope {
            RequestScope::Session(id) => id.as_str().into(),
            RequestScope::Workspace(root) => root.to_string_lossy(),
        };
        let row: Option<(String, String, u32)> = sqlx::query_as(
            "SELECT runs.id, session, after_seq FROM runs JOIN sessions ON sessions.id = session
             WHERE request_id = ? AND ? IN (session, workspace)",
        )
        .bind(request_id)
        .bind(scope)
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(run, session, after)| (run.into(), session.into(), after)))
    }

    /// Returns the run's session, and the number of the event before its first.
    pub async fn start_of_run(&self, run: &RunId) -> Result<Option<(SessionId, u32)>> {
        let query = sqlx::query_as("SELECT session, after_seq FROM runs WHERE id = ?").bind(run.as_str());
        let row: Option<(String, u32)> = query.fetch_optional(&self.readers).await?;
        Ok(row.map(|(session, after)| (session.into(), after)))
    }

    /// Returns the run's `run.finished` event, if the session has it.
    pub async fn end_of_run(&self, session: &SessionId, run: &RunId) -> Result<Option<Event>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM events
             WHERE session = ?1 AND seq > (SELECT after_seq FROM runs WHERE id = ?2 AND session = ?1)
             AND body ->> 'type' = 'run.finished' AND body ->> 'run' = ?2 ORDER BY seq DESC LIMIT 1",
        );
        let row = query.bind(session.as_str()).bind(run.as_str()).fetch_optional(&self.readers).await?;
        Ok(row.map(|Json(event)| event))
    }

    /// Returns the runs that have not finished, oldest first.
    pub async fn unfinished_runs(&self) -> Result<Vec<UnfinishedRun>> {
        let rows: Vec<(String, String, Option<Json<UserMessage>>)> =
            sqlx::query_as("SELECT id, session, message FROM runs WHERE status IS NULL ORDER BY id")
                .fetch_all(&mut *self.writer.lock().await)
                .await?;
        let run = |(id, session, message): (String, String, Option<Json<_>>)| UnfinishedRun {
            id: id.into(),
            session: session.into(),
            queued: message.map(|Json(message)| message),
        };
        Ok(rows.into_iter().map(run).collect())
    }
}

pub(crate) fn insert(batch: &mut Batch, session: &SessionId, after: u32, run: AcceptedRun<'_>) {
    batch.add("INSERT INTO runs (id, session, request_id, after_seq, message) VALUES (?, ?, ?, ?, ?)");
    batch.bind(run.id.as_str()).bind(session.as_str()).bind(run.request_id).bind(after).bind(run.queued.map(Json));
    batch.add("UPDATE sessions SET title = ? WHERE id = ? AND title = ''").bind(run.title).bind(session.as_str());
}

pub(crate) fn start(batch: &mut Batch, run: &RunId) {
    batch.add("UPDATE runs SET message = NULL WHERE id = ? AND message IS NOT NULL").bind(run.as_str());
}

pub(crate) fn finish(batch: &mut Batch, run: &RunId, status: RunStatus) -> Result<()> {
    batch.add("UPDATE runs SET status = ? WHERE id = ?").bind(column::name(status)?).bind(run.as_str());
    Ok(())
}
