//! Sessions, their entries and their events.

use std::num::NonZeroU32;
use std::path::PathBuf;

use axum::Json;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_protocol::{
    EntryPage, IdList, NewSession, Session, SessionEvent, SessionId, SessionKind, SessionPage, SessionUpdate,
};
use vantage_workspace::root_of;

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};
use crate::stream::Events;

const DEFAULT_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(create_session, list_sessions))
        .routes(routes!(get_session, update_session, delete_session))
        .routes(routes!(list_unattended))
        .routes(routes!(shorten_session_ids))
        .routes(routes!(list_entries))
        .routes(routes!(watch_session))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Paging {
    /// The `next` value of the previous page.
    before: Option<String>,
    /// 100 by default. A page never has more than 1000.
    #[param(value_type = Option<u32>, minimum = 1)]
    limit: Option<NonZeroU32>,
}

impl Paging {
    fn limit(&self) -> u32 {
        self.limit.map_or(DEFAULT_PAGE, NonZeroU32::get).min(LARGEST_PAGE)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// List only the sessions of the workspace that this absolute folder is in, and of its worktrees.
    #[param(value_type = Option<String>)]
    workspace: Option<PathBuf>,
    /// The folder to use as the workspace if `workspace` is not in a git repository.
    #[param(value_type = Option<String>)]
    cwd: Option<PathBuf>,
    kind: Option<SessionKind>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Resume {
    /// Start after this `cursor`, which comes from an event, a page of entries or an accepted run. By default, the
    /// stream starts at the beginning. A `Last-Event-ID` header overrides this parameter.
    after: Option<String>,
}

/// Start a session
#[utoipa::path(post, path = "/v1/sessions", tag = "sessions", request_body = NewSession,
    responses((status = 201, description = "The new session", body = Session)))]
async fn create_session(
    agent: Daemon,
    editor: Sender,
    Body(new): Body<NewSession>,
) -> Result<(StatusCode, Json<Session>)> {
    let session = if new.worktree {
        let create = vantage_agent::worktrees::create(agent.0.clone(), new, editor.map(|editor| editor.0));
        agent.lifecycle.spawn_uncancellable(create).await?
    } else {
        agent.sessions.create(new).await?
    };
    Ok((StatusCode::CREATED, Json(session)))
}

/// List sessions
#[utoipa::path(get, path = "/v1/sessions", tag = "sessions", params(Filter, Paging),
    responses((status = 200, description = "The sessions, most recently used first", body = SessionPage)))]
async fn list_sessions(
    agent: Daemon,
    Query(filter): Query<Filter>,
    Query(page): Query<Paging>,
) -> Result<Json<SessionPage>> {
    let root = filter.workspace.map(|folder| root_of(&folder, filter.cwd.as_deref())).transpose()?;
    Ok(Json(agent.sessions.list(root.as_deref(), filter.kind, page.before.as_deref(), page.limit()).await?))
}

/// List the chats that are working or waiting while no client follows them
///
/// An editor that starts again uses this to show the chat that it left.
#[utoipa::path(get, path = "/v1/unattended", tag = "sessions", params(InWorkspace),
    responses((status = 200, description = "The sessions, most recently used first", body = SessionPage)))]
async fn list_unattended(agent: Daemon, Query(workspace): Query<InWorkspace>) -> Result<Json<SessionPage>> {
    Ok(Json(agent.sessions.unattended(&workspace.root()?).await?))
}

/// Shorten the ids of sessions
///
/// Every route takes a unique prefix in place of an id. No other session has these prefixes, and no later one will.
#[utoipa::path(post, path = "/v1/sessions/short-ids", tag = "sessions", request_body = IdList,
    responses((status = 200, description = "A prefix for each id, in the same order", body = IdList)))]
async fn shorten_session_ids(agent: Daemon, Body(IdList { items }): Body<IdList>) -> Result<Json<IdList>> {
    Ok(Json(IdList { items: agent.sessions.short_ids(&items).await? }))
}

/// Get a session
#[utoipa::path(get, path = "/v1/sessions/{id}", tag = "sessions", params(("id" = String, Path)),
    responses((status = 200, description = "The session", body = Session)))]
async fn get_session(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<Session>> {
    Ok(Json(agent.sessions.get(&id).await?))
}

/// Change a session's model, approval mode or title
#[utoipa::path(patch, path = "/v1/sessions/{id}", tag = "sessions", params(("id" = String, Path)), request_body = SessionUpdate,
    responses((status = 200, description = "The session", body = Session)))]
async fn update_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Body(update): Body<SessionUpdate>,
) -> Result<Json<Session>> {
    Ok(Json(agent.sessions.update(id, update).await?))
}

/// Erase a session
///
/// Its child sessions, such as those of sub-agents, are erased too. The request fails with `busy` while the session has
/// a run, and with `conflict` while its worktree has changes that are not applied, committed or discarded.
#[utoipa::path(delete, path = "/v1/sessions/{id}", tag = "sessions", params(("id" = String, Path)),
    responses((status = 204, description = "The session is erased from the disk")))]
async fn delete_session(agent: Daemon, Path(id): Path<SessionId>) -> Result<StatusCode> {
    agent.delete_session(id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a session's entries
#[utoipa::path(get, path = "/v1/sessions/{id}/entries", tag = "sessions", params(("id" = String, Path), Paging),
    responses((status = 200, description = "The latest entries, oldest first", body = EntryPage)))]
async fn list_entries(agent: Daemon, Path(id): Path<SessionId>, Query(page): Query<Paging>) -> Result<Json<EntryPage>> {
    let limit = page.limit();
    Ok(Json(agent.sessions.entries(&id, page.before.map(Into::into), limit).await?))
}

/// Watch a session
///
/// The stream stays open until the session is deleted or the daemon stops.
#[utoipa::path(get, path = "/v1/sessions/{id}/events", tag = "sessions", params(("id" = String, Path), Resume),
    responses((status = 200, description = "One event in each `data` field", body = SessionEvent, content_type = "text/event-stream")))]
async fn watch_session(
    agent: Daemon,
    Path(id): Path<SessionId>,
    Query(Resume { after }): Query<Resume>,
    headers: HeaderMap,
) -> Result<Response> {
    let last = headers.get("last-event-id").and_then(|value| value.to_str().ok());
    let after = last.or(after.as_deref()).filter(|after| !after.is_empty());
    Ok(Events::respond((), agent.sessions.events(&id, after).await?, |event| Some(event.cursor)))
}
