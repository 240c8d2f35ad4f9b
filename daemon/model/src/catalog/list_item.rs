//! Reads one item of a provider's model list. Each provider has its own field names, and none conflict.

use serde_json::Value;
use vantage_config::Api;
use vantage_protocol::Price;

use super::prompt_limit;
use crate::facts::{Effort, Facts, Temperature, Thinking, ThinkingOff, ThinkingStyle};
use crate::price::{LongContext, PublishedPrice};

const COPILOT_CREDITS_PER_DOLLAR: f64 = 100.0;
const CLAUDE_MIN_THINKING_BUDGET: u32 = 1024;

#[derive(Clone, Default)]
pub(crate) struct ListedModel {
    pub facts: Facts,
    /// Copilot marks the model as one to leave out of a picker.
    pub is_hidden: bool,
    /// Copilot marks the model as the account's default.
    pub is_default: bool,
    /// Copilot refuses the model until the user has accepted its terms.
    pub needs_consent: bool,
}

impl ListedModel {
    /// Returns `None` for a model that cannot chat, or that the account may not use.
    pub(super) fn parse(id: &str, item: &Value) -> Option<Self> {
        is_usable_chat_model(id, item).then(|| Self {
            facts: common(id, item).or(copilot(id, item)).or(anthropic(item)).or(openrouter(item)),
            is_hidden: item["model_picker_enabled"] == false,
            is_default: item["is_chat_default"] == true,
            needs_consent: item["policy"]["state"] == "unconfigured",
        })
    }
}

fn is_usable_chat_model(id: &str, item: &Value) -> bool {
    const OTHER_KINDS: &[&str] = &["embed", "whisper", "tts", "transcribe", "dall-e", "gpt-image", "moderation"];
    !OTHER_KINDS.iter().any(|kind| id.contains(kind))
        && contains(&item["supportedGenerationMethods"], "generateContent") != Some(false)
        && item["capabilities"]["type"].as_str().is_none_or(|kind| kind == "chat")
        && item["capabilities"]["completion_chat"] != false
        && item["policy"]["state"] != "disabled"
        && item["lifecycle"] != "retired"
}

/// Reads the limits of all providers, and the abilities that Mistral and Gemini list.
fn common(id: &str, item: &Value) -> Facts {
    const PROMPT_LIMITS: &[&str] = &["/capabilities/limits/max_prompt_tokens", "/max_input_tokens", "/inputTokenLimit"];
    const WINDOWS: &[&str] = &["/context_length", "/context_window", "/max_context_length", "/max_model_len"];
    const OUTPUT_LIMITS: &[&str] = &[
        "/capabilities/limits/max_output_tokens",
        "/top_provider/max_completion_tokens",
        "/max_completion_tokens",
        "/max_output_tokens",
        "/max_tokens",
        "/outputTokenLimit",
    ];
    let limit = |fields: &[&str]| fields.iter().find_map(|field| item.pointer(field)?.as_u64().filter(|&n| n > 0));
    let max_output = limit(OUTPUT_LIMITS);
    Facts {
        context_window: limit(PROMPT_LIMITS).or(limit(WINDOWS).map(|window| prompt_limit(id, window, max_output))),
        max_output,
        tools: item["capabilities"]["function_calling"].as_bool(),
        images: item["capabilities"]["vision"].as_bool(),
        thinking: (item["thinking"] == false).then(Thinking::default),
        ..Facts::default()
    }
}

fn anthropic(item: &Value) -> Facts {
    let supports = |ability: &str| item["capabilities"].pointer(ability)?["supported"].as_bool();
    let takes_type = |name: &str| supports(&format!("/thinking/types/{name}")) == Some(true);
    let off = match (takes_type("disabled"), takes_type("between_tools")) {
        (true, _) => Some(ThinkingOff::Disabled),
        (false, true) => Some(ThinkingOff::BetweenTools),
        (false, false) => None,
    };
    let thinking = if takes_type("adaptive") {
        let takes_level = |level: &Effort| supports(&format!("/effort/{}", level.as_str())) == Some(true);
        let levels = Effort::ALL.into_iter().filter(takes_level).collect();
        Some(Thinking { style: ThinkingStyle::Adaptive, levels, budget: None, off })
    } else if takes_type("enabled") {
        Some(claude_budget(item["max_tokens"].as_u64().map(|limit| limit.saturating_sub(1024))))
    } else {
        (supports("/thinking") == Some(false)).then(Thinking::default)
    };
    Facts { images: supports("/image_input"), pdf: supports("/pdf_input"), thinking, ..Facts::default() }
}

