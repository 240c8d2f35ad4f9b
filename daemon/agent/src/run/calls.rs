//! The tool calls of one turn: planned, judged by the gate, run side by side, and answered in order.

use std::time::Instant;

use futures::{StreamExt, stream};
use vantage_policy::{Request, Verdict};
use vantage_protocol::{AssistantMessage, EntryBody, Event, ToolCall, ToolResult, ToolStatus};

use super::{Halt, Progress, Run, budget};
use crate::{Plan, Scope};

const AT_ONCE: usize = 8;

impl Run {
    /// `room` is how many bytes the request has left.
    pub(super) async fn run_calls(
        &self,
        message: &AssistantMessage,
        room: usize,
        progress: &mut Progress,
    ) -> Result<(), Halt> {
        let calls: Vec<&ToolCall> = message.calls().collect();
        let scope = Scope { output_limit: budget::output_limit(room, calls.len()), ..self.brief.scope.clone() };
        let plans: Vec<_> = calls.iter().map(|call| self.plan(call, scope.clone())).collect();
        let started = calls.iter().zip(&plans).filter_map(|(call, plan)| {
            let (run, name, title) = (self.id.clone(), call.name.clone(), plan.as_ref().ok()?.title.clone());
            Some(Event::ToolStarted { run, call: call.id.clone(), name, title })
        });
        let started: Vec<_> = started.collect();
        self.commit(|batch| started.into_iter().for_each(|event| batch.event(event))).await?;

        let work: Vec<_> = calls.iter().zip(plans).map(|(call, plan)| perform(call, plan)).collect();
        let mut results = stream::iter(work).buffered(AT_ONCE);
        for call in calls {
            let Some(mut result) = self.cancellable(results.next()).await? else { break };
            progress.review(call, &mut result);
            self.commit(|batch| batch.entry(EntryBody::Tool(result))).await?;
        }
        Ok(progress.end_turn()?)
    }

    /// The call's plan if it may run, and otherwise its result.
    fn plan(&self, call: &ToolCall, scope: Scope) -> Result<Plan, Box<ToolResult>> {
        let failed = |text: String| Box::new(result(call, &call.name, ToolStatus::Failed, text));
        if let Some(cause) = &call.invalid {
            return Err(failed(format!("Not run: {cause}")));
        }
        let Some(tool) = self.brief.tools.iter().find(|tool| tool.spec.name == call.name) else {
            let offered: Vec<_> = self.specs.iter().map(|spec| &*spec.name).collect();
            return Err(failed(format!(
                "There is no tool `{}` here. The tools are: {}.",
                call.name,
                offered.join(", ")
            )));
        };
        let plan = (tool.plan)(&call.arguments, scope).map_err(|error| failed(error.0))?;
        let request = Request { tool: &call.name, arguments: &call.arguments, accesses: &plan.accesses };
        let cause = match self.brief.scope.gate.judge(&request) {
            Verdict::Allow => return Ok(plan),
            Verdict::Ask(concern) => concern.to_string(),
            Verdict::Deny(rule) => format!("the rule {rule} denies it"),
        };
        Err(Box::new(result(call, &plan.title, ToolStatus::Denied, format!("Refused: {cause}."))))
    }
}

async fn perform(call: &ToolCall, plan: Result<Plan, Box<ToolResult>>) -> ToolResult {
    let Plan { title, work, .. } = match plan {
        Ok(plan) => plan,
        Err(refusal) => return *refusal,
    };
    let began = Instant::now();
    let (status, text) = match work.await {
        Ok(text) => (ToolStatus::Ok, text),
        Err(error) => (ToolStatus::Failed, format!("Error: {}", error.0)),
    };
    ToolResult { duration_ms: began.elapsed().as_millis() as u64, ..result(call, &title, status, text) }
}

pub fn result(call: &ToolCall, title: &str, status: ToolStatus, text: String) -> ToolResult {
    ToolResult { call: call.id.clone(), name: call.name.clone(), title: title.into(), status, text, duration_ms: 0 }
}
