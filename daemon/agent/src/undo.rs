//! Undo and redo: the files go back through the edit path, and then the session's head moves. No entry is lost.

use std::sync::Arc;

use vantage_changes::{Author, Review};
use vantage_protocol::{
    Block, Entry, EntryBody, EntryId, ErrorCode, Event, Problem, Rewound, RunId, SessionId, ToolStatus, Undo,
};
use vantage_workspace::{Editor, Workspace};

use crate::Agent;
use crate::conversation::{Batch, Conversation};

const PAGE: u32 = 64;

impl Agent {
    pub async fn undo(
        self: &Arc<Self>,
        id: SessionId,
        undo: Undo,
        editor: Option<Arc<dyn Editor>>,
    ) -> Result<Rewound, Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let (conversation, name) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = idle_batch(&conversation, &name).await?;
            let nothing = || ErrorCode::Conflict.because("There is nothing to undo.");
            let head = batch.head().cloned().ok_or_else(nothing)?;
            let entries = agent.taken_back(&id, &head, &undo).await?;
            let new_head = entries.first().ok_or_else(nothing)?.parent.clone();

            let mut owners: Vec<String> = entries.iter().map(|entry| entry.run.to_string()).collect();
            owners.dedup();
            let (workspace, author) =
                (Workspace::new(conversation.root().into(), editor), Author::new(id.clone(), name.to_string()));
            let files = agent.changes.revert(&workspace, &owners, &author, Review::Accepted).await?;
            agent.store.add_undo(name.as_str(), &id, &head, new_head.as_ref()).await?;
            batch.event(Event::HeadMoved { head: new_head });
            batch.commit().await?;
            Ok(Rewound {
                files,
                prompt: entries.first().and_then(prompt_of),
                not_reverted: entries.iter().filter_map(command_of).collect(),
            })
        })
        .await
    }

    /// Takes back the last undo, unless the conversation has gone on since. Its changes are pending again.
    pub async fn redo(self: &Arc<Self>, id: SessionId, editor: Option<Arc<dyn Editor>>) -> Result<Rewound, Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let (conversation, name) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = idle_batch(&conversation, &name).await?;
            let undo = agent.store.undo_to(&id, batch.head()).await?;
            let (undo, head) = undo.ok_or_else(|| ErrorCode::Conflict.because("There is nothing to redo."))?;
            let (workspace, author) =
                (Workspace::new(conversation.root().into(), editor), Author::new(id, name.to_string()));
            let files = agent.changes.revert(&workspace, std::slice::from_ref(&undo), &author, Review::Pending).await?;
            agent.store.remove_undo(&undo).await?;
            batch.event(Event::HeadMoved { head: Some(head) });
            batch.commit().await?;
            Ok(Rewound { files, prompt: None, not_reverted: Vec::new() })
        })
        .await
    }

    /// The end of the branch that `undo` takes back, oldest first.
    pub(crate) async fn taken_back(&self, id: &SessionId, head: &EntryId, undo: &Undo) -> Result<Vec<Entry>, Problem> {
        let mut limit = PAGE;
        loop {
            let mut entries = self.store.branch(id, head, limit).await?;
            let is_whole = entries.first().is_none_or(|first| first.parent.is_none());
            match first_taken_back(&entries, undo) {
                // At the edge of the page, the run may go on before it.
                Some(first) if first > 0 || is_whole => return Ok(entries.split_off(first)),
                None if is_whole => {
                    return Err(ErrorCode::NotFound.because("That is not in the conversation as it stands now."));
                }
                _ => limit *= 4,
            }
        }
    }
}

/// While it is held, no run can be accepted.
pub(crate) async fn idle_batch<'a>(conversation: &'a Conversation, name: &'a RunId) -> Result<Batch<'a>, Problem> {
    let batch = conversation.batch(name).await;
    match conversation.open_runs().is_empty() {
        true => Ok(batch),
        false => {
            Err(ErrorCode::Busy.because("A run is under way in this conversation. Cancel it, or wait for it to end."))
        }
    }
}

fn first_taken_back(entries: &[Entry], undo: &Undo) -> Option<usize> {
    let Some(after) = &undo.after else {
        let run = undo.run.as_ref().or(entries.last().map(|last| &last.run))?;
        return entries.iter().position(|entry| entry.run == *run);
    };
    let kept = entries.iter().find(|entry| entry.id == *after)?;
    let is_last_kept =
        |entry: &Entry| if prompt_of(kept).is_some() { entry.id == kept.id } else { entry.run == kept.run };
    Some(entries.iter().rposition(is_last_kept)? + 1)
}

pub(crate) fn prompt_of(entry: &Entry) -> Option<String> {
    let EntryBody::User(message) = &entry.body else { return None };
    message
        .content
        .iter()
        .find_map(|block| if let Block::Text { text, .. } = block { Some(text.clone()) } else { None })
}

fn command_of(entry: &Entry) -> Option<String> {
    let EntryBody::Tool(result) = &entry.body else { return None };
    (result.name == "bash" && result.status != ToolStatus::Denied).then(|| result.title.clone())
}
