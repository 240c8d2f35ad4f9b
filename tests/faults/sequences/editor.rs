//! A minimal editor. It holds buffers, and answers the daemon's calls while it waits for a reply of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};

use crate::support::within;

pub struct Editor {
    socket: WebSocketStream<UnixStream>,
    buffers: BTreeMap<PathBuf, Buffer>,
    /// The source of request ids and of buffer versions.
    counter: u64,
    /// The open files and the modified files, as the daemon last heard of them.
    reported: Option<[Value; 2]>,
}

#[derive(Default)]
struct Buffer {
    text: String,
    version: u64,
    is_modified: bool,
    typed: bool,
    formatted: bool,
}

pub struct Response {
    pub status: u64,
    pub body: Value,
    pub events: Vec<Value>,
}

impl Editor {
    pub async fn connect(socket: &Path) -> Self {
        let stream = UnixStream::connect(socket).await.unwrap();
        let (socket, _) = client_async("ws://vantage/v1/ws?editor=test", stream).await.unwrap();
        Self { socket, buffers: BTreeMap::new(), counter: 0, reported: None }
    }

    /// Connects to a new daemon, and keeps the buffers.
    pub async fn reconnect(&mut self, socket: &Path) {
        self.socket = Self::connect(socket).await.socket;
        self.reported = None;
    }

    pub fn close_buffers(&mut self) {
        self.buffers.clear();
    }

    pub fn unsaved(&self) -> impl Iterator<Item = (&PathBuf, &String)> {
        self.buffers.iter().filter(|(_, buffer)| buffer.is_modified).map(|(path, buffer)| (path, &buffer.text))
    }

    pub async fn type_text(&mut self, path: &Path, text: String) {
        let buffer = self.set_text(path, text);
        buffer.is_modified = true;
        buffer.typed = true;
        self.report().await;
    }

    /// `formatted` is the text that a formatter makes during the save.
    pub async fn save(&mut self, path: &Path, text: &str, formatted: Option<String>) {
        self.set_text(path, text.into());
        self.report().await;
        self.send(json!({ "type": "saving", "path": path })).await;
        if let Some(formatted) = formatted.filter(|formatted| formatted != text) {
            self.set_text(path, formatted).formatted = true;
        }
        let buffer = self.buffers.get_mut(path).unwrap();
        fs::write(path, &buffer.text).unwrap();
        buffer.is_modified = false;
        let saved = json!({ "type": "saved", "path": path, "typed": buffer.typed, "formatted": buffer.formatted });
        self.report().await;
        self.send(saved).await;
    }

    /// Reloads the buffers that have no changes, and closes those whose file is gone.
    pub fn reload(&mut self) {
        self.counter += 1;
        self.buffers.retain(|path, buffer| {
            if buffer.is_modified {
                return true;
            }
            let Some(text) = fs::read_to_string(path).ok().filter(|text| !text.contains('\0')) else { return false };
            if text != buffer.text {
                *buffer = Buffer { text, version: self.counter, ..Buffer::default() };
            }
            true
        });
    }

    pub async fn request(&mut self, method: &str, path: &str, body: Value) -> Response {
        self.report().await;
        self.counter += 1;
        let id = self.counter;
        let accept = path.ends_with("/runs").then_some("text/event-stream");
        self.send(json!({ "id": id, "method": method, "path": path, "body": body, "accept": accept })).await;
        let mut response = Response { status: 0, body: Value::Null, events: Vec::new() };
        loop {
            let message = within("a frame", self.socket.next()).await.unwrap().unwrap();
            let mut frame: Value = serde_json::from_str(message.to_text().unwrap()).unwrap();
            if frame["type"] == "call" {
                let result = self.answer(frame["method"].as_str().unwrap(), &frame["params"]);
                self.report().await;
                self.send(json!({ "type": "reply", "id": frame["id"], "result": result })).await;
                continue;
            }
            assert_eq!(frame["id"], id, "{frame}");
            if frame["type"] == "event" {
                assert_ne!(frame["event"]["type"], "approval.requested", "{frame}");
                response.events.push(frame["event"].take());
                continue;
            }
            if frame["type"] == "response" {
                response.status = frame["status"].as_u64().unwrap();
                response.body = frame["body"].take();
            }
            if frame["stream"] != true {
                return response;
            }
        }
    }

    fn answer(&mut self, method: &str, params: &Value) -> Value {
        let path_at = |key: &str| PathBuf::from(params[key].as_str().unwrap_or_default());
        let path = path_at("path");
        match (method, self.buffers.get_mut(&path)) {
            ("follow", _) => {
                let moved = self.buffers.remove(&path_at("from"));
                self.buffers.extend(moved.map(|buffer| (path_at("to"), buffer)));
                self.reload();
                Value::Null
            }
            ("buffer_text", Some(buffer)) if buffer.is_modified => {
                json!({ "text": buffer.text, "version": buffer.version })
            }
            ("buffer_state", Some(buffer)) => json!({
                "version": buffer.version,
                "modified": buffer.is_modified,
                "text": buffer.text,
                "format": { "fileformat": "unix", "fileencoding": "", "bomb": false, "endofline": true },
                "typed": std::mem::take(&mut buffer.typed),
                "formatted": std::mem::take(&mut buffer.formatted),
            }),
            ("splice", Some(buffer)) if params["version"] == buffer.version => {
                let text = spliced(&buffer.text, params["splices"].as_array().unwrap());
                self.set_text(&path, text).is_modified = params["saved"].is_null();
                json!(true)
            }
            ("splice", _) => json!(false),
            _ => Value::Null,
        }
    }

    fn set_text(&mut self, path: &Path, text: String) -> &mut Buffer {
        self.counter += 1;
        let buffer = self.buffers.entry(path.into()).or_default();
        buffer.text = text;
        buffer.version = self.counter;
        buffer
    }

    async fn report(&mut self) {
        let open = json!({ "type": "open", "paths": Vec::from_iter(self.buffers.keys()) });
        let modified = json!({ "type": "modified", "paths": Vec::from_iter(self.unsaved().map(|(path, _)| path)) });
        let frames = [open, modified];
        if self.reported.replace(frames.clone()).as_ref() != Some(&frames) {
            for frame in frames {
                self.send(frame).await;
            }
        }
    }

    async fn send(&mut self, frame: Value) {
        self.socket.send(Message::text(frame.to_string())).await.unwrap();
    }
}

/// As in Neovim, an empty buffer has one empty line.
fn spliced(text: &str, splices: &[Value]) -> String {
    let mut lines: Vec<_> = text.strip_suffix('\n').unwrap_or(text).split('\n').collect();
    for splice in splices {
        let [start, end] = ["start", "end"].map(|key| splice[key].as_u64().unwrap() as usize);
        lines.splice(start..end, splice["lines"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
    }
    let text = lines.join("\n");
    if text.is_empty() { text } else { text + "\n" }
}
