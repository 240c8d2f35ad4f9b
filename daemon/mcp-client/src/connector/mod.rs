//! Connects to a server over its transport and performs the handshake.

mod remote;
mod sse;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use vantage_model::Network;

use crate::connection::{Connection, Handshake};
use crate::error::ServerError;
use crate::oauth::TokenStore;
use crate::secrets::Secrets;
use crate::stdio::Child;
use crate::{Declaration, Transport};

pub struct Connector {
    pub declaration: Declaration,
    pub root: PathBuf,
    /// The environment that a server's process inherits.
    pub env: BTreeMap<String, String>,
    pub secrets: Secrets,
    /// The daemon's data folder, where logins are stored.
    data: PathBuf,
    /// The latest server process. It is kept here so that its stderr can be read before it answers and after it exits.
    child: Mutex<Option<Arc<Child>>>,
}

impl Connector {
    pub fn new(declaration: Declaration, root: PathBuf, env: BTreeMap<String, String>, data: PathBuf) -> Self {
        Self { secrets: Secrets::of(&declaration, &env), declaration, root, env, data, child: Mutex::default() }
    }

    /// Connects to the server. Tries `initialize` first, because some servers hang or exit on any other first request.
    pub async fn connect(&self) -> Result<Connection, ServerError> {
        match self.connect_with(Handshake::Initialize).await {
            Err(refusal @ ServerError::Refused(_)) => {
                self.stop_process().await;
                self.connect_with(Handshake::Discover).await.map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn connect_with(&self, handshake: Handshake) -> Result<Connection, ServerError> {
        match &self.declaration.transport {
            Transport::Stdio { command, args, env } => {
                let env = self.env.clone().into_iter().chain(env.clone()).collect();
                let (child, transport) = Child::start(command, args, &self.root, &env)?;
                *self.child.lock() = Some(child.clone());
                Connection::open(transport, handshake, Some(child), self.declaration.timeout).await
            }
            Transport::Http { url, headers } | Transport::Sse { url, headers } => {
                self.connect_remote(url, headers, handshake).await
            }
        }
    }

    /// Stops the latest server process, and waits for its remaining output.
    pub async fn stop_process(&self) {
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

    /// Returns the store for this server's OAuth tokens. Returns `None` for a child process, or if the settings give an
    /// `Authorization` header.
    pub fn token_store(&self) -> Option<TokenStore> {
        let (url, headers) = self.declaration.address()?;
        let is_signed = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
        let network = Network::to(url, &self.env);
        (!is_signed).then(|| TokenStore::new(&self.data, url.clone(), network, self.secrets.clone()))
    }
}
