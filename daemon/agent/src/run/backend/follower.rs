//! Starts a run for an outside agent that goes on working with no prompt, as when its background command ends.

use std::sync::Arc;

use vantage_protocol::{ApprovalMode, ErrorCode, Problem, RunId, Runtime, SessionId, SessionKind};

use crate::run::{Run, RunSpec};
use crate::{Definition, RunContext};

/// What a run passes on to the run that follows its agent's further work.
#[derive(Clone)]
pub struct Follower {
    run_context: Arc<RunContext>,
    session: SessionId,
    after: RunId,
    command: &'static str,
    system: String,
    tools: Vec<String>,
    mode: Option<ApprovalMode>,
    is_planning: bool,
}

impl Follower {
    /// Returns `None` unless the run is one of the chat.
    pub(super) fn of(run: &Run) -> Option<Self> {
        run.is_chat().then(|| Self {
            run_context: run.spec.run_context.clone(),
            session: run.conversation.id.clone(),
            after: run.id.clone(),
            command: run.spec.command,
            system: run.spec.system.clone(),
            tools: run.spec.tools.iter().map(|tool| tool.name().into()).collect(),
            mode: run.spec.mode,
            is_planning: run.spec.is_planning,
        })
    }

    /// Waits until the conversation has no run, and starts the new one. Fails if the earlier run has been undone.
    pub async fn start(self) -> Result<(), Problem> {
        let Self { run_context, session, after, command, system, tools, mode, is_planning } = self;
        let agent = run_context.agent.clone();
        let conversation = agent.sessions.conversation(&session).await?;
        conversation.wait_until_idle().await;
        if conversation.history().await?.iter().all(|entry| entry.run != after) {
            return Err(ErrorCode::Conflict.because("The agent's last run is no longer in the conversation."));
        }
        agent.check_history(&conversation, &run_context).await?;
        // The earlier run has ended, and the new run counts only its own cost.
        run_context.spent.lock().own = 0.0;
        let prompt = format!("({} goes on by itself.)", run_context.model_name());
        let definition = Definition { tools, ..Definition::new("", SessionKind::Chat) };
        let spec = RunSpec::new(command, prompt, definition, Runtime::Agent, run_context)?;
        let spec = RunSpec { system, mode, is_planning, is_unprompted: true, ..spec };
        let lifecycle = agent.lifecycle.clone();
        let start = async move {
            let _admitted = lifecycle.admission.read().await;
            if lifecycle.stopping.is_cancelled() {
                return Err(crate::lifecycle::stopping());
            }
            let run = Run::new(conversation, spec, &lifecycle.stopping);
            let (_, started) = run.enqueue(None).await?;
            lifecycle.tasks.spawn(run.execute(started));
            Ok(())
        };
        agent.lifecycle.spawn_uncancellable(start).await
    }
}
