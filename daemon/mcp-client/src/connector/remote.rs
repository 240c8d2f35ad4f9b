//! Connects to a server over HTTP.

use std::collections::BTreeMap;
use std::sync::Arc;

use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpClientTransportConfig};
use rmcp::transport::{AuthClient, StreamableHttpClientTransport};
use url::Url;
use vantage_model::Network;

use super::{Connector, sse};
use crate::Transport;
use crate::connection::{Connection, Handshake};
use crate::error::ServerError;
use crate::http::{Headers, http_client};

/// How often a broken stream is reopened. Without a limit, a server that is gone would keep the daemon awake.
const RECONNECTS: usize = 2;

impl Connector {
    pub(super) async fn connect_remote(
        &self,
        url: &Url,
        headers: &BTreeMap<String, String>,
        handshake: Handshake,
    ) -> Result<Connection, ServerError> {
        let headers = headers.iter().map(header).collect::<Result<Headers, _>>()?;
        let client = http_client(Network::to(url, &self.env)).await?;
        let login = match self.token_store() {
            Some(token_store) => token_store.resume().await?,
            None => None,
        };
        match login {
            Some(login) => open_connection(AuthClient::new(client, login), self, url, headers, handshake).await,
            None => open_connection(client, self, url, headers, handshake).await,
        }
    }
}

async fn open_connection(
    client: impl StreamableHttpClient<Error = reqwest::Error> + Sync,
    Connector { declaration, .. }: &Connector,
    url: &Url,
    headers: Headers,
    handshake: Handshake,
) -> Result<Connection, ServerError> {
    let older = async {
        let transport = sse::open(client.clone(), url, headers.clone()).await?;
        Connection::open(transport, handshake, None, declaration.timeout).await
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
        Err(ServerError::Broken(cause)) if declaration.is_transport_guessed && cause.contains("HTTP 4") => older
            .await
            .map_err(|second| if let ServerError::NeedsLogin = second { second } else { ServerError::Broken(cause) }),
        outcome => outcome,
    }
}

fn header((name, value): (&String, &String)) -> Result<(HeaderName, HeaderValue), ServerError> {
    let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.trim()).ok());
    parsed.ok_or_else(|| ServerError::Broken(format!("its header {name:?} has a character that HTTP does not allow")))
}
