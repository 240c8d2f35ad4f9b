//! Sets up every HTTP client of the daemon, with the proxy and the certificates of a client's environment.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// How to reach one address.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Network {
    pub(crate) proxy: Option<String>,
    pub(crate) no_proxy: Option<String>,
    /// A file of further root certificates.
    pub(crate) ca_file: Option<PathBuf>,
}

impl Network {
    /// Reads the variables that curl reads. An address on this machine never goes through a proxy.
    pub fn to(url: &Url, env: &BTreeMap<String, String>) -> Self {
        let variable = |name: &str| {
            let values = [name, &name.to_uppercase()].map(|name| env.get(name).map(|value| value.trim()));
            values.into_iter().flatten().find(|value| !value.is_empty()).map(str::to_owned)
        };
        let proxy = variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy"));
        let network = Self { proxy: proxy.filter(|_| !is_local(url)), no_proxy: variable("no_proxy"), ca_file: None };
        Self { ca_file: variable("SSL_CERT_FILE").filter(|_| network.uses_tls(url)).map(PathBuf::from), ..network }
    }

    /// Whether a client with no set-up would do the same.
    pub fn is_plain(&self) -> bool {
        self.proxy.is_none() && self.ca_file.is_none()
    }

    /// The client follows no redirect, because a redirect could carry a key to another host.
    pub fn client_builder(&self) -> Result<ClientBuilder, String> {
        let mut builder = Client::builder()
            .user_agent(concat!("vantage/", env!("CARGO_PKG_VERSION")))
            .connect_timeout(CONNECT_TIMEOUT)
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
        Ok(builder)
    }

    pub(crate) fn uses_tls(&self, url: &Url) -> bool {
        url.scheme() == "https" || self.proxy.as_ref().is_some_and(|proxy| proxy.starts_with("https:"))
    }
}

pub(crate) fn is_local(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}
