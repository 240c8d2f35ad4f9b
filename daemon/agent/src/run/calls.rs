//! Runs the tool calls of one turn. Calls that only read run in parallel, and any other call runs alone. The results are
//! stored in the order of the calls.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use serde_json::Value;
use tokio::sync::Semaphore;
use tokio_util::task::AbortOnDropHandle;
use vantage_policy::Effect;
use vantage_protocol::{AssistantMessage, EntryBody, Event, RunResult, ToolCall, ToolResult, ToolStatus};

use super::{Halt, Progress, Run, budget};
use crate::conversation::Batch;
use crate::gate::{self, Authorized, Consent, Refused};
use crate::{Ending, Plan, ToolContext, ToolError, ToolOutput, images};

const PARALLEL_CALLS: usize = 8;

/// What the calls of a turn ask the run to do next.
#[derive(Default)]
pub(super) struct TurnOutcome {
    pub run_result: Option<RunResult>,
    pub summary_focus: Option<String>,
    halt: Option<Halt>,
    /// One call's result is stored without masking.
    is_approved_secret: bool,
}

/// A call that has been through the gate.
enum Step {
    Ready(Authorized),
    Refused { title: String, refused: Refused },
}

impl Run {
    /// Runs the calls in `message`. `room` is the number of bytes that the next request has left for results.
    pub(super) async fn run_calls(
        &self,
        message: &AssistantMessage,
        room: usize,
        progress: &mut Progress,
    ) -> Result<TurnOutcome, Halt> {
        let calls: Vec<&ToolCall> = message.calls().collect();
        let context = ToolContext { output_limit: budget::output_limit(room, calls.len()), ..self.context.clone() };
        let slots =
            Arc::new(Semaphore::new(PARALLEL_CALLS.max(context.run_context.settings.tasks.parallel.get().into())));
        let mut outcome = TurnOutcome::default();
        let mut failed = HashSet::new();
        let mut succeeded = HashSet::new();
        let mut touched = Vec::new();
        let mut rest = &calls[..];
        while !rest.is_empty() {
            let mut steps = self.next_group(rest, &context).await?;
            let group = rest.split_off(..steps.len()).unwrap_or_default();
            self.announce(group, &mut steps).await?;
            let runs_alone = steps.iter().any(Step::runs_alone);
            let last_step_id = if runs_alone { self.last_step_id().await } else { None };
            for step in &steps {
                match step {
                    Step::Ready(ready) => touched.extend(ready.accesses.iter().map(|access| access.real.clone())),
                    Step::Refused { refused, .. } if refused.ends_run => outcome.halt = Some(Halt::Declined),
                    Step::Refused { .. } => {}
                }
            }

            // Each call is a task, so that a call that holds a lock goes on while an earlier result is committed.
            let work = group
                .iter()
                .zip(steps)
                .map(|(call, step)| perform(ToolCall::clone(call), step, slots.clone(), context.waited_ms.clone()));
            let tasks: Vec<_> = work.map(|work| AbortOnDropHandle::new(tokio::spawn(work))).collect();
            for (index, (call, mut task)) in group.iter().zip(tasks).enumerate() {
                // A cancel keeps the results that are ready.
                let finished = match runs_alone || task.is_finished() {
                    true => Some(task.await),
                    false => self.context.cancel.run_until_cancelled(&mut task).await,
                };
                let (mut result, requested) = match finished {
                    Some(joined) => joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())),
                    None => (stopped(call), TurnOutcome::default()),
                };
                let is_approved_secret = requested.is_approved_secret;
                outcome.merge(requested);
                if result.status == ToolStatus::Failed && self.context.cancel.is_cancelled() {
                    result.status = ToolStatus::Cancelled;
                }
                if result.status == ToolStatus::Ok {
                    succeeded.insert(&call.name);
                } else {
                    failed.insert(&call.name);
                }
                result.changes = self.changes_of_call(&call.id, last_step_id).await;
                self.counters.add_call();
                progress.record(call, &mut result);
                if rest.is_empty() && index + 1 == group.len() {
                    result.text += &self.context.new_diagnostics().await;
                    result.text.extend(self.notes().await?.map(|notes| format!("\n\n{notes}")));
                }
                let entry = EntryBody::Tool(result);
                let add = |batch: &mut Batch<'_>| match is_approved_secret {
                    true => batch.unmasked_entry(entry),
                    false => batch.entry(entry),
                };
                self.context.commit(add).await?;
            }
            self.context.check_cancel()?;
            outcome.halt.take().map_or(Ok(()), Err)?;
        }
        // An accepted submission does not end the run while the model must still correct another one of the same turn.
        if !failed.is_disjoint(&succeeded) {
            outcome.run_result = None;
        }
        self.send_new_instructions(&touched).await?;
        self.touched.lock().extend(touched);
        progress.end_turn()?;
        Ok(outcome)
    }

    /// Takes the calls that can run together through the gate. That is the first call, and if it only reads, the calls
    /// after it that only read and need no approval. The calls after those are planned later, since their files may change.
    async fn next_group(&self, calls: &[&ToolCall], context: &ToolContext) -> Result<Vec<Step>, Halt> {
        let mut steps = Vec::new();
        for call in calls {
            let context = ToolContext { call: call.id.clone(), ..context.clone() };
            let step = match self.plan(call, &context) {
                Ok(plan) if !steps.is_empty() && (plan.effect != Effect::Read || gate::may_ask(&context, &plan)) => {
                    break;
                }
                Ok(plan) => {
                    let title = plan.title.clone();
                    let consent = match self.spec.ending {
                        Ending::Call { .. } => Consent::UsersOwn(&context),
                        _ => Consent::Ask(&context),
                    };
                    match gate::authorize(&context.run_context, plan, consent).await? {
                        Ok(authorized) => Step::Ready(authorized),
                        Err(refused) => Step::Refused { title, refused },
                    }
                }
                Err(ToolError(text)) => {
                    Step::Refused { title: call.name.clone(), refused: Refused::new(ToolStatus::Failed, text) }
                }
            };
            let is_last = step.runs_alone() || matches!(&step, Step::Refused { refused, .. } if refused.ends_run);
            steps.push(step);
            if is_last {
                break;
            }
        }
        Ok(steps)
    }

    fn plan(&self, call: &ToolCall, context: &ToolContext) -> Result<Plan, ToolError> {
        if let Some(cause) = &call.invalid {
            return Err(ToolError(format!("Not run: {cause}")));
        }
        let tool = context.find_tool(&call.name).ok_or_else(|| {
            let offered: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
            ToolError(format!("There is no tool `{}` here. The tools are: {}.", call.name, offered.join(", ")))
        })?;
        tool.plan_as(&call.name, &call.arguments, context.clone())
    }

    /// Sends `tool.started` for each call that will run.
    async fn announce(&self, calls: &[&ToolCall], steps: &mut [Step]) -> Result<(), Halt> {
        let started = calls.iter().zip(steps).filter_map(|(call, step)| {
            let Step::Ready(Authorized { tool, title, .. }) = step else { return None };
            Some(Event::ToolStarted {
                run: self.id.clone(),
                call: call.id.clone(),
                name: tool.clone(),
                title: title.clone(),
            })
        });
        let started: Vec<_> = started.collect();
        self.context.check_cancel()?;
        self.report_calls(&started).await?;
        self.context.commit(|batch| started.into_iter().for_each(|event| batch.event(event))).await
    }
}

