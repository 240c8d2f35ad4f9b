//! Waits for a tool's process, and shows its output to the user meanwhile.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;
use vantage_agent::ToolContext;
use vantage_workspace::process::Process;

const DEFAULT_SECONDS: f64 = 120.0;
pub const MAX_SECONDS: f64 = 3600.0;
const SHOWN_BYTES: u64 = 2000;
const SHOW_EVERY: Duration = Duration::from_millis(50);

/// Waits for the process while the user sees its output. Returns the exit code, or the reason why it was killed.
pub async fn supervise(process: &Process, seconds: Option<f64>, context: &ToolContext) -> Result<i32, String> {
    let seconds = seconds.filter(|seconds| *seconds > 0.0).unwrap_or(DEFAULT_SECONDS).min(MAX_SECONDS);
    let cause = tokio::select! {
        code = process.wait() => return Ok(code),
        () = sleep(Duration::from_secs_f64(seconds)) => format!("it was killed at its time limit of {seconds} s"),
        () = context.cancel.cancelled() => "it was killed, since the run was cancelled".into(),
        never = show_output(process, context) => match never {},
    };
    process.kill().await;
    Err(cause)
}

/// Shows the end of the process's output to the user as it grows.
pub async fn show_output(process: &Process, context: &ToolContext) -> Infallible {
    let mut shown = 0;
    loop {
        process.output.grown_past(shown).await;
        shown = process.output.length();
        context.show(plain(&process.output.text(shown.saturating_sub(SHOWN_BYTES)..shown).unwrap_or_default()));
        sleep(SHOW_EVERY).await;
    }
}

/// Removes colours, and keeps only the last state of a line that was redrawn.
pub fn plain(text: &str) -> String {
    let text = console::strip_ansi_codes(text);
    text.split('\n')
        .map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default())
        .collect::<Vec<_>>()
        .join("\n")
}
