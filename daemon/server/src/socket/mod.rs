//! `/v1/ws`: carries requests, event streams and calls to the editor over one WebSocket.

mod connection;
mod editor;
mod mirror;
mod request;
mod saves;

use std::sync::Arc;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::response::Response;
use axum::{Extension, Router};
use serde::Deserialize;
use tokio_util::task::TaskTracker;
use utoipa::IntoParams;

use crate::error::Result;
use crate::extract::{Query, invalid};
use crate::limits::{BODY_LIMIT, Slot};
use crate::routes::{Daemon, Routes, routes};

/// Larger than the body limit, so that a request slightly over that limit gets an error instead of a closed socket.
const MESSAGE_LIMIT: usize = 2 * BODY_LIMIT;
/// The buffers are small, because each client has its own, and one that stops reading keeps its buffer full.
const BUFFER_BYTES: usize = 16 << 10;

/// What a WebSocket needs in order to serve requests.
#[derive(Clone)]
pub struct Dispatch {
    pub router: Router,
    pub sockets: TaskTracker,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Identity {
    /// A name that is unique to this editor and stays the same when it reconnects. A client that gives a name must
    /// answer every `call`.
    editor: Option<String>,
}

pub fn routes() -> Routes {
    Routes::new().routes(routes!(connect))
}

/// Open a WebSocket
///
/// Each message is one JSON object. The client sends a `RequestFrame` or a `ClientFrame`, and the daemon sends a
/// `ServerFrame`. Every other route works over the WebSocket. The daemon sends a close frame when it stops normally.
#[utoipa::path(get, path = "/v1/ws", tag = "daemon", params(Identity), responses((status = 101, description = "Switching protocols")))]
async fn connect(
    agent: Daemon,
    Query(Identity { editor }): Query<Identity>,
    dispatch: Option<Extension<Dispatch>>,
    slot: Option<Extension<Arc<Slot>>>,
    upgrade: std::result::Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response> {
    let upgrade = upgrade.map_err(|error| invalid("WebSocket handshake", &error.body_text()))?;
    let Extension(Dispatch { router, sockets }) =
        dispatch.ok_or_else(|| invalid("request", "this connection is already a WebSocket"))?;
    let upgrade = upgrade.max_message_size(MESSAGE_LIMIT).max_frame_size(MESSAGE_LIMIT);
    let upgrade = upgrade.read_buffer_size(BUFFER_BYTES).write_buffer_size(BUFFER_BYTES);
    Ok(upgrade.on_upgrade(move |socket| async move {
        // The WebSocket counts as an active connection until it closes.
        let _slot = slot;
        sockets.track_future(connection::serve(socket, router, agent.0, editor)).await;
    }))
}
