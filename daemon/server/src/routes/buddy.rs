//! The session that a workspace's review commands share.

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use vantage_commands::buddy;
use vantage_protocol::{BuddyStatus, Cancelled, ClientSetup, SessionEvent};

use super::{App, Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(buddy_status)).routes(routes!(buddy_output)).routes(routes!(reset_buddy))
}

/// Describe the buddy session and the agent context file
#[utoipa::path(post, path = "/v1/buddy/status", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "The state that the next review command would start from", body = BuddyStatus)))]
async fn buddy_status(
    agent: Daemon,
    app: App,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(client): Body<ClientSetup>,
) -> Result<Json<BuddyStatus>> {
    Ok(Json(buddy::status(&agent, &app.forks, place.open(editor)?, client).await?))
}

/// Follow the review commands of a workspace
///
/// The stream starts with the latest `agent.session_output.history_limit` runs. All events of one run come before those
/// of the next run.
#[utoipa::path(post, path = "/v1/buddy/output", tag = "review", params(InWorkspace), request_body = ClientSetup,
    responses((status = 200, description = "A stream of events that stays open until the daemon stops", body = SessionEvent, content_type = "text/event-stream")))]
async fn buddy_output(
    agent: Daemon,
    Query(place): Query<InWorkspace>,
    Body(client): Body<ClientSetup>,
) -> Result<Response> {
    Ok(Events::respond((), buddy::output(agent.0, place.root()?, client).await?.boxed(), |event| Some(event.cursor)))
}

/// Reset the buddy session and its output
///
/// The earlier conversation stays in the history.
#[utoipa::path(post, path = "/v1/buddy/reset", tag = "review", params(InWorkspace),
    responses((status = 200, description = "The runs that were cancelled", body = Cancelled)))]
async fn reset_buddy(agent: Daemon, Query(place): Query<InWorkspace>) -> Result<Json<Cancelled>> {
    Ok(Json(Cancelled { runs: buddy::reset(&agent, &place.root()?).await? }))
}
