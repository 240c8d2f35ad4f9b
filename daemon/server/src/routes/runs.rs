//! Starting, reading and cancelling runs.

use axum::Json;
use axum::response::Response;
use vantage_agent::{Destination, Submission, run_state};
use vantage_protocol::{Cancel, Cancelled, NewRun, ProposedPlan, Run, RunAccepted, RunId, SessionEvent, SessionId};

use super::run_reply::{RunReply, Wait};
use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};
use crate::id_prefixes::whole_run_id;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(run_in_session))
        .routes(routes!(run_in_workspace))
        .routes(routes!(get_run))
        .routes(routes!(compact))
        .routes(routes!(get_plan, approve_plan))
        .routes(routes!(cancel_session))
        .routes(routes!(cancel_buddy))
}

/// Send a prompt
///
/// The prompt is stored before the request is answered. If the session is busy, the run waits for its turn. The run
/// continues if its client disconnects.
#[utoipa::path(post, path = "/v1/sessions/{id}/runs", tag = "runs", params(("id" = String, Path), Wait), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `wait`: the run. With `Accept: text/event-stream`: the run's events",
            content((Run = "application/json"), (SessionEvent = "text/event-stream"))),
    ))]
async fn run_in_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    reply: RunReply,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Session(id), request, editor, reply).await
}

/// Send a prompt, and let its command choose the session
///
/// `chat` gets a new session. `explain` and `question` share the workspace's buddy session. With the completion
/// runtime, each run gets a session of its own.
#[utoipa::path(post, path = "/v1/runs", tag = "runs", params(InWorkspace, Wait), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `wait`: the run. With `Accept: text/event-stream`: the run's events",
            content((Run = "application/json"), (SessionEvent = "text/event-stream"))),
    ))]
async fn run_in_workspace(
    agent: Daemon,
    Query(workspace): Query<InWorkspace>,
    editor: Sender,
    reply: RunReply,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Workspace(workspace.root()?), request, editor, reply).await
}

/// Shorten the history that the model gets
///
/// This starts a run of the `compact` command, which waits for its turn like any other run. `args.shrink` chooses the
/// method, and `prompt` says what a summary must keep. No entry is removed from the session.
#[utoipa::path(post, path = "/v1/sessions/{id}/compact", tag = "runs", params(("id" = String, Path), Wait), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `wait`: the run. With `Accept: text/event-stream`: the run's events",
            content((Run = "application/json"), (SessionEvent = "text/event-stream"))),
    ))]
async fn compact(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    reply: RunReply,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    submit(agent, Destination::Session(id), NewRun { command: Some("compact".into()), ..request }, editor, reply).await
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
#[utoipa::path(post, path = "/v1/sessions/{id}/plan", tag = "runs", params(("id" = String, Path), Wait), request_body = NewRun,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `wait`: the run. With `Accept: text/event-stream`: the run's events",
            content((Run = "application/json"), (SessionEvent = "text/event-stream"))),
    ))]
async fn approve_plan(
    agent: Daemon,
    Path(id): Path<SessionId>,
    editor: Sender,
    reply: RunReply,
    Body(mut request): Body<NewRun>,
) -> Result<Response> {
    request.args.approve_plan = true;
    submit(agent, Destination::Session(id), request, editor, reply).await
}

async fn submit(
    agent: Daemon,
    destination: Destination,
    request: NewRun,
    editor: Sender,
    reply: RunReply,
) -> Result<Response> {
    let accepted = agent.submit(Submission { destination, request, editor: editor.map(|editor| editor.0) }).await?;
    reply.respond(&agent, accepted).await
}

/// Get a run's status and result
#[utoipa::path(get, path = "/v1/runs/{id}", tag = "runs", params(("id" = String, Path), Wait),
    responses((status = 200, description = "The run", body = Run)))]
async fn get_run(agent: Daemon, Path(id): Path<RunId>, Query(Wait { wait }): Query<Wait>) -> Result<Json<Run>> {
    Ok(Json(if wait { run_state::wait(&agent, id).await? } else { run_state::get(&agent, id).await? }))
}

/// Cancel a session's runs
#[utoipa::path(post, path = "/v1/sessions/{id}/cancel", tag = "runs", params(("id" = String, Path)), request_body = Cancel,
    responses((status = 200, description = "The runs that were cancelled", body = Cancelled)))]
async fn cancel_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Body(Cancel { run }): Body<Cancel>,
) -> Result<Json<Cancelled>> {
    let run = whole_run_id(&agent, run).await?;
    Ok(Json(Cancelled { runs: agent.sessions.cancel(&id, run.as_ref()).await? }))
}

/// Cancel the runs of a workspace's buddy session
#[utoipa::path(post, path = "/v1/cancel", tag = "runs", params(InWorkspace),
    responses((status = 200, description = "The runs that were cancelled", body = Cancelled)))]
async fn cancel_buddy(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: agent.sessions.cancel_buddy(&workspace.root()?).await? }))
}
