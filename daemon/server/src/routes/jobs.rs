//! Background jobs.

use axum::Json;
use vantage_protocol::{Job, Jobs, SessionId};

use super::{App, InWorkspace, Routes, routes};
use crate::error::Result;
use crate::extract::{Path, Query};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(session_jobs))
        .routes(routes!(workspace_jobs))
        .routes(routes!(get_job))
        .routes(routes!(stop_job))
}

/// List a conversation's background jobs
#[utoipa::path(get, path = "/v1/sessions/{id}/jobs", tag = "sessions", params(("id" = String, Path)),
    responses((status = 200, description = "The running jobs, and the latest that have ended", body = Jobs)))]
async fn session_jobs(app: App, Path(id): Path<SessionId>) -> Result<Json<Jobs>> {
    app.agent.sessions.get(&id).await?;
    Ok(Json(Jobs { items: app.shells.jobs_of(&id) }))
}

/// List the background jobs of all conversations in a workspace
#[utoipa::path(get, path = "/v1/jobs", tag = "sessions", params(InWorkspace),
    responses((status = 200, description = "The running jobs, and the latest that have ended", body = Jobs)))]
async fn workspace_jobs(app: App, Query(workspace): Query<InWorkspace>) -> Result<Json<Jobs>> {
    Ok(Json(Jobs { items: app.shells.jobs_in(&workspace.root()?) }))
}

/// Get a background job and its output
#[utoipa::path(get, path = "/v1/sessions/{id}/jobs/{job}", tag = "sessions", params(("id" = String, Path), ("job" = usize, Path)),
    responses((status = 200, description = "The job", body = Job)))]
async fn get_job(app: App, Path((id, job)): Path<(SessionId, usize)>) -> Result<Json<Job>> {
    Ok(Json(app.shells.job(&id, job, app.agent.secrets.filter.clone()).await?))
}

/// Stop a background job
///
/// The model is told in its next request.
#[utoipa::path(post, path = "/v1/sessions/{id}/jobs/{job}/stop", tag = "sessions", params(("id" = String, Path), ("job" = usize, Path)),
    responses((status = 200, description = "The job, once it has ended", body = Job)))]
async fn stop_job(app: App, Path((id, job)): Path<(SessionId, usize)>) -> Result<Json<Job>> {
    Ok(Json(app.shells.stop_job(&id, job).await?))
}
