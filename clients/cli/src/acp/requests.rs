//! What the editor asks for. That which concerns an open session goes to its thread, in order.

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
use reqwest::Method;
use tokio::sync::mpsc;
use vantage_protocol::{ApprovalMode, ErrorCode, NewSession, Problem, Session, SessionPage};

use super::thread::{Opening, Order, Thread};
use super::{Bridge, Peer, respond, route};
use crate::client::{fetch, send};

impl Bridge {
    pub fn receive(self: &Arc<Self>, request: ClientRequest, responder: Responder, peer: Peer) {
        let bridge = self.clone();
        match request {
            ClientRequest::InitializeRequest(request) => {
                self.capabilities.get_or_init(|| request.client_capabilities);
                respond(responder, Ok(introduction()));
            }
            ClientRequest::NewSessionRequest(request) => {
                tokio::spawn(bridge.open(Opening::New(request.cwd), request.mcp_servers, responder, peer));
            }
            ClientRequest::LoadSessionRequest(request) => {
                tokio::spawn(bridge.open(Opening::Load(request.session_id), request.mcp_servers, responder, peer));
            }
            ClientRequest::ResumeSessionRequest(request) => {
                tokio::spawn(bridge.open(Opening::Resume(request.session_id), request.mcp_servers, responder, peer));
            }
            ClientRequest::ListSessionsRequest(request) => {
                tokio::spawn(async move { respond(responder, bridge.list(request).await) });
            }
            ClientRequest::DeleteSessionRequest(request) => {
                tokio::spawn(async move { respond(responder, bridge.delete(&request.session_id).await) });
            }
            ClientRequest::PromptRequest(request) => {
                self.order(&request.session_id, Order::Prompt(request.prompt, responder));
            }
            ClientRequest::SetSessionModeRequest(request) => {
                self.order(&request.session_id, Order::Mode(request.mode_id, responder));
            }
            ClientRequest::SetSessionConfigOptionRequest(request) => {
                self.order(&request.session_id, Order::Configure(request.config_id, request.value, responder));
            }
            ClientRequest::CloseSessionRequest(request) => {
                self.order(&request.session_id, Order::Close(responder));
                self.threads.lock().remove(&*request.session_id.0);
            }
            _ => drop(responder.respond_with_error(Error::method_not_found())),
        }
    }

    pub fn order(&self, session: &SessionId, order: Order) {
        let refused = match self.threads.lock().get(&*session.0) {
            Some(thread) => thread.send(order).err().map(|unsent| unsent.0),
            None => Some(order),
        };
        if let Some(responder) = refused.and_then(Order::responder) {
            let detail = format!("The session `{session}` is not open. Load it, or start a new one.");
            respond(responder, Err::<(), _>(ErrorCode::NotFound.because(detail)));
        }
    }

    async fn open(self: Arc<Self>, opening: Opening, servers: Vec<McpServer>, responder: Responder, peer: Peer) {
        let opened = async {
            let client = self.dialer.connect().await?;
            let request = match &opening {
                Opening::New(cwd) => {
                    let new =
                        NewSession { workspace: cwd.clone(), cwd: None, model: None, approval: ApprovalMode::Ask };
                    client.post("/v1/sessions", &new)
                }
                Opening::Load(id) | Opening::Resume(id) => client.get(&route(id, "")),
            };
            let session: Session = fetch(request).await?;
            // A thread that was open before sees its orders end, and falls silent.
            let (sender, orders) = mpsc::unbounded_channel();
            self.threads.lock().insert(session.id.to_string(), sender);
            Ok::<_, Problem>((Thread::open(self.clone(), client, peer, session, servers, &opening).await?, orders))
        };
        match opened.await {
            Ok((thread, orders)) => {
                respond(responder, Ok(thread.description(&opening)));
                thread.run(orders).await;
            }
            Err(problem) => respond(responder, Err::<(), _>(problem)),
        }
    }

    async fn list(&self, request: ListSessionsRequest) -> Result<ListSessionsResponse, Problem> {
        let list = self.dialer.connect().await?.get("/v1/sessions").query(&[("kind", "chat")]);
        let list = list.query(&[("workspace", &request.cwd)]).query(&[("before", request.cursor)]);
        let SessionPage { items, next } = fetch(list).await?;
        let describe = |session: Session| {
            // Clients match it against their own folder, which may be below the workspace or lead there by a link.
            let info = SessionInfo::new(session.id.to_string(), request.cwd.clone().unwrap_or(session.workspace));
            info.title(session.title).updated_at(session.updated_at.to_string())
        };
        let prompted = items.into_iter().filter(|session| !session.title.is_empty());
        Ok(ListSessionsResponse::new(prompted.map(describe).collect()).next_cursor(next))
    }

    async fn delete(&self, session: &SessionId) -> Result<DeleteSessionResponse, Problem> {
        match send(self.dialer.connect().await?.request(Method::DELETE, &route(session, ""))).await {
            Err(problem) if problem.code != ErrorCode::NotFound => Err(problem),
            _ => Ok(DeleteSessionResponse::new()),
        }
    }
}

fn introduction() -> InitializeResponse {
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
