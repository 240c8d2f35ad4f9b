//! A provider's address and headers for one run. They come from its built-in row, the settings and the client's
//! environment.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Method};
use reqwest::{RequestBuilder, Url};
use secrecy::ExposeSecret;
use serde_json::Value;
use vantage_config::{Api, Provider, Settings};
use vantage_protocol::{Env, ErrorCode, Problem};

use crate::Models;
use crate::clients::Clients;
use crate::credentials::{Auth, copilot};
use crate::failure::{Failure, RawError};
use crate::providers::{CUSTOM, Kind, ROWS, Row};

/// The limits of a request that does not go to a model, such as one for a list, a token or a quota.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(20);
const MAX_LOOKUP_BYTES: usize = 128 << 20;

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub name: String,
    pub row: &'static Row,
    pub api: Api,
    pub base_url: Url,
    pub settings: Provider,
    pub env: Arc<Env>,
    pub clients: Arc<Clients>,
}

impl Models {
    pub(crate) fn endpoint(&self, name: &str, settings: &Settings, env: &Env) -> Result<Endpoint, Problem> {
        let file = self.config_file.display();
        let (name, row) = match (Row::named(name), settings.providers.contains_key(name)) {
            (row, true) => (name, row.unwrap_or(&CUSTOM)),
            (Some(row), false) => (row.name, row),
            (None, false) => {
                let known = provider_names(settings).join(", ");
                let detail = format!("there is no provider `{name}`. Use one of {known}, or define it in {file}");
                return Err(ErrorCode::UnknownModel.because(detail));
            }
        };
        let own = settings.providers.get(name).cloned().unwrap_or_default();
        let invalid = |error: &str| ErrorCode::InvalidSettings.because(format!("`providers.{name}.{error}"));
        if row.kind == Kind::Custom && own.api.is_none() {
            let formats = "openai-chat, openai-responses, anthropic, gemini or ollama";
            return Err(invalid(&format!("api` is not set. Set it to {formats} in {file}")));
        }
        let url = own.base_url.clone().or_else(|| url_from_env(row, env)).unwrap_or_else(|| row.base_url.into());
        let base_url = web_url(&url).ok_or_else(|| {
            invalid(&format!("base_url` needs a URL that starts with http:// or https://, in {file}"))
        })?;
        let api = own.api.unwrap_or(row.api);
        let env = Arc::new(env.clone());
        let clients = self.clients.clone();
        Ok(Endpoint { name: name.into(), row, api, base_url, settings: own, env, clients })
    }
}

/// Returns the names of the built-in providers, and then those of the user's own.
pub(crate) fn provider_names(settings: &Settings) -> Vec<&str> {
    let own = settings.providers.keys().map(String::as_str).filter(|name| ROWS.iter().all(|row| row.name != *name));
    ROWS.iter().map(|row| row.name).chain(own).collect()
}

pub(crate) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// Appends `path` to the path of `base`, and keeps the query.
pub(crate) fn join(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}{path}", base.path().trim_end_matches('/')));
    url
}

impl Endpoint {
    pub fn url(&self, path: &str, auth: &Auth) -> Url {
        let account_url = auth.base_url.as_ref().filter(|_| self.settings.base_url.is_none());
        // This is the only route of Copilot's that has a version in its path.
        let path = if self.row.kind == Kind::Copilot && path == "/messages" { "/v1/messages" } else { path };
        join(account_url.unwrap_or(&self.base_url), path)
    }

    /// Starts a request that uses the provider's proxy, but not its key or headers.
    pub fn bare_request(&self, method: Method, url: Url) -> Result<RequestBuilder, Problem> {
        Ok(self.clients.for_url(&url, &self.settings, &self.env)?.request(method, url))
    }

