//! Builds the environment of child processes from the client's environment.

use std::collections::BTreeMap;

use vantage_config::Settings;
use vantage_protocol::Env;

/// Returns the client's variables without provider keys and Neovim's address. `shell.pass_env` can let these through.
pub fn child_env(env: &Env, settings: &Settings) -> BTreeMap<String, String> {
    let search = settings.web_search.as_ref().and_then(|search| search.key_variable());
    // Vantage does not read `GOOGLE_API_KEY`, but Google's tools take a Gemini key from it.
    let names: Vec<_> = vantage_model::key_variables(settings).chain(search).chain(["GOOGLE_API_KEY"]).collect();
    // A key is also removed when another variable holds it. A short value is only a placeholder for a local server.
    let keys: Vec<_> = names.iter().filter_map(|name| env.get(name)).filter(|key| key.len() >= 8).collect();
    let is_withheld = |name: &str, value: &str| {
        names.contains(&name)
            || ["NVIM", "NVIM_LISTEN_ADDRESS"].contains(&name)
            || keys.iter().any(|key| value.contains(key))
    };
    let passed =
        env.0.iter().filter(|(name, value)| !is_withheld(name, value) || settings.shell.pass_env.contains(name));
    passed.map(|(name, value)| (name.clone(), value.clone())).collect()
}
