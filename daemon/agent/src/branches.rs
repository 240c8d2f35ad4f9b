//! The tree of a conversation: moving between its branches, and copying one into a session of its own.

use std::collections::HashMap;
use std::sync::Arc;

use vantage_protocol::{
    Branch, EntryBody, EntryId, ErrorCode, Event, Fork, MoveHead, Problem, Rewound, RunId, Session, SessionId,
    SessionKind, Undo,
};

use crate::Agent;
use crate::conversation::now;
use crate::undo::{idle_batch, prompt_of};

impl Agent {
    pub async fn branches(&self, id: &SessionId) -> Result<Vec<Branch>, Problem> {
        let (current, mut branches) = (self.conversation(id).await?.snapshot().0.head, Vec::new());
        for head in self.store.leaves(id).await? {
            let run = self.taken_back(id, &head, &Undo::default()).await?;
            let (prompt, updated_at) = (
                run.first().and_then(prompt_of).unwrap_or_default(),
                run.last().map_or_else(now, |last| last.created_at),
            );
            branches.push(Branch { current: current.as_ref() == Some(&head), head, prompt, updated_at });
        }
        Ok(branches)
    }

    pub async fn move_head(self: &Arc<Self>, id: SessionId, place: MoveHead) -> Result<Rewound, Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let (conversation, nobody) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = idle_batch(&conversation, &nobody).await?;
            let (head, prompt) = match place {
                MoveHead::To(head) if agent.store.leaves(&id).await?.contains(&head) => (Some(head), None),
                MoveHead::To(_) => return Err(missing()),
                MoveHead::Before(run) => {
                    let entries = agent
                        .taken_back(&id, batch.head().ok_or_else(missing)?, &Undo { run: Some(run), after: None })
                        .await?;
                    entries.first().map(|first| (first.parent.clone(), prompt_of(first))).ok_or_else(missing)?
                }
            };
            batch.event(Event::HeadMoved { head });
            batch.commit().await?;
            Ok(Rewound { files: Vec::new(), prompt, not_reverted: Vec::new() })
        })
        .await
    }

    /// Runs that are still under way are left out.
    pub async fn fork(&self, id: &SessionId, Fork { at }: Fork) -> Result<Session, Problem> {
        let (original, (position, open)) = (self.session(id).await?, self.conversation(id).await?.snapshot());
        let mut entries = match position.head {
            Some(head) => self.store.branch(id, &head, u32::MAX).await?,
            None => Vec::new(),
        };
        if let Some(at) = at {
            let run = entries.iter().find(|entry| entry.id == at).ok_or_else(missing)?.run.clone();
            entries.truncate(entries.iter().rposition(|entry| entry.run == run).map_or(0, |last| last + 1));
        }
        entries.retain(|entry| open.iter().all(|run| run.id != entry.run));
        let ids: HashMap<_, _> = entries.iter().map(|entry| (entry.id.clone(), EntryId::generate())).collect();
        let renew = |id: &mut EntryId| *id = ids.get(id).unwrap_or(id).clone();
        for entry in &mut entries {
            entry.parent.iter_mut().chain([&mut entry.id]).for_each(renew);
            if let EntryBody::Compaction(compaction) = &mut entry.body {
                renew(&mut compaction.first_kept);
            }
        }
        let copy = Session {
            id: SessionId::generate(),
            kind: SessionKind::Chat,
            created_at: now(),
            updated_at: now(),
            ..original
        };
        self.store.add_session(&copy).await?;
        self.store.copy_entries(id, &copy.id, &entries).await?;
        Ok(copy)
    }
}

fn missing() -> Problem {
    ErrorCode::NotFound.because("That is not in the conversation.")
}
