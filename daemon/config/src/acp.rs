//! Settings for external agents that speak the Agent Client Protocol (ACP), and the built-in agents' defaults.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_protocol::{ErrorCode, Problem};

use crate::Settings;

/// The provider part of a model name that selects an agent, as in `acp/opencode`.
pub const ACP: &str = "acp";
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// `[acp.<name>]`. For a built-in agent, each field that is set replaces the default, except that `env` adds to it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AcpSettings {
    /// The agent's program. A path with a slash is relative to the workspace.
    pub command: Option<String>,
    /// The program's arguments.
    pub args: Option<Vec<String>>,
    /// Environment variables to add to the client's.
    pub env: BTreeMap<String, String>,
    /// The variables with provider keys that the agent gets. All other provider keys are removed from its environment.
    pub pass_env: Option<Vec<String>>,
    /// The agent's options by id, such as its mode and its model: `{ mode = "plan" }`.
    pub options: BTreeMap<String, String>,
    /// How many seconds the agent may take to start, or to answer a request other than a prompt. 60 by default.
    pub start_timeout: Option<f64>,
    /// How many seconds the agent may stay silent during a turn. Time spent waiting for you or for a terminal does not
    /// count. 900 by default.
    pub idle_timeout: Option<f64>,
}

/// An agent's effective settings: the built-in defaults merged with the user's settings.
#[derive(Clone)]
pub struct AcpAgent {
    pub name: String,
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub pass_env: Vec<String>,
    pub options: BTreeMap<String, String>,
    pub start_timeout: Duration,
    pub idle_timeout: Duration,
    /// The npm package that provides the agent's command.
    pub package: Option<&'static str>,
    /// The mode in which the agent asks before it changes anything.
    pub asking_mode: Option<&'static str>,
}

struct BuiltIn {
    name: &'static str,
    package: &'static str,
    command: &'static str,
    args: &'static [&'static str],
    asking_mode: Option<&'static str>,
    /// Variables that make the agent ask before it acts.
    env: &'static [(&'static str, &'static str)],
    pass_env: &'static [&'static str],
}

/// Makes opencode ask before it acts. Its sub-agents are disabled, because their permission requests never reach the
/// client and would wait forever.
const OPENCODE_PERMISSIONS: &str =
    r#"{"read":"ask","edit":"ask","bash":"ask","webfetch":"ask","*_*":"ask","task":"deny"}"#;

const BUILT_IN: [BuiltIn; 5] = [
    // Claude does not get ANTHROPIC_API_KEY, because it would bill that key instead of the subscription.
    BuiltIn {
        name: "claude",
        package: "@agentclientprotocol/claude-agent-acp",
        command: "claude-agent-acp",
        args: &[],
        asking_mode: Some("default"),
        env: &[],
        pass_env: &[],
    },
    BuiltIn {
        name: "codex",
        package: "@agentclientprotocol/codex-acp",
        command: "codex-acp",
        args: &[],
        asking_mode: Some("read-only"),
        env: &[],
        pass_env: &["OPENAI_API_KEY"],
    },
    BuiltIn {
        name: "copilot",
        package: "@github/copilot",
        command: "copilot",
        args: &["--acp", "--stdio"],
        asking_mode: None,
        env: &[],
        pass_env: &["COPILOT_GITHUB_TOKEN"],
    },
    BuiltIn {
        name: "gemini",
        package: "@google/gemini-cli",
        command: "gemini",
        args: &["--acp"],
        asking_mode: Some("default"),
        env: &[],
        pass_env: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    },
    BuiltIn {
        name: "opencode",
        package: "opencode-ai",
        command: "opencode",
        args: &["acp"],
        asking_mode: None,
        env: &[("OPENCODE_PERMISSION", OPENCODE_PERMISSIONS)],
        pass_env: &[],
    },
];

impl Settings {
    pub fn acp_names(&self) -> BTreeSet<&str> {
        BUILT_IN.iter().map(|agent| agent.name).chain(self.acp.keys().map(String::as_str)).collect()
    }

    pub fn acp_agent(&self, name: &str) -> Result<AcpAgent, Problem> {
        let built_in = BUILT_IN.iter().find(|agent| agent.name == name);
        let configured = self.acp.get(name);
        if built_in.is_none() && configured.is_none() {
            let known = Vec::from_iter(self.acp_names()).join(", ");
            return Err(ErrorCode::UnknownModel
                .because(format!("There is no agent `{name}`. Use one of {known}, or set `acp.{name}.command`.")));
        }
        let configured = configured.cloned().unwrap_or_default();
        let invalid = |detail: &str| ErrorCode::InvalidSettings.because(format!("Bad setting `acp.{name}{detail}."));
        if name.contains('/') {
            return Err(invalid("`: an agent's name cannot contain a slash"));
        }
        let seconds = |key: &str, seconds: f64| match seconds > 0.0 {
            true => Ok(Duration::from_secs_f64(seconds.min(MAX_TIMEOUT_SECONDS))),
            false => Err(invalid(&format!(".{key}`: it must be a number of seconds above 0"))),
        };
        let owned = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
        let env = built_in.into_iter().flat_map(|agent| agent.env).map(|&(name, value)| (name.into(), value.into()));
        let asking_mode = built_in.and_then(|agent| agent.asking_mode);
        Ok(AcpAgent {
            asking_mode,
            name: name.into(),
            package: built_in.filter(|_| configured.command.is_none()).map(|agent| agent.package),
            command: (configured.command.or(built_in.map(|agent| agent.command.into())))
                .ok_or_else(|| invalid("`: it needs a `command`"))?,
            args: configured.args.or(built_in.map(|agent| owned(agent.args))).unwrap_or_default(),
            env: env.chain(configured.env).collect(),
            pass_env: configured.pass_env.or(built_in.map(|agent| owned(agent.pass_env))).unwrap_or_default(),
            options: asking_mode
                .map(|mode| ("mode".into(), mode.into()))
                .into_iter()
                .chain(configured.options)
                .collect(),
            start_timeout: seconds("start_timeout", configured.start_timeout.unwrap_or(60.0))?,
            idle_timeout: seconds("idle_timeout", configured.idle_timeout.unwrap_or(900.0))?,
        })
    }
}
