//! The routes behind `vantage mcp`, which offers tools in the user's editor to agents that Vantage did not start.
//! The API calls such an agent a guest, and the editor its host.

use axum::Json;
use axum::response::Response;
use futures::{FutureExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use vantage_protocol::{GuestCall, HostEvent, ServedTools, ToolAnswer};
use vantage_workspace::root_of;

use super::{App, Daemon, InWorkspace, Routes, Sender, routes};
use crate::error::Result;
use crate::extract::{Body, Query, invalid};
use crate::stream::Events;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_guest_tools)).routes(routes!(call_guest_tool)).routes(routes!(host_guests))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HostSetup {
    /// The editor's settings. Their permission rules also apply to the calls of `vantage mcp`.
    #[serde(default)]
    #[schema(value_type = Object)]
    setup: Map<String, Value>,
}

/// List the tools that `vantage mcp` serves
#[utoipa::path(get, path = "/v1/guest/tools", tag = "guests",
    responses((status = 200, description = "The tools, which are the same in every workspace", body = ServedTools)))]
async fn list_guest_tools(agent: Daemon) -> Json<ServedTools> {
    Json(vantage_mcp_server::tools(&agent))
}

/// Call one of the tools that `vantage mcp` serves
///
/// No model is needed. If the call needs approval, the request waits for the user. Closing the connection withdraws the
/// approval request.
#[utoipa::path(post, path = "/v1/guest/calls", tag = "guests", params(InWorkspace), request_body = GuestCall,
    responses((status = 200, description = "The tool's result. A failed or refused call also has this status", body = ToolAnswer)))]
async fn call_guest_tool(
    agent: Daemon,
    app: App,
    Query(workspace): Query<InWorkspace>,
    Body(call): Body<GuestCall>,
) -> Result<Json<ToolAnswer>> {
    Ok(Json(vantage_mcp_server::call(&agent, &app.guests, workspace.root()?, call).await?))
}

/// Mark this editor as the one that the user is working in
///
/// This route works only over a WebSocket. The tools of `vantage mcp` use the connected editor that called it last.
#[utoipa::path(post, path = "/v1/guest/host", tag = "guests", params(InWorkspace), request_body = HostSetup,
    responses((status = 200, description = "A stream that stays open until another editor becomes the active one", body = HostEvent, content_type = "text/event-stream")))]
async fn host_guests(
    agent: Daemon,
    app: App,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(HostSetup { setup }): Body<HostSetup>,
) -> Result<Response> {
    let editor = editor.ok_or_else(|| invalid("request", "only an editor on a WebSocket can take calls"))?;
    let home = place.cwd.as_deref().and_then(|cwd| root_of(cwd, None).ok());
    let displaced = app.guests.editors.claim(&editor.0, place.root()?, home, setup);
    let events = displaced.map(|()| HostEvent::Displaced).into_stream();
    Ok(Events::respond((), events.take_until(async move { agent.lifecycle.until_stopped().await }).boxed(), |_| None))
}
