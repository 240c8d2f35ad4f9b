//! Reads what can be undone or redone, and the moves of a head that an undo has left to do.

use std::path::Path;

use sqlx::types::Json;
use vantage_protocol::{EntryId, RunId, SessionId};

use crate::{Result, Store};

pub struct StoredUndo {
    pub id: String,
    /// The session's head before the undo. `None` if the undo did not move the head.
    pub head_to_restore: Option<EntryId>,
    /// The runs that the undo took back.
    pub owners: Vec<String>,
}

impl Store {
    /// Returns the latest undo that led to `head`. With `run`, returns the latest undo of that run that either led to
    /// `head` or did not move the head.
    pub async fn undo_to(
        &self,
        session: &SessionId,
        head: Option<&EntryId>,
        run: Option<&RunId>,
    ) -> Result<Option<StoredUndo>> {
        let row: Option<(String, Option<String>, Json<Vec<String>>)> = sqlx::query_as(
            "SELECT id, nullif(head_before, head_after), owners FROM undos
             WHERE session = ?1 AND (head_after IS ?2 OR (?3 IS NOT NULL AND head_after = head_before))
               AND (?3 IS NULL OR ?3 IN (SELECT value FROM json_each(owners)))
             ORDER BY rowid DESC LIMIT 1",
        )
        .bind(session.as_str())
        .bind(head.map(EntryId::as_str))
        .bind(run.map(RunId::as_str))
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(id, head, Json(owners))| StoredUndo { id, head_to_restore: head.map(Into::into), owners }))
    }

    /// Returns each of `runs`, or in its place the redo that has restored it. A redo counts only if it restored no other run.
    pub async fn runs_or_redos(&self, runs: &[String]) -> Result<Vec<String>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT coalesce(redo, value) FROM json_each(?1) LEFT JOIN undone_runs AS own ON run = value
               AND NOT EXISTS (SELECT 1 FROM undone_runs
                               WHERE undo = own.undo AND run NOT IN (SELECT value FROM json_each(?1)))",
        );
        Ok(query.bind(Json(runs)).fetch_all(&self.readers).await?)
    }

    /// Returns the workspace's latest run before the run `before` that has changed files and is not undone. The apply of
    /// a worktree to this workspace counts as such a run.
    pub async fn run_to_undo(&self, root: &Path, before: Option<&RunId>) -> Result<Option<(SessionId, RunId)>> {
        let row: Option<(String, String)> = sqlx::query_as(
            "SELECT session, run FROM (
                 SELECT runs.session, runs.id AS run FROM sessions JOIN runs ON runs.session = sessions.id
                 WHERE workspace = ?1
                 UNION ALL
                 SELECT merges.session, owner FROM worktrees JOIN worktree_merges AS merges ON worktree = worktrees.id
                 WHERE origin = ?1 AND NOT inwards
             ) AS candidate
             WHERE (?2 IS NULL OR run < ?2)
               AND EXISTS (SELECT 1 FROM steps WHERE steps.session = candidate.session AND steps.owner = run)
               AND NOT EXISTS (SELECT 1 FROM undos, json_each(owners)
                               WHERE undos.session = candidate.session AND value = run)
             ORDER BY run DESC LIMIT 1",
        )
        .bind(root.to_string_lossy())
        .bind(before.map(RunId::as_str))
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(session, run)| (session.into(), run.into())))
    }

    /// Returns the session and the first run of the workspace's latest undo that can still be redone. An undo that an
    /// earlier version has stored names no run.
    pub async fn run_to_redo(&self, root: &Path) -> Result<Option<(SessionId, Option<RunId>)>> {
        let row: Option<(String, Option<String>)> = sqlx::query_as(
            "SELECT session, owners ->> 0 FROM sessions JOIN undos ON session = sessions.id
             WHERE (head_after IS head OR head_after = head_before)
               AND (workspace = ?1 OR owners ->> 0 IN (
                   SELECT owner FROM worktrees JOIN worktree_merges ON worktree = worktrees.id
                   WHERE origin = ?1 AND NOT inwards))
             ORDER BY undos.rowid DESC LIMIT 1",
        )
        .bind(root.to_string_lossy())
        .fetch_optional(&self.readers)
        .await?;
        Ok(row.map(|(session, run)| (session.into(), run.map(Into::into))))
    }

    /// Returns each session whose files were undone or redone just before a crash, with the head that it must get.
    pub async fn unfinished_head_moves(&self) -> Result<Vec<(SessionId, Option<EntryId>)>> {
        let query = sqlx::query_as("SELECT session, head FROM head_moves");
        let rows: Vec<(String, Option<String>)> = query.fetch_all(&mut *self.writer.lock().await).await?;
        Ok(rows.into_iter().map(|(session, head)| (session.into(), head.map(Into::into))).collect())
    }
}
