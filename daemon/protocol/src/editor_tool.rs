//! The calls that tools make to an editor. Paths are absolute, lines count from 1, and columns count bytes from 0.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{DiffTour, LineRange, Tour};

#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum ToolQuery {
    /// Lists the open buffers. The result is a list of `OpenBuffer`.
    Workspace {},
    /// Lists the diagnostics of one file, or of all files. The result is a list of `Location`, each with a `kind`.
    AllDiagnostics {
        #[schema(value_type = Option<String>)]
        path: Option<PathBuf>,
    },
    /// Fills the quickfix list without moving the cursor. The result is true.
    ShowLocations { title: String, items: Vec<Location> },
    /// Asks for the cursor and the selection. The result is a `Selection`, or null if no file is on screen.
    Selection {},
    /// Shows a walkthrough without moving the cursor, and names the agent `guest` as its author. The result is true.
    ShowWalkthrough { guest: String, tour: Tour },
    /// Shows a diff tour without moving the cursor, and names the agent `guest` as its author. The result is true.
    ShowDiffTour { guest: String, tour: DiffTour },
    /// Queries the language server. The editor has 30 seconds, and loads the file if needed. For `rename`, the result
    /// is a list of `FileEdits`, which the editor does not apply. For other actions, it is a list of `Location`.
    Lsp {
        action: LspAction,
        #[schema(value_type = String)]
        path: PathBuf,
        line: usize,
        column: usize,
        /// For `rename`: the new name. For `symbols`: a query that searches the whole workspace instead of the file.
        text: Option<String>,
    },
    /// Saves these buffers. The result is true.
    Save {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
    /// Passes the lines to the function that an action's `insert.post_process` identifies. The result is the revised
    /// lines.
    PostProcess { id: u64, lines: Vec<String> },
    /// Runs a tool that the run's request declared, with no time limit. The result is the text for the model.
    RunTool {
        name: String,
        #[schema(value_type = Object)]
        arguments: Map<String, Value>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LspAction {
    Definition,
    References,
    Hover,
    Symbols,
    Rename,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct OpenBuffer {
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub modified: bool,
    /// The first visible line, the cursor's line and the last visible line. Absent if no window shows the buffer.
    pub view: Option<[usize; 3]>,
}

/// The user's cursor and selection.
#[derive(Debug, Deserialize, ToSchema)]
pub struct Selection {
    /// Absent for a buffer with no name.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    pub cursor: Excerpt,
    /// The buffer's latest selection, if there has been one.
    pub selected: Option<Excerpt>,
    /// The selection is still active.
    pub active: bool,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct Excerpt {
    pub range: LineRange,
    /// The text. Its first and last lines may be partial.
    pub text: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Location {
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub line: usize,
    pub text: String,
    /// One of `error`, `warning`, `info` and `note`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct FileEdits {
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub edits: Vec<TextEdit>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct TextEdit {
    /// The line and column where the edit starts.
    pub start: [usize; 2],
    pub end: [usize; 2],
    /// The text in this range, as the language server saw it.
    pub old: String,
    pub new: String,
}

/// A tool that the client's editor runs.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments. If absent, the tool takes no arguments.
    #[schema(value_type = Option<Object>)]
    pub parameters: Option<Map<String, Value>>,
    /// The tool changes nothing, so it needs no approval.
    #[serde(default)]
    pub read_only: bool,
}
