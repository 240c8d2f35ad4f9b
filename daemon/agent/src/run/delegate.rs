//! A run's own runs. Each has a stored session, and its parent's rules, approvals, cancel and spending.

use std::sync::Arc;

use futures::future::BoxFuture;
use futures::{FutureExt, TryFutureExt};
use vantage_changes::Author;
use vantage_config::Options;
use vantage_protocol::{ErrorCode, Problem, RunResult, Runtime, SessionKind};

use super::{Brief, Halt, Run};
use crate::{Definition, Scope, Surroundings};

impl Scope {
    /// `command` is what its events call it. To drop it is to cancel it.
    pub fn delegate(
        &self,
        command: &'static str,
        prompt: String,
        definition: Definition,
    ) -> BoxFuture<'static, Result<RunResult, Problem>> {
        let definition = Definition { briefings: self.briefings.to_vec(), ..definition };
        self.start_child(Brief::new(command, prompt, definition, Runtime::Agent, self.around.clone()), |_| {})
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
        self.ask_aside(self.with_fast_model().await?, command, system, prompt).await
    }

    pub(super) async fn with_fast_model(&self) -> Result<Arc<Surroundings>, Problem> {
        let Surroundings { settings, model, .. } = &*self.around;
        let name = settings.fast_model.as_deref().unwrap_or(model.name());
        self.with_model(name, [Options::new(), settings.completion.options.clone()]).await
    }

    /// Refuses a model that may not see this conversation.
    pub(super) async fn with_model(&self, name: &str, options: [Options; 2]) -> Result<Arc<Surroundings>, Problem> {
        let Surroundings { agent, workspace, settings, env, tools, spent, .. } = &*self.around;
        let model = agent.model_chooser.resolve(name, options, settings, env).await?;
        let around =
            Surroundings::new(agent.clone(), workspace.clone(), settings.clone(), env.clone(), model, tools.clone())?;
        agent.check_history(&self.conversation, &around).await?;
        Ok(Arc::new(Surroundings { spent: spent.clone(), ..around }))
    }

    /// The run's own model stands in for one that `privacy` keeps this conversation from.
    pub(super) fn or_own_model(&self, other: Result<Arc<Surroundings>, Problem>) -> Result<Arc<Surroundings>, Problem> {
        match other {
            Err(Problem { code: ErrorCode::Forbidden, .. }) => Ok(self.around.clone()),
            other => other,
        }
    }

    pub(super) async fn ask_aside(
        &self,
        around: Arc<Surroundings>,
        command: &'static str,
        system: &'static str,
        prompt: String,
    ) -> Result<String, Problem> {
        let definition = Definition { tools: Vec::new(), ..Definition::new(system, SessionKind::Side) };
        answer_of(self.start_child(Brief::new(command, prompt, definition, Runtime::Agent, around), |_| {}).await?)
    }

    pub(super) fn start_child(
        &self,
        brief: Result<Brief, Problem>,
        adjust: impl FnOnce(&mut Run) + Send + 'static,
    ) -> BoxFuture<'static, Result<RunResult, Halt>> {
        let (agent, cancel, caller) = (self.around.agent.clone(), self.cancel.child_token(), self.clone());
        let (guard, children) = (cancel.clone().drop_guard(), self.children.clone());
        let child = async move {
            let agent = caller.around.agent.clone();
            let git = caller.conversation.git.lock().clone();
            let brief = Brief { session: SessionKind::Side, git, ..brief? };
            let session = agent.sessions.create_side(caller.workspace().root().into()).await?;
            agent.store.add_child(caller.session(), &session).await?;
            let mut run = Run::new(agent.sessions.conversation(&session).await?, brief, &cancel);
            // Its changes are its principal's to undo, but what it has seen of a file is its own.
            run.scope.author = Author { reader: session, ..caller.author.clone() };
            run.scope.principal = Some(Arc::new(caller.principal().clone()));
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

pub(super) fn answer_of(result: RunResult) -> Result<String, Problem> {
    match result {
        RunResult::Answer { markdown } => Ok(markdown),
        _ => Err(ErrorCode::Internal.because("A side task gave no text.")),
    }
}
