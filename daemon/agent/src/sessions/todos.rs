//! The user's changes to a conversation's todos.

use std::sync::Arc;

use vantage_protocol::{ErrorCode, Event, Problem, RunId, SessionId, Todos, checklist};

use super::Sessions;

/// The start of the note that tells the model about such a change.
const NOTE: &str = "The user has changed the todos. Respect that. They are now:";

impl Sessions {
    pub async fn change_todos(self: &Arc<Self>, id: SessionId, Todos { items, was }: Todos) -> Result<(), Problem> {
        self.change(id, async move |sessions, conversation| {
            let no_run = RunId::generate();
            let mut batch = conversation.batch(&no_run).await;
            let stored = sessions.store.todos(&conversation.id).await?;
            if was.is_some_and(|was| was != stored) {
                return Err(ErrorCode::Conflict.because("The todos have changed meanwhile. Look at them again."));
            }
            if items == stored {
                return Ok(());
            }
            let list = if items.is_empty() { "(none)".into() } else { checklist(&items) };
            sessions.store.replace_note(&conversation.id, NOTE, &sessions.filter.mask(&list)).await?;
            batch.event(Event::TodosUpdated { items });
            batch.commit().await
        })
        .await
    }

    /// Whether the user has changed the todos since the model last saw them.
    pub async fn has_unseen_todos(&self, id: &SessionId) -> Result<bool, Problem> {
        Ok(self.store.has_note(id, NOTE).await?)
    }
}
