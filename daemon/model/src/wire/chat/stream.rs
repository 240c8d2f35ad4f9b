//! Reads a Chat Completions response, streamed or whole.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::REASONING_FIELDS;
use super::calls::{Calls, Fragment};
use crate::failure::RawError;
use crate::wire::answer::{Answer, Call};
use crate::wire::frames::{Decoder, Flow, check_for_error, parse};
use crate::wire::lenient::{Text, TextOrList};

#[derive(Default)]
pub(in crate::wire) struct Stream {
    has_deltas: bool,
    calls: Calls,
    /// The field in which the reasoning arrived, and in which it is sent back.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's structured reasoning, with its signatures.
    reasoning_details: Vec<Value>,
    /// Copilot's signature.
    reasoning_opaque: String,
    /// Mistral sends reasoning as `thinking` parts of the content.
    has_thinking_parts: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Chunk<'a> {
    object: Text<'a>,
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<&'a RawValue>,
    x_groq: Option<Groq<'a>>,
    copilot_usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Groq<'a> {
    usage: Option<&'a RawValue>,
    error: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Choice<'a> {
    index: Option<u64>,
    delta: Option<Delta<'a>>,
    /// The whole answer, from a server that does not stream.
    message: Option<Delta<'a>>,
    finish_reason: Text<'a>,
    native_finish_reason: Text<'a>,
    usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    content: TextOrList<'a, ContentPart<'a>>,
    refusal: Text<'a>,
    reasoning_content: Text<'a>,
    reasoning: Text<'a>,
    reasoning_text: Text<'a>,
    reasoning_opaque: Text<'a>,
    reasoning_details: TextOrList<'a, Value>,
    tool_calls: Option<Vec<Option<CallDelta<'a>>>>,
    audio: Option<Audio<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ContentPart<'a> {
    text: Text<'a>,
    refusal: Text<'a>,
    thinking: TextOrList<'a, ContentPart<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Audio<'a> {
    transcript: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct CallDelta<'a> {
    index: Option<i64>,
    id: Text<'a>,
    function: Option<Function<'a>>,
    custom: Option<Function<'a>>,
    /// Gemini's signature.
    extra_content: Option<Value>,
    /// The same signature, as LiteLLM passes it on.
    provider_specific_fields: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Text<'a>,
    /// A string of JSON, or from some servers the object itself.
    #[serde(alias = "input")]
    arguments: Option<&'a RawValue>,
}

impl Decoder for Stream {
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError> {
        let chunk: Chunk = parse(frame)?;
        let groq = chunk.x_groq.unwrap_or_default();
        // Other choices belong to other answers, which the option `n` asks for.
        let choice = chunk.choices.iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
        answer.usage.add(chunk.usage.or(groq.usage).or(choice.and_then(|choice| choice.usage)));
        answer.usage.add_copilot(chunk.copilot_usage);
        if chunk.error.is_some() || choice.is_none_or(|choice| choice.error.is_some()) {
            check_for_error(frame)?;
        }
        if !groq.error.is_empty() {
            return Err(RawError::in_stream(&*groq.error));
        }
        let Some(choice) = choice else { return Ok(Flow::More) };
        let is_whole = !self.has_deltas && (&*chunk.object == "chat.completion" || choice.delta.is_none());
        if let Some(message) = choice.message.as_ref().filter(|_| is_whole) {
            self.read_delta(message, true, answer)?;
            answer.end("stop");
        } else if let Some(delta) = &choice.delta {
            self.has_deltas = true;
            self.read_delta(delta, false, answer)?;
        }
        answer.end(if choice.finish_reason.is_empty() { &choice.native_finish_reason } else { &choice.finish_reason });
        Ok(Flow::More)
    }

