//! What child processes learn of a client's environment.

use std::collections::BTreeMap;

use vantage_config::Settings;
use vantage_protocol::Env;

/// The client's variables for a child process: no provider's key unless a setting names it, and no way into Neovim.
pub fn child_env(env: &Env, settings: &Settings) -> BTreeMap<String, String> {
    let search = settings.web_search.as_ref().and_then(|search| search.key_variable());
    // Vantage does not read it, but Google's own tools take a Gemini key from it.
    let names: Vec<_> = vantage_model::key_variables(settings).chain(search).chain(["GOOGLE_API_KEY"]).collect();
    // Under any other name too. A shorter value is a placeholder, as local servers take.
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
