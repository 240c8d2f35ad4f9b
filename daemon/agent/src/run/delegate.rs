//! A run's own runs. Each has a stored session, and its parent's rules, approvals, cancel and spending.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use vantage_changes::Author;
use vantage_config::Options;
use vantage_protocol::{ErrorCode, Problem, RunResult, Runtime, SessionKind};

use super::{Halt, Run, RunSpec};
use crate::{Definition, RunContext, ToolContext};

impl ToolContext {
    /// `command` is what its events call it. To drop it is to cancel it.
    pub fn delegate(
        &self,
        command: &'static str,
        prompt: String,
        definition: Definition,
    ) -> BoxFuture<'static, Result<RunResult, Problem>> {
        let definition = Definition { instructions: self.instructions.to_vec(), ..definition };
        self.start_child(RunSpec::new(command, prompt, definition, Runtime::Agent, self.run_context.clone()), |_| {})
            .err_into()
            .boxed()
    }

    /// One call with no tools to `fast_model`, or to the run's own model if there is none. It never goes to any other.
    pub async fn ask_fast_model(
        &self,
        command: &'static str,
        system: &'static str,
        prompt: String,
    ) -> Result<String, Problem> {
        self.ask_without_tools(self.with_fast_model().await?, command, system, prompt).await
    }

    pub(super) async fn with_fast_model(&self) -> Result<Arc<RunContext>, Problem> {
        let RunContext { settings, model, .. } = &*self.run_context;
        let name = settings.fast_model.as_deref().unwrap_or(model.name());
        self.with_model(name, [Options::new(), settings.completion.options.clone()]).await
    }

    /// Refuses a model that may not see this conversation.
    pub(super) async fn with_model(&self, name: &str, options: [Options; 2]) -> Result<Arc<RunContext>, Problem> {
        let RunContext { agent, workspace, settings, env, tools, spent, .. } = &*self.run_context;
        let model = agent.model_chooser.resolve(name, options, settings, env).await?;
        let run_context =
            RunContext::new(agent.clone(), workspace.clone(), settings.clone(), env.clone(), model, tools.clone())?;
        agent.check_history(&self.conversation, &run_context).await?;
        Ok(Arc::new(RunContext { spent: spent.clone(), ..run_context }))
    }

    /// The run's own model stands in for one that `privacy` keeps this conversation from.
    pub(super) fn or_own_model(&self, other: Result<Arc<RunContext>, Problem>) -> Result<Arc<RunContext>, Problem> {
        match other {
            Err(Problem { code: ErrorCode::Forbidden, .. }) => Ok(self.run_context.clone()),
            other => other,
        }
    }

    pub(super) async fn ask_without_tools(
        &self,
        run_context: Arc<RunContext>,
        command: &'static str,
        system: &'static str,
        prompt: String,
    ) -> Result<String, Problem> {
        let definition = Definition { tools: Vec::new(), ..Definition::new(system, SessionKind::Side) };
        answer_text(
            self.start_child(RunSpec::new(command, prompt, definition, Runtime::Agent, run_context), |_| {}).await?,
        )
    }

    pub(super) fn start_child(
        &self,
        spec: Result<RunSpec, Problem>,
        adjust: impl FnOnce(&mut Run) + Send + 'static,
    ) -> BoxFuture<'static, Result<RunResult, Halt>> {
        let (agent, cancel, caller) = (self.run_context.agent.clone(), self.cancel.child_token(), self.clone());
        let (guard, children) = (cancel.clone().drop_guard(), self.children.clone());
        let child = async move {
            let agent = caller.run_context.agent.clone();
            let git = caller.conversation.git.lock().clone();
            let spec = RunSpec { session: SessionKind::Side, git, ..spec? };
            let session = agent.sessions.create_side(caller.workspace().root().into()).await?;
            agent.store.add_child(caller.session(), &session).await?;
            let mut run = Run::new(agent.sessions.conversation(&session).await?, spec, &cancel);
            // Its changes are its principal's to undo, but what it has seen of a file is its own.
            run.context.author = Author { reader: session, ..caller.author.clone() };
            run.context.top_level = Some(Arc::new(caller.top_level().clone()));
            run.caller = Some(caller);
            adjust(&mut run);
            let (_, started) = run.enqueue(None).await?;
            let _ = run.report(|_| {}).await;
            Ok(run.execute(started).await)
        };
        async move { agent.lifecycle.spawn_uncancellable(children.track_future(child)).await?.inspect(|_| drop(guard)) }
            .boxed()
    }
}

pub(super) fn answer_text(result: RunResult) -> Result<String, Problem> {
    match result {
        RunResult::Answer { markdown } => Ok(markdown),
        _ => Err(ErrorCode::Internal.because("A side task gave no text.")),
    }
}
