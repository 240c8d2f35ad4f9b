//! Opens a conversation, follows its events, and reconnects when the daemon restarts.

use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::LocalBoxStream;
use vantage_connection::client::session_route;
use vantage_protocol::{Activity, EntryPage, ErrorCode, Problem, Session, SessionEvent};

use crate::app::App;
use crate::conversation::Conversation;
use crate::daemon::Request;
use crate::{commands, events, prompt};

/// The number of entries that are printed when a conversation opens.
const PRINTED_ENTRIES: usize = 100;
const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Streams {
    open: Option<LocalBoxStream<'static, Update>>,
    /// No event is read while this is set.
    pub is_paused: bool,
    /// Grows whenever the streams or the conversation are replaced, so that a late response can be recognised.
    pub generation: u64,
    /// The wait before the next attempt to reconnect. Present only while the connection is lost.
    retry: Option<Duration>,
}

pub enum Update {
    Session(Box<SessionEvent>),
    Activity(Activity),
    Disconnected,
}

impl Streams {
    pub async fn next(&mut self) -> Update {
        match self.open.as_mut().filter(|_| !self.is_paused) {
            Some(stream) => stream.next().await.unwrap_or(Update::Disconnected),
            None => std::future::pending().await,
        }
    }

    pub fn is_lost(&self) -> bool {
        self.retry.is_some()
    }

    fn close(&mut self) -> u64 {
        self.open = None;
        self.is_paused = false;
        self.generation += 1;
        self.generation
    }
}

/// Leaves the conversation, and starts an empty one. Its runs go on.
pub fn leave(app: &mut App) {
    app.streams.close();
    app.streams.retry = None;
    app.transcript.end_answer();
    app.approvals.clear();
    let left = std::mem::take(&mut app.conversation);
    left.waiting_prompts.into_iter().flatten().for_each(|unsent| prompt::restore(app, unsent));
}

/// Shows the session that `finding` returns. Prompts that the user sends meanwhile wait for it.
pub fn open(app: &mut App, finding: impl Future<Output = Result<Session, Problem>> + 'static) {
    app.conversation.waiting_prompts.get_or_insert_default();
    let generation = app.streams.close();
    let daemon = app.daemon.clone();
    let loading = async move {
        let session = finding.await?;
        let entries = Request::get(session_route(&session.id, "/entries")).query("limit", PRINTED_ENTRIES);
        Ok((session, daemon.fetch(entries).await?))
    };
    app.spawn(loading, move |app, loaded: Result<(Session, EntryPage), Problem>| match loaded {
        _ if app.streams.generation != generation => {}
        Ok((session, page)) => show(app, session, page),
        Err(problem) => {
            app.transcript.error(&problem.detail);
            leave(app);
        }
    });
}

/// Leaves the conversation for another one.
pub fn switch(app: &mut App, id: &(impl ToString + ?Sized)) {
    leave(app);
    let daemon = app.daemon.clone();
    let request = Request::get(session_route(id, ""));
    open(app, async move { daemon.fetch(request).await });
}

fn show(app: &mut App, session: Session, page: EntryPage) {
    let prompts = app.conversation.waiting_prompts.take().unwrap_or_default();
    let model = app.conversation.model_to_set.take();
    if !page.items.is_empty() {
        app.transcript.heading(&session.title);
    }
    if page.next.is_some() {
        app.transcript.note("Earlier messages are not shown. /save exports all of them.");
    }
    page.items.iter().for_each(|entry| app.transcript.entry(entry));
    app.conversation = Conversation {
        approval_mode: session.approval,
        session: Some(session),
        cursor: page.cursor,
        last_run: page.items.last().map(|entry| entry.run.clone()),
        runs: page.runs,
        ..Conversation::default()
    };
    app.conversation.progress.started_at = Some(Instant::now());
    follow(app, false);
    commands::board::mark_read(app);
    if let Some(model) = model {
        commands::models::set_for_conversation(app, model);
    }
    prompts.into_iter().for_each(|waiting| prompt::send(app, waiting));
}

/// Follows the conversation's events, and the approvals and changes of all conversations.
fn follow(app: &mut App, starts_daemon: bool) {
    let generation = app.streams.close();
    let Some(id) = app.conversation.id() else { return };
    let session = Request::get(session_route(id, "/events")).query("after", &app.conversation.cursor);
    let session = if starts_daemon { session } else { session.without_starting_daemon() };
    let daemon = app.daemon.clone();
    let opening = async move {
        let session = daemon.events(session).await?.map(|event| Update::Session(Box::new(event)));
        let activity = daemon.events(Request::get("/v1/activity").without_starting_daemon()).await?;
        // Only the end of the session's stream counts, since that stream may still hold a run's last events.
        let session = session.chain(futures::stream::iter([Update::Disconnected]));
        Ok(futures::stream::select(session, activity.map(Update::Activity)).boxed_local())
    };
    app.spawn(opening, move |app, opened: Result<_, Problem>| match opened {
        _ if app.streams.generation != generation => {}
        Ok(stream) => {
            app.streams.open = Some(stream);
            app.streams.retry = None;
            events::refresh_all(app);
        }
        Err(problem) if problem.code == ErrorCode::DaemonUnavailable => reconnect_later(app),
        Err(problem) => {
            app.transcript.error(&problem.detail);
            leave(app);
        }
    });
}

/// After a crash during a run, this starts a new daemon. Otherwise it waits until something else starts one.
pub fn reconnect_later(app: &mut App) {
    let generation = app.streams.close();
    app.daemon.disconnect();
    app.approvals.clear();
    let wait = app.streams.retry.unwrap_or(FIRST_RETRY);
    app.streams.retry = Some((wait * 2).min(LONGEST_RETRY));
    app.spawn(tokio::time::sleep(wait), move |app, ()| {
        if app.streams.generation == generation {
            follow(app, !app.conversation.runs.is_empty());
        }
    });
}

/// Reconnects at once if the connection is lost, and starts the daemon if necessary.
pub fn reconnect_now(app: &mut App) {
    if app.streams.is_lost() {
        follow(app, true);
    }
}
