//! Compares a running daemon's version with this program's.

use std::cmp::Ordering;

use semver::Version;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Health, PROTOCOL, Problem};

use super::program::Program;

/// Whether `program` should replace the daemon. If both have the same version, the one installed later is newer.
pub fn is_outdated(daemon: &Health, program: &Program, paths: &Paths) -> bool {
    let version = |text| Version::parse(text).ok();
    let is_older =
        match (daemon.protocol, version(&daemon.version)).cmp(&(PROTOCOL, version(env!("CARGO_PKG_VERSION")))) {
            Ordering::Equal => {
                daemon.program.is_none_or(|daemon_program| daemon_program.installed_at < program.installed_at)
            }
            order => order.is_lt(),
        };
    // Never replace a daemon that a service runs, or one on another machine. A daemon started here could not do its
    // job.
    is_older && daemon.program.is_none_or(|daemon_program| daemon_program.detached) && paths.has_daemon()
}

pub(super) fn check_compatible(daemon: &Health, is_outdated: bool) -> Result<(), Problem> {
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
