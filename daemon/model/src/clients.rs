//! Keeps one HTTP client for each combination of proxy and certificates, so that connections stay open between runs.

use std::collections::HashMap;

use parking_lot::Mutex;
use reqwest::{Client, Url};
use secrecy::ExposeSecret;
use vantage_config::Provider;
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::Network;
use crate::failure::root_cause;

/// The key also says whether the client uses TLS.
#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<(Network, bool), Client>>);

impl Clients {
    pub fn for_url(&self, url: &Url, provider: &Provider, env: &Env) -> Result<Client, Problem> {
        let mut network = Network::to(url, &env.0);
        if let Some(proxy) = &provider.proxy {
            network.proxy = Some(proxy.expose_secret().to_owned()).filter(|proxy| !proxy.is_empty());
            network.no_proxy = None;
        }
        let uses_tls = network.uses_tls(url);
        let ca_file = provider.ca_file.clone().or_else(|| env.get("SSL_CERT_FILE").map(Into::into));
        network.ca_file = ca_file.filter(|_| uses_tls);
        let key = (network, uses_tls);
        if let Some(client) = self.0.lock().get(&key) {
            return Ok(client.clone());
        }
        let client = build(&key.0, uses_tls).map_err(|detail| ErrorCode::InvalidSettings.because(detail))?;
        Ok(self.0.lock().entry(key).or_insert(client).clone())
    }
}

fn build(network: &Network, uses_tls: bool) -> Result<Client, String> {
    let builder = network.client_builder()?;
    // A client for plain HTTP skips loading the system's certificates, which takes milliseconds.
    let builder = if uses_tls { builder } else { builder.tls_certs_only([]) };
    builder.build().map_err(|error| format!("cannot set up TLS: {}", root_cause(&error)))
}
