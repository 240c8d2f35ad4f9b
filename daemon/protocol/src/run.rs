//! Asking for a run, and what one gives.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{ApprovalMode, ClientTool, CommandArgs, Location, Problem, RunId, SessionId};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct NewRun {
    /// Only `explain` works without one.
    pub prompt: String,
    /// `chat` (the default), `explain`, `question`, `edit`, `insert`, `rewrite`, `annotate`, `search`, `walkthrough`,
    /// `diff_tour`, `review`, `plan`, `cmd` or `compact`.
    pub command: Option<String>,
    pub args: CommandArgs,
    pub context: Vec<Context>,
    pub attachments: Vec<Attachment>,
    /// The client's standing settings, in the shape of `config.toml`, which they outrank.
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    /// Settings for this run alone. They outrank all others.
    #[schema(value_type = Object)]
    pub settings: Map<String, Value>,
    /// Without it, the daemon's own environment serves.
    pub env: Option<Env>,
    /// For this run, in place of the session's.
    pub approval: Option<ApprovalMode>,
    /// If the session is busy, the run under way ends as `cancelled` at its next step, and this one takes over.
    pub steer: bool,
    /// For `chat`. They need a WebSocket.
    pub tools: Vec<ClientTool>,
    /// Repeating one gives the same run instead of a second.
    pub request_id: Option<String>,
}

/// Something for the model to look at along with the prompt.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case", deny_unknown_fields)]
pub enum Context {
    /// Any text, such as what was piped to `vantage ask`.
    Text { label: Option<String>, text: String },
    /// Code that the user points at. The model gets those lines and some around them. A secret file is refused.
    Code {
        /// Absolute, or relative to the workspace. Absent for a buffer with no name.
        #[schema(value_type = Option<String>)]
        path: Option<PathBuf>,
        language: Option<String>,
        /// The whole file as the user sees it. Without it, the daemon reads `path`, which must be in the workspace.
        text: Option<String>,
        /// The whole file if absent.
        range: Option<LineRange>,
        /// Says that nothing is selected: `range` is the cursor's line, and this many of its bytes precede the cursor.
        cursor: Option<usize>,
    },
    /// The workspace's changes since its last commit.
    Diff {},
    /// Places with a remark each, such as diagnostics. Those in files that may not be read are left out.
    Locations { label: String, items: Vec<Location> },
    /// Names the file that the user has open, and sends none of it.
    Focus {
        #[schema(value_type = String)]
        path: PathBuf,
        line: Option<usize>,
    },
}

/// An image or a PDF of at most 20 MiB, known by its content. Give `path` or `data`.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Attachment {
    /// Absolute, or relative to the workspace. A text file is taken as context.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// In base64.
    pub data: Option<String>,
    /// For `data`: what the transcript calls it.
    pub name: Option<String>,
}

/// Counted from 1, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LineRange {
    pub start: usize,
    pub end: usize,
}

/// A client's environment variables. They hold keys, so they stay in memory and print as nothing.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Env(pub BTreeMap<String, String>);

impl Env {
    /// This process's variables, less any that are not Unicode.
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self(std::env::vars_os().filter_map(text).collect())
    }

    /// A variable that is set and not blank.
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
    /// Pass it as `after` to the session's events to get this run's from the first. Those of other runs may come too.
    pub cursor: String,
}

/// What a run would send first. Nothing is stored, and no model is called.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    pub model: String,
    /// The body of the request, as the provider would get it.
    #[schema(value_type = Object)]
    pub request: Value,
    /// An estimate for all of it.
    pub tokens: u64,
    /// What goes with the prompt.
    pub attached: Vec<Attached>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Attached {
    pub label: String,
    /// An estimate.
    pub tokens: u64,
}

/// A run that is queued or under way.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct OpenRun {
    pub id: RunId,
    pub prompt: String,
    pub started: bool,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cancel {
    /// Only this run. Without it, the one under way and all that are queued.
    pub run: Option<RunId>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Cancelled {
    /// The runs that were told to stop. Each still ends with its `run.finished`.
    pub runs: Vec<RunId>,
}

/// Asks what a run with these settings would use, without calling a model.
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
    /// The canonical root of the workspace that was asked about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    #[schema(value_type = String)]
    pub config_file: PathBuf,
    #[schema(value_type = String)]
    pub log_folder: PathBuf,
    /// `provider/model`, if a run could start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// If `shell.sandbox` is on and cannot work: why commands ask instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox_obstacle: Option<String>,
    /// Why no run could start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<Problem>,
}
