//! The MCP servers whose tools, prompts and resources a chat can use.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Problem;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpServers {
    pub items: Vec<McpServer>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpServer {
    pub name: String,
    pub state: McpState,
    /// A description of the server's state, with the remedy if there is a problem.
    pub detail: String,
    /// The last lines that the server wrote to stderr, with secrets masked.
    pub stderr: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpState {
    Disabled,
    /// The project's `.mcp.json` declares the server, and the project is not trusted yet.
    Untrusted,
    /// The server starts on first use.
    Idle,
    Starting,
    Running,
    NeedsLogin,
    Failed,
}

/// The tools, prompts and resources that one server offers.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpOffer {
    /// The tools, under the names that the model and permission rules use.
    pub tools: Vec<McpItem>,
    /// The prompts, as `/server:prompt ARGUMENTS`. A prompt can start with one of them.
    pub prompts: Vec<McpItem>,
    /// The resources, as `@server:uri`. Writing one in a prompt attaches it. Braces mark the variables of a template.
    pub resources: Vec<McpItem>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpItem {
    pub name: String,
    /// A one-line description.
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum McpLoginStep {
    /// The user must open `url` in a browser on the daemon's machine.
    #[serde(rename = "login.open")]
    Open { url: String },
    #[serde(rename = "login.done")]
    Done { message: String },
    #[serde(rename = "login.failed")]
    Failed { error: Problem },
}
