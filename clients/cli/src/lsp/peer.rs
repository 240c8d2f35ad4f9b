//! JSON-RPC with the editor, on standard input and output.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use lsp_types::MessageType;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::Receiver;
use tokio::sync::oneshot;

use crate::terminal::sanitize;

pub type Incoming = Receiver<io::Result<Message>>;

pub struct Peer {
    /// The queue of the thread that writes, and that thread. `None` after `close`.
    writer: Mutex<Option<(mpsc::Sender<Message>, JoinHandle<()>)>>,
    waiting: Mutex<HashMap<RequestId, oneshot::Sender<Response>>>,
    last_id: AtomicI32,
}

/// A request to the editor. Dropping it before the response has come cancels it.
struct OpenRequest<'a> {
    peer: &'a Peer,
    id: RequestId,
}

impl Peer {
    pub fn on_stdio() -> (Arc<Self>, Incoming) {
        let (received, incoming) = tokio::sync::mpsc::channel(64);
        thread::spawn(move || {
            let mut input = io::stdin().lock();
            while let Some(message) = Message::read(&mut input).transpose()
                && received.blocking_send(message).is_ok()
            {}
        });
        let (outbox, outgoing) = mpsc::channel::<Message>();
        let writer = thread::spawn(move || {
            let mut output = io::BufWriter::new(io::stdout().lock());
            let _ = outgoing.iter().try_for_each(|message| message.write(&mut output));
        });
        let peer =
            Self { writer: Mutex::new(Some((outbox, writer))), waiting: Mutex::default(), last_id: AtomicI32::new(1) };
        (Arc::new(peer), incoming)
    }

    /// Returns the result, or the message of the editor's error.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, String> {
        let request = OpenRequest { peer: self, id: self.last_id.fetch_add(1, Ordering::Relaxed).into() };
        let (responded, response) = oneshot::channel();
        self.waiting.lock().insert(request.id.clone(), responded);
        self.send(Request::new(request.id.clone(), method.into(), params));
        response.await.map_err(|error| error.to_string())?.response_result.map_err(|error| error.message)
    }

    pub fn deliver(&self, response: Response) {
        if let Some(responded) = self.waiting.lock().remove(&response.id) {
            let _ = responded.send(response);
        }
    }

    pub fn notify(&self, method: &str, params: impl Serialize) {
        self.send(Notification::new(method.into(), params));
    }

    pub fn show(&self, level: MessageType, message: &str) {
        self.notify("window/showMessage", json!({ "type": level, "message": sanitize(message) }));
    }

    pub fn respond(&self, response: Response) {
        self.send(response);
    }

    pub fn refuse(&self, id: RequestId, code: ErrorCode, message: &str) {
        self.send(Response::new_err(id, code as i32, message.into()));
    }

    /// Waits until all messages are written.
    pub fn close(&self) {
        let Some((outbox, writer)) = self.writer.lock().take() else { return };
        drop(outbox);
        let _ = writer.join();
    }

    fn send(&self, message: impl Into<Message>) {
        if let Some((outbox, _)) = &*self.writer.lock() {
            let _ = outbox.send(message.into());
        }
    }
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if self.peer.waiting.lock().remove(&self.id).is_some() {
            self.peer.notify("$/cancelRequest", json!({ "id": self.id }));
        }
    }
}
