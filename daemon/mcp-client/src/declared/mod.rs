//! Finds a workspace's servers. They come from the settings, and from `.mcp.json` once the user trusts that file.

mod declaration;
mod project;
mod variables;

use std::collections::BTreeMap;
use std::path::Path;

use vantage_agent::Agent;
use vantage_config::{McpSettings, Settings};
use vantage_protocol::Env;

pub use declaration::{Declaration, Transport};
pub use project::{FILE, ProjectFile};

pub enum Declared<T> {
    Usable(T),
    Disabled,
    Untrusted,
    /// Holds the reason why the settings are invalid.
    Invalid(String),
}

/// Returns the servers that are enabled, trusted and valid, with the client's variables expanded.
pub async fn declarations(agent: &Agent, root: &Path, settings: &Settings, env: &Env) -> Vec<Declaration> {
    all(agent, root, settings, env).await.into_values().filter_map(Declared::usable).collect()
}

/// Returns all declared servers by name. An unreadable `.mcp.json` appears as an invalid server with that name.
pub async fn all(
    agent: &Agent,
    root: &Path,
    settings: &Settings,
    env: &Env,
) -> BTreeMap<String, Declared<Declaration>> {
    let declare = |name: &str, written: McpSettings, is_from_project| match written.enabled {
        Some(false) => Declared::Disabled,
        _ if is_vantage(&written) => Declared::Disabled,
        _ => Declaration::new(name, written, is_from_project, env).map_or_else(Declared::Invalid, Declared::Usable),
    };
    let mut all: BTreeMap<_, _> =
        settings.mcp.iter().map(|(name, own)| (name.clone(), declare(name, own.clone(), false))).collect();
    let project = ProjectFile::read(root).unwrap_or_else(|cause| {
        all.insert(FILE.into(), Declared::Invalid(cause));
        ProjectFile::default()
    });
    let is_trusted = agent.trust.covers(root, &project.grants()).await.unwrap_or(false);
    for (name, written) in project.servers() {
        // Settings without a `command` or `url` adjust the project's server instead of replacing it.
        let own = settings.mcp.get(&name).cloned().unwrap_or_default();
        if own.command.is_some() || own.url.is_some() || own.enabled == Some(false) {
            continue;
        }
        let declared = match written {
            Ok(written) if is_vantage(&written) => Declared::Disabled,
            _ if !is_trusted => Declared::Untrusted,
            Err(cause) => Declared::Invalid(format!("in {FILE}, {cause}")),
            Ok(written) => {
                let McpSettings { tools, timeout, start_timeout, .. } = own;
                declare(&name, McpSettings { tools, timeout, start_timeout, ..written }, true)
            }
        };
        all.insert(name, declared);
    }
    all
}

/// Returns whether the server is `vantage mcp`. That server is meant for other agents: a run already has its tools.
fn is_vantage(written: &McpSettings) -> bool {
    let is_program = written.command.as_ref().is_some_and(|command| Path::new(command).ends_with("vantage"));
    is_program && written.args.first().is_some_and(|first| first == "mcp")
}

impl<T> Declared<T> {
    pub fn usable(self) -> Option<T> {
        if let Self::Usable(usable) = self { Some(usable) } else { None }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Declared<U> {
        match self {
            Self::Usable(usable) => Declared::Usable(change(usable)),
            Self::Disabled => Declared::Disabled,
            Self::Untrusted => Declared::Untrusted,
            Self::Invalid(cause) => Declared::Invalid(cause),
        }
    }
}
