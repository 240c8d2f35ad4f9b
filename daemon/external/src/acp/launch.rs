//! The command, folder and environment with which an agent is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use vantage_agent::{Agent, child_env};
use vantage_config::{ACP, AcpAgent, Settings};
use vantage_protocol::{Env, ErrorCode, OutsideAgent, Problem};
use vantage_workspace::blocking;
use vantage_workspace::process::find_program;

use super::project_files;

/// Shorter values are switches or placeholders. Redacting them would damage ordinary words.
const SHORTEST_SECRET: usize = 8;
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTH"];

#[derive(Clone)]
pub struct LaunchSpec {
    pub(crate) agent: AcpAgent,
    pub(crate) root: PathBuf,
    /// The complete environment of the agent's process.
    pub(crate) env: BTreeMap<String, String>,
}

impl LaunchSpec {
    /// Fails if the project has settings for agents that the user has not trusted.
    pub async fn new(
        daemon: &Agent,
        name: &str,
        root: &Path,
        settings: &Settings,
        client: &Env,
    ) -> Result<Self, Problem> {
        let launch = Self::unchecked(name, root, settings, client)?;
        // In the home folder, those files are the user's own.
        if client.get("HOME").is_some_and(|home| Path::new(home).canonicalize().is_ok_and(|home| home == root)) {
            return Ok(launch);
        }
        let folder = root.to_owned();
        let grants = blocking(move || project_files::grants(&folder)).await;
        if grants.is_empty() || daemon.trust.covers(root, &grants).await? {
            return Ok(launch);
        }
        Err(ErrorCode::Forbidden.because(format!(
            "{} was not started. This project has settings for agents that can run commands, and you have not trusted \
             them as they are now. See :VantageTrust or `vantage trust`.",
            launch.model()
        )))
    }

    fn unchecked(name: &str, root: &Path, settings: &Settings, client: &Env) -> Result<Self, Problem> {
        let agent = settings.acp_agent(name)?;
        let mut env = child_env(client, settings);
        env.extend(agent.pass_env.iter().filter_map(|name| Some((name.clone(), client.get(name)?.into()))));
        for (name, value) in &agent.env {
            // A variable that the user exported overrides a built-in default, but not a value from the user's settings.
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

    /// Returns the values of the variables that may hold secrets.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let is_secret = |name: &String| {
            self.agent.pass_env.contains(name) || SECRET_WORDS.iter().any(|word| name.to_uppercase().ends_with(word))
        };
        self.env.iter().filter(move |(name, _)| is_secret(name)).map(|(_, value)| value.as_str())
    }

    pub(crate) fn install_hint(&self) -> String {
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

/// Lists the built-in agents and the agents that the user has configured. No agent is started.
pub fn known_agents(root: &Path, settings: &Settings, env: &Env) -> Vec<OutsideAgent> {
    let describe = |name: &str| {
        let (installed, summary) = match LaunchSpec::unchecked(name, root, settings, env) {
            Ok(launch) if launch.is_installed() => (true, format!("agent, run as `{}`", launch.agent.command)),
            Ok(launch) => (false, format!("`{}` is not installed. {}", launch.agent.command, launch.install_hint())),
            Err(problem) => (false, problem.detail),
        };
        OutsideAgent { name: name.into(), model: format!("{ACP}/{name}"), installed, summary }
    };
    settings.acp_names().into_iter().map(describe).collect()
}
