//! A run's own runs. Each has a stored session, and its parent's model, rules, cancel and spending.

use futures::FutureExt;
use futures::future::BoxFuture;
use vantage_protocol::{Problem, RunResult, Runtime, SessionKind};

use super::{Brief, Run};
use crate::{Definition, Scope};

impl Scope {
    /// `command` is what its events call it.
    pub fn delegate(
        &self,
        command: &'static str,
        prompt: String,
        definition: Definition,
    ) -> BoxFuture<'static, Result<RunResult, Problem>> {
        let (around, cancel) = (self.around.clone(), self.cancel.clone());
        let agent = around.agent.clone();
        let child = async move {
            let (agent, root) = (around.agent.clone(), around.workspace.root().to_owned());
            let brief = Brief::new(command, prompt, definition, Runtime::Agent, around)?;
            let run =
                Run::new(agent.conversation(&agent.place(SessionKind::Single, root).await?.id).await?, brief, &cancel);
            let (_, started) = run.enqueue(None).await?;
            run.execute(started).await
        };
        async move { agent.to_the_end(child).await }.boxed()
    }
}
