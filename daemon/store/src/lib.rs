//! Conversations in SQLite. This is the only crate with SQL.
//!
//! One connection writes and a few read. With WAL and `synchronous=NORMAL`, a crash of the daemon loses nothing that was
//! committed, and a power cut may cost the last moments but never the file.

pub mod annotations;
pub mod audit;
mod backup;
mod column;
mod copies;
mod drafts;
mod entries;
mod erase;
mod error;
mod grants;
mod journal;
mod network;
mod notes;
mod open;
mod pending;
pub mod prompts;
mod remembered;
mod runs;
mod script;
pub mod search;
mod sessions;
mod steps;
mod tasks;
mod undos;
pub mod usage;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use sqlx::sqlite::SqlitePoolOptions;
use sqlx::{SqliteConnection, SqlitePool};
use tokio::sync::Mutex;

pub use copies::Seen;
pub use drafts::Draft;
pub use error::{Error, Result};
pub use grants::Grant;
pub use journal::Position;
pub use network::network_file_system;
pub use pending::PendingText;
pub use runs::{AcceptedRun, RequestScope, UnfinishedRun};
pub use sessions::SessionFilter;
pub use steps::Step;

/// A search waits for the one before it, and for the rewrite that follows a delete.
const SCANNER_WAIT: Duration = Duration::from_secs(3600);

pub struct Store {
    path: PathBuf,
    writer: Arc<Mutex<SqliteConnection>>,
    readers: SqlitePool,
    signals: annotations::Signals,
    /// Sessions that are known to have no notes, as nearly all have at nearly every step.
    up_to_date: notes::UpToDate,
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
            up_to_date: Default::default(),
            scanner,
            indexing: Mutex::default(),
            needs_scrub: false.into(),
        })
    }

    /// Reads all of it, in search of damage.
    pub async fn check(&self) -> Result<()> {
        let verdict: String = sqlx::query_scalar("PRAGMA quick_check(1)").fetch_one(&self.scanner).await?;
        if verdict == "ok" { Ok(()) } else { Err(Error::Damaged(verdict.lines().last().unwrap_or_default().into())) }
    }

    /// Moves the WAL into the main file, so that the file alone is a whole copy.
    pub async fn close(&self) -> Result<()> {
        tokio::join!(self.readers.close(), self.scanner.close());
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&mut *self.writer.lock().await).await?;
        Ok(())
    }
}
