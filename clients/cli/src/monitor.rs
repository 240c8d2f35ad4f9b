//! `vantage monitor`: prints the workspace's files as they change.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use futures::StreamExt;
use serde_json::json;
use vantage_config::Paths;
use vantage_protocol::{DiskChange, ErrorCode, MonitorEvent, Problem};

use crate::client::{current_folder, events};
use crate::launch;
use crate::terminal::one_line;
use crate::terminal::{print_stderr, sanitize};

#[derive(Args)]
pub struct Monitor {
    /// Print every event as a line of JSON
    #[arg(long)]
    json: bool,
}

impl Monitor {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let mut events = events(client.get("/v1/monitor").query(&[("workspace", current_folder()?)])).await?;
        while let Some(event) = events.next().await {
            let line =
                if self.json { Some(crate::json::escape_controls(&json!(event).to_string())) } else { describe(event) };
            // Stop when stdout is closed, as it is after `| head`.
            if line.is_some_and(|line| writeln!(io::stdout(), "{}", sanitize(&line)).is_err()) {
                return Ok(ExitCode::SUCCESS);
            }
        }
        Err(ErrorCode::DaemonUnavailable.because("The daemon went away. Run `vantage monitor` again."))
    }
}

/// Returns the line to print for a changed file. Other events are printed on stderr.
fn describe(event: MonitorEvent) -> Option<String> {
    print_stderr(&match event {
        MonitorEvent::Changed(DiskChange { status, path, line, .. }) => {
            return Some(one_line(&format!("{status} {path}:{line}")));
        }
        MonitorEvent::Ready { workspace } => format!("Watching {}. Ctrl-C stops.", workspace.display()),
        MonitorEvent::Flood { count } => format!("{count} files changed at once."),
        MonitorEvent::Polling { detail } | MonitorEvent::Warning { detail } => detail,
    });
    None
}
