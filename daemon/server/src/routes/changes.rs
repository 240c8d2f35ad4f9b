//! Pending hunks, and undo. Over a WebSocket, each works on the asking editor's text.

use std::path::PathBuf;

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_changes::WriteTarget;
use vantage_protocol::{ChangeList, FileChanges, Problem, Resolution, Resolve, Rewound, SessionId, Undo};
use vantage_workspace::{Place, Workspace, root_of};

use super::{Daemon, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_changes, resolve)).routes(routes!(undo)).routes(routes!(redo))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Where {
    /// Only this file, by its absolute path. It is listed even if it has no hunks.
    #[param(value_type = Option<String>)]
    path: Option<PathBuf>,
    /// Only the files of the workspace that this absolute folder is in.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// The workspace if that folder is outside git.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
}

/// List pending hunks
#[utoipa::path(get, path = "/v1/changes", tag = "changes", params(Where),
    responses((status = 200, description = "By file", body = ChangeList)))]
async fn list_changes(
    agent: Daemon,
    Query(Where { path, workspace, cwd }): Query<Where>,
    editor: Sender,
) -> Result<Json<ChangeList>> {
    let root = workspace.map(|folder| root_of(&folder, cwd.as_deref())).transpose()?.unwrap_or_else(|| "/".into());
    let (daemon, is_named) = (agent.0.clone(), path.is_some());
    let list = async move {
        let mut items = Vec::new();
        for path in path.map_or_else(|| daemon.changes().paths_under(&root), |path| vec![path]) {
            let (workspace, place) = locate(&path, &editor)?;
            items.push(daemon.changes().hunks(&workspace, &place).await?);
        }
        items.retain(|file| is_named || !file.hunks.is_empty() || file.offered > 0);
        Ok(ChangeList { items })
    };
    Ok(Json(agent.lifecycle.spawn_uncancellable(list).await?))
}

/// Accept or reject hunks
#[utoipa::path(post, path = "/v1/changes", tag = "changes", request_body = Resolve,
    responses((status = 200, description = "What is left", body = FileChanges)))]
async fn resolve(
    agent: Daemon,
    editor: Sender,
    Body(Resolve { path, action, hunks }): Body<Resolve>,
) -> Result<Json<FileChanges>> {
    let (daemon, (workspace, place)) = (agent.0.clone(), locate(&path, &editor)?);
    let resolve = async move {
        let mut file = daemon.changes().open(&workspace, &place, WriteTarget::Auto).await?;
        match action {
            Resolution::Accept => file.accept(hunks).await,
            Resolution::Reject => file.reject(hunks).await,
            Resolution::Restore => file.restore().await,
            Resolution::Discard => file.discard().await,
        }?;
        drop(file);
        Ok(daemon.changes().hunks(&workspace, &place).await?)
    };
    Ok(Json(agent.lifecycle.spawn_uncancellable(resolve).await?))
}

/// Take back runs, in both files and conversation
///
/// Later changes by anyone else stay. If one overlaps, the answer is `conflict` and nothing is changed.
#[utoipa::path(post, path = "/v1/sessions/{id}/undo", tag = "changes", params(("id" = String, Path)), request_body = Undo,
    responses((status = 200, description = "What was taken back", body = Rewound)))]
async fn undo(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    Body(undo): Body<Undo>,
) -> Result<Json<Rewound>> {
    Ok(Json(agent.sessions.undo(id, undo, editor.map(|editor| editor.0)).await?))
}

/// Take back the last undo
#[utoipa::path(post, path = "/v1/sessions/{id}/redo", tag = "changes", params(("id" = String, Path)),
    responses((status = 200, description = "What was brought back", body = Rewound)))]
async fn redo(agent: Daemon, Path(id): Path<SessionId>, editor: Sender) -> Result<Json<Rewound>> {
    Ok(Json(agent.sessions.redo(id, editor.map(|editor| editor.0)).await?))
}

/// The file's own folder serves as the workspace, so that messages call the file by its name.
fn locate(path: &std::path::Path, editor: &Sender) -> std::result::Result<(Workspace, Place), Problem> {
    let folder = path.parent().filter(|_| path.is_absolute()).ok_or_else(|| invalid("path", "it must be absolute"))?;
    let folder = Workspace::new("/".into(), None).place(folder).real;
    let workspace = Workspace::new(folder, editor.as_ref().map(|editor| editor.0.clone()));
    let place = workspace.place(path);
    Ok((workspace, place))
}
