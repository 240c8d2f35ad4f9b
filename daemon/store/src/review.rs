//! Stores reviews and baselines. A review's findings are threads.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;
use sqlx::{Connection, SqliteConnection};
use vantage_protocol::SessionId;

use crate::{Result, Store, column};

/// The state of a file at one moment.
#[derive(PartialEq)]
pub enum Snapshot {
    Absent,
    Text(Vec<u8>),
    /// The file's content is not stored. The stamp changes whenever the content may have changed.
    Opaque {
        stamp: String,
    },
}

/// Chooses among a workspace's reviews.
#[derive(Clone, Copy, Default)]
pub struct ReviewFilter<'a> {
    pub id: Option<&'a str>,
    pub subject: Option<&'a str>,
    /// Only the reviews that are older than the one with this id.
    pub before: Option<&'a str>,
}

impl Store {
    /// Returns at most `limit` reviews, the latest first.
    pub async fn reviews<T: DeserializeOwned>(
        &self,
        root: &Path,
        filter: ReviewFilter<'_>,
        limit: u32,
    ) -> Result<Vec<T>> {
        let query = sqlx::query_scalar(
            "SELECT body FROM reviews WHERE root = ?1 AND id = coalesce(?2, id) AND subject = coalesce(?3, subject)
                 AND (?4 IS NULL OR number < (SELECT number FROM reviews WHERE id = ?4))
             ORDER BY number DESC LIMIT ?5",
        );
        let query =
            query.bind(column::bytes(root)).bind(filter.id).bind(filter.subject).bind(filter.before).bind(limit);
        let rows: Vec<String> = query.fetch_all(&self.readers).await?;
        rows.iter().map(|body| Ok(serde_json::from_str(body)?)).collect()
    }

    /// Deleting `session` deletes the review too.
    pub async fn add_review(
        &self,
        id: &str,
        root: &Path,
        session: &SessionId,
        subject: &str,
        review: &(impl Serialize + Sync),
    ) -> Result<()> {
        let query = sqlx::query("INSERT INTO reviews (id, root, session, subject, body) VALUES (?, ?, ?, ?, ?)");
        let query = query.bind(id).bind(column::bytes(root)).bind(session.as_str()).bind(subject).bind(Json(review));
        query.execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }

    /// Returns the session of the review with this id.
    pub async fn review_session(&self, id: &str) -> Result<Option<SessionId>> {
        let query = sqlx::query_scalar("SELECT session FROM reviews WHERE id = ?").bind(id);
        Ok(query.fetch_optional(&self.readers).await?.map(|session: String| session.into()))
    }

    /// Returns the origin of the workspace's baseline.
    pub async fn baseline<T: DeserializeOwned>(&self, root: &Path) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT origin FROM baselines WHERE root = ?").bind(column::bytes(root));
        let origin: Option<String> = query.fetch_optional(&self.readers).await?;
        Ok(origin.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Replaces the workspace's baseline.
    pub async fn set_baseline(
        &self,
        root: &Path,
        origin: &(impl Serialize + Sync),
        files: &[(PathBuf, Snapshot)],
    ) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        remove_baseline(&mut transaction, root).await?;
        let insert = sqlx::query("INSERT INTO baselines (root, origin) VALUES (?, ?)");
        insert.bind(column::bytes(root)).bind(Json(origin)).execute(&mut *transaction).await?;
        for (path, snapshot) in files {
            put_file(&mut transaction, root, path, snapshot).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn remove_baseline(&self, root: &Path) -> Result<()> {
        remove_baseline(&mut *self.writer.lock().await, root).await
    }

    pub async fn baseline_paths(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let query = sqlx::query_scalar("SELECT path FROM baseline_files WHERE root = ?").bind(column::bytes(root));
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    /// Returns the file's snapshot from each baseline that has one, together with that baseline's root.
    pub async fn snapshots(&self, path: &Path) -> Result<Vec<(PathBuf, Snapshot)>> {
        let query = sqlx::query_as("SELECT root, stamp, bytes FROM baseline_files WHERE path = ?");
        let rows: Vec<(Vec<u8>, Option<String>, _)> = query.bind(column::bytes(path)).fetch_all(&self.readers).await?;
        let snapshot = |(root, stamp, bytes)| match (stamp, bytes) {
            (Some(stamp), _) => (column::path(root), Snapshot::Opaque { stamp }),
            (None, bytes) => (column::path(root), Option::map_or(bytes, Snapshot::Absent, Snapshot::Text)),
        };
        Ok(rows.into_iter().map(snapshot).collect())
    }

    pub async fn set_snapshot(&self, root: &Path, path: &Path, snapshot: &Snapshot) -> Result<()> {
        put_file(&mut *self.writer.lock().await, root, path, snapshot).await
    }
}

async fn remove_baseline(connection: &mut SqliteConnection, root: &Path) -> Result<()> {
    sqlx::query("DELETE FROM baselines WHERE root = ?").bind(column::bytes(root)).execute(connection).await?;
    Ok(())
}

async fn put_file(connection: &mut SqliteConnection, root: &Path, path: &Path, snapshot: &Snapshot) -> Result<()> {
    let (stamp, bytes) = match snapshot {
        Snapshot::Absent => (None, None),
        Snapshot::Text(bytes) => (None, Some(bytes)),
        Snapshot::Opaque { stamp } => (Some(stamp), None),
    };
    sqlx::query(
        "REPLACE INTO baseline_files (root, path, stamp, bytes) SELECT root, ?, ?, ? FROM baselines WHERE root = ?",
    )
    .bind(column::bytes(path))
    .bind(stamp)
    .bind(bytes)
    .bind(column::bytes(root))
    .execute(connection)
    .await?;
    Ok(())
}
