//! Keeps one HTTP client for each combination of proxy and certificates, so that connections stay open between runs.

use std::collections::HashMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Certificate, Client, NoProxy, Proxy, Url, redirect};
use secrecy::ExposeSecret;
use vantage_config::Provider;
use vantage_protocol::{Env, ErrorCode, Problem};

#[derive(Default)]
pub(crate) struct Clients(Mutex<HashMap<Network, Client>>);

#[derive(PartialEq, Eq, Hash)]
struct Network {
    /// A client for plain HTTP skips loading the system's certificates, which takes milliseconds.
    tls: bool,
    proxy: Option<String>,
    no_proxy: Option<String>,
    ca_file: Option<PathBuf>,
}

impl Clients {
    pub fn for_url(&self, url: &Url, provider: &Provider, env: &Env) -> Result<Client, Problem> {
        let network = Network::for_url(url, provider, env);
        if let Some(client) = self.0.lock().get(&network) {
            return Ok(client.clone());
        }
        let client = network.client().map_err(|detail| ErrorCode::InvalidSettings.because(detail))?;
        Ok(self.0.lock().entry(network).or_insert(client).clone())
    }
}

pub(crate) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

impl Network {
    fn for_url(url: &Url, provider: &Provider, env: &Env) -> Self {
        let variable = |name: &str| env.get(name).or_else(|| env.get(&name.to_uppercase())).map(str::to_owned);
        let (proxy, no_proxy) = match &provider.proxy {
            Some(proxy) => (Some(proxy.expose_secret().to_owned()).filter(|proxy| !proxy.is_empty()), None),
            None if is_local(url) => (None, None),
            None => {
                (variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy")), variable("no_proxy"))
            }
        };
        let tls = url.scheme() == "https" || proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"));
        let ca_file = provider.ca_file.clone().or_else(|| env.get("SSL_CERT_FILE").map(PathBuf::from)).filter(|_| tls);
        Self { tls, proxy, no_proxy, ca_file }
    }

    fn client(&self) -> Result<Client, String> {
        let mut builder = Client::builder()
            .user_agent(concat!("vantage/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(Duration::from_secs(15))
            // A redirect would carry the key and the code to another host.
            .redirect(redirect::Policy::none())
            .no_proxy();
        if let Some(proxy) = &self.proxy {
            let proxy = Proxy::all(proxy).map_err(|_| "the proxy's address is not a URL such as http://host:3128")?;
            builder = builder.proxy(proxy.no_proxy(self.no_proxy.as_deref().and_then(NoProxy::from_string)));
        }
        if let Some(path) = &self.ca_file {
            let pem = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
            builder = builder
                .tls_certs_merge(certificates.ok_or_else(|| format!("{} holds no PEM certificate", path.display()))?);
        }
        if !self.tls {
            builder = builder.tls_certs_only([]);
        }
        builder.build().map_err(|error| format!("cannot set up TLS: {}", crate::failure::root_cause(&error)))
    }
}
