//! Conversations of agents that run beside the editor. A run forks one by `args.adjacent` or `agent.runtime`.

use axum::Json;
use axum::http::StatusCode;
use vantage_protocol::{AdjacentConversations, ClientSetup};

use super::tours::seen_by;
use super::{App, Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(adjacent_conversations)).routes(routes!(cancel_adjacent))
}

/// List the conversations that can be forked
///
/// Those of each Pi that runs in the workspace, and of Claude Code and Codex on disk. No model is called.
#[utoipa::path(post, path = "/v1/adjacent", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "Each with the model that would receive it", body = AdjacentConversations)))]
async fn adjacent_conversations(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(client): Body<ClientSetup>,
) -> Result<Json<AdjacentConversations>> {
    Ok(Json(vantage_external::forks::conversations(&agent, place.root()?, client).await))
}

/// Stop waiting for Pi
///
/// This client's prompts that have no run yet, because Pi has not answered, are refused.
#[utoipa::path(post, path = "/v1/adjacent/cancel", tag = "review", params(InWorkspace),
    responses((status = 204, description = "Whether or not any was waiting")))]
async fn cancel_adjacent(app: App, Query(place): Query<InWorkspace>, editor: Sender) -> Result<StatusCode> {
    app.forks.cancel(&seen_by(editor, &place)?);
    Ok(StatusCode::NO_CONTENT)
}
