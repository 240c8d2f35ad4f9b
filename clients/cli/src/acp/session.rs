//! A session that the editor has open. The editor is shown all of the session's runs, including runs that other clients
//! start.

use std::path::PathBuf;
use std::sync::Arc;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentResponse, CloseSessionResponse, ContentBlock, LoadSessionResponse, McpServer, NewSessionResponse,
    PromptResponse, ResumeSessionResponse, SessionConfigId, SessionConfigOptionValue, SessionId, SessionModeId,
    SetSessionConfigOptionResponse, SetSessionModeResponse, StopReason,
};
use futures::StreamExt;
use futures::future::OptionFuture;
use futures::stream::BoxStream;
use serde_json::{Map, Value};
use tokio::sync::mpsc;
use vantage_protocol::{
    Approvals, Cancel, EntryBody, EntryPage, Env, ErrorCode, Event, NewRun, Problem, RunAccepted, RunId, RunStatus,
    Session, SessionEvent, Todos,
};

use super::bridge::Bridge;
use super::buffers::Buffers;
use super::editor::{self, Editor};
use super::options::Options;
use super::permission::PermissionRequests;
use super::prompt;
use super::rpc::{Peer, respond};
use super::transcript::Transcript;
use crate::client::{self, Client, fetch, send, session_route};

pub enum Opening {
    New(PathBuf),
    Load(SessionId),
    /// Opens an existing session without replaying its history.
    Resume(SessionId),
}

pub enum SessionRequest {
    Prompt(Vec<ContentBlock>, Responder),
    Mode(SessionModeId, Responder),
    Configure(SessionConfigId, SessionConfigOptionValue, Responder),
    Cancel,
    Close(Responder),
}

pub struct OpenSession {
    bridge: Arc<Bridge>,
    client: Client,
    session: Session,
    /// The settings that the editor adds to each run.
    settings: Map<String, Value>,
    buffers: Buffers,
    options: Options,
    transcript: Transcript,
    permissions: PermissionRequests,
    cursor: String,
    /// `None` after the connection to the daemon is lost. The next prompt starts a new daemon and resumes the stream.
    events: Option<BoxStream<'static, SessionEvent>>,
    turns: Vec<Turn>,
}

/// A prompt from the editor that has not been answered yet.
struct Turn {
    run: RunId,
    responder: Responder,
    /// The editor has already shown the prompt, so the prompt's entry must not be shown again.
    skip_prompt_entry: bool,
    cancelled: bool,
    _editor: Option<Editor>,
}

impl SessionRequest {
    pub fn responder(self) -> Option<Responder> {
        match self {
            Self::Prompt(_, responder) | Self::Mode(_, responder) | Self::Configure(.., responder) => Some(responder),
            Self::Close(responder) => Some(responder),
            Self::Cancel => None,
        }
    }
}

impl OpenSession {
    pub async fn open(
        bridge: Arc<Bridge>,
        client: Client,
        peer: Peer,
        session: Session,
        servers: Vec<McpServer>,
        opening: &Opening,
    ) -> Result<Self, Problem> {
        let id = SessionId::new(session.id.to_string());
        let settings = prompt::settings(servers);
        let capabilities = bridge.capabilities.get().cloned().unwrap_or_default();
        let supports_notices = capabilities.session.is_some_and(|session| session.notices.is_some());
        let mut transcript = Transcript::new(peer.clone(), id.clone(), session.workspace.clone(), supports_notices);
        let options = Options::new(&client, &session, &settings).await?;

        let page =
            |before| fetch::<EntryPage>(client.get(&session_route(&id, "/entries")).query(&[("before", before)]));
        let EntryPage { items, mut next, cursor, .. } = page(None).await?;
        if matches!(opening, Opening::Load(_)) {
            let mut pages = vec![items];
            while next.is_some() {
                let older = page(next).await?;
                pages.push(older.items);
                next = older.next;
            }
            pages.iter().rev().flatten().for_each(|entry| transcript.replay(entry));
            let Todos { items, .. } = fetch(client.get(&session_route(&id, "/todos"))).await?;
            if !items.is_empty() {
                transcript.show(Event::TodosUpdated { items });
            }
        }
        let buffers = Buffers::new(bridge.clone(), peer.clone(), id.clone());
        let permissions = PermissionRequests::new(peer, id);
        let events = None;
        let turns = Vec::new();
        let mut open_session = Self {
            bridge,
            client,
            session,
            settings,
            buffers,
            options,
            transcript,
            permissions,
            cursor,
            events,
            turns,
        };
        open_session.follow().await?;
        Ok(open_session)
    }

