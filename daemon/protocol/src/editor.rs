//! The calls that the daemon makes to an editor about its buffers. A path is the editor's own name for the buffer, or
//! else the file's real path.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum EditorCall {
    /// Asks for the text of a buffer that the editor reported as modified. The result is a `BufferText`, or null if the
    /// buffer was closed or saved. If an editor has an id but has never sent `modified`, it is asked about every file
    /// that is read.
    BufferText {
        #[schema(value_type = String)]
        path: PathBuf,
    },
    /// Asks for the state of a buffer, modified or not, in order to change it or to position its hunks. The result is a
    /// `BufferState`, or null if the file is not loaded.
    BufferState {
        #[schema(value_type = String)]
        path: PathBuf,
        /// The version of the last state that the daemon has. If that is also the last state that the editor sent, the
        /// result may omit the unchanged lines at the start and the end.
        #[serde(skip_serializing_if = "Option::is_none")]
        since: Option<u64>,
    },
    /// Applies the splices in order, as one undo step, without saving. The result is true on success. If the buffer is
    /// no longer at `version`, nothing changes and the result is false.
    Splice {
        #[schema(value_type = String)]
        path: PathBuf,
        #[serde(flatten)]
        edit: BufferEdit,
        /// The time, in milliseconds since the Unix epoch, after which the daemon stops waiting. If the editor cannot
        /// finish by then, it must leave the buffer unchanged and reply with an error.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        deadline: Option<i64>,
    },
    /// Asks for a file's diagnostics. The result is a list of `Diagnostic`, or null if no language server is attached
    /// to the file. With `fresh`, the editor first waits briefly for the server to process the last change.
    Diagnostics {
        #[schema(value_type = String)]
        path: PathBuf,
        fresh: bool,
        /// If the file is not loaded, the editor loads it for this call, and waits up to 20 seconds for its server.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        load: bool,
    },
    /// Tells the editor that the daemon changed a file on disk, so that it can update its buffers. Unsaved text is
    /// kept. The result is null.
    Follow(FileEvent),
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct BufferText {
    /// The buffer's lines, each followed by `\n`.
    pub text: String,
    /// A number that changes whenever the text changes. In Neovim, this is `changedtick`.
    pub version: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BufferState {
    pub version: u64,
    pub modified: bool,
    /// The lines between `head` and `tail`, each followed by `\n`.
    pub text: String,
    /// The number of lines at the start that are unchanged from the state at `since`.
    #[serde(default)]
    pub head: usize,
    /// The number of lines at the end that are unchanged from the state at `since`.
    #[serde(default)]
    pub tail: usize,
    /// More lines follow `text`, before the unchanged tail. The daemon asks again, with this version as `since`.
    #[serde(default)]
    pub partial: bool,
    pub format: BufferFormat,
    /// The user has edited the buffer by hand since the last state. This is false if a plugin has changed it too,
    /// except during a save.
    #[serde(default)]
    pub typed: bool,
    /// Something has changed the buffer while saving it, since the last state. This is false if a plugin has also
    /// changed it at another time.
    #[serde(default)]
    pub formatted: bool,
}

/// How the editor would write the buffer to disk. The fields are Vim's options.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BufferFormat {
    /// The line endings: `unix`, `dos` or `mac`.
    pub fileformat: String,
    /// The encoding. It is empty for UTF-8.
    pub fileencoding: String,
    pub bomb: bool,
    pub endofline: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BufferEdit {
    pub version: u64,
    /// The splices, ordered from the bottom of the buffer to the top.
    pub splices: Vec<Splice>,
    /// The file's size in bytes, if the daemon has just written the resulting text to the file. The buffer then ends up
    /// unmodified, as after a reload, but its marks move with their lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<usize>,
}

/// Replaces lines `start..end`, counted from 0, with `lines`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Splice {
    pub start: usize,
    pub end: usize,
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct Diagnostic {
    /// The line number, from 1.
    pub line: usize,
    /// Either `error` or `warning`.
    pub severity: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileEvent {
    /// The file was written, created or removed.
    Changed {
        #[schema(value_type = String)]
        path: PathBuf,
    },
    Renamed {
        #[schema(value_type = String)]
        from: PathBuf,
        #[schema(value_type = String)]
        to: PathBuf,
    },
    /// All these files were written, created or removed. This replaces `changed` when a command changes over 50 files.
    ManyChanged {
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
}
