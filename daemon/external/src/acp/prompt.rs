//! Builds the prompt for an agent's turn. The agent keeps its own history, so it is sent only what it does not know.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    BlobResourceContents, ContentBlock, EmbeddedResource, EmbeddedResourceResource, ImageContent, TextContent,
};
use vantage_agent::{MISSED_BYTES, Tool, Turn};
use vantage_protocol::{Block, Entry, EntryBody, EntryId, ErrorCode, Media, Problem, SlashCommand};
use vantage_workspace::digest;

use crate::acp::commands;
use crate::acp::connection::Connection;
use crate::acp::servers::OWN_SERVER;
use crate::acp::stored::SyncState;

const LEAD: &str = "You are working inside Vantage, the user's assistant.";
const END_OF_ACTION: &str = "\n\n(End of the request.)";

/// Whether `text` is the start of a first prompt from Vantage. An agent may have joined its lines.
pub fn is_from_vantage(text: &str) -> bool {
    text.trim_start().strip_prefix("<instructions>").is_some_and(|rest| rest.trim_start().starts_with(LEAD))
}

/// Returns what the user typed, given the text blocks of a first prompt. Returns `None` if Vantage did not send it.
pub fn typed_text<'t>(blocks: &[&'t str]) -> Option<&'t str> {
    blocks.iter().find(|block| is_from_vantage(block))?;
    let last = blocks.iter().rfind(|block| block.trim() != END_OF_ACTION.trim())?;
    Some(last[preface_length(last).unwrap_or(0)..].trim_end_matches(END_OF_ACTION))
}

/// Returns the length of the instructions at the start of a prompt whose blocks have been joined.
pub fn preface_length(text: &str) -> Option<usize> {
    let ends = ["</instructions>\n\n", "</earlier>\n\n", "</this_request>\n\n"];
    ends.iter().filter_map(|end| Some(text.rfind(end)? + end.len())).max()
}

/// Returns the entries that the agent has not seen. Returns `None` if the agent knows entries that have since been
/// removed from the conversation.
pub fn unseen_entries<'a>(entries: &'a [Arc<Entry>], heard: Option<&EntryId>) -> Option<&'a [Arc<Entry>]> {
    let Some(heard) = heard else { return Some(entries) };
    let index = entries.iter().position(|entry| entry.id == *heard)?;
    let (prompt, rest) = entries[index..].split_first()?;
    let own =
        rest.iter().take_while(|entry| entry.run == prompt.run && !matches!(entry.body, EntryBody::User(_))).count();
    // If no answer follows the prompt, an undo removed the answer.
    (own > 0).then(|| &rest[own..])
}

/// Returns the prompt, and the sync state that applies after the prompt is sent.
pub fn compose(
    turn: &Turn,
    served: &[Arc<Tool>],
    sync_state: &SyncState,
    connection: &Connection,
    commands: &[SlashCommand],
) -> Result<(Vec<ContentBlock>, SyncState), Problem> {
    let unseen = unseen_entries(&turn.entries, sync_state.heard.as_ref()).unwrap_or(&turn.entries);
    let prompt = unseen.iter().enumerate().rev().find_map(|(index, entry)| match &entry.body {
        EntryBody::User(message) => Some((&unseen[..index], &entry.id, &message.content)),
        _ => None,
    });
    let (missed, id, content) = prompt.ok_or_else(|| ErrorCode::Internal.because("The turn has no prompt."))?;
    if let Some(command) = commands::as_command(content, commands) {
        let media =
            content.iter().filter(|block| matches!(block, Block::Media(_))).filter_map(|it| block(it, connection));
        // A command must be sent alone. Anything else that the agent has missed goes with the next prompt.
        let is_all = Turn::transcript(missed).is_empty() && content.len() == 1;
        let heard = if is_all { Some(id.clone()) } else { sync_state.heard.clone() };
        let blocks = [Ok(text(command))].into_iter().chain(media).collect::<Result<_, _>>()?;
        return Ok((blocks, SyncState { heard, ..sync_state.clone() }));
    }
    let instructed = digest(turn.system.as_bytes());
    let instructions = (instructed != sync_state.instructed).then(|| {
        let tools = "Where its instructions name a tool that you lack, use your own.";
        format!("<instructions>\n{LEAD} {tools}\n{}\n</instructions>", turn.system)
    });
    let preface = instructions.into_iter().chain(missed_history(missed)).chain(request_instructions(turn, served));
    let blocks =
        preface.map(|part| Ok(text(part + "\n\n"))).chain(content.iter().filter_map(|it| block(it, connection)));
    // Some agents look for a command in the last block.
    let blocks = blocks.chain(commands::is_action(content).then(|| Ok(text(END_OF_ACTION))));
    Ok((blocks.collect::<Result<_, _>>()?, SyncState { heard: Some(id.clone()), instructed, ..sync_state.clone() }))
}