fn copilot(id: &str, item: &Value) -> Facts {
    let Some(supports) = item["capabilities"].get("supports") else { return Facts::default() };
    let has_route = |route: &str| contains(&item["supported_endpoints"], route) == Some(true);
    let api = if has_route("/v1/messages") && (id.contains("claude") || !has_route("/responses")) {
        Api::Anthropic
    } else if has_route("/responses") {
        Api::OpenaiResponses
    } else {
        Api::OpenaiChat
    };
    let efforts: Vec<_> = strings(&supports["reasoning_effort"]).collect();
    // The catalogue knows more than this list does about how Claude's thinking is controlled.
    let thinking = (api != Api::Anthropic && !efforts.is_empty())
        .then(|| Thinking::from_effort_names(ThinkingStyle::Levels, efforts));
    let (price, long_context) = copilot_price(&item["billing"]["token_prices"]);
    Facts {
        api: Some(api),
        tools: Some(supports["tool_calls"] == true),
        images: Some(supports["vision"] == true),
        pdf: contains(&item["capabilities"]["limits"]["vision"]["supported_media_types"], "application/pdf"),
        thinking,
        price,
        long_context,
        ..Facts::default()
    }
}

/// Copilot gives its prices in credits for a batch of tokens.
fn copilot_price(prices: &Value) -> (Option<Price>, Option<LongContext>) {
    let batch = prices["batch_size"].as_f64().filter(|&tokens| tokens > 0.0).unwrap_or(1e6);
    let read = |tier: &Value| {
        let dollars = |field: &str| Some(tier[field].as_f64()? / COPILOT_CREDITS_PER_DOLLAR * 1e6 / batch);
        Some(PublishedPrice {
            input: dollars("input_price")?,
            output: dollars("output_price")?,
            cache_read: dollars("cache_read_price").or(dollars("cache_price")),
            cache_write: dollars("cache_write_price"),
        })
    };
    let Some(normal) = read(&prices["default"]) else { return (None, None) };
    let above = prices["default"]["max_prompt_tokens"].as_u64().or(prices["default"]["context_max"].as_u64());
    let long = read(&prices["long_context"]).zip(above);
    (normal.complete(), long.and_then(|(long, above)| LongContext::between(normal, long, above)))
}

fn openrouter(item: &Value) -> Facts {
    let takes = |parameter: &str| contains(&item["supported_parameters"], parameter);
    let thinking = if item["reasoning"]["supported_efforts"].is_array() {
        let off = (item["reasoning"]["mandatory"] == false).then_some("none");
        let names = strings(&item["reasoning"]["supported_efforts"]).chain(off);
        Some(Thinking::from_effort_names(ThinkingStyle::Levels, names))
    } else {
        (takes("reasoning") == Some(false)).then(Thinking::default)
    };
    // The prices are strings, in dollars for one token.
    let per_million = |field: &str| {
        let per_token = item["pricing"][field].as_str()?.parse::<f64>().ok().filter(|price| price.is_finite())?;
        Some((per_token * 1e15).round() / 1e9)
    };
    let price = per_million("prompt").zip(per_million("completion")).and_then(|(input, output)| {
        let cache_read = per_million("input_cache_read");
        let cache_write = per_million("input_cache_write");
        PublishedPrice { input, output, cache_read, cache_write }.complete()
    });
    Facts {
        tools: takes("tools"),
        images: contains(&item["architecture"]["input_modalities"], "image"),
        thinking,
        temperature: (takes("temperature") == Some(false)).then_some(Temperature::Never),
        price,
        ..Facts::default()
    }
}

fn claude_budget(highest: Option<u64>) -> Thinking {
    let highest = highest.and_then(|tokens| u32::try_from(tokens).ok()).unwrap_or(u32::MAX);
    Thinking {
        style: ThinkingStyle::Budget,
        levels: Vec::new(),
        budget: Some(CLAUDE_MIN_THINKING_BUDGET..=highest.max(CLAUDE_MIN_THINKING_BUDGET)),
        off: Some(ThinkingOff::Disabled),
    }
}

/// Returns `None` if `list` is not an array.
fn contains(list: &Value, wanted: &str) -> Option<bool> {
    list.as_array().map(|items| items.iter().any(|item| item == wanted))
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
