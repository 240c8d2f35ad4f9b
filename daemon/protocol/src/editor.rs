//! What the daemon asks of an editor. A path is the editor's own name for a buffer, or else the file's real path.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
pub enum EditorCall {
    /// Asks for a path that the editor reported as modified. The result is a `BufferText`, or null if the buffer is
    /// gone or has been saved. An editor that has an id and has never sent `modified` is asked for each file that is read.
    BufferText {
        #[schema(value_type = String)]
        path: PathBuf,
    },
    /// Asks for a buffer, modified or not, in order to change it or to place its hunks. The result is a `BufferState`,
    /// or null if the file is not loaded.
    BufferState {
        #[schema(value_type = String)]
        path: PathBuf,
        /// The version of the last state that the daemon has. If it is also the last that the editor gave, the result
        /// may leave out the lines at either end that have not changed since.
        #[serde(skip_serializing_if = "Option::is_none")]
        since: Option<u64>,
    },
    /// Makes the splices, in their order and as one undo step, without saving. The result is true, or false if the
    /// buffer is no longer at `version`, and then nothing is changed.
    Splice {
        #[schema(value_type = String)]
        path: PathBuf,
        #[serde(flatten)]
        edit: BufferEdit,
    },
    /// The result is a list of `Diagnostic`, or null if no language server looks at the file. With `fresh`, the editor
    /// first waits a moment, a second at most, for the server to react to the last change.
    Diagnostics {
        #[schema(value_type = String)]
        path: PathBuf,
        fresh: bool,
    },
    /// The daemon has changed the disk, and buffers should follow. Unsaved text stays. The result is null.
    Follow(FileEvent),
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct BufferText {
    /// The buffer's lines, each followed by `\n`.
    pub text: String,
    /// Changes whenever the text does: Neovim's `changedtick`.
    pub version: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BufferState {
    pub version: u64,
    pub modified: bool,
    /// The lines between `head` and `tail`, each followed by `\n`.
    pub text: String,
    /// How many lines at the start are those of the state at `since`.
    #[serde(default)]
    pub head: usize,
    /// Likewise at the end.
    #[serde(default)]
    pub tail: usize,
    /// More lines belong between `text` and the tail. The daemon asks again, with this version as `since`.
    #[serde(default)]
    pub partial: bool,
    pub format: BufferFormat,
    /// Since the last state, the user has typed in it.
    #[serde(default)]
    pub typed: bool,
    /// Since the last state, something changed it in the course of saving it.
    #[serde(default)]
    pub formatted: bool,
}

/// How the editor would write the buffer, in Vim's terms.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct BufferFormat {
    /// `unix`, `dos` or `mac`.
    pub fileformat: String,
    /// Empty for UTF-8.
    pub fileencoding: String,
    pub bomb: bool,
    pub endofline: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct BufferEdit {
    pub version: u64,
    /// From the bottom up.
    pub splices: Vec<Splice>,
    /// The daemon has just written this very text to the file, which has this many bytes now. The buffer ends up
    /// unmodified, as after a reload, but its marks have moved with their lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saved: Option<usize>,
}

/// Lines `start..end`, from 0, become `lines`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Splice {
    pub start: usize,
    pub end: usize,
    pub lines: Vec<String>,
}

#[derive(Debug, Clone, Deserialize, ToSchema)]
pub struct Diagnostic {
    /// From 1.
    pub line: usize,
    /// `error` or `warning`.
    pub severity: String,
    pub message: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FileEvent {
    /// It was written, made or removed.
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
}
