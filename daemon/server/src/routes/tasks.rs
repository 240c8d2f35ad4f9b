//! A conversation's todos and sub-agents, and the report of what a workspace's runs load.

use axum::Json;
use vantage_protocol::{ClientSetup, Loaded, Problem, SessionId, Tasks, Todos};

use super::{Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Path, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(todos, change_todos)).routes(routes!(tasks)).routes(routes!(loaded))
}

/// Read a conversation's todos
#[utoipa::path(get, path = "/v1/sessions/{id}/todos", tag = "sessions", params(("id" = String, Path)),
    responses((status = 200, description = "The todos, in order", body = Todos)))]
async fn todos(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<Todos>> {
    agent.sessions.get(&id).await?;
    Ok(Json(Todos { items: agent.store().todos(&id).await.map_err(Problem::from)?, was: None }))
}

/// Replace a conversation's todos
///
/// The model is told about the change in its next request.
#[utoipa::path(post, path = "/v1/sessions/{id}/todos", tag = "sessions", params(("id" = String, Path)), request_body = Todos,
    responses((status = 200, description = "The updated todos", body = Todos)))]
async fn change_todos(agent: Daemon, Path(id): Path<SessionId>, Body(change): Body<Todos>) -> Result<Json<Todos>> {
    agent.sessions.change_todos(id.clone(), change).await?;
    todos(agent, Path(id)).await
}

/// List a conversation's sub-agents
#[utoipa::path(get, path = "/v1/sessions/{id}/tasks", tag = "sessions", params(("id" = String, Path)),
    responses((status = 200, description = "The sub-agents, each with its own session", body = Tasks)))]
async fn tasks(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<Tasks>> {
    agent.sessions.get(&id).await?;
    Ok(Json(Tasks { items: agent.store().tasks(&id).await.map_err(Problem::from)? }))
}

/// List a workspace's rules, skills, agents, actions and servers
///
/// A file that was skipped is listed with the line of its error.
#[utoipa::path(post, path = "/v1/loaded", tag = "daemon", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "Everything that a run in this workspace would load", body = Loaded)))]
async fn loaded(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(client): Body<ClientSetup>,
) -> Result<Json<Loaded>> {
    Ok(Json(vantage_agent::inspect::loaded(&agent, place.open(editor)?, client).await?))
}
