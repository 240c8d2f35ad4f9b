//! Serves one WebSocket. Each request runs as a task, and all tasks write through one short queue. A client that stops
//! reading therefore blocks only its own streams.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ws::{Message, WebSocket};
use futures::stream::SplitSink;
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use tokio::task::{self, AbortHandle, JoinError, JoinSet};
use tokio::time::timeout;
use tokio_tungstenite::tungstenite;
use vantage_agent::Agent;
use vantage_protocol::{ClientFrame, ErrorCode, Problem, RequestFrame, ServerFrame};

use super::editor::SocketEditor;
use super::{MESSAGE_LIMIT, request, saves};
use crate::extract::invalid;
use crate::limits::json;

/// The limit on open requests, including streams.
const REQUEST_LIMIT: usize = 1024;
/// How long a request over the limit waits for another to end. A burst of quick requests is slowed down, not refused.
const REQUEST_LIMIT_WAIT: Duration = Duration::from_millis(500);

pub type Outbox = mpsc::Sender<ServerFrame>;

struct Connection {
    agent: Arc<Agent>,
    router: Router,
    outbox: Outbox,
    editor: Arc<SocketEditor>,
    requests: JoinSet<()>,
    /// The open requests, each with the id that the client gave it.
    open: HashMap<task::Id, (Value, AbortHandle)>,
}

pub async fn serve(socket: WebSocket, router: Router, agent: Arc<Agent>, editor_id: Option<String>) {
    let (sink, mut messages) = socket.split();
    let (outbox, frames) = mpsc::channel(4);
    let editor = Arc::new(SocketEditor::new(editor_id, outbox.clone()));
    agent.editors().join(editor.clone());
    let mut connection =
        Connection { agent: agent.clone(), router, outbox, editor, requests: JoinSet::new(), open: HashMap::new() };
    let stopping = agent.clone();
    let read = async move {
        loop {
            tokio::select! {
                message = messages.next() => match message {
                    Some(Ok(Message::Text(text))) => connection.receive(&text).await,
                    Some(Ok(Message::Binary(bytes))) => connection.receive(&String::from_utf8_lossy(&bytes)).await,
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => {}
                    Some(Ok(Message::Close(_))) | None => return,
                    Some(Err(error)) => return connection.send_error(Value::Null, &protocol_error(error)).await,
                },
                Some(ended) = connection.requests.join_next_with_id() => connection.remove_ended(ended),
                () = stopping.lifecycle.until_stopped() => break,
            }
        }
        // The streams now end on their own, after the last events of the interrupted runs.
        while connection.requests.join_next().await.is_some() {}
    };
    tokio::join!(read, write(sink, frames));
    agent.changes().refresh_clients();
}

/// Writes frames until the connection and all its requests have dropped the outbox.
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
        struct Head<'a> {
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            r#type: Option<String>,
        }
        let Head { id, r#type } = serde_json::from_str(text).unwrap_or_default();
        self.editor.note_message(r#type.is_none());
        let (id, handled) = match r#type {
            Some(_) => (Value::Null, parse(text).and_then(|frame| self.apply(frame))),
            None => match parse(id.map_or("null", RawValue::get)) {
                Ok(id) => (id, self.start(text).await),
                Err(problem) => (Value::Null, Err(problem)),
            },
        };
        if let Err(problem) = handled {
            self.send_error(id, &problem).await;
        }
    }

    async fn start(&mut self, text: &str) -> Result<(), Problem> {
        // The body stays unparsed until the route has checked its limits.
        let frame: RequestFrame = serde_json::from_str(text).map_err(invalid_frame)?;
        if self.requests.len() >= REQUEST_LIMIT {
            let ended = timeout(REQUEST_LIMIT_WAIT, self.requests.join_next_with_id()).await.map_err(|_| {
                let detail =
                    format!("The limit of {REQUEST_LIMIT} open requests on one WebSocket is reached. Cancel some.");
                ErrorCode::Busy.because(detail)
            })?;
            ended.into_iter().for_each(|ended| self.remove_ended(ended));
        }
        let id = frame.id.clone();
        let served = request::serve(frame, self.router.clone(), self.editor.clone(), self.outbox.clone());
        let task = self.requests.spawn(served);
        self.open.insert(task.id(), (id, task));
        Ok(())
    }

    fn remove_ended(&mut self, ended: Result<(task::Id, ()), JoinError>) {
        self.open.remove(&ended.map_or_else(|error| error.id(), |(task, ())| task));
    }

    async fn send_error(&self, id: Value, problem: &Problem) {
        let _ = self.outbox.send(request::error_frame(id, problem)).await;
    }

    fn apply(&mut self, frame: ClientFrame) -> Result<(), Problem> {
        match frame {
            ClientFrame::Modified { paths } => self.editor.set_modified(paths),
            ClientFrame::Open { paths } => self.editor.set_open(paths),
            ClientFrame::LanguageServers { available, folder } => {
                self.editor.set_language_servers(available.then_some(folder));
            }
            ClientFrame::Saving { path } => saves::begin(&self.agent, &path)?,
            ClientFrame::Loaded { path } => saves::note_loaded(&self.agent, &path)?,
            ClientFrame::Saved { path, failed: true, .. } => saves::cancel(&self.agent, &path)?,
            ClientFrame::Saved { path, typed, formatted, .. } => {
                saves::end(&self.agent, self.editor.clone(), &path, typed, formatted)?
            }
            ClientFrame::Reply { id, result, error } => self.editor.deliver_reply(id, error.map_or(Ok(result), Err)),
            ClientFrame::Cancel { id } => {
                self.open.values().filter(|(request_id, _)| *request_id == id).for_each(|(_, task)| task.abort())
            }
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.editor.disconnect();
    }
}

fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Problem> {
    json::check(text)?;
    serde_json::from_str(text).map_err(invalid_frame)
}

fn invalid_frame(error: serde_json::Error) -> Problem {
    invalid("frame", &error.to_string())
}

/// The last error sent to a client after its message stream has become unreadable.
fn protocol_error(error: axum::Error) -> Problem {
    match error.into_inner() {
        error if matches!(error.downcast_ref(), Some(tungstenite::Error::Capacity(_))) => ErrorCode::TooLarge
            .because(format!("A message is over the limit of {} MiB. Reconnect, and send less.", MESSAGE_LIMIT >> 20)),
        error => invalid("frame", &error.to_string()),
    }
}
