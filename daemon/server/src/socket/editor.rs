//! Implements `Editor` for a WebSocket client, so that runs can read and change the client's buffers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;
use vantage_protocol::{
    BufferEdit, BufferState, BufferText, Call, Diagnostic, EditorCall, FileEvent, ServerFrame, ToolQuery, parse,
};
use vantage_workspace::{Buffer, Editor, Format};

use super::connection::Outbox;
use super::mirror::{Mirror, Mirrors};

const DEADLINE: Duration = Duration::from_secs(5);
/// The deadline for receiving all parts of a long buffer.
const PARTS_DEADLINE: Duration = Duration::from_secs(15);

type Reply = Result<Value, String>;

pub struct SocketEditor {
    /// `None` for a client that is not an editor. Such a client is only asked about files that it has reported.
    id: Option<String>,
    /// `None` once the client has disconnected.
    connection: Mutex<Option<CallState>>,
    mirrors: Mutex<Mirrors>,
}

struct CallState {
    outbox: Outbox,
    /// The files with unsaved changes. `None` until the client has reported them.
    modified: Option<Vec<PathBuf>>,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Reply>>,
}

impl SocketEditor {
    pub fn new(id: Option<String>, outbox: Outbox) -> Self {
        let connection = CallState { outbox, modified: None, calls: 0, waiting: HashMap::new() };
        Self { id: id.filter(|id| !id.is_empty()), connection: Mutex::new(Some(connection)), mirrors: Mutex::default() }
    }

    pub fn set_modified(&self, paths: Vec<PathBuf>) {
        if let Some(connection) = &mut *self.connection.lock() {
            connection.modified = Some(paths);
        }
    }

    pub fn deliver_reply(&self, id: u64, answer: Reply) {
        if let Some(caller) = self.connection.lock().as_mut().and_then(|connection| connection.waiting.remove(&id)) {
            let _ = caller.send(answer);
        }
    }

    pub fn disconnect(&self) {
        self.connection.lock().take();
    }

    async fn call<T: DeserializeOwned>(&self, call: EditorCall) -> Result<Option<T>, String> {
        self.exchange(Call::Buffer(call), DEADLINE).await
    }

    /// Requests a buffer part by part, until the mirror holds all of it.
    async fn sync_mirror(
        &self,
        path: &Path,
        mut mirror: Option<Mirror>,
    ) -> Result<Option<(Mirror, BufferState)>, String> {
        loop {
            let call =
                EditorCall::BufferState { path: path.into(), since: mirror.as_ref().map(|mirror| mirror.version) };
            let Some(state) = self.call::<BufferState>(call).await? else { return Ok(None) };
            let next = mirror.unwrap_or_default().apply(&state)?;
            if !state.partial {
                return Ok(Some((next, state)));
            }
            mirror = Some(next);
        }
    }

    /// Sends a call and waits for the reply. Returns `None` if the editor disconnects first.
    async fn exchange<T: DeserializeOwned>(&self, call: Call, deadline: Duration) -> Result<Option<T>, String> {
        if self.id.is_none() && !matches!(call, Call::Buffer(EditorCall::BufferText { .. })) {
            return Err("it connected without an `editor` id, so it takes no changes".into());
        }
        let (caller, answer) = oneshot::channel();
        let who = if matches!(call, Call::Tool(_)) { "the editor" } else { "it" };
        let Some((id, outbox)) = self.connection.lock().as_mut().map(|connection| connection.register_call(caller))
        else {
            return Ok(None);
        };
        let exchange = async move {
            outbox.send(ServerFrame::Call { id, call }).await.ok()?;
            drop(outbox);
            answer.await.ok()
        };
        let timed_out = |_| {
            format!(
                "{who} did not answer within {} seconds, as when it is busy or waits at a prompt",
                deadline.as_secs()
            )
        };
        timeout(deadline, exchange).await.map_err(timed_out)?.map_or(Ok(None), |answer| parse(answer?))
    }
}

impl CallState {
    fn register_call(&mut self, caller: oneshot::Sender<Reply>) -> (u64, Outbox) {
        self.calls += 1;
        self.waiting.retain(|_, earlier| !earlier.is_closed());
        self.waiting.insert(self.calls, caller);
        (self.calls, self.outbox.clone())
    }
}

#[async_trait]
impl Editor for SocketEditor {
    fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    fn is_connected(&self) -> bool {
        self.connection.lock().is_some()
    }

    fn modified(&self) -> Vec<PathBuf> {
        self.connection.lock().as_ref().and_then(|connection| connection.modified.clone()).unwrap_or_default()
    }

    fn cannot_list_modified(&self) -> bool {
        self.id.is_some() && self.connection.lock().as_ref().is_some_and(|connection| connection.modified.is_none())
    }

    async fn buffer_text(&self, path: &Path) -> Result<Option<BufferText>, String> {
        self.call(EditorCall::BufferText { path: path.into() }).await
    }

    async fn buffer(&self, path: &Path) -> Result<Option<Buffer>, String> {
        let mirror = self.mirrors.lock().take(path);
        let Some((mirror, state)) = timeout(PARTS_DEADLINE, self.sync_mirror(path, mirror))
            .await
            .map_err(|_| "it did not finish sending the buffer's text")??
        else {
            return Ok(None);
        };
        let BufferState { version, modified, format, typed, formatted, .. } = state;
        let format = Format::try_from(format)?;
        let bytes = format.encode(&mirror.text);
        self.mirrors.lock().insert(path, mirror);
        Ok(Some(Buffer { bytes, format, version, modified, typed, formatted }))
    }

    async fn splice(&self, path: &Path, edit: BufferEdit) -> Result<bool, String> {
        Ok(self.call(EditorCall::Splice { path: path.into(), edit }).await?.unwrap_or(false))
    }

    async fn diagnostics(&self, path: &Path, fresh: bool) -> Result<Option<Vec<Diagnostic>>, String> {
        self.call(EditorCall::Diagnostics { path: path.into(), fresh }).await
    }

    async fn query(&self, query: ToolQuery) -> Result<Option<Value>, String> {
        let deadline = match query {
            ToolQuery::RunTool { .. } => Duration::MAX,
            ToolQuery::Lsp { .. } | ToolQuery::Save { .. } => 6 * DEADLINE,
            _ => DEADLINE,
        };
        self.exchange(Call::Tool(query), deadline).await
    }

    async fn follow(&self, event: FileEvent) {
        // If the editor misses this event, it notices the change as it would notice any other program's.
        let _ = self.call::<Value>(EditorCall::Follow(event)).await;
    }
}
