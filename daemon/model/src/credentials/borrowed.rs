//! The logins of Pi and of the Copilot plugins. Their files are read, and never written.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use vantage_config::Settings;

use super::vault::Login;
use super::{chatgpt, copilot};
use crate::endpoint::Endpoint;
use crate::providers::Kind;

const PI_FILES: [&str; 3] = [".pi/agent/auth.json", ".config/pi/auth.json", ".config/pi-ai/auth.json"];
const COPILOT_FILES: [&str; 2] = ["github-copilot/apps.json", "github-copilot/hosts.json"];

pub(super) fn find(endpoint: &Endpoint, settings: &Settings) -> Option<(PathBuf, Login)> {
    let home = endpoint.env.get("HOME").map(Path::new);
    let pi_files: Vec<_> = match &settings.agent.auth.path {
        Some(path) => {
            vec![home.zip(path.strip_prefix("~").ok()).map_or_else(|| path.clone(), |(home, rest)| home.join(rest))]
        }
        None => home.iter().flat_map(|home| PI_FILES.map(|file| home.join(file))).collect(),
    };
    let config = endpoint.env.get("XDG_CONFIG_HOME").map(PathBuf::from).or(home.map(|home| home.join(".config")));
    let config = config.filter(|_| endpoint.row.kind == Kind::Copilot);
    let plugin_files = config.iter().flat_map(|config| COPILOT_FILES.map(|file| config.join(file)));

    let of_plugins = plugin_files.filter_map(|file| Some((plugin(&read(&file)?, endpoint)?, file)));
    let of_pi = pi_files.into_iter().filter_map(|file| Some((pi(&read(&file)?, endpoint)?, file)));
    of_plugins.chain(of_pi).next().map(|(login, file)| (file, login))
}

fn read(file: &Path) -> Option<Map<String, Value>> {
    serde_json::from_str(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}')).ok()
}

/// Its keys are a host, or a host and an app's id with a colon between.
fn plugin(logins: &Map<String, Value>, endpoint: &Endpoint) -> Option<Login> {
    logins.iter().find_map(|(key, login)| account(key.split(':').next()?, login["oauth_token"].as_str()?, endpoint))
}

fn pi(logins: &Map<String, Value>, endpoint: &Endpoint) -> Option<Login> {
    let login = logins.get(endpoint.row.alias.unwrap_or(endpoint.row.name))?;
    let text = |key: &str| login[key].as_str().filter(|text| !text.is_empty());
    match endpoint.row.kind {
        Kind::Copilot => account(text("enterpriseUrl").unwrap_or("github.com"), text("refresh")?, endpoint),
        Kind::ChatGpt => Some(Login::ChatGpt(chatgpt::Tokens {
            access: text("access")?.into(),
            // Using it would sign Pi out.
            refresh: String::new(),
            expires: login["expires"].as_i64().map(|milliseconds| milliseconds / 1000),
            account: text("accountId").map(Into::into),
        })),
        _ => {
            let key = text("key")?;
            Some(match (key.strip_prefix('!'), key.strip_prefix('$')) {
                (Some(line), _) => Login::Command { line: line.into() },
                (_, Some(variable)) => Login::Key { key: endpoint.env.get(variable.trim_matches(['{', '}']))?.into() },
                _ => Login::Key { key: endpoint.env.get(key).unwrap_or(key).into() },
            })
        }
    }
}

/// A token goes only to the host that issued it, which must be the configured one if there is any.
fn account(host: &str, token: &str, endpoint: &Endpoint) -> Option<Login> {
    match &endpoint.settings.auth_url {
        Some(_) => {
            let account = copilot::Account::at(endpoint, token.into()).ok()?;
            (account.host().ok()?.host_str() == Some(host)).then_some(Login::Copilot(account))
        }
        None => Some(Login::Copilot(copilot::Account { host: format!("https://{host}"), token: token.into() })),
    }
}
