//! Code review: a model's findings on a diff, and the user's own review of what has changed since a baseline.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Comparison, Side};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// The workspace.
    #[schema(value_type = String)]
    pub root: PathBuf,
    /// The `workspace` under which `/v1/comparison/file` serves `comparison`. For staged changes and pull requests it
    /// is a repository of Vantage's own.
    #[schema(value_type = String)]
    pub repository: PathBuf,
    /// Such as `main → the working tree`.
    pub title: String,
    pub comparison: Comparison,
    /// The files whose changes the model saw.
    pub reviewed: Vec<String>,
    /// Every other changed file.
    pub left_out: Vec<LeftOut>,
    /// False if a part of the diff failed, or it had too many parts. Those files are in `left_out`.
    pub complete: bool,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// How many more the user has dismissed.
    pub dismissed: usize,
    /// What was wrong with each location or fix that could not be found.
    pub skipped: Vec<String>,
    /// Of the findings whose location could not be found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gravest_skipped: Option<Severity>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    /// Relative to the workspace.
    pub file: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub id: String,
    pub severity: Severity,
    pub title: String,
    pub description: String,
    /// Relative to the workspace. A renamed file goes by its new path.
    pub file: String,
    /// `left` for a line that the change removed.
    pub side: Side,
    /// From 1, in that side's file.
    pub line: usize,
    /// The text of the line, trimmed.
    pub anchor: String,
    /// Where that line is in the workspace now, in the asking editor's text. Absent if it is not there.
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

/// Whole lines of the right side, and those that take their place.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Fix {
    /// The first of `removed`, from 1. If there are none, the line that `added` goes before.
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Forgotten {
    /// How many dismissals there were.
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Baseline {
    /// The workspace.
    #[schema(value_type = String)]
    pub root: PathBuf,
}

/// What had changed since the baseline, which has now moved past it.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Round {
    /// The files whose changes became pending hunks, relative to the workspace.
    pub files: Vec<String>,
    /// Every other changed file.
    pub left_out: Vec<LeftOut>,
}
