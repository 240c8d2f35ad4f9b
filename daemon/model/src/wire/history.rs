//! Stored entries as rig's messages.

use rig_core::message::{
    self as rig, AssistantContent, CallId, DocumentMediaType, DocumentSourceKind, ImageMediaType, Message, MimeType,
    Origin, ToolFunction, ToolName, ToolResultContent, UserContent,
};
use rig_core::providers::openai::wire::BodyRewrite;
use serde::Deserialize;
use serde_json::{Value, json};
use vantage_config::Api;
use vantage_protocol::{AssistantMessage, Block, EntryBody, EntryId, Media, ToolResult, ToolStatus};

use super::{Attempt, fillings};
use crate::Model;
use crate::habits::Echo;

/// A block's `native`: the provider's own item, if it has one, and what may be sent it.
pub(super) fn native(api: Api, origin: &Origin, item: Option<&Value>) -> Value {
    let origin = Origin { response_id: None, response_model: None, ..origin.clone() };
    json!({"api": api, "origin": origin, "item": item})
}

pub(super) fn messages(attempt: &Attempt) -> Vec<Message> {
    let mut messages = vec![Message::system(attempt.request.system)];
    let is_mistral = super::dialect(attempt.model).quirks.rewrite == BodyRewrite::Mistral;
    let mut after_result = false;
    for entry in attempt.request.entries {
        let message = match &entry.body {
            EntryBody::User(message) => user(&message.content, &entry.id, attempt.model),
            EntryBody::Assistant(message) => assistant(message, attempt),
            EntryBody::Tool(result) => tool(result, &entry.id, attempt.model),
            EntryBody::Notice(_) | EntryBody::Compaction(_) => None,
        };
        let Some(message) = message else { continue };
        // Mistral refuses a prompt right after a tool's result, which is where a cancel leaves a session.
        if is_mistral && after_result && matches!(entry.body, EntryBody::User(_)) {
            messages.push(Message::assistant("(interrupted)"));
        }
        after_result = matches!(entry.body, EntryBody::Tool(_));
        messages.push(message);
    }
    messages
}

fn user(blocks: &[Block], entry: &EntryId, model: &Model) -> Option<Message> {
    let mut content = Vec::new();
    for block in blocks {
        let text = match block {
            Block::Text { text, .. } | Block::Context { text, .. } if !text.trim().is_empty() => text,
            Block::Media(media) if is_sent(media, entry, model) => {
                content.push(attachment(media));
                continue;
            }
            Block::Media(media) => &stand_in(media),
            _ => continue,
        };
        // One string is the only form of content that every server takes.
        match content.last_mut() {
            Some(UserContent::Text(earlier)) => earlier.text.extend(["\n\n", text]),
            _ => content.push(UserContent::text(text)),
        }
    }
    (!content.is_empty()).then_some(Message::User { content })
}

/// Otherwise it was attached for another model, or refused.
fn is_sent(media: &Media, entry: &EntryId, model: &Model) -> bool {
    model.accepts(media).is_ok() && !model.learned.lock().withheld.contains(entry)
}

fn stand_in(media: &Media) -> String {
    format!("[{} is attached, but you cannot read it]", media.name)
}

fn image(media: &Media) -> Option<rig::Image> {
    let media_type = Some(ImageMediaType::from_mime_type(&media.media_type)?);
    Some(rig::Image { data: DocumentSourceKind::base64(&media.data), media_type, ..Default::default() })
}

fn attachment(media: &Media) -> UserContent {
    match image(media) {
        Some(image) => UserContent::Image(image),
        None => UserContent::Document(rig::Document {
            data: DocumentSourceKind::base64(&media.data),
            media_type: Some(DocumentMediaType::PDF),
            ..Default::default()
        }),
    }
}

fn assistant(message: &AssistantMessage, Attempt { model, habits, .. }: &Attempt) -> Option<Message> {
    let is_own = |native: &&Value| {
        message.model == model.name && Api::deserialize(&native["api"]).is_ok_and(|api| api == model.endpoint.api)
    };
    let mut origin = None;
    let mut content = Vec::new();
    for block in &message.content {
        let (Block::Text { native, .. }
        | Block::Reasoning { native, .. }
        | Block::ToolCall(vantage_protocol::ToolCall { native, .. })) = block
        else {
            continue;
        };
        let native = native.as_ref().filter(is_own);
        let item = native.map(|native| &native["item"]).filter(|item| !item.is_null());
        origin = origin.or_else(|| Origin::deserialize(&native?["origin"]).ok());
        let part = match block {
            Block::Text { text, .. } => AssistantContent::text(text),
            Block::Reasoning { text, .. } if native.is_some() && habits.reasoning != Echo::Never => {
                // Where rig cannot replay the item, it would resend the thinking as speech, unless it is redacted.
                AssistantContent::Reasoning(rig::Reasoning { redacted: item.is_some(), ..rig::Reasoning::new(text) })
            }
            Block::ToolCall(call) => {
                let function = ToolFunction::new(ToolName::new(&call.name).ok()?, call.arguments.clone().into());
                AssistantContent::ToolCall(rig::ToolCall::from_wire(&call.id, function))
            }
            _ => continue,
        };
        content.push(match item {
            Some(item) => part.with_native(item.clone()),
            None => part,
        });
    }
    let speaks = content.iter().any(AssistantContent::is_answer);
    speaks.then(|| Message::Assistant(rig::AssistantMessage::new(content).with_origin(origin)))
}

/// Where a format has no images in results, rig moves them to a message that follows.
fn tool(result: &ToolResult, entry: &EntryId, model: &Model) -> Option<Message> {
    let whole = || String::from(if result.text.trim().is_empty() { "(no output)" } else { &result.text });
    let mut text = fillings::for_result(result, entry, model.endpoint.api).unwrap_or_else(whole);
    let mut images = Vec::new();
    for media in &result.media {
        match image(media).filter(|_| is_sent(media, entry, model)) {
            Some(image) => images.push(ToolResultContent::Image(image)),
            None => text.extend(["\n", &stand_in(media)]),
        }
    }
    let result = rig::ToolResult {
        call: CallId::from_wire(&result.call),
        name: ToolName::new(&result.name).ok()?,
        content: [ToolResultContent::text(text)].into_iter().chain(images).collect(),
        is_error: result.status != ToolStatus::Ok,
    };
    Some(Message::User { content: vec![UserContent::ToolResult(result)] })
}
