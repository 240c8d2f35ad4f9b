//! The tree of a conversation: moving between its branches, and copying one into a session of its own.

use std::collections::HashMap;
use std::sync::Arc;

use vantage_protocol::{
    Branch, Compaction, Entry, EntryBody, EntryId, ErrorCode, Event, Fork, MoveHead, Problem, Rewound, RunId, Session,
    SessionId, SessionKind, Undo,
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

    /// The current branch, less the runs that are still under way.
    pub async fn settled_entries(&self, id: &SessionId) -> Result<Vec<Entry>, Problem> {
        let (position, open) = self.conversation(id).await?.snapshot();
        let Some(head) = position.head else { return Ok(Vec::new()) };
        let mut entries = self.store.branch(id, &head, u32::MAX).await?;
        entries.retain(|entry| open.iter().all(|run| run.id != entry.run));
        Ok(entries)
    }

    pub async fn fork(&self, id: &SessionId, Fork { at }: Fork) -> Result<Session, Problem> {
        let (original, mut entries) = (self.session(id).await?, self.settled_entries(id).await?);
        if let Some(at) = at {
            let run = self.store.branch(id, &at, 1).await?.pop().ok_or_else(missing)?.run;
            let is_open = self.conversation(id).await?.open_runs().iter().any(|open| open.id == run);
            if !is_open {
                entries.truncate(entries.iter().rposition(|entry| entry.run == run).ok_or_else(missing)? + 1);
            }
        }
        self.add_copy(original, Some(id), entries).await
    }

    /// Makes a chat `like` another out of one branch, under new ids. `from` is the session here that it is taken from.
    pub async fn add_copy(
        &self,
        like: Session,
        from: Option<&SessionId>,
        mut entries: Vec<Entry>,
    ) -> Result<Session, Problem> {
        let ids: HashMap<_, _> = entries.iter().map(|entry| (entry.id.clone(), EntryId::generate())).collect();
        let (renew, mut parent) = (|id: &mut EntryId| *id = ids.get(id).unwrap_or(id).clone(), None);
        for entry in &mut entries {
            renew(&mut entry.id);
            entry.parent = parent.replace(entry.id.clone());
            if let EntryBody::Compaction(Compaction { first_kept, pruned, .. }) = &mut entry.body {
                pruned.iter_mut().map(|pruned| &mut pruned.before).chain([first_kept]).for_each(renew);
            }
        }
        let time = now();
        let copy =
            Session { id: SessionId::generate(), kind: SessionKind::Chat, created_at: time, updated_at: time, ..like };
        self.store.add_copy(&copy, from, &entries).await?;
        Ok(copy)
    }
}

fn missing() -> Problem {
    ErrorCode::NotFound.because("That is not in the conversation.")
}
