//! Reads a Responses response, streamed or whole.
//!
//! Items arrive one after another. Each is announced, streamed, and then repeated whole, and the last event repeats them
//! all. Servers leave out any of these steps, and Copilot changes an item's id between them. So items are matched by
//! their kind and their order.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::failure::RawError;
use crate::wire::answer::{Answer, Call};
use crate::wire::frames::{Decoder, Flow, check_for_error, parse};
use crate::wire::lenient::Text;

#[derive(Default)]
pub(in crate::wire) struct Stream {
    /// What has been streamed of the current message, its refusal, and the current reasoning item.
    text: String,
    refusal: String,
    reasoning: String,
    /// Whether the current reasoning arrives as a summary, and the index of its latest part.
    reasoning_part: Option<(bool, u64)>,
    /// Calls that were announced and are not done, with their output indexes.
    open_calls: Vec<(Option<u64>, Call)>,
    /// The number of finished items of each kind.
    done: [usize; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Reasoning,
    Call,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Event<'a> {
    r#type: Text<'a>,
    delta: Text<'a>,
    output_index: Option<u64>,
    #[serde(rename = "summary_index")]
    summary_part: Option<u64>,
    #[serde(rename = "content_index")]
    content_part: Option<u64>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    copilot_usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Response<'a> {
    status: Text<'a>,
    incomplete_details: Option<IncompleteDetails<'a>>,
    output: Option<Vec<Value>>,
    usage: Option<&'a RawValue>,
    copilot_usage: Option<&'a RawValue>,
    error: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct IncompleteDetails<'a> {
    reason: Text<'a>,
}

impl Decoder for Stream {
    fn read(&mut self, frame: &str, answer: &mut Answer) -> Result<Flow, RawError> {
        let event: Event = parse(frame)?;
        answer.usage.add_copilot(event.copilot_usage);
        let item = || parse::<Value>(event.item.map_or("null", RawValue::get));
        match event.r#type.strip_prefix("response.").unwrap_or(&event.r#type) {
            "output_text.delta" => {
                self.text.push_str(&event.delta);
                answer.text(&event.delta);
            }
            "refusal.delta" => {
                self.refusal.push_str(&event.delta);
                answer.refusal(&event.delta);
            }
            "reasoning_summary_text.delta" => self.add_reasoning(true, event.summary_part, &event.delta, answer),
            "reasoning_text.delta" => self.add_reasoning(false, event.content_part, &event.delta, answer),
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                if let Some(position) = self.open_call(event.output_index) {
                    self.open_calls[position].1.arguments.push_str(&event.delta);
                }
            }
            "output_item.added" => {
                let item = item()?;
                if Kind::of(&item) == Some(Kind::Call) {
                    self.open_calls.push((event.output_index, read_call(&item, Call::default())));
                }
            }
            "output_item.done" => self.finish_item(item()?, event.output_index, answer),
            status @ ("completed" | "incomplete" | "failed") => {
                let response = event.response.map_or("{}", RawValue::get);
                self.finish_response(response, parse(response)?, status, answer)?;
                return Ok(Flow::Done);
            }
            "" => {
                let response: Response = parse(frame)?;
                if response.output.is_none() && response.status.is_empty() {
                    check_for_error(frame)?;
                } else {
                    self.finish_response(frame, response, "completed", answer)?;
                    return Ok(Flow::Done);
                }
            }
            kind if kind == "error" || event.error.is_some() => check_for_error(frame)?,
            _ => {}
        }
        Ok(Flow::More)
    }

    fn close(&mut self, answer: &mut Answer) {
        self.open_calls.drain(..).for_each(|(_, call)| answer.call(call));
    }

    fn open_calls(&self) -> Vec<&Call> {
        self.open_calls.iter().map(|(_, call)| call).collect()
    }
}

impl Stream {
    fn add_reasoning(&mut self, is_summary: bool, part: Option<u64>, text: &str, answer: &mut Answer) {
        let part = part.unwrap_or(0);
        let separator = match self.reasoning_part {
            _ if text.is_empty() => return,
            // A server that sends both the reasoning and its summary would say everything twice.
            Some((was_summary, _)) if was_summary != is_summary => return,
            Some((_, earlier)) if earlier != part => "\n\n",
            _ => "",
        };
        self.reasoning_part = Some((is_summary, part));
        for text in [separator, text] {
            self.reasoning.push_str(text);
            answer.reasoning(text);
        }
    }

    /// Finds the open call with this output index. If either lacks an index, any open call matches.
    fn open_call(&self, index: Option<u64>) -> Option<usize> {
        self.open_calls.iter().position(|(known, _)| *known == index || known.is_none() || index.is_none())
    }

