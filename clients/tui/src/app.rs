//! The state of the interface, and the way that any part of it makes a request.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Instant;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use futures::stream::FuturesUnordered;
use serde::de::DeserializeOwned;
use vantage_connection::client::session_route;
use vantage_protocol::{Approval, Check, Env, Problem};

use crate::approval::ApprovalFocus;
use crate::completion::Completion;
use crate::conversation::Conversation;
use crate::daemon::{Daemon, Request};
use crate::following::Streams;
use crate::history::History;
use crate::input::Input;
use crate::panels::Panel;
use crate::panels::review::Reject;
use crate::terminal::Size;
use crate::transcript::Transcript;

pub type Callback = Box<dyn FnOnce(&mut App)>;

pub struct App {
    pub daemon: Daemon,
    /// The work that is under way, such as requests. Each piece ends with a function that applies its result.
    pub pending: FuturesUnordered<LocalBoxFuture<'static, Callback>>,
    /// The number of requests under way that change something. The program waits for them before it ends.
    pub unfinished_changes: Cell<usize>,
    pub streams: Streams,
    /// The folder in which the user started the program.
    pub folder: String,
    pub size: Size,
    pub conversation: Conversation,
    pub transcript: Transcript,
    /// The waiting approvals of all conversations, oldest first.
    pub approvals: Vec<Approval>,
    pub approval_focus: ApprovalFocus,
    pub input: Input,
    pub history: History,
    pub completion: Completion,
    /// The files to send with the next prompt.
    pub attachments: Vec<PathBuf>,
    pub panel: Option<Panel>,
    /// The rejects that `/changes` can take back, oldest first.
    pub rejects: Vec<Reject>,
    pub is_plan_mode: bool,
    /// The model that the user has chosen for new conversations.
    pub chosen_model: Option<String>,
    /// The model that a new conversation would use.
    pub default_model: Option<String>,
    /// When the user last pressed Ctrl-C with nothing to cancel. A second press quits.
    pub quit_requested_at: Option<Instant>,
    pub has_focus: bool,
    /// Something has happened that the user should come back for.
    pub wants_attention: bool,
    pub terminal_action: Option<TerminalAction>,
}

/// Work on the terminal itself, which the event loop does.
pub enum TerminalAction {
    Quit,
    ClearScreen,
    Suspend,
    /// Opens the text in the user's editor, and passes the result on.
    Edit(String, fn(&mut App, String)),
    /// Runs `vantage login` for this provider.
    LogIn(String),
}

impl App {
    pub fn new(daemon: Daemon, folder: String, size: Size) -> Self {
        Self {
            daemon,
            pending: FuturesUnordered::new(),
            unfinished_changes: Cell::new(0),
            streams: Streams::default(),
            folder,
            size,
            conversation: Conversation::default(),
            transcript: Transcript::new(size.width),
            approvals: Vec::new(),
            approval_focus: ApprovalFocus::default(),
            input: Input::default(),
            history: History::default(),
            completion: Completion::default(),
            attachments: Vec::new(),
            panel: None,
            rejects: Vec::new(),
            is_plan_mode: false,
            chosen_model: None,
            default_model: None,
            quit_requested_at: None,
            has_focus: true,
            wants_attention: false,
            terminal_action: None,
        }
    }

    pub fn spawn<T: 'static>(&self, work: impl Future<Output = T> + 'static, done: impl FnOnce(&mut App, T) + 'static) {
        self.pending
            .push(work.map(|result| Box::new(move |app: &mut App| done(app, result)) as Callback).boxed_local());
    }

    pub fn try_fetch<T: DeserializeOwned + 'static>(
        &self,
        request: Request,
        done: impl FnOnce(&mut App, Result<T, Problem>) + 'static,
    ) {
        let daemon = self.daemon.clone();
        let changes = usize::from(request.is_change);
        self.unfinished_changes.update(|count| count + changes);
        self.spawn(async move { daemon.fetch(request).await }, move |app, result| {
            app.unfinished_changes.update(|count| count - changes);
            done(app, result);
        });
    }

    /// Shows the problem if the request fails.
    pub fn fetch<T: DeserializeOwned + 'static>(&self, request: Request, done: impl FnOnce(&mut App, T) + 'static) {
        self.try_fetch(request, |app, result| match result {
            Ok(value) => done(app, value),
            Err(problem) => app.transcript.error(&problem.detail),
        });
    }

    /// Sends a request whose effect arrives as an event.
    pub fn send(&self, request: Request) {
        self.fetch(request, |_, _: serde::de::IgnoredAny| {});
    }

    /// Reads a route of the conversation in the background. `done` gets `None` if that fails, and is not called if
    /// another conversation is shown by then.
    pub fn refresh<T: DeserializeOwned + 'static>(&self, rest: &str, done: impl FnOnce(&mut App, Option<T>) + 'static) {
        let Some(id) = self.conversation.id().cloned() else { return };
        self.try_fetch(Request::get(session_route(&id, rest)).without_starting_daemon(), move |app, result| {
            if app.conversation.id() == Some(&id) {
                done(app, result.ok());
            }
        });
    }

    /// Returns a route of the conversation. If the conversation has not started, tells the user so.
    pub fn session_route(&mut self, rest: &str) -> Option<String> {
        let route = self.conversation.id().map(|id| session_route(id, rest));
        if route.is_none() {
            self.transcript.note("This conversation is empty.");
        }
        route
    }

    /// The folder that requests are about. A conversation may belong to another folder than the user's.
    pub fn workspace(&self) -> String {
        let session = self.conversation.session.as_ref();
        session.map_or_else(|| self.folder.clone(), |session| session.workspace.to_string_lossy().into())
    }

    /// The folder and the environment, which decide the settings and the keys that the daemon uses.
    pub fn setup(&self) -> Check {
        Check { workspace: Some(self.workspace().into()), env: Some(Env::current()), ..Check::default() }
    }
}
