//! `job`: the output of a background command or of a long one, and stopping the former.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;

use super::state::Shells;
use super::supervise::{excerpt, plain};

/// How long a read waits for a job that has nothing new.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: usize,
    /// Read from this byte instead
    offset: Option<u64>,
    stop: Option<bool>,
}

pub fn tool(shells: Arc<Shells>) -> Tool {
    Tool::new("job", "Read the new output of a bash job, or stop it.", move |arguments, scope| {
        plan(arguments, &shells, scope)
    })
}

fn plan(Arguments { id, offset, stop }: Arguments, shells: &Shells, scope: Scope) -> Result<Plan, ToolError> {
    let (shell, stop) = (shells.of(scope.session()), stop == Some(true));
    Ok(Plan::new(format!("{} job {id}", if stop { "stop" } else { "read" }), Effect::Read, async move {
        let job = shell.lock().jobs.get(&id).map(|job| (job.process.clone(), job.read, job.started));
        let (process, read, started) = job.ok_or_else(|| {
            ToolError(format!("there is no job {id}. Jobs end with the daemon, and only the latest are kept"))
        })?;
        if stop {
            process.kill().await;
        } else if offset.is_none() {
            tokio::select! {
                () = process.output.grown_past(read) => {}
                _ = tokio::time::timeout(PATIENCE, process.wait()) => {}
            }
        }
        let (state, length) = (
            process.exit_code().map_or_else(
                || format!("has been running for {} s", started.elapsed().as_secs()),
                |code| format!("has ended with exit code {code}"),
            ),
            process.output.length(),
        );
        let Some(start) = offset else {
            shell.lock().jobs.entry(id).and_modify(|job| job.read = length);
            return Ok(format!("Job {id} {state}.\n{}", excerpt(&process, read, scope.output_limit, Some(id))));
        };
        let end = start.saturating_add(scope.output_limit as u64);
        let text = process
            .output
            .text(start..end)
            .ok_or_else(|| ToolError("only the first and the last 16 MiB of output are kept".into()))?;
        Ok(plain(&text)
            + &if end < length {
                format!("\n[For more, call with offset={end}. There are {length} bytes.]")
            } else {
                String::new()
            })
    }))
}
