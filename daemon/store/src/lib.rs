//! Stores conversations in SQLite. This is the only crate that contains SQL.
//!
//! One connection writes and a few read. With WAL and `synchronous=NORMAL`, a crash of the daemon loses nothing that
//! was committed. A power cut may lose the last few commits, but never corrupts the file.

pub mod any_path;
mod backup;
mod batch;
mod board;
mod buddy;
mod column;
mod contents;
mod delete;
mod drafts;
mod entries;
mod error;
mod file_history;
mod file_states;
mod grants;
mod ids;
mod journal;
mod network;
mod notes;
mod off_thread;
mod open;
pub mod prompts;
mod remembered;
pub mod review;
mod runs;
mod scrub;
pub mod search;
mod seen_files;
mod sessions;
mod space;
mod steps;
mod tasks;
pub mod threads;
mod tree;
mod undos;
pub mod usage;
mod worktrees;
mod writes;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sqlx::sqlite::SqlitePoolOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection, SqlitePool};
use tokio::sync::{Mutex, RwLock, broadcast, watch};

pub use board::SessionStanding;
pub use contents::Digest;
pub use drafts::Draft;
pub use error::{Error, Result};
pub use file_history::RunStep;
pub use file_states::{HunkKind, OldPendingText, StoredFileState};
pub use grants::Grant;
pub use journal::Position;
pub use network::network_file_system;
pub use runs::{AcceptedRun, RequestScope, UnfinishedRun};
pub use seen_files::SeenFile;
pub use sessions::SessionFilter;
pub use space::Space;
pub use steps::{Step, StepDetails};
pub use tree::Tree;
pub use undos::StoredUndo;
pub use worktrees::{StoredWorktree, WorktreeMerge};
pub use writes::{Row, Writes};

/// How long a search may wait for an earlier search or a backup.
const SCANNER_WAIT: Duration = Duration::from_secs(3600);
/// How many changes of sessions a reader of the board may be behind before it must read all sessions again.
const CHANGE_BACKLOG: usize = 256;

pub struct Store {
    path: PathBuf,
    writer: Arc<Mutex<SqliteConnection>>,
    readers: SqlitePool,
    signals: Signals,
    changed_sessions: broadcast::Sender<vantage_protocol::SessionId>,
    /// The sessions that are known to have no notes. This saves a query at nearly every step of a run.
    without_notes: notes::SessionsWithoutNotes,
    /// A connection for long reads, so that they never make a run wait.
    scanner: SqlitePool,
    /// Held from reading entries until their passages are stored, so that no entry is deleted in between.
    indexing: Mutex<()>,
    /// Each `Writes` holds this for reading. Deleting unused versions of files holds it for writing.
    adding_contents: Arc<RwLock<()>>,
    scrubber: scrub::Scrubber,
}

/// Channels that wake watchers after a change. The watchers then read the store again.
#[derive(Default)]
struct Signals {
    threads: watch::Sender<()>,
    runs: watch::Sender<()>,
}

impl Store {
    /// Opens the database, and creates or migrates it as needed. The caller holds the daemon's lock.
    pub async fn open(path: &Path) -> Result<Self> {
        let (writer, reading) = open::connect(path).await?;
        // With no time limits the pool has no timer, so an idle daemon never wakes.
        let pool = SqlitePoolOptions::new().idle_timeout(None).max_lifetime(None).test_before_acquire(false);
        let readers = pool.clone().max_connections(2).connect_lazy_with(reading.clone());
        let scanner = pool.max_connections(1).acquire_timeout(SCANNER_WAIT).connect_lazy_with(reading);
        Ok(Self {
            path: path.into(),
            writer: Arc::new(Mutex::new(writer)),
            readers,
            signals: Default::default(),
            changed_sessions: broadcast::Sender::new(CHANGE_BACKLOG),
            without_notes: Default::default(),
            scanner,
            indexing: Mutex::default(),
            adding_contents: Arc::default(),
            scrubber: scrub::Scrubber::new(path)?,
        })
    }

    /// Reads the whole database to check it for corruption.
    pub async fn check(&self) -> Result<()> {
        // FTS5 checks its index against a cached structure. On a used connection, a healthy index can look corrupt.
        let mut connection = self.scanner.connect_options().connect().await?;
        let verdict: String = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&mut connection).await?;
        connection.close().await?;
        if verdict == "ok" { Ok(()) } else { Err(Error::Damaged(verdict.lines().last().unwrap_or_default().into())) }
    }

    /// Moves the WAL into the main file, so that the main file alone is a complete copy.
    pub async fn close(&self) -> Result<()> {
        tokio::join!(self.readers.close(), self.scanner.close());
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
