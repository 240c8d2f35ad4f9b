//! Entries: the nodes of a session's append-only tree. They are stored exactly as they are served.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Block, ChangeSummary, EntryId, ErrorCode, Media, RunId, ToolCall, Usage};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Entry {
    pub id: EntryId,
    /// The previous entry. Absent for the first entry of a session.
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
    /// The message's blocks. Joined together, the text blocks equal this entry's `text.delta` events, and the reasoning
    /// blocks equal its `reasoning.delta` events.
    pub content: Vec<Block>,
    /// The model, as `provider/model`.
    pub model: String,
    pub stop: Stop,
    /// The tokens used. Absent if the provider did not report them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// The cost in US dollars. Absent if the price is unknown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl AssistantMessage {
    pub fn text(&self) -> String {
        self.text_parts().collect()
    }

    pub fn reasoning(&self) -> String {
        self.reasoning_parts().collect()
    }

    pub fn text_parts(&self) -> impl Iterator<Item = &str> {
        self.content.iter().filter_map(|block| if let Block::Text { text, .. } = block { Some(&**text) } else { None })
    }

    pub fn reasoning_parts(&self) -> impl Iterator<Item = &str> {
        self.content
            .iter()
            .filter_map(|block| if let Block::Reasoning { text, .. } = block { Some(&**text) } else { None })
    }

    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.content.iter().filter_map(|block| if let Block::ToolCall(call) = block { Some(call) } else { None })
    }
}

/// Why a model's message ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The model ended its turn, with or without tool calls.
    Finished,
    /// The message reached the output limit.
    Length,
    /// A cancellation, a failure or a crash ended the message. The message has no tool calls.
    Cut,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ToolResult {
    /// The id of the tool call that this result belongs to.
    pub call: String,
    pub name: String,
    /// A one-line description of the call, such as `read src/main.rs`.
    pub title: String,
    pub status: ToolStatus,
    /// The text that is sent to the model.
    pub text: String,
    /// Images that the tool returned along with the text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub media: Vec<Media>,
    pub duration_ms: u64,
    /// What the call changed in files, for the user. It is not sent to the model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Box<ChangeSummary>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    Ok,
    Failed,
    /// The policy or the user denied the call, and nothing ran.
    Denied,
    /// The run ended before the call finished.
    Cancelled,
}

/// A message for the user. It is not sent to the model.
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

/// Shortens the history that later requests send to the model. The session still stores the whole history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Compaction {
    /// Entries before this one are left out of requests. This can be the id of the compaction itself.
    pub first_kept: EntryId,
    /// The summary that the model gets instead of the entries that are left out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Which tool results of the kept entries are replaced with placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pruned: Option<Pruned>,
    /// The text that is shown to the user.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pruned {
    pub before: EntryId,
    /// The tools whose results are kept.
    pub except: Vec<String>,
    /// Whether the calls' arguments are removed too.
    pub arguments: bool,
}

impl ToolResult {
    /// The start of `text` if a hook has refused the call. The hook's reason follows.
    pub const HOOK_REFUSAL: &str = "A hook of the user's refused this call: ";
}
