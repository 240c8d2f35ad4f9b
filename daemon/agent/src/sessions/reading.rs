//! Lists sessions and their entries page by page, and streams their events.

use std::path::Path;

use futures::stream::BoxStream;
use futures::{StreamExt, future};
use jiff::Timestamp;
use vantage_protocol::{
    Entry, EntryId, EntryPage, ErrorCode, Event, Problem, RunAccepted, SessionEvent, SessionId, SessionKind,
    SessionPage, shorten_id,
};
use vantage_store::SessionFilter;

use super::Sessions;
use crate::conversation::{Cursor, Snapshot};

type Events = BoxStream<'static, SessionEvent>;

impl Sessions {
    pub async fn list(
        &self,
        workspace: Option<&Path>,
        kind: Option<SessionKind>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<SessionPage, Problem> {
        let before = before.map(|token| parse_page_token(token).ok_or_else(|| bad_page(token))).transpose()?;
        let mut items = self.store.sessions(SessionFilter { workspace, kind, before }, limit + 1).await?;
        let has_more = items.len() > limit as usize;
        items.truncate(limit as usize);
        let next =
            items.last().filter(|_| has_more).map(|last| format!("{}.{}", last.updated_at.as_millisecond(), last.id));
        Ok(SessionPage { items, next })
    }

    /// Returns a short prefix of each id that no other session has. Ids start with the time, so a prefix that differs from
    /// a new id also differs from all later ones.
    pub async fn short_ids(&self, ids: &[String]) -> Result<Vec<String>, Problem> {
        let next = SessionId::generate();
        let adjacent = self.store.adjacent_session_ids(ids).await?;
        let shorten = |(id, (before, after)): (&String, (String, String))| {
            shorten_id(id, [&*before, &*after, next.as_str()]).to_owned()
        };
        Ok(ids.iter().zip(adjacent).map(shorten).collect())
    }

    /// Returns the workspace's chats that have an open run and that no client follows, most recently used first.
    pub async fn unattended(&self, root: &Path) -> Result<SessionPage, Problem> {
        let mut items = Vec::new();
        for conversation in self.cache.all().into_iter().filter(|it| it.root() == root && it.is_unattended()) {
            items.extend(self.store.session(&conversation.id).await?.filter(|it| it.kind == SessionKind::Chat));
        }
        items.sort_by_key(|session| std::cmp::Reverse(session.updated_at));
        Ok(SessionPage { items, next: None })
    }

    pub async fn entries(&self, id: &SessionId, before: Option<EntryId>, limit: u32) -> Result<EntryPage, Problem> {
        let Snapshot { position, open_runs: runs } = self.conversation(id).await?.snapshot();
        let items = match (before, position.head) {
            (Some(before), _) => {
                let mut items = self.store.branch(id, &before, limit + 1).await?;
                items.pop().ok_or_else(|| bad_page(before.as_str()))?;
                items
            }
            (None, Some(head)) => self.store.branch(id, &head, limit).await?,
            (None, None) => Vec::new(),
        };
        let items: Vec<_> = items.into_iter().map(|entry| entry.without_media_data().unwrap_or(entry)).collect();
        let next = items.first().filter(|first| first.parent.is_some()).map(|first| first.id.clone());
        Ok(EntryPage { items, next, cursor: Cursor::at(position.seq).to_string(), runs })
    }

    /// Returns the entries of the current branch, without those of runs that have not finished.
    pub async fn finished_entries(&self, id: &SessionId) -> Result<Vec<Entry>, Problem> {
        let Snapshot { position, open_runs } = self.conversation(id).await?.snapshot();
        let Some(head) = position.head else { return Ok(Vec::new()) };
        let mut entries = self.store.branch(id, &head, u32::MAX).await?;
        entries.retain(|entry| open_runs.iter().all(|run| run.id != entry.run));
        Ok(entries)
    }

    /// Streams the session's events from the cursor `after`, or from the start. The stream ends when the session is
    /// deleted or the daemon stops.
    pub async fn events(&self, id: &SessionId, after: Option<&str>) -> Result<Events, Problem> {
        let cursor = after.map_or(Ok(Cursor::at(0)), str::parse)?;
        let all = self.conversation(id).await?.subscribe(cursor, self.lifecycle.stopped.clone())?.boxed();
        Ok(end_after(all, |event| *event == Event::SessionDeleted))
    }

    /// Streams one run's events, up to its `run.finished`.
    pub async fn run_events(&self, accepted: &RunAccepted) -> Result<Events, Problem> {
        let all = self.events(&accepted.session, Some(&accepted.cursor)).await?;
        let run = accepted.id.clone();
        let of_run = all.filter(move |next| future::ready(next.event.run() == Some(&run)));
        Ok(end_after(of_run.boxed(), |event| matches!(event, Event::RunFinished { .. })))
    }
}

/// Ends the stream right after its last event, without waiting for another.
fn end_after(mut events: Events, is_last: fn(&Event) -> bool) -> Events {
    Box::pin(async_stream::stream! {
        while let Some(next) = events.next().await {
            let last = is_last(&next.event);
            yield next;
            if last {
                break;
            }
        }
    })
}

fn parse_page_token(token: &str) -> Option<(Timestamp, SessionId)> {
    let (time, id) = token.split_once('.')?;
    Some((Timestamp::from_millisecond(time.parse().ok()?).ok()?, id.to_owned().into()))
}

fn bad_page(token: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("`before={token}` names no page. Pass the `next` of an earlier one."))
}
