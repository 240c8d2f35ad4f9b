//! The tool calls of one turn. Those that only read run side by side, any other runs alone, and all are answered in order.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use vantage_policy::{Concern, Effect, Verdict};
use vantage_protocol::{AssistantMessage, EntryBody, Event, ToolCall, ToolResult, ToolStatus};

use super::permission::{Called, Refusal};
use super::{Halt, Progress, Run, budget};
use crate::{Plan, Scope, ToolError, images};

const AT_ONCE: usize = 8;

enum Step {
    Ready(Plan),
    Asks(Plan, Concern),
    /// With the call's title.
    Refused(String, Refusal),
}

impl Step {
    fn goes_alone(&self) -> bool {
        matches!(self, Self::Asks(..)) || matches!(self, Self::Ready(plan) if plan.effect != Effect::Read)
    }
}

impl Run {
    /// `room` is how many bytes the request has left.
    pub(super) async fn run_calls(
        &self,
        message: &AssistantMessage,
        room: usize,
        progress: &mut Progress,
    ) -> Result<(), Halt> {
        let calls: Vec<&ToolCall> = message.calls().collect();
        let scope = Scope { output_limit: budget::output_limit(room, calls.len()), ..self.scope.clone() };
        let (mut rest, mut failed, mut succeeded) = (&calls[..], HashSet::new(), HashSet::new());
        let at_once = AT_ONCE.max(self.brief.around.settings.tasks.parallel.get().into());
        let (turns, mut touched) = (Arc::new(Semaphore::new(at_once)), Vec::new());
        while let [first, others @ ..] = rest {
            // A call is planned only when those that may change its files are done.
            let mut steps = vec![self.authorize(first, self.plan(first, &scope)).await?];
            let (alone, ends_run) =
                (steps[0].goes_alone(), matches!(&steps[0], Step::Refused(_, refusal) if refusal.ends_run));
            if !alone && !ends_run {
                steps.extend(others.iter().map(|call| self.plan(call, &scope)).take_while(|step| !step.goes_alone()));
            }
            let group = rest.split_off(..steps.len()).unwrap_or_default();
            self.announce(group, &mut steps).await?;
            let plans = steps.iter().filter_map(|step| if let Step::Ready(plan) = step { Some(plan) } else { None });
            touched.extend(plans.flat_map(|plan| &plan.accesses).map(|access| access.real.clone()));

            // Each is a task, so that one that holds a lock goes on while an earlier one's result is committed.
            let work = group.iter().zip(steps).map(|(call, step)| perform(ToolCall::clone(call), step, turns.clone()));
            let work: Vec<_> = work.map(|work| AbortOnDropHandle::new(tokio::spawn(work))).collect();
            for (index, (call, mut work)) in group.iter().zip(work).enumerate() {
                // A cancel does not cost a result that is there already.
                let outcome = match alone || work.is_finished() {
                    true => Some(work.await),
                    false => self.scope.cancel.run_until_cancelled(&mut work).await,
                };
                let resumed = |error: JoinError| std::panic::resume_unwind(error.into_panic());
                let mut result = outcome.map_or_else(|| stopped(call), |outcome| outcome.unwrap_or_else(resumed));
                if result.status == ToolStatus::Failed && self.scope.cancel.is_cancelled() {
                    result.status = ToolStatus::Cancelled;
                }
                if result.status == ToolStatus::Ok { &mut succeeded } else { &mut failed }.insert(&call.name);
                progress.review(call, &mut result);
                if rest.is_empty() && index + 1 == group.len() {
                    result.text.extend(self.notes().await?.map(|notes| format!("\n\n{notes}")));
                }
                self.scope.commit(|batch| batch.entry(EntryBody::Tool(result))).await?;
            }
            self.scope.check_cancel()?;
            self.scope.fault.lock().take().map_or(Ok(()), Err)?;
            if ends_run {
                return Err(Halt::Declined);
            }
        }
        // A submission that was taken does not end the run while another of the same turn has yet to be corrected.
        if !failed.is_disjoint(&succeeded) {
            self.scope.delivered.lock().take();
        }
        self.brief_on(&touched).await?;
        self.touched.lock().extend(touched);
        Ok(progress.end_turn()?)
    }

