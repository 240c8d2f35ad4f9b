//! The client at the other end of a WebSocket, as an editor that runs can ask things of.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;
use vantage_protocol::{BufferText, EditorCall, ServerFrame, parse};
use vantage_workspace::Editor;

use super::connection::Outbox;

const DEADLINE: Duration = Duration::from_secs(5);

type Answer = Result<Value, String>;

/// Empty once the editor has left.
pub struct SocketEditor(Mutex<Option<Link>>);

struct Link {
    outbox: Outbox,
    modified: Vec<PathBuf>,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Answer>>,
}

impl SocketEditor {
    pub fn new(outbox: Outbox) -> Self {
        Self(Mutex::new(Some(Link { outbox, modified: Vec::new(), calls: 0, waiting: HashMap::new() })))
    }

    pub fn set_modified(&self, paths: Vec<PathBuf>) {
        if let Some(link) = &mut *self.0.lock() {
            link.modified = paths;
        }
    }

    pub fn answer(&self, id: u64, answer: Answer) {
        if let Some(caller) = self.0.lock().as_mut().and_then(|link| link.waiting.remove(&id)) {
            let _ = caller.send(answer);
        }
    }

    pub fn leave(&self) {
        self.0.lock().take();
    }

    /// `None` if the editor has left, or leaves before it answers.
    async fn call<T: DeserializeOwned>(&self, call: EditorCall) -> Result<Option<T>, String> {
        let (caller, answer) = oneshot::channel();
        let Some((id, outbox)) = self.0.lock().as_mut().map(|link| link.expect(caller)) else { return Ok(None) };
        let exchange = async move {
            outbox.send(ServerFrame::Call { id, call }).await.ok()?;
            drop(outbox);
            answer.await.ok()
        };
        let late = |_| format!("it did not answer within {} seconds", DEADLINE.as_secs());
        timeout(DEADLINE, exchange).await.map_err(late)?.map_or(Ok(None), |answer| parse(answer?))
    }
}

impl Link {
    fn expect(&mut self, caller: oneshot::Sender<Answer>) -> (u64, Outbox) {
        self.calls += 1;
        self.waiting.retain(|_, earlier| !earlier.is_closed());
        self.waiting.insert(self.calls, caller);
        (self.calls, self.outbox.clone())
    }
}

#[async_trait]
impl Editor for SocketEditor {
    fn modified(&self) -> Vec<PathBuf> {
        self.0.lock().as_ref().map(|link| link.modified.clone()).unwrap_or_default()
    }

    async fn buffer_text(&self, path: &Path) -> Result<Option<BufferText>, String> {
        self.call(EditorCall::BufferText { path: path.into() }).await
    }
}
