//! The API over TCP, for `vantage serve --listen`.

mod guard;
mod token;

use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpStream};
use vantage_agent::Agent;

use crate::limits::connections;
pub use guard::{Guard, OPEN_ROUTES};
use token::Token;

/// After so much silence, the system starts to check that a client is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Where to listen on TCP.
pub struct Listen {
    /// `host:port`.
    pub address: String,
    /// More names by which clients may reach it.
    pub hosts: Vec<String>,
}

pub struct Remote {
    pub address: SocketAddr,
    listener: TcpListener,
    guard: Guard,
}

impl Remote {
    /// The error is a clause that names the cause and the remedy.
    pub async fn bind(Listen { address: given, mut hosts }: Listen, token_file: &Path) -> Result<Self, String> {
        let unusable = |error: io::Error| match error.kind() {
            io::ErrorKind::InvalidInput => format!("`--listen {given}` needs a host and a port, as in 127.0.0.1:7433"),
            _ => format!("cannot listen on {given}: {error}. Give `--listen` another address"),
        };
        let listener = TcpListener::bind(&given).await.map_err(unusable)?;
        let address = listener.local_addr().map_err(unusable)?;
        let token = Token::load(token_file).map_err(|error| format!("cannot use {}: {error}", token_file.display()))?;
        hosts.push(given);
        Ok(Self { address, listener, guard: Guard::new(token, address.ip(), &hosts)? })
    }

    pub async fn serve(self, router: Router, agent: Arc<Agent>) {
        connections::serve(self.listener.tap_io(tune), Some(Arc::new(self.guard)), router, agent).await;
    }
}

/// It fails only for a connection that is closed already.
fn tune(stream: &mut TcpStream) {
    let _ = stream.set_nodelay(true);
    let _ = SockRef::from(&*stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
}
