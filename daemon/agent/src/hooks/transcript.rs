//! Writes the history in the form of Claude Code's transcripts, for hooks that read `transcript_path`.

use std::sync::Arc;

use serde_json::{Value, json};
use vantage_protocol::{Block, Entry, EntryBody, ToolStatus};

use super::names;

pub fn json_lines(history: &[Arc<Entry>]) -> String {
    history.iter().filter_map(|entry| record(entry)).map(|record| record.to_string() + "\n").collect()
}

fn record(entry: &Entry) -> Option<Value> {
    let (role, content): (&str, Value) = match &entry.body {
        EntryBody::User(_) => ("user", crate::sessions::prompt_of(entry)?.into()),
        EntryBody::Assistant(message) => ("assistant", message.content.iter().filter_map(block).collect()),
        EntryBody::Tool(result) => {
            let is_error = result.status != ToolStatus::Ok;
            let part = json!({ "type": "tool_result", "tool_use_id": result.call, "content": result.text, "is_error": is_error });
            ("user", json!([part]))
        }
        EntryBody::Notice(_) | EntryBody::Compaction(_) => return None,
    };
    let message = json!({ "role": role, "content": content });
    Some(json!({ "type": role, "uuid": entry.id, "timestamp": entry.created_at, "message": message }))
}

fn block(block: &Block) -> Option<Value> {
    match block {
        Block::Text { text, .. } => Some(json!({ "type": "text", "text": text })),
        Block::ToolCall(call) => {
            let input = names::tool_input(&call.name, &call.arguments, &[]);
            Some(json!({ "type": "tool_use", "id": call.id, "name": names::tool_name(&call.name), "input": input }))
        }
        _ => None,
    }
}
