//! Changes that wait for review, and undo.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Approval, EntryId, HunkId, Problem, RunId, SessionId};

/// Lines that a model wrote and that the user has neither accepted nor rejected.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub id: HunkId,
    pub session: SessionId,
    /// The hunk's first line, from 1. For a deletion, this is the following line, which may be one past the last.
    pub line: usize,
    /// The number of lines that the hunk has now.
    pub count: usize,
    /// The start of the hunk's first non-blank line. If it has none, the start of the first non-blank line that it
    /// replaced.
    pub summary: String,
    /// The lines that the hunk replaced.
    pub old: Vec<String>,
    /// The lines that the hunk has now.
    #[serde(default)]
    pub new: Vec<String>,
    /// The words that were removed from `old`.
    pub removed: Vec<Span>,
    /// The words that are new in the hunk's lines.
    pub added: Vec<Span>,
    /// The change was seen during a background job or an outside agent's turn, so anyone may have made it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub author_unknown: bool,
    /// Another program has changed the words of these lines. The hunk can be accepted, but not rejected.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub mixed: bool,
    /// The change has no lines: it is to a binary file, a link, an empty file or a file's mode. `summary` describes it,
    /// `line` is 1 and `count` is 0.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_file: bool,
}

/// Bytes `start..end` of one line of a hunk. All three fields count from 0.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub line: usize,
    pub start: usize,
    pub end: usize,
}

/// A file's hunks. They refer to the requesting editor's buffer if it has one, and otherwise to the file on disk.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FileChanges {
    /// The path, with symbolic links resolved.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// The same number as in the `changes.changed` event. Absent when neither the file nor any buffer of it has a hunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    /// The version of the buffer that the line numbers refer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    pub hunks: Vec<Hunk>,
    /// The number of other hunks that existed only in the unsaved buffer of an editor that has disconnected. They can
    /// be restored or discarded.
    pub offered: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeList {
    pub items: Vec<FileChanges>,
    /// The title of each conversation that has made one of the hunks, by its `session`.
    #[serde(default, skip_serializing_if = "std::collections::BTreeMap::is_empty")]
    pub conversations: std::collections::BTreeMap<String, String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    /// The absolute path of the file.
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub action: Resolution,
    /// The hunks to `accept` or `reject`. If absent, the action applies to all of the file's hunks.
    pub hunks: Option<Vec<HunkId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Accept,
    Reject,
    /// Takes back the file's last `reject`. Its hunks are then pending again.
    Unreject,
    /// Applies the hunks counted in `offered` again.
    Restore,
    /// Forgets the hunks counted in `offered`.
    Discard,
}

/// Chooses hunks across the files of a workspace. With neither `paths` nor `hunks`, it chooses all of them.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HunkSelection {
    /// Files or folders, absolute or relative to the workspace.
    #[schema(value_type = Vec<String>)]
    pub paths: Vec<PathBuf>,
    /// The ids of hunks, or unique prefixes of them.
    pub hunks: Vec<String>,
    /// Whether to reject the hunks whose author is unknown. If not, such a hunk is rejected only if the request names
    /// the hunk or its file.
    pub author_unknown: bool,
}

/// What was done with a selection of hunks. Each file changes whole or not at all.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ResolvedFiles {
    pub items: Vec<ResolvedFile>,
    /// Why each of the other files was not changed.
    pub errors: Vec<Problem>,
    /// The files with hunks that stay pending, because their author is unknown.
    #[schema(value_type = Vec<String>)]
    pub author_unknown: Vec<PathBuf>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ResolvedFile {
    /// The absolute path.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// The number of hunks that were accepted, rejected or made pending again.
    pub hunks: usize,
}

/// What to undo. If neither field is set, the last run is undone.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Undoes this run and all later runs.
    pub run: Option<RunId>,
    /// Undoes only the files of `run` if later runs follow it. Those runs and the conversation stay as they are.
    pub only: bool,
    /// Undoes everything after this message. If the message is an answer, the rest of its run is kept.
    pub after: Option<EntryId>,
    /// Also reverts the changes whose author is unknown.
    pub author_unknown: bool,
}

/// What an undo or a redo did.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Rewound {
    #[schema(value_type = Vec<String>)]
    pub files: Vec<PathBuf>,
    /// The oldest prompt that was undone, so that the user can edit it and send it again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The commands whose effects were not undone, or not all of them. These are commands that changed no file in the
    /// workspace, that moved it to another commit, or that changed a file of which there is no copy.
    pub not_reverted: Vec<String>,
    /// The commands of the background jobs that the undone runs had started, and that the undo has stopped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stopped_jobs: Vec<String>,
    /// The files whose changes stay, because their author is unknown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub author_unknown: Vec<PathBuf>,
}

/// What an undo or a redo did in a workspace, and the conversation that it belongs to.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceRewound {
    pub session: SessionId,
    #[serde(flatten)]
    pub rewound: Rewound,
}

/// Events about what needs the user's attention, across all sessions. Each event holds the complete current state, and
/// each type is sent once when the stream opens.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum Activity {
    #[serde(rename = "approvals.changed")]
    Approvals { items: Vec<Approval> },
    #[serde(rename = "changes.changed")]
    Changes { files: Vec<ChangedFile> },
}

/// A file that has hunks, on disk or in an editor's buffer. They may be dormant, and are then not listed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// A number that changes whenever the file's hunks may have changed. Do not compare it across connections.
    pub serial: u64,
}
