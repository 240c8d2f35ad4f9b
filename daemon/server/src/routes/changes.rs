//! Pending hunks, and undo. Over a WebSocket, each route uses the unsaved text of the editor that sent the request.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use axum::Json;
use futures::future::join_all;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_changes::{Changes, WriteTarget};
use vantage_protocol::{
    ChangeList, FileChanges, Problem, Resolution, Resolve, Rewound, RunId, RunSummary, SessionId, Undo,
};
use vantage_workspace::{Place, Workspace, root_of};

use super::{Daemon, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};
use crate::id_prefixes::whole_run_id;

/// Each file takes several trips to other threads, and files that are read together share them.
const FILES_AT_ONCE: usize = 16;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_changes, resolve))
        .routes(routes!(undo))
        .routes(routes!(redo))
        .routes(routes!(run_summary))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChangeFilter {
    /// List only the file with this absolute path. The file is listed even if it has no hunks.
    #[param(value_type = Option<String>)]
    path: Option<PathBuf>,
    /// List only the files of the workspace that this absolute folder is in.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// The folder to use as the workspace if `workspace` is not in a git repository.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
}

/// List pending hunks
#[utoipa::path(get, path = "/v1/changes", tag = "changes", params(ChangeFilter),
    responses((status = 200, description = "The pending hunks, grouped by file", body = ChangeList)))]
async fn list_changes(
    agent: Daemon,
    Query(ChangeFilter { path, workspace, cwd }): Query<ChangeFilter>,
    editor: Sender,
) -> Result<Json<ChangeList>> {
    let root = workspace.map(|folder| root_of(&folder, cwd.as_deref())).transpose()?.unwrap_or_else(|| "/".into());
    let daemon = agent.0.clone();
    let is_named = path.is_some();
    let list = async move {
        let mut items = Vec::new();
        for paths in path.map_or_else(|| daemon.changes().paths_under(&root), |path| vec![path]).chunks(FILES_AT_ONCE) {
            for hunks in join_all(paths.iter().map(|path| hunks_of(daemon.changes(), path, &editor))).await {
                items.push(hunks?);
            }
        }
        items.retain(|file| is_named || !file.hunks.is_empty() || file.offered > 0);
        let sessions: HashSet<_> = items.iter().flat_map(|file| &file.hunks).map(|hunk| hunk.session.clone()).collect();
        let mut conversations = BTreeMap::new();
        for id in sessions {
            conversations.extend(daemon.store().session(&id).await?.map(|session| (id.to_string(), session.title)));
        }
        Ok(ChangeList { items, conversations })
    };
    Ok(Json(agent.lifecycle.spawn_uncancellable(list).await?))
}

/// Accept or reject hunks
#[utoipa::path(post, path = "/v1/changes", tag = "changes", request_body = Resolve,
    responses((status = 200, description = "The file's remaining hunks", body = FileChanges)))]
async fn resolve(
    agent: Daemon,
    editor: Sender,
    Body(Resolve { path, action, hunks }): Body<Resolve>,
) -> Result<Json<FileChanges>> {
    let daemon = agent.0.clone();
    let (workspace, place) = locate(daemon.changes(), &path, &editor)?;
    let resolve = async move {
        let open = daemon.changes().open_any(&workspace, &place, WriteTarget::Auto);
        match action {
            Resolution::Accept => open.await?.accept(hunks).await,
            Resolution::Reject => daemon.changes().reject(&workspace, &place, hunks).await,
            Resolution::Unreject => open.await?.unreject().await,
            Resolution::Restore => open.await?.restore().await,
            Resolution::Discard => open.await?.discard().await,
        }?;
        Ok(daemon.changes().hunks(&workspace, &place).await?)
    };
    Ok(Json(agent.lifecycle.spawn_uncancellable(resolve).await?))
}

/// Undo runs, in both the files and the conversation
///
/// Later changes by anyone else are kept. If such a change overlaps a run's change, the request fails with `conflict`
/// and changes nothing.
#[utoipa::path(post, path = "/v1/sessions/{id}/undo", tag = "changes", params(("id" = String, Path)), request_body = Undo,
    responses((status = 200, description = "A description of what was undone", body = Rewound)))]
async fn undo(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    Body(mut undo): Body<Undo>,
) -> Result<Json<Rewound>> {
    undo.run = whole_run_id(&agent, undo.run).await?;
    let rewound = agent.sessions.undo(id.clone(), undo, editor.map(|editor| editor.0)).await?;
    save_worktree(&agent, &id).await?;
    Ok(Json(rewound))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RedoChoice {
    /// Redoes the last undo of this run, also one that was made with `only`.
    #[param(value_type = Option<String>)]
    run: Option<RunId>,
}

/// Redo the runs of the last undo
#[utoipa::path(post, path = "/v1/sessions/{id}/redo", tag = "changes", params(("id" = String, Path), RedoChoice),
    responses((status = 200, description = "A description of what was redone", body = Rewound)))]
async fn redo(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(RedoChoice { run }): Query<RedoChoice>,
    editor: Sender,
) -> Result<Json<Rewound>> {
    let rewound = agent.sessions.redo(id.clone(), run, editor.map(|editor| editor.0)).await?;
    save_worktree(&agent, &id).await?;
    Ok(Json(rewound))
}

/// Brings the snapshot of the session's worktree up to date, if the session has one.
pub(super) async fn save_worktree(agent: &Daemon, id: &SessionId) -> Result<()> {
    let root = agent.sessions.get(id).await?.workspace;
    let daemon = agent.0.clone();
    let save = async move {
        vantage_agent::worktrees::save(&daemon, &root).await;
        Ok(())
    };
    Ok(agent.lifecycle.spawn_uncancellable(save).await?)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SummaryChoice {
    /// A run that has ended. The default is the last run of the current branch.
    #[param(value_type = Option<String>)]
    run: Option<RunId>,
}

/// Sum up a run
#[utoipa::path(get, path = "/v1/sessions/{id}/run-summary", tag = "changes", params(("id" = String, Path), SummaryChoice),
    responses((status = 200, description = "The changed files, the pending hunks, the time and the cost", body = RunSummary)))]
async fn run_summary(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(SummaryChoice { run }): Query<SummaryChoice>,
    editor: Sender,
) -> Result<Json<RunSummary>> {
    Ok(Json(agent.sessions.run_summary(id, run, editor.map(|editor| editor.0)).await?))
}

/// The file's own folder serves as the workspace, so that messages call the file by its name.
fn locate(
    changes: &Changes,
    path: &std::path::Path,
    editor: &Sender,
) -> std::result::Result<(Workspace, Place), Problem> {
    let folder = path.parent().filter(|_| path.is_absolute()).ok_or_else(|| invalid("path", "it must be absolute"))?;
    let folder = Workspace::new("/".into(), None).place(folder).real;
    // A command may have deleted the folder together with the file.
    let folder = folder.ancestors().find(|folder| folder.is_dir()).unwrap_or(&folder).to_owned();
    let workspace = Workspace::new(folder, editor.as_ref().map(|editor| editor.0.clone()));
    let place = changes.place_with_hunks(&workspace, path);
    Ok((workspace, place))
}

async fn hunks_of(
    changes: &Changes,
    path: &std::path::Path,
    editor: &Sender,
) -> std::result::Result<FileChanges, Problem> {
    let (workspace, place) = locate(changes, path, editor)?;
    Ok(changes.hunks(&workspace, &place).await?)
}
