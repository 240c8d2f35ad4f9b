//! Runs the command that makes a new worktree ready.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};
use vantage_secrets::Check;
use vantage_workspace::blocking;
use vantage_workspace::git::worktree::origin_of;
use vantage_workspace::process::{Launch, Process, find_program};

use crate::{Agent, child_env};

const READ_OUTPUT_BYTES: u64 = 8 << 20;
const SHOWN_LINES: usize = 15;
const LINE_BYTES: usize = 300;

/// Returns whether there is a command. The settings have a project's command only if the user trusts the project.
pub async fn run(agent: &Arc<Agent>, worktree: &Path, settings: &Settings, env: &Env) -> Result<bool, Problem> {
    let Some(line) = settings.worktrees.setup.as_deref().filter(|line| !line.trim().is_empty()) else {
        return Ok(false);
    };
    let failed = |cause: String| ErrorCode::Conflict.because(format!("The command of `worktrees.setup` {cause}"));
    let mut variables = child_env(env, settings);
    variables.extend(origin_of(worktree).map(|origin| ("VANTAGE_ORIGIN".into(), origin.to_string_lossy().into())));
    let bash = find_program("bash", &variables).ok_or_else(|| failed("needs bash, which is not on PATH.".into()))?;
    let arguments = vec![bash.into(), "--norc".into(), "-c".into(), line.into()];
    let process =
        Process::start(Launch { arguments, folder: worktree, env: &variables, input: "", side_channel: None })
            .map_err(|error| failed(format!("cannot be started: {error}.")))?;
    let seconds = settings.worktrees.setup_timeout;
    let waiting = async { Ok(tokio::time::timeout(Duration::from_secs(seconds), process.wait()).await) };
    let outcome = agent.lifecycle.unless_stopping(waiting).await;
    process.kill().await;
    let ending = match outcome? {
        Ok(0) => return Ok(true),
        Ok(code) => format!("exited with {code}"),
        Err(_) => format!("took more than `worktrees.setup_timeout`, which is {seconds} s"),
    };
    agent.secrets.refresh(Some(worktree), env, Check::Full).await;
    let filter = agent.secrets.filter().clone();
    let output = blocking(move || {
        let output = process.output.text(0..READ_OUTPUT_BYTES).unwrap_or_default();
        let masked = filter.mask(&output);
        let lines: Vec<_> = masked.lines().map(|line| &line[..line.floor_char_boundary(LINE_BYTES)]).collect();
        lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n")
    });
    Err(failed(format!("{ending}, so the worktree was removed again.\n{}", output.await).trim_end().into()))
}
