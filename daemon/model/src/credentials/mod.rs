//! Finds a provider's key, and renews keys that expire.

mod borrowed;
mod chatgpt;
mod command;
pub(crate) mod copilot;
mod login;
mod vault;

use std::collections::HashMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::Url;
use secrecy::{ExposeSecret, SecretString};
use vantage_config::Settings;
use vantage_protocol::{Env, ErrorCode, Problem};

use self::vault::{Login, Vault};
use crate::endpoint::Endpoint;
use crate::providers::{Kind, key_variables};

/// A token that expires this soon is renewed, because it might expire during the request.
const EXPIRY_MARGIN_SECONDS: i64 = 60;
/// When more renewable keys than this are cached, those that no run is using are dropped.
const MAX_SLOTS: usize = 64;

pub(crate) struct Keyring {
    vault: Arc<Vault>,
    slots: Mutex<HashMap<u64, Slot>>,
}

/// A renewable key's current value. While one run fetches the key, the other runs wait for the lock.
type Slot = Arc<tokio::sync::Mutex<Option<Auth>>>;

/// A way to get a key. The method `auth` fetches the key.
#[derive(Default)]
pub(crate) struct Credential {
    pub origin: Origin,
    source: Source,
    slot: Slot,
}

/// Where a key comes from, for messages to the user.
#[derive(Clone, Default)]
pub(crate) enum Origin {
    #[default]
    Nowhere,
    Setting(&'static str),
    Variable(String),
    Login,
    /// Another program's file.
    Borrowed(PathBuf),
}

enum Source {
    Fixed(Auth),
    Command { line: String, env: Env },
    Copilot(copilot::Account),
    ChatGpt(Arc<Vault>),
}

impl Default for Source {
    fn default() -> Self {
        Self::Fixed(Auth::default())
    }
}

/// The key and the account details that go with a request.
#[derive(Clone, Default)]
pub(crate) struct Auth {
    pub key: Option<SecretString>,
    pub source: Origin,
    /// The host that serves this account.
    pub base_url: Option<Url>,
    pub account: Option<String>,
    /// When the key expires, in Unix seconds.
    expires: Option<i64>,
}

impl Keyring {
    pub fn new(file: PathBuf) -> Self {
        Self { vault: Arc::new(Vault::new(file)), slots: Mutex::default() }
    }

    /// Finds out where the key will come from. It runs no command and uses no network.
    pub fn credential(
        &self,
        endpoint: &Endpoint,
        given: Option<SecretString>,
        settings: &Settings,
    ) -> Result<Credential, Problem> {
        let (origin, login) = self.find(endpoint, given, settings)?;
        let mut identity = DefaultHasher::new();
        let source = match (login, endpoint.row.kind) {
            (None, _) => Source::Fixed(Auth::default()),
            (Some(Login::Command { line }), _) => {
                let mut env = Env::clone(&endpoint.env);
                key_variables(settings).for_each(|name| drop(env.0.remove(name)));
                (&line, &env.0).hash(&mut identity);
                Source::Command { line, env }
            }
            (Some(Login::Key { key }), Kind::Copilot) => Source::Copilot(copilot::Account::at(endpoint, key)?),
            (Some(Login::Key { key }), _) => Source::Fixed(Auth::of(key)),
            (Some(Login::Copilot(account)), _) => Source::Copilot(account),
            (Some(Login::ChatGpt(_)), _) if matches!(origin, Origin::Login) => Source::ChatGpt(self.vault.clone()),
            (Some(Login::ChatGpt(tokens)), _) => Source::Fixed(tokens.auth()),
        };
        if let Source::Copilot(account) = &source {
            account.hash(&mut identity);
        }
        let slot = if matches!(source, Source::Fixed(_)) { Slot::default() } else { self.slot(identity.finish()) };
        Ok(Credential { origin, source, slot })
    }

    pub fn has_login(&self, provider: &str) -> bool {
        self.vault.get(provider).is_ok_and(|login| login.is_some())
    }

