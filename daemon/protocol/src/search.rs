//! Searching, exporting and importing conversations.

use std::num::NonZeroU32;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{Entry, EntryId, Env, Session};

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewSearch {
    /// Words that one message or title has all of, in any case. No character has a special meaning.
    pub q: String,
    /// Only in the workspace that this absolute folder is in.
    #[schema(value_type = Option<String>)]
    pub workspace: Option<PathBuf>,
    /// The workspace if that folder is outside git.
    #[schema(value_type = Option<String>)]
    pub cwd: Option<PathBuf>,
    /// The `next` of the page before.
    pub before: Option<String>,
    /// 20 by default. A page never has more than 1000.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub limit: Option<NonZeroU32>,
    /// The client's standing settings, as for a run.
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    /// For the embedding model's key. Without it, the daemon's own environment serves.
    pub env: Option<Env>,
}

/// A session that a search found.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SearchHit {
    #[serde(flatten)]
    pub session: Session,
    /// What matched. It may be on another branch, or a sub-agent's. Absent if the title did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub entry: Option<EntryId>,
    /// One line from there.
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

/// Each session comes once, on all the pages together.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SearchPage {
    pub items: Vec<SearchHit>,
    /// Pass it as `before` for the next page. Absent on the last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
    /// Why the search by meaning is missing or partial. That by text is whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

/// A conversation's current branch, as a document.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Export {
    /// 1.
    pub version: u32,
    #[serde(default)]
    pub title: String,
    /// An import does not read it.
    #[serde(default)]
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    #[serde(default)]
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    /// A line for each prompt. An import does not read it.
    #[serde(default)]
    pub contents: Vec<Topic>,
    /// Oldest first.
    pub entries: Vec<Entry>,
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
    /// An absolute file or folder. By default the workspace's `.vantage/history/`.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// By default JSON for a path that ends in `.json`, and otherwise Markdown.
    pub format: Option<ExportFormat>,
    /// Without it, a file that exists is a `conflict`.
    pub overwrite: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Saved {
    #[schema(value_type = String)]
    pub path: PathBuf,
}
