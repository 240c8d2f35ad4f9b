//! The adapter that the stdio and SSE transports use.

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};

use crate::error::ServerError;

/// Adapts a send function and a message stream to rmcp's `Transport` trait.
pub struct StreamTransport {
    pub send: Box<dyn Fn(ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), ServerError>> + Send>,
    pub received: BoxStream<'static, ServerJsonRpcMessage>,
}

impl rmcp::transport::Transport<RoleClient> for StreamTransport {
    type Error = ServerError;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), ServerError>> + Send + 'static {
        (self.send)(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.received.next().await
    }

    async fn close(&mut self) -> Result<(), ServerError> {
        Ok(())
    }
}
