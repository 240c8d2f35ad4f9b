//! Approvals, and the stream of everything that waits for the user.

use axum::Json;
use axum::response::Response;
use futures::StreamExt;
use vantage_protocol::{Activity, Answer, ApprovalId, Approvals, ReplyOutcome, TypedReply};

use super::{Daemon, Routes, routes};
use crate::error::Result;
use crate::extract::{Body, Path};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_approvals))
        .routes(routes!(answer))
        .routes(routes!(reply))
        .routes(routes!(activity))
}

/// List the tool calls that wait for an answer
#[utoipa::path(get, path = "/v1/approvals", tag = "approvals",
    responses((status = 200, description = "The pending approvals of all sessions", body = Approvals)))]
async fn list_approvals(agent: Daemon) -> Json<Approvals> {
    Json(Approvals { items: agent.approvals.list() })
}

/// Answer an approval
///
/// Only the first answer counts. A later answer gets the error `not_found`.
#[utoipa::path(post, path = "/v1/approvals/{id}", tag = "approvals", params(("id" = String, Path)), request_body = Answer,
    responses((status = 200, description = "The approvals that are still pending", body = Approvals)))]
async fn answer(agent: Daemon, Path(id): Path<ApprovalId>, Body(answer): Body<Answer>) -> Result<Json<Approvals>> {
    agent.approvals.answer(&id, answer)?;
    Ok(list_approvals(agent).await)
}

/// Answer an approval with text that the user typed
///
/// The daemon decides what the text means, so that a reply means the same in every client.
#[utoipa::path(post, path = "/v1/approvals/{id}/reply", tag = "approvals", params(("id" = String, Path)), request_body = TypedReply,
    responses((status = 200, description = "What the text meant", body = ReplyOutcome)))]
async fn reply(agent: Daemon, Path(id): Path<ApprovalId>, Body(reply): Body<TypedReply>) -> Result<Json<ReplyOutcome>> {
    Ok(Json(ReplyOutcome { decision: agent.approvals.reply(&id, &reply)? }))
}

/// Watch for approvals and pending changes
#[utoipa::path(get, path = "/v1/activity", tag = "approvals",
    responses((status = 200, description = "One event in each `data` field", body = Activity, content_type = "text/event-stream")))]
async fn activity(agent: Daemon) -> Response {
    Events::respond((), vantage_agent::activity(agent.0).boxed(), |_| None)
}
