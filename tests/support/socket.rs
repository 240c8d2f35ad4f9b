//! A WebSocket client, for playing an editor.

use futures::{SinkExt, StreamExt};
use serde_json::Value;
use tokio::net::UnixStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};

use super::{Sandbox, within};

pub struct Socket(WebSocketStream<UnixStream>);

impl Socket {
    pub async fn connect(sandbox: &Sandbox) -> Self {
        sandbox.daemon().await;
        let stream = UnixStream::connect(sandbox.socket()).await.unwrap();
        Self(client_async("ws://vantage/v1/ws", stream).await.unwrap().0)
    }

    pub async fn send(&mut self, frame: impl ToString) {
        self.0.send(Message::text(frame.to_string())).await.unwrap();
    }

    /// `None` for a close frame.
    pub async fn next(&mut self) -> Option<Value> {
        match within("a frame", self.0.next()).await.unwrap().unwrap() {
            Message::Close(_) => None,
            message => Some(serde_json::from_str(message.to_text().unwrap()).unwrap()),
        }
    }

    /// The frames up to and including the first that `is_last` accepts.
    pub async fn until(&mut self, is_last: impl Fn(&Value) -> bool) -> Vec<Value> {
        let mut frames = Vec::new();
        while !frames.last().is_some_and(&is_last) {
            frames.push(self.next().await.expect("the socket closed"));
        }
        frames
    }
}
