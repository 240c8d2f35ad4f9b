//! Starts child runs. A child run has its own stored session, and shares its parent's rules, approvals, cancellation
//! and spending.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use vantage_changes::Author;
use vantage_config::Options;
use vantage_protocol::{ErrorCode, Problem, RunResult, Runtime, SessionKind};
use vantage_secrets::Masked;
use vantage_workspace::Workspace;

use super::{Halt, Run, RunSpec};
use crate::{Definition, RunContext, ToolContext};

impl ToolContext {
    /// Starts a child run, whose events name `command` as its command. Dropping the future cancels the child.
    pub fn delegate(
        &self,
        command: &'static str,
        prompt: String,
        definition: Definition,
    ) -> BoxFuture<'static, Result<RunResult, Problem>> {
        let instructions = [&self.instructions[..], &definition.instructions].concat();
        let definition = Definition { instructions, ..definition };
        self.start_child(RunSpec::new(command, prompt, definition, Runtime::Agent, self.run_context.clone()), |_| {})
            .err_into()
            .boxed()
    }

    /// Sends one request without tools to `fast_model`, or to the run's model if `fast_model` is not set. It never
    /// falls back to another model.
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

    /// Returns a context for another model. Fails if that model may not see this conversation.
    pub(super) async fn with_model(&self, name: &str, options: [Options; 2]) -> Result<Arc<RunContext>, Problem> {
        self.with_model_in(self.workspace().clone(), name, options).await
    }

    pub(super) async fn with_model_in(
        &self,
        workspace: Workspace,
        name: &str,
        options: [Options; 2],
    ) -> Result<Arc<RunContext>, Problem> {
        let RunContext { agent, settings, env, tools, spent, .. } = &*self.run_context;
        let model = agent.model_chooser.resolve(name, options, settings, env).await?;
        let run_context =
            RunContext::new(agent.clone(), workspace, settings.clone(), env.clone(), model, tools.clone())?;
        agent.check_history(&self.conversation, &run_context).await?;
        Ok(Arc::new(RunContext { spent: spent.clone(), ..run_context }))
    }

    /// Returns `other`, or the run's own context if `privacy` does not let the other model see this conversation.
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

    /// Tells the user what was masked for a child run, whose own conversation they do not see.
    async fn announce_masked(&self, secrets: Vec<Masked>) -> Result<(), Problem> {
        if secrets.is_empty() {
            return Ok(());
        }
        let mut batch = self.conversation.batch(&self.run).await;
        // The child that writes the title outlives its parent's run.
        if self.conversation.open_runs().iter().any(|open| open.id == self.run) {
            batch.announce_masked(secrets);
        }
        batch.commit().await
    }

    pub(super) fn start_child(
        &self,
        spec: Result<RunSpec, Problem>,
        adjust: impl FnOnce(&mut Run) + Send + 'static,
    ) -> BoxFuture<'static, Result<RunResult, Halt>> {
        let agent = self.run_context.agent.clone();
        let cancel = self.cancel.child_token();
        let caller = self.clone();
        let guard = cancel.clone().drop_guard();
        let children = self.children.clone();
        let child = async move {
            let agent = caller.run_context.agent.clone();
            let git = caller.conversation.git.lock().clone();
            let spec = RunSpec { session: SessionKind::Side, git, ..spec? };
            spec.run_context.refresh_secrets_for_reading().await;
            let spec = spec.masked().await;
            let root = spec.run_context.workspace.root();
            let worktree = if root == caller.workspace().root() { None } else { agent.store.worktree_at(root).await? };
            let mut run = match worktree {
                // The changes in a child's own worktree are the child's. The parent gets them when they are applied.
                Some(worktree) => Run::new(agent.sessions.conversation(&worktree.session).await?, spec, &cancel),
                None => {
                    let session = agent.sessions.create_side(root.into()).await?;
                    agent.store.add_child(caller.session(), &session).await?;
                    let mut run = Run::new(agent.sessions.conversation(&session).await?, spec, &cancel);
                    // The child's changes are undone with the top-level run, but the child has its own record of the
                    // files it has read.
                    run.context.author = Author { reader: session, ..caller.author.clone() };
                    run
                }
            };
            run.context.top_level = Some(Arc::new(caller.top_level().clone()));
            run.caller = Some(caller.clone());
            adjust(&mut run);
            let (_, started) = run.enqueue(None).await?;
            let _ = run.report(|_| {}).await;
            let conversation = run.conversation.clone();
            let outcome = run.execute(started).await;
            let masked = conversation.announced.lock().clone();
            caller.announce_masked(masked).await?;
            Ok(outcome)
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
