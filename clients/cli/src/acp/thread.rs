//! A session that the editor has open. It follows all of the session's runs, also those that other clients start.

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

use super::buffers::Buffers;
use super::editor::{self, Editor};
use super::options::Options;
use super::permission::Questions;
use super::transcript::Transcript;
use super::{Bridge, Peer, prompt, respond, route};
use crate::client::{self, Client, fetch, send};

pub enum Opening {
    New(PathBuf),
    Load(SessionId),
    /// With no replay.
    Resume(SessionId),
}

pub enum Order {
    Prompt(Vec<ContentBlock>, Responder),
    Mode(SessionModeId, Responder),
    Configure(SessionConfigId, SessionConfigOptionValue, Responder),
    Cancel,
    Close(Responder),
}

pub struct Thread {
    bridge: Arc<Bridge>,
    client: Client,
    session: Session,
    /// What the editor adds to each run's settings.
    settings: Map<String, Value>,
    buffers: Buffers,
    options: Options,
    transcript: Transcript,
    questions: Questions,
    cursor: String,
    /// Absent since the daemon went away. The next prompt starts another, and catches up.
    events: Option<BoxStream<'static, SessionEvent>>,
    turns: Vec<Turn>,
}

/// A prompt of the editor's that has yet to be answered.
struct Turn {
    run: RunId,
    responder: Responder,
    /// The editor has shown the prompt itself.
    awaits_echo: bool,
    cancelled: bool,
    _editor: Option<Editor>,
}

impl Order {
    pub fn responder(self) -> Option<Responder> {
        match self {
            Self::Prompt(_, responder) | Self::Mode(_, responder) | Self::Configure(.., responder) => Some(responder),
            Self::Close(responder) => Some(responder),
            Self::Cancel => None,
        }
    }
}

impl Thread {
    pub async fn open(
        bridge: Arc<Bridge>,
        client: Client,
        peer: Peer,
        session: Session,
        servers: Vec<McpServer>,
        opening: &Opening,
    ) -> Result<Self, Problem> {
        let (id, settings) = (SessionId::new(session.id.to_string()), prompt::settings(servers));
        let capabilities = bridge.capabilities.get().cloned().unwrap_or_default();
        let takes_notices = capabilities.session.is_some_and(|session| session.notices.is_some());
        let mut transcript = Transcript::new(peer.clone(), id.clone(), session.workspace.clone(), takes_notices);
        let options = Options::new(&client, &session, &settings).await?;

        let page = |before| fetch::<EntryPage>(client.get(&route(&id, "/entries")).query(&[("before", before)]));
        let EntryPage { items, mut next, cursor, .. } = page(None).await?;
        if matches!(opening, Opening::Load(_)) {
            let mut pages = vec![items];
            while next.is_some() {
                let older = page(next).await?;
                pages.push(older.items);
                next = older.next;
            }
            pages.iter().rev().flatten().for_each(|entry| transcript.replay(entry));
            let Todos { items, .. } = fetch(client.get(&route(&id, "/todos"))).await?;
            if !items.is_empty() {
                transcript.show(Event::TodosUpdated { items });
            }
        }
        let (buffers, questions) = (Buffers::new(bridge.clone(), peer.clone(), id.clone()), Questions::new(peer, id));
        let (events, turns) = (None, Vec::new());
        let mut thread =
            Self { bridge, client, session, settings, buffers, options, transcript, questions, cursor, events, turns };
        thread.follow().await?;
        Ok(thread)
    }

