//! Other agents' conversations, which a run can fork. `args.adjacent` or `agent.runtime` chooses the conversation.

use axum::Json;
use axum::http::StatusCode;
use vantage_protocol::{AdjacentConversations, ClientSetup};

use super::{App, Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(adjacent_conversations)).routes(routes!(cancel_adjacent))
}

/// List other agents' conversations that can be forked
///
/// The list has the conversation of each Pi that runs in the workspace. It also has the conversations that Claude Code
/// and Codex have stored on disk. No model is called.
#[utoipa::path(post, path = "/v1/adjacent", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "The conversations, each with the model that a fork would use", body = AdjacentConversations)))]
async fn adjacent_conversations(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(client): Body<ClientSetup>,
) -> Result<Json<AdjacentConversations>> {
    Ok(Json(vantage_external::forks::conversations(&agent, place.root()?, client).await))
}

/// Stop waiting for Pi
///
/// Refuses this client's prompts that are still waiting for Pi to answer.
#[utoipa::path(post, path = "/v1/adjacent/cancel", tag = "review", params(InWorkspace),
    responses((status = 204, description = "No prompt is waiting any more")))]
async fn cancel_adjacent(app: App, Query(place): Query<InWorkspace>, editor: Sender) -> Result<StatusCode> {
    app.forks.cancel(&place.open(editor)?);
    Ok(StatusCode::NO_CONTENT)
}
