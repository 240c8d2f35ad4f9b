//! Which images and PDFs a model can be sent, and where in a request they fit.

use serde::{Serialize, Serializer};
use vantage_config::Api;
use vantage_protocol::{Block, EntryBody, Media, ToolResult, ToolStatus};

use super::gemini;
use crate::Model;

/// Serialises as a `data:` URL.
pub(super) struct DataUrl<'a>(pub &'a Media);

/// Returns the images and PDFs of an entry.
pub(crate) fn of(body: &EntryBody) -> impl Iterator<Item = &Media> {
    let (blocks, media): (&[Block], &[Media]) = match body {
        EntryBody::User(message) => (&message.content, &[]),
        EntryBody::Tool(result) => (&[], &result.media),
        _ => (&[], &[]),
    };
    blocks.iter().filter_map(|block| if let Block::Media(media) = block { Some(media) } else { None }).chain(media)
}

/// If the model cannot read this image or PDF, names its kind in the plural.
pub(crate) fn unreadable_kind(model: &Model, media: &Media) -> Option<&'static str> {
    let endpoint = &model.endpoint;
    if is_pdf(media) {
        let has_no_field =
            endpoint.api == Api::Ollama || (endpoint.api, endpoint.row.name) == (Api::OpenaiChat, "deepseek");
        (has_no_field || model.facts.pdf == Some(false)).then_some("PDFs")
    } else if model.facts.images == Some(false) {
        Some("images")
    } else {
        (endpoint.api == Api::Gemini && media.media_type == "image/gif").then_some("GIF images")
    }
}

/// Says whether `media` can be part of a tool's result. Otherwise it follows the results in a user message.
pub(super) fn fits_in_result(model: &Model, result: &ToolResult, media: &Media) -> bool {
    match model.endpoint.api {
        Api::OpenaiChat | Api::Ollama => false,
        Api::OpenaiResponses => !is_pdf(media),
        // A result that is marked as an error may hold only text.
        Api::Anthropic => result.status == ToolStatus::Ok,
        Api::Gemini => !gemini::request::is_before_version_3(&model.id),
    }
}

pub(super) fn is_pdf(media: &Media) -> bool {
    media.media_type == "application/pdf"
}

impl Serialize for DataUrl<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("data:{};base64,{}", self.0.media_type, self.0.data))
    }
}
