//! One WebSocket. Each request is a task; all write through a short queue, so a client that stops reading holds up only
//! its own streams.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::ws::{Message, WebSocket};
use futures::stream::SplitSink;
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};
use vantage_agent::Agent;
use vantage_protocol::{ClientFrame, RequestFrame, ServerFrame};

use super::editor::SocketEditor;
use super::request;
use crate::extract::invalid;

pub type Outbox = mpsc::Sender<ServerFrame>;

struct Connection {
    router: Router,
    outbox: Outbox,
    editor: Arc<SocketEditor>,
    requests: JoinSet<()>,
    by_id: HashMap<Value, AbortHandle>,
}

pub async fn serve(socket: WebSocket, router: Router, agent: Arc<Agent>, editor_id: Option<String>) {
    let (sink, mut messages) = socket.split();
    let (outbox, frames) = mpsc::channel(4);
    let editor = Arc::new(SocketEditor::new(editor_id, outbox.clone()));
    agent.editors().join(editor.clone());
    let mut connection = Connection { router, outbox, editor, requests: JoinSet::new(), by_id: HashMap::new() };
    let stopping = agent.clone();
    let read = async move {
        loop {
            tokio::select! {
                message = messages.next() => match message {
                    Some(Ok(Message::Text(text))) => connection.receive(&text).await,
                    Some(Ok(Message::Binary(bytes))) => connection.receive(&String::from_utf8_lossy(&bytes)).await,
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                    Some(Ok(Message::Close(_)) | Err(_)) | None => return,
                },
                Some(_) = connection.requests.join_next() => connection.by_id.retain(|_, task| !task.is_finished()),
                () = stopping.until_stopped() => break,
            }
        }
        // Streams end by themselves now, after the last events of the interrupted runs.
        while connection.requests.join_next().await.is_some() {}
    };
    tokio::join!(read, write(sink, frames));
    agent.changes().reconsider();
}

/// Ends when the connection and all its requests have let go of the outbox.
async fn write(mut sink: SplitSink<WebSocket, Message>, mut frames: mpsc::Receiver<ServerFrame>) -> Option<()> {
    while let Some(frame) = frames.recv().await {
        sink.feed(Message::text(serde_json::to_string(&frame).ok()?)).await.ok()?;
        if frames.is_empty() {
            sink.flush().await.ok()?;
        }
    }
    sink.close().await.ok()
}

impl Connection {
    async fn receive(&mut self, text: &str) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Head {
            id: Value,
            r#type: Option<String>,
        }
        let Head { id, r#type } = serde_json::from_str(text).unwrap_or_default();
        let handled = match r#type {
            None => serde_json::from_str(text).map(|request| self.start(request)),
            Some(_) => serde_json::from_str(text).map(|frame| self.apply(frame)),
        };
        if let Err(error) = handled {
            let id = if r#type.is_none() { id } else { Value::Null };
            let _ = self.outbox.send(request::refusal(id, &invalid("frame", &error.to_string()))).await;
        }
    }

    fn start(&mut self, frame: RequestFrame) {
        let id = frame.id.clone();
        let served = request::serve(frame, self.router.clone(), self.editor.clone(), self.outbox.clone());
        self.by_id.insert(id, self.requests.spawn(served));
    }

    fn apply(&mut self, frame: ClientFrame) {
        match frame {
            ClientFrame::Modified { paths } => self.editor.set_modified(paths),
            ClientFrame::Reply { id, result, error } => self.editor.answer(id, error.map_or(Ok(result), Err)),
            ClientFrame::Cancel { id } => self.by_id.remove(&id).iter().for_each(AbortHandle::abort),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.editor.leave();
    }
}
