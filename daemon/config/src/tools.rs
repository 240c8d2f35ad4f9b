//! Settings for the shell, the web and the user's own tools.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ShellSettings {
    /// Run commands under bubblewrap, where they need no approval.
    pub sandbox: bool,
    /// More folders that a confined command may write to, such as build caches. Absolute, or from `~`.
    pub writable: Vec<PathBuf>,
    /// More folders that it may read.
    pub readable: Vec<PathBuf>,
    /// Give it the network.
    pub network: bool,
    /// Have the fast model approve commands that would otherwise ask. If it fails or is unsure, the user is asked.
    pub judge: bool,
    /// Variables that commands get although they hold keys.
    pub pass_env: Vec<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebSearch {
    /// Who answers the searches.
    pub service: SearchService,
    /// The search endpoint. SearXNG has no default.
    pub url: Option<String>,
    /// `BRAVE_API_KEY` or `TAVILY_API_KEY` by default.
    pub api_key_env: Option<String>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SearchService {
    Brave,
    Tavily,
    Searxng,
}

/// A program as a tool. It gets the arguments as JSON on standard input, and the model gets its output.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CommandTool {
    /// Tells the model what it is for.
    pub description: String,
    /// The program and its arguments. No shell reads them.
    pub command: Vec<String>,
    /// A JSON Schema. Without it, the tool takes no arguments.
    pub parameters: Option<Map<String, Value>>,
    /// It changes nothing, so it needs no approval.
    #[serde(default)]
    pub read_only: bool,
    /// In seconds. 120 by default.
    pub timeout: Option<f64>,
}

/// Joins a chat once a prompt names it as `@{name}`. The user's own tools that are in a group are offered only then.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolGroup {
    /// The names of built-in tools or of your own.
    pub tools: Vec<String>,
    /// Makes the group an agent: this replaces the chat's system prompt, and its tools replace the chat's.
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

/// The name that a tool of sia.nvim or Claude Code has here.
pub fn tool_name(name: &str) -> &str {
    const RENAMED: [(&str, &str); 4] =
        [("glob", "find"), ("webfetch", "fetch"), ("websearch", "web_search"), ("get_diagnostics", "diagnostics")];
    RENAMED.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)).map_or(name, |(_, own)| own)
}
