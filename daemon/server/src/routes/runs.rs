//! Starting and cancelling runs.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use vantage_agent::{Agent, Destination, Submission};
use vantage_protocol::{Cancel, Cancelled, NewRun, ProposedPlan, RunAccepted, SessionEvent, SessionId};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};
use crate::stream::{self, Events};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(run_in_session))
        .routes(routes!(run_in_workspace))
        .routes(routes!(compact))
        .routes(routes!(get_plan, approve_plan))
        .routes(routes!(cancel_session))
        .routes(routes!(cancel_buddy))
}

/// Send a prompt
///
/// The prompt is stored before the request is answered. If the session is busy, the run waits for its turn. The run
/// continues if its client disconnects.
#[utoipa::path(post, path = "/v1/sessions/{id}/runs", tag = "runs", params(("id" = String, Path)), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `Accept: text/event-stream`: the run's events", body = SessionEvent, content_type = "text/event-stream"),
    ))]
async fn run_in_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    headers: HeaderMap,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Session(id), request, editor, &headers).await
}

/// Send a prompt, and let its command choose the session
///
/// `chat` gets a new session. `explain` and `question` share the workspace's buddy session. With the completion
/// runtime, each run gets a session of its own.
#[utoipa::path(post, path = "/v1/runs", tag = "runs", params(InWorkspace), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `Accept: text/event-stream`: the run's events", body = SessionEvent, content_type = "text/event-stream"),
    ))]
async fn run_in_workspace(
    agent: Daemon,
    Query(workspace): Query<InWorkspace>,
    editor: Sender,
    headers: HeaderMap,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Workspace(workspace.root()?), request, editor, &headers).await
}

/// Shorten the history that the model gets
///
/// This starts a run of the `compact` command, which waits for its turn like any other run. `args.shrink` chooses the
/// method, and `prompt` says what a summary must keep. No entry is removed from the session.
#[utoipa::path(post, path = "/v1/sessions/{id}/compact", tag = "runs", params(("id" = String, Path)), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `Accept: text/event-stream`: the run's events", body = SessionEvent, content_type = "text/event-stream"),
    ))]
async fn compact(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    headers: HeaderMap,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Session(id), NewRun { command: Some("compact".into()), ..request }, editor, &headers)
        .await
}

/// Get the plan that waits for approval
///
/// The plan is the model's last answer to a run of the `plan` command. A later prompt in the chat withdraws it.
#[utoipa::path(get, path = "/v1/sessions/{id}/plan", tag = "runs", params(("id" = String, Path)),
    responses((status = 200, description = "The plan", body = ProposedPlan)))]
async fn get_plan(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<ProposedPlan>> {
    Ok(Json(agent.sessions.plan(&id).await?))
}

/// Approve the plan, and start the work
///
/// This starts a run of the `chat` command with `args.approve_plan`. To approve an edited plan, send it as `prompt`.
#[utoipa::path(post, path = "/v1/sessions/{id}/plan", tag = "runs", params(("id" = String, Path)), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `Accept: text/event-stream`: the run's events", body = SessionEvent, content_type = "text/event-stream"),
    ))]
async fn approve_plan(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    headers: HeaderMap,
    Body(mut request): Body<NewRun>,
) -> Result<Response> {
    request.args.approve_plan = true;
    submit(agent, Destination::Session(id), request, editor, &headers).await
}

async fn submit(
    agent: Daemon,
    destination: Destination,
    request: NewRun,
    editor: Sender,
    headers: &HeaderMap,
) -> Result<Response> {
    let accepted = agent.submit(Submission { destination, request, editor: editor.map(|editor| editor.0) }).await?;
    respond(&agent, accepted, headers).await
}

/// Answers with the accepted run, or with its events if the client asks for a stream.
pub(super) async fn respond(agent: &Agent, accepted: RunAccepted, headers: &HeaderMap) -> Result<Response> {
    if !stream::accepts_sse(headers) {
        return Ok((StatusCode::ACCEPTED, Json(accepted)).into_response());
    }
    Ok(Events::respond(&accepted, agent.sessions.run_events(&accepted).await?, |event| Some(event.cursor)))
}

/// Cancel a session's runs
#[utoipa::path(post, path = "/v1/sessions/{id}/cancel", tag = "runs", params(("id" = String, Path)), request_body = Cancel,
    responses((status = 200, description = "The runs that were cancelled", body = Cancelled)))]
async fn cancel_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Body(Cancel { run }): Body<Cancel>,
) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: agent.sessions.cancel(&id, run.as_ref()).await? }))
}

/// Cancel the runs of a workspace's buddy session
#[utoipa::path(post, path = "/v1/cancel", tag = "runs", params(InWorkspace),
    responses((status = 200, description = "The runs that were cancelled", body = Cancelled)))]
async fn cancel_buddy(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: agent.sessions.cancel_buddy(&workspace.root()?).await? }))
}
