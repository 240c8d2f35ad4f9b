//! Runs sub-agents. A sub-agent is a child run that has some of its parent's tools, and whose progress the user can
//! watch.

use std::sync::Arc;

use parking_lot::Mutex;
use vantage_config::Options;
use vantage_protocol::{ApprovalMode, ErrorCode, Event, Problem, Runtime, SessionKind, Task};
use vantage_workspace::Workspace;

use super::delegate::answer_text;
use super::{Halt, Run, RunSpec};
use crate::{Definition, RunContext, ToolContext, ToolOutput, worktrees};

pub struct SubAgentTask {
    pub agent: String,
    pub system: String,
    pub prompt: String,
    /// The tools to offer. A tool that the parent lacks is left out.
    pub tools: Vec<String>,
    /// The model to use. The default is `fast_model`, or else the parent's model.
    pub model: Option<String>,
    /// Whether the sub-agent uses the `ask` mode, whatever the parent's mode is.
    pub always_asks: bool,
    /// The sub-agent works in a worktree of its own. Its changes are applied when it has finished.
    pub has_worktree: bool,
}

impl ToolContext {
    /// Waits for a free slot, runs the sub-agent, and returns its last message. Dropping the future cancels the
    /// sub-agent.
    pub async fn run_sub_agent(
        &self,
        SubAgentTask { agent, system, prompt, mut tools, model, always_asks, has_worktree }: SubAgentTask,
    ) -> Result<ToolOutput, Problem> {
        let _slot = self.task_slots.acquire().await;
        // The slot may have become free only because the parent run was cancelled.
        if self.cancel.is_cancelled() {
            return Err(ErrorCode::Conflict.because("Cancelled."));
        }
        let mut run_context = match (&model, &self.run_context.settings.fast_model) {
            (Some(named), _) => self.sub_agent_context(named).await?,
            (None, Some(fast)) => self.or_own_model(self.sub_agent_context(fast).await)?,
            (None, None) => self.run_context.clone(),
        };
        let lifecycle = &self.run_context.agent.lifecycle;
        let mut worktree = None;
        if has_worktree && !self.is_planning() {
            let path = lifecycle.spawn_uncancellable(worktrees::create_for_sub_agent(self.clone())).await?;
            let workspace = Workspace::new(path.clone(), self.workspace().editor().cloned());
            let options = [self.run_context.settings.agent.options.clone(), Options::new()];
            run_context = self.with_model_in(workspace, run_context.model_name(), options).await?;
            worktree = Some(path);
        }
        tools.retain(|name| self.offers(name));
        let definition = Definition {
            tools,
            instructions: self.instructions.to_vec(),
            ..Definition::new(system, SessionKind::Side)
        };
        let spec = RunSpec::new("task", prompt, definition, Runtime::Agent, run_context);
        let spec = spec.map(|spec| RunSpec { mode: always_asks.then_some(ApprovalMode::Ask), ..spec });
        let watched = |run: &mut Run| {
            let session = run.conversation.id.clone();
            let title = run.context.title.clone();
            run.context.sub_agent = Some(agent.clone());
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
            outcome => {
                let report = answer_text(outcome?)?;
                let Some(path) = worktree else { return Ok(report.into()) };
                let applied = lifecycle.spawn_uncancellable(worktrees::bring_back(self.clone(), path)).await;
                let note = applied.unwrap_or_else(|problem| format!("Its changes were not applied. {problem}"));
                Ok(format!("[The sub-agent worked in a worktree. {note}]\n{report}").into())
            }
        }
    }

    /// A sub-agent cannot use a provider that may see more files than its parent's provider, since its report goes to
    /// the parent.
    async fn sub_agent_context(&self, model: &str) -> Result<Arc<RunContext>, Problem> {
        let run_context =
            self.with_model(model, [self.run_context.settings.agent.options.clone(), Options::new()]).await?;
        if self.run_context.gate.privacy.is_stricter_than(run_context.model.provider(), self.workspace().root()) {
            let own = run_context.model_name();
            let parent = self.run_context.model_name();
            return Err(ErrorCode::Forbidden
                .because(format!("`privacy` lets {own} see more than {parent}, which it would report to.")));
        }
        Ok(run_context)
    }
}

impl Run {
    pub(super) async fn report_calls(&self, started: &[Event]) -> Result<(), Halt> {
        let Some(Event::ToolStarted { title, .. }) = started.last() else { return Ok(()) };
        self.report(|task| {
            task.calls += started.len() as u32;
            task.doing = title.clone();
        })
        .await
    }

    /// Updates a sub-agent's progress and sends it to the parent's subscribers. Does nothing in any other run.
    pub(super) async fn report(&self, change: impl FnOnce(&mut Task)) -> Result<(), Halt> {
        let Some((task, caller)) = self.task.as_ref().zip(self.caller.as_ref()) else { return Ok(()) };
        change(&mut task.lock());
        let event = Event::TaskUpdated { run: caller.run.clone(), task: task.lock().clone() };
        caller.commit(|batch| batch.event(event)).await
    }
}
