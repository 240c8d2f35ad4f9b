//! One server in one workspace and environment. The `Server` value lasts across restarts and crashes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use vantage_agent::Agent;
use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::digest;

use crate::catalog::Catalog;
use crate::connection::Connection;
use crate::connector::Connector;
use crate::declared::Declared;
use crate::error::ServerError;

/// How long prompts wait for a server whose tools have never been seen.
const FIRST_WAIT: Duration = Duration::from_secs(5);
/// How long to wait before a new prompt restarts a failed server. A call to the server restarts it at once.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// The minimum time between two fetches of the server's lists.
const RELIST_AFTER: Duration = Duration::from_millis(200);

/// A client's servers, by name.
pub type ServersByName = BTreeMap<String, Declared<Arc<Server>>>;

pub struct Server {
    pub connector: Arc<Connector>,
    agent: Weak<Agent>,
    state: watch::Sender<State>,
    catalog: Mutex<Option<Arc<Catalog>>>,
    first_start: std::sync::OnceLock<Instant>,
    supervisor: Mutex<Option<AbortOnDropHandle<()>>>,
}

#[derive(Clone)]
pub enum State {
    Idle,
    Starting,
    Running(Arc<Connection>),
    Failed(Failure),
}

/// The reason why a server failed, with secrets redacted.
#[derive(Clone)]
pub struct Failure {
    pub cause: String,
    pub stderr: Vec<String>,
    pub needs_login: bool,
    at: Instant,
}

