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
use vantage_protocol::{
    BufferEdit, BufferState, BufferText, Call, Diagnostic, EditorCall, FileEvent, ServerFrame, ToolQuery, parse,
};
use vantage_workspace::{Buffer, Editor, Format};

use super::connection::Outbox;
use super::mirror::{Mirror, Mirrors};

const DEADLINE: Duration = Duration::from_secs(5);
/// For all the parts of a long text.
const PARTS_DEADLINE: Duration = Duration::from_secs(15);

type Answer = Result<Value, String>;

pub struct SocketEditor {
    /// Absent for a client that is no editor, which is never asked about a file that it has not reported.
    id: Option<String>,
    /// Empty once it has left.
    link: Mutex<Option<Link>>,
    mirrors: Mutex<Mirrors>,
}

struct Link {
    outbox: Outbox,
    /// Absent until it has said.
    modified: Option<Vec<PathBuf>>,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Answer>>,
}

impl SocketEditor {
    pub fn new(id: Option<String>, outbox: Outbox) -> Self {
        let link = Link { outbox, modified: None, calls: 0, waiting: HashMap::new() };
        Self { id: id.filter(|id| !id.is_empty()), link: Mutex::new(Some(link)), mirrors: Mutex::default() }
    }

    pub fn set_modified(&self, paths: Vec<PathBuf>) {
        if let Some(link) = &mut *self.link.lock() {
            link.modified = Some(paths);
        }
    }

    pub fn answer(&self, id: u64, answer: Answer) {
        if let Some(caller) = self.link.lock().as_mut().and_then(|link| link.waiting.remove(&id)) {
            let _ = caller.send(answer);
        }
    }

    pub fn leave(&self) {
        self.link.lock().take();
    }

    async fn call<T: DeserializeOwned>(&self, call: EditorCall) -> Result<Option<T>, String> {
        self.exchange(Call::Buffer(call), DEADLINE).await
    }

    /// Asks for a buffer, part by part, until `mirror` has all of it.
    async fn catch_up(&self, path: &Path, mut mirror: Option<Mirror>) -> Result<Option<(Mirror, BufferState)>, String> {
        loop {
            let call =
                EditorCall::BufferState { path: path.into(), since: mirror.as_ref().map(|mirror| mirror.version) };
            let Some(state) = self.call::<BufferState>(call).await? else { return Ok(None) };
            let next = mirror.unwrap_or_default().after(&state)?;
            if !state.partial {
                return Ok(Some((next, state)));
            }
            mirror = Some(next);
        }
    }

    /// `None` if the editor has left, or leaves before it answers.
    async fn exchange<T: DeserializeOwned>(&self, call: Call, deadline: Duration) -> Result<Option<T>, String> {
        if self.id.is_none() && !matches!(call, Call::Buffer(EditorCall::BufferText { .. })) {
            return Err("it connected without an `editor` id, so it takes no changes".into());
        }
        let (caller, answer) = oneshot::channel();
        let who = if matches!(call, Call::Tool(_)) { "the editor" } else { "it" };
        let Some((id, outbox)) = self.link.lock().as_mut().map(|link| link.expect(caller)) else { return Ok(None) };
        let exchange = async move {
            outbox.send(ServerFrame::Call { id, call }).await.ok()?;
            drop(outbox);
            answer.await.ok()
        };
        let late = |_| {
            format!(
                "{who} did not answer within {} seconds, as when it is busy or waits at a prompt",
                deadline.as_secs()
            )
        };
        timeout(deadline, exchange).await.map_err(late)?.map_or(Ok(None), |answer| parse(answer?))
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
    fn id(&self) -> &str {
        self.id.as_deref().unwrap_or("anonymous")
    }

    fn is_connected(&self) -> bool {
        self.link.lock().is_some()
    }

    fn modified(&self) -> Vec<PathBuf> {
        self.link.lock().as_ref().and_then(|link| link.modified.clone()).unwrap_or_default()
    }

    fn is_reticent(&self) -> bool {
        self.id.is_some() && self.link.lock().as_ref().is_some_and(|link| link.modified.is_none())
    }

    async fn buffer_text(&self, path: &Path) -> Result<Option<BufferText>, String> {
        self.call(EditorCall::BufferText { path: path.into() }).await
    }

    async fn buffer(&self, path: &Path) -> Result<Option<Buffer>, String> {
        let mirror = self.mirrors.lock().take(path);
        let Some((mirror, state)) =
            timeout(PARTS_DEADLINE, self.catch_up(path, mirror)).await.map_err(|_| "its text had no end")??
        else {
            return Ok(None);
        };
        let BufferState { version, modified, format, typed, formatted, .. } = state;
        let format = Format::try_from(format)?;
        let bytes = format.encode(&mirror.text);
        self.mirrors.lock().keep(path, mirror);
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
        // An editor that misses this notices the change as it would any other program's.
        let _ = self.call::<Value>(EditorCall::Follow(event)).await;
    }
}
