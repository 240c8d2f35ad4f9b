//! Conversations in SQLite. This is the only crate with SQL.
//!
//! One connection writes and a few read. With WAL and `synchronous=NORMAL`, a crash of the daemon loses nothing that was
//! committed, and a power cut may cost the last moments but never the file.

pub mod annotations;
pub mod audit;
mod column;
mod copies;
mod drafts;
mod entries;
mod erase;
mod error;
mod grants;
mod journal;
mod pending;
pub mod prompts;
mod remembered;
mod runs;
pub mod search;
mod sessions;
mod steps;
mod tasks;
mod undos;
pub mod usage;

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, SqliteConnection, SqlitePool};
use tokio::sync::Mutex;

pub use copies::Seen;
pub use drafts::Draft;
pub use error::{Error, Result};
pub use grants::Grant;
pub use journal::Position;
pub use pending::PendingText;
pub use runs::{AcceptedRun, RequestScope, UnfinishedRun};
pub use sessions::SessionFilter;
pub use steps::Step;

/// A search waits for the one before it, and for the rewrite that follows a delete.
const SCANNER_WAIT: Duration = Duration::from_secs(3600);

pub struct Store {
    writer: Mutex<SqliteConnection>,
    readers: SqlitePool,
    signals: annotations::Signals,
    /// For reads that may be long, so that a run never waits for one.
    scanner: SqlitePool,
    /// Held from reading entries to storing their passages, so that none is deleted in between.
    indexing: Mutex<()>,
    /// Something was deleted that the file may still hold.
    needs_scrub: AtomicBool,
}

impl Store {
    /// Opens the database, making and migrating it as needed. The caller holds the daemon's lock.
    pub async fn open(path: &Path) -> Result<Self> {
        // SQLite would make it readable by all, and gives its WAL the same mode.
        File::options().append(true).create(true).mode(0o600).open(path).map_err(sqlx::Error::Io)?;
        let options = SqliteConnectOptions::new().filename(path).disable_statement_logging();
        let writing = options.clone().synchronous(SqliteSynchronous::Normal).pragma("secure_delete", "ON");
        let mut writer = writing.journal_mode(SqliteJournalMode::Wal).connect().await?;
        sqlx::migrate!("../../migrations").run(&mut writer).await?;
        // With no time limits the pool has no timer, so an idle daemon never wakes.
        let pool = SqlitePoolOptions::new().idle_timeout(None).max_lifetime(None).test_before_acquire(false);
        let readers = pool.clone().max_connections(2).connect_lazy_with(options.clone().read_only(true));
        let scanner = pool.max_connections(1).acquire_timeout(SCANNER_WAIT).connect_lazy_with(options.read_only(true));
        Ok(Self {
            writer: Mutex::new(writer),
            readers,
            signals: Default::default(),
            scanner,
            indexing: Mutex::default(),
            needs_scrub: false.into(),
        })
    }

    /// Moves the WAL into the main file, so that the file alone is a whole copy.
    pub async fn close(&self) -> Result<()> {
        tokio::join!(self.readers.close(), self.scanner.close());
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
