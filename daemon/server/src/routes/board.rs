//! The board, which shows what every conversation is doing.

use axum::Json;
use axum::http::StatusCode;
use axum::response::Response;
use futures::StreamExt;
use serde::Deserialize;
use utoipa::IntoParams;
use vantage_agent::BoardReader;
use vantage_protocol::{Board, BoardEvent, Problem, SessionId};

use super::{Daemon, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Path, Query};
use crate::stream::Events;

const DEFAULT_CHATS: u32 = 100;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(get_board)).routes(routes!(watch_board)).routes(routes!(mark_read))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct BoardSize {
    /// How many of the latest chats to list, 100 by default. A conversation that runs or has a worktree is always listed.
    limit: Option<u32>,
}

impl BoardSize {
    fn reader(self, agent: Daemon, editor: Sender) -> BoardReader {
        BoardReader::new(agent.0, editor.map(|editor| editor.0), self.limit.unwrap_or(DEFAULT_CHATS))
    }
}

/// List what the conversations of all workspaces are doing
#[utoipa::path(get, path = "/v1/board", tag = "sessions", params(BoardSize),
    responses((status = 200, description = "The board", body = Board)))]
async fn get_board(agent: Daemon, Query(size): Query<BoardSize>, editor: Sender) -> Result<Json<Board>> {
    Ok(Json(Board { items: size.reader(agent, editor).read().await? }))
}

/// Watch the board
#[utoipa::path(get, path = "/v1/board/events", tag = "sessions", params(BoardSize),
    responses((status = 200, description = "One event in each `data` field", body = BoardEvent, content_type = "text/event-stream")))]
async fn watch_board(agent: Daemon, Query(size): Query<BoardSize>, editor: Sender) -> Response {
    Events::respond((), size.reader(agent, editor).watch().boxed(), |_| None)
}

/// Say that the user has read a session's last run
#[utoipa::path(post, path = "/v1/sessions/{id}/read", tag = "sessions", params(("id" = String, Path)),
    responses((status = 204, description = "The board no longer shows the session as unread")))]
async fn mark_read(agent: Daemon, Path(id): Path<SessionId>) -> Result<StatusCode> {
    agent.sessions.get(&id).await?;
    agent.store().mark_read(&id).await.map_err(Problem::from)?;
    Ok(StatusCode::NO_CONTENT)
}
