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
use tower_http::validate_request::ValidateRequestHeaderLayer;
use vantage_agent::Agent;

use crate::limits::connections;
use guard::Guard;
pub use guard::OPEN_ROUTES;
use token::Token;
pub use token::random_hex;

/// After a connection is idle for this long, the system starts to check that the client is still there.
const KEEPALIVE: Duration = Duration::from_secs(60);

/// Where to listen on TCP.
pub struct Listen {
    /// The address, as `host:port`.
    pub address: String,
    /// Extra host names that clients may use to reach the daemon.
    pub hosts: Vec<String>,
}

pub struct Remote {
    pub address: SocketAddr,
    listener: TcpListener,
    guard: Guard,
}

impl Remote {
    /// On failure, returns a clause that names the cause and the remedy.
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
        let router = router.layer(ValidateRequestHeaderLayer::custom(self.guard));
        connections::serve(self.listener.tap_io(set_socket_options), router, agent).await;
    }
}

/// Errors are ignored, because these calls fail only for a connection that is already closed.
fn set_socket_options(stream: &mut TcpStream) {
    let _ = stream.set_nodelay(true);
    let _ = SockRef::from(&*stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
}
