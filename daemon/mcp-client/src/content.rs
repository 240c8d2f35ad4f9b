//! What servers send, as the text and the pictures that a model takes.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, PromptMessage, ResourceContents, Role};
use vantage_protocol::{Block, Media};

const MEDIA_TYPES: &[&str] = &["image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"];
/// In base64. A larger PDF would have the strictest provider refuse every later request of the conversation.
const PDF_BYTES: usize = 5 << 20;
/// The run loop scales an image down, so this limit only bounds the work.
const IMAGE_BYTES: usize = 20 << 20;
const MOST_MEDIA: usize = 8;

#[derive(Default)]
pub struct Content {
    pub text: String,
    pub media: Vec<Media>,
}

impl Content {
    pub fn of_result(result: CallToolResult) -> Self {
        let mut content = Self::default();
        // Its text is meant to repeat this.
        let has_text = result.content.iter().any(|block| matches!(block, ContentBlock::Text(_)));
        result.structured_content.iter().filter(|_| !has_text).for_each(|value| content.say(&value.to_string()));
        result.content.into_iter().for_each(|block| content.add(block));
        content
    }

    pub fn of_prompt(messages: Vec<PromptMessage>) -> Self {
        let (mut content, is_dialogue) = (Self::default(), messages.iter().any(|message| message.role != Role::User));
        for message in messages {
            if is_dialogue {
                content.say(if message.role == Role::User { "[user]" } else { "[assistant]" });
            }
            content.add(message.content);
        }
        content
    }

    pub fn of_resource(parts: Vec<ResourceContents>) -> Self {
        let (mut content, are_several) = (Self::default(), parts.len() > 1);
        parts.into_iter().for_each(|part| content.add_resource(part, are_several));
        content
    }

    /// For a user's message.
    pub fn into_blocks(self, label: String, frame: impl FnOnce(&str) -> String) -> impl Iterator<Item = Block> {
        let text = Block::Context { label: Some(label), text: frame(&self.text) };
        [text].into_iter().chain(self.media.into_iter().map(Block::Media))
    }

    fn add(&mut self, block: ContentBlock) {
        match block {
            ContentBlock::Text(text) => self.say(&text.text),
            ContentBlock::Image(image) => self.add_bytes(&format!("image {}", self.media.len() + 1), &image.data),
            ContentBlock::Resource(embedded) => self.add_resource(embedded.resource, true),
            ContentBlock::ResourceLink(link) => self.say(&format!("[The resource {}: {}]", link.uri, link.name)),
            _ => self.say("[Sound, which is left out.]"),
        }
    }

    fn add_resource(&mut self, part: ResourceContents, is_headed: bool) {
        let mut head = |uri: &str| is_headed.then(|| self.say(&format!("[The resource {uri}:]")));
        match part {
            ResourceContents::TextResourceContents { uri, text, .. } => {
                head(&uri);
                self.say(&text);
            }
            ResourceContents::BlobResourceContents { uri, blob, .. } => {
                head(&uri);
                self.add_bytes(&uri, &blob);
            }
            _ => {}
        }
    }

    /// Goes by the bytes, since a provider refuses a picture whose stated type is wrong.
    fn add_bytes(&mut self, name: &str, base64: &str) {
        let data: String = base64.split_ascii_whitespace().collect();
        let Ok(bytes) = BASE64_STANDARD.decode(&data) else {
            return self.say(&format!("[{name} is left out: it is not base64.]"));
        };
        let media_type = infer::get(&bytes).map(|kind| kind.mime_type()).filter(|kind| MEDIA_TYPES.contains(kind));
        match (media_type, str::from_utf8(&bytes)) {
            (Some("application/pdf"), _) if data.len() > PDF_BYTES => {
                self.say(&format!("[{name} is left out: it is over 5 MiB.]"))
            }
            (Some(_), _) if bytes.len() > IMAGE_BYTES => self.say(&format!("[{name} is left out: it is over 20 MiB.]")),
            (Some(_), _) if self.media.len() == MOST_MEDIA => {
                self.say(&format!("[{name} is left out: a result takes {MOST_MEDIA} at most.]"))
            }
            (Some(media_type), _) => {
                self.say(&format!("[{name}, {media_type}]"));
                self.media.push(Media { name: name.into(), media_type: media_type.into(), data });
            }
            (None, Ok(text)) if !text.contains('\0') => self.say(text),
            (None, _) => self.say(&format!("[{name} is left out: {} bytes of binary data.]", bytes.len())),
        }
    }

    fn say(&mut self, text: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n" }, text]);
    }
}
