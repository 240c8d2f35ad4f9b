//! An agent as one client would run it in one workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vantage_agent::child_env;
use vantage_config::{ACP, AcpAgent, Settings};
use vantage_protocol::{Env, OutsideAgent, Problem};
use vantage_workspace::process::find_program;

/// A shorter value is a switch or a placeholder, and would blank out pieces of ordinary words.
const SHORTEST_SECRET: usize = 8;
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH"];

#[derive(Clone)]
pub struct Site {
    pub(crate) agent: AcpAgent,
    pub(crate) root: PathBuf,
    /// All that its process gets.
    pub(crate) env: BTreeMap<String, String>,
}

impl Site {
    pub fn new(name: &str, root: &Path, settings: &Settings, client: &Env) -> Result<Self, Problem> {
        let (agent, mut env) = (settings.acp_agent(name)?, child_env(client, settings));
        env.extend(agent.pass_env.iter().filter_map(|name| Some((name.clone(), client.get(name)?.into()))));
        for (name, value) in &agent.env {
            // What the user has exported outranks what is built in.
            if !env.contains_key(name) || settings.acp.get(&agent.name).is_some_and(|own| own.env.contains_key(name)) {
                env.insert(name.clone(), value.clone());
            }
        }
        Ok(Self { agent, root: root.into(), env })
    }

    pub(crate) fn model(&self) -> String {
        format!("{ACP}/{}", self.agent.name)
    }

    pub(crate) fn is_same_process(&self, other: &Self) -> bool {
        (&self.agent.name, &self.agent.command, &self.agent.args, &self.env)
            == (&other.agent.name, &other.agent.command, &other.agent.args, &other.env)
    }

    /// The values of the variables that may hold keys.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let is_secret = |name: &String| {
            self.agent.pass_env.contains(name) || SECRET_WORDS.iter().any(|word| name.to_uppercase().ends_with(word))
        };
        self.env.iter().filter(move |(name, _)| is_secret(name)).map(|(_, value)| value.as_str())
    }

    pub(crate) fn remedy(&self) -> String {
        let setting = format!("`acp.{}.command`", self.agent.name);
        match self.agent.package {
            Some(package) => format!("Install it with `npm install -g {package}`, or set {setting}."),
            None => format!("Check {setting}."),
        }
    }

    fn is_installed(&self) -> bool {
        match self.agent.command.contains('/') {
            true => self.root.join(&self.agent.command).is_file(),
            false => find_program(&self.agent.command, &self.env).is_some(),
        }
    }
}

pub(crate) fn redact(text: &str, secrets: &[String]) -> String {
    vantage_policy::Redactor::new(secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET)).redact(text)
}

/// Those that are built in and the user's own. Nothing is started.
pub fn known_agents(root: &Path, settings: &Settings, env: &Env) -> Vec<OutsideAgent> {
    let describe = |name: &str| {
        let (installed, summary) = match Site::new(name, root, settings, env) {
            Ok(site) if site.is_installed() => (true, format!("agent, run as `{}`", site.agent.command)),
            Ok(site) => (false, format!("`{}` is not installed. {}", site.agent.command, site.remedy())),
            Err(problem) => (false, problem.detail),
        };
        OutsideAgent { name: name.into(), model: format!("{ACP}/{name}"), installed, summary }
    };
    settings.acp_names().into_iter().map(describe).collect()
}
