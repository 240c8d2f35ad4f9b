//! Logs in to GitHub Copilot. The login is a long-lived GitHub token, which is exchanged for short-lived API tokens.

use std::time::Duration;

use http::Method;
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem, Quota};

use super::login::{Device, auth_url, explain, failed, field, form, interval};
use super::vault::Login;
use super::{Auth, Origin, Source};
use crate::Models;
use crate::endpoint::{Endpoint, join, json, web_url};
use crate::failure::RawError;

/// The public id of the GitHub app that Copilot's editor plugins sign in through.
const CLIENT_ID: &str = "Iv1.b507a08c87ecfe98";
const GITHUB: &str = "https://github.com";

/// The API refuses a request that names no editor and no integration.
pub(crate) const HEADERS: [(&str, &str); 3] = [
    ("copilot-integration-id", "vscode-chat"),
    ("editor-version", "Neovim/0.11.0"),
    ("editor-plugin-version", concat!("vantage/", env!("CARGO_PKG_VERSION"))),
];

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(super) struct Account {
    pub host: String,
    pub token: String,
}

impl Models {
    /// Fetches the remaining quota. Returns `None` for a provider other than Copilot, and for a plan with no limit.
    pub async fn quota(&self, provider: &str, settings: &Settings, env: &Env) -> Result<Option<Quota>, Problem> {
        let endpoint = self.endpoint(provider, settings, env)?;
        let credential = self.keyring.credential(&endpoint, None, settings)?;
        let Source::Copilot(account) = &credential.source else { return Ok(None) };
        let user = account.get("/copilot_internal/user", &endpoint, &credential.origin).await?;
        let premium = &user["quota_snapshots"]["premium_interactions"];
        let total = premium["entitlement"].as_f64().filter(|&total| total > 0.0 && premium["unlimited"] != true);
        let resets = user["quota_reset_date"].as_str().map(Into::into);
        let quota =
            |(total, percent): (f64, f64)| Quota { remaining: (total * percent).round() / 100.0, total, resets };
        Ok(total.zip(premium["percent_remaining"].as_f64()).map(quota))
    }
}

impl Account {
    /// An account on the configured host.
    pub fn at(endpoint: &Endpoint, token: String) -> Result<Self, Problem> {
        Ok(Self { host: auth_url(endpoint, GITHUB)?.into(), token })
    }

    pub fn host(&self) -> Result<Url, Problem> {
        web_url(&self.host)
            .ok_or_else(|| ErrorCode::KeyRefused.because("the Copilot login names no host. Log in again"))
    }

    pub async fn auth(&self, endpoint: &Endpoint, origin: &Origin) -> Result<Auth, Problem> {
        let answer = self.get("/copilot_internal/v2/token", endpoint, origin).await?;
        Ok(Auth {
            base_url: answer["endpoints"]["api"].as_str().and_then(web_url),
            expires: answer["expires_at"].as_i64(),
            ..Auth::of(field(&answer, "token", endpoint)?)
        })
    }

    async fn get(&self, path: &str, endpoint: &Endpoint, origin: &Origin) -> Result<Value, Problem> {
        let request = endpoint.bare_request(Method::GET, join(&api_root(self.host()?), path))?.bearer_auth(&self.token);
        let request = HEADERS.iter().fold(request, |request, &(name, value)| request.header(name, value));
        json(request).await.map_err(|error| match error {
            RawError::Refusal { status: Some(401), .. } => super::expired(endpoint, origin),
            RawError::Refusal { status: Some(403 | 404), .. } => ErrorCode::KeyRefused.because(format!(
                "the GitHub account from {origin} has no access to Copilot. Run `vantage login {}` with one that has",
                endpoint.name
            )),
            error => explain(error, endpoint, &self.token),
        })
    }
}

/// GitHub's cloud serves its API on a separate host. GitHub Enterprise Server serves it under a path.
fn api_root(host: Url) -> Url {
    let cloud = host.host_str().filter(|name| *name == "github.com" || name.ends_with(".ghe.com"));
    cloud.and_then(|name| web_url(&format!("https://api.{name}"))).unwrap_or_else(|| join(&host, "/api/v3"))
}

pub(super) async fn start(endpoint: &Endpoint) -> Result<Device, Problem> {
    let url = join(&auth_url(endpoint, GITHUB)?, "/login/device/code");
    let request = form(endpoint, url, &[("client_id", CLIENT_ID), ("scope", "read:user")])?;
    let answer = json(request).await.map_err(|error| explain(error, endpoint, ""))?;
    Ok(Device {
        url: field(&answer, "verification_uri", endpoint)?,
        user_code: field(&answer, "user_code", endpoint)?,
        secret: field(&answer, "device_code", endpoint)?,
        interval: interval(&answer),
    })
}

/// Polls until the user has entered the device code, as RFC 8628 describes.
pub(super) async fn wait(endpoint: &Endpoint, mut device: Device) -> Result<Login, Problem> {
    let url = join(&auth_url(endpoint, GITHUB)?, "/login/oauth/access_token");
    let grant_type = "urn:ietf:params:oauth:grant-type:device_code";
    let fields = [("client_id", CLIENT_ID), ("device_code", &device.secret), ("grant_type", grant_type)];
    loop {
        tokio::time::sleep(device.interval).await;
        let answer = json(form(endpoint, url.clone(), &fields)?).await;
        let answer = answer.map_err(|error| explain(error, endpoint, &device.secret))?;
        match answer["error"].as_str() {
            None => return Ok(Login::Copilot(Account::at(endpoint, field(&answer, "access_token", endpoint)?)?)),
            Some("authorization_pending") => {}
            Some("slow_down") => device.interval += Duration::from_secs(5),
            Some(error) => return Err(failed(endpoint, &error.replace('_', " "))),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_github_host_has_its_api() {
        for (host, api) in [
            ("https://github.com", "https://api.github.com/"),
            ("https://acme.ghe.com", "https://api.acme.ghe.com/"),
            ("https://git.acme.test", "https://git.acme.test/api/v3"),
        ] {
            assert_eq!(super::api_root(host.parse().unwrap()).as_str(), api);
        }
    }
}