    fn find(
        &self,
        endpoint: &Endpoint,
        given: Option<SecretString>,
        settings: &Settings,
    ) -> Result<(Origin, Option<Login>), Problem> {
        let Endpoint { name, row, env, .. } = endpoint;
        let key = |key: &str| Some(Login::Key { key: key.trim().into() });
        if let Some(given) = given {
            return Ok((Origin::Setting("apiKey"), key(given.expose_secret())));
        }
        if let Some(line) = endpoint.settings.api_key_command.clone() {
            return Ok((Origin::Setting("api_key_command"), Some(Login::Command { line })));
        }
        let named = endpoint.settings.api_key_env.as_deref();
        let variables = if named.is_some() { named.as_slice() } else { row.key_variables };
        if let Some((variable, value)) = variables.iter().find_map(|&name| Some((name, env.get(name)?))) {
            return Ok((Origin::Variable(variable.into()), key(value)));
        }
        if let Some(login) = self.vault.get(name)? {
            return Ok((Origin::Login, Some(login)));
        }
        if named.is_none() && !row.needs_key() {
            return Ok((Origin::Nowhere, None));
        }
        if let Some((file, login)) = named.is_none().then(|| borrowed::find(endpoint, settings)).flatten() {
            return Ok((Origin::Borrowed(file), Some(login)));
        }
        let looks_like_a_name = |name: &&&str| {
            name.len() < 64 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        Err(ErrorCode::MissingKey.because(match variables.first() {
            _ if row.has_device_login() => format!("{name} needs a login. Run `vantage login {name}`"),
            variable => {
                // A value that does not look like a variable's name may be the key itself, so it is not repeated.
                let variable = variable.filter(looks_like_a_name).unwrap_or(&"the variable that `api_key_env` names");
                format!("{name} needs a key. Set {variable}, or run `vantage login {name}`")
            }
        }))
    }

    fn slot(&self, identity: u64) -> Slot {
        let mut slots = self.slots.lock();
        if slots.len() > MAX_SLOTS {
            slots.retain(|_, slot| Arc::strong_count(slot) > 1);
        }
        slots.entry(identity).or_default().clone()
    }
}

impl Credential {
    pub fn has_key(&self) -> bool {
        !matches!(self.origin, Origin::Nowhere)
    }

    /// Returns the key, unless it has yet to be fetched.
    pub fn current_key(&self) -> Option<String> {
        let exposed = |auth: &Auth| auth.key.as_ref().map(|key| key.expose_secret().to_owned());
        match &self.source {
            Source::Fixed(auth) => exposed(auth),
            _ => self.slot.try_lock().ok()?.as_ref().and_then(exposed),
        }
    }

    /// Returns an error if the key has expired and Vantage cannot renew it.
    pub fn expiry_problem(&self, endpoint: &Endpoint) -> Option<Problem> {
        matches!(&self.source, Source::Fixed(auth) if !auth.is_fresh()).then(|| expired(endpoint, &self.origin))
    }

    pub async fn auth(&self, endpoint: &Endpoint) -> Result<Auth, Problem> {
        let mut slot = self.slot.clone().lock_owned().await;
        let auth = match (slot.clone().filter(Auth::is_fresh), &self.source) {
            (Some(auth), _) => auth,
            (None, Source::Fixed(auth)) if auth.is_fresh() => auth.clone(),
            (None, Source::Fixed(_)) => return Err(expired(endpoint, &self.origin)),
            (None, Source::Command { line, env }) => {
                slot.insert(Auth::of(command::run(line, env, &endpoint.name).await?)).clone()
            }
            (None, Source::Copilot(account)) => slot.insert(account.auth(endpoint, &self.origin).await?).clone(),
            (None, Source::ChatGpt(vault)) => {
                // A refresh token works once. The renewal is a task, so that a cancelled run cannot lose the new token.
                let vault = vault.clone();
                let endpoint = endpoint.clone();
                let renewal = tokio::spawn(async move {
                    let auth = chatgpt::auth(&vault, &endpoint, slot.is_some()).await?;
                    Ok::<_, Problem>(slot.insert(auth).clone())
                });
                renewal.await.map_err(|error| ErrorCode::Internal.because(error.to_string()))??
            }
        };
        let borrowed_url = matches!(self.origin, Origin::Borrowed(_)).then(|| borrowed::base_url(endpoint)).flatten();
        Ok(Auth { source: self.origin.clone(), base_url: auth.base_url.or(borrowed_url), ..auth })
    }

    /// Marks a refused key as expired. Returns whether a new key can be fetched.
    pub async fn expire(&self, refused: &Auth) -> bool {
        let exposed = |auth: &Auth| auth.key.as_ref().map(|key| key.expose_secret().to_owned());
        if let Some(current) = self.slot.lock().await.as_mut().filter(|current| exposed(current) == exposed(refused)) {
            current.expires = Some(0);
        }
        !matches!(self.source, Source::Fixed(_))
    }
}

impl Auth {
    fn of(key: String) -> Self {
        Self { key: Some(key.into()), ..Self::default() }
    }

    fn is_fresh(&self) -> bool {
        self.expires.is_none_or(|expires| expires > Timestamp::now().as_second() + EXPIRY_MARGIN_SECONDS)
    }
}

fn expired(endpoint: &Endpoint, origin: &Origin) -> Problem {
    let name = &endpoint.name;
    ErrorCode::KeyRefused.because(format!("the {name} login from {origin} has expired. Run `vantage login {name}`"))
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nowhere => f.write_str("nowhere"),
            Self::Setting(name) => write!(f, "the setting `{name}`"),
            Self::Variable(name) => f.write_str(name),
            Self::Login => f.write_str("`vantage login`"),
            Self::Borrowed(file) => file.display().fmt(f),
        }
    }
}
