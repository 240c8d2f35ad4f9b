//! Reaching a server over its transport, up to the end of the handshake.

mod remote;
mod sse;
mod stdio;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};

use crate::connection::{Connection, Handshake};
use crate::fault::Fault;
use crate::oauth::Vault;
use crate::secrets::Secrets;
use crate::{Declaration, Transport};
pub use remote::http_client;
pub use stdio::Child;
use vantage_model::Network;

pub struct Dialer {
    pub declaration: Declaration,
    pub root: PathBuf,
    /// What a child inherits.
    pub env: BTreeMap<String, String>,
    pub secrets: Secrets,
    /// The daemon's own folder, where logins are kept.
    data: PathBuf,
    /// The latest, whose stderr is of interest even before it has answered and after it has ended.
    child: Mutex<Option<Arc<Child>>>,
}

/// A transport that rmcp lacks.
struct Wire {
    send: Box<dyn Fn(ClientJsonRpcMessage) -> BoxFuture<'static, Result<(), Fault>> + Send>,
    received: BoxStream<'static, ServerJsonRpcMessage>,
}

impl Dialer {
    pub fn new(declaration: Declaration, root: PathBuf, env: BTreeMap<String, String>, data: PathBuf) -> Self {
        Self { secrets: Secrets::of(&declaration, &env), declaration, root, env, data, child: Mutex::default() }
    }

    /// Starts with the handshake that most servers know, since some of them hang or die on any other first request.
    pub async fn connect(&self) -> Result<Connection, Fault> {
        match self.greet(Handshake::Initialize).await {
            Err(refusal @ Fault::Refused(_)) => {
                self.hang_up().await;
                self.greet(Handshake::Discover).await.map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn greet(&self, handshake: Handshake) -> Result<Connection, Fault> {
        match &self.declaration.transport {
            Transport::Stdio { command, args, env } => {
                let env = self.env.clone().into_iter().chain(env.clone()).collect();
                let (child, wire) = Child::start(command, args, &self.root, &env)?;
                *self.child.lock() = Some(child.clone());
                Connection::open(wire, handshake, Some(child), self.declaration.timeout).await
            }
            Transport::Http { url, headers } | Transport::Sse { url, headers } => {
                remote::connect(self, url, headers, handshake).await
            }
        }
    }

    /// Ends the latest child, and waits for its last words.
    pub async fn hang_up(&self) {
        let child = self.child.lock().clone();
        if let Some(child) = child {
            child.stop().await;
        }
    }

    pub fn stderr(&self) -> Vec<String> {
        self.stderr_of(self.child.lock().as_deref())
    }

    pub fn stderr_of(&self, child: Option<&Child>) -> Vec<String> {
        child.iter().flat_map(|child| child.output()).map(|line| self.secrets.quote(&line)).collect()
    }

    /// `None` for a program, and for an address whose headers do the signing in.
    pub fn vault(&self) -> Option<Vault> {
        let (url, headers) = self.declaration.address()?;
        let is_signed = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let network = Network::to(url, &self.env);
        (!is_signed).then(|| Vault::new(&self.data, url.clone(), network, self.secrets.clone()))
    }
}

impl rmcp::transport::Transport<RoleClient> for Wire {
    type Error = Fault;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Fault>> + Send + 'static {
        (self.send)(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        self.received.next().await
    }

    async fn close(&mut self) -> Result<(), Fault> {
        Ok(())
    }
}
