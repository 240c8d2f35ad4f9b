//! Prompt history, references and skills.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::Context;

/// A prompt as it was typed.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PastPrompt {
    /// What the prompt was used for, such as `question` or `composition`.
    pub kind: String,
    pub text: String,
    /// When the prompt was recorded, in seconds since the Unix epoch.
    pub timestamp: i64,
    #[schema(value_type = String)]
    pub workspace: PathBuf,
    /// The file that the user had open.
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
    /// The prompt was abandoned instead of sent.
    #[serde(default)]
    pub draft: bool,
    /// The client's own settings, as in `NewRun`.
    #[serde(default)]
    #[schema(value_type = Object)]
    pub setup: Map<String, Value>,
    /// The client's environment, so that its credentials are masked in the text. If absent, the daemon's own is used.
    pub env: Option<crate::Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptRecorded {
    /// False if history is off, or if the text is blank or larger than `history.max_entry_bytes`.
    pub recorded: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct PromptHistory {
    pub enabled: bool,
    /// The prompts, newest first.
    pub items: Vec<PastPrompt>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct HistoryCleared {
    pub removed: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ImportHistory {
    /// The absolute path of the file to import. The default is `history.path`, or else `vantage/prompt-history.ndjson`
    /// in `editor_state`.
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
    /// The number of the file's prompts that are now in the history.
    pub imported: u64,
    /// The number of prompts that were duplicates, or were over `history.limit` or `history.max_entry_bytes`.
    pub left_out: u64,
    /// The number of lines that held no valid prompt.
    pub unreadable: u64,
    /// A summary for the user, which also explains the first unreadable lines.
    pub summary: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Skill {
    pub name: String,
    pub description: String,
    /// The path of the skill's `SKILL.md`.
    #[schema(value_type = String)]
    pub path: PathBuf,
}

/// The skills, sorted by name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SkillList {
    pub items: Vec<Skill>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptText {
    pub text: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ExpandedPrompt {
    /// The prompt with its references listed below it. Unchanged if it has none.
    pub text: String,
    /// The files that the chat would attach to this prompt.
    pub attachments: Vec<MentionedFile>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MentionedFile {
    /// The mention as the prompt has it, such as `@a.lua lines 3-7`.
    pub mention: String,
    /// A short name for the user, such as `a.lua:3-7`.
    pub label: String,
    pub context: Context,
}
