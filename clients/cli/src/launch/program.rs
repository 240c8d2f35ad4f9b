//! This program's own file, and the processes that are started from it.

use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use vantage_protocol::{ErrorCode, Problem};

use super::unable;
use crate::terminal::PREFIX;

/// All else reaches the daemon with each run, from the client that starts it.
const INHERITED: &[&str] = &["HOME", "PATH", "LANG", "LANGUAGE"];
const INHERITED_PREFIXES: &[&str] = &["LC_", "XDG_", "VANTAGE_"];

pub struct Program {
    path: PathBuf,
    /// In milliseconds since 1970.
    pub installed_at: i64,
}

impl Program {
    /// As it was when first asked: after an upgrade, Linux no longer gives a running program its path.
    pub fn this() -> Result<&'static Self, Problem> {
        static THIS: LazyLock<io::Result<Program>> = LazyLock::new(|| {
            let path = std::env::current_exe()?;
            // Archives and package managers set the time of modification to what they like, but not this one.
            let file = path.metadata()?;
            Ok(Program { path, installed_at: file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 })
        });
        THIS.as_ref().map_err(unable)
    }

    /// Starts a detached daemon and waits until it says that it is ready, or ends with why it is not.
    pub(super) fn start_daemon(&self) -> Result<(), Problem> {
        let mut daemon = self.command(["serve", "--detach"])?.stderr(Stdio::piped()).spawn().map_err(unable)?;
        let mut said = String::new();
        // A library may print a warning first.
        for line in daemon.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).lines()) {
            said = line.map_err(unable)?;
            if said.starts_with(vantage_server::READY) {
                return Ok(());
            } else if said.starts_with(PREFIX) {
                break;
            }
        }
        let status = daemon.wait().map_err(unable)?;
        match said.trim().strip_prefix(PREFIX) {
            Some(detail) => Err(ErrorCode::DaemonUnavailable.because(detail)),
            None => Err(unable(format!("it ended with {status}. {}", said.trim()))),
        }
    }

    pub(super) fn start_successor(&self) -> Result<(), Problem> {
        self.command(["start", "--when-idle"])?.stderr(Stdio::null()).spawn().map(drop).map_err(unable)
    }

    fn command(&self, arguments: [&str; 2]) -> Result<Command, Problem> {
        let inherited = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            INHERITED.contains(&&*name) || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        });
        let mut command = Command::new(&self.path);
        command.args(arguments).current_dir("/").env_clear().envs(inherited).stdin(Stdio::null()).stdout(Stdio::null());
        if let Some(home) = std::env::var_os("VANTAGE_HOME").filter(|home| !home.is_empty()) {
            command.env("VANTAGE_HOME", std::path::absolute(home).map_err(unable)?);
        }
        Ok(command)
    }
}
