//! Records which version of each file a session's model has seen.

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
        let query = sqlx::query_as("SELECT revision, whole FROM copies WHERE path = ? AND session = ?");
        Ok(query.bind(column::bytes(path)).bind(session.as_str()).fetch_optional(&self.readers).await?)
    }

    /// Returns each path that the session has seen, with its revision.
    pub async fn seen_files(&self, session: &SessionId) -> Result<Vec<(PathBuf, String)>> {
        let query = sqlx::query_as("SELECT path, revision FROM copies WHERE session = ?").bind(session.as_str());
        Ok(query
            .fetch_all(&self.readers)
            .await?
            .into_iter()
            .map(|(path, revision)| (column::path(path), revision))
            .collect())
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
