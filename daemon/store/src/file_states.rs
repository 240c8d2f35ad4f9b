//! Stores the hunks of each file. The crate `changes` defines the JSON.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sqlx::FromRow;
use sqlx::types::Json;

use crate::batch::Batch;
use crate::{Digest, Result, Store, column};

/// A file that has had no pending hunk for this long loses its dormant and rejected hunks.
const KEPT_FOR: SignedDuration = SignedDuration::from_hours(90 * 24);

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredFileState {
    pub json: String,
    /// The versions that the JSON refers to.
    pub contents: Vec<Digest>,
    pub kind: HunkKind,
}

/// The most urgent kind of hunk that a file has.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, sqlx::Type)]
#[sqlx(rename_all = "lowercase")]
pub enum HunkKind {
    Pending,
    Dormant,
    Rejected,
}

/// A text with hunks, as versions before migration 10 stored it.
#[derive(FromRow)]
pub struct OldPendingText {
    /// The id of the editor whose buffer holds the text. It is empty for the text on disk.
    pub editor: String,
    pub bytes: Vec<u8>,
    /// The hunks, as JSON.
    pub hunks: String,
}

impl Store {
    /// Lists the files that have a state, after deleting the states that have expired.
    pub async fn file_states(&self) -> Result<Vec<(PathBuf, HunkKind)>> {
        let query = sqlx::query_as(
            "DELETE FROM file_states WHERE kind != 'pending' AND updated_at < ?; SELECT path, kind FROM file_states",
        );
        let oldest = (Timestamp::now() - KEPT_FOR).as_millisecond();
        let rows: Vec<(Vec<u8>, HunkKind)> = query.bind(oldest).fetch_all(&mut *self.writer.lock().await).await?;
        Ok(rows.into_iter().map(|(path, kind)| (column::path(path), kind)).collect())
    }

    pub async fn file_state(&self, path: &Path) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT state FROM file_states WHERE path = ?").bind(column::bytes(path));
        Ok(query.fetch_optional(&self.readers).await?)
    }

    /// Returns one file whose hunks are still in the old table. Setting the file's state removes it from there.
    pub async fn next_old_pending(&self) -> Result<Option<(PathBuf, Vec<OldPendingText>)>> {
        let mut writer = self.writer.lock().await;
        let path = sqlx::query_scalar::<_, Vec<u8>>("SELECT path FROM pending LIMIT 1").fetch_optional(&mut *writer);
        let Some(path) = path.await? else { return Ok(None) };
        let query = sqlx::query_as("SELECT editor, bytes, hunks FROM pending WHERE path = ?").bind(&path);
        let texts = query.fetch_all(&mut *writer).await?;
        Ok(Some((column::path(path), texts)))
    }
}

pub(crate) fn set(batch: &mut Batch, path: &Path, state: Option<StoredFileState>) {
    batch.add("DELETE FROM pending WHERE path = ?").bind(column::bytes(path));
    match state {
        Some(StoredFileState { json, contents, kind }) => {
            batch.add("INSERT OR REPLACE INTO file_states VALUES (?, ?, ?, ?, ?)").bind(column::bytes(path));
            batch.bind(json).bind(Json(contents)).bind(kind).bind(Timestamp::now().as_millisecond());
        }
        None => {
            batch.add("DELETE FROM file_states WHERE path = ?").bind(column::bytes(path));
        }
    }
}
