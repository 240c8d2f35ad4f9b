//! Findings and baselines. The `review` command makes the findings. Over a WebSocket, each route uses the
//! unsaved text of the editor that sent the request.

use axum::Json;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_commands::review::{self, baseline};
use vantage_protocol::{Baseline, ClientSetup, FileChanges, Forgotten, Review, Round};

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
    responses((status = 200, description = "The review, without its dismissed findings", body = Review)))]
async fn latest_review(agent: Daemon, Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Review>> {
    Ok(Json(review::latest(agent.store(), &place.open(editor)?).await?))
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
    let run_context = vantage_agent::inspect::user_context(&agent, place.open(editor)?, client).await?;
    Ok(Json(agent.lifecycle.spawn_uncancellable(async move { review::fix(&run_context, &id).await }).await?))
}

/// Dismiss a finding
///
/// Later reviews also leave out findings on the same line, unless they have a higher severity.
#[utoipa::path(post, path = "/v1/review/findings/{id}/dismiss", tag = "review", params(("id" = String, Path), InWorkspace),
    responses((status = 200, description = "The review, without the dismissed finding", body = Review)))]
async fn dismiss_finding(
    agent: Daemon,
    Path(id): Path<String>,
    Query(place): Query<InWorkspace>,
    editor: Sender,
) -> Result<Json<Review>> {
    Ok(Json(review::dismiss(agent.store(), &place.open(editor)?, &id).await?))
}

/// Forget which of the project's findings were dismissed
#[utoipa::path(delete, path = "/v1/review/dismissals", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The number of forgotten dismissals", body = Forgotten)))]
async fn forget_dismissals(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Forgotten>> {
    Ok(Json(Forgotten { count: review::forget_dismissals(agent.store(), &place.open(None)?).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BaselineOptions {
    /// If the workspace has a baseline already, leave it as it is.
    #[serde(default)]
    keep: bool,
}

/// Set the baseline to what is on disk now
#[utoipa::path(post, path = "/v1/baseline", tag = "changes", params(InWorkspace, BaselineOptions),
    responses((status = 200, description = "The baseline. Without `keep`, it replaces any earlier one", body = Baseline)))]
async fn set_baseline(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(BaselineOptions { keep }): Query<BaselineOptions>,
) -> Result<Json<Baseline>> {
    Ok(Json(baseline::set(agent.store(), &place.open(None)?, keep).await?))
}

/// Erase the baseline
#[utoipa::path(delete, path = "/v1/baseline", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "The baseline is erased. Pending hunks are kept", body = Baseline)))]
async fn clear_baseline(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Baseline>> {
    Ok(Json(baseline::clear(agent.store(), &place.open(None)?).await?))
}

/// Turn all changes since the baseline into pending hunks
///
/// The baseline then moves to the current state, so the next round has only newer changes. Use `/v1/changes` to list,
/// accept and reject the hunks.
#[utoipa::path(post, path = "/v1/baseline/rounds", tag = "changes", params(InWorkspace),
    responses((status = 200, description = "The files that have changed", body = Round)))]
async fn next_round(agent: Daemon, Query(place): Query<InWorkspace>, editor: Sender) -> Result<Json<Round>> {
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    Ok(Json(agent.lifecycle.spawn_uncancellable(async move { baseline::next_round(&daemon, &workspace).await }).await?))
}
