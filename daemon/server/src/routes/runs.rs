//! Starting and cancelling runs.

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use vantage_agent::{Destination, Submission};
use vantage_protocol::{Cancel, Cancelled, NewRun, RunAccepted, SessionEvent, SessionId};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};
use crate::stream::{self, Events};

pub fn routes() -> Routes {
    let runs = Routes::new().routes(routes!(run_in_session)).routes(routes!(run_in_workspace));
    runs.routes(routes!(compact)).routes(routes!(cancel_session)).routes(routes!(cancel_buddy))
}

/// Send a prompt
///
/// It is stored before the request is answered. If the session is busy, the run waits for its turn. It goes on when its
/// client leaves.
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

/// Send a prompt to the session that its command calls for
///
/// `chat` gets a new one. `explain` and `question` share the workspace's buddy session. The completion runtime gets one
/// for that run alone.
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

/// Make room in a conversation
///
/// It is a run of `compact`, which waits for its turn like any other. `args.shrink` says how, and `prompt` what a summary
/// must keep. The session keeps every entry.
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

async fn submit(
    agent: Daemon,
    destination: Destination,
    request: NewRun,
    editor: Sender,
    headers: &HeaderMap,
) -> Result<Response> {
    let accepted = agent.submit(Submission { destination, request, editor: editor.map(|editor| editor.0) }).await?;
    if !stream::accepts_sse(headers) {
        return Ok((StatusCode::ACCEPTED, Json(accepted)).into_response());
    }
    Ok(Events::respond(&accepted, agent.sessions.run_events(&accepted).await?, |event| Some(event.cursor)))
}

/// Cancel a session's runs
#[utoipa::path(post, path = "/v1/sessions/{id}/cancel", tag = "runs", params(("id" = String, Path)), request_body = Cancel,
    responses((status = 200, description = "The runs that were open, if any", body = Cancelled)))]
async fn cancel_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Body(Cancel { run }): Body<Cancel>,
) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: agent.sessions.cancel(&id, run.as_ref()).await? }))
}

/// Cancel the runs of a workspace's buddy session
#[utoipa::path(post, path = "/v1/cancel", tag = "runs", params(InWorkspace),
    responses((status = 200, description = "The runs that were open, if any", body = Cancelled)))]
async fn cancel_buddy(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: agent.sessions.cancel_buddy(&workspace.root()?).await? }))
}
