//! Sessions, and the pages that list them and their entries.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Entry, EntryId, SessionId};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct NewSession {
    /// An absolute folder. The workspace is its git top level, or else `cwd`, or else the folder itself.
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// An editor's current folder, when `workspace` is that of a buffer.
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// `provider/model` or a preset's name. It outranks the settings files and `setup`.
    pub model: Option<String>,
    #[serde(default)]
    pub approval: ApprovalMode,
}

/// Fields that are absent stay as they are.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionUpdate {
    /// For later runs. The empty string goes back to the settings' model.
    pub model: Option<String>,
    /// For later calls, also of a run that is under way.
    pub approval: Option<ApprovalMode>,
    /// Up to 200 characters. No model replaces it.
    pub title: Option<String>,
}

/// What tools may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalMode {
    /// Read inside the workspace.
    #[default]
    Ask,
    /// Also edit inside it.
    Edits,
    /// Everything inside it but commands and removals.
    Auto,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Session {
    pub id: SessionId,
    pub kind: SessionKind,
    /// The canonical root.
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The start of the first prompt, until the user or `fast_model` gives a better one. Empty before that prompt.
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
    /// Shared by a workspace's explanations and questions. After two idle hours a fresh one succeeds it.
    Buddy,
    /// Made for one run that needs no history.
    Single,
    /// Made for a part of another run's work. It is listed only when this kind is asked for.
    Side,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    /// The copy ends with this entry's run. By default it has the whole current branch.
    pub at: Option<EntryId>,
}

/// Makes another branch the current one. Files stay as they are.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum MoveHead {
    /// The `head` of a branch.
    To(EntryId),
    /// A run of the current branch. The next prompt takes its place, on a new branch.
    Before(crate::RunId),
}

/// One way that a conversation went.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Branch {
    pub head: EntryId,
    /// Its last prompt.
    pub prompt: String,
    pub current: bool,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Branches {
    /// Oldest first.
    pub items: Vec<Branch>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FileMatches {
    /// Relative to the workspace, the best first.
    pub items: Vec<String>,
}

/// Sessions, the most recently used first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SessionPage {
    pub items: Vec<Session>,
    /// Pass it as `before` for the next page. Absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// The latest entries of the session's current branch, oldest first.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct EntryPage {
    pub items: Vec<Entry>,
    /// Pass it as `before` for older entries. Absent once the first is reached.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<EntryId>,
    /// Pass it as `after` to the events route to get all that follows the newest entry, the text in flight included.
    pub cursor: String,
    /// The runs that are not finished as of `cursor`, oldest first. Only the first can be under way.
    pub runs: Vec<crate::OpenRun>,
}
