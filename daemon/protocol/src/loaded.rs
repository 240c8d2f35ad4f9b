//! A report of what is loaded for a workspace's runs, such as rule files and MCP servers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The loaded items of one kind, such as rule files or MCP servers.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Section {
    pub title: String,
    pub rows: Vec<Row>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Row {
    pub name: String,
    /// A description of the item's state. Any lines after the first are a program's output.
    pub detail: String,
    /// The item does not work.
    pub broken: bool,
}

/// A `/name` that a prompt can start with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SlashCommand {
    /// The name, without the leading slash.
    pub name: String,
    pub description: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Loaded {
    pub sections: Vec<Section>,
}
