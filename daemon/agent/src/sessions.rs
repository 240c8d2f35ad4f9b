//! Making, listing, reading, watching and cancelling sessions.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures::stream::BoxStream;
use futures::{StreamExt, future};
use jiff::{SignedDuration, Timestamp};
use vantage_protocol::{
    ApprovalMode, EntryId, EntryPage, ErrorCode, Event, NewSession, Problem, RunAccepted, RunId, Session, SessionEvent,
    SessionId, SessionKind, SessionPage, SessionUpdate,
};
use vantage_store::SessionFilter;
use vantage_workspace::root_of;

use crate::Agent;
use crate::conversation::Cursor;

const BUDDY_IDLE_LIMIT: SignedDuration = SignedDuration::from_hours(2);

impl Agent {
    pub async fn create_session(&self, new: NewSession) -> Result<Session, Problem> {
        let root = root_of(&new.workspace, new.cwd.as_deref())?;
        self.add_session(SessionKind::Chat, root, new.model, new.approval).await
    }

    pub async fn session(&self, id: &SessionId) -> Result<Session, Problem> {
        let missing =
            || ErrorCode::NotFound.because(format!("There is no session `{id}`. `GET /v1/sessions` lists them."));
        self.store.session(id).await?.ok_or_else(missing)
    }

    pub async fn update_session(self: &Arc<Self>, id: SessionId, update: SessionUpdate) -> Result<Session, Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let (conversation, nobody) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = conversation.batch(&nobody).await;
            let (model, approval) = conversation.preferences();
            let model = update.model.or(model).filter(|model| !model.is_empty());
            batch.event(Event::SessionUpdated { model, approval: update.approval.unwrap_or(approval) });
            batch.commit().await?;
            agent.session(&id).await
        })
        .await
    }

    pub async fn sessions(
        &self,
        workspace: Option<&Path>,
        kind: Option<SessionKind>,
        before: Option<&str>,
        limit: u32,
    ) -> Result<SessionPage, Problem> {
        let before = before.map(|token| page_start(token).ok_or_else(|| bad_page(token))).transpose()?;
        let mut items = self.store.sessions(SessionFilter { workspace, kind, before }, limit + 1).await?;
        let more = items.len() > limit as usize;
        items.truncate(limit as usize);
        let next =
            items.last().filter(|_| more).map(|last| format!("{}.{}", last.updated_at.as_millisecond(), last.id));
        Ok(SessionPage { items, next })
    }

    pub async fn entries(&self, id: &SessionId, before: Option<EntryId>, limit: u32) -> Result<EntryPage, Problem> {
        let (position, runs) = self.conversation(id).await?.snapshot();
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

    /// The session's events from `after`, or from its start, until the daemon stops.
    pub async fn events(
        &self,
        id: &SessionId,
        after: Option<&str>,
    ) -> Result<BoxStream<'static, SessionEvent>, Problem> {
        let cursor = after.map_or(Ok(Cursor::at(0)), str::parse)?;
        Ok(self.conversation(id).await?.subscribe(cursor, self.stopped.clone())?.boxed())
    }

    /// One run's events, to its `run.finished`.
    pub async fn run_events(&self, accepted: &RunAccepted) -> Result<BoxStream<'static, SessionEvent>, Problem> {
        let (all, run) = (self.events(&accepted.session, Some(&accepted.cursor)).await?, accepted.id.clone());
        let mut own = all.filter(move |next| future::ready(next.event.run() == Some(&run)));
        let events = async_stream::stream! {
            while let Some(next) = own.next().await {
                let last = matches!(next.event, Event::RunFinished { .. });
                yield next;
                if last {
                    break;
                }
            }
        };
        Ok(events.boxed())
    }

    /// Cancels one run of the session, or all.
    pub async fn cancel(&self, id: &SessionId, run: Option<&RunId>) -> Result<Vec<RunId>, Problem> {
        Ok(self.conversation(id).await?.cancel(run))
    }

    pub async fn cancel_buddy(&self, root: &Path) -> Result<Vec<RunId>, Problem> {
        match self.latest_buddy(root).await? {
            Some(buddy) => self.cancel(&buddy.id, None).await,
            None => Ok(Vec::new()),
        }
    }

    /// The session for a run that names none.
    pub(crate) async fn place(&self, kind: SessionKind, root: PathBuf) -> Result<Session, Problem> {
        if kind == SessionKind::Buddy
            && let Some(buddy) = self.latest_buddy(&root).await?
            && Timestamp::now().duration_since(buddy.updated_at) < BUDDY_IDLE_LIMIT
        {
            return Ok(buddy);
        }
        self.add_session(kind, root, None, ApprovalMode::Ask).await
    }

    pub async fn latest_buddy(&self, root: &Path) -> Result<Option<Session>, Problem> {
        Ok(self.sessions(Some(root), Some(SessionKind::Buddy), None, 1).await?.items.pop())
    }

    async fn add_session(
        &self,
        kind: SessionKind,
        workspace: PathBuf,
        model: Option<String>,
        approval: ApprovalMode,
    ) -> Result<Session, Problem> {
        let (id, now) = (SessionId::generate(), crate::conversation::now());
        let session =
            Session { id, kind, workspace, title: String::new(), model, approval, created_at: now, updated_at: now };
        self.store.add_session(&session).await?;
        Ok(session)
    }
}

fn page_start(token: &str) -> Option<(Timestamp, SessionId)> {
    let (time, id) = token.split_once('.')?;
    Some((Timestamp::from_millisecond(time.parse().ok()?).ok()?, id.to_owned().into()))
}

fn bad_page(token: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("`before={token}` names no page. Pass the `next` of an earlier one."))
}
