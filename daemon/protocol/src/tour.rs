//! Search results, walkthroughs and diff tours. Each is an ordered list of code lines with a note for each line.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A line that was checked against its file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Waypoint {
    /// The path, relative to the workspace.
    pub file: String,
    /// The line number, from 1. For a stale stop, the line number that was recorded.
    pub line: usize,
    /// The trimmed text of the line.
    pub anchor: String,
    pub description: String,
    /// The file no longer has that line.
    pub stale: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Tour {
    /// The workspace's root.
    #[schema(value_type = String)]
    pub root: PathBuf,
    pub stops: Vec<Waypoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffTour {
    /// The workspace's root.
    #[schema(value_type = String)]
    pub root: PathBuf,
    pub comparison: Comparison,
    pub stops: Vec<DiffWaypoint>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffWaypoint {
    /// The stop. A renamed file has its new path.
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

/// The two trees that a diff compares. The base is on the left.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    pub base: Pinned,
    pub target: ComparisonTarget,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pinned {
    /// The ref as it was given, such as a branch name.
    pub label: String,
    /// The full commit hash. Before the first commit, this is the hash of the empty tree.
    pub commit: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ComparisonTarget {
    Commit {
        label: String,
        commit: String,
    },
    /// The current content of the tracked files.
    Worktree {
        #[serde(rename = "headAtAuthoring")]
        head_at_authoring: String,
    },
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ComparedFile {
    pub comparison: Comparison,
    /// The path, relative to the workspace. A renamed file has its new path.
    pub file: String,
}

/// A file's lines on both sides of a comparison. A side is empty if the file does not exist there.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BothSides {
    pub left: Vec<String>,
    pub right: Vec<String>,
}
