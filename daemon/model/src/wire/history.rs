//! Turns stored entries into the messages that every format sends.
//!
//! Each call gets a legal name, a unique id and exactly one result. What a message becomes depends only on the entries
//! before it, so a longer history starts with the same bytes.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use vantage_config::Api;
use vantage_protocol::{AssistantMessage, Block, EntryBody, EntryId, Media, ToolCall, ToolResult, ToolStatus};

use super::tools::legal_name;
use super::{Attempt, media};
use crate::quirks::Learned;

pub(super) enum Message<'a> {
    User(Vec<Content<'a>>),
    Assistant(Vec<Part<'a>>),
    /// The results of all calls of the message before.
    Results(Vec<CallResult<'a>>),
}

pub(super) enum Content<'a> {
    Text(Cow<'a, str>),
    Media(&'a Media),
}

/// An `item` is the provider's own data for the block. It is null unless this model wrote the block in this format.
pub(super) enum Part<'a> {
    Text { text: Cow<'a, str>, item: &'a Value },
    Reasoning { text: &'a str, item: &'a Value },
    Call(Call<'a>),
}

pub(super) struct Call<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub arguments: Cow<'a, Map<String, Value>>,
    /// The input, if the tool is offered as free text.
    pub free_text: Option<&'a str>,
    pub item: &'a Value,
}

pub(super) struct CallResult<'a> {
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    pub is_free_text: bool,
    pub text: Cow<'a, str>,
    pub media: Vec<&'a Media>,
    pub is_error: bool,
}

/// Returns the value of a block's `native` field.
pub(super) fn native(api: Api, item: Value) -> Value {
    json!({"api": api, "item": item})
}

pub(super) fn messages<'a>(attempt: &Attempt<'a>) -> Vec<Message<'a>> {
    let learned = attempt.model.learned.lock();
    let mut history = History {
        attempt,
        learned: &learned,
        messages: Vec::with_capacity(attempt.request.entries.len()),
        ids: HashSet::new(),
        waiting: Vec::new(),
        results: Vec::new(),
        after_results: Vec::new(),
    };
    for entry in attempt.request.entries {
        match &entry.body {
            EntryBody::User(message) => history.add_user(&message.content, &entry.id),
            EntryBody::Assistant(message) => history.add_assistant(message, &entry.id),
            EntryBody::Tool(result) => history.add_result(result, &entry.id),
            EntryBody::Notice(_) | EntryBody::Compaction(_) => {}
        }
    }
    history.close_results();
    let mut messages = history.messages;
    let must_start_with_user = matches!(attempt.model.endpoint.api, Api::Anthropic | Api::Gemini);
    if must_start_with_user && matches!(messages.first(), Some(Message::Assistant(_))) {
        messages.insert(0, Message::User(vec![Content::Text("(Earlier messages are left out.)".into())]));
    }
    messages
}

/// Joins the texts of a user message, for the formats that take one string.
pub(super) fn joined_text<'a>(content: &'a [Content]) -> Cow<'a, str> {
    let texts = content.iter().filter_map(|part| if let Content::Text(text) = part { Some(&**text) } else { None });
    join(texts, "\n\n")
}

/// Joins texts. A single text is not copied.
pub(super) fn join<'a>(mut texts: impl Iterator<Item = &'a str>, separator: &str) -> Cow<'a, str> {
    let mut joined = Cow::Borrowed(texts.next().unwrap_or_default());
    for text in texts {
        joined.to_mut().extend([separator, text]);
    }
    joined
}

impl<'a> Part<'a> {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub fn reasoning(&self) -> Option<(&'a str, &'a Value)> {
        if let Self::Reasoning { text, item } = *self { Some((text, item)) } else { None }
    }

    pub fn call(&self) -> Option<&Call<'a>> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

struct History<'a, 'b> {
    attempt: &'b Attempt<'a>,
    learned: &'b Learned,
    messages: Vec<Message<'a>>,
    /// The ids of all calls so far.
    ids: HashSet<Cow<'a, str>>,
    /// The calls that have no result yet: each one's stored id, and the result that it gets if none follows.
    waiting: Vec<(&'a str, CallResult<'a>)>,
    results: Vec<CallResult<'a>>,
    /// Images and PDFs that do not fit in their results.
    after_results: Vec<Content<'a>>,
}

impl<'a> History<'a, '_> {
    fn add_user(&mut self, blocks: &'a [Block], entry: &EntryId) {
        self.close_results();
        let mut content = Vec::new();
        for block in blocks {
            let text = match block {
                Block::Text { text, .. } | Block::Context { text, .. } if !text.trim().is_empty() => text.into(),
                Block::Media(media) if self.can_send(media, entry) => {
                    content.push(Content::Media(media));
                    continue;
                }
                Block::Media(media) => Cow::from(placeholder(media)),
                _ => continue,
            };
            match content.last_mut() {
                Some(Content::Text(earlier)) => earlier.to_mut().extend(["\n\n", &text]),
                _ => content.push(Content::Text(text)),
            }
        }
        self.push_user(content);
    }

    /// Many chat templates refuse two user messages in a row, so they become one.
    fn push_user(&mut self, content: Vec<Content<'a>>) {
        match self.messages.last_mut() {
            _ if content.is_empty() => {}
            Some(Message::User(earlier)) => earlier.extend(content),
            _ => self.messages.push(Message::User(content)),
        }
    }

