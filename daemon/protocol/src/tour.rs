//! Search results, walkthroughs and diff tours: lines of code in an order, each with a note.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A line that was checked against its file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Waypoint {
    /// Relative to the workspace.
    pub file: String,
    /// From 1. For a stale one, as it was written down.
    pub line: usize,
    /// The text of the line, trimmed.
    pub anchor: String,
    pub description: String,
    /// The file no longer has that line.
    pub stale: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tour {
    /// The workspace.
    #[schema(value_type = String)]
    pub root: PathBuf,
    pub stops: Vec<Waypoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffTour {
    /// The workspace.
    #[schema(value_type = String)]
    pub root: PathBuf,
    pub comparison: Comparison,
    pub stops: Vec<DiffWaypoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffWaypoint {
    /// A renamed file goes by its new path.
    #[serde(flatten)]
    pub waypoint: Waypoint,
    pub side: Side,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Left,
    Right,
}

/// Two exact trees. The base is on the left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub base: Pinned,
    pub target: ComparisonTarget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pinned {
    /// The name that it was given by.
    pub label: String,
    /// A full hash. Before the first commit, that of the empty tree.
    pub commit: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ComparisonTarget {
    Commit {
        label: String,
        commit: String,
    },
    /// The tracked files, as they are at each moment.
    Worktree {
        #[serde(rename = "headAtAuthoring")]
        head_at_authoring: String,
    },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ComparedFile {
    pub comparison: Comparison,
    /// Relative to the workspace. A renamed file goes by its new path.
    pub file: String,
}

/// Each is empty if that side has no such file.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BothSides {
    pub left: Vec<String>,
    pub right: Vec<String>,
}
