//! Writes a request to Ollama.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value};
use vantage_config::Options;

use crate::facts::Effort;
use crate::options::{Reasoning, merge};
use crate::wire::body::Body;
use crate::wire::history::{self, Content, Part};
use crate::wire::parameters::Choices;
use crate::wire::{Attempt, Parameters};

/// The options that Ollama reads at the top level. Any other is a parameter of the model, and goes into `options`.
const TOP_LEVEL_OPTIONS: &[&str] =
    &["think", "format", "keep_alive", "logprobs", "top_logprobs", "truncate", "shift", "tools", "options"];

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    images: Vec<&'a str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    thinking: Cow<'a, str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: &'a Map<String, Value>,
}

pub(in crate::wire) fn add_parameters(choices: Choices, parameters: &mut Parameters) {
    let Choices { model, reasoning, temperature, passed_through, .. } = choices;
    parameters.set("options.temperature", temperature);
    parameters.set("options.num_predict", model.tuning.max_tokens);
    parameters.set("options.num_ctx", model.facts.context_window);
    // Otherwise Ollama silently drops the start of a prompt that is too long.
    parameters.set("truncate", false);
    match reasoning {
        None => {}
        Some(Reasoning::Off) => parameters.set("think", false),
        Some(Reasoning::On | Reasoning::Budget(_)) => parameters.set("think", true),
        Some(Reasoning::Effort(Effort::Minimal)) => parameters.set("think", "low"),
        Some(Reasoning::Effort(Effort::XHigh)) => parameters.set("think", "high"),
        Some(Reasoning::Effort(effort)) => parameters.set("think", effort.as_str()),
    }
    let (top_level, of_model): (Options, Options) =
        passed_through.into_iter().partition(|(name, _)| TOP_LEVEL_OPTIONS.contains(&&**name));
    parameters.set("options", Some(of_model).filter(|options| !options.is_empty()));
    merge(&mut parameters.fields, top_level);
}

pub(in crate::wire) fn body(attempt: &Attempt, history: &[history::Message]) -> Vec<u8> {
    let mut messages = Vec::with_capacity(history.len() + 1);
    if !attempt.request.system.trim().is_empty() {
        messages.push(Message { role: "system", content: attempt.request.system.into(), ..Message::default() });
    }
    for message in history {
        match message {
            history::Message::User(content) => messages.push(user(content)),
            history::Message::Assistant(parts) => messages.push(assistant(parts)),
            history::Message::Results(results) => messages.extend(results.iter().map(|result| Message {
                role: "tool",
                content: Cow::Borrowed(&result.text),
                tool_name: Some(&result.name),
                tool_call_id: Some(&result.id),
                ..Message::default()
            })),
        }
    }
    Body::new(attempt)
        .field("model", &attempt.model.id)
        .field("stream", true)
        .tools(attempt.tools.iter().map(|tool| tool.as_function()))
        .field("messages", messages)
        .finish()
}

fn user<'a>(content: &'a [Content]) -> Message<'a> {
    let images =
        content.iter().filter_map(|part| if let Content::Media(image) = part { Some(&*image.data) } else { None });
    Message { role: "user", content: history::joined_text(content), images: images.collect(), ..Message::default() }
}

fn assistant<'a>(parts: &'a [Part]) -> Message<'a> {
    let calls = parts.iter().filter_map(Part::call);
    let calls = calls
        .map(|call| ToolCall { id: &call.id, function: Function { name: &call.name, arguments: &call.arguments } });
    Message {
        role: "assistant",
        content: history::join(parts.iter().filter_map(Part::text), ""),
        thinking: history::join(parts.iter().filter_map(Part::reasoning).map(|(text, _)| text), "\n"),
        tool_calls: calls.collect(),
        ..Message::default()
    }
}
