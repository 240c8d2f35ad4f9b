//! One server for one workspace and environment, through all of its starts and crashes.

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
use crate::dial::Dialer;
use crate::fault::Fault;

/// How long prompts wait for a server whose tools have never been seen.
const FIRST_WAIT: Duration = Duration::from_secs(5);
/// Until a prompt that does not call it starts a failed server again.
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Between two readings of lists that keep changing.
const RELIST_AFTER: Duration = Duration::from_millis(200);

pub struct Server {
    pub dialer: Arc<Dialer>,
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

/// With no secret in it.
#[derive(Clone)]
pub struct Failure {
    pub cause: String,
    pub stderr: Vec<String>,
    pub needs_login: bool,
    at: Instant,
}

impl Server {
    pub fn new(dialer: Dialer, agent: &Arc<Agent>) -> Arc<Self> {
        Arc::new(Self {
            dialer: dialer.into(),
            agent: Arc::downgrade(agent),
            state: watch::Sender::new(State::Idle),
            catalog: Mutex::default(),
            first_start: Default::default(),
            supervisor: Mutex::default(),
        })
    }

    pub fn name(&self) -> &str {
        &self.dialer.declaration.name
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// What it offered when it last ran, under this daemon or an earlier one.
    pub async fn catalog(&self) -> Option<Arc<Catalog>> {
        if let Some(catalog) = self.catalog.lock().clone() {
            return Some(catalog);
        }
        let stored = self.agent.upgrade()?.store().remembered(&self.memory_key()).await.ok()??;
        let stored = serde_json::from_str::<Catalog>(&stored).ok()?;
        Some(self.catalog.lock().get_or_insert(stored.into()).clone())
    }

    /// For a prompt that may call it: starts it in the background, and waits only if nothing is remembered.
    pub async fn catalog_for_prompt(self: &Arc<Self>) -> Option<Arc<Catalog>> {
        if !matches!(self.state(), State::Failed(failure) if failure.at.elapsed() < RETRY_AFTER) {
            self.start();
        }
        if self.catalog().await.is_none() {
            let _ = timeout_at(*self.first_start.get()? + FIRST_WAIT, self.settled()).await;
        }
        self.catalog.lock().clone()
    }

    /// What it offers now.
    pub async fn live_catalog(self: &Arc<Self>) -> Result<Arc<Catalog>, Problem> {
        self.connection().await?;
        Ok(self.catalog().await.unwrap_or_default())
    }

    /// Makes requests, and starts it if need be. The problem is `PeerFailed`, unless the server refused in good order.
    pub async fn ask<T, F>(self: &Arc<Self>, requests: impl FnOnce(Arc<Connection>) -> F) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        let connection = self.connection().await?;
        match requests(connection.clone()).await {
            Ok(answer) => Ok(answer),
            Err(Fault::Refused(said)) => {
                let said = self.dialer.secrets.withhold(&said);
                Err(ErrorCode::InvalidRequest.because(format!("The MCP server {} says: {said}", self.name())))
            }
            Err(fault) => {
                let failure = self.failure(&fault, self.dialer.stderr_of(connection.child.as_deref()));
                if matches!(fault, Fault::NeedsLogin) || !connection.is_responsive().await {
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
        self.dialer.hang_up().await;
    }

    async fn connection(self: &Arc<Self>) -> Result<Arc<Connection>, Problem> {
        // Nothing announces that a remote server has been restarted, and a call cannot safely be sent twice.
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
                Err(self.problem(&self.failure(&Fault::Broken("it was stopped".into()), Vec::new())))
            }
        }
    }

    fn start(self: &Arc<Self>) {
        if matches!(self.state(), State::Idle | State::Failed(_)) {
            self.first_start.get_or_init(Instant::now);
            self.state.send_replace(State::Starting);
            let task = tokio::spawn(supervise(Arc::downgrade(self), self.dialer.clone()));
            *self.supervisor.lock() = Some(AbortOnDropHandle::new(task));
        }
    }

    async fn settled(&self) -> State {
        let mut state = self.state.subscribe();
        state.wait_for(|state| !matches!(state, State::Starting)).await.map_or(State::Idle, |state| state.clone())
    }

    /// Later requests get a new connection. Those under way, which may be another editor's, keep theirs.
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
        let (key, text) = (self.memory_key(), json!(catalog).to_string());
        *self.catalog.lock() = Some(catalog.into());
        let Some(agent) = self.agent.upgrade() else { return };
        if let Err(error) = agent.store().remember(&key, &text).await {
            tracing::warn!(server = self.name(), "cannot remember its tools: {error}");
        }
    }

    fn memory_key(&self) -> String {
        let Dialer { root, declaration, .. } = &*self.dialer;
        format!("mcp:{}", digest(format!("{root:?} {:?} {}", declaration.name, declaration.digest).as_bytes()))
    }

    fn failure(&self, fault: &Fault, stderr: Vec<String>) -> Failure {
        let (name, needs_login) = (self.name(), matches!(fault, Fault::NeedsLogin) && self.dialer.vault().is_some());
        let cause = match fault {
            _ if needs_login => {
                format!("{fault}. Run `vantage servers login {name}` or `:VantageServers login {name}`")
            }
            Fault::NeedsLogin => "it refuses the key in its `Authorization` header".into(),
            _ => self.dialer.secrets.quote(&fault.to_string()),
        };
        tracing::warn!(server = name, "{cause}");
        Failure { cause, stderr, needs_login, at: Instant::now() }
    }

    pub fn problem(&self, failure: &Failure) -> Problem {
        ErrorCode::PeerFailed.because(format!("The MCP server {} failed: {failure}", self.name()))
    }
}

/// One life of a server. It does not keep the server alive.
async fn supervise(server: Weak<Server>, dialer: Arc<Dialer>) {
    let starting = async {
        let connection = dialer.connect().await?;
        Catalog::of(&connection, &dialer.secrets).await.map(|catalog| (Arc::new(connection), catalog))
    };
    let limit = dialer.declaration.start_timeout;
    let fault = match timeout(limit, starting).await {
        Ok(Ok((connection, catalog))) => {
            let Some(started) = server.upgrade() else { return };
            started.keep(catalog).await;
            started.state.send_replace(State::Running(connection.clone()));
            drop(started);
            tokio::select! {
                fault = connection.ended() => fault,
                never = follow_lists(&server, &connection, &dialer) => never,
            }
        }
        Ok(Err(fault)) => fault,
        Err(_) => Fault::silence(limit, "start_timeout"),
    };
    dialer.hang_up().await;
    if let Some(server) = server.upgrade() {
        server.state.send_replace(State::Failed(server.failure(&fault, dialer.stderr())));
    }
}

async fn follow_lists(server: &Weak<Server>, connection: &Connection, dialer: &Dialer) -> Fault {
    loop {
        connection.lists_changed().await;
        if let Ok(catalog) = Catalog::of(connection, &dialer.secrets).await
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
