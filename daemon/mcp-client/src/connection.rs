//! One conversation with a server. It ends, and its process with it, when the last who uses it lets go.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientCapabilities,
    ClientConfig, ClientRequest, ErrorCode, Implementation, JsonObject, PingRequest, ProgressNotificationParam,
    ProtocolVersion, RequestId, ServerResult, SubscriptionFilter,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, NotificationContext, PeerRequestOptions,
    serve_client_with_lifecycle_and_ct,
};
use rmcp::transport::Transport;
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::{Notify, broadcast, watch};
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::dial::Child;
use crate::fault::Fault;

const PING_LIMIT: Duration = Duration::from_secs(2);
const CLOSE_LIMIT: Duration = Duration::from_secs(2);
const PROGRESS_BACKLOG: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Handshake {
    /// Up to MCP 2025-11-25.
    Initialize,
    Discover,
}

pub struct Connection {
    pub peer: Peer<RoleClient>,
    pub child: Option<Arc<Child>>,
    news: News,
    timeout: Duration,
    ended: watch::Receiver<Option<Fault>>,
    alive: DropGuard,
}

/// What a server says unasked.
#[derive(Clone)]
struct News {
    handshake: Handshake,
    progress: broadcast::Sender<ProgressNotificationParam>,
    lists_changed: Arc<Notify>,
}

/// Tells the server when a call is given up.
struct Pending<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Connection {
    pub async fn open(
        transport: impl Transport<RoleClient> + 'static,
        handshake: Handshake,
        child: Option<Arc<Child>>,
        timeout: Duration,
    ) -> Result<Self, Fault> {
        let news =
            News { handshake, progress: broadcast::Sender::new(PROGRESS_BACKLOG), lists_changed: Arc::default() };
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
        };
        let alive = CancellationToken::new().drop_guard();
        let opened =
            serve_client_with_lifecycle_and_ct(news.clone(), transport, lifecycle, alive.token().child_token()).await;
        let service = match opened.map_err(refusal) {
            Ok(service) => service,
            Err(Fault::Closed) => return Err(ending(child.as_deref()).await),
            Err(fault) => return Err(fault),
        };
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let (peer, (end, ended)) = (service.peer().clone(), watch::channel(None));
        if handshake == Handshake::Discover {
            tokio::spawn(news.clone().subscribe(peer.clone()));
        }
        let (own_child, unwanted) = (child.clone(), alive.token().clone());
        tokio::spawn(async move {
            let _ = service.waiting().await;
            let fault = ending(own_child.as_deref().filter(|_| !unwanted.is_cancelled())).await;
            if let Some(child) = own_child {
                child.stop().await;
            }
            end.send_replace(Some(fault));
        });
        Ok(Self { peer, child, news, timeout, ended, alive })
    }

    /// Progress puts off the time limit. Dropping this cancels the call.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        show: impl Fn(ProgressNotificationParam),
    ) -> Result<CallToolResult, Fault> {
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(self.timeout).reset_timeout_on_progress();
        let mut progress = self.news.progress.subscribe();
        let exchange = async {
            let handle = self.peer.send_cancellable_request(request.into(), options).await?;
            let (token, mut pending) =
                (handle.progress_token.clone(), Pending { peer: &self.peer, id: Some(handle.id.clone()) });
            let showing = async {
                loop {
                    if let Ok(step) = progress.recv().await
                        && step.progress_token == token
                    {
                        show(step);
                    }
                }
            };
            let answer = tokio::select! {
                biased;
                never = showing => never,
                answer = handle.await_response() => answer,
            };
            pending.id = None;
            match answer? {
                ServerResult::CallToolResult(result) => Ok(result),
                ServerResult::EmptyResult(_) => Ok(CallToolResult::default()),
                _ => Err(ServiceError::UnexpectedResponse),
            }
        };
        self.explained(exchange.await).await
    }

    /// For any other request of `peer`'s.
    pub async fn answer<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, Fault> {
        let answer = timeout(self.timeout, request).await;
        self.explained(answer.unwrap_or(Err(ServiceError::Timeout { timeout: self.timeout }))).await
    }

    async fn explained<T>(&self, answer: Result<T, ServiceError>) -> Result<T, Fault> {
        match answer.map_err(Fault::from) {
            Err(Fault::Closed) if self.child.is_some() => {
                Err(timeout(CLOSE_LIMIT * 2, self.ended()).await.unwrap_or(Fault::Closed))
            }
            answer => answer,
        }
    }

    /// False if it is gone, is stuck, or has forgotten this session.
    pub async fn is_responsive(&self) -> bool {
        match timeout(PING_LIMIT, self.peer.send_request(ClientRequest::PingRequest(PingRequest::default()))).await {
            Ok(Err(ServiceError::McpError(error))) => error.code == ErrorCode::METHOD_NOT_FOUND,
            answer => matches!(answer, Ok(Ok(_))),
        }
    }

    pub async fn lists_changed(&self) {
        self.news.lists_changed.notified().await;
    }

    pub async fn ended(&self) -> Fault {
        let mut ended = self.ended.clone();
        ended.wait_for(Option::is_some).await.ok().and_then(|fault| fault.clone()).unwrap_or(Fault::Closed)
    }

    pub async fn close(&self) {
        self.alive.token().cancel();
        let _ = timeout(CLOSE_LIMIT, self.ended()).await;
    }
}

async fn ending(child: Option<&Child>) -> Fault {
    match child {
        Some(child) => child.ending().await,
        None => Fault::Closed,
    }
}

fn refusal(error: ClientInitializeError) -> Fault {
    match error {
        ClientInitializeError::ConnectionClosed(_) => Fault::Closed,
        ClientInitializeError::TransportError { error, .. } => error.into(),
        ClientInitializeError::JsonRpcError(error) => Fault::Refused(format!("it refused to begin: {}", error.message)),
        other => Fault::Broken(other.to_string()),
    }
}

impl News {
    /// Since MCP 2026-07-28 a server tells only those who ask.
    async fn subscribe(self, peer: Peer<RoleClient>) -> Result<(), ServiceError> {
        let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().build();
        let mut subscription = peer.listen(lists).await?;
        while subscription.next().await?.is_some() {
            self.lists_changed.notify_one();
        }
        Ok(())
    }
}

impl ClientHandler for News {
    fn get_info(&self) -> ClientConfig {
        let config =
            ClientConfig::new(ClientCapabilities::default(), Implementation::new("vantage", env!("CARGO_PKG_VERSION")));
        config.with_protocol_version(match self.handshake {
            Handshake::Initialize => ProtocolVersion::LATEST_WITH_INITIALIZE,
            Handshake::Discover => ProtocolVersion::LATEST,
        })
    }

    async fn on_progress(&self, step: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        let _ = self.progress.send(step);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }

    async fn on_prompt_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.lists_changed.notify_one();
    }
}

impl Drop for Pending<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let (peer, cancel) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(id), Some("The user cancelled.".into())));
            tokio::spawn(async move { peer.notify_cancelled(cancel).await });
        }
    }
}
