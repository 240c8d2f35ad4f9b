//! Finds this program's own file, and starts daemons from it.

use std::fmt::Display;
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use vantage_protocol::{ErrorCode, Problem, READY};

use crate::MESSAGE_PREFIX;

/// The variables that the daemon inherits. It gets all others with each run, from the client that starts the run.
const INHERITED: &[&str] = &["HOME", "PATH", "LANG", "LANGUAGE"];
const INHERITED_PREFIXES: &[&str] = &["LC_", "XDG_", "VANTAGE_"];

pub struct Program {
    path: PathBuf,
    /// When the file was installed, in milliseconds since the Unix epoch.
    pub installed_at: i64,
}

impl Program {
    /// Returns this program. The result is cached, because Linux no longer reports a running program's path after an
    /// upgrade.
    pub fn this() -> Result<&'static Self, Problem> {
        static THIS: LazyLock<io::Result<Program>> = LazyLock::new(|| {
            let path = std::env::current_exe()?;
            // Use the change time, because archives and package managers set the modification time to any value.
            let file = path.metadata()?;
            Ok(Program { path, installed_at: file.ctime() * 1000 + file.ctime_nsec() / 1_000_000 })
        });
        THIS.as_ref().map_err(cannot_start)
    }

    /// Starts a detached daemon and waits until it is ready. If it exits instead, returns the error that it printed.
    pub(super) fn start_daemon(&self) -> Result<(), Problem> {
        let mut daemon = self.command(["serve", "--detach"])?.stderr(Stdio::piped()).spawn().map_err(cannot_start)?;
        let mut last_line = String::new();
        // A library may print a warning first.
        for line in daemon.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).lines()) {
            last_line = line.map_err(cannot_start)?;
            if last_line.starts_with(READY) {
                return Ok(());
            } else if last_line.starts_with(MESSAGE_PREFIX) {
                break;
            }
        }
        let status = daemon.wait().map_err(cannot_start)?;
        match last_line.trim().strip_prefix(MESSAGE_PREFIX) {
            Some(detail) => Err(ErrorCode::DaemonUnavailable.because(detail)),
            None => Err(cannot_start(format!("it ended with {status}. {}", last_line.trim()))),
        }
    }

    pub(super) fn start_successor(&self) -> Result<(), Problem> {
        self.command(["start", "--when-idle"])?.stderr(Stdio::null()).spawn().map(drop).map_err(cannot_start)
    }

    fn command(&self, arguments: [&str; 2]) -> Result<Command, Problem> {
        let inherited = std::env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            INHERITED.contains(&&*name) || INHERITED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        });
        let mut command = Command::new(&self.path);
        command.args(arguments).current_dir("/").env_clear().envs(inherited).stdin(Stdio::null()).stdout(Stdio::null());
        command.envs([vantage_protocol::ALLOCATOR_SETTING]);
        if let Some(home) = std::env::var_os("VANTAGE_HOME").filter(|home| !home.is_empty()) {
            command.env("VANTAGE_HOME", std::path::absolute(home).map_err(cannot_start)?);
        }
        Ok(command)
    }
}

pub(super) fn cannot_start(cause: impl Display) -> Problem {
    ErrorCode::DaemonUnavailable.because(format!("The daemon cannot start: {cause}"))
}
