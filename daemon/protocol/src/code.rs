//! Searching a workspace's code, and looking up its symbols.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCodeSearch {
    /// A name, a question, a stack trace or a whole bug report.
    pub q: String,
    /// The most places to return. The default is 20, and the maximum is 1000.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroU32>,
    /// Limits the search to this file or folder. The path is absolute, or starts at the workspace's root.
    pub path: Option<String>,
    /// The client's own settings, as in `NewRun`.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CodeMatches {
    /// The workspace's root.
    pub root: String,
    /// The best first.
    pub items: Vec<CodeMatch>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CodeMatch {
    /// From the workspace's root.
    pub path: String,
    /// From 1.
    pub line: u32,
    /// The name of the innermost definition that has the line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The name of the type or module that `symbol` belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    /// Up to three lines, from `line` on. A long line is shortened.
    pub lines: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CodeSymbol {
    pub definitions: Vec<CodeLine>,
    /// The lines of code that use the name. Comments and strings do not count.
    pub references: Vec<CodeLine>,
    /// A list was cut after 1000 lines.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub more: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CodeLine {
    /// From the workspace's root.
    pub path: String,
    /// From 1.
    pub line: u32,
}

/// A definition whose name has the letters that were typed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SymbolMatch {
    pub name: String,
    /// From the workspace's root.
    pub path: String,
    /// The line of the name.
    pub line: u32,
    /// The first line of the definition, with the comment above it.
    pub first_line: u32,
    pub last_line: u32,
}

impl CodeMatch {
    /// The symbol with its owner, such as `Store.open`.
    pub fn full_symbol(&self) -> Option<String> {
        let symbol = self.symbol.as_ref()?;
        Some(self.owner.as_ref().map_or_else(|| symbol.clone(), |owner| format!("{owner}.{symbol}")))
    }
}
