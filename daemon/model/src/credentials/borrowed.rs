//! The logins of Pi and of the Copilot plugins. Their files are read, and never written.

use std::path::{Path, PathBuf};

use reqwest::Url;
use serde_json::{Map, Value};
use vantage_config::Settings;

use super::vault::Login;
use super::{chatgpt, copilot};
use crate::endpoint::{Endpoint, web_url};
use crate::providers::Kind;

const PI_FILES: [&str; 3] = [".pi/agent/auth.json", ".config/pi/auth.json", ".config/pi-ai/auth.json"];
const COPILOT_FILES: [&str; 2] = ["github-copilot/apps.json", "github-copilot/hosts.json"];

/// Pi's `zai` provider is Z.AI's Coding Plan, whose keys do not work at the usual address.
const ZAI_CODING_PLAN_URL: &str = "https://api.z.ai/api/coding/paas/v4";

/// Returns the first login for the provider, and the file that holds it.
pub(super) fn find(endpoint: &Endpoint, settings: &Settings) -> Option<(PathBuf, Login)> {
    let home = endpoint.env.get("HOME").map(Path::new);
    let config = endpoint.env.get("XDG_CONFIG_HOME").map(PathBuf::from).or(home.map(|home| home.join(".config")));
    let config = config.filter(|_| endpoint.row.kind == Kind::Copilot);
    let plugin_files = config.iter().flat_map(|config| COPILOT_FILES.map(|file| config.join(file)));
    let from_plugins = plugin_files.filter_map(|file| Some((plugin_login(&read(&file)?, endpoint)?, file)));
    let pi_files = pi_files(endpoint, settings).into_iter();
    let from_pi = pi_files.filter_map(|file| Some((pi_login(&read(&file)?, endpoint)?, file)));
    from_plugins.chain(from_pi).next().map(|(login, file)| (file, login))
}

/// Returns the address that a borrowed key is for, if that is not the provider's usual address.
pub(super) fn base_url(endpoint: &Endpoint) -> Option<Url> {
    web_url(ZAI_CODING_PLAN_URL).filter(|_| endpoint.row.name == "zai")
}

fn pi_files(endpoint: &Endpoint, settings: &Settings) -> Vec<PathBuf> {
    let home = endpoint.env.get("HOME").map(Path::new);
    let in_pi_folder = || endpoint.env.get("PI_CODING_AGENT_DIR").map(|folder| Path::new(folder).join("auth.json"));
    let Some(path) = settings.agent.auth.path.clone().or_else(in_pi_folder) else {
        return home.iter().flat_map(|home| PI_FILES.map(|file| home.join(file))).collect();
    };
    vec![vantage_config::expand_home(path, home)]
}

fn read(file: &Path) -> Option<Map<String, Value>> {
    serde_json::from_str(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}')).ok()
}

/// Each key in a plugin's file is `host` or `host:app_id`.
fn plugin_login(logins: &Map<String, Value>, endpoint: &Endpoint) -> Option<Login> {
    logins.iter().find_map(|(key, login)| account(key.split(':').next()?, login["oauth_token"].as_str()?, endpoint))
}

fn pi_login(logins: &Map<String, Value>, endpoint: &Endpoint) -> Option<Login> {
    let login = logins.get(endpoint.row.name).or_else(|| logins.get(endpoint.row.alias?))?;
    let text = |key: &str| login[key].as_str().filter(|text| !text.is_empty());
    match endpoint.row.kind {
        Kind::Copilot => account(text("enterpriseUrl").unwrap_or("github.com"), text("refresh")?, endpoint),
        Kind::ChatGpt => Some(Login::ChatGpt(chatgpt::Tokens {
            access: text("access")?.into(),
            // A refresh token works once, so using Pi's would sign Pi out.
            refresh: String::new(),
            expires: login["expires"].as_i64().map(|milliseconds| milliseconds / 1000),
            account: text("accountId").map(Into::into),
        })),
        _ => {
            let key = text("key")?;
            if let Some(line) = key.strip_prefix('!') {
                return Some(Login::Command { line: line.into() });
            }
            let variable = |name: &str| login["env"][name].as_str().or(endpoint.env.get(name));
            // Older versions of Pi took a variable's name with no `$`.
            let key = variable(key).map(String::from).or_else(|| expand_variables(key, variable))?;
            Some(Login::Key { key })
        }
    }
}

/// Replaces `$NAME` and `${NAME}`, as Pi does. `$$` and `$!` are escapes. Returns `None` if a variable is not set.
fn expand_variables<'a>(template: &str, variable: impl Fn(&str) -> Option<&'a str>) -> Option<String> {
    let mut expanded = String::new();
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        expanded.push_str(before);
        let name_end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let (value, remainder) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, remainder)) => (variable(name)?, remainder),
            None if after.starts_with(['$', '!']) => after.split_at(1),
            None if name_end == 0 || after.starts_with(|c: char| c.is_ascii_digit()) => ("$", after),
            None => (variable(&after[..name_end])?, &after[name_end..]),
        };
        expanded.push_str(value);
        rest = remainder;
    }
    Some(expanded + rest)
}

/// A token is sent only to the host that issued it. If `auth_url` is set, a token from another host is skipped.
fn account(host: &str, token: &str, endpoint: &Endpoint) -> Option<Login> {
    match &endpoint.settings.auth_url {
        Some(_) => {
            let account = copilot::Account::at(endpoint, token.into()).ok()?;
            (account.host().ok()?.host_str() == Some(host)).then_some(Login::Copilot(account))
        }
        None => Some(Login::Copilot(copilot::Account { host: format!("https://{host}"), token: token.into() })),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use vantage_config::Paths;
    use vantage_protocol::Env;

    use super::*;
    use crate::Models;

    #[tokio::test]
    async fn only_pis_zai_key_goes_to_the_coding_plan() {
        let home = tempfile::TempDir::new().unwrap();
        let folder = || home.path().to_owned();
        std::fs::write(folder().join("auth.json"), r#"{"zai": {"type": "api_key", "key": "from-pi"}}"#).unwrap();
        let models = Models::new(&Paths { config: folder(), data: folder(), logs: folder(), runtime: folder() });
        for (own_key, path, is_priced) in
            [(None, "/api/coding/paas/v4/x", false), (Some("own"), "/api/paas/v4/x", true)]
        {
            let mut env: Env = serde_json::from_value(json!({"PI_CODING_AGENT_DIR": folder()})).unwrap();
            env.0.extend(own_key.map(|key| ("ZAI_API_KEY".into(), key.into())));
            let model = models.resolve("zai/glm-5.3", Default::default(), &Settings::default(), &env).await.unwrap();
            let auth = model.credential.auth(&model.endpoint).await.unwrap();
            assert_eq!(model.endpoint.url("/x", &auth).path(), path);
            assert_eq!(model.facts.price.is_some(), is_priced);
        }
    }
}
