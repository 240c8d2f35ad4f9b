//! Backups of the database.

use std::path::{Path, PathBuf};

use axum::Json;
use axum::http::StatusCode;
use vantage_protocol::{Backup, ErrorCode, NewBackup, Problem};
use vantage_store::Error;

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::Body;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(back_up))
}

/// Back up the database
///
/// The backup is a consistent snapshot, and runs continue while it is made. It never replaces an existing file.
/// Deleting a session later does not remove that session from the backup.
#[utoipa::path(post, path = "/v1/backup", tag = "daemon", request_body = NewBackup,
    responses((status = 201, description = "The backup is complete", body = Backup)))]
async fn back_up(agent: Daemon, Body(NewBackup { path }): Body<NewBackup>) -> Result<(StatusCode, Json<Backup>)> {
    let path = destination(path, &agent.paths().database())?;
    let daemon = agent.0.clone();
    let copy = async move {
        match daemon.store().back_up(&path).await {
            Ok(()) => Ok(Backup { path }),
            Err(error) => {
                // The client chose the path, so a file error counts as a bad request.
                let code = if matches!(error, Error::File(_)) { ErrorCode::InvalidRequest } else { ErrorCode::Storage };
                Err(code.because(format!("Cannot copy the history database to {}: {error}.", path.display())))
            }
        }
    };
    Ok((StatusCode::CREATED, Json(agent.lifecycle.spawn_uncancellable(copy).await?)))
}

fn destination(given: Option<PathBuf>, database: &Path) -> std::result::Result<PathBuf, Problem> {
    // The default name starts with the database's name, so the policy treats the backup as a secret file too.
    let usual = database.with_added_extension(jiff::Zoned::now().strftime("%Y-%m-%dT%H-%M-%S%.3f").to_string());
    let path = match given {
        None => usual,
        Some(path) if path.is_relative() => {
            return Err(ErrorCode::InvalidRequest.because("The `path` of a backup must be absolute."));
        }
        Some(folder) if folder.is_dir() => folder.join(usual.file_name().unwrap_or_default()),
        Some(path) => path,
    };
    if path.symlink_metadata().is_ok() {
        return Err(ErrorCode::Conflict.because(format!("{} exists already. Give another name.", path.display())));
    }
    Ok(path)
}
