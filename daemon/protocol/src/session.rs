//! Sessions, and the pages that list them and their entries.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Entry, EntryId, SessionId};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    /// An absolute folder. The workspace is the root of the folder's git repository. Outside a repository, it is `cwd`,
    /// or else the folder itself.
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The editor's current folder, when `workspace` is the folder of a buffer.
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// A `provider/model` or the name of a preset. It overrides the settings files and `setup`.
    pub model: Option<String>,
    #[serde(default)]
    pub approval: ApprovalMode,
    /// The session works in a new worktree, which is a private copy of the workspace as it is now.
    #[serde(default)]
    pub worktree: bool,
    /// With `worktree`: the client's own settings, as for a run.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub setup: serde_json::Map<String, serde_json::Value>,
    /// With `worktree`: the environment of the set-up command. If absent, the daemon's own environment is used.
    pub env: Option<crate::Env>,
}

/// Changes to a session. Absent fields stay unchanged.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionUpdate {
    /// The model for later runs. An empty string goes back to the model in the settings.
    pub model: Option<String>,
    /// The approval mode for later tool calls, including those of an active run.
    pub approval: Option<ApprovalMode>,
    /// A title of up to 200 characters. A generated title never replaces it.
    pub title: Option<String>,
}

/// What tools may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalMode {
    /// Tools may read inside the workspace.
    #[default]
    Ask,
    /// Tools may read and edit inside the workspace.
    Edits,
    /// Tools may do everything inside the workspace, except run commands and remove files.
    Auto,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: SessionId,
    pub kind: SessionKind,
    /// The workspace's canonical root.
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The start of the first prompt, until the user or `fast_model` sets a title. It is empty before the first prompt.
    pub title: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    pub approval: ApprovalMode,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SessionKind {
    Chat,
    /// The session that a workspace's explanations and questions share. A new one replaces it after two idle hours.
    Buddy,
    /// A session for one run that needs no history.
    Single,
    /// A session for a part of another run's work. It is listed only when this kind is requested.
    Side,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    /// The copy ends with this entry's run. By default, the whole current branch is copied.
    pub at: Option<EntryId>,
}

/// Makes another branch the current one. No files change.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum MoveHead {
    /// Switches to the branch with this `head`.
    To(EntryId),
    /// Moves to just before this run of the current branch. The next prompt then starts a new branch.
    Before(crate::RunId),
}

/// One branch of a conversation.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub head: EntryId,
    /// The branch's last prompt.
    pub prompt: String,
    pub current: bool,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// The branches, oldest first.
    pub items: Vec<Branch>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileMatches {
    /// The paths, relative to the workspace, best match first.
    pub items: Vec<String>,
    /// The definitions whose names have the letters, if `symbols` was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<crate::SymbolMatch>,
}

/// One page of sessions, most recently used first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionPage {
    pub items: Vec<Session>,
    /// Pass this as `before` to get the next page. Absent on the last page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The latest entries of the session's current branch, oldest first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EntryPage {
    pub items: Vec<Entry>,
    /// Pass this as `before` to get older entries. Absent if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<EntryId>,
    /// Pass this as `after` to the events route to get everything after the newest entry, including text that is still
    /// streaming.
    pub cursor: String,
    /// The runs that are unfinished at `cursor`, oldest first. Only the first can be active.
    pub runs: Vec<crate::OpenRun>,
}
