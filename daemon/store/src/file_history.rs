//! Reads what runs have done to a file, across all sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sqlx::types::Json;
use vantage_protocol::{Entry, RunId, SessionId};

use crate::{Digest, Result, Step, StepDetails, Store, column};

pub struct RunStep {
    pub id: i64,
    pub session: SessionId,
    pub step: Step,
}

type RunStepRow = (i64, String, String, Vec<u8>, Option<Vec<u8>>, Option<Digest>, Option<Digest>, Json<StepDetails>);

impl Store {
    /// Returns the steps of runs that wrote the file or moved it to or from its path, newest first. The copies of steps
    /// that a fork has are left out, and so are the step with the id `before` and all later steps.
    pub async fn steps_of_file(&self, path: &Path, before: i64) -> Result<Vec<RunStep>> {
        let rows: Vec<RunStepRow> = sqlx::query_as(
            "SELECT steps.id, steps.session, owner, path, moved_to,
                    nullif(lower(hex(before)), ''), nullif(lower(hex(after)), ''), details
             FROM steps JOIN runs ON runs.id = owner AND runs.session = steps.session
             WHERE steps.id IN (SELECT id FROM steps WHERE path = ?1 UNION SELECT id FROM steps WHERE moved_to = ?1)
                 AND steps.id < ?2
             ORDER BY steps.id DESC",
        )
        .bind(column::bytes(path))
        .bind(before)
        .fetch_all(&self.readers)
        .await?;
        let run_step = |(id, session, owner, path, moved_to, before, after, Json(details)): RunStepRow| RunStep {
            id,
            session: session.into(),
            step: Step {
                owner,
                path: column::path(path),
                moved_to: moved_to.map(column::path),
                before,
                after,
                details,
            },
        };
        Ok(rows.into_iter().map(run_step).collect())
    }

    /// Returns each file under `root` that a step has written, with the last version written. The latest file is first.
    pub async fn last_written_versions(&self, root: &Path, limit: u32) -> Result<Vec<(PathBuf, Digest)>> {
        let [low, high] = column::bounds_under(root);
        let query = sqlx::query_as(
            "SELECT path, lower(hex(after)), max(id) FROM steps WHERE path > ? AND path < ? AND after IS NOT NULL
                 AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = owner AND runs.session != steps.session)
             GROUP BY path ORDER BY max(id) DESC LIMIT ?",
        );
        let rows: Vec<(Vec<u8>, Digest, i64)> = query.bind(low).bind(high).bind(limit).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(path, version, _)| (column::path(path), version)).collect())
    }

    /// Returns the path to which a step last moved the file.
    pub async fn last_move(&self, path: &Path) -> Result<Option<PathBuf>> {
        let query = "SELECT moved_to FROM steps WHERE path = ? AND moved_to IS NOT NULL ORDER BY id DESC LIMIT 1";
        Ok(sqlx::query_scalar(query).bind(column::bytes(path)).fetch_optional(&self.readers).await?.map(column::path))
    }

    /// Returns the run's entries, oldest first, even if they are no longer on the current branch.
    pub async fn entries_of_run(&self, session: &SessionId, run: &RunId) -> Result<Vec<Arc<Entry>>> {
        let query = sqlx::query_scalar(
            "SELECT entries.body FROM events JOIN entries ON entries.id = entry
             WHERE events.session = ?1 AND seq > (SELECT after_seq FROM runs WHERE id = ?2) AND entries.body ->> 'run' = ?2
             ORDER BY seq",
        );
        let rows: Vec<Json<Entry>> = query.bind(session.as_str()).bind(run.as_str()).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|Json(entry)| Arc::new(entry)).collect())
    }
}
