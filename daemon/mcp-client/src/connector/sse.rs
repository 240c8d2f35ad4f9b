//! The SSE transport of MCP 2024-11-05. The server sends all messages on one event stream. The first event gives the
//! URL to which the client posts its messages.

use std::future::ready;
use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError};
use url::Url;

use crate::error::ServerError;
use crate::http::Headers;
use crate::stream_transport::StreamTransport;

pub(super) async fn open(
    client: impl StreamableHttpClient<Error = reqwest::Error> + Sync,
    url: &Url,
    headers: Headers,
) -> Result<StreamTransport, ServerError> {
    let stream = client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
    let whole = stream.scan((), |(), event| ready(event.ok()));
    let mut events = whole.filter_map(|event| ready(event.data.map(|data| (event.event, data))));
    let endpoint = events.by_ref().filter(|(kind, _)| ready(kind.as_deref() == Some("endpoint"))).next().await;
    let (_, endpoint) = endpoint.ok_or(ServerError::Closed)?;
    let endpoint = url.join(endpoint.trim()).ok().filter(|named| named.origin() == url.origin());
    let endpoint = endpoint.ok_or_else(|| ServerError::Broken("it wants its messages sent to another host".into()))?;
    let endpoint: Arc<str> = endpoint.as_str().into();

    let send = move |message| {
        let client = client.clone();
        let endpoint = endpoint.clone();
        let headers = headers.clone();
        let post = async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                // Some servers report success with a plain body such as "Accepted".
                Ok(_) | Err(StreamableHttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        };
        post.boxed()
    };
    let messages =
        events.filter(|(kind, data)| ready(kind.as_deref().is_none_or(|kind| kind == "message") && !data.is_empty()));
    let received = messages.scan((), |(), (_, data)| ready(serde_json::from_str(&data).ok())).boxed();
    Ok(StreamTransport { send: Box::new(send), received })
}
