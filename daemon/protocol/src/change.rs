//! Changes that wait for review, and undo.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Approval, EntryId, HunkId, RunId, SessionId};

/// Lines that a model wrote and that the user has neither accepted nor rejected.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub id: HunkId,
    pub session: SessionId,
    /// Its first line, from 1. For a deletion, the line that now follows, which may be one past the last.
    pub line: usize,
    /// How many lines it has now.
    pub count: usize,
    /// The start of its first line that is not blank, or else of the first such line that it replaced.
    pub summary: String,
    /// The lines that it replaced.
    pub old: Vec<String>,
    /// The words of `old` that are gone.
    pub removed: Vec<Span>,
    /// The words of its lines that are new.
    pub added: Vec<Span>,
}

/// Bytes `start..end` of a hunk's line. All three count from 0.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Span {
    pub line: usize,
    pub start: usize,
    pub end: usize,
}

/// A file's hunks: in the asking editor's buffer if it has one, and otherwise on disk.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct FileChanges {
    /// With links followed.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// As in `changes.changed`. Absent once no text of the file has a hunk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<u64>,
    /// The version of the buffer that the lines refer to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    pub hunks: Vec<Hunk>,
    /// How many more were only in the unsaved text of an editor that has left. They can be restored or discarded.
    pub offered: usize,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangeList {
    pub items: Vec<FileChanges>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Resolve {
    /// Absolute.
    #[schema(value_type = String)]
    pub path: PathBuf,
    pub action: Resolution,
    /// For `accept` and `reject`. Without it, all of the file's.
    pub hunks: Option<Vec<HunkId>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Resolution {
    Accept,
    Reject,
    /// Applies the offered hunks again.
    Restore,
    /// Forgets the offered hunks.
    Discard,
}

/// With neither field, the last run is taken back.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Undo {
    /// Takes back this run and all later ones.
    pub run: Option<RunId>,
    /// Takes back all that follows this message. An answer keeps the rest of its run.
    pub after: Option<EntryId>,
}

/// What an undo or a redo did.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Rewound {
    #[schema(value_type = Vec<String>)]
    pub files: Vec<PathBuf>,
    /// The oldest prompt that was taken back, for the user to edit and send again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// Commands that ran, whose effects stay.
    pub not_reverted: Vec<String>,
}

/// What needs the user's attention, in any session. Each event is the whole truth about its subject, and each comes
/// once at the start.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum Activity {
    #[serde(rename = "approvals.changed")]
    Approvals { items: Vec<Approval> },
    #[serde(rename = "changes.changed")]
    Changes { files: Vec<ChangedFile> },
}

/// A file that has hunks, in at least one of its texts.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ChangedFile {
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// Differs whenever its hunks may. It means nothing across connections.
    pub serial: u64,
}
