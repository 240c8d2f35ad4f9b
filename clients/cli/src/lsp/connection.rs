//! Keeps the WebSocket to the daemon open, and tells the daemon which files are open and unsaved.
//!
//! The server starts a daemon when the editor starts, and when the user runs a command. Otherwise it waits for a daemon
//! to appear, so that `vantage stop` keeps its effect.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use lsp_types::MessageType;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use vantage_config::Paths;
use vantage_protocol::{Activity, Problem, RunId, ThreadEvent};

use super::documents::State;
use super::server::Server;
use super::{approvals, buffers, items};
use crate::editor::socket::Socket;
use crate::launch::Connector;

const FIRST_RETRY: Duration = Duration::from_millis(20);
const LONGEST_RETRY: Duration = Duration::from_secs(1);
/// How long an exit waits for the daemon to receive the last reports.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Connection {
    connector: Connector,
    /// The id by which the daemon knows this editor. It stays the same across connections.
    id: String,
    socket: Mutex<Option<Arc<Socket>>>,
    opening: tokio::sync::Mutex<()>,
    opened: Notify,
    /// The last report on this socket.
    reported: Mutex<Option<Report>>,
}

#[derive(PartialEq)]
struct Report {
    open: BTreeSet<PathBuf>,
    modified: BTreeSet<PathBuf>,
}

impl Connection {
    pub fn new(paths: &Paths) -> Self {
        Self {
            connector: Connector::new(paths),
            id: format!("lsp-{}", RunId::generate()),
            socket: Mutex::default(),
            opening: tokio::sync::Mutex::default(),
            opened: Notify::new(),
            reported: Mutex::default(),
        }
    }

    pub fn current(&self) -> Option<Arc<Socket>> {
        self.socket.lock().clone().filter(|socket| socket.is_open())
    }

    /// Sends `loaded`, `saving` or `saved`.
    pub fn report_file(&self, event: &str, path: &Path) {
        if let Some(socket) = self.current() {
            socket.send(json!({ "type": event, "path": path }));
        }
    }

    /// Waits until the daemon has received all earlier frames.
    pub async fn flush(&self) {
        if let Some(socket) = self.current() {
            let _ = timeout(FLUSH_TIMEOUT, socket.get::<Value>("/v1/health")).await;
        }
    }
}

/// Returns the socket. Starts the daemon if none is running.
pub async fn start(server: &Arc<Server>) -> Result<Arc<Socket>, Problem> {
    if server.connection.current().is_none() {
        server.connection.connector.connect().await?;
    }
    open(server).await
}

/// Follows each daemon in turn, for as long as the server runs.
pub async fn maintain(server: Arc<Server>) {
    if let Err(problem) = start(&server).await {
        server.peer.show(MessageType::ERROR, &problem.detail);
    }
    let mut retry = FIRST_RETRY;
    loop {
        if let Ok(socket) = open(&server).await
            && follow(&server, &socket).await.is_ok()
        {
            retry = FIRST_RETRY;
        }
        approvals::replace(&server, Vec::new());
        tokio::select! {
            () = sleep(retry) => retry = LONGEST_RETRY.min(retry * 2),
            () = server.connection.opened.notified() => {}
        }
    }
}

/// Tells the daemon which files are open and which are unsaved, if that has changed.
pub fn report_documents(server: &Server) {
    let Some(socket) = server.connection.current() else { return };
    let open = server.documents.collect(|document| Some([document.named.clone(), document.real.clone()]));
    let modified = server.documents.collect(|it| (it.state == State::Unsaved).then(|| it.named.clone()));
    let report = Report { open: open.into_iter().flatten().collect(), modified: modified.into_iter().collect() };
    let mut reported = server.connection.reported.lock();
    if reported.as_ref() != Some(&report) {
        socket.send(json!({ "type": "open", "paths": report.open }));
        socket.send(json!({ "type": "modified", "paths": report.modified }));
        *reported = Some(report);
    }
}

async fn open(server: &Arc<Server>) -> Result<Arc<Socket>, Problem> {
    let connection = &server.connection;
    let _opening = connection.opening.lock().await;
    if let Some(socket) = connection.current() {
        return Ok(socket);
    }
    let called = server.clone();
    let answer = move |call| buffers::answer(called.clone(), call).boxed();
    let socket = Arc::new(Socket::open(&connection.connector.paths, &connection.id, answer).await?);
    *connection.socket.lock() = Some(socket.clone());
    connection.reported.lock().take();
    report_documents(server);
    connection.opened.notify_waiters();
    Ok(socket)
}

/// Passes the daemon's events on until the daemon stops.
async fn follow(server: &Arc<Server>, socket: &Socket) -> Result<(), Problem> {
    let mut threads = socket.subscribe("/v1/threads/events").await?;
    let mut activity = socket.subscribe("/v1/activity").await?;
    server.items.forget_serials();
    let receive = async {
        loop {
            tokio::select! {
                event = threads.next() => match event {
                    Some(ThreadEvent::Changed { paths }) => server.items.threads_changed(paths),
                    None => break,
                },
                event = activity.next() => match event {
                    Some(Activity::Changes { files }) => server.items.hunks_changed(files),
                    Some(Activity::Approvals { items }) => approvals::replace(server, items),
                    None => break,
                },
            }
        }
    };
    tokio::select! {
        () = receive => {}
        () = items::keep_current(server, socket) => {}
    }
    Ok(())
}
