//! Converts MCP content to text and media for a model.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, PromptMessage, ResourceContents, Role};
use vantage_protocol::{Block, Media};

const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];
/// The size limit of a PDF in base64. With a larger PDF, the strictest provider refuses every later request in the
/// conversation.
const PDF_BYTES: usize = 5 << 20;
/// The run loop scales an image down, so this limit only bounds the work.
const IMAGE_BYTES: usize = 20 << 20;
const MAX_MEDIA: usize = 8;

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub media: Vec<Media>,
}

impl Content {
    pub fn of_result(result: CallToolResult) -> Self {
        let mut content = Self::default();
        // A result's text should repeat its structured content, so the structured content is used only if there is no
        // text.
        let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
        if !has_text && let Some(value) = &result.structured_content {
            content.add_line(&value.to_string());
        }
        result.content.into_iter().for_each(|block| content.add(block));
        content
    }

    pub fn of_prompt(messages: Vec<PromptMessage>) -> Self {
        let mut content = Self::default();
        let is_dialogue = messages.iter().any(|message| message.role != Role::User);
        for message in messages {
            if is_dialogue {
                content.add_line(if message.role == Role::User { "[user]" } else { "[assistant]" });
            }
            content.add(message.content);
        }
        content
    }

    pub fn of_resource(parts: Vec<ResourceContents>) -> Self {
        let mut content = Self::default();
        let are_several = parts.len() > 1;
        parts.into_iter().for_each(|part| content.add_resource(part, are_several));
        content
    }

    /// Converts the content to blocks for a user message.
    pub fn into_blocks(self, label: String, frame: impl FnOnce(&str) -> String) -> impl Iterator<Item = Block> {
        let text = Block::Context { label: Some(label), text: frame(&self.text) };
        [text].into_iter().chain(self.media.into_iter().map(Block::Media))
    }

    fn add(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(text) => self.add_line(&text.text),
            ContentBlock::Image(image) => self.add_bytes(&format!("image {}", self.media.len() + 1), &image.data),
            ContentBlock::Resource(embedded) => self.add_resource(embedded.resource, true),
            ContentBlock::ResourceLink(link) => self.add_line(&format!("[The resource {}: {}]", link.uri, link.name)),
            _ => self.add_line("[Sound, which is left out.]"),
        }
    }

    fn add_resource(&mut self, part: ResourceContents, is_headed: bool) {
        let mut head = |uri: &str| is_headed.then(|| self.add_line(&format!("[The resource {uri}:]")));
        match part {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                head(&uri);
                self.add_line(&text);
            }
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                head(&uri);
                self.add_bytes(&uri, &blob);
            }
            _ => {}
        }
    }

    /// Adds binary content. The type is detected from the bytes, because a provider refuses an image whose stated type
    /// is wrong.
    fn add_bytes(&mut self, name: &str, base64: &str) {
        let data: String = base64.split_ascii_whitespace().collect();
        let Ok(bytes) = BASE64_STANDARD.decode(&data) else {
            return self.add_line(&format!("[{name} is left out: it is not base64.]"));
        };
        let media_type = infer::get(&bytes).map(|kind| kind.mime_type()).filter(|kind| MEDIA_TYPES.contains(kind));
        match (media_type, str::from_utf8(&bytes)) {
            (Some("application/pdf"), _) if data.len() > PDF_BYTES => {
                self.add_line(&format!("[{name} is left out: it is over 5 MiB.]"))
            }
            (Some(_), _) if bytes.len() > IMAGE_BYTES => {
                self.add_line(&format!("[{name} is left out: it is over 20 MiB.]"))
            }
            (Some(_), _) if self.media.len() == MAX_MEDIA => {
                self.add_line(&format!("[{name} is left out: a result takes {MAX_MEDIA} at most.]"))
            }
            (Some(media_type), _) => {
                self.add_line(&format!("[{name}, {media_type}]"));
                self.media.push(Media { name: name.into(), media_type: media_type.into(), data });
            }
            (None, Ok(text)) if !text.contains('\0') => self.add_line(text),
            (None, _) => self.add_line(&format!("[{name} is left out: {} bytes of binary data.]", bytes.len())),
        }
    }

    fn add_line(&mut self, text: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n" }, text]);
    }
}
