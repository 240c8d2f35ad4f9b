//! Reads the lines of an Ollama response.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::failure::RawError;
use crate::wire::answer::{Answer, Call};
use crate::wire::frames::{Decoder, Flow, check_for_error, parse};
use crate::wire::lenient::Text;

#[derive(Default)]
pub(in crate::wire) struct Stream {
    has_thinking: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    message: Option<Message<'a>>,
    done: Option<bool>,
    done_reason: Text<'a>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Message<'a> {
    content: Text<'a>,
    thinking: Text<'a>,
    tool_calls: Option<Vec<ToolCall<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct ToolCall<'a> {
    id: Text<'a>,
    function: Function<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Function<'a> {
    name: Text<'a>,
    arguments: Option<&'a RawValue>,
}

impl Decoder for Stream {
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError> {
        let line: Line = parse(frame)?;
        if line.error.is_some() || line.message.is_none() {
            check_for_error(frame)?;
        }
        let message = line.message.unwrap_or_default();
        self.has_thinking |= !message.thinking.is_empty();
        answer.reasoning(&message.thinking);
        answer.text(&message.content);
        for ToolCall { id, function } in message.tool_calls.unwrap_or_default() {
            let arguments = function.arguments.map_or("", RawValue::get).into();
            answer.call(Call { id: id.to_string(), name: function.name.to_string(), arguments, ..Call::default() });
        }
        if line.done != Some(true) {
            return Ok(Flow::More);
        }
        answer.usage.add_json(frame);
        answer.end(if line.done_reason.is_empty() { "stop" } else { &line.done_reason });
        Ok(Flow::Done)
    }

    fn close(&mut self, answer: &mut Answer) {
        if self.has_thinking {
            answer.close_reasoning(Some(Value::Null));
        }
    }
}