impl TurnOutcome {
    /// What a later call asks for replaces what an earlier call asked for.
    fn merge(&mut self, later: Self) {
        self.run_result = later.run_result.or(self.run_result.take());
        self.summary_focus = later.summary_focus.or(self.summary_focus.take());
        self.halt = later.halt.or(self.halt.take());
    }
}

impl Step {
    fn runs_alone(&self) -> bool {
        matches!(self, Self::Ready(ready) if ready.effect != Effect::Read)
    }
}

/// Returns the result for a call that did not finish because the run stopped.
pub fn stopped(call: &ToolCall) -> ToolResult {
    let first_argument = call.arguments.values().find_map(Value::as_str).unwrap_or_default();
    let text = "The run was stopped before this call gave a result. Check before you assume that it had no effect.";
    result(call, format!("{} {first_argument}", call.name), ToolStatus::Cancelled, text.into())
}

/// The result's duration leaves out the time that the call has waited for the user.
async fn perform(
    call: ToolCall,
    step: Step,
    slots: Arc<Semaphore>,
    waited_ms: Arc<AtomicU64>,
) -> (ToolResult, TurnOutcome) {
    let Authorized { tool, title, work, .. } = match step {
        Step::Ready(authorized) => authorized,
        Step::Refused { title, refused } => {
            return (result(&call, title, refused.status, refused.text), TurnOutcome::default());
        }
    };
    let _slot = slots.acquire().await;
    let began = Instant::now();
    let waited_before = waited_ms.load(Ordering::Relaxed);
    let ToolOutput { text, media, is_error, run_result, summary_focus, halt, is_approved_secret } =
        work.await.unwrap_or_else(|ToolError(text)| ToolOutput { is_error: true, ..text.into() });
    let (status, text) = if is_error { (ToolStatus::Failed, format!("Error: {text}")) } else { (ToolStatus::Ok, text) };
    let waited = waited_ms.load(Ordering::Relaxed) - waited_before;
    let duration_ms = (began.elapsed().as_millis() as u64).saturating_sub(waited);
    let result = ToolResult { name: tool, duration_ms, media, ..result(&call, title, status, text) };
    (images::fit_result(result).await, TurnOutcome { run_result, summary_focus, halt, is_approved_secret })
}

fn result(call: &ToolCall, title: String, status: ToolStatus, text: String) -> ToolResult {
    ToolResult {
        call: call.id.clone(),
        name: call.name.clone(),
        title,
        status,
        text,
        media: Vec::new(),
        duration_ms: 0,
        changes: None,
    }
}
