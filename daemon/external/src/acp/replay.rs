//! Converts the updates that an agent sends when it replays a session into conversation entries.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::SessionUpdate;
use vantage_agent::RunContext;
use vantage_protocol::{AssistantMessage, Block, EntryBody, Stop, UserMessage};

use crate::acp::call::{Call, StoredCall, content_text};
use crate::acp::connection::Connection;

enum Part {
    Prompt(String),
    Answer(String),
    Call(Box<Call>),
}

/// Returns the entries, and the files that the agent has seen.
pub fn entries(
    updates: Vec<SessionUpdate>,
    connection: &Connection,
    run_context: &RunContext,
) -> (Vec<EntryBody>, Vec<PathBuf>) {
    let mut bodies = Vec::new();
    let mut seen = Vec::new();
    let message = |content| AssistantMessage {
        content,
        model: connection.launch.model(),
        stop: Stop::Finished,
        usage: None,
        cost: None,
    };
    for part in parts(updates) {
        match part {
            Part::Prompt(text) => bodies.push(EntryBody::User(UserMessage { content: prompt(&text) })),
            Part::Answer(text) => bodies.push(EntryBody::Assistant(message(vec![Block::text(text)]))),
            Part::Call(call) => {
                let StoredCall { call, result, seen: files } = call.stored(run_context, |text| connection.redact(text));
                seen.extend(files);
                match bodies.last_mut() {
                    Some(EntryBody::Assistant(before)) => before.content.push(Block::ToolCall(call)),
                    _ => bodies.push(EntryBody::Assistant(message(vec![Block::ToolCall(call)]))),
                }
                bodies.push(EntryBody::Tool(result));
            }
        }
    }
    (bodies, seen)
}

fn parts(updates: Vec<SessionUpdate>) -> Vec<Part> {
    let mut parts = Vec::new();
    for update in updates {
        match (update, parts.last_mut()) {
            (SessionUpdate::UserMessageChunk(chunk), Some(Part::Prompt(text)))
            | (SessionUpdate::AgentMessageChunk(chunk), Some(Part::Answer(text))) => {
                text.push_str(&content_text(&chunk.content))
            }
            (SessionUpdate::UserMessageChunk(chunk), _) => parts.push(Part::Prompt(content_text(&chunk.content))),
            (SessionUpdate::AgentMessageChunk(chunk), _) => parts.push(Part::Answer(content_text(&chunk.content))),
            (SessionUpdate::ToolCall(call), _) => parts.push(Part::Call(Box::new(Call::new(call)))),
            (SessionUpdate::ToolCallUpdate(update), _) => {
                let call = parts.iter_mut().rev().find_map(|part| match part {
                    Part::Call(call) if call.reported.tool_call_id == update.tool_call_id => Some(call),
                    _ => None,
                });
                if let Some(call) = call {
                    call.update(update.fields);
                }
            }
            _ => {}
        }
    }
    parts
}

/// Splits a replayed prompt into the context that Vantage added, if any, and the text that the user typed.
fn prompt(text: &str) -> Vec<Block> {
    match super::prompt::preface_length(text) {
        Some(start) => vec![Block::Context { label: None, text: text[..start].into() }, Block::text(&text[start..])],
        None => vec![Block::text(text)],
    }
}
