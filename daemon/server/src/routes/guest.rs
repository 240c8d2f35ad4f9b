//! The tools of agents that Vantage did not start, and the editors that they reach.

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
struct Hosting {
    /// The editor's standing settings, whose rules then hold for guests too.
    #[serde(default)]
    #[schema(value_type = Object)]
    setup: Map<String, Value>,
}

/// List the tools that `vantage mcp` serves
#[utoipa::path(get, path = "/v1/guest/tools", tag = "guests",
    responses((status = 200, description = "The same in every workspace", body = ServedTools)))]
async fn list_guest_tools(agent: Daemon) -> Json<ServedTools> {
    Json(vantage_mcp_server::tools(&agent))
}

/// Call one of them
///
/// It needs no model. It waits if the user has to be asked, and hanging up withdraws the question.
#[utoipa::path(post, path = "/v1/guest/calls", tag = "guests", params(InWorkspace), request_body = GuestCall,
    responses((status = 200, description = "Also when the tool failed or was refused", body = ToolAnswer)))]
async fn call_guest_tool(
    agent: Daemon,
    app: App,
    Query(workspace): Query<InWorkspace>,
    Body(call): Body<GuestCall>,
) -> Result<Json<ToolAnswer>> {
    Ok(Json(vantage_mcp_server::call(&agent, &app.guests, workspace.root()?, call).await?))
}

/// Say that the user is at work in this editor
///
/// Over a WebSocket only. Guests reach the connected editor that said so last.
#[utoipa::path(post, path = "/v1/guest/host", tag = "guests", params(InWorkspace), request_body = Hosting,
    responses((status = 200, description = "Until another editor says so", body = HostEvent, content_type = "text/event-stream")))]
async fn host_guests(
    agent: Daemon,
    app: App,
    Query(place): Query<InWorkspace>,
    editor: Sender,
    Body(Hosting { setup }): Body<Hosting>,
) -> Result<Response> {
    let editor = editor.ok_or_else(|| invalid("request", "only an editor on a WebSocket can take calls"))?;
    let home = place.cwd.as_deref().and_then(|cwd| root_of(cwd, None).ok());
    let displaced = app.guests.hosts.claim(&editor.0, place.root()?, home, setup);
    let events = displaced.map(|()| HostEvent::Displaced).into_stream();
    Ok(Events::respond((), events.take_until(async move { agent.lifecycle.until_stopped().await }).boxed(), |_| None))
}
