//! Submits a run over a WebSocket, through which the run can read the editor's unsaved text. The socket stays open for
//! as long as the run.

use std::fmt::Display;

use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::oneshot;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;
use vantage_protocol::{EditorCall, ErrorCode, NewRun, Problem, RunAccepted};

use super::bridge::Bridge;
use super::buffers::Buffers;

/// A task that answers the daemon's calls until it is dropped.
pub type Editor = AbortOnDropHandle<Option<()>>;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Frame {
    Response { status: u16, body: Value },
    Call { id: u64, method: String, params: Value },
}

pub async fn submit(
    bridge: &Bridge,
    buffers: Buffers,
    route: &str,
    run: &NewRun,
) -> Result<(RunAccepted, Editor), Problem> {
    let stream = UnixStream::connect(bridge.connector.paths.socket()).await.map_err(connection_lost)?;
    let url = format!("ws://vantage/v1/ws?editor={}", bridge.id);
    let (mut socket, _) = tokio_tungstenite::client_async(url, stream).await.map_err(connection_lost)?;
    let request = json!({ "id": 0, "method": "POST", "path": route, "body": run });
    socket.send(Message::text(request.to_string())).await.map_err(connection_lost)?;
    let (responded, response) = oneshot::channel();
    let editor = AbortOnDropHandle::new(tokio::spawn(serve(socket, buffers, responded)));
    match response.await.map_err(|_| connection_lost("it closed the socket"))? {
        (..400, body) => Ok((serde_json::from_value(body).map_err(connection_lost)?, editor)),
        (_, body) => Err(serde_json::from_value(body).unwrap_or_else(connection_lost)),
    }
}

async fn serve(
    mut socket: WebSocketStream<UnixStream>,
    buffers: Buffers,
    responded: oneshot::Sender<(u16, Value)>,
) -> Option<()> {
    let mut responded = Some(responded);
    let mut replies = FuturesUnordered::new();
    loop {
        tokio::select! {
            message = socket.next() => match serde_json::from_slice(&message?.ok()?.into_data()) {
                Ok(Frame::Response { status, body }) => responded.take()?.send((status, body)).ok()?,
                Ok(Frame::Call { id, method, params }) => replies.push(reply(id, method, params, &buffers)),
                Err(_) => {}
            },
            Some(reply) = replies.next() => socket.send(Message::text(reply.to_string())).await.ok()?,
        }
    }
}

async fn reply(id: u64, method: String, params: Value, buffers: &Buffers) -> Value {
    let outcome = match serde_json::from_value(json!({ "method": method, "params": params })) {
        Ok(EditorCall::BufferText { path } | EditorCall::BufferState { path, .. }) => {
            Ok(json!(buffers.unsaved(&path).await))
        }
        Ok(EditorCall::Splice { path, edit, .. }) => buffers.splice(&path, edit).await.map(Value::from),
        Ok(EditorCall::Diagnostics { .. } | EditorCall::Follow(_)) => Ok(Value::Null),
        Err(_) => Err("the user's editor speaks ACP, which has no way to do that".into()),
    };
    match outcome {
        Ok(result) => json!({ "type": "reply", "id": id, "result": result }),
        Err(error) => json!({ "type": "reply", "id": id, "error": error }),
    }
}

fn connection_lost(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("Lost the connection to the daemon: {cause}. Try again."))
}
