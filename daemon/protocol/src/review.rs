//! Code review: a model's findings on a diff, and the user's own review of the changes since a baseline.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Comparison, PullRequestLink, Side, ThreadId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Review {
    /// Empty if there was nothing to review. Such a review is not kept.
    #[serde(default)]
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub created_at: Option<Timestamp>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequestLink>,
    /// What the change does, in the model's words. It may be empty.
    #[serde(default)]
    pub summary: String,
    /// The reviewed files, in a good order for reading them.
    #[serde(default)]
    pub reading_order: Vec<String>,
    /// The files whose changes the model saw, in this review or in the one that it continues.
    pub reviewed: Vec<String>,
    /// The reviewed files that were not sent again, because an earlier review saw the same changes.
    #[serde(default)]
    pub unchanged: Vec<String>,
    /// The changed files that were not reviewed.
    pub left_out: Vec<LeftOut>,
    /// False if the change has source code that no model saw, for example because the review of a part failed. The
    /// affected files are in `left_out`.
    pub complete: bool,
    /// The findings, most severe first.
    pub findings: Vec<Finding>,
    /// The earlier findings that this review found fixed, and the findings whose threads have been closed since.
    #[serde(default)]
    pub fixed: Vec<Finding>,
    /// One explanation for each finding that the second pass dropped.
    #[serde(default)]
    pub dropped: Vec<String>,
    /// Problems that did not stop the review, such as a second pass that failed.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The number of other findings that the user has dismissed.
    pub dismissed: usize,
    /// One explanation for each location or fix that could not be found.
    pub skipped: Vec<String>,
    /// The highest severity among the findings whose location could not be found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gravest_skipped: Option<Severity>,
}

impl Review {
    /// Counts the findings, as in `1 error, 2 notes`.
    pub fn counts(&self) -> String {
        let count = |severity: Severity| match self.findings.iter().filter(|it| it.severity == severity).count() {
            0 => None,
            count => Some(format!("{count} {}{}", severity.name(), if count == 1 { "" } else { "s" })),
        };
        let mut counts: Vec<_> =
            [Severity::Error, Severity::Warning, Severity::Note].into_iter().filter_map(count).collect();
        counts.extend(self.gravest_skipped.map(|severity| format!("at least 1 skipped {}", severity.name())));
        if counts.is_empty() { "No findings".into() } else { counts.join(", ") }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    /// The path, relative to the workspace.
    pub file: String,
    pub reason: String,
}

impl LeftOut {
    /// The start of the reason for a file whose part of the review has failed.
    pub const FAILED: &str = "its review failed";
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
    /// The thread in which the finding is discussed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thread: Option<ThreadId>,
    /// True if the second pass confirmed the finding, and false if that pass failed or was unsure. Absent if there was
    /// no second pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified: Option<bool>,
    /// A test that fails because of the problem: its files, its command and its output.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<String>,
    /// An earlier review reported the finding.
    #[serde(default)]
    pub still_open: bool,
    /// The code has been changed since the review, so the finding no longer fails the review.
    #[serde(default)]
    pub outdated: bool,
}

impl Finding {
    /// The words that reports put after the title, such as `unverified`.
    pub fn labels(&self) -> Vec<&'static str> {
        let labels = [
            (self.still_open, "still open"),
            (self.verified == Some(false), "unverified"),
            (self.proof.is_some(), "shown by a test"),
            (self.outdated, "changed since the review"),
        ];
        labels.into_iter().filter(|(applies, _)| *applies).map(|(_, label)| label).collect()
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ReviewList {
    /// The latest review comes first.
    pub items: Vec<Review>,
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

impl Fix {
    /// The lines of the fix, each with its `-` or `+`.
    pub fn patch(&self) -> Vec<String> {
        let removed = self.removed.iter().map(|line| format!("-{line}"));
        removed.chain(self.added.iter().map(|line| format!("+{line}"))).collect()
    }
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
