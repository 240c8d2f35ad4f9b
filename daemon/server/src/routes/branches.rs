//! The branches of a conversation.

use axum::Json;
use axum::http::StatusCode;
use vantage_protocol::{Branches, Fork, MoveHead, Rewound, Session, SessionId};

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_branches)).routes(routes!(move_head)).routes(routes!(fork))
}

/// List a session's branches
#[utoipa::path(get, path = "/v1/sessions/{id}/branches", tag = "sessions", params(("id" = String, Path)),
    responses((status = 200, description = "The branches, each identified by its last entry", body = Branches)))]
async fn list_branches(agent: Daemon, Path(id): Path<SessionId>) -> Result<Json<Branches>> {
    Ok(Json(Branches { items: agent.sessions.branches(&id).await? }))
}

/// Go to another branch, or back to before a run
#[utoipa::path(post, path = "/v1/sessions/{id}/head", tag = "sessions", params(("id" = String, Path)), request_body = MoveHead,
    responses((status = 200, description = "The head has moved. After going back to before a run, the response has that run's prompt", body = Rewound)))]
async fn move_head(agent: Daemon, Path(id): Path<SessionId>, Body(place): Body<MoveHead>) -> Result<Json<Rewound>> {
    Ok(Json(agent.sessions.move_head(id, place).await?))
}

/// Copy a conversation into a new session
#[utoipa::path(post, path = "/v1/sessions/{id}/fork", tag = "sessions", params(("id" = String, Path)), request_body = Fork,
    responses((status = 201, description = "The copy", body = Session)))]
async fn fork(agent: Daemon, Path(id): Path<SessionId>, Body(fork): Body<Fork>) -> Result<(StatusCode, Json<Session>)> {
    Ok((StatusCode::CREATED, Json(agent.sessions.fork(&id, fork).await?)))
}
