//! Writes a Chat Completions request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;

use super::REASONING_FIELDS;
use crate::options::{Reasoning, merge};
use crate::quirks::ReasoningEcho;
use crate::wire::body::{Body, CacheMarker};
use crate::wire::history::{self, Content, Part};
use crate::wire::media::{DataUrl, is_pdf};
use crate::wire::parameters::Choices;
use crate::wire::{Attempt, Parameters};

/// Without a limit, Groq stops after a few thousand tokens, often in the middle of a call.
const GROQ_LIMIT: u64 = 32_768;
const GROQ_LIMIT_FOR_UNKNOWN_MODELS: u64 = 8192;
const COPILOT_CACHE_FIELD: &str = "copilot_cache_control";

#[derive(Default, Serialize)]
struct Message<'a> {
    role: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<MessageContent<'a>>,
    #[serde(flatten)]
    reasoning: Option<ReasoningFields<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<ToolCall<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    copilot_cache_control: Option<CacheMarker<'a>>,
}

/// One string is the only form that every server takes, so parts are used only where they are needed.
#[derive(Serialize)]
#[serde(untagged)]
enum MessageContent<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<ContentPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text {
        text: &'a str,
    },
    ImageUrl {
        image_url: ImageUrl<'a>,
    },
    File {
        file: File<'a>,
    },
    /// Mistral's form of a PDF.
    DocumentUrl {
        document_url: DataUrl<'a>,
        document_name: &'a str,
    },
    /// Mistral's form of reasoning.
    Thinking {
        thinking: Vec<ContentPart<'a>>,
    },
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    url: DataUrl<'a>,
}

#[derive(Serialize)]
struct File<'a> {
    filename: &'static str,
    file_data: DataUrl<'a>,
}

#[derive(Default, Serialize)]
struct ReasoningFields<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_text: Option<Cow<'a, str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_opaque: Option<&'a Value>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct ToolCall<'a> {
    id: &'a str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider_specific_fields: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    arguments: String,
}

pub(in crate::wire) fn add_parameters(choices: Choices, parameters: &mut Parameters) {
    let Choices { model, session, quirks, has_tools, reasoning, thinks, temperature, passed_through, .. } = choices;
    let provider = model.endpoint.row.name;
    // These two report usage without being asked.
    if !matches!(provider, "mistral" | "openrouter") {
        parameters.set("stream_options.include_usage", true);
    }
    parameters.set("temperature", temperature);

    let groq_limit = model.facts.max_output.map_or(GROQ_LIMIT_FOR_UNKNOWN_MODELS, |most| most.min(GROQ_LIMIT));
    let limit = model.tuning.max_tokens.or((provider == "groq").then_some(groq_limit));
    let limit_fields = match provider {
        "openai" | "azure" | "groq" => ["max_completion_tokens", "max_tokens"],
        _ => ["max_tokens", "max_completion_tokens"],
    };
    let field = limit_fields.into_iter().find(|field| !quirks.refuses_value(field, &limit.into()));
    if let Some(field) = field.filter(|_| !passed_through.contains_key("max_completion_tokens")) {
        parameters.set(field, limit);
    }

    match (provider, reasoning) {
        (_, None) => {}
        ("openrouter", Some(Reasoning::Budget(tokens))) => parameters.set("reasoning.max_tokens", tokens),
        ("openrouter", Some(Reasoning::On)) => parameters.set("reasoning.enabled", true),
        ("openrouter", Some(reasoning)) => parameters.set("reasoning.effort", reasoning.effort_name()),
        ("deepseek" | "zai", Some(Reasoning::Off)) => parameters.set("thinking.type", "disabled"),
        ("deepseek" | "zai", Some(reasoning)) => {
            parameters.set("thinking.type", "enabled");
            parameters.set("reasoning_effort", reasoning.effort_name());
        }
        (_, Some(reasoning)) => parameters.set("reasoning_effort", reasoning.effort_name()),
    }

    match provider {
        "openai" | "azure" | "mistral" => parameters.set("prompt_cache_key", session),
        "openrouter" if model.id.contains("anthropic/") => parameters.set("cache_control.type", "ephemeral"),
        "copilot" if model.id.contains("claude") => parameters.nested.push(COPILOT_CACHE_FIELD),
        "zai" => {
            // Otherwise a long call is held back until it is whole, and the stream looks dead.
            parameters.set("tool_stream", has_tools.then_some(true));
            if thinks {
                parameters.set("thinking.type", "enabled");
                // Otherwise Z.AI drops the earlier reasoning, which also spoils its cache.
                parameters.set("thinking.clear_thinking", false);
            }
        }
        _ => {}
    }
    merge(&mut parameters.fields, passed_through);
}

