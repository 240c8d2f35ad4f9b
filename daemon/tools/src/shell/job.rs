//! `job`: reads the output of a background command or of a long one, waits for a command, or stops it.

use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::Effect;
use vantage_workspace::process::Process;

use super::excerpt::{excerpt, part};
use super::jobs::Job;
use super::sandbox::explain;
use super::state::{Shell, Shells};
use super::supervise::{MAX_SECONDS, show_output};

/// How long a call with no `wait` waits for new output.
const WAIT_FOR_OUTPUT: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: usize,
    /// Seconds to wait for it to end
    wait: Option<f64>,
    /// Read from this byte instead
    offset: Option<u64>,
    stop: Option<bool>,
}

pub fn tool(shells: Arc<Shells>) -> Tool {
    Tool::new(
        "job",
        "Read the new output of a bash job, or stop it. You are told when one ends.",
        move |arguments: Arguments, context| {
            let verb = match arguments {
                Arguments { stop: Some(true), .. } => "stop",
                Arguments { wait: Some(seconds), .. } if seconds > 0.0 => "wait for",
                _ => "read",
            };
            let title = format!("{verb} job {}", arguments.id);
            Ok(Plan::new(title, Effect::Read, run(arguments, shells.of(&context.author.session), context)))
        },
    )
}

async fn run(arguments: Arguments, shell: Arc<Mutex<Shell>>, context: ToolContext) -> Result<String, ToolError> {
    let Arguments { id, wait, offset, stop } = arguments;
    let job = shell.lock().jobs.by_id.get(&id).cloned();
    let Job { process, read, started_at, explainer, .. } = job.ok_or_else(|| {
        ToolError(format!("there is no job {id}. Jobs end with the daemon, and only the latest are kept"))
    })?;
    if stop == Some(true) {
        let kill = shell.lock().jobs.by_id.get_mut(&id).map(Job::stop);
        OptionFuture::from(kill).await;
    } else if let Some(seconds) = wait {
        tokio::select! {
            _ = tokio::time::timeout(Duration::from_secs_f64(seconds.clamp(0.0, MAX_SECONDS)), process.wait()) => {}
            () = context.cancel.cancelled() => return Err(ToolError(format!("the run was cancelled. Job {id} goes on"))),
            never = show_output(&process, &context) => match never {},
        }
    } else if offset.is_none() {
        tokio::select! {
            () = process.output.grown_past(read) => {}
            _ = tokio::time::timeout(WAIT_FOR_OUTPUT, process.wait()) => {}
        }
    }
    let exit_code = process.exit_code();
    let state = match exit_code {
        Some(code) => format!("Job {id} has ended with exit code {code}.\n"),
        None => format!("Job {id} has been running for {} s.\n", Timestamp::now().duration_since(started_at).as_secs()),
    };
    let tells_state = offset.is_none() || wait.is_some() || stop == Some(true);
    shell.lock().jobs.by_id.entry(id).and_modify(|job| job.is_end_known |= tells_state && exit_code.is_some());
    if let Some(start) = offset {
        let state = if tells_state { state } else { String::new() };
        return Ok(state + &page(&process, start, &context).await?);
    }
    shell.lock().jobs.by_id.entry(id).and_modify(|job| job.read = process.output.length());
    let output = excerpt(&process, read, Some(id), &context).await;
    let has_failed = stop != Some(true) && process.exit_code().is_some_and(|code| code != 0);
    Ok(state + &output + &explain(explainer, &output, has_failed).await)
}

/// Returns as much of the output as the model has room for, from byte `start` on.
async fn page(process: &Arc<Process>, start: u64, context: &ToolContext) -> Result<String, ToolError> {
    let end = start.saturating_add(context.output_limit as u64);
    let length = process.output.length();
    let text = part(process, start..end, context).await;
    let mut text = text.ok_or_else(|| ToolError("only the first and the last 16 MiB of output are kept".into()))?;
    if end < length {
        text += &format!("\n[For more, call with offset={end}. There are {length} bytes.]");
    }
    Ok(text)
}
