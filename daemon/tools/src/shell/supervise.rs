//! Waits for a tool's process, and shortens its output for the model.

use std::convert::Infallible;
use std::time::Duration;

use tokio::time::sleep;
use vantage_agent::ToolContext;
use vantage_workspace::process::Process;

const DEFAULT_SECONDS: f64 = 120.0;
pub const MAX_SECONDS: f64 = 3600.0;
const SHOWN_BYTES: u64 = 2000;
const SHOW_EVERY: Duration = Duration::from_millis(50);
/// Longer output is cut to its start and its end, which are usually the most useful parts.
const EXCERPT_BYTES: usize = 16_000;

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

pub fn is_cut(process: &Process, limit: usize) -> bool {
    process.output.length() > limit.min(EXCERPT_BYTES) as u64
}

/// Returns the output from byte `start` on, or its head and tail if that is too much. `job` is where the rest can be
/// read.
pub fn excerpt(process: &Process, start: u64, limit: usize, job: Option<usize>) -> String {
    let end = process.output.length();
    let limit = limit.min(EXCERPT_BYTES) as u64;
    let text = |range| plain(&process.output.text(range).unwrap_or_default());
    if end - start <= limit {
        return text(start..end);
    }
    let head_end = start + limit / 3;
    let tail_start = end - limit * 2 / 3;
    let rest = job.map(|id| format!(" For them, call job with id={id} and offset={head_end}.")).unwrap_or_default();
    format!("{}\n[{} bytes left out.{rest}]\n{}", text(start..head_end), tail_start - head_end, text(tail_start..end))
}

/// Removes colours, and keeps only the last state of a line that was redrawn.
pub fn plain(text: &str) -> String {
    let text = console::strip_ansi_codes(text);
    text.split('\n')
        .map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default())
        .collect::<Vec<_>>()
        .join("\n")
}
