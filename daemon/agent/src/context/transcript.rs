//! Entries as plain text, for a model that is to summarise them.

use std::sync::Arc;

use serde_json::json;
use vantage_protocol::{Block, Entry, EntryBody};

/// Of a call, a result or an attachment. What people and the model said goes whole.
const EXCERPT_BYTES: usize = 4000;

pub fn transcript(entries: &[Arc<Entry>]) -> String {
    let mut parts = Vec::new();
    for entry in entries {
        match &entry.body {
            EntryBody::User(message) => parts.extend(message.content.iter().filter_map(|block| part("User", block))),
            EntryBody::Assistant(said) => {
                parts.extend(said.content.iter().filter_map(|block| part("Assistant", block)))
            }
            EntryBody::Tool(result) => parts.push(format!("[Result of {}]\n{}", result.name, excerpt(&result.text))),
            EntryBody::Notice(_) | EntryBody::Compaction(_) => {}
        }
    }
    parts.join("\n")
}

fn part(speaker: &str, block: &Block) -> Option<String> {
    Some(match block {
        Block::Text { text, .. } => format!("[{speaker}]\n{text}"),
        Block::Context { text, .. } => format!("[Context]\n{}", excerpt(text)),
        Block::Media(media) => format!("[Attached: {}]", media.name),
        Block::ToolCall(call) => format!("[Call of {}] {}", call.name, excerpt(&json!(call.arguments).to_string())),
        Block::Reasoning { .. } => return None,
    })
}

/// Both ends, since a command's verdict comes last.
fn excerpt(text: &str) -> String {
    if text.len() <= EXCERPT_BYTES {
        return text.into();
    }
    let (head, tail) =
        (text.floor_char_boundary(EXCERPT_BYTES / 2), text.ceil_char_boundary(text.len() - EXCERPT_BYTES / 2));
    format!("{}\n[…]\n{}", &text[..head], &text[tail..])
}
