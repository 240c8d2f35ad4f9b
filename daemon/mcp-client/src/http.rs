//! The HTTP client for remote servers and their logins.

use std::collections::HashMap;

use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, redirect};
use vantage_model::Network;
use vantage_workspace::blocking;

use crate::error::ServerError;

pub type Headers = HashMap<HeaderName, HeaderValue>;

const MAX_REDIRECTS: usize = 5;

/// Loading certificates takes milliseconds, so the client is built on another thread.
pub async fn http_client(network: Network) -> Result<Client, ServerError> {
    // Many servers redirect `/mcp` to `/mcp/`. A redirect to another origin would send it the keys in the headers.
    let redirects = redirect::Policy::custom(|attempt| {
        let is_same_origin = attempt.previous().iter().all(|earlier| earlier.origin() == attempt.url().origin());
        if is_same_origin && attempt.previous().len() <= MAX_REDIRECTS { attempt.follow() } else { attempt.stop() }
    });
    blocking(move || Ok(network.client_builder().map_err(ServerError::Broken)?.redirect(redirects).build()?)).await
}