impl Server {
    pub fn new(connector: Connector, agent: &Arc<Agent>) -> Arc<Self> {
        Arc::new(Self {
            connector: connector.into(),
            agent: Arc::downgrade(agent),
            state: watch::Sender::new(State::Idle),
            catalog: Mutex::default(),
            first_start: Default::default(),
            supervisor: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.connector.declaration.name
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Returns what the server offered when it last ran. The catalog survives a restart of the daemon.
    pub async fn catalog(&self) -> Option<Arc<Catalog>> {
        if let Some(catalog) = self.catalog.lock().clone() {
            return Some(catalog);
        }
        let stored = self.agent.upgrade()?.store().remembered(&self.memory_key()).await.ok()??;
        let stored = serde_json::from_str::<Catalog>(&stored).ok()?;
        Some(self.catalog.lock().get_or_insert(stored.into()).clone())
    }

    /// Starts the server in the background and returns its catalog. Waits for the server only if no catalog is stored.
    pub async fn catalog_for_prompt(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        if !matches!(self.state(), State::Failed(failure) if failure.at.elapsed() < RETRY_AFTER) {
            self.start();
        }
        if self.catalog().await.is_none() {
            let _ = timeout_at(*self.first_start.get()? + FIRST_WAIT, self.settled()).await;
        }
        self.catalog.lock().clone()
    }

    /// Starts the server if necessary, and returns its current catalog.
    pub async fn live_catalog(self: &Arc<Self>) -> Result<Arc<Catalog>, Problem> {
        self.connection().await?;
        Ok(self.catalog().await.unwrap_or_default())
    }

    /// Runs `requests`, and starts the server first if necessary. An error response from the server becomes
    /// `InvalidRequest`. Any other failure becomes `PeerFailed`.
    pub async fn ask<T, F>(self: &Arc<Self>, requests: impl FnOnce(Arc<Connection>) -> F) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, ServerError>>,
    {
        let connection = self.connection().await?;
        match requests(connection.clone()).await {
            Ok(answer) => Ok(answer),
            Err(ServerError::Refused(message)) => {
                let message = self.connector.secrets.redact(&message);
                Err(ErrorCode::InvalidRequest.because(format!("The MCP server {} says: {message}", self.name())))
            }
            Err(error) => {
                let failure = self.failure(&error, self.connector.stderr_of(connection.child.as_deref()));
                if matches!(error, ServerError::NeedsLogin) || !connection.is_responsive().await {
                    self.retire(&connection, State::Failed(failure.clone()));
                }
                Err(self.problem(&failure))
            }
        }
    }

    pub async fn stop(&self) {
        self.supervisor.lock().take();
        if let State::Running(connection) = self.state.send_replace(State::Idle) {
            connection.close().await;
        }
        self.connector.stop_process().await;
    }

    async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Problem> {
        // Ping a remote server first. It may have restarted without notice, and a call cannot safely be sent twice.
        if let State::Running(connection) = self.state()
            && connection.child.is_none()
            && !connection.is_responsive().await
        {
            self.retire(&connection, State::Idle);
        }
        self.start();
        match self.settled().await {
            State::Running(connection) => Ok(connection),
            State::Failed(failure) => Err(self.problem(&failure)),
            State::Idle | State::Starting => {
                Err(self.problem(&self.failure(&ServerError::Broken("it was stopped".into()), Vec::new())))
            }
        }
    }

    fn start(self: &Arc<Self>) {
        if matches!(self.state(), State::Idle | State::Failed(_)) {
            self.first_start.get_or_init(Instant::now);
            self.state.send_replace(State::Starting);
            let task = tokio::spawn(supervise(Arc::downgrade(self), self.connector.clone()));
            *self.supervisor.lock() = Some(AbortOnDropHandle::new(task));
        }
    }

    async fn settled(&self) -> State {
        let mut state = self.state.subscribe();
        state.wait_for(|state| !matches!(state, State::Starting)).await.map_or(State::Idle, |state| state.clone())
    }

    /// Makes later requests use a new connection. Requests in progress, possibly from another editor, keep the old one.
    fn retire(&self, connection: &Arc<Connection>, next: State) {
        if matches!(self.state(), State::Running(current) if Arc::ptr_eq(&current, connection)) {
            self.supervisor.lock().take();
            self.state.send_replace(next);
        }
    }

    async fn keep(&self, catalog: Catalog) {
        if self.catalog().await.is_some_and(|known| *known == catalog) {
            return;
        }
        let key = self.memory_key();
        let text = json!(catalog).to_string();
        *self.catalog.lock() = Some(catalog.into());
        let Some(agent) = self.agent.upgrade() else { return };
        if let Err(error) = agent.store().remember(&key, &text).await {
            tracing::warn!(server = self.name(), "cannot remember its tools: {error}");
        }
    }

    fn memory_key(&self) -> String {
        let Connector { root, declaration, .. } = &*self.connector;
        format!("mcp:{}", digest(format!("{root:?} {:?} {}", declaration.name, declaration.digest).as_bytes()))
    }

    fn failure(&self, error: &ServerError, stderr: Vec<String>) -> Failure {
        let name = self.name();
        let needs_login = matches!(error, ServerError::NeedsLogin) && self.connector.token_store().is_some();
        let cause = match error {
            _ if needs_login => {
                format!("{error}. Run `vantage servers login {name}` or `:VantageServers login {name}`")
            }
            ServerError::NeedsLogin => "it refuses the key in its `Authorization` header".into(),
            _ => self.connector.secrets.quote(&error.to_string()),
        };
        tracing::warn!(server = name, "{cause}");
        Failure { cause, stderr, needs_login, at: Instant::now() }
    }

    pub fn problem(&self, failure: &Failure) -> Problem {
        ErrorCode::PeerFailed.because(format!("The MCP server {} failed: {failure}", self.name()))
    }
}

/// Starts the server and watches it until the connection ends. The weak reference lets the server be dropped meanwhile.
async fn supervise(server: Weak<Server>, connector: Arc<Connector>) {
    let starting = async {
        let connection = connector.connect().await?;
        Catalog::of(&connection, &connector.secrets).await.map(|catalog| (Arc::new(connection), catalog))
    };
    let limit = connector.declaration.start_timeout;
    let error = match timeout(limit, starting).await {
        Ok(Ok((connection, catalog))) => {
            let Some(started) = server.upgrade() else { return };
            started.keep(catalog).await;
            started.state.send_replace(State::Running(connection.clone()));
            drop(started);
            tokio::select! {
                error = connection.ended() => error,
                never = follow_lists(&server, &connection, &connector) => never,
            }
        }
        Ok(Err(error)) => error,
        Err(_) => ServerError::timed_out(limit, "start_timeout"),
    };
    connector.stop_process().await;
    if let Some(server) = server.upgrade() {
        server.state.send_replace(State::Failed(server.failure(&error, connector.stderr())));
    }
}

async fn follow_lists(server: &Weak<Server>, connection: &Connection, connector: &Connector) -> ServerError {
    loop {
        connection.lists_changed().await;
        if let Ok(catalog) = Catalog::of(connection, &connector.secrets).await
            && let Some(server) = server.upgrade()
        {
            server.keep(catalog).await;
        }
        sleep(RELIST_AFTER).await;
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.", self.cause.trim_end_matches('.'))?;
        self.stderr.iter().try_for_each(|line| write!(f, "\n{line}"))
    }
}
