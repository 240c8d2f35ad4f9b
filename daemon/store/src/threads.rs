//! Stores threads. The type `A` is a thread's anchor, which this crate keeps as JSON and never reads.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};
use tokio::sync::watch;
use vantage_protocol::{
    FindingDetails, Problem, RunId, SessionId, ThreadId, ThreadKind, ThreadMessage, ThreadStatus, ThreadVersion,
};

use crate::{Digest, Error, Result, Store, column};

const IS_OPEN: &str = "status NOT IN ('fixed', 'resolved', 'dismissed')";

#[derive(Clone)]
pub struct StoredThread<A> {
    pub id: ThreadId,
    /// Empty for an annotation that an earlier version stored.
    pub root: PathBuf,
    pub project: PathBuf,
    /// The file's real path.
    pub path: Option<PathBuf>,
    pub kind: ThreadKind,
    pub status: ThreadStatus,
    pub anchor: Option<A>,
    /// The key of the line hashes of the text on which the thread was started.
    pub line_hashes: Option<Digest>,
    pub messages: Vec<ThreadMessage>,
    pub details: ThreadDetails,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadDetails {
    pub version: Option<ThreadVersion>,
    pub finding: Option<FindingDetails>,
    pub forge_id: Option<String>,
    /// Data of the feature that made the thread. Clients never get it.
    pub private: Value,
    /// The user has turned this finding or comment into a request.
    pub is_request: bool,
    /// The run that wrote the lines, if the thread asks about that run.
    pub blamed_run: Option<(SessionId, RunId)>,
    /// The paths that the file had before it was renamed.
    pub former_paths: Vec<String>,
    /// Present while a run works on the thread.
    pub work: Option<ThreadWork>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ThreadWork {
    /// The run is a round of requests. Otherwise it answers a message.
    pub is_round: bool,
    /// The files that the model says it has changed for this request.
    pub reported_files: Vec<String>,
    /// Absent until the run has been accepted.
    pub run: Option<(SessionId, RunId)>,
}

#[derive(Clone, Copy)]
pub enum ThreadScope<'a> {
    /// The threads that were started in this workspace, and all threads on files under its root.
    Workspace(&'a Path),
    /// The threads of all worktrees of a repository.
    Project(&'a Path),
    File(&'a Path),
    Ids(&'a [ThreadId]),
    Sent,
}

type ThreadRow =
    (i64, Vec<u8>, Vec<u8>, Option<Vec<u8>>, String, String, Option<String>, Option<Digest>, String, String);

impl Store {
    /// Returns a channel that changes whenever a thread does.
    pub fn watch_threads(&self) -> watch::Receiver<()> {
        self.signals.threads.subscribe()
    }

    /// Returns the threads, oldest first.
    pub async fn threads<A: DeserializeOwned>(
        &self,
        scope: ThreadScope<'_>,
        kind: Option<ThreadKind>,
    ) -> Result<Vec<StoredThread<A>>> {
        read(&mut *self.readers.acquire().await?, scope, kind).await
    }

    /// Returns the files that have a thread that is not closed.
    pub async fn paths_with_threads(&self, kind: Option<ThreadKind>) -> Result<Vec<PathBuf>> {
        let query = format!(
            "SELECT DISTINCT path FROM threads WHERE path IS NOT NULL AND kind = coalesce(?, kind) AND {IS_OPEN}"
        );
        let query = sqlx::query_scalar(AssertSqlSafe(query)).bind(kind.map(ThreadKind::name));
        Ok(query.fetch_all(&self.readers).await?.into_iter().map(column::path).collect())
    }

    /// Returns the files under `root` whose working-tree version has a thread that is not closed.
    pub async fn working_paths_with_threads(&self, root: &Path) -> Result<Vec<PathBuf>> {
        let query = format!(
            "SELECT DISTINCT path FROM threads WHERE path > ? AND path < ? AND {IS_OPEN} AND details ->> 'version' IS NULL"
        );
        let [low, high] = column::bounds_under(root);
        let paths = sqlx::query_scalar(AssertSqlSafe(query)).bind(low).bind(high).fetch_all(&self.readers).await?;
        Ok(paths.into_iter().map(column::path).collect())
    }

    /// Returns each former path of the same files, after the file's present path.
    pub async fn former_paths_of_threads(&self, root: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
        let query = format!(
            "SELECT DISTINCT threads.path, former.value FROM threads, json_each(details, '$.former_paths') AS former
             WHERE threads.path > ? AND threads.path < ? AND {IS_OPEN}"
        );
        let [low, high] = column::bounds_under(root);
        let query = sqlx::query_as::<_, (Vec<u8>, String)>(AssertSqlSafe(query)).bind(low).bind(high);
        let rows = query.fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(path, former)| (column::path(path), former.into())).collect())
    }

    pub async fn line_hashes(&self, digests: &[&Digest]) -> Result<HashMap<Digest, Vec<u8>>> {
        let query = "SELECT digest, hashes FROM thread_line_hashes WHERE digest IN (SELECT value FROM json_each(?))";
        Ok(sqlx::query_as(query).bind(Json(digests)).fetch_all(&self.readers).await?.into_iter().collect())
    }

    /// Deletes the threads in `replaced` and adds `threads`, whose own ids are ignored. Returns the new ids.
    pub async fn add_threads<A: Serialize + Sync>(
        &self,
        threads: &[StoredThread<A>],
        line_hashes: &[(Digest, Vec<u8>)],
        replaced: &[ThreadId],
    ) -> Result<Vec<ThreadId>> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.begin().await?;
        delete(&mut transaction, replaced).await?;
        for (digest, hashes) in line_hashes {
            let insert = sqlx::query("INSERT OR IGNORE INTO thread_line_hashes (digest, hashes) VALUES (?, ?)");
            insert.bind(digest).bind(hashes).execute(&mut *transaction).await?;
        }
        let mut ids = Vec::new();
        for thread in threads {
            ids.push(write(&mut transaction, None, thread).await?);
        }
        transaction.commit().await?;
        self.signals.threads.send_replace(());
        Ok(ids)
    }

    /// Changes those of the threads that exist, and returns them. If `change` fails, no thread is changed.
    pub async fn update_threads<A: Serialize + DeserializeOwned + Send + Sync>(
        &self,
        ids: &[ThreadId],
        mut change: impl FnMut(&mut StoredThread<A>) -> std::result::Result<(), Problem> + Send,
    ) -> std::result::Result<Vec<StoredThread<A>>, Problem> {
        let mut writer = self.writer.lock().await;
        let mut threads = read(&mut writer, ThreadScope::Ids(ids), None).await?;
        threads.iter_mut().try_for_each(&mut change)?;
        let mut transaction = writer.begin().await.map_err(Error::from)?;
        for thread in &threads {
            write(&mut transaction, Some(thread.id), thread).await?;
        }
        transaction.commit().await.map_err(Error::from)?;
        self.signals.threads.send_replace(());
        Ok(threads)
    }

    /// Returns the number of threads that were deleted.
    pub async fn delete_threads(&self, ids: &[ThreadId]) -> Result<u64> {
        let count = delete(&mut *self.writer.lock().await, ids).await?;
        self.signals.threads.send_replace(());
        Ok(count)
    }
}

/// Deletes the messages of these sessions, and then the threads that have only notices left. `sessions` is a JSON list.
/// A dismissed finding is kept whole, because later reviews must leave it out.
pub(crate) async fn delete_messages(connection: &mut SqliteConnection, sessions: &str) -> Result<()> {
    sqlx::query(
        "WITH deleted AS (SELECT value FROM json_each(?))
         UPDATE threads SET messages = (
             SELECT json_group_array(json(value)) FROM json_each(messages) WHERE coalesce(value ->> 'session', '') NOT IN deleted
         )
         WHERE NOT (kind = 'finding' AND status = 'dismissed')
             AND EXISTS (SELECT 1 FROM json_each(messages) WHERE value ->> 'session' IN deleted);
         DELETE FROM threads WHERE NOT EXISTS (SELECT 1 FROM json_each(messages) WHERE value ->> 'role' != 'notice')",
    )
    .bind(sessions)
    .execute(connection)
    .await?;
    Ok(())
}

async fn read<A: DeserializeOwned>(
    connection: &mut SqliteConnection,
    scope: ThreadScope<'_>,
    kind: Option<ThreadKind>,
) -> Result<Vec<StoredThread<A>>> {
    let select = |condition: &str| {
        let columns = "id, root, project, path, kind, status, anchor, line_hashes, messages, details";
        let query = format!("SELECT {columns} FROM threads WHERE kind = coalesce(?, kind) AND ({condition})");
        sqlx::query_as(AssertSqlSafe(query)).bind(kind.map(ThreadKind::name))
    };
    let query = match scope {
        ThreadScope::Workspace(root) => {
            let [low, high] = column::bounds_under(root);
            select("root = ? OR (path > ? AND path < ?)").bind(column::bytes(root)).bind(low).bind(high)
        }
        ThreadScope::Project(project) => select("project = ?").bind(column::bytes(project)),
        ThreadScope::File(path) => select("path = ?").bind(column::bytes(path)),
        ThreadScope::Ids(ids) => select("id IN (SELECT value FROM json_each(?))").bind(numbers(ids)),
        ThreadScope::Sent => select("status = 'sent'"),
    };
    let mut rows: Vec<ThreadRow> = query.fetch_all(connection).await?;
    // With `ORDER BY id`, SQLite would scan the table and leave its indexes unused.
    rows.sort_unstable_by_key(|row| row.0);
    rows.into_iter().map(from_row).collect()
}

fn from_row<A: DeserializeOwned>(row: ThreadRow) -> Result<StoredThread<A>> {
    let (id, root, project, path, kind, status, anchor, line_hashes, messages, details) = row;
    Ok(StoredThread {
        id: ThreadId(id),
        root: column::path(root),
        project: column::path(project),
        path: path.map(column::path),
        kind: column::variant(kind)?,
        status: column::variant(status)?,
        anchor: anchor.as_deref().map(serde_json::from_str).transpose()?,
        line_hashes,
        messages: serde_json::from_str(&messages)?,
        details: serde_json::from_str(&details)?,
    })
}

/// Adds a row, or replaces the row with the given id.
async fn write<A: Serialize + Sync>(
    connection: &mut SqliteConnection,
    id: Option<ThreadId>,
    thread: &StoredThread<A>,
) -> Result<ThreadId> {
    let query = sqlx::query(
        "REPLACE INTO threads (id, root, project, path, kind, status, anchor, line_hashes, messages, details)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )
    .bind(id.map(|id| id.0))
    .bind(column::bytes(&thread.root))
    .bind(column::bytes(&thread.project))
    .bind(thread.path.as_deref().map(column::bytes))
    .bind(thread.kind.name())
    .bind(column::name(thread.status)?)
    .bind(thread.anchor.as_ref().map(Json))
    .bind(&thread.line_hashes)
    .bind(Json(&thread.messages))
    .bind(Json(&thread.details));
    Ok(ThreadId(query.execute(connection).await?.last_insert_rowid()))
}

async fn delete(connection: &mut SqliteConnection, ids: &[ThreadId]) -> Result<u64> {
    let query = sqlx::query("DELETE FROM threads WHERE id IN (SELECT value FROM json_each(?))").bind(numbers(ids));
    Ok(query.execute(connection).await?.rows_affected())
}

fn numbers(ids: &[ThreadId]) -> Json<Vec<i64>> {
    Json(ids.iter().map(|id| id.0).collect())
}
