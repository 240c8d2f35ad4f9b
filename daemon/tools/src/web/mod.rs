//! `fetch` and `web_search`.

mod fetch;
mod page;
mod search;

use std::time::Duration;

use futures::StreamExt;
use reqwest::{ClientBuilder, Response, Url};
use vantage_agent::{Tool, ToolError};
use vantage_model::Network;
use vantage_protocol::Env;

const TIME_LIMIT: Duration = Duration::from_secs(30);
const SIZE_LIMIT: usize = 5 << 20;

pub fn tools() -> [Tool; 2] {
    [fetch::tool(), search::tool()]
}

fn client(url: &Url, env: &Env) -> Result<ClientBuilder, ToolError> {
    Ok(Network::to(url, &env.0).client_builder().map_err(ToolError)?.timeout(TIME_LIMIT))
}

async fn body(response: Response) -> Result<Vec<u8>, ToolError> {
    let mut chunks = response.error_for_status().map_err(failed)?.bytes_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        bytes.extend(chunk.map_err(failed)?);
        if bytes.len() > SIZE_LIMIT {
            return Err(ToolError("the response is over the limit of 5 MiB".into()));
        }
    }
    Ok(bytes)
}

/// Describes the error with its deepest cause. The URL is left out, since it may hold a key.
fn failed(error: reqwest::Error) -> ToolError {
    let error = error.without_url();
    let cause = std::iter::successors(std::error::Error::source(&error), |cause| cause.source()).last();
    ToolError(cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")))
}
