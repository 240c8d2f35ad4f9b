//! A WebSocket to the daemon. It carries this client's requests and event streams, and the daemon's calls to the editor.

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_util::task::AbortOnDropHandle;
use vantage_config::Paths;
use vantage_protocol::{EditorCall, ErrorCode, Problem};

/// A call's result, or the reason why the editor cannot answer.
pub type Reply = Result<Value, String>;

/// Where the frames of each open request go. `None` once the connection has closed.
type Listeners = Arc<Mutex<Option<HashMap<u64, UnboundedSender<Frame>>>>>;

/// The connection closes when this is dropped.
pub struct Socket {
    outbox: UnboundedSender<Value>,
    listeners: Listeners,
    last_id: AtomicU64,
    _task: AbortOnDropHandle<()>,
}

/// The frames that answer one request. Dropping this stops the request's event stream.
pub struct Events {
    id: u64,
    frames: UnboundedReceiver<Frame>,
    listeners: Listeners,
    /// Present if the daemon has opened a stream.
    outbox: Option<UnboundedSender<Value>>,
}

#[derive(Deserialize)]
pub struct Call {
    id: u64,
    pub method: String,
    pub params: Value,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Frame {
    Response {
        id: u64,
        status: u16,
        #[serde(default)]
        body: Value,
    },
    Event {
        id: u64,
        event: Value,
    },
    End {
        id: u64,
    },
    Call(Call),
}

impl Socket {
    /// Connects to a running daemon as the editor with this id. `answer` handles each call of the daemon.
    pub async fn open(
        paths: &Paths,
        editor_id: &str,
        answer: impl Fn(Call) -> BoxFuture<'static, Reply> + Send + Sync + 'static,
    ) -> Result<Self, Problem> {
        let stream = UnixStream::connect(paths.socket()).await.map_err(connection_lost)?;
        let url = format!("ws://vantage/v1/ws?editor={editor_id}");
        let (socket, _) = tokio_tungstenite::client_async(url, stream).await.map_err(connection_lost)?;
        let (outbox, outgoing) = unbounded_channel();
        let listeners = Arc::new(Mutex::new(Some(HashMap::new())));
        let task = tokio::spawn(serve(socket, outbox.clone(), outgoing, listeners.clone(), answer));
        Ok(Self { outbox, listeners, last_id: AtomicU64::new(0), _task: AbortOnDropHandle::new(task) })
    }

    pub fn is_open(&self) -> bool {
        self.listeners.lock().is_some()
    }

    /// Sends a `ClientFrame`. It takes effect before any later request.
    pub fn send(&self, frame: Value) {
        let _ = self.outbox.send(frame);
    }

    pub async fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, Problem> {
        let (body, _) = self.request(json!({ "method": "GET", "path": route })).await?;
        serde_json::from_value(body).map_err(connection_lost)
    }

    pub async fn post<T: DeserializeOwned>(&self, route: &str, body: &impl Serialize) -> Result<T, Problem> {
        let (body, _) = self.request(json!({ "method": "POST", "path": route, "body": body })).await?;
        serde_json::from_value(body).map_err(connection_lost)
    }

    pub async fn subscribe(&self, route: &str) -> Result<Events, Problem> {
        let (_, mut events) = self.request(json!({ "method": "GET", "path": route })).await?;
        events.outbox = Some(self.outbox.clone());
        Ok(events)
    }

    async fn request(&self, mut request: Value) -> Result<(Value, Events), Problem> {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        let (listener, frames) = unbounded_channel();
        let mut events = Events { id, frames, listeners: self.listeners.clone(), outbox: None };
        self.listeners.lock().as_mut().ok_or_else(closed)?.insert(id, listener);
        request["id"] = id.into();
        self.send(request);
        match events.frames.recv().await {
            Some(Frame::Response { status: ..400, body, .. }) => Ok((body, events)),
            Some(Frame::Response { body, .. }) => Err(serde_json::from_value(body).unwrap_or_else(connection_lost)),
            _ => Err(closed()),
        }
    }
}

impl Events {
    /// Returns `None` when the stream or the connection has ended. Events of unknown types are skipped.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Option<T> {
        loop {
            let Frame::Event { event, .. } = self.frames.recv().await? else { return None };
            if let Ok(event) = serde_json::from_value(event) {
                return Some(event);
            }
        }
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        if let Some(listeners) = self.listeners.lock().as_mut() {
            listeners.remove(&self.id);
        }
        if let Some(outbox) = &self.outbox {
            let _ = outbox.send(json!({ "type": "cancel", "id": self.id }));
        }
    }
}

impl Call {
    /// Returns `None` for a tool's query, and for a method that this build does not know.
    pub fn about_buffer(&self) -> Option<EditorCall> {
        serde_json::from_value(json!({ "method": self.method, "params": self.params })).ok()
    }
}

async fn serve(
    socket: WebSocketStream<UnixStream>,
    outbox: UnboundedSender<Value>,
    mut outgoing: UnboundedReceiver<Value>,
    listeners: Listeners,
    answer: impl Fn(Call) -> BoxFuture<'static, Reply>,
) {
    let (mut sink, mut messages) = socket.split();
    let write = async {
        while let Some(frame) = outgoing.recv().await
            && sink.send(Message::text(frame.to_string())).await.is_ok()
        {}
    };
    let read = async {
        let mut replies = FuturesUnordered::new();
        loop {
            tokio::select! {
                message = messages.next() => {
                    let Some(Ok(message)) = message else { break };
                    match serde_json::from_slice(&message.into_data()) {
                        Ok(Frame::Call(call)) => replies.push(reply_frame(call.id, answer(call))),
                        Ok(frame @ (Frame::Response { id, .. } | Frame::Event { id, .. } | Frame::End { id })) => {
                            if let Some(listener) = listeners.lock().as_ref().and_then(|all| all.get(&id)) {
                                let _ = listener.send(frame);
                            }
                        }
                        Err(_) => {}
                    }
                }
                Some(reply) = replies.next() => drop(outbox.send(reply)),
            }
        }
    };
    tokio::select! {
        () = write => {}
        () = read => {}
    }
    listeners.lock().take();
}

async fn reply_frame(id: u64, reply: BoxFuture<'static, Reply>) -> Value {
    match reply.await {
        Ok(result) => json!({ "type": "reply", "id": id, "result": result }),
        Err(error) => json!({ "type": "reply", "id": id, "error": error }),
    }
}

fn closed() -> Problem {
    connection_lost("it closed the socket")
}

fn connection_lost(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("Lost the connection to the daemon: {cause}. Try again."))
}
