//! Another agent's conversation, in a format common to all agents. Reasoning is left out, because it is specific to a
//! model.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;
use vantage_protocol::Media;

#[derive(Debug, Default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    /// Maps the id of each call without a result to the index of its message and its index in that message.
    unanswered: HashMap<String, (usize, usize)>,
}

#[derive(Debug, PartialEq)]
pub enum Message {
    Prompt(Content),
    /// A command that the user ran, or a file that they attached.
    UserCall(Call),
    /// One response of the model.
    Reply {
        text: String,
        calls: Vec<Call>,
    },
    /// A summary that replaces all earlier messages in the agent's context.
    Summary(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Content {
    pub text: String,
    pub images: Vec<Media>,
}

#[derive(Debug, PartialEq)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    /// The base folder of the call's relative paths. `None` means the workspace root.
    pub folder: Option<PathBuf>,
    pub output: Option<Content>,
    pub failed: bool,
}

impl Conversation {
    pub fn of(messages: Vec<Message>) -> Self {
        Self { messages, unanswered: HashMap::new() }
    }

    /// Appends an empty reply and returns its index.
    pub fn begin_reply(&mut self) -> usize {
        self.messages.push(Message::Reply { text: String::new(), calls: Vec::new() });
        self.messages.len() - 1
    }

    /// Adds text to the reply at `index`.
    pub fn add_text(&mut self, index: usize, words: &str) {
        if let Some(Message::Reply { text, .. }) = self.messages.get_mut(index) {
            append(text, words);
        }
    }

    /// Adds a tool call to the reply at `index`.
    pub fn call(&mut self, index: usize, id: &Value, call: Call) {
        if let Some(Message::Reply { calls, .. }) = self.messages.get_mut(index) {
            self.unanswered.insert(id.to_string(), (index, calls.len()));
            calls.push(call);
        }
    }

    /// Sets the result of a call. A result for an unknown call is dropped, because its source cannot be checked.
    pub fn answer(&mut self, id: &Value, output: Content, failed: bool) {
        if let Some((index, place)) = self.unanswered.remove(&id.to_string())
            && let Some(Message::Reply { calls, .. }) = self.messages.get_mut(index)
            && let Some(call) = calls.get_mut(place)
        {
            call.output = Some(output);
            call.failed = failed;
        }
    }

    /// Removes the latest `count` prompts and everything after them.
    pub fn roll_back(&mut self, mut count: u64) {
        self.unanswered = HashMap::new();
        while count > 0
            && let Some(message) = self.messages.pop()
        {
            count -= u64::from(matches!(message, Message::Prompt(_)));
        }
    }

    /// Removes everything after the last reply whose calls all have results. Returns whether anything was removed.
    pub fn drop_unfinished(&mut self) -> bool {
        let last = self.messages.iter().rposition(|message| match message {
            Message::Prompt(_) | Message::UserCall(_) => false,
            Message::Reply { text, calls } => {
                calls.iter().all(|call| call.output.is_some()) && !(text.is_empty() && calls.is_empty())
            }
            Message::Summary(_) => true,
        });
        self.messages.drain(last.map_or(0, |last| last + 1)..).count() > 0
    }

    /// Returns how many messages the latest summary replaces.
    pub fn summarized_count(&self) -> usize {
        self.messages.iter().rposition(|message| matches!(message, Message::Summary(_))).unwrap_or(0)
    }
}

impl Message {
    pub fn calls_mut(&mut self) -> &mut [Call] {
        match self {
            Self::UserCall(call) => std::slice::from_mut(call),
            Self::Reply { calls, .. } => calls,
            Self::Prompt(_) | Self::Summary(_) => &mut [],
        }
    }
}

impl Call {
    pub fn new(name: &Value, arguments: Value, folder: Option<PathBuf>) -> Self {
        Self { name: name.as_str().unwrap_or("a tool").into(), arguments, folder, output: None, failed: false }
    }

    /// Creates the call for a shell command that the user ran.
    pub fn shell(command: &str, output: &str, folder: Option<PathBuf>) -> Self {
        let arguments = serde_json::json!({ "command": command });
        Self { name: "shell".into(), arguments, folder, output: Some(Content::text(output)), failed: false }
    }
}

impl Content {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), images: Vec::new() }
    }

    /// Reads a string, or a list of content parts in the format of any supported agent.
    pub fn of(value: &Value) -> Self {
        let mut content = Self::text(value.as_str().unwrap_or_default());
        for part in value.as_array().into_iter().flatten() {
            append(&mut content.text, part["text"].as_str().unwrap_or_default());
            content.images.extend(image(part));
        }
        content
    }

    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.images.is_empty()
    }
}

fn image(part: &Value) -> Option<Media> {
    let of_pi = || part["mimeType"].as_str().zip(part["data"].as_str());
    let of_claude = || part["source"]["media_type"].as_str().zip(part["source"]["data"].as_str());
    let of_codex = || part["image_url"].as_str()?.strip_prefix("data:")?.split_once(";base64,");
    let (media_type, data) = of_pi().or_else(of_claude).or_else(of_codex)?;
    media_type.starts_with("image/").then(|| Media {
        name: "an image".into(),
        media_type: media_type.into(),
        data: data.into(),
    })
}

fn append(text: &mut String, more: &str) {
    if !more.trim().is_empty() {
        text.extend([if text.is_empty() { "" } else { "\n\n" }, more]);
    }
}

/// Returns the text between the first `<tag>` and the last `</tag>`.
pub fn tagged<'t>(text: &'t str, tag: &str) -> Option<&'t str> {
    let (_, rest) = text.split_once(&format!("<{tag}>"))?;
    let (inside, _) = rest.rsplit_once(&format!("</{tag}>"))?;
    Some(inside.trim())
}
