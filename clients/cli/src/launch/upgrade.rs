//! Which daemon gives way to which program, and when.

use std::cmp::Ordering;
use std::fs::File;
use std::time::Duration;

use semver::Version;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Health, PROTOCOL, Problem};

use super::{Program, connect, unable};
use crate::client::Client;

const LOOK_PAUSE: Duration = Duration::from_millis(500);

/// Whether `program` should replace the daemon. Of two builds of one version, the one installed later is the newer.
pub fn is_outdated(daemon: &Health, program: &Program, paths: &Paths) -> bool {
    let version = |text| Version::parse(text).ok();
    let is_older =
        match (daemon.protocol, version(&daemon.version)).cmp(&(PROTOCOL, version(env!("CARGO_PKG_VERSION")))) {
            Ordering::Equal => daemon.program.is_none_or(|its| its.installed_at < program.installed_at),
            order => order.is_lt(),
        };
    // A daemon started from here could not stand in for one that a service runs, or one on another machine.
    is_older && daemon.program.is_none_or(|its| its.detached) && paths.has_daemon()
}

pub(super) fn compatible(daemon: &Health, is_outdated: bool) -> Result<(), Problem> {
    let Health { version, protocol, active_runs, .. } = daemon;
    let detail = match protocol.cmp(&PROTOCOL) {
        Ordering::Equal => return Ok(()),
        Ordering::Less if is_outdated => format!(
            "An older daemon ({version}) has {active_runs} active run(s), and is replaced once it has none. \
             Try again then, or run `vantage stop`."
        ),
        Ordering::Less => {
            format!("The daemon ({version}) is older than this client. Upgrade and restart its `vantage serve`.")
        }
        Ordering::Greater => format!(
            "The daemon ({version}) is newer than this client. Upgrade the client the way you installed it, or run \
             `vantage stop` to go back to this version."
        ),
    };
    Err(ErrorCode::DaemonUnavailable.because(detail))
}

/// Waits until the outdated daemon has no runs, and replaces it. Editors that stay connected would never do so.
pub async fn succeed(paths: &Paths) -> Result<(), Problem> {
    let (program, client) = (Program::this()?, Client::new(paths)?);
    let lock = File::create(paths.successor_lock()).map_err(unable)?;
    if lock.try_lock().is_err() {
        return Ok(());
    }
    let (mut awaited, mut was_idle) = (None, false);
    while let Some(daemon) = client.health().await?
        && *awaited.get_or_insert(daemon.pid) == daemon.pid
        && is_outdated(&daemon, program, paths)
    {
        // Idle twice, so that clients have fetched what a run left for them.
        if was_idle && daemon.active_runs == 0 {
            connect(paths).await?;
        }
        was_idle = daemon.active_runs == 0;
        tokio::time::sleep(LOOK_PAUSE).await;
    }
    Ok(())
}