pub(in crate::wire) fn body(attempt: &Attempt, history: &[history::Message]) -> Vec<u8> {
    let is_mistral = attempt.model.endpoint.row.name == "mistral";
    let mut messages = Vec::with_capacity(history.len() + 1);
    if !attempt.request.system.trim().is_empty() {
        messages.push(text_message("system", attempt.request.system.into()));
    }
    for message in history {
        match message {
            history::Message::User(content) => {
                // Mistral refuses a user message right after a tool's result.
                if is_mistral && messages.last().is_some_and(|last| last.role == "tool") {
                    messages.push(text_message("assistant", "(waiting)".into()));
                }
                messages.push(user(content, is_mistral));
            }
            history::Message::Assistant(parts) => messages.push(assistant(parts, attempt)),
            history::Message::Results(results) => messages.extend(results.iter().map(|result| Message {
                tool_call_id: Some(&result.id),
                ..text_message("tool", Cow::Borrowed(&result.text))
            })),
        }
    }
    if attempt.parameters.nested.contains(&COPILOT_CACHE_FIELD)
        && let Some(last) = messages.len().checked_sub(1)
    {
        for position in [0, last] {
            messages[position].copilot_cache_control = Some(CacheMarker { ttl: None });
        }
    }
    Body::new(attempt)
        .field("model", &attempt.model.id)
        .field("stream", true)
        .tools(attempt.tools.iter().map(|tool| tool.as_function()))
        .field("messages", messages)
        .finish()
}

fn text_message<'a>(role: &'static str, text: Cow<'a, str>) -> Message<'a> {
    Message { role, content: Some(MessageContent::Text(text)), ..Message::default() }
}

fn user<'a>(content: &'a [Content], is_mistral: bool) -> Message<'a> {
    if content.iter().all(|part| matches!(part, Content::Text(_))) {
        return text_message("user", history::joined_text(content));
    }
    let parts = content.iter().map(|part| match part {
        Content::Text(text) => ContentPart::Text { text },
        Content::Media(image) if !is_pdf(image) => {
            ContentPart::ImageUrl { image_url: ImageUrl { url: DataUrl(image) } }
        }
        Content::Media(pdf) if is_mistral => {
            ContentPart::DocumentUrl { document_url: DataUrl(pdf), document_name: &pdf.name }
        }
        Content::Media(pdf) => ContentPart::File { file: File { filename: "document.pdf", file_data: DataUrl(pdf) } },
    });
    Message { role: "user", content: Some(MessageContent::Parts(parts.collect())), ..Message::default() }
}

fn assistant<'a>(parts: &'a [Part], attempt: &Attempt) -> Message<'a> {
    let echo = attempt.quirks.reasoning_echo;
    let reasoning = || parts.iter().filter_map(Part::reasoning).filter(move |_| echo != ReasoningEcho::Never);
    let texts = || parts.iter().filter_map(Part::text).filter(|text| !text.is_empty());

    let thinking = reasoning().filter(|(_, item)| item["type"] == "thinking");
    let thinking: Vec<_> = thinking.map(|(text, _)| ContentPart::Text { text }).collect();
    let content = if thinking.is_empty() {
        Some(history::join(texts(), "")).filter(|text| !text.trim().is_empty()).map(MessageContent::Text)
    } else {
        let texts = texts().map(|text| ContentPart::Text { text });
        Some(MessageContent::Parts([ContentPart::Thinking { thinking }].into_iter().chain(texts).collect()))
    };

    let [reasoning_content, plain, reasoning_text] = REASONING_FIELDS.map(|field| {
        let mut texts = reasoning().filter(|(_, item)| item[field].is_string()).map(|(text, _)| text).peekable();
        texts.peek().is_some().then(|| history::join(texts, "\n"))
    });
    let endpoint = &attempt.model.endpoint;
    let is_deepseek = endpoint.row.name == "deepseek" || endpoint.base_url.host_str() == Some("api.deepseek.com");
    let must_echo = echo == ReasoningEcho::Always || (is_deepseek && echo != ReasoningEcho::Never);
    let fields = ReasoningFields {
        reasoning_content: reasoning_content.or(must_echo.then_some("".into())),
        reasoning: plain,
        reasoning_text,
        reasoning_details: reasoning().find_map(|(_, item)| item.get("reasoning_details")),
        reasoning_opaque: reasoning().find_map(|(_, item)| item.get("reasoning_opaque")),
    };

    let calls = parts.iter().filter_map(Part::call).map(|call| ToolCall {
        id: &call.id,
        function: Function { name: &call.name, arguments: serde_json::to_string(&call.arguments).unwrap_or_default() },
        extra_content: call.item.get("extra_content"),
        provider_specific_fields: call.item.get("provider_specific_fields"),
    });
    Message { role: "assistant", content, reasoning: Some(fields), tool_calls: calls.collect(), ..Message::default() }
}
