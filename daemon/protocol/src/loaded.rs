//! What a workspace's runs are given besides their prompts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One kind of thing, such as rule files or MCP servers.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Section {
    pub title: String,
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Row {
    pub name: String,
    /// Its state in words. Lines after the first are a program's output.
    pub detail: String,
    /// It does not work.
    pub broken: bool,
}

/// A `/name` that a prompt may start with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SlashCommand {
    /// Without the slash.
    pub name: String,
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Loaded {
    pub sections: Vec<Section>,
}
