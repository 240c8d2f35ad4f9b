//! Backs up the database. A backup is a single file that only the user can read, and it appears only once it is
//! complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sqlx::SqliteConnection;

use crate::{Error, Result, Store};

impl Store {
    /// Copies a consistent snapshot of the database while writes continue. Never replaces an existing file.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        copy(&mut *self.scanner.acquire().await?, to).await
    }
}

/// Backs up the database before a migration, replacing the backup from the previous migration.
pub(crate) async fn back_up_before_upgrade(connection: &mut SqliteConnection, database: &Path) -> Result<()> {
    let to = upgrade_backup_path(database);
    let backed_up = async {
        remove(&to)?;
        copy(connection, &to).await
    };
    backed_up.await.map_err(|error| Error::NotUpgraded(error.into()))
}

/// Removes the pre-migration backup. A delete calls this, so that deleted text stays in no automatic copy.
pub(crate) fn remove_upgrade_backup(database: &Path) -> io::Result<()> {
    remove(&upgrade_backup_path(database))
}

fn upgrade_backup_path(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// Removes a backup, and any partial file that a crash left behind.
fn remove(copy: &Path) -> io::Result<()> {
    [copy, &partial(copy)].into_iter().try_for_each(|file| match fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

fn partial(copy: &Path) -> PathBuf {
    copy.with_added_extension("part")
}

async fn copy(connection: &mut SqliteConnection, to: &Path) -> Result<()> {
    let part = partial(to);
    let to = to.to_owned();
    let file = crate::open::private().create_new(true).open(&part)?;
    let part = tempfile::TempPath::try_from_path(part)?;
    sqlx::query("VACUUM INTO ?").bind(part.to_string_lossy()).execute(connection).await?;
    let publish = move || {
        File::sync_all(&file)?;
        part.persist_noclobber(to).map_err(io::Error::from)
    };
    Ok(tokio::task::spawn_blocking(publish).await.map_err(io::Error::from)??)
}
