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
    /// Its state in words, with the remedy if it needs one.
    pub detail: String,
    /// Its last lines there, less any secret.
    pub stderr: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum McpState {
    Disabled,
    /// The project's `.mcp.json` declares it, and waits for trust.
    Untrusted,
    /// It starts on first use.
    Idle,
    Starting,
    Running,
    NeedsLogin,
    Failed,
}

/// What one server has.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpOffer {
    /// By the names that the model and permission rules know them under.
    pub tools: Vec<McpItem>,
    /// As `/server:prompt ARGUMENTS`, with which a prompt may start.
    pub prompts: Vec<McpItem>,
    /// As `@server:uri`, which attaches one to the prompt that holds it. Braces mark the blanks of a template.
    pub resources: Vec<McpItem>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct McpItem {
    pub name: String,
    /// One line.
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum McpLoginStep {
    /// The user opens `url` in a browser on the daemon's machine.
    #[serde(rename = "login.open")]
    Open { url: String },
    #[serde(rename = "login.done")]
    Done { message: String },
    #[serde(rename = "login.failed")]
    Failed { error: Problem },
}
