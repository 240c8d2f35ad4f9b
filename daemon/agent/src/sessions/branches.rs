//! Moves between the branches of a session, and copies a branch into a new session.

use std::collections::HashMap;
use std::sync::Arc;

use vantage_protocol::{
    Branch, Compaction, Entry, EntryBody, EntryId, ErrorCode, Event, Fork, MoveHead, Problem, Rewound, RunId, Session,
    SessionId, SessionKind, Undo,
};

use super::{Sessions, prompt_of};
use crate::conversation::now;

impl Sessions {
    pub async fn branches(&self, id: &SessionId) -> Result<Vec<Branch>, Problem> {
        let current = self.conversation(id).await?.head();
        let mut branches = Vec::new();
        for head in self.store.leaves(id).await? {
            let last_run = self.entries_to_undo(id, &head, &Undo::default()).await?;
            let prompt = last_run.first().and_then(prompt_of).unwrap_or_default();
            let updated_at = last_run.last().map_or_else(now, |last| last.created_at);
            branches.push(Branch { current: current.as_ref() == Some(&head), head, prompt, updated_at });
        }
        Ok(branches)
    }

    /// Moves the head, and changes no file.
    pub async fn move_head(self: &Arc<Self>, id: SessionId, target: MoveHead) -> Result<Rewound, Problem> {
        self.change(id, async move |sessions, conversation| {
            let id = &conversation.id;
            let no_run = RunId::generate();
            let mut batch = conversation.idle_batch(&no_run).await?;
            let (head, prompt) = match target {
                MoveHead::To(head) if sessions.store.leaves(id).await?.contains(&head) => (Some(head), None),
                MoveHead::To(_) => return Err(missing()),
                MoveHead::Before(run) => {
                    let undo = Undo { run: Some(run), ..Undo::default() };
                    let entries = sessions.entries_to_undo(id, batch.head().ok_or_else(missing)?, &undo).await?;
                    entries.first().map(|first| (first.parent.clone(), prompt_of(first))).ok_or_else(missing)?
                }
            };
            batch.event(Event::HeadMoved { head });
            batch.commit().await?;
            Ok(Rewound { prompt, ..Rewound::default() })
        })
        .await
    }

    pub async fn fork(&self, id: &SessionId, Fork { at }: Fork) -> Result<Session, Problem> {
        let original = self.get(id).await?;
        let mut entries = self.finished_entries(id).await?;
        if let Some(at) = at {
            let run = self.store.branch(id, &at, 1).await?.pop().ok_or_else(missing)?.run;
            let is_open = self.conversation(id).await?.open_runs().iter().any(|open| open.id == run);
            if !is_open {
                entries.truncate(entries.iter().rposition(|entry| entry.run == run).ok_or_else(missing)? + 1);
            }
        }
        self.add_copy(original, Some(id), entries).await
    }

    /// Creates a chat from the entries of one branch, under new ids. The chat gets its workspace, title and settings from
    /// `template`. `source` is the session that the entries come from, if it is in this database.
    pub async fn add_copy(
        &self,
        template: Session,
        source: Option<&SessionId>,
        mut entries: Vec<Entry>,
    ) -> Result<Session, Problem> {
        let new_ids: HashMap<_, _> = entries.iter().map(|entry| (entry.id.clone(), EntryId::generate())).collect();
        let renew = |id: &mut EntryId| *id = new_ids.get(id).unwrap_or(id).clone();
        let mut parent = None;
        for entry in &mut entries {
            renew(&mut entry.id);
            entry.parent = parent.replace(entry.id.clone());
            if let EntryBody::Compaction(Compaction { first_kept, pruned, .. }) = &mut entry.body {
                pruned.iter_mut().map(|pruned| &mut pruned.before).chain([first_kept]).for_each(renew);
            }
        }
        let time = now();
        let id = SessionId::generate();
        let copy = Session { id, kind: SessionKind::Chat, created_at: time, updated_at: time, ..template };
        self.store.add_copy(&copy, source, &entries).await?;
        Ok(copy)
    }
}

fn missing() -> Problem {
    ErrorCode::NotFound.because("That run or entry is not in the conversation.")
}
