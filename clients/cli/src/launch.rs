//! Getting a daemon to talk to: probe, and if that fails take the lock, probe again, and start or replace it.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use semver::Version;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Health, PROTOCOL, Problem, Shutdown};

use crate::client::{Client, send};

/// All else reaches the daemon with each run, from the client that starts it.
const INHERITED: &[&str] = &["HOME", "PATH", "LANG", "LANGUAGE"];
const INHERITED_PREFIXES: &[&str] = &["LC_", "XDG_", "VANTAGE_"];

pub async fn connect(paths: &Paths) -> Result<Client, Problem> {
    let client = Client::new(paths)?;
    if let Some(health) = client.health().await?
        && !is_older(&health)
    {
        return compatible(&health).map(|()| client);
    }
    paths.create().map_err(unable)?;
    let lock = File::create(paths.start_lock()).map_err(unable)?;
    lock.lock().map_err(unable)?;
    match client.health().await? {
        Some(health) if !is_older(&health) => return compatible(&health).map(|()| client),
        Some(health) => match stop(&client, paths, true).await {
            Err(problem) if problem.code == ErrorCode::Busy => return compatible(&health).map(|()| client),
            stopped => stopped?,
        },
        None => {}
    }
    let (client, started) = (Client::new(paths)?, spawn());
    // Someone may have run `vantage serve` just now, which does as well.
    if started.is_err() && client.health().await?.is_some() {
        return Ok(client);
    }
    started.map(|()| client)
}

/// Stops the daemon, and waits until it has let go of the database.
pub async fn stop(client: &Client, paths: &Paths, if_idle: bool) -> Result<(), Problem> {
    send(client.post("/v1/shutdown", &Shutdown { if_idle })).await?;
    let lock = File::open(paths.daemon_lock()).map_err(unable)?;
    // Not on this thread: the daemon waits for this client's connection to close.
    tokio::task::spawn_blocking(move || lock.lock()).await.map_err(unable)?.map_err(unable)
}

fn is_older(daemon: &Health) -> bool {
    let version = |text| Version::parse(text).ok();
    (daemon.protocol, version(&daemon.version)) < (PROTOCOL, version(env!("CARGO_PKG_VERSION")))
}

fn compatible(daemon: &Health) -> Result<(), Problem> {
    let Health { version, protocol, active_runs, .. } = daemon;
    let detail = match protocol.cmp(&PROTOCOL) {
        std::cmp::Ordering::Equal => return Ok(()),
        std::cmp::Ordering::Less => format!(
            "An older daemon ({version}) has {active_runs} active run(s), and is replaced once it has none. \
             Try again then, or run `vantage stop`."
        ),
        std::cmp::Ordering::Greater => format!("The daemon ({version}) is newer than this client. Upgrade the client."),
    };
    Err(ErrorCode::DaemonUnavailable.because(detail))
}

/// Starts a detached daemon and waits until it says that it is ready, or ends with why it is not.
fn spawn() -> Result<(), Problem> {
    let inherited = std::env::vars_os().filter(|(name, _)| {
        let name = name.to_string_lossy();
        INHERITED.contains(&&*name) || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    let mut command = Command::new(std::env::current_exe().map_err(unable)?);
    command.args(["serve", "--detach"]).current_dir("/").env_clear().envs(inherited);
    if let Some(home) = std::env::var_os("VANTAGE_HOME").filter(|home| !home.is_empty()) {
        command.env("VANTAGE_HOME", std::path::absolute(home).map_err(unable)?);
    }
    let mut daemon =
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().map_err(unable)?;
    let mut said = String::new();
    // A library may print a warning first.
    for line in daemon.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).lines()) {
        said = line.map_err(unable)?;
        if said.starts_with(vantage_server::READY) {
            return Ok(());
        } else if said.starts_with(crate::terminal::PREFIX) {
            break;
        }
    }
    let status = daemon.wait().map_err(unable)?;
    match said.trim().strip_prefix(crate::terminal::PREFIX) {
        Some(detail) => Err(ErrorCode::DaemonUnavailable.because(detail)),
        None => Err(unable(format!("it ended with {status}. {}", said.trim()))),
    }
}

fn unable(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}"))
}