    fn finish_item(&mut self, item: Value, index: Option<u64>, answer: &mut Answer) {
        let Some(kind) = Kind::of(&item) else { return };
        self.done[kind as usize] += 1;
        match kind {
            Kind::Message => {
                answer.text(remainder(&texts(&item["content"], "text").concat(), &mut self.text));
                answer.refusal(remainder(&texts(&item["content"], "refusal").concat(), &mut self.refusal));
                answer.close_text(Some(identity(&item)));
            }
            Kind::Reasoning => {
                let summary = Some(texts(&item["summary"], "text")).filter(|parts| !parts.is_empty());
                let whole = summary.unwrap_or_else(|| texts(&item["content"], "text")).join("\n\n");
                answer.reasoning(remainder(&whole, &mut self.reasoning));
                answer.close_reasoning(Some(item));
                self.reasoning_part = None;
            }
            Kind::Call => {
                let by_id = self.open_calls.iter().position(|(_, call)| item["call_id"] == call.id);
                let streamed = by_id.or(self.open_call(index)).map(|position| self.open_calls.remove(position).1);
                answer.call(Call { item: Some(identity(&item)), ..read_call(&item, streamed.unwrap_or_default()) });
            }
        }
    }

    /// `implied_status` is the status that the type of the last event gives.
    fn finish_response(
        &mut self,
        json: &str,
        response: Response,
        implied_status: &str,
        answer: &mut Answer,
    ) -> Result<(), RawError> {
        answer.usage.add(response.usage);
        answer.usage.add_copilot(response.copilot_usage);
        if response.error.is_some() {
            check_for_error(json)?;
        }
        let mut seen = [0; 3];
        for item in response.output.unwrap_or_default() {
            let Some(kind) = Kind::of(&item) else { continue };
            let position = seen[kind as usize];
            seen[kind as usize] += 1;
            if position >= self.done[kind as usize] {
                self.finish_item(item, None, answer);
            } else if kind == Kind::Reasoning
                && let Some(stored) = answer.reasoning_items().nth(position)
                && stored["encrypted_content"].as_str().is_none_or(str::is_empty)
                && item["encrypted_content"].is_string()
            {
                // Azure sends the encrypted reasoning only in the last event.
                stored["encrypted_content"] = item["encrypted_content"].clone();
            }
        }
        let reason = response.incomplete_details.unwrap_or_default().reason;
        match if implied_status == "completed" { &*response.status } else { implied_status } {
            "" | "completed" => answer.end("stop"),
            status => answer.end(&format!("incomplete: {}", if reason.is_empty() { status } else { &reason })),
        }
        Ok(())
    }
}

impl Kind {
    fn of(item: &Value) -> Option<Self> {
        match item["type"].as_str()? {
            "message" => Some(Self::Message),
            "reasoning" => Some(Self::Reasoning),
            "function_call" | "custom_tool_call" => Some(Self::Call),
            _ => None,
        }
    }
}

/// Returns the call that `item` describes. Whatever the item lacks is taken from `streamed`.
fn read_call(item: &Value, streamed: Call) -> Call {
    let is_free_text = item["type"] == "custom_tool_call";
    let field = |key: &str, known: String| match &item[key] {
        Value::String(text) if !text.is_empty() => text.clone(),
        object @ Value::Object(_) => object.to_string(),
        _ => known,
    };
    Call {
        id: field("call_id", streamed.id),
        name: field("name", streamed.name),
        arguments: field(if is_free_text { "input" } else { "arguments" }, streamed.arguments),
        is_free_text,
        ..Call::default()
    }
}

/// Returns the fields of a message or a call that its block does not hold.
fn identity(item: &Value) -> Value {
    let mut identity = json!({});
    for key in ["type", "id", "phase"] {
        if item[key].is_string() {
            identity[key] = item[key].clone();
        }
    }
    identity
}

/// Returns the field `key` of each part. Some servers send a plain string in place of a part, or of the list.
fn texts<'a>(parts: &'a Value, key: &str) -> Vec<&'a str> {
    let parts = parts.as_array().map_or(std::slice::from_ref(parts), Vec::as_slice);
    parts.iter().filter_map(|part| part[key].as_str().or(part.as_str().filter(|_| key == "text"))).collect()
}

/// Returns the end of `whole` that was not streamed, and clears `streamed` for the next item.
fn remainder<'a>(whole: &'a str, streamed: &mut String) -> &'a str {
    whole.strip_prefix(&std::mem::take(streamed)).unwrap_or_default()
}
