//! What work inside a run can do with no model's call behind it.

use serde_json::{Map, Value};
use vantage_protocol::{Event, Level, Problem, Todo};

use crate::conversation::Batch;
use crate::{Scope, Tool, ToolError};

impl Scope {
    /// For work that runs alone: calls a tool through the gate, as a model would. It adds no entry.
    pub async fn call(&self, tool: &Tool, arguments: &Map<String, Value>) -> Result<String, ToolError> {
        self.permit(tool.name(), arguments, tool.plan(arguments, self.clone())?).await?.await
    }

    /// Tells the user, and not the model.
    pub async fn notice(&self, level: Level, text: String) -> Result<(), Problem> {
        self.commit_apart(move |batch| batch.notice(level, text)).await
    }

    pub async fn set_todos(&self, items: Vec<Todo>) -> Result<(), Problem> {
        self.commit_apart(|batch| batch.event(Event::TodosUpdated { items })).await
    }

    /// For work that may be dropped, as a commit may not.
    pub(crate) async fn commit_apart(&self, fill: impl FnOnce(&mut Batch<'_>) + Send + 'static) -> Result<(), Problem> {
        let (conversation, run) = (self.conversation.clone(), self.run.clone());
        let commit = async move {
            let mut batch = conversation.batch(&run).await;
            fill(&mut batch);
            batch.commit().await
        };
        self.around.agent.to_the_end(commit).await
    }
}
