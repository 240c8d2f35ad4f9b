//! Logs in to a ChatGPT subscription with a device code, and renews its OAuth tokens. A refresh token works only once.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use vantage_protocol::Problem;

use super::login::{Device, auth_url, explain, failed, field, form, interval};
use super::vault::{Login, Vault};
use super::{Auth, Origin, expired};
use crate::endpoint::{self, Endpoint, join};
use crate::failure::RawError;

/// The public id of the OAuth client that Codex signs in through.
const CLIENT_ID: &str = "app_EMoamEEZ73f0CkXaXp7hrann";
const ISSUER: &str = "https://auth.openai.com";

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: String,
    /// When the access token expires, in Unix seconds.
    pub expires: Option<i64>,
    pub account: Option<String>,
}

impl Tokens {
    pub fn auth(&self) -> Auth {
        Auth { account: self.account.clone(), expires: self.expires, ..Auth::of(self.access.clone()) }
    }

    fn read(answer: &Value, earlier: Option<Self>, endpoint: &Endpoint) -> Result<Self, Problem> {
        let access = field(answer, "access_token", endpoint)?;
        let account = ["access_token", "id_token"].iter().find_map(|&token| {
            claims(answer[token].as_str()?)?["https://api.openai.com/auth"]["chatgpt_account_id"]
                .as_str()
                .map(Into::into)
        });
        let (refresh, known) = earlier.map(|tokens| (tokens.refresh, tokens.account)).unzip();
        Ok(Self {
            refresh: field(answer, "refresh_token", endpoint).or_else(|problem| refresh.ok_or(problem))?,
            expires: claims(&access).and_then(|claims| claims["exp"].as_i64()),
            account: account.or(known.flatten()),
            access,
        })
    }
}

/// Returns the stored access token. If that has expired, or `must_renew` is set, it fetches a new one first.
pub(super) async fn auth(vault: &Vault, endpoint: &Endpoint, must_renew: bool) -> Result<Auth, Problem> {
    let Some(Login::ChatGpt(tokens)) = vault.get(&endpoint.name)? else {
        return Err(expired(endpoint, &Origin::Login));
    };
    if !must_renew && tokens.auth().is_fresh() {
        return Ok(tokens.auth());
    }
    let body = json!({"client_id": CLIENT_ID, "grant_type": "refresh_token", "refresh_token": tokens.refresh});
    let request = endpoint.bare_request(Method::POST, join(&auth_url(endpoint, ISSUER)?, "/oauth/token"))?;
    let answer = endpoint::json(request.json(&body)).await.map_err(|error| match error {
        RawError::Refusal { status: Some(400 | 401), .. } => expired(endpoint, &Origin::Login),
        error => explain(error, endpoint, &tokens.refresh),
    })?;
    let tokens = Tokens::read(&answer, Some(tokens), endpoint)?;
    // If the user has logged out during the request, the new tokens are not stored.
    if vault.get(&endpoint.name)?.is_some() {
        vault.set(&endpoint.name, Some(Login::ChatGpt(tokens.clone())))?;
    }
    Ok(tokens.auth())
}

pub(super) async fn start(endpoint: &Endpoint) -> Result<Device, Problem> {
    let issuer = auth_url(endpoint, ISSUER)?;
    let request = endpoint.bare_request(Method::POST, join(&issuer, "/api/accounts/deviceauth/usercode"))?;
    let answer = endpoint::json(request.json(&json!({"client_id": CLIENT_ID}))).await.map_err(|error| match error {
        RawError::Refusal { status: Some(404), .. } => {
            failed(endpoint, "device codes are off; allow them in ChatGPT's security settings")
        }
        error => explain(error, endpoint, ""),
    })?;
    Ok(Device {
        url: join(&issuer, "/codex/device").into(),
        user_code: field(&answer, "usercode", endpoint).or_else(|_| field(&answer, "user_code", endpoint))?,
        secret: field(&answer, "device_auth_id", endpoint)?,
        interval: interval(&answer),
    })
}

pub(super) async fn wait(endpoint: &Endpoint, device: Device) -> Result<Login, Problem> {
    let issuer = auth_url(endpoint, ISSUER)?;
    let poll = json!({"device_auth_id": device.secret, "user_code": device.user_code});
    let approval = loop {
        tokio::time::sleep(device.interval).await;
        let request = endpoint.bare_request(Method::POST, join(&issuer, "/api/accounts/deviceauth/token"))?;
        match endpoint::json(request.json(&poll)).await {
            // The user has not entered the code yet.
            Err(RawError::Refusal { status: Some(403 | 404), .. }) => {}
            answer => break answer.map_err(|error| explain(error, endpoint, &device.secret))?,
        }
    };
    let code = field(&approval, "authorization_code", endpoint)?;
    let verifier = field(&approval, "code_verifier", endpoint)?;
    let redirect = join(&issuer, "/deviceauth/callback");
    let fields = [
        ("client_id", CLIENT_ID),
        ("grant_type", "authorization_code"),
        ("code", &code),
        ("code_verifier", &verifier),
        ("redirect_uri", redirect.as_str()),
    ];
    let answer = endpoint::json(form(endpoint, join(&issuer, "/oauth/token"), &fields)?).await;
    Ok(Login::ChatGpt(Tokens::read(&answer.map_err(|error| explain(error, endpoint, &code))?, None, endpoint)?))
}

/// Reads a JWT's payload without verifying it. That is safe here: the token came straight from the issuer, and the
/// payload only gives the expiry time and the account's id.
fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}
