//! The user's changes to a conversation's todos.

use std::sync::Arc;

use vantage_protocol::{ErrorCode, Event, Problem, RunId, SessionId, Todos, checklist};

use crate::{Agent, Scope};

const NOTE: &str = "The user has changed the todos. Respect that. They are now:";

impl Agent {
    pub async fn change_todos(self: &Arc<Self>, id: SessionId, Todos { items, was }: Todos) -> Result<(), Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let (conversation, nobody) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = conversation.batch(&nobody).await;
            let now = agent.store.todos(&id).await?;
            if was.is_some_and(|was| was != now) {
                return Err(ErrorCode::Conflict.because("The todos have changed meanwhile. Look at them again."));
            }
            if items == now {
                return Ok(());
            }
            let list = if items.is_empty() { "(none)".into() } else { checklist(&items) };
            agent.store.replace_note(&id, NOTE, &list).await?;
            batch.event(Event::TodosUpdated { items });
            batch.commit().await
        })
        .await
    }
}

impl Scope {
    /// Whether the user has changed them since the model last heard.
    pub async fn has_stale_todos(&self) -> Result<bool, Problem> {
        Ok(self.around.store().has_note(self.session(), NOTE).await?)
    }
}
