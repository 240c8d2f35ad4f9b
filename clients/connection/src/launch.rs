//! Connects to the daemon, and starts or replaces it if needed.
//!
//! A client first probes the socket. If that fails, it takes the start lock and probes again before it starts a daemon.

mod program;
mod upgrade;

use std::fs::{self, File};
use std::time::Duration;

pub use program::Program;
use rustix::process::{Pid, Signal, kill_process};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
pub use upgrade::is_outdated;
use vantage_config::{Host, Paths};
use vantage_protocol::{ErrorCode, Health, Problem, Shutdown};

use crate::client::{Client, send};
use program::cannot_start;
use upgrade::check_compatible;

/// How long a daemon may hold its lock without a socket, while it starts or stops.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(10);
const SOCKET_POLL_INTERVAL: Duration = Duration::from_millis(10);
const IDLE_POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Opens a new connection for each piece of work. Long-running commands need that, since the daemon may stop.
pub struct Connector {
    pub paths: Paths,
    /// Allows one connection attempt at a time. A second attempt would block this process's only thread on the start lock.
    connecting: Mutex<()>,
}

impl Connector {
    pub fn new(paths: &Paths) -> Self {
        Self { paths: paths.clone(), connecting: Mutex::default() }
    }

    pub async fn connect(&self) -> Result<Client, Problem> {
        let _connecting = self.connecting.lock().await;
        connect(&self.paths).await
    }
}

pub async fn connect(paths: &Paths) -> Result<Client, Problem> {
    let program = Program::this()?;
    let client = Client::new(paths)?;
    if let Some(health) = client.health().await?
        && !is_outdated(&health, program, paths)
    {
        return check_compatible(&health, false).map(|()| client);
    }
    paths.create().map_err(cannot_start)?;
    let lock = File::create(paths.start_lock()).map_err(cannot_start)?;
    lock.lock().map_err(cannot_start)?;
    if let Some((client, health)) = find(paths).await? {
        if !is_outdated(&health, program, paths) {
            return check_compatible(&health, false).map(|()| client);
        }
        match stop(&client, paths, true).await {
            Err(problem) if problem.code == ErrorCode::Busy => {
                program.start_successor()?;
                return check_compatible(&health, true).map(|()| client);
            }
            stopped => stopped?,
        }
    }
    let started = program.start_daemon();
    let client = Client::new(paths)?;
    // The start can fail because someone has just run `vantage serve`. That daemon serves equally well.
    if started.is_err() && client.health().await?.is_some() {
        return Ok(client);
    }
    started.map(|()| client)
}

/// Returns the running daemon, if there is one. If its socket is gone, a signal asks it to create a new one.
pub async fn find(paths: &Paths) -> Result<Option<(Client, Health)>, Problem> {
    let deadline = Instant::now() + SOCKET_TIMEOUT;
    loop {
        let client = Client::new(paths)?;
        if let Some(health) = client.health().await? {
            return Ok(Some((client, health)));
        } else if !paths.has_daemon() {
            return Ok(None);
        }
        let pid = fs::read_to_string(paths.daemon_lock()).ok().and_then(|pid| pid.trim().parse::<u32>().ok());
        if Instant::now() > deadline {
            return Err(unreachable_daemon(paths, pid.unwrap_or_default()));
        } else if let Some(pid) = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) {
            let _ = kill_process(pid, Signal::URG);
        }
        sleep(SOCKET_POLL_INTERVAL).await;
    }
}

/// Stops the daemon, and waits until it has released the database.
pub async fn stop(client: &Client, paths: &Paths, if_idle: bool) -> Result<(), Problem> {
    send(client.post("/v1/shutdown", &Shutdown { if_idle })).await?;
    // A daemon behind a forwarded socket has no lock on this machine.
    let Ok(lock) = File::open(paths.daemon_lock()) else { return Ok(()) };
    // Wait on another thread, because the daemon waits for this client's connection to close.
    tokio::task::spawn_blocking(move || lock.lock_shared()).await.map_err(cannot_start)?.map_err(cannot_start)
}

/// Waits until the outdated daemon has no runs, and replaces it. Editors that stay connected would never replace it.
pub async fn replace_when_idle(paths: &Paths) -> Result<(), Problem> {
    let program = Program::this()?;
    let client = Client::new(paths)?;
    let lock = File::create(paths.successor_lock()).map_err(cannot_start)?;
    if lock.try_lock().is_err() {
        return Ok(());
    }
    let mut outdated_pid = None;
    let mut was_idle = false;
    while let Some(daemon) = client.health().await?
        && *outdated_pid.get_or_insert(daemon.pid) == daemon.pid
        && is_outdated(&daemon, program, paths)
    {
        // Wait until the daemon is idle twice in a row, so that clients have time to fetch their runs' results.
        if was_idle && daemon.active_runs == 0 {
            connect(paths).await?;
        }
        was_idle = daemon.active_runs == 0;
        sleep(IDLE_POLL_INTERVAL).await;
    }
    Ok(())
}

fn unreachable_daemon(paths: &Paths, pid: u32) -> Problem {
    let data = paths.data.display();
    let socket = paths.socket();
    let detail = match Host::owner_of(&paths.data).filter(|owner| owner.name != Host::this().name) {
        Some(Host { name, .. }) => {
            format!(
                "A daemon on the host {name} is using {data}. Stop it there, or give each host its own VANTAGE_HOME."
            )
        }
        None => format!(
            "A daemon is using {data}, but does not answer at {}. If it is not still starting, run `kill {pid}` on \
             its host. Its runs are then interrupted, and keep their text.",
            socket.display()
        ),
    };
    ErrorCode::DaemonUnavailable.because(detail)
}
