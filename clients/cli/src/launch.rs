//! Getting a daemon to talk to: probe, and if that fails take the lock, look again, and start or replace it.

mod program;
mod upgrade;

use std::fmt::Display;
use std::fs::{self, File};
use std::time::Duration;

pub use program::Program;
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{Instant, sleep};
pub use upgrade::{is_outdated, succeed};
use vantage_config::{Host, Paths};
use vantage_protocol::{ErrorCode, Health, Problem, Shutdown};

use crate::client::{Client, send};
use upgrade::compatible;

/// How long a daemon may hold its lock with no socket, while it starts or stops.
const SILENCE: Duration = Duration::from_secs(10);
const KNOCK_PAUSE: Duration = Duration::from_millis(10);

pub async fn connect(paths: &Paths) -> Result<Client, Problem> {
    let (program, client) = (Program::this()?, Client::new(paths)?);
    if let Some(health) = client.health().await?
        && !is_outdated(&health, program, paths)
    {
        return compatible(&health, false).map(|()| client);
    }
    paths.create().map_err(unable)?;
    let lock = File::create(paths.start_lock()).map_err(unable)?;
    lock.lock().map_err(unable)?;
    if let Some((client, health)) = find(paths).await? {
        if !is_outdated(&health, program, paths) {
            return compatible(&health, false).map(|()| client);
        }
        match stop(&client, paths, true).await {
            Err(problem) if problem.code == ErrorCode::Busy => {
                program.start_successor()?;
                return compatible(&health, true).map(|()| client);
            }
            stopped => stopped?,
        }
    }
    let started = program.start_daemon();
    let client = Client::new(paths)?;
    // Someone may have run `vantage serve` just now, which does as well.
    if started.is_err() && client.health().await?.is_some() {
        return Ok(client);
    }
    started.map(|()| client)
}

/// The running daemon, if there is one. If its socket is gone, it is asked for a new one.
pub async fn find(paths: &Paths) -> Result<Option<(Client, Health)>, Problem> {
    let deadline = Instant::now() + SILENCE;
    loop {
        let client = Client::new(paths)?;
        if let Some(health) = client.health().await? {
            return Ok(Some((client, health)));
        } else if !paths.has_daemon() {
            return Ok(None);
        }
        let pid = fs::read_to_string(paths.daemon_lock()).ok().and_then(|pid| pid.trim().parse::<u32>().ok());
        if Instant::now() > deadline {
            return Err(out_of_reach(paths, pid.unwrap_or_default()));
        } else if let Some(pid) = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?)) {
            let _ = kill_process(pid, Signal::URG);
        }
        sleep(KNOCK_PAUSE).await;
    }
}

/// Stops the daemon, and waits until it has let go of the database.
pub async fn stop(client: &Client, paths: &Paths, if_idle: bool) -> Result<(), Problem> {
    send(client.post("/v1/shutdown", &Shutdown { if_idle })).await?;
    // A daemon behind a forwarded socket has no lock here.
    let Ok(lock) = File::open(paths.daemon_lock()) else { return Ok(()) };
    // Not on this thread: the daemon waits for this client's connection to close.
    tokio::task::spawn_blocking(move || lock.lock_shared()).await.map_err(unable)?.map_err(unable)
}

fn out_of_reach(paths: &Paths, pid: u32) -> Problem {
    let (data, socket) = (paths.data.display(), paths.socket());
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

fn unable(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}"))
}
