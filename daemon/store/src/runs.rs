//! Runs: which were accepted, under which request id, and which a crash left open.

use std::path::Path;

use sqlx::types::Json;
use vantage_protocol::{RunId, RunStatus, SessionId, UserMessage};

use crate::script::Script;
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

pub(crate) fn insert(script: &mut Script, session: &SessionId, after: u32, run: AcceptedRun<'_>) {
    script.add("INSERT INTO runs (id, session, request_id, after_seq, message) VALUES (?, ?, ?, ?, ?)");
    script.bind(run.id.as_str()).bind(session.as_str()).bind(run.request_id).bind(after).bind(run.queued.map(Json));
    script.add("UPDATE sessions SET title = ? WHERE id = ? AND title = ''").bind(run.title).bind(session.as_str());
}

pub(crate) fn start(script: &mut Script, run: &RunId) {
    script.add("UPDATE runs SET message = NULL WHERE id = ? AND message IS NOT NULL").bind(run.as_str());
}

pub(crate) fn finish(script: &mut Script, run: &RunId, status: RunStatus) -> Result<()> {
    script.add("UPDATE runs SET status = ? WHERE id = ?").bind(column::name(status)?).bind(run.as_str());
    Ok(())
}