    fn plan(&self, call: &ToolCall, scope: &Scope) -> Step {
        let failed = |text: String| {
            Step::Refused(call.name.clone(), Refusal { status: ToolStatus::Failed, text, ends_run: false })
        };
        if let Some(cause) = &call.invalid {
            return failed(format!("Not run: {cause}"));
        }
        let Some(tool) = self.scope.find_tool(&call.name) else {
            let offered: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
            return failed(format!("There is no tool `{}` here. The tools are: {}.", call.name, offered.join(", ")));
        };
        match tool.plan_as(&call.name, &call.arguments, Scope { call: call.id.clone(), ..scope.clone() }) {
            Err(ToolError(text)) => failed(text),
            Ok(plan) => match self.scope.judge(called(call), &plan) {
                Verdict::Allow => Step::Ready(plan),
                Verdict::Ask(concern) => Step::Asks(plan, concern),
                Verdict::Deny(cause) => Step::Refused(plan.title, Refusal::denied(&cause)),
            },
        }
    }

    async fn authorize(&self, call: &ToolCall, step: Step) -> Result<Step, Halt> {
        let Step::Asks(mut plan, concern) = step else { return Ok(step) };
        let scope = Scope { call: call.id.clone(), ..self.scope.clone() };
        Ok(match scope.ask(called(call), &mut plan, concern).await? {
            Some(refusal) => Step::Refused(plan.title, refusal),
            None => Step::Ready(plan),
        })
    }

    async fn announce(&self, calls: &[&ToolCall], steps: &mut [Step]) -> Result<(), Halt> {
        let started = calls.iter().zip(steps).filter_map(|(call, step)| {
            let Step::Ready(plan) = step else { return None };
            Some(Event::ToolStarted {
                run: self.id.clone(),
                call: call.id.clone(),
                name: plan.tool_name(&call.name),
                title: plan.title.clone(),
            })
        });
        let started: Vec<_> = started.collect();
        self.scope.check_cancel()?;
        self.report_calls(&started).await?;
        self.scope.commit(|batch| started.into_iter().for_each(|event| batch.event(event))).await
    }
}

fn called(call: &ToolCall) -> Called<'_> {
    Called { tool: &call.name, arguments: &call.arguments }
}

async fn perform(mut call: ToolCall, step: Step, turns: Arc<Semaphore>) -> ToolResult {
    let _turn = turns.acquire().await;
    let began = Instant::now();
    let mut media = Vec::new();
    let (title, outcome) = match step {
        Step::Ready(plan) => {
            call.name = plan.tool_name(&call.name);
            let outcome = plan.work.await.map_err(Refusal::failed);
            media.append(&mut plan.media.lock());
            (plan.title, outcome)
        }
        Step::Asks(plan, concern) => (plan.title, Err(Refusal::denied(&concern.to_string()))),
        Step::Refused(title, refusal) => (title, Err(refusal)),
    };
    let (status, text) = outcome.map_or_else(|refusal| (refusal.status, refusal.text), |text| (ToolStatus::Ok, text));
    let duration_ms = began.elapsed().as_millis() as u64;
    images::fit_result(ToolResult { duration_ms, media, ..result(&call, &title, status, text) }).await
}

pub fn result(call: &ToolCall, title: &str, status: ToolStatus, text: String) -> ToolResult {
    ToolResult {
        call: call.id.clone(),
        name: call.name.clone(),
        title: title.into(),
        status,
        text,
        media: Vec::new(),
        duration_ms: 0,
    }
}

pub fn stopped(call: &ToolCall) -> ToolResult {
    let title =
        format!("{} {}", call.name, call.arguments.values().find_map(|value| value.as_str()).unwrap_or_default());
    let text = "The run was stopped before this call gave a result. Check before you assume that it had no effect.";
    result(call, &title, ToolStatus::Cancelled, text.into())
}
