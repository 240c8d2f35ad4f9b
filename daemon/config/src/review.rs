//! Settings for the review and learning commands.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

/// Code review.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    /// The model for code review. By default, `model`.
    pub model: Option<String>,
    /// Whether a second pass checks each finding against the code.
    pub verify: bool,
}

impl Default for ReviewSettings {
    fn default() -> Self {
        Self { model: None, verify: true }
    }
}

/// A Gitea or Forgejo server.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeSettings {
    /// The server's address, such as `https://codeberg.org`.
    pub url: String,
    /// The environment variable that holds your access token. The token is sent only to `url`.
    pub token_env: Option<String>,
}

/// The file in which another agent describes the current task.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentContextSettings {
    /// Whether the review commands send that file to the model.
    pub enabled: bool,
    /// The file's path, absolute or relative to the workspace.
    pub path: PathBuf,
    /// If the file is longer than this, only its end is used.
    pub max_bytes: u64,
    /// The file is skipped if it is older than this.
    pub max_age_ms: Option<u64>,
}

impl Default for AgentContextSettings {
    fn default() -> Self {
        Self { enabled: true, path: ".vantage/agent-context.md".into(), max_bytes: 12_000, max_age_ms: None }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionOutputSettings {
    /// How many earlier runs the session output begins with.
    pub history_limit: u32,
}

impl Default for SessionOutputSettings {
    fn default() -> Self {
        Self { history_limit: 10 }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdjacentSettings {
    /// The bridge socket of the adjacent agent to use, when a workspace has several.
    pub socket_path: Option<PathBuf>,
}

/// The conversation that the review commands continue from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AgentRuntime {
    /// The workspace's buddy session.
    #[default]
    Builtin,
    /// The conversation of an agent that runs beside the editor.
    Adjacent,
    /// An adjacent agent's conversation if there is one, and otherwise the buddy session.
    Auto,
    /// Another name for `builtin`.
    Pi,
    /// Another name for `auto`.
    AdjacentOrPi,
}
