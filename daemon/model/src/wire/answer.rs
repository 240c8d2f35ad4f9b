//! Collects what a decoder reads, both as deltas for the user and as the message to store.
//!
//! Text is only ever added to the last block of its kind, so the blocks of the message, joined, are the deltas, joined.

use std::collections::HashSet;

use serde_json::{Map, Value};
use vantage_protocol::{AssistantMessage, Block, EntryId, ErrorCode, Stop, ToolCall};

use super::ending::{self, Ending};
use super::think_tags::{Sink, ThinkTags};
use super::usage::Reports;
use super::{Attempt, arguments, history};
use crate::failure::RawError;
use crate::{Model, Update};

const CUT_BY_LIMIT: &str = "the output limit cut the arguments short";
const MAX_REFUSAL_BYTES: usize = 2000;

#[derive(Default)]
pub(super) struct Answer {
    pub usage: Reports,
    content: Content,
    tags: ThinkTags,
    refusal: String,
    finish_reason: Option<String>,
    continuation: Option<String>,
    /// For each call, how many bytes of its arguments have been given as deltas.
    given_argument_bytes: Vec<usize>,
}

/// A tool call as the provider sent it.
#[derive(Default)]
pub(super) struct Call {
    pub id: String,
    pub name: String,
    /// JSON, or the input of a free-text tool.
    pub arguments: String,
    pub is_free_text: bool,
    /// Why the provider itself rejected the call.
    pub rejection: Option<String>,
    /// Provider data that must be sent back with the call.
    pub item: Option<Value>,
}

#[derive(Default)]
struct Content {
    parts: Vec<Part>,
    /// The positions in `parts` of the text and the reasoning that can still grow.
    open_text: Option<usize>,
    open_reasoning: Option<usize>,
    /// Deltas that have not been taken yet.
    new_text: String,
    new_reasoning: String,
    has_given_deltas: bool,
    must_restart: bool,
}

/// Text and reasoning come with the provider data that must be sent back with them.
enum Part {
    Text(String, Option<Value>),
    Reasoning(String, Option<Value>),
    Call(Call),
}

impl Answer {
    pub fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.tags.push(text, &mut self.content);
        }
    }

    pub fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            self.tags.saw_reasoning();
            self.content.reasoning(text);
        }
    }

    /// Ends the current block of text. An `item` is kept even if there was no text.
    pub fn close_text(&mut self, item: Option<Value>) {
        self.tags.flush(&mut self.content);
        let Content { parts, open_text, .. } = &mut self.content;
        match open_text.take().map(|position| &mut parts[position]) {
            Some(Part::Text(_, slot)) => *slot = item,
            _ => parts.extend(item.map(|item| Part::Text(String::new(), Some(item)))),
        }
    }

    /// Ends the current block of reasoning. Only a block with an `item`, even a null one, is sent back to the model.
    pub fn close_reasoning(&mut self, item: Option<Value>) {
        if item.is_some() {
            self.tags.saw_reasoning();
        }
        let Content { parts, open_reasoning, .. } = &mut self.content;
        match open_reasoning.take().map(|position| &mut parts[position]) {
            Some(Part::Reasoning(_, slot)) => *slot = item,
            _ => parts.extend(item.map(|item| Part::Reasoning(String::new(), Some(item)))),
        }
    }

    /// The provider data of the closed reasoning blocks, in order.
    pub fn reasoning_items(&mut self) -> impl Iterator<Item = &mut Value> {
        let parts = self.content.parts.iter_mut();
        parts.filter_map(|part| if let Part::Reasoning(_, item) = part { item.as_mut() } else { None })
    }

    pub fn call(&mut self, call: Call) {
        self.tags.flush(&mut self.content);
        if !call.name.is_empty() || !call.arguments.is_empty() {
            self.content.parts.push(Part::Call(call));
        }
    }

    /// Adds to the model's reason for refusing, which is never shown as an answer.
    pub fn refusal(&mut self, text: &str) {
        self.refusal.push_str(text);
    }

    /// Records the provider's reason for ending the answer. An empty reason is none.
    pub fn end(&mut self, reason: &str) {
        if !reason.is_empty() {
            self.finish_reason = Some(reason.into());
        }
    }

    pub fn has_ended(&self) -> bool {
        self.finish_reason.is_some()
    }

    /// Records that the answer goes on in another request, which must carry `token`.
    pub fn continue_with(&mut self, token: &str) {
        self.continuation = Some(token.into());
    }

    pub fn take_continuation(&mut self) -> Option<String> {
        self.continuation.take()
    }

    pub fn expect_more(&mut self) {
        self.finish_reason = None;
    }

    /// Releases text that was held back because it might have been a tag.
    pub fn flush_text(&mut self, is_finished: bool) {
        self.tags.flush(&mut self.content);
        let has_calls = self.content.parts.iter().any(|part| matches!(part, Part::Call(_)));
        if is_finished && !has_calls && self.tags.opened_with_mention() {
            self.tags.undo(&mut self.content);
        }
    }

    /// Returns what has arrived since the last call, as one delta of each kind.
    pub fn take_deltas(&mut self) -> impl Iterator<Item = Update> + use<> {
        let content = &mut self.content;
        let take = |text: &mut String| Some(std::mem::take(text)).filter(|text| !text.is_empty());
        let restart = std::mem::take(&mut content.must_restart).then_some(Update::Restart);
        let reasoning = take(&mut content.new_reasoning).map(Update::Reasoning);
        let text = take(&mut content.new_text).map(Update::Text);
        content.has_given_deltas |= reasoning.is_some() || text.is_some();
        [restart, reasoning, text].into_iter().flatten()
    }

    /// Returns the new calls and the arguments that have arrived since the last time. `open` has the calls that the
    /// decoder still holds.
    pub fn take_argument_deltas(&mut self, open: Vec<&Call>) -> Vec<Update> {
        let parts = self.content.parts.iter();
        let closed = parts.filter_map(|part| if let Part::Call(call) = part { Some(call) } else { None });
        let mut deltas = Vec::new();
        for (index, call) in closed.chain(open).enumerate() {
            let given = self.given_argument_bytes.get(index).copied();
            if given != Some(call.arguments.len()) {
                let text = call.arguments.get(given.unwrap_or(0)..).unwrap_or_default().into();
                deltas.push(Update::Arguments { index, name: call.name.clone(), text });
                self.given_argument_bytes.resize(self.given_argument_bytes.len().max(index + 1), 0);
                self.given_argument_bytes[index] = call.arguments.len();
            }
        }
        deltas
    }

    /// Returns `Update::Spent` for the usage that has been reported, and forgets that usage.
    pub fn take_spending(&mut self, model: &Model) -> Option<Update> {
        let (usage, cost) = std::mem::take(&mut self.usage).total(model);
        (usage.is_some() || cost.is_some()).then(|| Update::Spent { usage: usage.unwrap_or_default(), cost })
    }

    /// Returns `Update::Reported` if the provider has reported usage while the answer is still streaming.
    pub fn early_usage(&self, model: &Model) -> Option<Update> {
        if self.usage.is_empty() || self.has_ended() {
            return None;
        }
        let (usage, cost) = self.usage.total(model);
        Some(Update::Reported { usage: usage?, cost })
    }

    pub fn ending(&self, model: &Model) -> Result<Ending, RawError> {
        let reason = self.finish_reason.as_deref().ok_or(RawError::Cut)?;
        let refusal = self.refusal.trim();
        if refusal.is_empty() {
            return ending::of(reason);
        }
        let refusal = &refusal[..refusal.floor_char_boundary(MAX_REFUSAL_BYTES)];
        let detail = format!("{} refused to answer: \"{refusal}\" Rephrase the prompt", model.name);
        Ok(Ending::Blocked(ErrorCode::ContentFiltered.because(detail).into()))
    }

    pub fn into_message(self, stop: Stop, attempt: &Attempt) -> AssistantMessage {
        let model = attempt.model;
        let native =
            |item: Option<Value>| Some(history::native(model.endpoint.api, item.filter(|_| stop != Stop::Cut)?));
        let last = self.content.parts.iter().rposition(|part| !matches!(part, Part::Text(text, _) if text.is_empty()));
        let mut ids = HashSet::new();
        let mut content = Vec::new();
        for (position, part) in self.content.parts.into_iter().enumerate() {
            content.push(match part {
                Part::Text(text, item) => Block::Text { text, native: native(item) },
                Part::Reasoning(text, item) => Block::Reasoning { text, native: native(item) },
                Part::Call(_) if stop == Stop::Cut => continue,
                Part::Call(mut call) => {
                    if call.id.is_empty() || !ids.insert(call.id.clone()) {
                        call.id = format!("call_{}", EntryId::generate());
                    }
                    if stop == Stop::Length && Some(position) == last {
                        call.rejection = Some(CUT_BY_LIMIT.into());
                    }
                    let native = native(call.item.take());
                    Block::ToolCall(ToolCall { native, ..call.read(attempt) }.storable())
                }
            });
        }
        let (usage, cost) = self.usage.total(model);
        AssistantMessage { content, model: model.name.clone(), stop, usage, cost }
    }
}

