//! Reads an Anthropic Messages response, streamed or whole.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use crate::failure::RawError;
use crate::wire::answer::{Answer, Call};
use crate::wire::frames::{Decoder, Flow, check_for_error, parse};
use crate::wire::lenient::Text;

#[derive(Default)]
pub(in crate::wire) struct Stream {
    /// The blocks that have started and not stopped, by index.
    open: BTreeMap<u64, Open>,
}

enum Open {
    Text,
    Thinking {
        text: String,
        signature: String,
    },
    /// `input` is the value at the start of the block. It counts only if no delta follows.
    Call {
        call: Call,
        input: String,
    },
}

/// An event, or a whole message from a server that does not stream.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Text<'a>,
    index: u64,
    delta: Option<Delta<'a>>,
    content_block: Option<Block<'a>>,
    message: Option<&'a RawValue>,
    usage: Option<&'a RawValue>,
    copilot_usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    content: Option<Vec<Block<'a>>>,
    stop_reason: Text<'a>,
    stop_details: Option<StopDetails<'a>>,
    usage: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Block<'a> {
    r#type: Text<'a>,
    text: Text<'a>,
    thinking: Text<'a>,
    signature: Text<'a>,
    data: Text<'a>,
    id: Text<'a>,
    name: Text<'a>,
    input: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Delta<'a> {
    text: Text<'a>,
    thinking: Text<'a>,
    signature: Text<'a>,
    partial_json: Text<'a>,
    stop_reason: Text<'a>,
    stop_details: Option<StopDetails<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct StopDetails<'a> {
    explanation: Text<'a>,
}

impl Decoder for Stream {
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError> {
        let event: Event = parse(frame)?;
        answer.usage.add(event.usage);
        answer.usage.add_copilot(event.copilot_usage);
        if event.error.is_some() || matches!(&*event.r#type, "" | "error") {
            check_for_error(frame)?;
        }
        let delta = event.delta.unwrap_or_default();
        match &*event.r#type {
            "content_block_delta" => self.extend(event.index, &delta, answer),
            "content_block_start" => self.start(event.index, &event.content_block.unwrap_or_default(), answer),
            "content_block_stop" => self.stop(event.index, answer),
            "message_start" => self.read_message(parse(event.message.map_or("{}", RawValue::get))?, answer),
            "message_delta" => end(&delta.stop_reason, delta.stop_details, answer),
            "message_stop" => return Ok(Flow::Done),
            "message" | "" => self.read_message(parse(frame)?, answer),
            _ => {}
        }
        Ok(Flow::More)
    }

    fn close(&mut self, answer: &mut Answer) {
        while let Some(&index) = self.open.keys().next() {
            self.stop(index, answer);
        }
    }

    fn open_calls(&self) -> Vec<&Call> {
        self.open
            .values()
            .filter_map(|open| if let Open::Call { call, .. } = open { Some(call) } else { None })
            .collect()
    }
}

impl Stream {
    fn read_message(&mut self, message: Message, answer: &mut Answer) {
        answer.usage.add(message.usage);
        for block in message.content.iter().flatten() {
            self.start(0, block, answer);
            self.stop(0, answer);
        }
        end(&message.stop_reason, message.stop_details, answer);
    }

    fn start(&mut self, index: u64, block: &Block, answer: &mut Answer) {
        self.stop(index, answer);
        let open = match &*block.r#type {
            "text" => {
                answer.text(&block.text);
                Open::Text
            }
            "thinking" => {
                answer.close_reasoning(None);
                answer.reasoning(&block.thinking);
                Open::Thinking { text: block.thinking.to_string(), signature: block.signature.to_string() }
            }
            "redacted_thinking" => {
                answer.close_reasoning(None);
                return answer.close_reasoning(Some(json!({"type": "redacted_thinking", "data": &*block.data})));
            }
            "tool_use" => Open::Call {
                call: Call { id: block.id.to_string(), name: block.name.to_string(), ..Call::default() },
                input: block.input.map_or("", RawValue::get).into(),
            },
            _ => return,
        };
        self.open.insert(index, open);
    }

    fn extend(&mut self, index: u64, delta: &Delta, answer: &mut Answer) {
        answer.text(&delta.text);
        answer.reasoning(&delta.thinking);
        match self.open.get_mut(&index) {
            Some(Open::Thinking { text, signature }) => {
                text.push_str(&delta.thinking);
                signature.push_str(&delta.signature);
            }
            Some(Open::Call { call, .. }) => call.arguments.push_str(&delta.partial_json),
            Some(Open::Text) | None => {}
        }
    }

    fn stop(&mut self, index: u64, answer: &mut Answer) {
        match self.open.remove(&index) {
            Some(Open::Text) => answer.close_text(None),
            Some(Open::Thinking { text, signature }) => {
                answer.close_reasoning(Some(json!({"type": "thinking", "thinking": text, "signature": signature})));
            }
            Some(Open::Call { call, input }) if call.arguments.is_empty() => {
                answer.call(Call { arguments: input, ..call })
            }
            Some(Open::Call { call, .. }) => answer.call(call),
            None => {}
        }
    }
}

fn end(reason: &str, details: Option<StopDetails>, answer: &mut Answer) {
    if reason == "refusal" {
        answer.refusal(&details.unwrap_or_default().explanation);
    }
    answer.end(reason);
}
