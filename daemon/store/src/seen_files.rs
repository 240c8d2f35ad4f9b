//! Records which version of each file a session's model has seen.
//!
//! A file of which the model has seen only some lines, as in a search result, has the revision `quoted`. Such a row
//! matters only to privacy rules.

use std::path::{Path, PathBuf};

use sqlx::FromRow;
use vantage_protocol::SessionId;

use crate::batch::Batch;
use crate::{Result, Store, column};

/// The revision of a file that a model has seen, and whether it saw the whole file.
#[derive(Clone, FromRow, serde::Serialize, serde::Deserialize)]
pub struct SeenFile {
    pub revision: String,
    pub whole: bool,
}

impl Store {
    pub async fn seen_file(&self, session: &SessionId, path: &Path) -> Result<Option<SeenFile>> {
        let query = sqlx::query_as(
            "SELECT revision, whole FROM copies WHERE path = ? AND session = ? AND revision != 'quoted'",
        );
        Ok(query.bind(column::bytes(path)).bind(session.as_str()).fetch_optional(&self.readers).await?)
    }

    /// Returns each path that the session has seen, with its revision.
    pub async fn seen_files(&self, session: &SessionId) -> Result<Vec<(PathBuf, String)>> {
        let query = sqlx::query_as("SELECT path, revision FROM copies WHERE session = ? AND revision != 'quoted'");
        let query = query.bind(session.as_str());
        Ok(query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(|(path, revision)| (column::path(path), revision))
            .collect())
    }

    /// Returns every file that the session or one of its child sessions has seen any text of.
    pub async fn seen_or_quoted_files(&self, session: &SessionId) -> Result<Vec<PathBuf>> {
        let query = sqlx::query_scalar(
            "WITH RECURSIVE family (id) AS (SELECT ? UNION SELECT session FROM children JOIN family ON parent = family.id)
             SELECT DISTINCT path FROM copies WHERE session IN family",
        );
        Ok(query.bind(session.as_str()).fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    pub async fn add_quoted_files(&self, session: &SessionId, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let query = sqlx::query(
            "INSERT OR IGNORE INTO copies (path, session, revision, whole)
             SELECT CAST(value AS BLOB), sessions.id, 'quoted', false FROM json_each(?), sessions WHERE sessions.id = ?",
        );
        let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        query.bind(sqlx::types::Json(paths)).bind(session.as_str()).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    pub async fn set_seen_file(&self, session: &SessionId, path: &Path, seen: &SeenFile) -> Result<()> {
        let mut batch = Batch::default();
        set(&mut batch, session, path, seen);
        batch.run(&mut *self.writer.lock().await).await
    }
}

/// Records a read. Reading part of a revision that was already read in full still counts as having seen all of it.
pub(crate) fn set(batch: &mut Batch, session: &SessionId, path: &Path, seen: &SeenFile) {
    batch.add(
        "INSERT INTO copies (path, session, revision, whole) SELECT ?, id, ?, ? FROM sessions WHERE id = ?
         ON CONFLICT DO UPDATE
         SET whole = excluded.whole OR (whole AND revision = excluded.revision), revision = excluded.revision",
    );
    batch.bind(column::bytes(path)).bind(&seen.revision).bind(seen.whole).bind(session.as_str());
}
