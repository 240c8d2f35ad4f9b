//! Records the changes to files in order, so that they can be undone.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use vantage_protocol::SessionId;

use crate::batch::Batch;
use crate::{Digest, Result, Store, column};

/// One change to one file or folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    /// The id of the run or the undo that made the change.
    pub owner: String,
    #[serde(with = "crate::any_path")]
    pub path: PathBuf,
    /// The new path, if the step is a move. A move has no `before` and no `after`.
    pub moved_to: Option<PathBuf>,
    /// `None` if the file did not exist.
    pub before: Option<Digest>,
    pub after: Option<Digest>,
    pub details: StepDetails,
}

/// A step that an earlier version recorded has none of these.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StepDetails {
    /// The file's `st_mode` before and after the step.
    pub modes: [Option<u32>; 2],
    /// The step makes or removes a folder, or changes its mode. It has no `before` and no `after`.
    pub is_folder: bool,
    /// The id of the tool call, if a command made the change.
    pub call: Option<String>,
    pub author_unknown: bool,
    /// If set, the step changes no file. It describes something that a command did and that undo cannot revert.
    pub not_revertible: Option<String>,
    /// The position of the reflog of the file's repository.
    pub git_position: Option<u64>,
    /// The file is new at its path, but may be older than the command. The command may have moved it here.
    pub was_moved_here: bool,
}

type StepRow = (String, Vec<u8>, Option<Vec<u8>>, Option<Digest>, Option<Digest>, Json<StepDetails>);

impl Store {
    /// Returns all files that the session has written.
    pub async fn changed_paths(&self, session: &SessionId) -> Result<Vec<PathBuf>> {
        let query = "SELECT DISTINCT path FROM steps WHERE session = ? AND details ->> 'is_folder' IS NOT 1";
        let query = sqlx::query_scalar(query).bind(session.as_str());
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    /// Returns all paths to which the session has moved a file.
    pub async fn move_targets(&self, session: &SessionId) -> Result<Vec<PathBuf>> {
        let query = "SELECT DISTINCT moved_to FROM steps WHERE session = ? AND moved_to IS NOT NULL";
        let query = sqlx::query_scalar(query).bind(session.as_str());
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    /// Returns the session's steps that belong to `owners`, oldest first.
    pub async fn steps(&self, session: &SessionId, owners: &[String]) -> Result<Vec<Step>> {
        self.steps_after(session, owners, 0).await
    }

    /// Returns the id of the owner's latest step, or 0 if it has none.
    pub async fn last_step_id(&self, session: &SessionId, owner: &str) -> Result<i64> {
        let query = sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM steps WHERE session = ? AND owner = ?");
        Ok(query.bind(session.as_str()).bind(owner).fetch_one(&self.readers).await?)
    }

    /// Like `steps`, but leaves out the step with the id `after` and all earlier steps.
    pub async fn steps_after(&self, session: &SessionId, owners: &[String], after: i64) -> Result<Vec<Step>> {
        let rows: Vec<StepRow> = sqlx::query_as(
            "SELECT owner, path, moved_to, nullif(lower(hex(before)), ''), nullif(lower(hex(after)), ''), details
             FROM steps WHERE session = ? AND owner IN (SELECT value FROM json_each(?)) AND id > ? ORDER BY id",
        )
        .bind(session.as_str())
        .bind(Json(owners))
        .bind(after)
        .fetch_all(&self.readers)
        .await?;
        let step = |(owner, path, moved_to, before, after, Json(details)): StepRow| Step {
            owner,
            path: column::path(path),
            moved_to: moved_to.map(column::path),
            before,
            after,
            details,
        };
        Ok(rows.into_iter().map(step).collect())
    }

    /// Returns the mode that the folder had when one of the session's steps last removed it.
    pub async fn mode_of_removed_folder(&self, session: &SessionId, folder: &Path) -> Result<Option<u32>> {
        let query = sqlx::query_scalar(
            "SELECT details ->> '$.modes[0]' FROM steps
             WHERE session = ? AND path = ? AND details ->> 'is_folder' AND details ->> '$.modes[1]' IS NULL
             ORDER BY id DESC LIMIT 1",
        );
        Ok(query.bind(session.as_str()).bind(column::bytes(folder)).fetch_optional(&self.readers).await?)
    }

    /// Returns those of the commits that a model's command made.
    pub async fn model_commits(&self, commits: &[&str]) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT id FROM model_commits WHERE id IN (SELECT value FROM json_each(?))");
        Ok(query.bind(Json(commits)).fetch_all(&self.readers).await?)
    }
}

pub(crate) fn insert(batch: &mut Batch, session: &SessionId, step: Step) {
    batch.add(
        "INSERT INTO steps (session, owner, path, moved_to, before, after, details)
         SELECT id, ?, ?, ?, unhex(?), unhex(?), ? FROM sessions WHERE id = ?",
    );
    batch.bind(step.owner).bind(column::bytes(&step.path)).bind(step.moved_to.as_deref().map(column::bytes));
    batch.bind(step.before).bind(step.after).bind(Json(step.details)).bind(session.as_str());
}

pub(crate) fn claim(batch: &mut Batch, session: &SessionId, owner: String, path: &Path) {
    batch.add(
        "UPDATE steps SET details = json_set(details, '$.author_unknown', json('false'))
         WHERE session = ? AND owner = ? AND path = ?",
    );
    batch.bind(session.as_str()).bind(owner).bind(column::bytes(path));
}
