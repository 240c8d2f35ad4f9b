//! The commands that start, stop and inspect the daemon.

use std::process::ExitCode;

use vantage_config::Paths;
use vantage_protocol::{Check, Checked, DaemonProgram, Env, ErrorCode, Health, Problem};
use vantage_server::Listen;

use crate::client::{Client, fetch};
use crate::launch::{self, Program};
use crate::terminal::{print_line, print_stderr};

/// The exit code when there is no daemon or no model. `systemctl status` uses it for a stopped service.
const EXIT_NOT_AVAILABLE: u8 = 3;

pub async fn serve(paths: Paths, detached: bool, listen: Option<Listen>) -> Result<ExitCode, Problem> {
    let program = DaemonProgram { installed_at: Program::this()?.installed_at, detached };
    if detached {
        let _ = rustix::process::setsid();
    }
    vantage_server::serve(paths, program, listen).await.map(|()| ExitCode::SUCCESS)
}

pub async fn start_when_idle(paths: &Paths) -> Result<ExitCode, Problem> {
    let _ = rustix::process::setsid();
    launch::replace_when_idle(paths).await.map(|()| ExitCode::SUCCESS)
}

pub async fn start(paths: &Paths) -> Result<ExitCode, Problem> {
    launch::connect(paths).await?;
    print_line(&paths.socket().to_string_lossy());
    Ok(ExitCode::SUCCESS)
}

pub async fn status(paths: &Paths) -> Result<ExitCode, Problem> {
    let Some((_, Health { version, protocol, pid, active_runs, .. })) = launch::find(paths).await? else {
        print_line("The daemon is not running.");
        return Ok(EXIT_NOT_AVAILABLE.into());
    };
    print_line(&format!("The daemon is running: version {version}, protocol {protocol}, pid {pid}."));
    print_line(&format!("active runs: {active_runs}"));
    for (name, path) in [("socket", paths.socket()), ("config", paths.config_file()), ("database", paths.database())] {
        print_line(&format!("{name}: {}", path.display()));
    }
    print_line(&format!("logs: {}", paths.logs.display()));
    Ok(ExitCode::SUCCESS)
}

pub async fn stop(paths: &Paths) -> Result<ExitCode, Problem> {
    match launch::find(paths).await? {
        Some((client, _)) => launch::stop(&client, paths, false).await?,
        None => print_line("The daemon is not running."),
    }
    Ok(ExitCode::SUCCESS)
}

pub fn check_request() -> Check {
    Check { workspace: std::env::current_dir().ok(), env: Some(Env::current()), ..Check::default() }
}

/// Asks the daemon what a run would use in this folder and this environment.
pub async fn check_here(client: &Client) -> Result<Checked, Problem> {
    fetch(client.post("/v1/check", &check_request())).await
}

pub async fn check(paths: &Paths) -> Result<ExitCode, Problem> {
    match check_here(&launch::connect(paths).await?).await? {
        Checked { problem: Some(problem), .. } if problem.code == ErrorCode::NoModel => {
            print_stderr(&problem.detail);
            Ok(EXIT_NOT_AVAILABLE.into())
        }
        Checked { problem: Some(problem), .. } => Err(problem),
        Checked { model, .. } => {
            print_line(&model.unwrap_or_default());
            Ok(ExitCode::SUCCESS)
        }
    }
}
