//! The requests that start, preview and cancel runs, and their responses.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    Approval, ApprovalMode, ClientTool, CommandArgs, Location, Problem, RunId, RunResult, RunStatus, RunTotals,
    SessionId,
};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NewRun {
    /// The user's prompt. Every command except `explain` requires one.
    pub prompt: String,
    /// `chat` (the default), `explain`, `question`, `edit`, `insert`, `rewrite`, `annotate`, `search`, `walkthrough`,
    /// `diff_tour`, `review`, `plan`, `shell`, `check`, `cmd` or `compact`.
    pub command: Option<String>,
    pub args: CommandArgs,
    pub context: Vec<Context>,
    pub attachments: Vec<Attachment>,
    /// The client's own settings, with the same structure as `config.toml`. They override that file.
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    /// Settings for this run only. They override all other settings.
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    /// The client's environment. If absent, the daemon's own environment is used.
    pub env: Option<Env>,
    /// Overrides the session's approval mode for this run.
    pub approval: Option<ApprovalMode>,
    /// If the session is busy, the active run ends as `cancelled` at its next step, and this run takes over.
    pub steer: bool,
    /// Tools that the client's editor runs. They work only with `chat`, and only over a WebSocket.
    pub tools: Vec<ClientTool>,
    /// An idempotency key. Repeating it returns the same run instead of starting another.
    pub request_id: Option<String>,
}

/// Extra material that is sent to the model with the prompt.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Context {
    /// Any text, such as what was piped to `vantage ask`.
    Text { label: Option<String>, text: String },
    /// The code that the user selected. The model gets those lines and some lines around them. A secret file is
    /// refused.
    Code {
        /// The path, absolute or relative to the workspace. Absent for a buffer with no name.
        #[schema(value_type = Option<String>)]
        path: Option<PathBuf>,
        language: Option<String>,
        /// The whole file as the user sees it. If absent, the daemon reads `path`, which must be in the workspace.
        text: Option<String>,
        /// The selected lines. If absent, the whole file is selected.
        range: Option<LineRange>,
        /// Set when nothing is selected. `range` is then the cursor's line, and this is the cursor's byte offset in
        /// that line.
        cursor: Option<usize>,
        /// The version that `text` is of, if that is not the working tree.
        version: Option<crate::ThreadVersion>,
    },
    /// The workspace's changes since its last commit.
    Diff {},
    /// Locations with a note each, such as diagnostics. Locations in files that may not be read are left out.
    Locations { label: String, items: Vec<Location> },
    /// Names the file that the user has open, without sending its text.
    Focus {
        #[schema(value_type = String)]
        path: PathBuf,
        line: Option<usize>,
    },
}

/// An image or a PDF of at most 20 MiB. Its type is detected from its content. Give either `path` or `data`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attachment {
    /// The path, absolute or relative to the workspace. A text file is added as context.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// The content, in base64.
    pub data: Option<String>,
    /// The name to show in the transcript when `data` is given.
    pub name: Option<String>,
}

/// A range of lines. Lines count from 1, and both ends are included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LineRange {
    pub start: usize,
    pub end: usize,
}

/// A client's environment variables. They can hold API keys, so they are never stored or logged.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Env(pub BTreeMap<String, String>);

/// The daemon is started with this variable. It makes glibc give each large block of memory back to the system when the
/// block is freed. By default glibc keeps such blocks, which come to hundreds of megabytes after work on a large file.
pub const ALLOCATOR_SETTING: (&str, &str) = ("MALLOC_MMAP_THRESHOLD_", "131072");

impl Env {
    /// Returns this process's variables, except any that are not Unicode, and the one that is meant only for the daemon.
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(
            std::env::vars_os()
                .filter_map(text)
                .filter(|(name, value)| (&**name, &**value) != ALLOCATOR_SETTING)
                .collect(),
        )
    }

    /// Returns the variable's trimmed value, if it is set and not blank.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Env(..)")
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct RunAccepted {
    pub id: RunId,
    pub session: SessionId,
    /// Pass this as `after` to the session's events route to get all of this run's events. The stream may also include
    /// events of other runs.
    pub cursor: String,
}

/// A run as it is now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Run {
    pub id: RunId,
    pub session: SessionId,
    pub status: RunState,
    /// The result of a completed run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<RunResult>,
    /// Why the run has failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Problem>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub totals: Option<RunTotals>,
    /// The approval that the run waits for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
}

/// The state of an unfinished run, or the status with which a run has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Queued,
    Running,
    /// The run waits for the answer to an approval.
    Waiting,
    Completed,
    Cancelled,
    Failed,
    Interrupted,
}

impl From<RunStatus> for RunState {
    fn from(status: RunStatus) -> Self {
        match status {
            RunStatus::Completed => Self::Completed,
            RunStatus::Cancelled => Self::Cancelled,
            RunStatus::Failed => Self::Failed,
            RunStatus::Interrupted => Self::Interrupted,
        }
    }
}

/// The first request that a run would send. A preview stores nothing and calls no model.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub model: String,
    /// The body of the request, as the provider would get it.
    #[schema(value_type = Object)]
    pub request: Value,
    /// The estimated number of tokens in the whole request.
    pub tokens: u64,
    /// The items that are sent with the prompt.
    pub attached: Vec<Attached>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Attached {
    pub label: String,
    /// The estimated number of tokens.
    pub tokens: u64,
}

/// A run that is queued or active.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OpenRun {
    pub id: RunId,
    pub prompt: String,
    pub started: bool,
    /// The runs before this one stop at their next step, so that this run can take over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub steers: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cancel {
    /// The run to cancel. If absent, the active run and all queued runs are cancelled.
    pub run: Option<RunId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cancelled {
    /// The runs that were told to stop. Each still ends with its `run.finished`.
    pub runs: Vec<RunId>,
}

/// A request to check which model and files a run with these settings would use. No model is called.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    pub env: Option<Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Checked {
    /// The canonical root of the requested workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    #[schema(value_type = String)]
    pub config_file: PathBuf,
    #[schema(value_type = String)]
    pub log_folder: PathBuf,
    /// The `provider/model` that a run would use. Absent if no run can start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// Why the sandbox cannot work, unless `shell.sandbox` is off. Commands then ask for approval instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_obstacle: Option<String>,
    /// Why no run can start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}
