//! Signing in and out.

use std::time::Duration;

use futures::stream::BoxStream;
use http::Method;
use reqwest::{RequestBuilder, Url};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, LoggedOut, LoginStep, Problem};

use super::vault::Login;
use super::{Auth, Origin, chatgpt, copilot};
use crate::Models;
use crate::endpoint::{Endpoint, web_url};
use crate::failure::{Failure, RawError};
use crate::providers::{Kind, Row};

/// How long Copilot's and ChatGPT's device codes stay valid.
const CODE_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// A device code that the user has yet to enter.
pub(super) struct Device {
    pub url: String,
    pub user_code: String,
    pub secret: String,
    pub interval: Duration,
}

impl Models {
    /// Logs in with `key`. Without a key, Copilot and ChatGPT use a device code. Dropping the stream cancels the login.
    pub fn login<'a>(
        &'a self,
        provider: &'a str,
        key: Option<SecretString>,
        settings: &'a Settings,
        env: &'a Env,
    ) -> BoxStream<'a, Result<LoginStep, Problem>> {
        Box::pin(async_stream::try_stream! {
            let endpoint = self.endpoint(provider, settings, env)?;
            let login = match (endpoint.row.kind, key) {
                (Kind::Copilot, None) => {
                    let device = copilot::start(&endpoint).await?;
                    yield device.step();
                    before_code_expires(&endpoint, copilot::wait(&endpoint, device)).await?
                }
                (Kind::ChatGpt, None) => {
                    let device = chatgpt::start(&endpoint).await?;
                    yield device.step();
                    before_code_expires(&endpoint, chatgpt::wait(&endpoint, device)).await?
                }
                (_, key) => pasted_key(&endpoint, key)?,
            };
            self.store_login(&endpoint.name, Some(login))?;
            let outranked = match self.keyring.credential(&endpoint, None, settings)?.origin {
                Origin::Login => String::new(),
                origin => format!(" The key from {origin} outranks this login for as long as it is there."),
            };
            yield LoginStep::Done { message: format!("Logged in to {}.{outranked}", endpoint.name) };
        })
    }

    /// Forgets the login that Vantage stored, even if its provider has left the settings. Other programs' logins stay.
    pub fn logout(&self, provider: &str, settings: &Settings, env: &Env) -> Result<LoggedOut, Problem> {
        let own = self.keyring.vault.get(provider)?.is_some();
        let name = Row::named(provider).filter(|_| !own).map_or(provider, |row| row.name);
        let removed = self.store_login(name, None)?;
        let (outcome, remaining) = match (removed, self.provider(name, settings, env)) {
            (true, info) => ("Logged out of", info.ok().and_then(|info| info.credential)),
            (false, info) => ("No login was stored for", info?.credential),
        };
        let remaining = remaining.map(|source| format!(" It still has a key from {source}.")).unwrap_or_default();
        Ok(LoggedOut { removed, message: format!("{outcome} {name}.{remaining}") })
    }

    /// Stores or removes a login, and returns whether there was one before.
    fn store_login(&self, provider: &str, login: Option<Login>) -> Result<bool, Problem> {
        let existed = self.keyring.vault.set(provider, login);
        // The earlier login's tokens and model list must not be used any more.
        self.keyring.slots.lock().clear();
        self.catalog.lists.clear();
        existed
    }
}

impl Device {
    fn step(&self) -> LoginStep {
        LoginStep::Code { url: self.url.clone(), code: self.user_code.clone() }
    }
}

async fn before_code_expires(
    endpoint: &Endpoint,
    approval: impl Future<Output = Result<Login, Problem>>,
) -> Result<Login, Problem> {
    tokio::time::timeout(CODE_LIFETIME, approval).await.map_err(|_| failed(endpoint, "the code expired"))?
}

fn pasted_key(endpoint: &Endpoint, key: Option<SecretString>) -> Result<Login, Problem> {
    let name = &endpoint.name;
    let key = key.as_ref().map_or("", |key| key.expose_secret().trim_start_matches('\u{feff}').trim());
    let error = match key {
        _ if endpoint.row.kind == Kind::ChatGpt => format!("{name} takes no key. Log in without one"),
        "" => format!("{name} needs a key to log in with"),
        _ if !key.chars().all(|c| c.is_ascii_graphic()) => {
            "that is not a key: it has a space or an unusual character".into()
        }
        _ => return Ok(Login::Key { key: key.into() }),
    };
    Err(ErrorCode::InvalidRequest.because(error))
}

pub(super) fn auth_url(endpoint: &Endpoint, default: &str) -> Result<Url, Problem> {
    web_url(endpoint.settings.auth_url.as_deref().unwrap_or(default)).ok_or_else(|| {
        ErrorCode::InvalidSettings
            .because(format!("`providers.{}.auth_url` needs a URL that starts with https://", endpoint.name))
    })
}

pub(super) fn form(endpoint: &Endpoint, url: Url, fields: &[(&str, &str)]) -> Result<RequestBuilder, Problem> {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    Ok(endpoint.bare_request(Method::POST, url)?.header("content-type", "application/x-www-form-urlencoded").body(body))
}

/// Explains a failed request that carried `secret`.
pub(super) fn explain(error: RawError, endpoint: &Endpoint, secret: &str) -> Problem {
    Failure::of(error, endpoint, &Auth { source: Origin::Login, ..Auth::of(secret.into()) }).problem
}

pub(super) fn field(answer: &Value, name: &str, endpoint: &Endpoint) -> Result<String, Problem> {
    answer[name].as_str().map(Into::into).ok_or_else(|| failed(endpoint, &format!("its answer has no `{name}`")))
}

/// Reads the polling interval, which a provider gives as a number or as a string.
pub(super) fn interval(answer: &Value) -> Duration {
    let given = answer["interval"].as_u64().or_else(|| answer["interval"].as_str()?.trim().parse().ok());
    Duration::from_secs(given.unwrap_or(5)).max(Duration::from_millis(100))
}

pub(super) fn failed(endpoint: &Endpoint, cause: &str) -> Problem {
    let name = &endpoint.name;
    ErrorCode::KeyRefused.because(format!("the login to {name} failed: {cause}. Run `vantage login {name}` again"))
}
