//! Opens and migrates the database. Nothing is written until the file is known to be a Vantage database that is not
//! from a later version.

use std::fs::{File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use sqlx::migrate::Migrator;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, SqliteConnection};

use crate::{Error, Result, backup, network_file_system};

static MIGRATIONS: Migrator = sqlx::migrate!("../../migrations");

/// Without a WAL, readers and the writer block each other, and a backup reads for a long time.
const BUSY_TIMEOUT_WITHOUT_WAL: Duration = Duration::from_secs(600);

/// Returns the writer's connection, and the options for opening read-only connections.
pub(crate) async fn connect(path: &Path) -> Result<(SqliteConnection, SqliteConnectOptions)> {
    // Create the file first, because SQLite would make it readable by everyone. The WAL gets the same mode.
    private().create(true).open(path)?;
    let mut options = SqliteConnectOptions::new().filename(path).disable_statement_logging();
    let journal = match network_file_system(path) {
        None => "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL",
        Some(kind) => {
            tracing::warn!("the database is on a network file system ({kind}), so it has no WAL and is slower");
            options = options.busy_timeout(BUSY_TIMEOUT_WITHOUT_WAL);
            "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL"
        }
    };
    let mut writer = options.clone().pragma("secure_delete", "ON").connect().await?;
    let applied = applied_migrations(&mut writer).await?;
    if applied.iter().any(|version| !MIGRATIONS.version_exists(*version)) {
        return Err(Error::Newer);
    }
    if let Err(error) = backup::remove_partial_backup(path) {
        tracing::warn!(%error, "cannot remove a partial backup");
    }
    if (1..MIGRATIONS.iter().len()).contains(&applied.len()) {
        backup::back_up_before_upgrade(&mut writer, path).await?;
    }
    sqlx::raw_sql(journal).execute(&mut writer).await?;
    // Apply all migrations in one transaction. If an upgrade fails, the earlier version can still open the database.
    let mut transaction = writer.begin().await?;
    MIGRATIONS.run(&mut *transaction).await?;
    transaction.commit().await?;
    Ok((writer, options.read_only(true)))
}

pub(crate) fn private() -> OpenOptions {
    let mut options = File::options();
    options.append(true).mode(0o600);
    options
}

async fn applied_migrations(connection: &mut SqliteConnection) -> Result<Vec<i64>> {
    let tables: Vec<String> = sqlx::query_scalar("SELECT name FROM sqlite_schema").fetch_all(&mut *connection).await?;
    if tables.iter().any(|name| *name == MIGRATIONS.table_name) {
        Ok(sqlx::query_scalar("SELECT version FROM _sqlx_migrations").fetch_all(connection).await?)
    } else if tables.is_empty() {
        Ok(Vec::new())
    } else {
        Err(Error::Foreign)
    }
}
