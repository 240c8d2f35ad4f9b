//! Runs: which were accepted, under which request id, and which a crash left open.

use std::path::Path;

use sqlx::SqliteConnection;
use sqlx::types::Json;
use vantage_protocol::{RunId, RunStatus, SessionId, UserMessage};

use crate::{Result, Store, column};

pub struct AcceptedRun<'a> {
    pub id: &'a RunId,
    pub request_id: Option<&'a str>,
    /// Becomes the session's title, if it has none.
    pub title: &'a str,
    /// The message of a run that has to wait, and so cannot make it an entry yet.
    pub queued: Option<&'a UserMessage>,
}

pub struct UnfinishedRun {
    pub id: RunId,
    pub session: SessionId,
    /// Its message, if it never started.
    pub queued: Option<UserMessage>,
}

/// Where a request id counts as a repeat.
#[derive(Clone, Copy)]
pub enum RequestScope<'a> {
    Session(&'a SessionId),
    Workspace(&'a Path),
}

impl Store {
    /// The run that was accepted under `request_id`, with the number of the event before its first.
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

    /// Oldest first.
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

pub(crate) async fn insert(
    connection: &mut SqliteConnection,
    session: &SessionId,
    after: u32,
    run: AcceptedRun<'_>,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO runs (id, session, request_id, after_seq, message) VALUES (?1, ?2, ?3, ?4, ?5);
         UPDATE sessions SET title = ?6 WHERE id = ?2 AND title = ''",
    )
    .bind(run.id.as_str())
    .bind(session.as_str())
    .bind(run.request_id)
    .bind(after)
    .bind(run.queued.map(Json))
    .bind(run.title)
    .execute(connection)
    .await?;
    Ok(())
}

pub(crate) async fn start(connection: &mut SqliteConnection, run: &RunId) -> Result<()> {
    sqlx::query("UPDATE runs SET message = NULL WHERE id = ?").bind(run.as_str()).execute(connection).await?;
    Ok(())
}

pub(crate) async fn finish(connection: &mut SqliteConnection, run: &RunId, status: RunStatus) -> Result<()> {
    let query = sqlx::query("UPDATE runs SET status = ? WHERE id = ?").bind(column::name(status)?);
    query.bind(run.as_str()).execute(connection).await?;
    Ok(())
}