    fn add_assistant(&mut self, message: &'a AssistantMessage, entry: &EntryId) {
        self.close_results();
        let model = self.attempt.model;
        let calls_become_text = self.attempt.tools.is_empty() && message.calls().next().is_some();
        let is_own =
            message.model == model.name && !calls_become_text && !self.learned.withheld_reasoning.contains(entry);
        let own_item = |native: &'a Option<Value>| {
            let native = native.as_ref().filter(|_| is_own)?;
            Api::deserialize(&native["api"]).is_ok_and(|api| api == model.endpoint.api).then(|| &native["item"])
        };
        let mut parts = Vec::new();
        for block in &message.content {
            match block {
                Block::Text { text, native } => {
                    parts.push(Part::Text { text: text.into(), item: own_item(native).unwrap_or(&Value::Null) });
                }
                Block::Reasoning { text, native } => {
                    parts.extend(own_item(native).map(|item| Part::Reasoning { text, item }));
                }
                // Providers refuse calls in a request that offers no tools.
                Block::ToolCall(call) if calls_become_text => {
                    let arguments = serde_json::to_string(&call.arguments).unwrap_or_default();
                    let separator = if parts.is_empty() { "" } else { "\n" };
                    let text = format!("{separator}[Called the tool {} with {arguments}]", legal_name(&call.name));
                    parts.push(Part::Text { text: text.into(), item: &Value::Null });
                }
                Block::ToolCall(call) => {
                    parts.push(Part::Call(self.call(call, own_item(&call.native).unwrap_or(&Value::Null), is_own)));
                }
                _ => {}
            }
        }
        if parts.iter().any(|part| part.call().is_some() || part.text().is_some_and(|text| !text.trim().is_empty())) {
            self.messages.push(Message::Assistant(parts));
        }
    }

    fn call(&mut self, call: &'a ToolCall, item: &'a Value, is_own: bool) -> Call<'a> {
        let tool = self.attempt.tools.iter().find(|tool| tool.spec.name == call.name);
        let is_free_text = tool.is_some_and(|tool| tool.is_free_text(self.attempt));
        let id = self.unique_id(&call.id, is_own);
        let name = legal_name(&call.name);
        let missing_result = CallResult {
            id: id.clone(),
            name: name.clone(),
            is_free_text,
            text: "The call has no result.".into(),
            media: Vec::new(),
            is_error: true,
        };
        self.waiting.push((&call.id, missing_result));
        Call {
            id,
            name,
            arguments: tool.map_or(Cow::Borrowed(&call.arguments), |tool| tool.schema.apply_names(&call.arguments)),
            free_text: is_free_text.then(|| call.arguments.get("input").and_then(Value::as_str).unwrap_or_default()),
            item,
        }
    }

    /// Keeps the stored id if the provider takes it. A replacement has nine letters and digits, as Mistral demands.
    fn unique_id(&mut self, stored: &'a str, is_own: bool) -> Cow<'a, str> {
        let endpoint = &self.attempt.model.endpoint;
        let is_legal = match endpoint.api {
            // Kimi relies on the form of its own ids, such as `functions.read:0`.
            Api::OpenaiChat | Api::OpenaiResponses if is_own => true,
            _ if endpoint.row.name == "mistral" => {
                stored.len() == 9 && stored.bytes().all(|c| c.is_ascii_alphanumeric())
            }
            _ => stored.len() <= 40 && stored.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c)),
        };
        let mut id = Cow::Borrowed(stored);
        let mut number = self.ids.len();
        while (id == stored && (!is_legal || stored.is_empty())) || !self.ids.insert(id.clone()) {
            id = format!("call{number:05}").into();
            number += 1;
        }
        id
    }

    fn add_result(&mut self, result: &'a ToolResult, entry: &EntryId) {
        let mut text = Cow::Borrowed(if result.text.trim().is_empty() { "(no output)" } else { &result.text });
        let mut inside = Vec::new();
        let mut after = Vec::new();
        let has_tools = !self.attempt.tools.is_empty();
        for media in &result.media {
            if !self.can_send(media, entry) {
                text.to_mut().extend(["\n", &placeholder(media)]);
            } else if has_tools && media::fits_in_result(self.attempt.model, result, media) {
                inside.push(media);
            } else {
                let caption = format!("{} from the result of {}:", media.name, legal_name(&result.name));
                after.extend([Content::Text(caption.into()), Content::Media(media)]);
            }
        }
        let is_error = result.status != ToolStatus::Ok;
        if !has_tools {
            let outcome = if is_error { "failed" } else { "returned" };
            let text = format!("[The tool {} {outcome}]\n{text}", legal_name(&result.name));
            after.insert(0, Content::Text(text.into()));
            self.push_user(after);
        } else if let Some(position) = self.waiting.iter().position(|(id, _)| *id == result.call) {
            self.results.push(CallResult { text, media: inside, is_error, ..self.waiting.remove(position).1 });
            self.after_results.extend(after);
        }
    }

    fn close_results(&mut self) {
        self.results.extend(self.waiting.drain(..).map(|(_, missing)| missing));
        if !self.results.is_empty() {
            self.messages.push(Message::Results(std::mem::take(&mut self.results)));
        }
        let media = std::mem::take(&mut self.after_results);
        self.push_user(media);
    }

    /// The media may have been attached for another model, or the provider may have refused it.
    fn can_send(&self, media: &Media, entry: &EntryId) -> bool {
        self.attempt.model.accepts(media).is_ok() && !self.learned.withheld_media.contains(entry)
    }
}

fn placeholder(media: &Media) -> String {
    format!("[{} is attached, but you cannot read it]", media.name)
}
