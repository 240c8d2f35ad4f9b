//! Backs up the database. A backup is a single file that only the user can read, and it appears only once it is
//! complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use sqlx::query::QueryScalar;
use sqlx::sqlite::{SqliteArguments, SqliteConnectOptions};
use sqlx::{ConnectOptions, Connection, Sqlite, SqliteConnection};
use tempfile::TempPath;

use crate::{Error, Result, Store};

impl Store {
    /// Copies a consistent snapshot of the database while writes continue. Never replaces an existing file.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        copy(&mut *self.scanner.acquire().await?, &self.path, to).await
    }

    /// Runs `holds_deleted` on the copy from before an upgrade. If it is true, the next scrub removes that copy. So does
    /// a copy that cannot be read.
    pub(crate) async fn check_upgrade_backup(&self, holds_deleted: QueryScalar<'_, Sqlite, bool, SqliteArguments>) {
        let path = upgrade_backup_path(&self.path);
        if !path.exists() {
            return;
        }
        let check = async {
            let options = SqliteConnectOptions::new().filename(path).read_only(true).immutable(true);
            let mut connection = options.disable_statement_logging().connect().await?;
            let holds = holds_deleted.fetch_one(&mut connection).await;
            connection.close().await.and(holds)
        };
        self.scrubber.must_remove_backup.fetch_or(check.await.unwrap_or(true), Ordering::Relaxed);
    }
}

/// Backs up the database before a migration, replacing the backup from the previous migration.
pub(crate) async fn back_up_before_upgrade(connection: &mut SqliteConnection, database: &Path) -> Result<()> {
    let to = upgrade_backup_path(database);
    let backed_up = async {
        remove(&to)?;
        copy(connection, database, &to).await
    };
    backed_up.await.map_err(|error| Error::NotUpgraded(error.into()))
}

/// Removes the pre-migration backup, so that deleted text stays in no automatic copy.
pub(crate) fn remove_upgrade_backup(database: &Path) -> io::Result<()> {
    remove(&upgrade_backup_path(database))
}

fn upgrade_backup_path(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// Removes the partial backup that a killed daemon left beside the database.
pub(crate) fn remove_partial_backup(database: &Path) -> io::Result<()> {
    remove_partial(&partial(database))
}

/// Removes a backup, and any partial file that a crash left behind.
fn remove(copy: &Path) -> io::Result<()> {
    remove_if_present(copy).and(remove_partial(&partial(copy)))
}

fn remove_partial(part: &Path) -> io::Result<()> {
    let mut journal = part.as_os_str().to_owned();
    journal.push("-journal");
    remove_if_present(part).and(remove_if_present(journal.as_ref()))
}

fn remove_if_present(file: &Path) -> io::Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

fn partial(copy: &Path) -> PathBuf {
    copy.with_added_extension("part")
}

/// SQLite can write only to a file that has a name. That file goes beside the database, where the next daemon finds it
/// after a kill. It goes beside the destination only if the first attempt fails, for example on a full disk.
async fn copy(connection: &mut SqliteConnection, database: &Path, to: &Path) -> Result<()> {
    let (file, part) = match write_snapshot(connection, partial(database)).await {
        Ok(snapshot) => snapshot,
        Err(_) => write_snapshot(connection, partial(to)).await?,
    };
    let to = to.to_owned();
    match tokio::task::spawn_blocking(move || publish(&file, part, &to)).await.map_err(io::Error::from)? {
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(Error::Full),
        published => Ok(published?),
    }
}

async fn write_snapshot(connection: &mut SqliteConnection, part: PathBuf) -> Result<(File, TempPath)> {
    let file = crate::open::private().read(true).create_new(true).open(&part)?;
    let part = TempPath::try_from_path(part)?;
    sqlx::query("VACUUM INTO ?").bind(part.to_string_lossy()).execute(connection).await?;
    Ok((file, part))
}

fn publish(mut snapshot: &File, part: TempPath, to: &Path) -> io::Result<()> {
    snapshot.sync_all()?;
    match part.persist_noclobber(to).map_err(io::Error::from) {
        // The snapshot has lost its name by now, but is still open.
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {}
        moved => return moved,
    }
    let folder = to.parent().unwrap_or(to);
    #[cfg(target_os = "linux")]
    if let Ok(unnamed) = unnamed::create(folder) {
        io::copy(&mut snapshot, &mut &unnamed)?;
        unnamed.sync_all()?;
        return unnamed::link(&unnamed, to);
    }
    let mut named = tempfile::Builder::new().suffix(".part").tempfile_in(folder)?;
    io::copy(&mut snapshot, &mut named)?;
    named.as_file().sync_all()?;
    Ok(named.persist_noclobber(to).map(drop)?)
}

/// A file that has no name until it is complete, so that a kill leaves nothing behind.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    pub fn create(folder: &Path) -> io::Result<File> {
        Ok(open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?.into())
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}
