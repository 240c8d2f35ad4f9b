//! The transport of MCP 2024-11-05. All that the server says comes on one stream of events, the first of which names
//! the address to post to.

use std::future::ready;
use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use rmcp::transport::streamable_http_client::{StreamableHttpClient, StreamableHttpError};
use url::Url;

use super::Wire;
use super::remote::Headers;
use crate::fault::Fault;

pub(super) async fn open(
    client: impl StreamableHttpClient<Error = reqwest::Error> + Sync,
    url: &Url,
    headers: Headers,
) -> Result<Wire, Fault> {
    let stream = client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
    let whole = stream.scan((), |(), event| ready(event.ok()));
    let mut events = whole.filter_map(|event| ready(event.data.map(|data| (event.event, data))));
    let endpoint = events.by_ref().filter(|(kind, _)| ready(kind.as_deref() == Some("endpoint"))).next().await;
    let endpoint =
        url.join(endpoint.ok_or(Fault::Closed)?.1.trim()).ok().filter(|named| named.origin() == url.origin());
    let endpoint = endpoint.ok_or_else(|| Fault::Broken("it wants its messages sent to another host".into()))?;
    let endpoint: Arc<str> = endpoint.as_str().into();

    let send = move |message| {
        let (client, endpoint, headers) = (client.clone(), endpoint.clone(), headers.clone());
        let post = async move {
            match client.post_message(endpoint, message, None, None, headers).await {
                // A success, with a word such as "Accepted" for a body.
                Ok(_) | Err(StreamableHttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error.into()),
            }
        };
        post.boxed()
    };
    let messages =
        events.filter(|(kind, data)| ready(kind.as_deref().is_none_or(|kind| kind == "message") && !data.is_empty()));
    let received = messages.scan((), |(), (_, data)| ready(serde_json::from_str(&data).ok())).boxed();
    Ok(Wire { send: Box::new(send), received })
}
