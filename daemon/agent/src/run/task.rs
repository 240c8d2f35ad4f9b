//! Sub-agents: delegated runs that have some of their parent's tools, and whose progress the user can watch.

use std::sync::Arc;

use parking_lot::Mutex;
use vantage_config::Options;
use vantage_protocol::{ApprovalMode, ErrorCode, Event, Problem, Runtime, SessionKind, Task};

use super::delegate::answer_of;
use super::{Brief, Halt, Run};
use crate::{Definition, Scope, Surroundings, ToolOutput};

pub struct Assignment {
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

impl Scope {
    /// Waits for a free slot, and gives the sub-agent's last message. To drop it is to cancel it.
    pub async fn assign(
        &self,
        Assignment { agent, system, prompt, mut tools, model, asks }: Assignment,
    ) -> Result<ToolOutput, Problem> {
        let _slot = self.task_slots.acquire().await;
        // A cancel frees slots too.
        if self.cancel.is_cancelled() {
            return Err(ErrorCode::Conflict.because("Cancelled."));
        }
        let around = match (&model, &self.around.settings.fast_model) {
            (Some(named), _) => self.with_peer(named).await?,
            (None, Some(fast)) => self.or_own_model(self.with_peer(fast).await)?,
            (None, None) => self.around.clone(),
        };
        tools.retain(|name| self.offers(name));
        let definition =
            Definition { tools, briefings: self.briefings.to_vec(), ..Definition::new(system, SessionKind::Side) };
        let brief = Brief::new("task", prompt, definition, Runtime::Agent, around);
        let brief = brief.map(|brief| Brief { mode: asks.then_some(ApprovalMode::Ask), ..brief });
        let watched = |run: &mut Run| {
            let (session, title) = (run.conversation.id.clone(), run.scope.title.clone());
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
        match self.start_child(brief, watched).await {
            // The user denied one of the sub-agent's calls without a reason, which stops its parent too.
            Err(Halt::Declined) => {
                let text = Problem::from(Halt::Declined).detail;
                Ok(ToolOutput { is_error: true, halt: Some(Halt::Declined), ..text.into() })
            }
            outcome => answer_of(outcome?).map(ToolOutput::from),
        }
    }

    /// What a sub-agent finds goes on to its parent's provider, so it may see no more than that one may.
    async fn with_peer(&self, model: &str) -> Result<Arc<Surroundings>, Problem> {
        let around = self.with_model(model, [self.around.settings.agent.options.clone(), Options::new()]).await?;
        if self.around.gate.privacy.is_stricter_than(around.model.provider(), self.workspace().root()) {
            let (own, parent) = (around.model_name(), self.around.model_name());
            return Err(ErrorCode::Forbidden
                .because(format!("`privacy` lets {own} see more than {parent}, which it would report to.")));
        }
        Ok(around)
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
