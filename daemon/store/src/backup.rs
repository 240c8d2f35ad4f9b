//! Copies of the database. Each is one whole file, readable only by the user, that appears once it is complete.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use sqlx::SqliteConnection;

use crate::{Error, Result, Store};

impl Store {
    /// Copies it as it is at one moment, while writes go on. It never replaces a file.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        copy(&mut *self.scanner.acquire().await?, to).await
    }
}

/// Keeps the database as it is before a migration, in place of the last such copy.
pub(crate) async fn keep_before_upgrade(connection: &mut SqliteConnection, database: &Path) -> Result<()> {
    let to = before_upgrade(database);
    let kept = async {
        remove(&to)?;
        copy(connection, &to).await
    };
    kept.await.map_err(|error| Error::NotUpgraded(error.into()))
}

/// For a delete, which leaves no copy that the user did not ask for.
pub(crate) fn forget_before_upgrade(database: &Path) -> io::Result<()> {
    remove(&before_upgrade(database))
}

fn before_upgrade(database: &Path) -> PathBuf {
    database.with_added_extension("before-upgrade")
}

/// With what a crash may have left of it.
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
    let (part, to) = (partial(to), to.to_owned());
    let file = crate::open::private().create_new(true).open(&part)?;
    let part = tempfile::TempPath::try_from_path(part)?;
    sqlx::query("VACUUM INTO ?").bind(part.to_string_lossy()).execute(connection).await?;
    let publish = move || {
        File::sync_all(&file)?;
        part.persist_noclobber(to).map_err(io::Error::from)
    };
    Ok(tokio::task::spawn_blocking(publish).await.map_err(io::Error::from)??)
}
