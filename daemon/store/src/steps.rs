//! Records changes to files, with each file's content (its image) before and after the change.

use std::path::PathBuf;

use sha2::{Digest, Sha256};
use sqlx::Connection;
use sqlx::types::Json;
use vantage_protocol::SessionId;

use crate::{Result, Store, column};

type Image = Option<Vec<u8>>;

pub enum Step {
    /// An image is `None` if the file does not exist.
    Write {
        path: PathBuf,
        before: Image,
        after: Image,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

impl Store {
    /// Returns the new step's number.
    pub async fn add_step(&self, session: &SessionId, owner: &str, step: &Step) -> Result<i64> {
        let (path, moved_to, images) = match step {
            Step::Write { path, before, after } => (path, None, [before.as_deref(), after.as_deref()]),
            Step::Move { from, to } => (from, Some(column::bytes(to)), [None, None]),
        };
        let digests = images.map(|image| image.map(|bytes| Sha256::digest(bytes).to_vec()));
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        for (digest, bytes) in digests.iter().flatten().zip(images.into_iter().flatten()) {
            let insert = sqlx::query("INSERT OR IGNORE INTO images (digest, bytes) VALUES (?, ?)");
            insert.bind(digest).bind(bytes).execute(&mut *transaction).await?;
        }
        let added =
            sqlx::query("INSERT INTO steps (session, owner, path, moved_to, before, after) VALUES (?, ?, ?, ?, ?, ?)")
                .bind(session.as_str())
                .bind(owner)
                .bind(column::bytes(path))
                .bind(moved_to)
                .bind(&digests[0])
                .bind(&digests[1])
                .execute(&mut *transaction)
                .await?;
        transaction.commit().await?;
        Ok(added.last_insert_rowid())
    }

    /// Removes a step that was recorded but did not happen.
    pub async fn remove_step(&self, number: i64) -> Result<()> {
        sqlx::query("DELETE FROM steps WHERE id = ?").bind(number).execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Returns all files that the session has written.
    pub async fn changed_paths(&self, session: &SessionId) -> Result<Vec<PathBuf>> {
        let query = sqlx::query_scalar("SELECT DISTINCT path FROM steps WHERE session = ?").bind(session.as_str());
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    /// Returns the session's steps that belong to `owners`, oldest first.
    pub async fn steps(&self, session: &SessionId, owners: &[String]) -> Result<Vec<Step>> {
        let rows: Vec<(Vec<u8>, Image, Image, Image)> = sqlx::query_as(
            "SELECT path, moved_to, (SELECT bytes FROM images WHERE digest = before),
                                    (SELECT bytes FROM images WHERE digest = after)
             FROM steps WHERE session = ? AND owner IN (SELECT value FROM json_each(?)) ORDER BY id",
        )
        .bind(session.as_str())
        .bind(Json(owners))
        .fetch_all(&self.readers)
        .await?;
        let step = |(path, moved_to, before, after)| match moved_to {
            Some(to) => Step::Move { from: column::path(path), to: column::path(to) },
            None => Step::Write { path: column::path(path), before, after },
        };
        Ok(rows.into_iter().map(step).collect())
    }
}