    fn close(&mut self, answer: &mut Answer) {
        let mut item = Map::new();
        // The text itself is in the block, so the item only names the field.
        item.extend(self.reasoning_field.map(|field| (field.into(), "".into())));
        if self.has_thinking_parts {
            item.insert("type".into(), "thinking".into());
        }
        if !self.reasoning_details.is_empty() {
            item.insert("reasoning_details".into(), std::mem::take(&mut self.reasoning_details).into());
        }
        if !self.reasoning_opaque.is_empty() {
            item.insert("reasoning_opaque".into(), std::mem::take(&mut self.reasoning_opaque).into());
        }
        answer.close_text(None);
        if !item.is_empty() {
            answer.close_reasoning(Some(item.into()));
        }
        self.calls.take().for_each(|call| answer.call(call));
    }

    fn open_calls(&self) -> Vec<&Call> {
        self.calls.all()
    }
}

impl Stream {
    fn read_delta(&mut self, delta: &Delta, is_whole: bool, answer: &mut Answer) -> Result<(), RawError> {
        let texts = [&delta.reasoning_content, &delta.reasoning, &delta.reasoning_text];
        if let Some((field, text)) = REASONING_FIELDS.into_iter().zip(texts).find(|(_, text)| !text.is_empty()) {
            self.reasoning_field.get_or_insert(field);
            answer.reasoning(text);
        }
        for detail in &delta.reasoning_details.list {
            // Most servers repeat this text in one of the plain fields. Snowflake does not.
            if self.reasoning_field.is_none() {
                answer.reasoning(detail["text"].as_str().or(detail["summary"].as_str()).unwrap_or_default());
            }
            self.add_detail(detail);
        }
        if !delta.reasoning_opaque.is_empty() {
            (*delta.reasoning_opaque).clone_into(&mut self.reasoning_opaque);
        }
        answer.text(&delta.content.text);
        answer.refusal(&delta.refusal);
        for part in &delta.content.list {
            for text in part.thinking.list.iter().map(|inner| &inner.text).chain([&part.thinking.text]) {
                self.has_thinking_parts |= !text.is_empty();
                answer.reasoning(text);
            }
            answer.text(&part.text);
            answer.refusal(&part.refusal);
        }
        if let Some(audio) = delta.audio.as_ref().filter(|_| delta.content.text.is_empty()) {
            answer.text(&audio.transcript);
        }
        for (position, call) in (0..).zip(delta.tool_calls.iter().flatten().flatten()) {
            let index = if is_whole { Some(position) } else { call.index.and_then(|index| index.try_into().ok()) };
            self.read_call(call, index)?;
        }
        Ok(())
    }

    fn read_call(&mut self, delta: &CallDelta, index: Option<u64>) -> Result<(), RawError> {
        let function = delta.function.as_ref().or(delta.custom.as_ref());
        let raw = function.and_then(|function| function.arguments).map_or("", RawValue::get);
        let arguments = if raw.starts_with('"') { &*parse::<Text>(raw)? } else { raw };
        let id = if &*delta.id == "null" { "" } else { &delta.id };
        let call = self.calls.add(Fragment { index, id, name: function.map_or("", |it| &it.name), arguments });
        call.is_free_text |= delta.function.is_none() && delta.custom.is_some();
        let extras =
            [("extra_content", &delta.extra_content), ("provider_specific_fields", &delta.provider_specific_fields)];
        for (field, value) in extras {
            if let Some(value) = value {
                call.item.get_or_insert_with(|| json!({}))[field] = value.clone();
            }
        }
        Ok(())
    }

    /// A piece of text or of a summary continues the last detail of its type and index. Other details arrive whole.
    fn add_detail(&mut self, detail: &Value) {
        let is_piece = matches!(detail["type"].as_str(), Some("reasoning.text" | "reasoning.summary"));
        let last = self.reasoning_details.last_mut();
        let last = last.filter(|last| is_piece && last["type"] == detail["type"] && last["index"] == detail["index"]);
        let Some(last) = last else { return self.reasoning_details.push(detail.clone()) };
        for (key, value) in detail.as_object().into_iter().flatten() {
            match (&mut last[key], value) {
                (Value::String(text), Value::String(more)) if key == "text" || key == "summary" => text.push_str(more),
                (known, _) if known.is_null() || *known == "" => *known = value.clone(),
                _ => {}
            }
        }
    }
}