    /// Starts a request to the provider's API. A header from the settings replaces the same header in `extra`.
    pub fn request(&self, method: Method, url: Url, auth: &Auth, extra: HeaderMap) -> Result<RequestBuilder, Problem> {
        let mut headers = extra;
        let mut set = |name: &str, value: &str| {
            let (Ok(name), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
                let detail =
                    format!("the key or the header `{name}` for {} holds a character that HTTP forbids", self.name);
                return Err(ErrorCode::InvalidSettings.because(detail));
            };
            value.set_sensitive(true);
            headers.insert(name, value);
            Ok(())
        };
        if let Some(key) = auth.key.as_ref().map(ExposeSecret::expose_secret) {
            match self.api {
                Api::Anthropic if self.row.kind != Kind::Copilot => set("x-api-key", key)?,
                Api::Gemini => set("x-goog-api-key", key)?,
                _ => set("authorization", &format!("Bearer {key}"))?,
            }
        }
        if self.api == Api::Anthropic {
            set("anthropic-version", "2023-06-01")?;
        }
        if let Some(account) = &auth.account {
            set("chatgpt-account-id", account)?;
            set("originator", "vantage")?;
        }
        if self.row.kind == Kind::Copilot {
            copilot::HEADERS.iter().try_for_each(|(name, value)| set(name, value))?;
        }
        self.settings.headers.iter().try_for_each(|(name, value)| set(name, value.expose_secret()))?;
        Ok(self.bare_request(method, url)?.headers(headers))
    }

    /// Fetches JSON from the provider's API. The request is a POST if there is a body, and otherwise a GET.
    pub async fn fetch(&self, url: Url, body: Option<Value>, auth: &Auth) -> Result<Value, Problem> {
        let request = match body {
            Some(body) => self.request(Method::POST, url, auth, HeaderMap::new())?.json(&body),
            None => self.request(Method::GET, url, auth, HeaderMap::new())?,
        };
        json(request).await.map_err(|error| Failure::of(error, self, auth).problem)
    }
}

/// Sends a request that does not go to a model, and parses the answer.
pub(crate) async fn json(request: RequestBuilder) -> Result<Value, RawError> {
    let body = download(request).await?;
    // OpenRouter's model list has about a megabyte.
    let parsed = tokio::task::spawn_blocking(move || serde_json::from_slice(&body).ok()).await;
    parsed.ok().flatten().ok_or(RawError::WrongFormat)
}

/// Sends a request that does not go to a model, and returns the answer's body.
pub(crate) async fn download(request: RequestBuilder) -> Result<Vec<u8>, RawError> {
    let mut response = request.header("accept", "application/json").timeout(LOOKUP_TIMEOUT).send().await?;
    if !response.status().is_success() {
        return Err(RawError::refusal(response).await);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_LOOKUP_BYTES {
            return Err(RawError::WrongFormat);
        }
    }
    Ok(body)
}

fn url_from_env(row: &Row, env: &Env) -> Option<String> {
    let (variable, path) = row.url_variable?;
    let host = env.get(variable)?.trim_end_matches('/');
    Some(match row.kind {
        Kind::Ollama => ollama_url(host),
        _ => format!("{}{path}", host.strip_suffix(path).unwrap_or(host)),
    })
}

/// `OLLAMA_HOST` may leave out the scheme, the host and the port.
fn ollama_url(host: &str) -> String {
    let has_port = host
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.starts_with(|c: char| c.is_ascii_digit()) && !port.ends_with(']'));
    match host {
        _ if host.contains("://") => host.into(),
        _ if host.starts_with(':') => format!("http://127.0.0.1{host}"),
        _ if has_port => format!("http://{host}"),
        _ => format!("http://{host}:11434"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn ollama_host_is_read_as_ollama_reads_it() {
        for (host, url) in [
            ("box", "http://box:11434"),
            ("box:1", "http://box:1"),
            (":1", "http://127.0.0.1:1"),
            ("[::1]", "http://[::1]:11434"),
            ("[::1]:1", "http://[::1]:1"),
            ("https://box", "https://box"),
        ] {
            assert_eq!(super::ollama_url(host), url);
        }
    }
}
