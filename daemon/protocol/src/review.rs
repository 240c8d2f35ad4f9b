//! Code review: a model's findings on a diff, and the user's own review of the changes since a baseline.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Comparison, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// The workspace's root.
    #[schema(value_type = String)]
    pub root: PathBuf,
    /// The `workspace` to pass to `/v1/comparison/file` together with `comparison`. For staged changes and pull
    /// requests, this is a repository that Vantage made.
    #[schema(value_type = String)]
    pub repository: PathBuf,
    /// A description of the comparison, such as `main → the working tree`.
    pub title: String,
    pub comparison: Comparison,
    /// The files whose changes the model saw.
    pub reviewed: Vec<String>,
    /// The changed files that were not reviewed.
    pub left_out: Vec<LeftOut>,
    /// False if the review of a part of the diff failed, or if the diff had too many parts. The affected files are in
    /// `left_out`.
    pub complete: bool,
    /// The findings, most severe first.
    pub findings: Vec<Finding>,
    /// The number of other findings that the user has dismissed.
    pub dismissed: usize,
    /// One explanation for each location or fix that could not be found.
    pub skipped: Vec<String>,
    /// The highest severity among the findings whose location could not be found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gravest_skipped: Option<Severity>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    /// The path, relative to the workspace.
    pub file: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub description: String,
    /// The path, relative to the workspace. A renamed file has its new path.
    pub file: String,
    /// The side of the diff. It is `left` for a line that the change removed.
    pub side: Side,
    /// The line number in that side's file, from 1.
    pub line: usize,
    /// The trimmed text of the line.
    pub anchor: String,
    /// The line's current number in the workspace, using the requesting editor's buffer. Absent if the line is gone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current_line: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    #[serde(alias = "low", alias = "info")]
    Note,
    #[serde(alias = "medium")]
    Warning,
    #[serde(alias = "high", alias = "critical")]
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Note => "note",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// A suggested fix, which replaces whole lines on the right side of the diff.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fix {
    /// The number of the first removed line, from 1. If nothing is removed, `added` is inserted before this line.
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Forgotten {
    /// The number of dismissals that were forgotten.
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Baseline {
    /// The workspace's root.
    #[schema(value_type = String)]
    pub root: PathBuf,
}

/// The changes since the previous baseline. The baseline has now moved past them.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Round {
    /// The files whose changes became pending hunks, relative to the workspace.
    pub files: Vec<String>,
    /// The changed files that did not become hunks.
    pub left_out: Vec<LeftOut>,
}
