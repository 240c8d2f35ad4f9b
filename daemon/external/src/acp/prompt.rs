//! What an agent is sent for a turn. It keeps its own history, so it gets only what it does not know yet.

use std::sync::Arc;

use agent_client_protocol::v1::schema::{
    BlobResourceContents, ContentBlock, EmbeddedResource, EmbeddedResourceResource, ImageContent, TextContent,
};
use vantage_agent::{MISSED_BYTES, Tool, Turn};
use vantage_protocol::{Block, Entry, EntryBody, EntryId, ErrorCode, Media, Problem, SlashCommand};
use vantage_workspace::digest;

use crate::acp::commands;
use crate::acp::link::Link;
use crate::acp::memory::Standing;
use crate::acp::servers::OWN_SERVER;

/// The entries that the agent does not know, or `None` if it knows some that the conversation no longer has.
pub fn unheard<'a>(entries: &'a [Arc<Entry>], heard: Option<&EntryId>) -> Option<&'a [Arc<Entry>]> {
    let Some(heard) = heard else { return Some(entries) };
    let (prompt, rest) = entries[entries.iter().position(|entry| entry.id == *heard)?..].split_first()?;
    let own =
        rest.iter().take_while(|entry| entry.run == prompt.run && !matches!(entry.body, EntryBody::User(_))).count();
    // With no answer after it, the prompt was kept by an undo that took the answer back.
    (own > 0).then(|| &rest[own..])
}

/// Also gives the standing that the agent has once it is sent.
pub fn compose(
    turn: &Turn,
    served: &[Arc<Tool>],
    standing: &Standing,
    link: &Link,
    commands: &[SlashCommand],
) -> Result<(Vec<ContentBlock>, Standing), Problem> {
    let news = unheard(&turn.entries, standing.heard.as_ref()).unwrap_or(&turn.entries);
    let prompt = news.iter().enumerate().rev().find_map(|(index, entry)| match &entry.body {
        EntryBody::User(message) => Some((&news[..index], &entry.id, &message.content)),
        _ => None,
    });
    let (missed, id, content) = prompt.ok_or_else(|| ErrorCode::Internal.because("The turn has no prompt."))?;
    if let Some(command) = commands::as_command(content, commands) {
        let media = content.iter().filter(|block| matches!(block, Block::Media(_))).filter_map(|it| block(it, link));
        // What else it should know waits for the next prompt.
        let is_all = Turn::transcript(missed).is_empty() && content.len() == 1;
        let heard = if is_all { Some(id.clone()) } else { standing.heard.clone() };
        let blocks = [Ok(text(command))].into_iter().chain(media).collect::<Result<_, _>>()?;
        return Ok((blocks, Standing { heard, ..standing.clone() }));
    }
    let with_hidden_text = digest(turn.system.as_bytes());
    let instructions = (with_hidden_text != standing.with_hidden_text).then(|| {
        let lead = "You are working inside Vantage, the user's assistant. Where its instructions name a tool that you \
                    lack, use your own.";
        format!("<instructions>\n{lead}\n{}\n</instructions>", turn.system)
    });
    let preface = instructions.into_iter().chain(what_it_missed(missed)).chain(terms(turn, served));
    let blocks = preface.map(|part| Ok(text(part + "\n\n"))).chain(content.iter().filter_map(|it| block(it, link)));
    // Some agents look for a command in the last block.
    let blocks = blocks.chain(commands::is_action(content).then(|| Ok(text("\n\n(End of the request.)"))));
    Ok((blocks.collect::<Result<_, _>>()?, Standing { heard: Some(id.clone()), with_hidden_text, ..standing.clone() }))
}

pub fn is_read_only(turn: &Turn) -> bool {
    ["edit", "write", "bash"].iter().all(|name| turn.common_tool(name).is_none())
}

pub fn text(text: impl Into<String>) -> ContentBlock {
    ContentBlock::Text(TextContent::new(text))
}

fn what_it_missed(missed: &[Arc<Entry>]) -> Option<String> {
    let all = Some(Turn::transcript(missed)).filter(|all| !all.is_empty())?;
    let start = all.ceil_char_boundary(all.len().saturating_sub(MISSED_BYTES));
    let cut = if start > 0 { " Its start is left out." } else { "" };
    Some(format!("<earlier>\nThis part of the conversation is new to you.{cut}\n{}\n</earlier>", &all[start..]))
}

/// What holds for this request alone.
fn terms(turn: &Turn, served: &[Arc<Tool>]) -> Option<String> {
    let (run_context, mut lines) = (&turn.context.run_context, Vec::new());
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

fn block(block: &Block, link: &Link) -> Option<Result<ContentBlock, Problem>> {
    let reads = &link.hello.agent_capabilities.prompt_capabilities;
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
                link.site.model()
            ))),
        },
        Block::Reasoning { .. } | Block::ToolCall(_) => return None,
    })
}
