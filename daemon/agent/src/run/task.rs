//! Sub-agents: delegated runs that have some of their parent's tools, and whose progress the user can watch.

use std::sync::Arc;

use parking_lot::Mutex;
use vantage_config::Options;
use vantage_protocol::{ApprovalMode, ErrorCode, Event, Problem, Runtime, SessionKind, Task};

use super::delegate::answer_text;
use super::{Halt, Run, RunSpec};
use crate::{Definition, RunContext, ToolContext, ToolOutput};

pub struct SubAgentTask {
    pub agent: String,
    pub system: String,
    pub prompt: String,
    /// Of these, it gets the ones that its parent has.
    pub tools: Vec<String>,
    /// Without it, `fast_model`, or else the parent's.
    pub model: Option<String>,
    /// It asks as in the `ask` mode, whatever the parent's is.
    pub asks: bool,
}

impl ToolContext {
    /// Waits for a free slot, and gives the sub-agent's last message. To drop it is to cancel it.
    pub async fn run_sub_agent(
        &self,
        SubAgentTask { agent, system, prompt, mut tools, model, asks }: SubAgentTask,
    ) -> Result<ToolOutput, Problem> {
        let _slot = self.task_slots.acquire().await;
        // A cancel frees slots too.
        if self.cancel.is_cancelled() {
            return Err(ErrorCode::Conflict.because("Cancelled."));
        }
        let run_context = match (&model, &self.run_context.settings.fast_model) {
            (Some(named), _) => self.sub_agent_context(named).await?,
            (None, Some(fast)) => self.or_own_model(self.sub_agent_context(fast).await)?,
            (None, None) => self.run_context.clone(),
        };
        tools.retain(|name| self.offers(name));
        let definition = Definition {
            tools,
            instructions: self.instructions.to_vec(),
            ..Definition::new(system, SessionKind::Side)
        };
        let spec = RunSpec::new("task", prompt, definition, Runtime::Agent, run_context);
        let spec = spec.map(|spec| RunSpec { mode: asks.then_some(ApprovalMode::Ask), ..spec });
        let watched = |run: &mut Run| {
            let (session, title) = (run.conversation.id.clone(), run.context.title.clone());
            run.task = Some(Mutex::new(Task {
                session,
                agent,
                title,
                status: None,
                calls: 0,
                doing: String::new(),
                cost: None,
            }));
        };
        match self.start_child(spec, watched).await {
            // The user denied one of the sub-agent's calls without a reason, which stops its parent too.
            Err(Halt::Declined) => {
                let text = Problem::from(Halt::Declined).detail;
                Ok(ToolOutput { is_error: true, halt: Some(Halt::Declined), ..text.into() })
            }
            outcome => answer_text(outcome?).map(ToolOutput::from),
        }
    }

    /// What a sub-agent finds goes on to its parent's provider, so it may see no more than that one may.
    async fn sub_agent_context(&self, model: &str) -> Result<Arc<RunContext>, Problem> {
        let run_context =
            self.with_model(model, [self.run_context.settings.agent.options.clone(), Options::new()]).await?;
        if self.run_context.gate.privacy.is_stricter_than(run_context.model.provider(), self.workspace().root()) {
            let (own, parent) = (run_context.model_name(), self.run_context.model_name());
            return Err(ErrorCode::Forbidden
                .because(format!("`privacy` lets {own} see more than {parent}, which it would report to.")));
        }
        Ok(run_context)
    }
}

impl Run {
    pub(super) async fn report_calls(&self, started: &[Event]) -> Result<(), Halt> {
        let Some(Event::ToolStarted { title, .. }) = started.last() else { return Ok(()) };
        self.report(|task| (task.calls, task.doing) = (task.calls + started.len() as u32, title.clone())).await
    }

    /// Tells the parent's watchers, if this is a sub-agent.
    pub(super) async fn report(&self, change: impl FnOnce(&mut Task)) -> Result<(), Halt> {
        let Some((task, caller)) = self.task.as_ref().zip(self.caller.as_ref()) else { return Ok(()) };
        change(&mut task.lock());
        let event = Event::TaskUpdated { run: caller.run.clone(), task: task.lock().clone() };
        caller.commit(|batch| batch.event(event)).await
    }
}