pub fn is_read_only(turn: &Turn) -> bool {
    ["edit", "write", "bash"].iter().all(|name| turn.common_tool(name).is_none())
}

pub fn text(text: impl Into<String>) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}

fn missed_history(missed: &[Arc<Entry>]) -> Option<String> {
    let all = Some(Turn::transcript(missed)).filter(|all| !all.is_empty())?;
    let start = all.ceil_char_boundary(all.len().saturating_sub(MISSED_BYTES));
    let cut = if start > 0 { " Its start is left out." } else { "" };
    Some(format!("<earlier>\nThis part of the conversation is new to you.{cut}\n{}\n</earlier>", &all[start..]))
}

/// Returns the instructions that apply only to this request.
fn request_instructions(turn: &Turn, served: &[Arc<Tool>]) -> Option<String> {
    let run_context = &turn.context.run_context;
    let mut lines = Vec::new();
    if is_read_only(turn) {
        lines.push("This request is read-only. Change no file and run no command: it would be refused.".to_owned());
    }
    let own: Vec<_> = served.iter().map(|tool| tool.name()).filter(|name| turn.common_tool(name).is_none()).collect();
    if !own.is_empty() {
        lines.push(format!("These tools are on the MCP server `{OWN_SERVER}`: {}.", own.join(", ")));
    }
    let unsaved = run_context.workspace.unsaved_files().into_iter();
    let unsaved: Vec<_> =
        unsaved.filter(|place| !run_context.gate.hides(&place.real)).map(|place| place.to_string()).collect();
    if !unsaved.is_empty() && turn.common_tool("read").is_some() {
        lines.push(format!(
            "The user has unsaved changes to {}. For those files, use the tools of the MCP server `{OWN_SERVER}`, which \
             see the editor's text.",
            unsaved.join(", ")
        ));
    }
    (!lines.is_empty()).then(|| format!("<this_request>\n{}\n</this_request>", lines.join("\n")))
}

fn block(block: &Block, connection: &Connection) -> Option<Result<ContentBlock, Problem>> {
    let reads = &connection.handshake.agent_capabilities.prompt_capabilities;
    Some(match block {
        Block::Text { text: typed, .. } => Ok(text(typed)),
        // Some agents join the blocks with nothing between them.
        Block::Context { text: context, .. } => Ok(text(format!("{context}\n\n"))),
        Block::Media(Media { name, media_type, data }) => match media_type.starts_with("image/") {
            true if reads.image => Ok(ContentBlock::Image(ImageContent::new(data, media_type))),
            false if reads.embedded_context => {
                let blob = BlobResourceContents::new(data, format!("attachment:{name}")).mime_type(media_type.clone());
                Ok(ContentBlock::Resource(EmbeddedResource::new(EmbeddedResourceResource::BlobResourceContents(blob))))
            }
            _ => Err(ErrorCode::UnsupportedInput.because(format!(
                "{name}: {} does not read {media_type}. Choose a model that does.",
                connection.launch.model()
            ))),
        },
        Block::Reasoning { .. } | Block::ToolCall(_) => return None,
    })
}
