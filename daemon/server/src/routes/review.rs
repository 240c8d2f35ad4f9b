//! Reviews, pull requests and baselines. The `review` command makes the findings. Over a WebSocket, each route uses the
//! unsaved text of the editor that sent the request.

use std::sync::Arc;

use axum::Json;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use vantage_agent::RunContext;
use vantage_commands::review::{self, baseline, pull_request, report};
use vantage_protocol::{
    Baseline, ClientSetup, FileChanges, Forgotten, ImportedComments, PullRequestCall, Review, ReviewDraft, ReviewList,
    Round,
};
use vantage_workspace::blocking;

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(latest_review))
        .routes(routes!(list_reviews))
        .routes(routes!(get_review))
        .routes(routes!(write_report))
        .routes(routes!(import_comments))
        .routes(routes!(draft_review))
        .routes(routes!(post_review))
        .routes(routes!(fix_finding))
        .routes(routes!(dismiss_finding))
        .routes(routes!(forget_dismissals))
        .routes(routes!(set_baseline, clear_baseline))
        .routes(routes!(next_round))
}

/// Get the workspace's latest review
#[utoipa::path(get, path = "/v1/review", tag = "review", params(InWorkspace, ReportChoice),
    responses((status = 200, description = "The review, without its dismissed findings",
        content((Review = "application/json"), (String = "text/markdown"), (Object = "application/sarif+json")))))]
async fn latest_review(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(choice): Query<ReportChoice>,
    editor: Sender,
) -> Result<Response> {
    Ok(choice.respond(review::get(agent.store(), &place.open(editor)?, None).await?).await)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReportChoice {
    /// The format of the report. JSON by default. SARIF is version 2.1.0.
    #[serde(default)]
    #[param(inline)]
    format: ReportFormat,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ReportFormat {
    #[default]
    Json,
    Markdown,
    Sarif,
}

impl ReportChoice {
    async fn respond(self, review: Review) -> Response {
        blocking(move || match self.format {
            ReportFormat::Json => Json(review).into_response(),
            ReportFormat::Markdown => {
                ([(CONTENT_TYPE, "text/markdown; charset=utf-8")], report::markdown(&review)).into_response()
            }
            ReportFormat::Sarif => {
                ([(CONTENT_TYPE, "application/sarif+json")], format!("{:#}", report::sarif(&review))).into_response()
            }
        })
        .await
    }
}

/// Write a given review as Markdown or SARIF
///
/// The body is a review, such as the `result.review` of a run. It need not be one that the daemon has kept.
#[utoipa::path(post, path = "/v1/review/report", tag = "review", params(ReportChoice), request_body = Review,
    responses((status = 200, description = "The report",
        content((Review = "application/json"), (String = "text/markdown"), (Object = "application/sarif+json")))))]
async fn write_report(Query(choice): Query<ReportChoice>, Body(review): Body<Review>) -> Response {
    choice.respond(review).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReviewQuery {
    /// Words that a review must all have, in its title, its summary, its files or the threads of its findings.
    #[serde(default)]
    q: String,
    /// The id of a review. Only older reviews are listed.
    before: Option<String>,
    /// The most reviews to list. The default is 50.
    limit: Option<u16>,
}

/// List or search the workspace's reviews
#[utoipa::path(get, path = "/v1/reviews", tag = "review", params(InWorkspace, ReviewQuery),
    responses((status = 200, description = "The reviews, the latest first", body = ReviewList)))]
async fn list_reviews(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(ReviewQuery { q, before, limit }): Query<ReviewQuery>,
    editor: Sender,
) -> Result<Json<ReviewList>> {
    Ok(Json(review::list(agent.store(), &place.open(editor)?, &q, before, limit.unwrap_or(50).into()).await?))
}

/// Get one of the workspace's reviews
#[utoipa::path(get, path = "/v1/reviews/{id}", tag = "review", params(("id" = String, Path), InWorkspace, ReportChoice),
    responses((status = 200, description = "The review, with its findings as they are now",
        content((Review = "application/json"), (String = "text/markdown"), (Object = "application/sarif+json")))))]
async fn get_review(
    agent: Daemon,
    Path(id): Path<String>,
    Query(place): Query<InWorkspace>,
    Query(choice): Query<ReportChoice>,
    editor: Sender,
) -> Result<Response> {
    Ok(choice.respond(review::get(agent.store(), &place.open(editor)?, Some(&id)).await?).await)
}

/// Take in a pull request's comments as threads
#[utoipa::path(post, path = "/v1/pull-request/comments", tag = "review", params(InWorkspace), request_body = Option<PullRequestCall>,
    responses((status = 200, description = "The pull request, and the number of new comments", body = ImportedComments)))]
async fn import_comments(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(mut call): Body<PullRequestCall>,
) -> Result<Json<ImportedComments>> {
    let run_context = user_context(&agent, &place, &mut call).await?;
    Ok(Json(pull_request::import_comments(&run_context, call.pull_request).await?))
}

/// Show what would be posted to a pull request
#[utoipa::path(post, path = "/v1/pull-request/draft", tag = "review", params(InWorkspace), request_body = Option<PullRequestCall>,
    responses((status = 200, description = "All that has not been posted yet", body = ReviewDraft)))]
async fn draft_review(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(mut call): Body<PullRequestCall>,
) -> Result<Json<ReviewDraft>> {
    let run_context = user_context(&agent, &place, &mut call).await?;
    Ok(Json(pull_request::draft(&run_context, call.pull_request).await?))
}

/// Post the findings and the user's comments to a pull request, as one review
///
/// Nothing that the pull request has already is posted again.
#[utoipa::path(post, path = "/v1/pull-request/review", tag = "review", params(InWorkspace), request_body = Option<PullRequestCall>,
    responses((status = 200, description = "What was posted", body = ReviewDraft)))]
async fn post_review(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(mut call): Body<PullRequestCall>,
) -> Result<Json<ReviewDraft>> {
    let run_context = user_context(&agent, &place, &mut call).await?;
    let post = async move { pull_request::post(&run_context, call.pull_request, call.digest).await };
    Ok(Json(agent.lifecycle.spawn_uncancellable(post).await?))
}

/// Takes the client's settings and environment out of `call`.
async fn user_context(agent: &Daemon, place: &InWorkspace, call: &mut PullRequestCall) -> Result<Arc<RunContext>> {
    let client = ClientSetup { setup: std::mem::take(&mut call.setup), env: call.env.take() };
    Ok(vantage_agent::inspect::user_context(agent, place.open(None)?, client).await?.into())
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
/// Later reviews leave the finding out too, unless they give it a higher severity.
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