    pub fn open_response(&self, opening: &Opening) -> AgentResponse {
        let modes = self.options.modes();
        let options = self.options.all();
        match opening {
            Opening::New(_) => AgentResponse::NewSessionResponse(
                NewSessionResponse::new(self.session.id.to_string()).modes(modes).config_options(options),
            ),
            Opening::Load(_) => {
                AgentResponse::LoadSessionResponse(LoadSessionResponse::new().modes(modes).config_options(options))
            }
            Opening::Resume(_) => {
                AgentResponse::ResumeSessionResponse(ResumeSessionResponse::new().modes(modes).config_options(options))
            }
        }
    }

    pub async fn run(mut self, mut requests: mpsc::UnboundedReceiver<SessionRequest>) {
        // A run may have asked for approval before the session was opened.
        if let Ok(Approvals { items }) = fetch(self.client.get("/v1/approvals")).await {
            let approvals = items.into_iter().filter(|approval| approval.session == self.session.id);
            approvals.for_each(|approval| self.permissions.ask(approval, &mut self.transcript));
        }
        loop {
            let event = OptionFuture::from(self.events.as_mut().map(StreamExt::next));
            tokio::select! {
                biased;
                request = requests.recv() => match request {
                    Some(request) => self.handle_request(request).await,
                    None => break,
                },
                Some((approval, answer)) = self.permissions.answered() => {
                    // A dismissal counts as a denial only for this editor's own runs. Other runs' clients can still
                    // answer.
                    let is_own = self.turns.iter().any(|turn| turn.run == approval.run && !turn.cancelled);
                    if let Some(answer) = answer.or_else(|| is_own.then(PermissionRequests::denial)) {
                        // This fails if another client has already answered.
                        let _ = crate::approvals::answer(&self.client, &approval, answer).await;
                    }
                }
                Some(update) = self.options.next_update() => self.transcript.send(update),
                Some(next) = event => match next {
                    Some(SessionEvent { event, cursor }) => {
                        self.cursor = cursor;
                        self.handle_event(event);
                    }
                    None => self.handle_disconnect(),
                },
            }
        }
        // The session was opened again, and the new task shows the remaining events.
        self.turns.drain(..).for_each(|turn| turn.end(Ok(StopReason::EndTurn)));
    }

    async fn handle_request(&mut self, request: SessionRequest) {
        match request {
            SessionRequest::Prompt(content, responder) => match self.submit(content).await {
                Ok((RunAccepted { id: run, .. }, _editor)) => {
                    self.turns.push(Turn { run, responder, skip_prompt_entry: true, cancelled: false, _editor });
                }
                Err(problem) => respond(responder, Err::<(), _>(problem)),
            },
            SessionRequest::Mode(mode, responder) => {
                let set = async { self.options.set_mode(&self.bridge.connector.connect().await?, &mode.0).await }.await;
                self.options.pending_updates().into_iter().for_each(|update| self.transcript.send(update));
                respond(responder, set.map(|()| SetSessionModeResponse::new()));
            }
            SessionRequest::Configure(option, value, responder) => {
                let set =
                    async { self.options.set(&self.bridge.connector.connect().await?, &option, value).await }.await;
                self.options.pending_updates().into_iter().for_each(|update| self.transcript.send(update));
                respond(responder, set.map(|()| SetSessionConfigOptionResponse::new(self.options.all())));
            }
            SessionRequest::Cancel => {
                self.turns.iter_mut().for_each(|turn| turn.cancelled = true);
                self.cancel(None).await;
            }
            SessionRequest::Close(responder) => {
                for turn in std::mem::take(&mut self.turns).into_iter().rev() {
                    self.cancel(Some(turn.run.clone())).await;
                    turn.end(Ok(StopReason::Cancelled));
                }
                respond(responder, Ok(CloseSessionResponse::new()));
            }
        }
    }

