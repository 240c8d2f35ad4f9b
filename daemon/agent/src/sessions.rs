//! Making, listing, reading, watching, cancelling and deleting sessions.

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
use crate::undo::idle_batch;

const BUDDY_IDLE_LIMIT: SignedDuration = SignedDuration::from_hours(2);
const TITLE_CHARS: usize = 200;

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
        let (agent, title) = (self.clone(), update.title.as_deref().map(checked_title).transpose()?);
        self.to_the_end(async move {
            let (conversation, nobody) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = conversation.batch(&nobody).await;
            if update.model.is_some() || update.approval.is_some() {
                let (model, approval) = conversation.preferences();
                let model = update.model.or(model).filter(|model| !model.is_empty());
                batch.event(Event::SessionUpdated { model, approval: update.approval.unwrap_or(approval) });
            }
            if let Some(title) = title {
                batch.event(Event::SessionTitled { title });
            }
            batch.commit().await?;
            agent.session(&id).await
        })
        .await
    }

    /// Gives it a model's title, unless it has been given one.
    pub async fn suggest_title(self: &Arc<Self>, id: SessionId, title: &str) -> Result<(), Problem> {
        let (agent, title) = (self.clone(), checked_title(title)?);
        self.to_the_end(async move {
            let (conversation, nobody) = (agent.conversation(&id).await?, RunId::generate());
            let mut batch = conversation.batch(&nobody).await;
            if !agent.store.is_titled(&id).await? {
                batch.event(Event::SessionTitled { title });
            }
            batch.commit().await
        })
        .await
    }

    /// Erases it, with the sessions that worked for it. Its forks and its edits stay.
    pub async fn delete_session(self: &Arc<Self>, id: SessionId) -> Result<(), Problem> {
        let agent = self.clone();
        self.to_the_end(async move {
            let deleted = agent.delete_family(&id).await;
            // Even if it is gone already, so that a delete that failed here can be repeated.
            agent.store.scrub().await?;
            deleted
        })
        .await
    }

    pub(crate) async fn delete_family(&self, id: &SessionId) -> Result<(), Problem> {
        let (conversation, nobody) = (self.conversation(id).await?, RunId::generate());
        let own = idle_batch(&conversation, &nobody).await?;
        let family = self.store.with_descendants(id).await?;
        let helpers = future::try_join_all(family[1..].iter().map(|helper| self.conversation(helper))).await?;
        let mut farewells = vec![own];
        for helper in &helpers {
            // One that makes the title outlives its run.
            helper.cancel(None);
            farewells.push(helper.batch(&nobody).await);
        }
        self.store.delete_session(id).await?;
        for (member, mut farewell) in family.iter().zip(farewells) {
            self.forget(member).await;
            farewell.event(Event::SessionDeleted);
            farewell.publish_unstored();
        }
        for member in &family {
            future::join_all(self.extensions.iter().map(|extension| extension.forget(member))).await;
        }
        Ok(())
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

    /// The session's events from `after`, or from its start, until it is deleted or the daemon stops.
    pub async fn events(
        &self,
        id: &SessionId,
        after: Option<&str>,
    ) -> Result<BoxStream<'static, SessionEvent>, Problem> {
        let cursor = after.map_or(Ok(Cursor::at(0)), str::parse)?;
        let all = self.conversation(id).await?.subscribe(cursor, self.stopped.clone())?.boxed();
        Ok(up_to(all, |event| *event == Event::SessionDeleted))
    }

    /// One run's events, to its `run.finished`.
    pub async fn run_events(&self, accepted: &RunAccepted) -> Result<BoxStream<'static, SessionEvent>, Problem> {
        let (all, run) = (self.events(&accepted.session, Some(&accepted.cursor)).await?, accepted.id.clone());
        let own = all.filter(move |next| future::ready(next.event.run() == Some(&run)));
        Ok(up_to(own.boxed(), |event| matches!(event, Event::RunFinished { .. })))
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

/// Ends right after the last event, without waiting for another.
fn up_to(
    mut events: BoxStream<'static, SessionEvent>,
    is_last: fn(&Event) -> bool,
) -> BoxStream<'static, SessionEvent> {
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

/// On one line.
fn checked_title(title: &str) -> Result<String, Problem> {
    let words = title.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let title = words.collect::<Vec<_>>().join(" ");
    match title.chars().count() {
        1..=TITLE_CHARS => Ok(title),
        count => {
            Err(ErrorCode::InvalidRequest
                .because(format!("The title has {count} characters. Give 1 to {TITLE_CHARS}.")))
        }
    }
}

fn page_start(token: &str) -> Option<(Timestamp, SessionId)> {
    let (time, id) = token.split_once('.')?;
    Some((Timestamp::from_millisecond(time.parse().ok()?).ok()?, id.to_owned().into()))
}

fn bad_page(token: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("`before={token}` names no page. Pass the `next` of an earlier one."))
}
