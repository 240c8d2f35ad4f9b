//! A run's own runs. Each has a stored session, and its parent's rules, cancel and spending.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use vantage_protocol::{ErrorCode, Problem, RunResult, Runtime, SessionKind};

use super::{Brief, Run};
use crate::{Definition, Scope, Surroundings};

type Outcome = BoxFuture<'static, Result<RunResult, Problem>>;

impl Scope {
    /// `command` is what its events call it. To drop it is to cancel it.
    pub fn delegate(&self, command: &'static str, prompt: String, definition: Definition) -> Outcome {
        self.start_child(self.around.clone(), command, prompt, definition)
    }

    /// One call with no tools to `fast_model`, or to the run's own model if there is none. It never goes to any other.
    pub async fn ask_fast_model(
        &self,
        command: &'static str,
        system: &'static str,
        prompt: String,
    ) -> Result<String, Problem> {
        let Surroundings { agent, workspace, settings, env, model, tools, spent, .. } = &*self.around;
        let name = settings.fast_model.as_deref().unwrap_or(model.name());
        let model = agent
            .models
            .resolve(name, [Default::default(), settings.completion.options.clone()], settings, env)
            .await?;
        let around =
            Surroundings::new(agent.clone(), workspace.clone(), settings.clone(), env.clone(), model, tools.clone())?;
        agent.check_history(&self.conversation, &around).await?;
        let definition = Definition { tools: Vec::new(), ..Definition::new(system, SessionKind::Side) };
        match self
            .start_child(Arc::new(Surroundings { spent: spent.clone(), ..around }), command, prompt, definition)
            .await?
        {
            RunResult::Answer { markdown } => Ok(markdown),
            _ => Err(ErrorCode::Internal.because("A side task gave no text.")),
        }
    }

    fn start_child(
        &self,
        around: Arc<Surroundings>,
        command: &'static str,
        prompt: String,
        definition: Definition,
    ) -> Outcome {
        let (agent, cancel) = (around.agent.clone(), self.cancel.child_token());
        let (guard, caller) = (cancel.clone().drop_guard(), Some(self.clone()));
        let parent = self.conversation.id.clone();
        let child = async move {
            let (agent, root) = (around.agent.clone(), around.workspace.root().to_owned());
            let brief = Brief::new(
                command,
                prompt,
                Definition { session: SessionKind::Side, ..definition },
                Runtime::Agent,
                around,
            )?;
            let conversation = agent.conversation(&agent.place(SessionKind::Side, root).await?.id).await?;
            agent.store.add_child(&parent, &conversation.id).await?;
            let run = Run { caller, ..Run::new(conversation, brief, &cancel) };
            let (_, started) = run.enqueue(None).await?;
            run.execute(started).await
        };
        async move { agent.to_the_end(child).await.inspect(|_| drop(guard)) }.boxed()
    }
}
