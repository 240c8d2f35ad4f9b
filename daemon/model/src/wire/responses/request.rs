//! Writes a Responses request. The provider stores nothing, so each request carries the whole history.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use vantage_protocol::Media;

use crate::options::{Reasoning, merge};
use crate::wire::body::Body;
use crate::wire::history::{Call, CallResult, Content, Message, Part};
use crate::wire::media::{DataUrl, is_pdf};
use crate::wire::parameters::Choices;
use crate::wire::{Attempt, Parameters};

/// OpenAI refuses a lower limit.
const MIN_OUTPUT_TOKENS: u64 = 16;
const ENCRYPTED_REASONING: &str = "reasoning.encrypted_content";

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    #[serde(rename = "message")]
    Input {
        role: &'static str,
        content: [InputPart<'a>; 1],
    },
    #[serde(rename = "message")]
    Output {
        id: Cow<'a, str>,
        role: &'static str,
        status: &'static str,
        content: [OutputText<'a>; 1],
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        arguments: String,
    },
    CustomToolCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: &'a str,
        name: &'a str,
        input: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
    CustomToolCallOutput {
        call_id: &'a str,
        output: Output<'a>,
    },
    /// The item exactly as the provider sent it.
    #[serde(untagged)]
    Reasoning(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type")]
enum InputPart<'a> {
    #[serde(rename = "input_text")]
    Text { text: &'a str },
    #[serde(rename = "input_image")]
    Image { image_url: DataUrl<'a>, detail: &'static str },
    #[serde(rename = "input_file")]
    File { filename: &'static str, file_data: DataUrl<'a> },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "output_text")]
struct OutputText<'a> {
    text: &'a str,
    annotations: [(); 0],
}

#[derive(Serialize)]
#[serde(untagged)]
enum Output<'a> {
    Text(&'a str),
    Parts(Vec<InputPart<'a>>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    /// Without `strict: false`, OpenAI makes every argument required.
    Function {
        name: &'a str,
        description: &'a str,
        parameters: &'a RawValue,
        strict: bool,
    },
    Custom {
        name: &'a str,
        description: &'a str,
    },
}

pub(in crate::wire) fn add_parameters(choices: Choices, parameters: &mut Parameters) {
    let Choices { model, session, reasoning, temperature, passed_through, .. } = choices;
    let provider = model.endpoint.row.name;
    parameters.set("store", false);
    parameters.set("temperature", temperature);
    match model.tuning.max_tokens {
        // ChatGPT refuses the field.
        Some(_) if provider == "openai-codex" => {}
        limit => parameters.set("max_output_tokens", limit.map(|limit| limit.max(MIN_OUTPUT_TOKENS))),
    }
    if let Some(reasoning) = reasoning {
        parameters.set("reasoning.effort", reasoning.effort_name());
        // OpenAI refuses summaries to an organisation that it has not verified, so only a user who asks gets them.
        parameters.set("reasoning.summary", (reasoning != Reasoning::Off).then_some("auto"));
    }
    if matches!(provider, "openai" | "azure" | "openai-codex" | "xai" | "copilot") {
        parameters.set("prompt_cache_key", session);
    }
    if provider == "openrouter" && model.id.contains("anthropic/") {
        parameters.set("cache_control.type", "ephemeral");
    }
    if model.facts.free_text_tools {
        parameters.nested.push("custom");
    }
    merge(&mut parameters.fields, passed_through);

    let mut include = parameters.get("include").as_array().cloned().unwrap_or_default();
    let can_think = model.facts.thinking.as_ref().is_none_or(|thinking| thinking.is_supported());
    if can_think && !include.iter().any(|it| it == ENCRYPTED_REASONING) {
        include.push(ENCRYPTED_REASONING.into());
        parameters.set("include", include);
    }
}

pub(in crate::wire) fn body(attempt: &Attempt, history: &[Message]) -> Vec<u8> {
    let model = attempt.model;
    let system = Some(attempt.request.system).filter(|system| !system.trim().is_empty());
    let system_role = match model.endpoint.row.name {
        "xai" | "openrouter" => Some("system"),
        // The name of an Azure deployment need not say which model it runs.
        "azure" => Some("developer"),
        _ => model.facts.uncached_instructions.then_some("developer"),
    };
    let mut input = Vec::with_capacity(history.len() * 2);
    input.extend(system_role.zip(system).map(|(role, text)| Item::Input { role, content: [InputPart::Text { text }] }));
    for message in history {
        match message {
            Message::User(content) => input.extend(content.iter().map(|part| {
                let part = match part {
                    Content::Text(text) => InputPart::Text { text },
                    Content::Media(media) => media_part(media),
                };
                Item::Input { role: "user", content: [part] }
            })),
            Message::Assistant(parts) => add_assistant(parts, &mut input),
            Message::Results(results) => input.extend(results.iter().map(result)),
        }
    }
    let tools = attempt.tools.iter().map(|tool| match (&*tool.name, &*tool.spec.description) {
        (name, description) if tool.is_free_text(attempt) => Tool::Custom { name, description },
        (name, description) => Tool::Function { name, description, parameters: tool.schema.json(), strict: false },
    });
    Body::new(attempt)
        .field("model", &model.id)
        .field("stream", true)
        .optional_field("instructions", system.filter(|_| system_role.is_none()))
        .tools(tools)
        .field("input", input)
        .finish()
}

fn media_part(media: &Media) -> InputPart<'_> {
    match is_pdf(media) {
        true => InputPart::File { filename: "document.pdf", file_data: DataUrl(media) },
        false => InputPart::Image { image_url: DataUrl(media), detail: "auto" },
    }
}

/// OpenAI refuses a reasoning item without the item that followed it, and that item's id without the reasoning item.
fn add_assistant<'a>(parts: &'a [Part], input: &mut Vec<Item<'a>>) {
    let is_encrypted = |item: &Value| item["encrypted_content"].as_str().is_some_and(|it| !it.is_empty());
    let keeps_ids = parts.iter().filter_map(Part::reasoning).all(|(_, item)| is_encrypted(item));
    let id = |item: &'a Value, kind: &str| {
        item["id"].as_str().filter(|id| keeps_ids && !id.is_empty() && item["type"] == kind)
    };
    for part in parts {
        let item = match part {
            Part::Reasoning { item, .. } if keeps_ids => Item::Reasoning(item),
            Part::Reasoning { .. } => continue,
            Part::Text { text, .. } if text.trim().is_empty() => continue,
            Part::Text { text, item } => Item::Output {
                id: id(item, "message").map_or_else(|| format!("msg_{}", input.len()).into(), Cow::Borrowed),
                role: "assistant",
                status: "completed",
                content: [OutputText { text, annotations: [] }],
                phase: item["phase"].as_str(),
            },
            Part::Call(Call { id: call_id, name, free_text: Some(input), item, .. }) => {
                Item::CustomToolCall { id: id(item, "custom_tool_call"), call_id, name, input }
            }
            Part::Call(Call { id: call_id, name, arguments, item, .. }) => {
                let arguments = serde_json::to_string(arguments).unwrap_or_default();
                Item::FunctionCall { id: id(item, "function_call"), call_id, name, arguments }
            }
        };
        input.push(item);
    }
    while matches!(input.last(), Some(Item::Reasoning(_))) {
        input.pop();
    }
}

fn result<'a>(result: &'a CallResult) -> Item<'a> {
    let output = if result.media.is_empty() {
        Output::Text(&result.text)
    } else {
        let media = result.media.iter().copied().map(media_part);
        Output::Parts([InputPart::Text { text: &result.text }].into_iter().chain(media).collect())
    };
    match result.is_free_text {
        true => Item::CustomToolCallOutput { call_id: &result.id, output },
        false => Item::FunctionCallOutput { call_id: &result.id, output },
    }
}
