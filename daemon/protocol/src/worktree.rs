//! Worktrees: private copies of a workspace, in each of which one conversation works.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{DiffTour, Env, LineCounts, NewRun, RunAccepted, RunId, RunStatus, SessionId};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Worktree {
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// The workspace that the worktree is a copy of, and that its changes are applied to.
    #[schema(value_type = String)]
    pub origin: PathBuf,
    pub state: WorktreeState,
    /// The number of files with changes that are not applied yet.
    pub files: usize,
    /// The lines of those changes.
    pub lines: LineCounts,
    /// The worktree has not changed since it was committed to a branch.
    pub committed: bool,
    /// Present if the worktree is one of several attempts at a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<Attempt>,
    /// In the answer to a restore, says what could not be restored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WorktreeState {
    Present,
    /// Vantage has removed the folder, and keeps its work.
    Removed,
    /// Someone else has deleted the folder. Vantage has its files as of the end of its last run.
    Missing,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Apply {
    /// Applies all changes since the worktree was made, including those that were applied before and then rejected.
    pub all: bool,
    /// Removes the worktree afterwards. If it is one of several attempts, the others are discarded too.
    pub remove: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Applied {
    /// The id under which undo knows the change. Absent if there was nothing to apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
    /// The workspace that got the changes.
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The absolute paths of the files that have changed.
    pub files: Vec<String>,
    /// What the user should know, such as which ignored files stayed in the worktree.
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HandedBack {
    /// The files that are in conflict, relative to the worktree.
    pub conflicts: Vec<String>,
    /// The run that resolves them. Absent if there is no conflict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunAccepted>,
}

/// The changes of a worktree.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorktreeDiff {
    /// The repository with the old and the new files. Use it as the workspace of `POST /v1/comparison/file`.
    #[schema(value_type = String)]
    pub repository: PathBuf,
    /// A stop at each block of changed lines.
    #[serde(flatten)]
    pub tour: DiffTour,
    /// The changes as a patch. Bytes that are not UTF-8 are replaced.
    pub patch: String,
    /// The changed files, relative to the worktree.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCommit {
    /// The name of the new branch.
    pub branch: String,
    /// The default is the conversation's title.
    pub message: Option<String>,
    /// The client's environment, by which git finds the user's name.
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Committed {
    pub branch: String,
    /// The new commits, oldest first. If the work changes files that had uncommitted changes, the first has those.
    pub commits: Vec<String>,
}

/// One prompt that runs in several worktrees.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBestOf {
    /// The number of attempts, from 1 to 16.
    pub count: usize,
    /// The attempts take these models in turn. By default, all use the model of the settings.
    #[serde(default)]
    pub models: Vec<String>,
    /// A shell command that judges each attempt by its exit code. It runs in the sandbox.
    pub check: Option<String>,
    /// The approval mode is `edits` unless `run.approval` says otherwise. `spending.per_run` caps all attempts together.
    pub run: NewRun,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BestOf {
    pub id: String,
    /// Every attempt and every check has ended.
    pub finished: bool,
    /// The best comes first: by the check, then by the size of the change, and then by cost and time.
    pub attempts: Vec<RankedAttempt>,
    /// The attempts as lines of a table, in the same order, after a line of headings.
    pub table: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct RankedAttempt {
    pub session: SessionId,
    #[serde(flatten)]
    pub attempt: Attempt,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    /// The id that the attempts at one prompt share.
    pub group: String,
    /// The attempt's number in its group, from 1.
    pub number: usize,
    pub model: String,
    /// How the run ended. Absent until the run and its check have ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<RunStatus>,
    /// Whether the check exited with 0. Absent if no check has run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    /// Why the run failed, or why the check could not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The number of changed files.
    pub files: usize,
    pub lines: LineCounts,
    /// The time of the run, without its check.
    pub duration_ms: u64,
    /// The known cost in US dollars.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}
