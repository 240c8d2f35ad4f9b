//! Implements `Editor` for a WebSocket client, so that runs can read and change the client's buffers.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::timeout;
use vantage_protocol::{
    BufferEdit, BufferState, BufferText, Call, Diagnostic, EditorCall, FileEvent, ServerFrame, ToolQuery, parse,
};
use vantage_workspace::{Buffer, Editor, Format, Loading};

use super::connection::Outbox;
use super::mirror::{Mirror, Mirrors};

const DEADLINE: Duration = Duration::from_secs(5);
/// The deadline for receiving all parts of a long buffer.
const PARTS_DEADLINE: Duration = Duration::from_secs(15);
/// How long an edit of unsaved text may take. The wait is long, because the edit becomes a hunk only if the daemon is
/// still waiting when the editor applies it.
const EDIT_DEADLINE: Duration = Duration::from_secs(30);
/// An editor must answer within this time before it is asked to load a file that it has no other reason to touch.
const READY_DEADLINE: Duration = Duration::from_secs(1);
/// The deadline for a call that may have to wait for a language server.
const SERVER_DEADLINE: Duration = Duration::from_secs(30);
/// The editor must finish a splice this long before the daemon stops waiting, so that its reply arrives in time.
const REPLY_MARGIN: Duration = Duration::from_secs(2);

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
    /// The files that are loaded. `None` until the client has reported them, which older clients never do.
    open: Option<HashSet<PathBuf>>,
    /// The editor's current folder. `None` unless the editor has said that it can run language servers.
    servers_folder: Option<PathBuf>,
    /// The editor has missed `READY_DEADLINE`, and has sent nothing since.
    is_busy: bool,
    has_sent_request: bool,
    /// A call about a buffer has timed out, and the editor has sent nothing since. It may be suspended.
    is_unresponsive: bool,
    calls: u64,
    waiting: HashMap<u64, oneshot::Sender<Reply>>,
}

impl SocketEditor {
    pub fn new(id: Option<String>, outbox: Outbox) -> Self {
        let connection = CallState {
            outbox,
            modified: None,
            open: None,
            servers_folder: None,
            is_busy: false,
            has_sent_request: false,
            is_unresponsive: false,
            calls: 0,
            waiting: HashMap::new(),
        };
        Self { id: id.filter(|id| !id.is_empty()), connection: Mutex::new(Some(connection)), mirrors: Mutex::default() }
    }

    pub fn set_modified(&self, paths: Vec<PathBuf>) {
        self.update(|connection| connection.modified = Some(paths));
    }

    pub fn set_open(&self, paths: Vec<PathBuf>) {
        self.update(|connection| connection.open = Some(paths.into_iter().collect()));
    }

    pub fn set_language_servers(&self, folder: Option<PathBuf>) {
        self.update(|connection| connection.servers_folder = folder);
    }

    pub fn note_message(&self, is_request: bool) {
        self.update(|connection| {
            connection.is_unresponsive = false;
            connection.is_busy = false;
            connection.has_sent_request |= is_request;
        });
    }

    pub fn deliver_reply(&self, id: u64, answer: Reply) {
        if let Some(caller) = self.connection.lock().as_mut().and_then(|connection| connection.waiting.remove(&id)) {
            let _ = caller.send(answer);
        }
    }

    pub fn disconnect(&self) {
        self.connection.lock().take();
    }

    fn update(&self, change: impl FnOnce(&mut CallState)) {
        if let Some(connection) = &mut *self.connection.lock() {
            change(connection);
        }
    }

    /// Returns false once the client has disconnected.
    fn check(&self, condition: impl FnOnce(&CallState) -> bool) -> bool {
        self.connection.lock().as_ref().is_some_and(condition)
    }

    fn may_have_open(&self, path: &Path) -> bool {
        self.check(|connection| connection.may_have_open(path))
    }

    async fn call<T: DeserializeOwned>(&self, call: EditorCall) -> Result<Option<T>, String> {
        if self.check(|connection| connection.is_unresponsive) {
            return Err(no_answer("it", DEADLINE));
        }
        self.exchange(Call::Buffer(call), DEADLINE).await
    }

    /// Whether the editor has language servers, and answers a call about `path` at once.
    async fn is_ready_to_load(&self, path: &Path) -> bool {
        if !self.check(|connection| connection.servers_folder.is_some() && !connection.is_busy) {
            return false;
        }
        let call = EditorCall::Diagnostics { path: path.into(), fresh: false, load: false };
        let is_ready = timeout(READY_DEADLINE, self.call::<Value>(call)).await.is_ok_and(|reply| reply.is_ok());
        self.update(|connection| connection.is_busy = !is_ready);
        is_ready
    }

    /// Sends an event and does not wait. The event is dropped if the editor has stopped reading its socket.
    fn send_without_waiting(&self, event: FileEvent) {
        self.update(|connection| {
            let (id, outbox) = connection.register_call(oneshot::channel().0);
            let frame = ServerFrame::Call { id, call: Call::Buffer(EditorCall::Follow(event)) };
            if let Err(refused) = outbox.try_send(frame) {
                tokio::spawn(async move { timeout(DEADLINE, outbox.send(refused.into_inner())).await.is_ok() });
            }
        });
    }

