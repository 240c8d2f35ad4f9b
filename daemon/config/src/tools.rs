//! Settings for the shell, the web and the user's own tools.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShellSettings {
    /// Run commands in a sandbox, wherever bubblewrap works. Without the sandbox, every command needs approval or a rule.
    pub sandbox: bool,
    /// More paths that a confined command may change, such as an ignored folder or a cache. Undo does not cover them.
    /// Each is absolute, starts with `~`, or is relative to the workspace.
    pub writable: Vec<PathBuf>,
    /// More folders that a confined command may read.
    pub readable: Vec<PathBuf>,
    /// Let confined commands use the network.
    pub network: bool,
    /// Let the fast model approve commands that would otherwise ask. If the model fails or is unsure, you are asked.
    pub judge: bool,
    /// Environment variables that commands get even though they hold keys.
    pub pass_env: Vec<String>,
}

impl Default for ShellSettings {
    fn default() -> Self {
        Self {
            sandbox: true,
            writable: Vec::new(),
            readable: Vec::new(),
            network: false,
            judge: false,
            pass_env: Vec::new(),
        }
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    /// The search service to use.
    pub service: SearchService,
    /// The search endpoint. SearXNG has no default.
    pub url: Option<String>,
    /// The variable that holds the service's key. `BRAVE_API_KEY` or `TAVILY_API_KEY` by default.
    pub api_key_env: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchService {
    Brave,
    Tavily,
    Searxng,
}

/// A tool that runs a program. The program gets the arguments as JSON on standard input, and the model gets its output.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandTool {
    /// Tells the model what the tool is for.
    pub description: String,
    /// The program and its arguments. They are not run through a shell.
    pub command: Vec<String>,
    /// The JSON Schema of the arguments. If absent, the tool takes no arguments.
    pub parameters: Option<Map<String, Value>>,
    /// The tool changes nothing, so it needs no approval.
    #[serde(default)]
    pub read_only: bool,
    /// The time limit in seconds. 120 by default.
    pub timeout: Option<f64>,
}

/// A group of tools that is added to a chat once a prompt names it as `@{name}`. If one of your own tools is in a
/// group, it is offered only then.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolGroup {
    /// The names of built-in tools or of your own tools.
    pub tools: Vec<String>,
    /// Makes the group an agent. This prompt replaces the chat's system prompt, and the group's tools replace the
    /// chat's tools.
    pub system_prompt: Option<String>,
}

impl WebSearch {
    pub fn key_variable(&self) -> Option<&str> {
        self.api_key_env.as_deref().or(match self.service {
            SearchService::Brave => Some("BRAVE_API_KEY"),
            SearchService::Tavily => Some("TAVILY_API_KEY"),
            SearchService::Searxng => None,
        })
    }
}

/// Translates a tool name of sia.nvim or Claude Code to Vantage's name for that tool.
pub fn tool_name(name: &str) -> &str {
    const RENAMED: [(&str, &str); 4] =
        [("glob", "find"), ("webfetch", "fetch"), ("websearch", "web_search"), ("get_diagnostics", "diagnostics")];
    RENAMED.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map_or(name, |(_, ours)| ours)
}
