//! Formats entries as plain text, so that a model can summarise them.

use std::sync::Arc;

use serde_json::json;
use vantage_protocol::{Block, Entry, EntryBody};

/// A tool call, a result or an attachment is cut to this size. The user's and the model's messages are not cut.
const EXCERPT_BYTES: usize = 4000;

pub fn transcript(entries: &[Arc<Entry>]) -> String {
    let mut parts = Vec::new();
    for entry in entries {
        match &entry.body {
            EntryBody::User(message) => parts.extend(message.content.iter().filter_map(|block| part("User", block))),
            EntryBody::Assistant(message) => {
                parts.extend(message.content.iter().filter_map(|block| part("Assistant", block)))
            }
            EntryBody::Tool(result) => {
                parts.push(format!("[Result of {}]\n{}", result.name, excerpt(&result.text, EXCERPT_BYTES)))
            }
            EntryBody::Notice(_) | EntryBody::Compaction(_) => {}
        }
    }
    parts.join("\n")
}

fn part(speaker: &str, block: &Block) -> Option<String> {
    Some(match block {
        Block::Text { text, .. } => format!("[{speaker}]\n{text}"),
        Block::Context { text, .. } => format!("[Context]\n{}", excerpt(text, EXCERPT_BYTES)),
        Block::Media(media) => format!("[Attached: {}]", media.name),
        Block::ToolCall(call) => {
            format!("[Call of {}] {}", call.name, excerpt(&json!(call.arguments).to_string(), EXCERPT_BYTES))
        }
        Block::Reasoning { .. } => return None,
    })
}

/// Shortens `text` to its start and its end. The end is kept because a command prints its outcome last.
pub fn excerpt(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - bytes / 2);
    format!("{}\n[…]\n{}", &text[..head], &text[tail..])
}
