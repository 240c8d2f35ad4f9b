//! Workflows: several prompts in one run, each of which may repeat until a command succeeds.

use std::sync::Arc;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::Map;
use vantage_agent::{Definition, ToolContext, ToolError, fenced};
use vantage_protocol::{Block, ErrorCode, Level, Problem, Step};

const DEFAULT_TRIES: u32 = 3;
const MAX_TRIES: u32 = 100;
/// An error of `bash` starts with one of these if the command ran. Any other error is a refusal, so trying again is useless.
const FAILURES: [&str; 2] = ["exit code", "it was killed at its time limit"];

struct Workflow {
    steps: Vec<Step>,
    /// The step that the model is working on, from 0, and which try that is, from 1.
    position: Mutex<(usize, u32)>,
}

pub fn check(steps: &[Step]) -> Result<(), String> {
    for (Step { prompt, until, limit, timeout }, number) in steps.iter().zip(1..) {
        let cause = match (until, limit) {
            _ if prompt.trim().is_empty() => "has no prompt".into(),
            (Some(command), _) if command.trim().is_empty() => "has no command in `until`".into(),
            (None, _) if limit.is_some() || timeout.is_some() => "has a `limit` or a `timeout`, but no `until`".into(),
            (_, Some(limit)) if !(1..=MAX_TRIES).contains(limit) => format!("needs a `limit` from 1 to {MAX_TRIES}"),
            _ => continue,
        };
        return Err(format!("step {number} {cause}"));
    }
    Ok(())
}

pub fn start(mut definition: Definition, steps: Vec<Step>) -> Definition {
    let Some(first) = steps.first() else { return definition };
    definition.context.push(Block::Context { label: Some(first.prompt.clone()), text: first.prompt.clone() });
    let workflow = Arc::new(Workflow { steps, position: Mutex::new((0, 1)) });
    Definition { follow_up: Some(Box::new(move |context| workflow.clone().next(context).boxed())), ..definition }
}

impl Workflow {
    async fn next(self: Arc<Self>, context: ToolContext) -> Result<Option<Vec<Block>>, Problem> {
        let (index, tries) = *self.position.lock();
        let Some(step) = self.steps.get(index) else { return Ok(None) };
        if let Some(command) = &step.until
            && let Some(output) = run_check(command, step.timeout, &context).await?
        {
            let limit = step.limit.unwrap_or(DEFAULT_TRIES);
            if tries >= limit {
                let detail = format!(
                    "The workflow stopped at step {}: `{command}` failed after try {limit} of {limit}, with {output}",
                    index + 1
                );
                return Err(ErrorCode::StepLimit.because(detail.trim_end()));
            }
            *self.position.lock() = (index, tries + 1);
            let label = Some(format!("`{command}` failed; try {} of {limit}", tries + 1));
            let text = format!("This is not done yet, since `{command}` failed:\n{}", fenced("", &output));
            return Ok(Some(vec![Block::Context { label, text }, Block::text(&step.prompt)]));
        }
        *self.position.lock() = (index + 1, 1);
        Ok(self.steps.get(index + 1).map(|step| vec![Block::text(&step.prompt)]))
    }
}

/// Runs the command through the `bash` tool. Returns its output if it failed.
async fn run_check(command: &str, timeout: Option<f64>, context: &ToolContext) -> Result<Option<String>, Problem> {
    let bash = context.run_context.tool("bash").expect("bash is built in");
    let mut arguments = Map::from_iter([("command".into(), command.into())]);
    arguments.extend(timeout.map(|seconds| ("timeout".into(), seconds.into())));
    match context.call(bash, &arguments).await {
        Ok(_) => context.notice(Level::Info, format!("`{command}` succeeded.")).await.map(|()| None),
        Err(ToolError(report)) if FAILURES.iter().any(|start| report.starts_with(start)) => Ok(Some(report)),
        Err(ToolError(cause)) => {
            Err(ErrorCode::Forbidden.because(format!("The workflow stopped, since `{command}` was not run. {cause}")))
        }
    }
}
