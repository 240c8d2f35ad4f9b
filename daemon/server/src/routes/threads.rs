//! Threads, and the run that wrote a line. Over a WebSocket, each route uses the unsaved text of the editor that sent the
//! request.

use std::path::PathBuf;
use std::sync::Arc;

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_commands::{blame, threads};
use vantage_protocol::{
    Blame, ChangeRequest, DeletedThreads, ErrorCode, NewRun, NewThread, Run, RunAccepted, SessionEvent, SessionId,
    Thread, ThreadEvent, ThreadId, ThreadKind, ThreadList, ThreadReply, ThreadStatus,
};
use vantage_workspace::{Editor, Workspace, root_of};

use super::run_reply::{RunReply, Wait};
use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query, invalid};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_threads, create_thread, delete_closed_threads))
        .routes(routes!(send_round))
        .routes(routes!(thread_events))
        .routes(routes!(get_thread, delete_thread))
        .routes(routes!(reply_to_thread))
        .routes(routes!(request_change))
        .routes(routes!(resolve_thread))
        .routes(routes!(dismiss_thread))
        .routes(routes!(reopen_thread))
        .routes(routes!(cancel_thread))
        .routes(routes!(blame_line))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ThreadFilter {
    /// Lists only the threads of this file. The path is absolute, or relative to the workspace.
    #[param(value_type = Option<String>)]
    path: Option<PathBuf>,
    kind: Option<ThreadKind>,
}

/// List a workspace's threads
#[utoipa::path(get, path = "/v1/threads", tag = "review", params(InWorkspace, ThreadFilter),
    responses((status = 200, description = "The threads, including the closed ones", body = ThreadList)))]
async fn list_threads(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(ThreadFilter { path, kind }): Query<ThreadFilter>,
    editor: Sender,
) -> Result<Json<ThreadList>> {
    Ok(Json(threads::list(agent.store(), &place.open(editor)?, kind, path.as_deref()).await?))
}

/// Start a thread
///
/// A model starts to answer a question at once, and the thread's `session` and `run` name that run. A request waits for
/// `/v1/threads/send`. If no model can answer, the question is still stored, with the status `failed`.
#[utoipa::path(post, path = "/v1/threads", tag = "review", params(InWorkspace), request_body = NewThread,
    responses((status = 201, description = "The new thread", body = Thread)))]
async fn create_thread(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(new): Body<NewThread>,
) -> Result<(StatusCode, Json<Thread>)> {
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    let create = async move { threads::create(&daemon, &workspace, new).await };
    Ok((StatusCode::CREATED, Json(agent.lifecycle.spawn_uncancellable(create).await?)))
}

/// Delete a workspace's closed threads
///
/// Dismissed findings stay, so that later reviews leave them out.
#[utoipa::path(delete, path = "/v1/threads", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The number of deleted threads", body = DeletedThreads)))]
async fn delete_closed_threads(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<DeletedThreads>> {
    Ok(Json(DeletedThreads { count: threads::delete_closed(agent.store(), &place.open(None)?).await? }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct RoundOptions {
    /// The conversation to send the round to. By default, a round that follows up on an earlier round continues that
    /// round's conversation, and any other round starts a new one.
    session: Option<SessionId>,
    /// Sends only these requests. The ids are separated by commas.
    threads: Option<String>,
}

/// Send the pending requests as one run
///
/// The body is that of `/v1/runs`, and its `prompt` is optional. The run may edit the workspace without asking, and its
/// edits are pending hunks. When the run has ended, each request is `done`, `declined` or `needs_answer`. If the run
/// ends early, the requests that it has not reported on are `pending` again.
#[utoipa::path(post, path = "/v1/threads/send", tag = "review", params(InWorkspace, RoundOptions, Wait), request_body = Option<NewRun>,
    responses(
        (status = 202, description = "Accepted", body = RunAccepted),
        (status = 200, description = "With `wait`: the run. With `Accept: text/event-stream`: the run's events",
            content((Run = "application/json"), (SessionEvent = "text/event-stream"))),
    ))]
async fn send_round(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Query(RoundOptions { session, threads }): Query<RoundOptions>,
    editor: Sender,
    reply: RunReply,
    Body(request): Body<NewRun>,
) -> Result<Response> {
    let chosen = threads.map(|ids| ids.split(',').map(str::parse).collect()).transpose();
    let chosen = chosen.map_err(|cause: String| invalid("query", &cause))?;
    let daemon = agent.0.clone();
    let workspace = place.open(editor)?;
    let send = async move { threads::send(&daemon, &workspace, session, chosen, request).await };
    reply.respond(&agent, agent.lifecycle.spawn_uncancellable(send).await?).await
}

/// Follow changes to threads
#[utoipa::path(get, path = "/v1/threads/events", tag = "review",
    responses((status = 200, description = "A stream of changes that stays open until the daemon stops", body = ThreadEvent, content_type = "text/event-stream")))]
async fn thread_events(agent: Daemon) -> Response {
    Events::respond((), threads::changes(agent.0, None).map(|paths| ThreadEvent::Changed { paths }).boxed(), |_| None)
}

