//! The request for rig to encode: history, tools, and each option in its format's place.

use rig_core::completion::{CompletionRequest, OnUnsupported, Reasoning, ToolDefinition};
use rig_core::message::ToolName;
use serde_json::{Value, json};
use vantage_config::{Api, Options};
use vantage_protocol::{ErrorCode, Problem};

use super::{Attempt, COMPATIBLE, dialect, fillings, history};
use crate::options::{fit, merge};
use crate::providers::Kind;

/// The sampling options that Gemini keeps in `generationConfig`, by their common name and by its own.
const GEMINI_SAMPLING: [(&str, &str); 4] =
    [("top_p", "topP"), ("top_k", "topK"), ("seed", "seed"), ("stop", "stopSequences")];

pub(super) fn request(attempt: &Attempt) -> Result<CompletionRequest, Problem> {
    let Attempt { model, habits, .. } = attempt;
    let mut request = CompletionRequest::new("");
    request.chat_history = history::messages(attempt);
    for tool in attempt.request.tools {
        let name = ToolName::new(&tool.name).map_err(|_| ErrorCode::Internal.because("a tool has no name"))?;
        request.tools.push(ToolDefinition::new(name, &tool.description, fillings::for_tool(tool, model.endpoint.api)));
    }
    request.temperature = model.tuning.temperature;
    request.max_tokens = model.tuning.max_tokens;
    request.accept_unknown_finish_reasons = true;

    let mut fields = Options::new();
    let mut add = |more: Value| merge(&mut fields, if let Value::Object(more) = more { more } else { Options::new() });
    let reasoning = model.tuning.reasoning.and_then(|wanted| fit(wanted, model.facts.thinking.as_ref()));
    match reasoning.and_then(|reasoning| plain_effort(reasoning, attempt)) {
        Some(effort) => add(effort),
        None => request.options.reasoning = reasoning,
    }
    if habits.skips_options {
        request.options.on_unsupported = Some(OnUnsupported::Ignore);
    }
    add(format_fields(attempt, reasoning));
    add(caching(attempt));
    add(model.endpoint.settings.body.clone().into());
    add(model.tuning.rest.clone().into());
    if model.endpoint.api == Api::Gemini {
        for (common, own) in GEMINI_SAMPLING {
            if let Some(value) = fields.shift_remove(common) {
                merge(&mut fields, Options::from_iter([("generationConfig".into(), json!({own: value}))]));
            }
        }
    }
    request.additional_params = Some(fields.into());
    Ok(request)
}

/// rig maps reasoning only for the providers that it knows. Any other gets it as OpenAI spells it.
fn plain_effort(reasoning: Reasoning, Attempt { model, .. }: &Attempt) -> Option<Value> {
    let effort = match reasoning {
        _ if dialect(model).name != COMPATIBLE.name => return None,
        Reasoning::Off => "none",
        Reasoning::Effort(effort) => effort.as_str(),
        _ => return None,
    };
    match model.endpoint.api {
        Api::OpenaiChat => Some(json!({"reasoning_effort": effort})),
        Api::OpenaiResponses => Some(json!({"reasoning": {"effort": effort}})),
        _ => None,
    }
}

/// What a format needs in order to keep nothing, show its thinking, and lose no part of the prompt.
fn format_fields(Attempt { model, .. }: &Attempt, reasoning: Option<Reasoning>) -> Value {
    let asked = reasoning.map(|reasoning| reasoning != Reasoning::Off);
    let thinks = asked.or(model.facts.thinking.as_ref().map(|thinking| thinking.is_supported())) == Some(true);
    match model.endpoint.api {
        // An organisation that OpenAI has not verified is refused summaries, so only a user who asks gets them.
        Api::OpenaiResponses if asked == Some(true) => json!({"store": false, "reasoning": {"summary": "auto"}}),
        Api::OpenaiResponses => json!({"store": false}),
        Api::Gemini if thinks => json!({"generationConfig": {"thinkingConfig": {"includeThoughts": true}}}),
        Api::Ollama => json!({"num_ctx": model.facts.context_window, "truncate": false}),
        _ => Value::Null,
    }
}

/// Anthropic's markers are rig's to place. The providers that are not named here cache unasked, or not at all.
fn caching(Attempt { model, request, .. }: &Attempt) -> Value {
    match (model.endpoint.row.name, model.endpoint.row.kind) {
        ("openai", _) | (_, Kind::Azure | Kind::ChatGpt) => json!({"prompt_cache_key": request.session}),
        ("xai", _) if model.endpoint.api == Api::OpenaiResponses => json!({"prompt_cache_key": request.session}),
        ("openrouter", _) if model.id.contains("anthropic/") => json!({"cache_control": {"type": "ephemeral"}}),
        _ => Value::Null,
    }
}
