//! Writes an Anthropic Messages request.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use vantage_config::Api;
use vantage_protocol::Media;

use crate::Model;
use crate::facts::{ThinkingOff, ThinkingStyle};
use crate::options::{Reasoning, merge};
use crate::providers::Kind;
use crate::wire::body::{Body, CacheMarker};
use crate::wire::history::{self, CallResult, Content, Part};
use crate::wire::media::is_pdf;
use crate::wire::parameters::Choices;
use crate::wire::{Attempt, Parameters};

/// The format demands a limit. This one is for a model whose own limit is unknown.
const FALLBACK_MAX_TOKENS: u64 = 8192;
const MIN_THINKING_BUDGET: u64 = 1024;
/// The budget for a model that can only turn thinking on or off.
const DEFAULT_THINKING_BUDGET: u32 = 8192;

const INTERLEAVED_THINKING_BETA: &str = "interleaved-thinking-2025-05-14";
/// Each field that needs a beta header, the value that needs it if only one does, and the beta.
const BETAS: [(&str, Option<&str>, &str); 3] = [
    ("thinking.block_binding", None, "thinking-binding-controls-2026-08-01"),
    ("thinking.display", Some("updates"), "thinking-display-updates-2026-08-18"),
    ("thinking.display", Some("titles"), "thinking-display-titles-2026-12-01"),
];

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Marked<'a, Block<'a>>>,
}

/// A block or a tool, which may end a cached prefix.
#[derive(Serialize)]
struct Marked<'a, T> {
    #[serde(flatten)]
    inner: T,
    #[serde(skip_serializing_if = "Option::is_none")]
    cache_control: Option<CacheMarker<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    Document {
        source: Source<'a>,
    },
    Thinking {
        thinking: &'a str,
        signature: &'a str,
    },
    RedactedThinking {
        data: &'a str,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a Map<String, Value>,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Vec<Block<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
    /// Without it, a long argument is held back until it is whole, and the stream looks dead.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    eager_input_streaming: bool,
}

pub(in crate::wire) fn add_parameters(choices: Choices, parameters: &mut Parameters) {
    let Choices { model, reasoning, thinks, temperature, passed_through, .. } = choices;
    parameters.set("temperature", temperature);
    parameters.nested.push("cache_control");
    if matches!(model.endpoint.row.kind, Kind::Keyed | Kind::Copilot) {
        parameters.nested.push("eager_input_streaming");
    }
    // The user's own `thinking` table replaces the one that `reasoning` gives, since each type has its own fields.
    let has_own_type = passed_through.get("thinking").is_some_and(|thinking| thinking.get("type").is_some());
    let facts = &model.facts;
    let needs_table = facts.needs_thinking_display || facts.needs_block_binding;
    match reasoning {
        Some(reasoning) => add_thinking(reasoning, model, parameters),
        None if thinks && needs_table => parameters.set("thinking.type", "adaptive"),
        None => {}
    }
    if has_own_type {
        parameters.fields.shift_remove("thinking");
    }
    merge(&mut parameters.fields, passed_through);

    if matches!(parameters.get("thinking.type").as_str(), Some("adaptive" | "enabled")) {
        if facts.needs_thinking_display && parameters.get("thinking.display").is_null() {
            parameters.set("thinking.display", "summarized");
        }
        if facts.needs_block_binding && parameters.get("thinking.block_binding").is_null() {
            parameters.set("thinking.block_binding.prefix_mismatch_behavior", "drop_block");
        }
    }
}

fn add_thinking(reasoning: Reasoning, model: &Model, parameters: &mut Parameters) {
    let thinking = model.facts.thinking.as_ref();
    let is_adaptive = thinking.is_none_or(|thinking| thinking.style == ThinkingStyle::Adaptive);
    match reasoning {
        Reasoning::Off if thinking.and_then(|thinking| thinking.off) == Some(ThinkingOff::BetweenTools) => {
            parameters.set("thinking.type", "between_tools");
        }
        Reasoning::Off => parameters.set("thinking.type", "disabled"),
        Reasoning::On if is_adaptive => parameters.set("thinking.type", "adaptive"),
        Reasoning::On => add_thinking(Reasoning::Budget(DEFAULT_THINKING_BUDGET), model, parameters),
        Reasoning::Effort(effort) => {
            parameters.set("thinking.type", is_adaptive.then_some("adaptive"));
            parameters.set("output_config.effort", effort.max(crate::facts::Effort::Low).as_str());
        }
        Reasoning::Budget(_) if max_tokens(model) < 2 * MIN_THINKING_BUDGET => {
            parameters.leave_out(model, "reasoning", "needs a `maxTokens` of at least 2048 to think");
        }
        Reasoning::Budget(tokens) => {
            // The budget is part of the limit, and must leave room for the answer.
            let most = max_tokens(model) - MIN_THINKING_BUDGET;
            parameters.set("thinking.type", "enabled");
            parameters.set("thinking.budget_tokens", u64::from(tokens).clamp(MIN_THINKING_BUDGET, most));
        }
    }
}