    async fn submit(&mut self, content: Vec<ContentBlock>) -> Result<(RunAccepted, Option<Editor>), Problem> {
        let run = NewRun {
            command: self.options.command(),
            settings: self.settings.clone(),
            env: Some(Env::current()),
            ..prompt::run(content, &self.session.workspace, &self.buffers).await?
        };
        self.client = self.bridge.connector.connect().await?;
        if self.events.is_none() {
            self.follow().await?;
        }
        let route = session_route(&self.session.id, "/runs");
        if !self.buffers.can_be_read() {
            return Ok((fetch(self.client.post(&route, &run)).await?, None));
        }
        let (accepted, editor) = editor::submit(&self.bridge, self.buffers.clone(), &route, &run).await?;
        Ok((accepted, Some(editor)))
    }

    /// Cancels one run, or all of the session's runs.
    async fn cancel(&mut self, run: Option<RunId>) {
        // Ignore errors. If the daemon is gone, its runs have ended too.
        let _ = send(self.client.post(&session_route(&self.session.id, "/cancel"), &Cancel { run })).await;
    }

    async fn follow(&mut self) -> Result<(), Problem> {
        let request = self.client.get(&session_route(&self.session.id, "/events")).query(&[("after", &self.cursor)]);
        self.events = Some(client::events(request).await?.boxed());
        Ok(())
    }

    fn handle_event(&mut self, event: Event) {
        let turn_index = self.turns.iter().position(|turn| Some(&turn.run) == event.run());
        if let (Event::EntryAdded { entry }, Some(turn)) = (&event, turn_index.map(|index| &mut self.turns[index])) {
            match &entry.body {
                EntryBody::User(_) if std::mem::take(&mut turn.skip_prompt_entry) => return,
                // The response to the prompt already reports the cancellation or the error.
                EntryBody::Notice(notice) if turn.cancelled || notice.code.is_some() => return,
                _ => {}
            }
        }
        match event {
            Event::ApprovalRequested { approval } => self.permissions.ask(approval, &mut self.transcript),
            Event::ApprovalAnswered { id, decision, .. } => self.permissions.resolve(&id, decision, &self.transcript),
            Event::SessionUpdated { model, approval } => {
                self.options.set_current(model, approval);
                self.options.pending_updates().into_iter().for_each(|update| self.transcript.send(update));
            }
            Event::RunFinished { run, status, error, .. } => {
                self.permissions.withdraw(Some(&run), &self.transcript);
                let client = self.client.clone();
                let session = self.session.id.clone();
                tokio::spawn(async move { crate::client::mark_read(&client, &session).await });
                if let Some(index) = turn_index {
                    self.turns.remove(index).end(stop_reason(status, error));
                }
            }
            other => self.transcript.show(other),
        }
    }

    fn handle_disconnect(&mut self) {
        self.events = None;
        self.permissions.withdraw(None, &self.transcript);
        self.turns.drain(..).for_each(|turn| turn.end(Err(interruption())));
    }
}

impl Turn {
    fn end(self, outcome: Result<StopReason, Problem>) {
        let outcome = if self.cancelled { Ok(StopReason::Cancelled) } else { outcome };
        respond(self.responder, outcome.map(PromptResponse::new));
    }
}

fn stop_reason(status: RunStatus, error: Option<Problem>) -> Result<StopReason, Problem> {
    match (status, error) {
        (RunStatus::Completed, _) => Ok(StopReason::EndTurn),
        (RunStatus::Cancelled, _) => Ok(StopReason::Cancelled),
        (_, Some(problem)) if problem.code == ErrorCode::OutputLimit => Ok(StopReason::MaxTokens),
        (_, Some(problem)) if problem.code == ErrorCode::StepLimit => Ok(StopReason::MaxTurnRequests),
        (_, error) => Err(error.unwrap_or_else(interruption)),
    }
}

fn interruption() -> Problem {
    ErrorCode::DaemonUnavailable.because("The daemon stopped. The conversation is stored: send a prompt to continue.")
}
