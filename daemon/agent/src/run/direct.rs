//! What a tool or a command can do in its run by itself, without a call from the model.

use serde_json::{Map, Value};
use vantage_protocol::{Event, Level, Problem, Todo};

use crate::conversation::Batch;
use crate::gate::{Consent, authorize};
use crate::{Plan, Tool, ToolContext, ToolError};

impl ToolContext {
    /// Calls a tool through the gate, and adds no entry to the conversation. Only work that runs alone may call this.
    pub async fn call(&self, tool: &Tool, arguments: &Map<String, Value>) -> Result<String, ToolError> {
        self.run_plan(tool.plan(arguments, self.clone())?, Consent::Ask(self)).await
    }

    /// Takes `plan` through the gate as a call of `tool`, and returns its work. A tool uses this when it must do more
    /// than it planned. Only work that runs alone may call this.
    pub async fn permit(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        plan: Plan,
    ) -> Result<impl Future<Output = Result<String, ToolError>> + use<>, ToolError> {
        let outcome = authorize(&self.run_context, plan.or_call_of(tool, arguments), Consent::Ask(self)).await?;
        let work = outcome.map_err(|refused| ToolError(refused.text))?.work;
        Ok(async move { work.await?.into_text() })
    }

    /// Shows a notice to the user. The model does not see it.
    pub async fn notice(&self, level: Level, text: String) -> Result<(), Problem> {
        self.commit_uncancellable(move |batch| batch.notice(level, text)).await
    }

    pub async fn set_todos(&self, items: Vec<Todo>) -> Result<(), Problem> {
        self.commit_uncancellable(|batch| batch.event(Event::TodosUpdated { items })).await
    }

    pub(super) async fn run_plan(&self, plan: Plan, consent: Consent<'_>) -> Result<String, ToolError> {
        let authorized =
            authorize(&self.run_context, plan, consent).await?.map_err(|refused| ToolError(refused.text))?;
        authorized.work.await?.into_text()
    }

    /// A cancel may drop the caller, but a commit must never be dropped half-way.
    async fn commit_uncancellable(&self, fill: impl FnOnce(&mut Batch<'_>) + Send + 'static) -> Result<(), Problem> {
        let conversation = self.conversation.clone();
        let run = self.run.clone();
        let commit = async move {
            let mut batch = conversation.batch(&run).await;
            fill(&mut batch);
            batch.commit().await
        };
        self.run_context.agent.lifecycle.spawn_uncancellable(commit).await
    }
}
