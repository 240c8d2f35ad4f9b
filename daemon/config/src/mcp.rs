//! MCP servers, as the settings and a project's `.mcp.json` declare them.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Give `command` or `url`. `${NAME}` and `${NAME:-default}` expand to the client's environment variables.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpSettings {
    /// A program that speaks MCP on stdio. It starts in the workspace, and is not run through a shell.
    pub command: Option<String>,
    /// The program's arguments. Other users can see them, so put keys in `env`.
    pub args: Vec<String>,
    /// Environment variables to add to the client's. Provider keys are removed from the client's variables.
    pub env: BTreeMap<String, String>,
    /// The URL of a remote server. Redirects are followed only within its origin.
    pub url: Option<String>,
    /// `http` is streamable HTTP, and `sse` is the older transport. By default, a `url` is tried with `http` and then
    /// `sse`.
    #[serde(rename = "type")]
    pub transport: Option<McpTransport>,
    /// Headers for every request to `url`.
    pub headers: BTreeMap<String, String>,
    pub oauth: McpOauth,
    /// Whether the server is used. True by default.
    pub enabled: Option<bool>,
    /// Offers the model only these tools, by the server's own names. Each tool costs tokens in every request.
    pub tools: Option<Vec<String>>,
    /// How many seconds a call may go without a result or a progress report. 120 by default.
    pub timeout: Option<f64>,
    /// How many seconds the server may take to start and list its tools. 30 by default.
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

/// OAuth settings, for a server that does not let Vantage register itself as a client.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpOauth {
    /// The OAuth client id, for a server that does not let Vantage register itself.
    pub client_id: Option<String>,
    /// The OAuth client's secret, if it has one.
    pub client_secret: Option<String>,
    /// The OAuth scopes. By default, the scopes that the server asks for.
    pub scopes: Vec<String>,
    /// Sets the redirect URI to `http://localhost:PORT/callback`.
    pub callback_port: Option<u16>,
}

/// Prints no values, because any of them may be a secret.
impl fmt::Debug for McpSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("McpSettings(..)")
    }
}
