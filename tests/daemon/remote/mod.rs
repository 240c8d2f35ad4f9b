//! The daemon over TCP.

mod access;
mod browser;
mod explorer;

use reqwest::{Method, RequestBuilder};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::support::{BINARY, Sandbox, within};

pub struct Remote {
    /// `host:port`, on loopback.
    pub address: String,
    pub token: String,
    client: reqwest::Client,
    _daemon: Child,
}

impl Remote {
    pub async fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        let (daemon, ready) =
            serve(sandbox.command(BINARY).args(["serve", "--listen", "127.0.0.1:0"]).args(more)).await;
        Self {
            address: ready.rsplit_once("http://").unwrap().1.into(),
            token: std::fs::read_to_string(sandbox.state.join("token")).unwrap(),
            client: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            _daemon: daemon,
        }
    }

    pub fn stranger(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.stranger(method, path).bearer_auth(&self.token)
    }
}

/// Starts a daemon in the foreground, and returns it with the line that says it is ready.
pub async fn serve(command: &mut Command) -> (Child, String) {
    let mut daemon = command.spawn().unwrap();
    let mut lines = BufReader::new(daemon.stderr.as_mut().unwrap()).lines();
    let ready = within("the daemon", lines.next_line()).await.unwrap().unwrap_or_default();
    assert!(ready.starts_with("Listening on "), "{ready}");
    (daemon, ready)
}