impl Call {
    /// Parses the arguments, and restores the names that were changed for the provider.
    fn read(self, attempt: &Attempt) -> ToolCall {
        let parsed = match self.is_free_text {
            true => Ok(Map::from_iter([("input".into(), self.arguments.into())])),
            false => arguments::parse(&self.arguments),
        };
        let invalid = self.rejection.or_else(|| parsed.as_ref().err().cloned());
        let mut call =
            ToolCall { id: self.id, name: self.name, arguments: parsed.unwrap_or_default(), invalid, native: None };
        if let Some(tool) = attempt.tools.iter().find(|tool| tool.name == call.name) {
            call.name.clone_from(&tool.spec.name);
            call.arguments = tool.schema.restore_names(call.arguments);
        }
        call
    }
}

impl Content {
    fn append(parts: &mut Vec<Part>, open: &mut Option<usize>, empty: Part, text: &str) {
        let position = *open.get_or_insert_with(|| {
            parts.push(empty);
            parts.len() - 1
        });
        if let Part::Text(so_far, _) | Part::Reasoning(so_far, _) = &mut parts[position] {
            so_far.push_str(text);
        }
    }
}

impl Sink for Content {
    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            Self::append(&mut self.parts, &mut self.open_text, Part::Text(String::new(), None), text);
            self.new_text.push_str(text);
        }
    }

    fn reasoning(&mut self, text: &str) {
        if !text.is_empty() {
            Self::append(&mut self.parts, &mut self.open_reasoning, Part::Reasoning(String::new(), None), text);
            self.new_reasoning.push_str(text);
        }
    }

    /// Calls stay, and so does reasoning that the provider sent in its own field.
    fn retract(&mut self) {
        let mut parts = std::mem::take(&mut self.parts);
        parts.retain(|part| matches!(part, Part::Call(_) | Part::Reasoning(_, Some(_))));
        let kept =
            parts.iter().filter_map(|part| if let Part::Reasoning(text, _) = part { Some(&**text) } else { None });
        let new_reasoning = kept.collect();
        *self =
            Self { parts, new_reasoning, must_restart: self.must_restart || self.has_given_deltas, ..Self::default() };
    }
}
