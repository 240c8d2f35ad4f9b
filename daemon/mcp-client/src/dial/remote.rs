//! A server at an address.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, redirect};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig};
use rmcp::transport::{AuthClient, StreamableHttpClientTransport};
use url::Url;
use vantage_model::Network;
use vantage_workspace::blocking;

use super::{Dialer, sse};
use crate::Transport;
use crate::connection::{Connection, Handshake};
use crate::fault::Fault;

pub(super) type Headers = HashMap<HeaderName, HeaderValue>;

const MOST_REDIRECTS: usize = 5;
/// Of a stream that broke. Without a limit, a server that is gone would keep the daemon awake.
const RECONNECTS: usize = 2;

pub(super) async fn connect(
    dialer: &Dialer,
    url: &Url,
    headers: &BTreeMap<String, String>,
    handshake: Handshake,
) -> Result<Connection, Fault> {
    let headers = headers.iter().map(header).collect::<Result<Headers, _>>()?;
    let client = http_client(Network::to(url, &dialer.env)).await?;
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

/// Loading certificates takes milliseconds, so the client is built on another thread.
pub async fn http_client(network: Network) -> Result<Client, Fault> {
    // Many servers redirect `/mcp` to `/mcp/`. A redirect to another origin would send it the keys in the headers.
    let redirects = redirect::Policy::custom(|attempt| {
        let is_same_origin = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if is_same_origin && attempt.previous().len() <= MOST_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    blocking(move || Ok(network.client_builder().map_err(Fault::Broken)?.redirect(redirects).build()?)).await
}