/// Returns the value of the `anthropic-beta` header that the request's fields need.
pub(in crate::wire) fn betas(Attempt { model, parameters, .. }: &Attempt) -> Option<String> {
    let is_used =
        |path, value: Option<&str>| value.map_or(!parameters.get(path).is_null(), |it| parameters.get(path) == it);
    let mut betas: Vec<_> =
        BETAS.iter().filter(|(path, value, _)| is_used(path, *value)).map(|&(_, _, beta)| beta).collect();
    // With a budget, Claude thinks between calls only if this beta is on.
    if model.endpoint.row.name == "anthropic" && is_used("thinking.type", Some("enabled")) {
        betas.push(INTERLEAVED_THINKING_BETA);
    }
    (model.endpoint.api == Api::Anthropic && !betas.is_empty()).then(|| betas.join(","))
}

pub(in crate::wire) fn body(attempt: &Attempt, history: &[history::Message]) -> Vec<u8> {
    let Attempt { model, parameters, .. } = attempt;
    // Thinking that is off takes no `block_binding`, so an earlier block would fail the request once history changes.
    let is_off = matches!(parameters.get("thinking.type").as_str(), Some("disabled" | "between_tools"));
    let sends_thinking = !(is_off && model.facts.needs_block_binding);

    let mut messages: Vec<Message> = Vec::with_capacity(history.len());
    for message in history {
        let (role, blocks): (_, Vec<_>) = match message {
            history::Message::User(content) => ("user", content.iter().map(user_block).collect()),
            history::Message::Results(results) => ("user", results.iter().map(result_block).collect()),
            history::Message::Assistant(parts) => {
                let parts = parts.iter().filter(|part| sends_thinking || part.reasoning().is_none());
                ("assistant", parts.filter_map(|part| assistant_block(part, model)).collect())
            }
        };
        let content = blocks.into_iter().map(|inner| Marked { inner, cache_control: None });
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.extend(content),
            _ => messages.push(Message { role, content: content.collect() }),
        }
    }

    // A `cache_control` option marks the last message itself, and the earlier markers must last at least as long.
    let marker = CacheMarker { ttl: parameters.get("cache_control.ttl").as_str() };
    let marker = parameters.nested.contains(&"cache_control").then_some(marker);
    let last = messages.last_mut().filter(|last| last.role == "user" && parameters.get("cache_control").is_null());
    if let Some(block) = last.and_then(|last| last.content.last_mut()) {
        block.cache_control = marker;
    }
    let system = Some(attempt.request.system).filter(|system| !system.trim().is_empty());
    let tools = attempt.tools.iter().enumerate().map(|(position, tool)| Marked {
        inner: Tool {
            name: &tool.name,
            description: &tool.spec.description,
            input_schema: tool.schema.json(),
            eager_input_streaming: parameters.nested.contains(&"eager_input_streaming"),
        },
        cache_control: marker.filter(|_| position + 1 == attempt.tools.len()),
    });
    Body::new(attempt)
        .field("model", &model.id)
        .field("stream", true)
        .field("max_tokens", max_tokens(model))
        .tools(tools)
        .optional_field("system", system.map(|text| [Marked { inner: Block::Text { text }, cache_control: marker }]))
        .field("messages", messages)
        .finish()
}

fn max_tokens(model: &Model) -> u64 {
    model.tuning.max_tokens.or(model.facts.max_output).unwrap_or(FALLBACK_MAX_TOKENS)
}

fn user_block<'a>(content: &'a Content) -> Block<'a> {
    match content {
        Content::Text(text) => Block::Text { text },
        Content::Media(media) => media_block(media),
    }
}

fn media_block(media: &Media) -> Block<'_> {
    let source = Source { media_type: &media.media_type, data: &media.data };
    if is_pdf(media) { Block::Document { source } } else { Block::Image { source } }
}

fn result_block<'a>(result: &'a CallResult) -> Block<'a> {
    let media = result.media.iter().copied().map(media_block);
    let content = [Block::Text { text: &result.text }].into_iter().chain(media).collect();
    Block::ToolResult { tool_use_id: &result.id, content, is_error: result.is_error }
}

fn assistant_block<'a>(part: &'a Part, model: &Model) -> Option<Block<'a>> {
    match part {
        Part::Text { text, .. } => (!text.trim().is_empty()).then_some(Block::Text { text }),
        Part::Call(call) => Some(Block::ToolUse { id: &call.id, name: &call.name, input: &call.arguments }),
        Part::Reasoning { item, .. } if item["type"] == "redacted_thinking" => {
            Some(Block::RedactedThinking { data: item["data"].as_str()? })
        }
        Part::Reasoning { item, .. } => {
            let signature = item["signature"].as_str().unwrap_or_default();
            // Claude refuses thinking without a signature. Other models that use this format do not sign theirs.
            let must_be_signed = model.endpoint.row.name == "anthropic" || model.id.contains("claude");
            let thinking = item["thinking"].as_str()?;
            (!signature.is_empty() || !must_be_signed).then_some(Block::Thinking { thinking, signature })
        }
    }
}
