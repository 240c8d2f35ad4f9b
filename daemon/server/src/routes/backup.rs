//! Copying the database.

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

/// Copy the database
///
/// The copy is of one moment, and runs go on meanwhile. It never replaces a file, and no later delete reaches it.
#[utoipa::path(post, path = "/v1/backup", tag = "daemon", request_body = NewBackup,
    responses((status = 201, description = "The copy, which is complete", body = Backup)))]
async fn back_up(agent: Daemon, Body(NewBackup { path }): Body<NewBackup>) -> Result<(StatusCode, Json<Backup>)> {
    let (path, copier) = (destination(path, &agent.paths().database())?, agent.0.clone());
    let copy = async move {
        match copier.store().back_up(&path).await {
            Ok(()) => Ok(Backup { path }),
            Err(error) => {
                // The path is the client's choice.
                let code = if matches!(error, Error::File(_)) { ErrorCode::InvalidRequest } else { ErrorCode::Storage };
                Err(code.because(format!("Cannot copy the history database to {}: {error}.", path.display())))
            }
        }
    };
    Ok((StatusCode::CREATED, Json(agent.lifecycle.spawn_uncancellable(copy).await?)))
}

fn destination(given: Option<PathBuf>, database: &Path) -> std::result::Result<PathBuf, Problem> {
    // Beside the database, a name that starts with its own is as secret as it is.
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
