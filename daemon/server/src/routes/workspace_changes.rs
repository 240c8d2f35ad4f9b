//! Accept, reject, undo and redo for a whole workspace, as the shell commands use them.

use std::path::PathBuf;

use axum::Json;
use serde::Deserialize;
use utoipa::ToSchema;
use vantage_protocol::{HunkSelection, ResolvedFiles, WorkspaceRewound};

use super::changes::save_worktree;
use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(accept_hunks))
        .routes(routes!(reject_hunks))
        .routes(routes!(unreject_hunks))
        .routes(routes!(undo_in_workspace))
        .routes(routes!(redo_in_workspace))
}

/// Accept hunks in many files
#[utoipa::path(post, path = "/v1/changes/accept", tag = "changes", params(InWorkspace), request_body = HunkSelection,
    responses((status = 200, description = "The files whose hunks were accepted", body = ResolvedFiles)))]
async fn accept_hunks(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(selection): Body<HunkSelection>,
) -> Result<Json<ResolvedFiles>> {
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    let accept = async move { daemon.changes().accept_all(&workspace, &selection).await };
    Ok(Json(agent.lifecycle.spawn_uncancellable(accept).await?))
}

/// Reject hunks in many files
#[utoipa::path(post, path = "/v1/changes/reject", tag = "changes", params(InWorkspace), request_body = HunkSelection,
    responses((status = 200, description = "The files whose hunks were rejected", body = ResolvedFiles)))]
async fn reject_hunks(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(selection): Body<HunkSelection>,
) -> Result<Json<ResolvedFiles>> {
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    let reject = async move { daemon.changes().reject_all(&workspace, &selection).await };
    Ok(Json(agent.lifecycle.spawn_uncancellable(reject).await?))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Unreject {
    /// The files whose last reject to take back, absolute or relative to the workspace. By default, the workspace's last
    /// request to `/v1/changes/reject` is taken back.
    #[schema(value_type = Vec<String>)]
    paths: Vec<PathBuf>,
}

/// Take a reject back
#[utoipa::path(post, path = "/v1/changes/unreject", tag = "changes", params(InWorkspace), request_body = Unreject,
    responses((status = 200, description = "The files whose hunks are pending again", body = ResolvedFiles)))]
async fn unreject_hunks(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(Unreject { paths }): Body<Unreject>,
) -> Result<Json<ResolvedFiles>> {
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    let unreject = async move { daemon.changes().unreject_all(&workspace, &paths).await };
    Ok(Json(agent.lifecycle.spawn_uncancellable(unreject).await?))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct WorkspaceUndo {
    /// Whether to revert the changes whose author is unknown too.
    author_unknown: bool,
}

/// Undo the workspace's latest run that changed files
///
/// If the run is the last of its conversation, the conversation goes back too. Each further request goes one such run
/// further back, across all conversations.
#[utoipa::path(post, path = "/v1/undo", tag = "changes", params(InWorkspace), request_body = WorkspaceUndo,
    responses((status = 200, description = "A description of what was undone", body = WorkspaceRewound)))]
async fn undo_in_workspace(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(WorkspaceUndo { author_unknown }): Body<WorkspaceUndo>,
) -> Result<Json<WorkspaceRewound>> {
    let undone = agent.sessions.undo_latest(&place.root()?, author_unknown, editor.map(|editor| editor.0)).await?;
    save_worktree(&agent, &undone.session).await?;
    Ok(Json(undone))
}

/// Redo the workspace's latest undo
#[utoipa::path(post, path = "/v1/redo", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "A description of what was redone", body = WorkspaceRewound)))]
async fn redo_in_workspace(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
) -> Result<Json<WorkspaceRewound>> {
    let redone = agent.sessions.redo_latest(&place.root()?, editor.map(|editor| editor.0)).await?;
    save_worktree(&agent, &redone.session).await?;
    Ok(Json(redone))
}
