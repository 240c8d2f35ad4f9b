//! What tools ask of an editor. Paths are absolute, lines count from 1, and columns are bytes from 0.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{DiffTour, LineRange, Tour};

#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum ToolQuery {
    /// The result is a list of `OpenBuffer`.
    Workspace {},
    /// The result is a list of `Location`, each with a `kind`, of one file or of all.
    AllDiagnostics {
        #[schema(value_type = Option<String>)]
        path: Option<PathBuf>,
    },
    /// Fills the quickfix list without moving the cursor. The result is true.
    ShowLocations { title: String, items: Vec<Location> },
    /// The result is a `Selection`, or null if no file is on screen.
    Selection {},
    /// Shows it without moving the cursor, and says that it is from `guest`. The result is true.
    ShowWalkthrough { guest: String, tour: Tour },
    /// Likewise.
    ShowDiffTour { guest: String, tour: DiffTour },
    /// The editor has 30 seconds, and loads the file if need be. For `rename` the result is a list of `FileEdits`, which
    /// it does not apply; for the others, of `Location`.
    Lsp {
        action: LspAction,
        #[schema(value_type = String)]
        path: PathBuf,
        line: usize,
        column: usize,
        /// For `rename`, the new name. For `symbols`, a query for the whole workspace instead of the file.
        text: Option<String>,
    },
    /// Writes these buffers. The result is true.
    Save {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
    /// Has the function that an action's `insert.post_process` stands for revise these lines. The result is the new lines.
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
    /// If a window shows it: the first line, the cursor's and the last.
    pub view: Option<[usize; 3]>,
}

/// What the user points at.
#[derive(Debug, Deserialize, ToSchema)]
pub struct Selection {
    /// Absent for a buffer with no name.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    pub cursor: Excerpt,
    /// The buffer's latest selection, if it has had one.
    pub selected: Option<Excerpt>,
    /// That selection has not ended.
    pub active: bool,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct Excerpt {
    pub range: LineRange,
    /// Its first and last line may be partial.
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Location {
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub line: usize,
    pub text: String,
    /// `error`, `warning`, `info` or `note`.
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
    /// Line and column.
    pub start: [usize; 2],
    pub end: [usize; 2],
    /// What stands there in the text that the language server saw.
    pub old: String,
    pub new: String,
}

/// A tool that the client's editor runs.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ClientTool {
    pub name: String,
    pub description: String,
    /// A JSON Schema. Without it, the tool takes no arguments.
    #[schema(value_type = Option<Object>)]
    pub parameters: Option<Map<String, Value>>,
    /// It changes nothing, so it needs no approval.
    #[serde(default)]
    pub read_only: bool,
}