/// Get a thread
#[utoipa::path(get, path = "/v1/threads/{id}", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread", body = Thread)))]
async fn get_thread(agent: Daemon, Path(id): Path<ThreadId>, editor: Sender) -> Result<Json<Thread>> {
    Ok(Json(threads::get(agent.store(), unwrap(editor), id).await?))
}

/// Delete a thread
#[utoipa::path(delete, path = "/v1/threads/{id}", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread is deleted", body = DeletedThreads)))]
async fn delete_thread(agent: Daemon, Path(id): Path<ThreadId>) -> Result<Json<DeletedThreads>> {
    Ok(Json(DeletedThreads { count: threads::delete(agent.store(), id).await? }))
}

/// Reply to a thread
#[utoipa::path(post, path = "/v1/threads/{id}/reply", tag = "review", params(("id" = String, Path)), request_body = ThreadReply,
    responses((status = 200, description = "The thread, with the reply", body = Thread)))]
async fn reply_to_thread(
    agent: Daemon,
    Path(id): Path<ThreadId>,
    editor: Sender,
    Body(reply): Body<ThreadReply>,
) -> Result<Json<Thread>> {
    let daemon = agent.0.clone();
    let reply = async move { threads::reply(&daemon, unwrap(editor), id, reply).await };
    Ok(Json(agent.lifecycle.spawn_uncancellable(reply).await?))
}

/// Turn a thread into a pending request
///
/// A finding or a comment keeps its kind.
#[utoipa::path(post, path = "/v1/threads/{id}/request", tag = "review", params(("id" = String, Path)), request_body = Option<ChangeRequest>,
    responses((status = 200, description = "The thread", body = Thread)))]
async fn request_change(
    agent: Daemon,
    Path(id): Path<ThreadId>,
    editor: Sender,
    Body(ChangeRequest { text }): Body<ChangeRequest>,
) -> Result<Json<Thread>> {
    Ok(Json(threads::request_change(&agent, unwrap(editor), id, &text).await?))
}

/// Close a thread as dealt with
#[utoipa::path(post, path = "/v1/threads/{id}/resolve", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread", body = Thread)))]
async fn resolve_thread(agent: Daemon, Path(id): Path<ThreadId>, editor: Sender) -> Result<Json<Thread>> {
    Ok(Json(threads::close(agent.store(), unwrap(editor), id, ThreadStatus::Resolved).await?))
}

/// Close a thread as unwanted
#[utoipa::path(post, path = "/v1/threads/{id}/dismiss", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread", body = Thread)))]
async fn dismiss_thread(agent: Daemon, Path(id): Path<ThreadId>, editor: Sender) -> Result<Json<Thread>> {
    Ok(Json(threads::close(agent.store(), unwrap(editor), id, ThreadStatus::Dismissed).await?))
}

/// Open a closed thread again
#[utoipa::path(post, path = "/v1/threads/{id}/reopen", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread", body = Thread)))]
async fn reopen_thread(agent: Daemon, Path(id): Path<ThreadId>, editor: Sender) -> Result<Json<Thread>> {
    Ok(Json(threads::reopen(agent.store(), unwrap(editor), id).await?))
}

/// Cancel the run that works on a thread
///
/// For a request, that is its whole round.
#[utoipa::path(post, path = "/v1/threads/{id}/cancel", tag = "review", params(("id" = String, Path)),
    responses((status = 200, description = "The thread. Its status changes when the run has ended", body = Thread)))]
async fn cancel_thread(agent: Daemon, Path(id): Path<ThreadId>, editor: Sender) -> Result<Json<Thread>> {
    Ok(Json(threads::cancel(&agent, unwrap(editor), id).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BlamedLine {
    /// The file's absolute path, or its path relative to `workspace`.
    #[param(value_type = String)]
    path: PathBuf,
    /// The line's number, from 1.
    line: usize,
    /// An absolute folder. By default, the workspace is the one that holds the file.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
}

/// Find the run that wrote a line
///
/// The line may have been committed, moved or reindented since, and its file may have been renamed. The answer is 404 for a
/// line that no run wrote.
#[utoipa::path(get, path = "/v1/blame", tag = "review", params(BlamedLine),
    responses((status = 200, description = "The run and its prompt", body = Blame)))]
async fn blame_line(agent: Daemon, Query(query): Query<BlamedLine>, editor: Sender) -> Result<Json<Blame>> {
    let BlamedLine { path, line, workspace } = query;
    let folder = workspace.as_deref().or(path.ancestors().find(|folder| folder.is_absolute() && folder.is_dir()));
    let folder =
        folder.ok_or_else(|| ErrorCode::InvalidRequest.because("Give an absolute `path`, or a `workspace`."))?;
    let workspace = Workspace::new(root_of(folder, None)?, unwrap(editor));
    Ok(Json(blame::blame(agent.store(), &workspace, &workspace.place(&path), line).await?))
}

fn unwrap(editor: Sender) -> Option<Arc<dyn Editor>> {
    editor.map(|editor| editor.0)
}
