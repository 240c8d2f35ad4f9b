//! Findings and baselines. The `review` command makes the findings. Over a WebSocket, each route works on the asking
//! editor's text.

use axum::Json;
use vantage_commands::review::{self, baseline};
use vantage_protocol::{Baseline, ClientSetup, FileChanges, Forgotten, Review, Round};

use super::tours::seen_by;
use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(latest_review))
        .routes(routes!(fix_finding))
        .routes(routes!(dismiss_finding))
        .routes(routes!(forget_dismissals))
        .routes(routes!(set_baseline, clear_baseline))
        .routes(routes!(next_round))
}

/// Get the workspace's latest review
#[utoipa::path(get, path = "/v1/review", tag = "review", params(InWorkspace),
    responses((status = 200, description = "With the findings that were not dismissed", body = Review)))]
async fn latest_review(agent: Daemon, Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Review>> {
    Ok(Json(review::latest(agent.store(), &seen_by(editor, &place)?).await?))
}

/// Apply a finding's fix, as a pending hunk
///
/// A rule that denies `edit` for the file denies the fix too.
#[utoipa::path(post, path = "/v1/review/findings/{id}/fix", tag = "review", params(("id" = String, Path), InWorkspace), request_body = Option<ClientSetup>,
    responses((status = 200, description = "The file's hunks", body = FileChanges)))]
async fn fix_finding(
    agent: Daemon,
    Path(id): Path<String>,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(client): Body<ClientSetup>,
) -> Result<Json<FileChanges>> {
    let run_context = vantage_agent::inspect::user_context(&agent, seen_by(editor, &place)?, client).await?;
    Ok(Json(agent.lifecycle.spawn_uncancellable(async move { review::fix(&run_context, &id).await }).await?))
}

/// Dismiss a finding
///
/// Later reviews leave out findings on its line too, unless they are graver.
#[utoipa::path(post, path = "/v1/review/findings/{id}/dismiss", tag = "review", params(("id" = String, Path), InWorkspace),
    responses((status = 200, description = "What is left of the review", body = Review)))]
async fn dismiss_finding(
    agent: Daemon,
    Path(id): Path<String>,
    Query(place): Query<InWorkspace>,
    editor: Sender,
) -> Result<Json<Review>> {
    Ok(Json(review::dismiss(agent.store(), &seen_by(editor, &place)?, &id).await?))
}

/// Forget which of the project's findings were dismissed
#[utoipa::path(delete, path = "/v1/review/dismissals", tag = "review", params(InWorkspace),
    responses((status = 200, description = "How many were", body = Forgotten)))]
async fn forget_dismissals(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Forgotten>> {
    Ok(Json(Forgotten { count: review::forget_dismissals(agent.store(), &seen_by(None, &place)?).await? }))
}

/// Set the baseline to what is on disk now
#[utoipa::path(post, path = "/v1/baseline", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "It replaces any earlier one", body = Baseline)))]
async fn set_baseline(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Baseline>> {
    Ok(Json(baseline::set(agent.store(), &seen_by(None, &place)?).await?))
}

/// Erase the baseline
#[utoipa::path(delete, path = "/v1/baseline", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "Pending hunks stay", body = Baseline)))]
async fn clear_baseline(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Baseline>> {
    Ok(Json(baseline::clear(agent.store(), &seen_by(None, &place)?).await?))
}

/// Turn all changes since the baseline into pending hunks
///
/// The baseline then moves on, so the next round has only what is newer. `/v1/changes` lists and resolves the hunks.
#[utoipa::path(post, path = "/v1/baseline/rounds", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "The files that had changed", body = Round)))]
async fn next_round(agent: Daemon, Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Round>> {
    let (daemon, workspace) = (agent.0.clone(), seen_by(editor, &place)?);
    Ok(Json(agent.lifecycle.spawn_uncancellable(async move { baseline::next_round(&daemon, &workspace).await }).await?))
}
