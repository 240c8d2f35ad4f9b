//! Submits a run over a WebSocket, through which the run can read the editor's unsaved text. The socket stays open for
//! as long as the run.

use futures::FutureExt;
use serde_json::{Value, json};
use vantage_protocol::{EditorCall, NewRun, Problem, RunAccepted};

use super::bridge::Bridge;
use super::buffers::Buffers;
use crate::editor::socket::{Call, Reply, Socket};

/// A connection that answers the daemon's calls until it is dropped.
pub type Editor = Socket;

pub async fn submit(
    bridge: &Bridge,
    buffers: Buffers,
    route: &str,
    run: &NewRun,
) -> Result<(RunAccepted, Editor), Problem> {
    let answer = move |call| answer(call, buffers.clone()).boxed();
    let socket = Socket::open(&bridge.connector.paths, &bridge.id, answer).await?;
    Ok((socket.post(route, run).await?, socket))
}

async fn answer(call: Call, buffers: Buffers) -> Reply {
    match call.about_buffer() {
        Some(EditorCall::BufferText { path } | EditorCall::BufferState { path, .. }) => {
            Ok(json!(buffers.unsaved(&path).await))
        }
        Some(EditorCall::Splice { path, edit, .. }) => buffers.splice(&path, edit).await.map(Value::from),
        Some(EditorCall::Diagnostics { .. } | EditorCall::Follow(_)) => Ok(Value::Null),
        None => Err("the user's editor speaks ACP, which has no way to do that".into()),
    }
}
