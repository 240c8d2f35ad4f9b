//! The environment variables of a confined command.

use std::ffi::OsString;
use std::path::Path;

use vantage_agent::RunContext;

use super::{Variables, configured_paths};

/// A variable counts as secret if a word of its name has one of these endings.
const SECRET_ENDINGS: [&str; 8] = ["KEY", "TOKEN", "SECRET", "PASS", "PASSWORD", "CREDENTIALS", "AUTH", "DSN"];
/// With these variables, package managers use the packages that are downloaded already, instead of waiting for a network.
const OFFLINE: [(&str, &str); 4] = [
    ("CARGO_NET_OFFLINE", "true"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("UV_OFFLINE", "1"),
];
/// Each of these variables names a folder that programs must be able to write to.
const OUTPUT_FOLDERS: [&str; 5] =
    ["CARGO_BUILD_BUILD_DIR", "CARGO_TARGET_DIR", "GOCACHE", "XDG_CACHE_HOME", "XDG_STATE_HOME"];

/// Removes the variables that look as if they hold credentials, and adapts the others to the sandbox.
pub fn for_sandbox(env: &mut Variables, run_context: &RunContext, is_trusted_git: bool) {
    let settings = &run_context.settings.shell;
    env.retain(|name, value| settings.pass_env.contains(name) || !is_secret(&name.to_uppercase(), value));
    env.insert("TMPDIR".into(), "/tmp".into());
    env.remove("GOTMPDIR");
    if !settings.network {
        env.extend(OFFLINE.map(|(name, value)| (name.into(), value.into())));
    }
    if let Some(path) = env.get_mut("PATH").filter(|_| is_trusted_git) {
        let is_outside =
            |folder: &&str| folder.starts_with('/') && !Path::new(folder).starts_with(run_context.workspace.root());
        *path = path.split(':').filter(is_outside).collect::<Vec<_>>().join(":");
    }
    let mut writable = configured_paths(run_context, &settings.writable);
    writable.push(run_context.workspace.root().into());
    for name in OUTPUT_FOLDERS {
        let is_outside = |path: &Path| path.is_absolute() && !writable.iter().any(|folder| path.starts_with(folder));
        if let Some(value) = env.get_mut(name).filter(|value| is_outside(Path::new(value))) {
            *value = format!("/tmp/.{}", name.to_lowercase());
        }
    }
}

/// Returns the options with which bubblewrap turns the `outer` variables into the `inner` ones.
pub fn arguments(outer: &Variables, inner: &Variables, hides_history: bool) -> Vec<OsString> {
    let mut inner = inner.clone();
    if hides_history {
        // Go would refuse to build in a repository that git cannot read.
        inner.entry("GOFLAGS".into()).or_insert_with(|| "-buildvcs=false".into());
    }
    let changed = inner.iter().filter(|(name, value)| outer.get(*name) != Some(value));
    let removed = outer.keys().filter(|name| !inner.contains_key(*name));
    let set = changed.flat_map(|(name, value)| ["--setenv", name, value]);
    set.chain(removed.flat_map(|name| ["--unsetenv", name])).map(OsString::from).collect()
}

fn is_secret(name: &str, value: &str) -> bool {
    let login = value.split_once("://").and_then(|(_, rest)| rest.split_once('@'));
    let has_secret_name = name.split('_').any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending)));
    login.is_some_and(|(login, _)| login.contains(':'))
        || has_secret_name
        || name.ends_with("_PAT")
        || name.ends_with("_PWD")
}
