//! Dispatches the editor's requests. Requests for an open session are forwarded to that session's task, in order.

use std::collections::HashMap;
use std::sync::Arc;

use agent_client_protocol::Error;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, ClientRequest, DeleteSessionResponse, Implementation, InitializeResponse, ListSessionsRequest,
    ListSessionsResponse, McpCapabilities, McpServer, PromptCapabilities, SessionCapabilities,
    SessionCloseCapabilities, SessionDeleteCapabilities, SessionId, SessionInfo, SessionListCapabilities,
    SessionResumeCapabilities,
};
use parking_lot::Mutex;
use reqwest::Method;
use tokio::sync::mpsc;
use vantage_protocol::{ErrorCode, NewSession, Problem, Session, SessionPage};

use super::bridge::Bridge;
use super::rpc::{Peer, respond};
use super::session::{OpenSession, Opening, SessionRequest};
use crate::client::{fetch, send, session_route};

pub struct Dispatcher {
    bridge: Arc<Bridge>,
    /// The request queue of each open session, by session id.
    sessions: Mutex<HashMap<String, mpsc::UnboundedSender<SessionRequest>>>,
}

impl Dispatcher {
    pub fn new(bridge: Bridge) -> Self {
        Self { bridge: Arc::new(bridge), sessions: Mutex::default() }
    }

    pub fn receive(self: &Arc<Self>, request: ClientRequest, responder: Responder, peer: Peer) {
        let dispatcher = self.clone();
        match request {
            ClientRequest::InitializeRequest(request) => {
                self.bridge.capabilities.get_or_init(|| request.client_capabilities);
                respond(responder, Ok(initialize_response()));
            }
            ClientRequest::NewSessionRequest(request) => {
                tokio::spawn(dispatcher.open(Opening::New(request.cwd), request.mcp_servers, responder, peer));
            }
            ClientRequest::LoadSessionRequest(request) => {
                tokio::spawn(dispatcher.open(Opening::Load(request.session_id), request.mcp_servers, responder, peer));
            }
            ClientRequest::ResumeSessionRequest(request) => {
                tokio::spawn(dispatcher.open(
                    Opening::Resume(request.session_id),
                    request.mcp_servers,
                    responder,
                    peer,
                ));
            }
            ClientRequest::ListSessionsRequest(request) => {
                tokio::spawn(async move { respond(responder, dispatcher.list(request).await) });
            }
            ClientRequest::DeleteSessionRequest(request) => {
                tokio::spawn(async move { respond(responder, dispatcher.delete(&request.session_id).await) });
            }
            ClientRequest::PromptRequest(request) => {
                self.forward(&request.session_id, SessionRequest::Prompt(request.prompt, responder));
            }
            ClientRequest::SetSessionModeRequest(request) => {
                self.forward(&request.session_id, SessionRequest::Mode(request.mode_id, responder));
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                self.forward(
                    &request.session_id,
                    SessionRequest::Configure(request.config_id, request.value, responder),
                );
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.forward(&request.session_id, SessionRequest::Close(responder));
                self.sessions.lock().remove(&*request.session_id.0);
            }
            _ => drop(responder.respond_with_error(Error::method_not_found())),
        }
    }

    pub fn forward(&self, session: &SessionId, request: SessionRequest) {
        let undelivered = match self.sessions.lock().get(&*session.0) {
            Some(open_session) => open_session.send(request).err().map(|unsent| unsent.0),
            None => Some(request),
        };
        if let Some(responder) = undelivered.and_then(SessionRequest::responder) {
            let detail = format!("The session `{session}` is not open. Load it, or start a new one.");
            respond(responder, Err::<(), _>(ErrorCode::NotFound.because(detail)));
        }
    }

    async fn open(self: Arc<Self>, opening: Opening, servers: Vec<McpServer>, responder: Responder, peer: Peer) {
        let opened = async {
            let client = self.bridge.connector.connect().await?;
            let request = match &opening {
                Opening::New(cwd) => {
                    let new = NewSession { workspace: cwd.clone(), ..NewSession::default() };
                    client.post("/v1/sessions", &new)
                }
                Opening::Load(id) | Opening::Resume(id) => client.get(&session_route(id, "")),
            };
            let session: Session = fetch(request).await?;
            // If the session was already open, replacing its sender ends the earlier task.
            let (sender, requests) = mpsc::unbounded_channel();
            self.sessions.lock().insert(session.id.to_string(), sender);
            Ok::<_, Problem>((
                OpenSession::open(self.bridge.clone(), client, peer, session, servers, &opening).await?,
                requests,
            ))
        };
        match opened.await {
            Ok((open_session, requests)) => {
                respond(responder, Ok(open_session.open_response(&opening)));
                open_session.run(requests).await;
            }
            Err(problem) => respond(responder, Err::<(), _>(problem)),
        }
    }

    async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse, Problem> {
        let list = self.bridge.connector.connect().await?.get("/v1/sessions").query(&[("kind", "chat")]);
        let list = list.query(&[("workspace", &request.cwd)]).query(&[("before", request.cursor)]);
        let SessionPage { items, next } = fetch(list).await?;
        let describe = |session: Session| {
            // Clients compare this path with their own folder, which may be inside the workspace or a link to it.
            let info = SessionInfo::new(session.id.to_string(), request.cwd.clone().unwrap_or(session.workspace));
            info.title(session.title).updated_at(session.updated_at.to_string())
        };
        let prompted = items.into_iter().filter(|session| !session.title.is_empty());
        Ok(ListSessionsResponse::new(prompted.map(describe).collect()).next_cursor(next))
    }

    async fn delete(&self, session: &SessionId) -> Result<DeleteSessionResponse, Problem> {
        match send(self.bridge.connector.connect().await?.request(Method::DELETE, &session_route(session, ""))).await {
            Err(problem) if problem.code != ErrorCode::NotFound => Err(problem),
            _ => Ok(DeleteSessionResponse::new()),
        }
    }
}

fn initialize_response() -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .delete(SessionDeleteCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true).sse(true))
        .session_capabilities(sessions);
    let info = Implementation::new("vantage", env!("CARGO_PKG_VERSION")).title("Vantage");
    InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(info)
}
