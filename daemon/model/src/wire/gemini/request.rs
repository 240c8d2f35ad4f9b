//! Writes a Gemini request.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use vantage_protocol::Media;

use crate::facts::Effort;
use crate::options::{Reasoning, merge};
use crate::wire::body::Body;
use crate::wire::history::{self, CallResult, Message};
use crate::wire::parameters::Choices;
use crate::wire::{Attempt, Parameters};

/// The sampling options that belong in `generationConfig`, by their usual name and by Gemini's.
const SAMPLING_OPTIONS: [(&str, &str); 4] =
    [("top_p", "topP"), ("top_k", "topK"), ("seed", "seed"), ("stop", "stopSequences")];
/// Google's documented signature for a call that the model did not sign.
const UNSIGNED: &str = "skip_thought_signature_validator";

#[derive(Serialize)]
struct Content<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    parts: Vec<Part<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(flatten)]
    data: Data<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    thought: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    thought_signature: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Data<'a> {
    Text(&'a str),
    #[serde(rename = "inlineData")]
    Inline {
        mime_type: &'a str,
        data: &'a str,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        args: &'a Map<String, Value>,
    },
    FunctionResponse {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        name: &'a str,
        response: Response<'a>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        parts: Vec<Data<'a>>,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum Response<'a> {
    Output(&'a str),
    Error(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tools<'a> {
    function_declarations: Vec<Declaration<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Declaration<'a> {
    name: &'a str,
    description: &'a str,
    parameters_json_schema: &'a RawValue,
}

pub(in crate::wire) fn add_parameters(choices: Choices, parameters: &mut Parameters) {
    let Choices { model, reasoning, thinks, temperature, mut passed_through, .. } = choices;
    let mut set = |path: &str, value: Value| parameters.set(&format!("generationConfig.{path}"), value);
    set("temperature", temperature.into());
    set("maxOutputTokens", model.tuning.max_tokens.into());
    match reasoning {
        None | Some(Reasoning::On) => {}
        Some(Reasoning::Off) => set("thinkingConfig.thinkingBudget", 0.into()),
        Some(Reasoning::Budget(tokens)) => set("thinkingConfig.thinkingBudget", tokens.into()),
        Some(Reasoning::Effort(effort)) => {
            // The level is already one that the model takes, if the model is known.
            let level = if model.facts.thinking.is_some() { effort } else { effort.min(Effort::High) };
            set("thinkingConfig.thinkingLevel", level.as_str().to_uppercase().into());
        }
    }
    let can_think = model.facts.thinking.as_ref().is_some_and(|thinking| thinking.is_supported());
    if thinks || (can_think && reasoning.is_none()) {
        set("thinkingConfig.includeThoughts", true.into());
    }
    for (usual, own) in SAMPLING_OPTIONS {
        match passed_through.shift_remove(usual) {
            Some(Value::String(one)) if usual == "stop" => set(own, vec![one].into()),
            value => set(own, value.into()),
        }
    }
    merge(&mut parameters.fields, passed_through);
}

pub(in crate::wire) fn body(attempt: &Attempt, history: &[Message], continuation: Option<&str>) -> Vec<u8> {
    // Gemini 3 brought ids for calls, and demands signatures on them.
    let is_current = attempt.model.id.contains("gemini") && !is_before_version_3(&attempt.model.id);
    let contents = history.iter().map(|message| match message {
        Message::User(content) => Content { role: Some("user"), parts: content.iter().map(user_part).collect() },
        Message::Assistant(parts) => Content { role: Some("model"), parts: model_parts(parts, is_current) },
        Message::Results(results) => Content {
            role: Some("user"),
            parts: results.iter().map(|result| result_part(result, is_current)).collect(),
        },
    });
    let declarations = attempt.tools.iter().map(|tool| Declaration {
        name: &tool.name,
        description: &tool.spec.description,
        parameters_json_schema: tool.schema.json(),
    });
    let system = Some(attempt.request.system).filter(|system| !system.trim().is_empty());
    Body::new(attempt)
        .optional_field(
            "systemInstruction",
            system.map(|text| Content { role: None, parts: vec![Data::Text(text).into()] }),
        )
        .tools((!attempt.tools.is_empty()).then(|| Tools { function_declarations: declarations.collect() }))
        .field("contents", contents.collect::<Vec<_>>())
        .optional_field("continuationToken", continuation)
        .finish()
}

/// An id with no version, such as `gemini-flash-latest`, names a current model.
pub(in crate::wire) fn is_before_version_3(model: &str) -> bool {
    let version = model.split_once("gemini-").and_then(|(_, rest)| rest.split(['.', '-']).next()?.parse::<u32>().ok());
    version.is_some_and(|major| major < 3)
}

impl<'a> From<Data<'a>> for Part<'a> {
    fn from(data: Data<'a>) -> Self {
        Self { data, thought: false, thought_signature: None }
    }
}

fn user_part<'a>(content: &'a history::Content) -> Part<'a> {
    match content {
        history::Content::Text(text) => Data::Text(text).into(),
        history::Content::Media(media) => inline_data(media).into(),
    }
}

fn inline_data(media: &Media) -> Data<'_> {
    Data::Inline { mime_type: &media.media_type, data: &media.data }
}

fn model_parts<'a>(parts: &'a [history::Part], is_current: bool) -> Vec<Part<'a>> {
    let signature = |item: &'a Value| item["thoughtSignature"].as_str().filter(|it| !it.is_empty());
    // Of several calls in one message, Gemini signs and checks only the first.
    let mut fallback = is_current.then_some(UNSIGNED);
    let parts = parts.iter().map(|part| match part {
        history::Part::Text { text, item } => Part { thought_signature: signature(item), ..Data::Text(text).into() },
        history::Part::Reasoning { text, item } => {
            Part { data: Data::Text(text), thought: true, thought_signature: signature(item) }
        }
        history::Part::Call(call) => {
            let data =
                Data::FunctionCall { id: is_current.then_some(&call.id), name: &call.name, args: &call.arguments };
            Part { thought_signature: signature(call.item).or(fallback.take()), ..data.into() }
        }
    });
    parts
        .filter(|part| part.thought_signature.is_some() || !matches!(part.data, Data::Text(it) if it.trim().is_empty()))
        .collect()
}

fn result_part<'a>(result: &'a CallResult, is_current: bool) -> Part<'a> {
    Part::from(Data::FunctionResponse {
        id: is_current.then_some(&result.id),
        name: &result.name,
        response: if result.is_error { Response::Error(&result.text) } else { Response::Output(&result.text) },
        parts: result.media.iter().copied().map(inline_data).collect(),
    })
}
