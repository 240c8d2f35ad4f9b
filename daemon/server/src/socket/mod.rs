//! `/v1/ws`: requests, streams and calls to the editor over one WebSocket.

mod connection;
mod editor;
mod mirror;
mod request;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::response::Response;
use axum::{Extension, Router};
use serde::Deserialize;
use tokio_util::task::TaskTracker;
use utoipa::IntoParams;
use utoipa_axum::routes;

use crate::BODY_LIMIT;
use crate::error::Result;
use crate::extract::{Query, invalid};
use crate::routes::{Daemon, Routes};

/// What a WebSocket needs in order to serve requests.
#[derive(Clone)]
pub struct Dispatch {
    pub router: Router,
    pub sockets: TaskTracker,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Identity {
    /// A name that is unique to this editor, and that it gives again when it reconnects. A client that gives one must
    /// answer every `call`.
    editor: Option<String>,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(connect))
}

/// Open a WebSocket
///
/// Each message is one JSON object: from the client a `RequestFrame` or a `ClientFrame`, from the daemon a
/// `ServerFrame`. Every other route works over it. The daemon sends a close frame when it stops in good order.
#[utoipa::path(get, path = "/v1/ws", tag = "daemon", params(Identity), responses((status = 101, description = "Switching protocols")))]
async fn connect(
    agent: Daemon,
    Query(Identity { editor }): Query<Identity>,
    dispatch: Option<Extension<Dispatch>>,
    upgrade: std::result::Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|error| invalid("WebSocket handshake", &error.body_text()))?;
    let Extension(Dispatch { router, sockets }) =
        dispatch.ok_or_else(|| invalid("request", "this is a WebSocket already"))?;
    // Room above the limit, so that a request somewhat over it gets an answer instead of a closed socket.
    let upgrade = upgrade.max_message_size(4 * BODY_LIMIT).max_frame_size(4 * BODY_LIMIT).read_buffer_size(16 * 1024);
    Ok(upgrade.on_upgrade(move |socket| sockets.track_future(connection::serve(socket, router, agent.0, editor))))
}
