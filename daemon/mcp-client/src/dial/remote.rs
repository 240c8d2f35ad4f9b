//! A server at an address.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Certificate, Client, NoProxy, Proxy, redirect};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig};
use rmcp::transport::{AuthClient, StreamableHttpClientTransport};
use url::{Host, Url};

use super::{Dialer, sse};
use crate::Transport;
use crate::connection::{Connection, Handshake};
use crate::fault::Fault;

pub(super) type Headers = HashMap<HeaderName, HeaderValue>;

const CONNECT_LIMIT: Duration = Duration::from_secs(15);
const MOST_REDIRECTS: usize = 5;
/// Of a stream that broke. Without a limit, a server that is gone would keep the daemon awake.
const RECONNECTS: usize = 2;

/// The way to an address, as the client's variables have it.
#[derive(Clone)]
pub struct Network {
    proxy: Option<String>,
    no_proxy: Option<String>,
    ca_file: Option<String>,
}

pub(super) async fn connect(
    dialer: &Dialer,
    url: &Url,
    headers: &BTreeMap<String, String>,
    handshake: Handshake,
) -> Result<Connection, Fault> {
    let headers = headers.iter().map(header).collect::<Result<Headers, _>>()?;
    let client = Network::to(url, &dialer.env).client().await?;
    let login = match dialer.vault() {
        Some(vault) => vault.resume().await?,
        None => None,
    };
    match login {
        Some(login) => over(AuthClient::new(client, login), dialer, url, headers, handshake).await,
        None => over(client, dialer, url, headers, handshake).await,
    }
}

async fn over(
    client: impl StreamableHttpClient<Error = reqwest::Error> + Sync,
    Dialer { declaration, .. }: &Dialer,
    url: &Url,
    headers: Headers,
    handshake: Handshake,
) -> Result<Connection, Fault> {
    let older = async {
        let wire = sse::open(client.clone(), url, headers.clone()).await?;
        Connection::open(wire, handshake, None, declaration.timeout).await
    };
    if matches!(declaration.transport, Transport::Sse { .. }) {
        return older.await;
    }
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers.clone());
    let mut retries = ExponentialBackoff::default();
    retries.max_times = Some(RECONNECTS);
    config.retry_config = Arc::new(retries);
    let transport = StreamableHttpClientTransport::with_client(client.clone(), config);
    match Connection::open(transport, handshake, None, declaration.timeout).await {
        Err(Fault::Broken(cause)) if declaration.is_guessed && cause.contains("HTTP 4") => {
            older.await.map_err(|second| if let Fault::NeedsLogin = second { second } else { Fault::Broken(cause) })
        }
        outcome => outcome,
    }
}

fn header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue), Fault> {
    let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
    parsed.ok_or_else(|| Fault::Broken(format!("its header {name:?} has a character that HTTP does not allow")))
}

impl Network {
    pub(super) fn to(url: &Url, env: &BTreeMap<String, String>) -> Self {
        let variable = |name: &str| {
            env.get(name).or_else(|| env.get(&name.to_uppercase())).filter(|value| !value.is_empty()).cloned()
        };
        let is_local = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let proxy = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
        Self {
            proxy: proxy.filter(|_| !is_local),
            no_proxy: variable("no_proxy"),
            ca_file: variable("SSL_CERT_FILE").filter(|_| url.scheme() == "https"),
        }
    }

    pub fn is_plain(&self) -> bool {
        self.proxy.is_none() && self.ca_file.is_none()
    }

    /// Loading certificates takes milliseconds, so that is done on another thread.
    pub async fn client(&self) -> Result<Client, Fault> {
        let network = self.clone();
        tokio::task::spawn_blocking(|| network.build()).await.map_err(|error| Fault::Broken(error.to_string()))?
    }

    fn build(self) -> Result<Client, Fault> {
        // Many send `/mcp` on to `/mcp/`. Another origin would get the headers, and the keys in them.
        let redirects = redirect::Policy::custom(|attempt| {
            let is_near = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
            if is_near && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
        });
        let mut builder = Client::builder().no_proxy().redirect(redirects).connect_timeout(CONNECT_LIMIT);
        if let Some(proxy) = self.proxy {
            builder =
                builder.proxy(Proxy::all(proxy)?.no_proxy(self.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        if let Some(path) = self.ca_file {
            let pem = std::fs::read(&path).map_err(|error| Fault::Broken(format!("cannot read {path}: {error}")))?;
            builder = builder.tls_certs_merge(Certificate::from_pem_bundle(&pem)?);
        }
        Ok(builder.user_agent(concat!("vantage/", env!("CARGO_PKG_VERSION"))).build()?)
    }
}
