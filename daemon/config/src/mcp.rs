//! MCP servers, as the settings and a project's `.mcp.json` declare them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Give `command` or `url`. `${NAME}` and `${NAME:-default}` stand for the client's variables.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    /// A program that speaks on stdio. It starts in the workspace, and no shell reads it.
    pub command: Option<String>,
    /// The program's arguments. Other users can see them, so put keys in `env`.
    pub args: Vec<String>,
    /// Added to the client's variables, among which it gets no provider's key.
    pub env: BTreeMap<String, String>,
    /// A remote server. Redirects are followed only within its origin.
    pub url: Option<String>,
    /// `http` is streamable HTTP, and `sse` the older transport. Without it, a `url` is tried as both, in that order.
    #[serde(rename = "type")]
    pub transport: Option<McpTransport>,
    /// Headers for every request to `url`.
    pub headers: BTreeMap<String, String>,
    pub oauth: McpOauth,
    /// True by default.
    pub enabled: Option<bool>,
    /// The only tools that the model is offered, by the server's own names. Each costs tokens in every request.
    pub tools: Option<Vec<String>>,
    /// How long a call may go with neither an answer nor progress, in seconds. 120 by default.
    pub timeout: Option<f64>,
    /// How long it may take to start and list its tools, in seconds. 30 by default.
    pub start_timeout: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpTransport {
    Stdio,
    /// Streamable HTTP.
    #[serde(alias = "streamable-http")]
    Http,
    /// The older HTTP with SSE.
    Sse,
}

/// For a server whose login does not let Vantage register itself.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpOauth {
    /// For a login that does not let Vantage register itself.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<String>,
    /// By default, those that the server asks for.
    pub scopes: Vec<String>,
    /// Makes the redirect URI `http://localhost:PORT/callback`.
    pub callback_port: Option<u16>,
}

/// Any of its values may be a key.
impl fmt::Debug for McpSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("McpSettings(..)")
    }
}