    pub fn description(&self, opening: &Opening) -> AgentResponse {
        let (modes, options) = (self.options.modes(), self.options.all());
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

    pub async fn run(mut self, mut orders: mpsc::UnboundedReceiver<Order>) {
        // A run may have been waiting since before the session was opened.
        if let Ok(Approvals { items }) = fetch(self.client.get("/v1/approvals")).await {
            let own = items.into_iter().filter(|approval| approval.session == self.session.id);
            own.for_each(|approval| self.questions.put(approval, &mut self.transcript));
        }
        loop {
            let event = OptionFuture::from(self.events.as_mut().map(StreamExt::next));
            tokio::select! {
                biased;
                order = orders.recv() => match order {
                    Some(order) => self.obey(order).await,
                    None => break,
                },
                Some((approval, answer)) = self.questions.answered() => {
                    // A client may dismiss what it did not ask for, which is then left to the one that did.
                    let is_own = self.turns.iter().any(|turn| turn.run == approval.run && !turn.cancelled);
                    if let Some(answer) = answer.or_else(|| is_own.then(Questions::refusal)) {
                        // If that fails, another client has answered.
                        let _ = crate::approvals::answer(&self.client, &approval, answer).await;
                    }
                }
                Some(update) = self.options.news() => self.transcript.send(update),
                Some(next) = event => match next {
                    Some(SessionEvent { event, cursor }) => {
                        self.cursor = cursor;
                        self.witness(event);
                    }
                    None => self.lose_daemon(),
                },
            }
        }
        // The session was opened again, and the new thread shows the rest.
        self.turns.drain(..).for_each(|turn| turn.end(Ok(StopReason::EndTurn)));
    }

    async fn obey(&mut self, order: Order) {
        match order {
            Order::Prompt(content, responder) => match self.submit(content).await {
                Ok((RunAccepted { id: run, .. }, _editor)) => {
                    self.turns.push(Turn { run, responder, awaits_echo: true, cancelled: false, _editor });
                }
                Err(problem) => respond(responder, Err::<(), _>(problem)),
            },
            Order::Mode(mode, responder) => {
                let set = async { self.options.set_mode(&self.bridge.dialer.connect().await?, &mode.0).await }.await;
                self.options.announcements().into_iter().for_each(|update| self.transcript.send(update));
                respond(responder, set.map(|()| SetSessionModeResponse::new()));
            }
            Order::Configure(option, value, responder) => {
                let set = async { self.options.set(&self.bridge.dialer.connect().await?, &option, value).await }.await;
                self.options.announcements().into_iter().for_each(|update| self.transcript.send(update));
                respond(responder, set.map(|()| SetSessionConfigOptionResponse::new(self.options.all())));
            }
            Order::Cancel => {
                self.turns.iter_mut().for_each(|turn| turn.cancelled = true);
                self.cancel(None).await;
            }
            Order::Close(responder) => {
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
        self.client = self.bridge.dialer.connect().await?;
        if self.events.is_none() {
            self.follow().await?;
        }
        let route = route(&self.session.id, "/runs");
        if !self.buffers.can_be_read() {
            return Ok((fetch(self.client.post(&route, &run)).await?, None));
        }
        let (accepted, editor) = editor::submit(&self.bridge, self.buffers.clone(), &route, &run).await?;
        Ok((accepted, Some(editor)))
    }

    /// One run, or all of the session's.
    async fn cancel(&mut self, run: Option<RunId>) {
        // If the daemon is gone, so are its runs.
        let _ = send(self.client.post(&route(&self.session.id, "/cancel"), &Cancel { run })).await;
    }

    async fn follow(&mut self) -> Result<(), Problem> {
        let request = self.client.get(&route(&self.session.id, "/events")).query(&[("after", &self.cursor)]);
        self.events = Some(client::events(request).await?.boxed());
        Ok(())
    }

    fn witness(&mut self, event: Event) {
        let own = self.turns.iter().position(|turn| Some(&turn.run) == event.run());
        if let (Event::EntryAdded { entry }, Some(turn)) = (&event, own.map(|index| &mut self.turns[index])) {
            match &entry.body {
                EntryBody::User(_) if std::mem::take(&mut turn.awaits_echo) => return,
                // The end of the turn says that.
                EntryBody::Notice(notice) if turn.cancelled || notice.code.is_some() => return,
                _ => {}
            }
        }
        match event {
            Event::ApprovalRequested { approval } => self.questions.put(approval, &mut self.transcript),
            Event::ApprovalAnswered { id, decision, .. } => self.questions.settle(&id, decision, &self.transcript),
            Event::SessionUpdated { model, approval } => {
                self.options.adopt(model, approval);
                self.options.announcements().into_iter().for_each(|update| self.transcript.send(update));
            }
            Event::RunFinished { run, status, error, .. } => {
                self.questions.withdraw(Some(&run), &self.transcript);
                if let Some(index) = own {
                    self.turns.remove(index).end(stop_reason(status, error));
                }
            }
            other => self.transcript.show(other),
        }
    }

    fn lose_daemon(&mut self) {
        self.events = None;
        self.questions.withdraw(None, &self.transcript);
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
    ErrorCode::DaemonUnavailable.because("The daemon stopped. The conversation is stored: send a prompt to go on.")
}