    /// Tells an editor of the released protocol about an event. Such an editor does not know `many_changed`.
    async fn follow_file_by_file(&self, event: FileEvent) -> Result<(), String> {
        let events = match event {
            FileEvent::ManyChanged { paths } => paths.into_iter().map(|path| FileEvent::Changed { path }).collect(),
            event => vec![event],
        };
        for event in events {
            self.call::<Value>(EditorCall::Follow(event)).await?;
        }
        Ok(())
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
        let is_tool = matches!(call, Call::Tool(_));
        let Some((id, outbox)) = self.connection.lock().as_mut().map(|connection| connection.register_call(caller))
        else {
            return Ok(None);
        };
        let exchange = async move {
            outbox.send(ServerFrame::Call { id, call }).await.ok()?;
            drop(outbox);
            answer.await.ok()
        };
        match timeout(deadline, exchange).await {
            Ok(Some(answer)) => parse(answer?),
            Ok(None) => Ok(None),
            Err(_) if is_tool => Err(no_answer("the editor", deadline)),
            Err(_) => {
                // An older client may leave a call unanswered for good, so it is always asked again.
                self.update(|connection| connection.is_unresponsive = connection.open.is_some());
                Err(no_answer("it", deadline))
            }
        }
    }
}

fn no_answer(subject: &str, deadline: Duration) -> String {
    format!("{subject} did not answer within {} seconds, as when it is busy or waits at a prompt", deadline.as_secs())
}

impl CallState {
    fn may_have_open(&self, path: &Path) -> bool {
        let is_modified = || self.modified.iter().flatten().any(|modified| modified == path);
        self.open.as_ref().is_none_or(|open| open.contains(path) || is_modified())
    }

    fn is_affected_by(&self, event: &FileEvent) -> bool {
        match event {
            FileEvent::Changed { path } => self.may_have_open(path),
            FileEvent::Renamed { from, to } => self.may_have_open(from) || self.may_have_open(to),
            FileEvent::ManyChanged { paths } => paths.iter().any(|path| self.may_have_open(path)),
        }
    }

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

    fn is_in_background(&self) -> bool {
        self.check(|connection| connection.open.is_some() && !connection.has_sent_request)
    }

    fn modified(&self) -> Vec<PathBuf> {
        self.connection.lock().as_ref().and_then(|connection| connection.modified.clone()).unwrap_or_default()
    }

    fn cannot_list_modified(&self) -> bool {
        self.id.is_some() && self.check(|connection| connection.modified.is_none())
    }

    async fn buffer_text(&self, path: &Path) -> Result<Option<BufferText>, String> {
        self.call(EditorCall::BufferText { path: path.into() }).await
    }

    async fn buffer(&self, path: &Path) -> Result<Option<Buffer>, String> {
        let mirror = self.mirrors.lock().take(path);
        if !self.may_have_open(path) {
            return Ok(None);
        }
        let Some((mirror, state)) = timeout(PARTS_DEADLINE, self.sync_mirror(path, mirror))
            .await
            .map_err(|_| "it did not finish sending the buffer's text")??
        else {
            return Ok(None);
        };
        let BufferState { version, modified, format, typed, formatted, .. } = state;
        let format = Format::try_from(format)?;
        let bytes = format.encode(&mirror.text)?;
        self.mirrors.lock().insert(path, mirror);
        Ok(Some(Buffer { bytes, format, version, modified, typed, formatted }))
    }

    async fn splice(&self, path: &Path, edit: BufferEdit) -> Result<bool, String> {
        let wait = if edit.saved.is_some() { DEADLINE } else { EDIT_DEADLINE };
        let deadline = Some((Timestamp::now() + wait - REPLY_MARGIN).as_millisecond());
        let call = Call::Buffer(EditorCall::Splice { path: path.into(), edit, deadline });
        Ok(self.exchange(call, wait).await?.unwrap_or(false))
    }

    fn has_language_servers_in(&self, root: &Path) -> bool {
        self.check(|connection| {
            let Some(folder) = &connection.servers_folder else { return false };
            connection.open.iter().flatten().chain([folder]).any(|path| path.starts_with(root))
        })
    }

    async fn diagnostics(&self, path: &Path, fresh: bool, loading: Loading) -> Result<Option<Vec<Diagnostic>>, String> {
        let is_open = self.may_have_open(path);
        let load = match loading {
            Loading::Never => false,
            Loading::IfReady => !is_open && self.is_ready_to_load(path).await,
            Loading::Always => true,
        };
        let call = EditorCall::Diagnostics { path: path.into(), fresh, load };
        match (load, is_open) {
            (true, _) => self.exchange(Call::Buffer(call), SERVER_DEADLINE).await,
            (false, true) => self.call(call).await,
            (false, false) => Ok(None),
        }
    }

    async fn query(&self, query: ToolQuery) -> Result<Option<Value>, String> {
        let deadline = match query {
            ToolQuery::RunTool { .. } => Duration::MAX,
            ToolQuery::Lsp { .. } | ToolQuery::Save { .. } => SERVER_DEADLINE,
            _ => DEADLINE,
        };
        self.exchange(Call::Tool(query), deadline).await
    }

    async fn follow(&self, event: FileEvent) {
        // If the editor misses this event, it notices the change as it would notice any other program's.
        if self.check(|connection| connection.open.is_none()) {
            let _ = self.follow_file_by_file(event).await;
        } else if self.check(|connection| !connection.is_unresponsive && connection.is_affected_by(&event)) {
            let _ = self.call::<Value>(EditorCall::Follow(event)).await;
        } else {
            // The event is still sent, because the editor may be loading the file just now.
            self.send_without_waiting(event);
        }
    }
}
