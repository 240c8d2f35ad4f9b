//! Prompt history, references and skills.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

/// A prompt as it was typed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PastPrompt {
    /// What it was for, such as `question` or `composition`.
    pub kind: String,
    pub text: String,
    /// Seconds since the Unix epoch.
    pub timestamp: i64,
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The file that the user was in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// False for a draft that was abandoned.
    pub submitted: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPrompt {
    pub kind: String,
    pub text: String,
    pub path: Option<String>,
    /// It was abandoned rather than sent.
    #[serde(default)]
    pub draft: bool,
    /// The client's standing settings.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptRecorded {
    /// False if history is off, or the text is blank or over `history.max_entry_bytes`.
    pub recorded: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptHistory {
    pub enabled: bool,
    /// Newest first.
    pub items: Vec<PastPrompt>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryCleared {
    pub removed: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportHistory {
    /// An absolute path. By default `history.path`, or else `vantage/prompt-history.ndjson` in `editor_state`.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// Neovim's `stdpath("state")`.
    #[schema(value_type = Option<String>)]
    pub editor_state: Option<PathBuf>,
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryImported {
    /// How many of the file's prompts are in the history now.
    pub imported: u64,
    /// Repeats, and those past `history.limit` or `history.max_entry_bytes`.
    pub left_out: u64,
    /// Lines that hold no prompt.
    pub unreadable: u64,
    /// All of that in words, with what is wrong with the first such lines.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// Its `SKILL.md`.
    #[schema(value_type = String)]
    pub path: PathBuf,
}

/// By name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkillList {
    pub items: Vec<Skill>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptText {
    pub text: String,
}
