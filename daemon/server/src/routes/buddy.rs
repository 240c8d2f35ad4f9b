//! The session that a workspace's review commands share.

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use vantage_commands::buddy;
use vantage_protocol::{BuddyStatus, Cancelled, ClientSetup, SessionEvent};

use super::tours::seen_by;
use super::{App, Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(buddy_status)).routes(routes!(buddy_output)).routes(routes!(reset_buddy))
}

/// Describe the buddy session and the agent context file
#[utoipa::path(post, path = "/v1/buddy/status", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "What a review command would go on from", body = BuddyStatus)))]
async fn buddy_status(
    agent: Daemon,
    app: App,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(client): Body<ClientSetup>,
) -> Result<Json<BuddyStatus>> {
    Ok(Json(buddy::status(&agent, &app.forks, seen_by(editor, &place)?, client).await?))
}

/// Follow the review commands of a workspace
///
/// Begins with the latest `agent.session_output.history_limit` runs. Each run comes whole before the next.
#[utoipa::path(post, path = "/v1/buddy/output", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "Until the daemon stops", body = SessionEvent, content_type = "text/event-stream")))]
async fn buddy_output(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(client): Body<ClientSetup>,
) -> Result<Response> {
    Ok(Events::respond((), buddy::output(agent.0, place.root()?, client).await?.boxed(), |event| Some(event.cursor)))
}

/// Start the buddy session and its output afresh
///
/// The earlier conversation stays in the history.
#[utoipa::path(post, path = "/v1/buddy/reset", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The runs that were open, if any", body = Cancelled)))]
async fn reset_buddy(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: buddy::reset(&agent, &place.root()?).await? }))
}
