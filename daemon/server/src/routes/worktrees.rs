//! The worktrees of conversations, and several attempts at one prompt.

use axum::Json;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::worktrees;
use vantage_protocol::{
    Applied, Apply, BestOf, Committed, HandedBack, NewBestOf, NewCommit, NewRun, Problem, SessionId, Worktree,
    WorktreeDiff,
};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_worktree))
        .routes(routes!(worktree_diff))
        .routes(routes!(apply_worktree))
        .routes(routes!(hand_back))
        .routes(routes!(commit_worktree))
        .routes(routes!(discard_worktree))
        .routes(routes!(restore_worktree))
        .routes(routes!(start_best_of))
        .routes(routes!(get_best_of))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Extent {
    /// Include the changes that are applied already.
    all: Option<bool>,
}

/// Describe a session's worktree
#[utoipa::path(get, path = "/v1/sessions/{id}/worktree", tag = "worktrees", params(("id" = String, Path)),
    responses((status = 200, description = "The worktree as it is now", body = Worktree)))]
async fn get_worktree(agent: Daemon, Path(id): Path<SessionId>, editor: Sender) -> Result<Json<Worktree>> {
    to_its_end(&agent, worktrees::get(agent.0.clone(), id, editor.map(|editor| editor.0))).await
}

/// Read the changes in a session's worktree
#[utoipa::path(get, path = "/v1/sessions/{id}/diff", tag = "worktrees", params(("id" = String, Path), Extent),
    responses((status = 200, description = "The changes that are not applied yet", body = WorktreeDiff)))]
async fn worktree_diff(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(Extent { all }): Query<Extent>,
    editor: Sender,
) -> Result<Json<WorktreeDiff>> {
    to_its_end(&agent, worktrees::diff(agent.0.clone(), id, all == Some(true), editor.map(|editor| editor.0))).await
}

/// Apply a worktree's changes to the workspace that it is a copy of
///
/// The changes are merged with any later ones there, and become pending hunks. Undoing the session's last run takes
/// them back. After a conflict, the request fails with `conflict` and changes nothing.
#[utoipa::path(post, path = "/v1/sessions/{id}/apply", tag = "worktrees", params(("id" = String, Path)), request_body = Apply,
    responses((status = 200, description = "The files that have changed", body = Applied)))]
async fn apply_worktree(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    Body(apply): Body<Apply>,
) -> Result<Json<Applied>> {
    to_its_end(&agent, worktrees::apply(agent.0.clone(), id, apply, editor.map(|editor| editor.0))).await
}

/// Merge the user's changes into the worktree, and have the model resolve the conflicts
///
/// `prompt` is optional, and is added to the request to resolve them.
#[utoipa::path(post, path = "/v1/sessions/{id}/hand-back", tag = "worktrees", params(("id" = String, Path), Extent), request_body = NewRun,
    responses((status = 200, description = "The conflicts, and the run that resolves them", body = HandedBack)))]
async fn hand_back(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(Extent { all }): Query<Extent>,
    editor: Sender,
    Body(request): Body<NewRun>,
) -> Result<Json<HandedBack>> {
    to_its_end(
        &agent,
        worktrees::hand_back(agent.0.clone(), id, all == Some(true), request, editor.map(|editor| editor.0)),
    )
    .await
}

/// Commit a worktree's changes to a new branch
///
/// The user's files, index and current branch do not change, and no git hook runs.
#[utoipa::path(post, path = "/v1/sessions/{id}/commit", tag = "worktrees", params(("id" = String, Path)), request_body = NewCommit,
    responses((status = 200, description = "The branch and its commits", body = Committed)))]
async fn commit_worktree(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    Body(new): Body<NewCommit>,
) -> Result<Json<Committed>> {
    to_its_end(&agent, worktrees::commit(agent.0.clone(), id, new, editor.map(|editor| editor.0))).await
}

/// Remove a worktree's folder
///
/// The worktree's changes are kept until the session is deleted. They can still be applied or restored.
#[utoipa::path(post, path = "/v1/sessions/{id}/discard", tag = "worktrees", params(("id" = String, Path)),
    responses((status = 200, description = "The worktree", body = Worktree)))]
async fn discard_worktree(agent: Daemon, Path(id): Path<SessionId>, editor: Sender) -> Result<Json<Worktree>> {
    to_its_end(&agent, worktrees::discard(agent.0.clone(), id, editor.map(|editor| editor.0))).await
}

/// Bring back a worktree that was discarded, or deleted by hand
#[utoipa::path(post, path = "/v1/sessions/{id}/restore", tag = "worktrees", params(("id" = String, Path)),
    responses((status = 200, description = "The worktree", body = Worktree)))]
async fn restore_worktree(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<Worktree>> {
    to_its_end(&agent, worktrees::restore(agent.0.clone(), id)).await
}

/// Run one prompt in several worktrees
///
/// Each attempt is a session. To take one and discard the others, apply it with `remove`.
#[utoipa::path(post, path = "/v1/best-of", tag = "worktrees", params(InWorkspace), request_body = NewBestOf,
    responses((status = 202, description = "The attempts have started", body = BestOf)))]
async fn start_best_of(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(new): Body<NewBestOf>,
) -> Result<(StatusCode, Json<BestOf>)> {
    let started = to_its_end(&agent, worktrees::start_best_of(agent.0.clone(), place.open(editor)?, new)).await?;
    Ok((StatusCode::ACCEPTED, started))
}

/// Compare the attempts at one prompt
#[utoipa::path(get, path = "/v1/best-of/{id}", tag = "worktrees", params(("id" = String, Path)),
    responses((status = 200, description = "The attempts, best first", body = BestOf)))]
async fn get_best_of(agent: Daemon, Path(id): Path<String>) -> Result<Json<BestOf>> {
    Ok(Json(worktrees::best_of(&agent, &id).await?))
}

/// Runs `work` to its end, even if the client disconnects.
async fn to_its_end<T: Send + 'static>(
    agent: &Daemon,
    work: impl Future<Output = std::result::Result<T, Problem>> + Send + 'static,
) -> Result<Json<T>> {
    Ok(Json(agent.lifecycle.spawn_uncancellable(work).await?))
}
