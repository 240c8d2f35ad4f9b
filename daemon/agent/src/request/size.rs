//! Estimates the size of requests. Sizes are in bytes, with a cautious ratio to tokens, since no tokenizer fits every
//! model.

use std::sync::Arc;

use serde_json::Value;
use vantage_protocol::{Block, Entry, EntryBody};

const BYTES_PER_TOKEN: f64 = 3.5;
/// The bytes that a message's role and separators take.
const MESSAGE_OVERHEAD: usize = 24;
/// The bytes that the id and the wrapper of a tool call or a result take.
const CALL_OVERHEAD: usize = 56;
/// Each attachment counts as this many bytes, since its cost has little to do with its file size.
const MEDIA_BYTES: usize = 5000;

pub fn tokens(bytes: usize) -> u64 {
    (bytes as f64 / BYTES_PER_TOKEN) as u64
}

pub fn bytes(tokens: u64) -> usize {
    (tokens as f64 * BYTES_PER_TOKEN) as usize
}

pub fn share(bytes: usize, share: f64) -> usize {
    (bytes as f64 * share) as usize
}

pub fn of_entries(entries: &[Arc<Entry>]) -> usize {
    entries.iter().map(|entry| of_entry(entry)).sum()
}

pub fn of_entry(entry: &Entry) -> usize {
    match &entry.body {
        EntryBody::User(message) => of_blocks(&message.content),
        EntryBody::Assistant(message) => of_blocks(&message.content),
        EntryBody::Tool(result) => CALL_OVERHEAD + result.text.len() + result.media.len() * MEDIA_BYTES,
        EntryBody::Notice(_) | EntryBody::Compaction(_) => 0,
    }
}

pub fn of_blocks(blocks: &[Block]) -> usize {
    let argument =
        |(key, value): (&String, &Value)| key.len() + value.as_str().map_or_else(|| value.to_string().len(), str::len);
    let one = |block: &Block| match block {
        Block::Text { text, .. } | Block::Context { text, .. } | Block::Reasoning { text, .. } => text.len(),
        Block::Media(_) => MEDIA_BYTES,
        Block::ToolCall(call) => CALL_OVERHEAD + call.name.len() + call.arguments.iter().map(argument).sum::<usize>(),
    };
    MESSAGE_OVERHEAD + blocks.iter().map(one).sum::<usize>()
}
