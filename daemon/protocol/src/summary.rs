//! What a tool call or a run has changed, in the short form that a transcript shows.

use std::fmt;
use std::ops::Add;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{HunkId, RunId, RunStatus};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ChangeSummary {
    /// The number of changed files. It can be larger than the length of `files`.
    pub file_count: usize,
    /// The lines of all the files. Absent if there are over 200 files, or if none is a text file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineCounts>,
    /// The first ten files, in the order of their first change.
    pub files: Vec<FileSummary>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileSummary {
    /// The path, relative to the workspace. It is absolute for a file outside the workspace.
    pub path: String,
    pub kind: FileChangeKind,
    /// The earlier path of a renamed file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// Absent if no line has changed, as in a binary file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineCounts>,
    /// The first changed line, from 1.
    pub line: usize,
    /// Up to eight of the changed lines. The list is empty for a secret file, after the third file of a call, and in the
    /// summary of a run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<DiffLine>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileChangeKind {
    Changed,
    Created,
    Deleted,
    Renamed,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct LineCounts {
    pub added: usize,
    pub removed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct DiffLine {
    /// True for an added line, and false for a removed one.
    pub added: bool,
    /// The line's number in the new text, from 1. For a removed line, it is the place where the line was.
    pub line: usize,
    pub text: String,
}

/// A tool call whose arguments the model is still writing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PreparingCall {
    /// The tool's name, followed by the path or the command once that has arrived.
    pub title: String,
    /// The number of line breaks in the arguments so far.
    pub lines: usize,
    pub bytes: usize,
}

/// What a finished run took.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RunTotals {
    /// The time from the run's start to its end. It includes the waits for approvals.
    pub duration_ms: u64,
    /// The number of tool calls, without those of sub-agents.
    pub calls: u32,
    /// The known cost in US dollars, including that of sub-agents. Absent if the run was free or no price is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RunSummary {
    pub run: RunId,
    /// Absent if the run has not ended, or if it was copied from another conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<RunTotals>,
    /// What undoing the run would take back.
    pub changes: ChangeSummary,
    /// The hunks that are pending now, including those of the conversation's other runs.
    pub pending: Vec<PendingHunks>,
    pub labels: SummaryLabels,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PendingHunks {
    /// The absolute path.
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub hunks: Vec<HunkId>,
}

/// The summary in words. A label is absent if it has nothing to say.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SummaryLabels {
    /// A label such as `2 files changed`.
    pub files: Option<String>,
    /// A label such as `3 hunks pending`.
    pub pending: Option<String>,
    /// A label such as `1 min 5 s`.
    pub time: Option<String>,
    /// A label such as `$0.42`.
    pub cost: Option<String>,
}

impl SummaryLabels {
    pub fn new(totals: Option<RunTotals>, changes: &ChangeSummary, pending: &[PendingHunks]) -> Self {
        let label = |count: usize, noun: &str, state: &str| {
            let plural = if count == 1 { "" } else { "s" };
            (count > 0).then(|| format!("{count} {noun}{plural} {state}"))
        };
        Self {
            files: label(changes.file_count, "file", "changed"),
            pending: label(pending.iter().map(|file| file.hunks.len()).sum(), "hunk", "pending"),
            time: totals.map(|totals| format_duration(totals.duration_ms)),
            cost: totals.and_then(|totals| totals.cost).map(crate::format_dollars),
        }
    }
}

impl Add for LineCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { added: self.added + other.added, removed: self.removed + other.removed }
    }
}

impl fmt::Display for LineCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{} -{}", self.added, self.removed)
    }
}

/// Writes a time as `0.4 s` or `1 min 5 s`.
pub fn format_duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        ..10 => format!("{seconds}.{} s", ms % 1000 / 100),
        10..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}
