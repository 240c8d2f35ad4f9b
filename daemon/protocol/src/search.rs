//! Searching, exporting and importing conversations.

use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Entry, EntryId, Env, Session, Todo};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewSearch {
    /// The words to find. One message or title must contain all of them, in any letter case. No character has a special
    /// meaning.
    pub q: String,
    /// Limits the search to the workspace that contains this absolute folder.
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    /// The folder to use as the workspace if `workspace` is not in a git repository.
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// The `next` value of the previous page.
    pub before: Option<String>,
    /// The page size. The default is 20, and the maximum is 1000.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroU32>,
    /// The client's own settings, as in `NewRun`.
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    /// The client's environment, which holds the embedding model's key. If absent, the daemon's own environment is
    /// used.
    pub env: Option<Env>,
}

/// A session that a search found.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    #[serde(flatten)]
    pub session: Session,
    /// The entry that matched. It may be on another branch, or belong to a sub-agent. Absent if the title matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<EntryId>,
    /// One line of the matching text.
    pub excerpt: String,
    pub found_by: FoundBy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FoundBy {
    Text,
    Meaning,
    Both,
}

/// One page of search results. A session appears at most once across all pages.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SearchPage {
    pub items: Vec<SearchHit>,
    /// Pass this as `before` to get the next page. Absent on the last page.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Why the search is incomplete: the index is still being built, or the search by meaning is missing or incomplete.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A conversation as a document.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Export {
    /// The version of the format, which is 1.
    pub version: u32,
    #[serde(default)]
    pub title: String,
    /// The conversation's workspace. An import ignores this field.
    #[serde(default)]
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    #[serde(default)]
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// A table of contents, with one line for each prompt. An import ignores this field.
    #[serde(default)]
    pub contents: Vec<Topic>,
    /// The entries of the current branch, oldest first.
    pub entries: Vec<Entry>,
    /// The todos of the current branch.
    #[serde(default)]
    pub todos: Vec<Todo>,
    /// The other branches, oldest first.
    #[serde(default)]
    pub branches: Vec<ExportedBranch>,
    /// The calls that changed files, on all branches. An import ignores this field, and changes no file.
    #[serde(default)]
    pub edits: Vec<ExportedEdit>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedBranch {
    /// The entries that no earlier part of the export has, oldest first. The `parent` of the first entry is where the
    /// branch starts.
    pub entries: Vec<Entry>,
    #[serde(default)]
    pub todos: Vec<Todo>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExportedEdit {
    /// The entry that holds the call's result.
    pub entry: EntryId,
    /// A one-line description of the call, such as `edit src/main.rs`.
    pub title: String,
    /// The lines that the model asked to remove and to add, each after a `-` or a `+`. It is empty for a call that only
    /// moves or removes a file.
    pub diff: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Topic {
    pub entry: EntryId,
    pub title: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[serde(alias = "md")]
    Markdown,
    #[default]
    Json,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Save {
    /// The absolute path of a file or folder. The default is the workspace's `.vantage/history/`.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// The default is JSON for a path that ends in `.json`, and Markdown otherwise.
    pub format: Option<ExportFormat>,
    /// Replaces an existing file. If false, an existing file causes a `conflict` error.
    pub overwrite: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Saved {
    #[schema(value_type = String)]
    pub path: PathBuf,
}
