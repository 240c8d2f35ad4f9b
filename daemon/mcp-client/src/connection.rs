//! One connection to a server. Dropping the connection closes it and stops the server's process.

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

use crate::error::ServerError;
use crate::stdio::Child;

const PING_LIMIT: Duration = Duration::from_secs(2);
const CLOSE_LIMIT: Duration = Duration::from_secs(2);
const PROGRESS_BACKLOG: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Handshake {
    /// The handshake of MCP versions up to 2025-11-25.
    Initialize,
    Discover,
}

pub struct Connection {
    pub peer: Peer<RoleClient>,
    pub child: Option<Arc<Child>>,
    notifications: NotificationHandler,
    timeout: Duration,
    ended: watch::Receiver<Option<ServerError>>,
    alive: DropGuard,
}

/// Receives a server's notifications.
#[derive(Clone)]
struct NotificationHandler {
    handshake: Handshake,
    progress: broadcast::Sender<ProgressNotificationParam>,
    lists_changed: Arc<Notify>,
}

/// Sends a cancellation to the server if it is dropped before the call has finished.
struct CancelOnDrop<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Connection {
    pub async fn open(
        transport: impl Transport<RoleClient> + 'static,
        handshake: Handshake,
        child: Option<Arc<Child>>,
        timeout: Duration,
    ) -> Result<Self, ServerError> {
        let notifications = NotificationHandler {
            handshake,
            progress: broadcast::Sender::new(PROGRESS_BACKLOG),
            lists_changed: Arc::default(),
        };
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] },
        };
        let alive = CancellationToken::new().drop_guard();
        let opened = serve_client_with_lifecycle_and_ct(
            notifications.clone(),
            transport,
            lifecycle,
            alive.token().child_token(),
        )
        .await;
        let service = match opened.map_err(refusal) {
            Ok(service) => service,
            Err(ServerError::Closed) => return Err(exit_error(child.as_deref()).await),
            Err(error) => return Err(error),
        };
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let peer = service.peer().clone();
        let (end, ended) = watch::channel(None);
        if handshake == Handshake::Discover {
            tokio::spawn(notifications.clone().subscribe(peer.clone()));
        }
        let own_child = child.clone();
        let unwanted = alive.token().clone();
        tokio::spawn(async move {
            let _ = service.waiting().await;
            let error = exit_error(own_child.as_deref().filter(|_| !unwanted.is_cancelled())).await;
            if let Some(child) = own_child {
                child.stop().await;
            }
            end.send_replace(Some(error));
        });
        Ok(Self { peer, child, notifications, timeout, ended, alive })
    }

    /// Calls a tool. Each progress notification resets the timeout. Dropping the future cancels the call.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        show: impl Fn(ProgressNotificationParam),
    ) -> Result<CallToolResult, ServerError> {
        let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let options = PeerRequestOptions::with_timeout(self.timeout).reset_timeout_on_progress();
        let mut progress = self.notifications.progress.subscribe();
        let exchange = async {
            let handle = self.peer.send_cancellable_request(request.into(), options).await?;
            let token = handle.progress_token.clone();
            let mut pending = CancelOnDrop { peer: &self.peer, id: Some(handle.id.clone()) };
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
        self.with_exit_reason(exchange.await).await
    }

    /// Waits for the response to a request that was made through `peer`, within the timeout.
    pub async fn answer<T>(&self, request: impl Future<Output = Result<T, ServiceError>>) -> Result<T, ServerError> {
        let answer = timeout(self.timeout, request).await;
        self.with_exit_reason(answer.unwrap_or(Err(ServiceError::Timeout { timeout: self.timeout }))).await
    }

    async fn with_exit_reason<T>(&self, answer: Result<T, ServiceError>) -> Result<T, ServerError> {
        match answer.map_err(ServerError::from) {
            Err(ServerError::Closed) if self.child.is_some() => {
                Err(timeout(CLOSE_LIMIT * 2, self.ended()).await.unwrap_or(ServerError::Closed))
            }
            answer => answer,
        }
    }

    /// Returns false if the server is gone, is stuck, or has forgotten this session.
    pub async fn is_responsive(&self) -> bool {
        match timeout(PING_LIMIT, self.peer.send_request(ClientRequest::PingRequest(PingRequest::default()))).await {
            Ok(Err(ServiceError::McpError(error))) => error.code == ErrorCode::METHOD_NOT_FOUND,
            answer => matches!(answer, Ok(Ok(_))),
        }
    }

    pub async fn lists_changed(&self) {
        self.notifications.lists_changed.notified().await;
    }

    pub async fn ended(&self) -> ServerError {
        let mut ended = self.ended.clone();
        ended.wait_for(Option::is_some).await.ok().and_then(|error| error.clone()).unwrap_or(ServerError::Closed)
    }

    pub async fn close(&self) {
        self.alive.token().cancel();
        let _ = timeout(CLOSE_LIMIT, self.ended()).await;
    }
}

async fn exit_error(child: Option<&Child>) -> ServerError {
    match child {
        Some(child) => child.exit_error().await,
        None => ServerError::Closed,
    }
}

fn refusal(error: ClientInitializeError) -> ServerError {
    match error {
        ClientInitializeError::ConnectionClosed(_) => ServerError::Closed,
        ClientInitializeError::TransportError { error, .. } => error.into(),
        ClientInitializeError::JsonRpcError(error) => {
            ServerError::Refused(format!("it refused the handshake: {}", error.message))
        }
        other => ServerError::Broken(other.to_string()),
    }
}

impl NotificationHandler {
    /// Subscribes to list changes. Since MCP 2026-07-28, a server sends them only to subscribers.
    async fn subscribe(self, peer: Peer<RoleClient>) -> Result<(), ServiceError> {
        let lists = SubscriptionFilter::builder().tools_list_changed().prompts_list_changed().build();
        let mut subscription = peer.listen(lists).await?;
        while subscription.next().await?.is_some() {
            self.lists_changed.notify_one();
        }
        Ok(())
    }
}

impl ClientHandler for NotificationHandler {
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

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let peer = self.peer.clone();
            let cancel = CancelledNotificationParam::new(Some(id), Some("The user cancelled.".into()));
            tokio::spawn(async move { peer.notify_cancelled(cancel).await });
        }
    }
}
