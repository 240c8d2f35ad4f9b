//! Entries: the nodes of a session's append-only tree. They are stored exactly as they are served.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Block, EntryId, ErrorCode, Media, RunId, ToolCall, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub id: EntryId,
    /// Absent for the first entry of a session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<EntryId>,
    pub run: RunId,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub body: EntryBody,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EntryBody {
    User(UserMessage),
    Assistant(AssistantMessage),
    Tool(ToolResult),
    Notice(Notice),
    Compaction(Compaction),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct UserMessage {
    pub content: Vec<Block>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AssistantMessage {
    /// Its text blocks, joined, are exactly the `text.delta` events of this entry, joined. Likewise its reasoning.
    pub content: Vec<Block>,
    /// `provider/model`.
    pub model: String,
    pub stop: Stop,
    /// Absent when the provider reported none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// In US dollars. Absent when the price is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl AssistantMessage {
    pub fn text(&self) -> String {
        self.content
            .iter()
            .filter_map(|block| if let Block::Text { text, .. } = block { Some(&**text) } else { None })
            .collect()
    }

    pub fn reasoning(&self) -> String {
        self.content
            .iter()
            .filter_map(|block| if let Block::Reasoning { text, .. } = block { Some(&**text) } else { None })
            .collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| if let Block::ToolCall(call) = block { Some(call) } else { None })
    }
}

/// Why a model's message ends where it does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model ended its turn, with or without tool calls.
    Finished,
    /// It reached the output limit.
    Length,
    /// A cancel, a failure or a crash ended it. It holds no tool call.
    Cut,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub call: String,
    pub name: String,
    /// The call in one line, such as `read src/main.rs`.
    pub title: String,
    pub status: ToolStatus,
    /// What the model is told.
    pub text: String,
    /// Images that it gave besides.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    pub duration_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Failed,
    /// The policy or the user said no, and nothing ran.
    Denied,
    /// The run ended before the call did.
    Cancelled,
}

/// Something that the user should know and that the model is not told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Notice {
    pub level: Level,
    pub text: String,
    /// Set when the notice is the error that ended a run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<ErrorCode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// From here on, requests carry less of what came before. The session keeps all of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Compaction {
    /// The entries before this one are left out. It may be the compaction itself.
    pub first_kept: EntryId,
    /// What the model reads in their place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Of the entries that are kept, tool results before this one give way to placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Pruned>,
    /// What the user is told.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub before: EntryId,
    /// Tools whose results stay.
    pub except: Vec<String>,
    /// The calls' arguments go too.
    pub arguments: bool,
}
