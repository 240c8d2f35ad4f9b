//! Options, caching and cost, for the providers that are known by name.

use serde_json::{Value, json};

use super::{Conversation, FORMATS, assert_answers};
use crate::support::assert_has;
use crate::support::provider::{Format, Request, Turn};

const NAMED: [&str; 10] =
    ["anthropic", "openai", "gemini", "openrouter", "deepseek", "zai", "xai", "mistral", "groq", "azure"];

async fn named() -> Conversation {
    let table = |name, url| format!("[providers.{name}]\nbase_url = '{url}/v1'\napi_key_env = 'SCRIPTED_KEY'\n");
    Conversation::configured(|url| NAMED.map(|name| table(name, url.to_owned())).concat()).await
}

async fn sent(chat: &Conversation, model: &str, options: Value) -> Request {
    let outcome = chat.ask_with(json!({"model": model, "agent": {"options": options}}), [Turn::text("Yes.")]).await;
    assert_answers(&outcome, "Yes.");
    assert_eq!(outcome.entries("notice"), [&Value::Null; 0], "{model}");
    chat.last()
}

#[tokio::test]
async fn no_option_is_invented_and_each_lands_in_its_formats_place() {
    for format in FORMATS {
        let chat = Conversation::speaking(format, "headers = { x-team = 'blue' }\nbody = { seed = 7 }").await;
        let model = format!("{}/test", super::name(format));
        let plain = sent(&chat, &model, json!({})).await.body.to_string();
        assert!(["temperature", "top_p", "\"think", "effort"].iter().all(|option| !plain.contains(option)), "{plain}");

        let request = sent(&chat, &model, json!({"temperature": 0.5, "maxTokens": 99, "top_p": 0.25})).await;
        let places = match format {
            Format::Chat | Format::Anthropic => ["/temperature", "/max_tokens", "/top_p", "/seed"].map(String::from),
            Format::Responses => ["/temperature", "/max_output_tokens", "/top_p", "/seed"].map(String::from),
            Format::Gemini => {
                ["temperature", "maxOutputTokens", "topP", "seed"].map(|it| format!("/generationConfig/{it}"))
            }
            Format::Ollama => ["temperature", "num_predict", "top_p", "seed"].map(|it| format!("/options/{it}")),
        };
        assert_eq!(json!(places.map(|place| request.body.pointer(&place))), json!([0.5, 99, 0.25, 7]), "{format:?}");
        assert_eq!(request.headers["x-team"], "blue");
    }
}

#[tokio::test]
async fn reasoning_becomes_the_nearest_thing_that_each_model_takes() {
    let chat = named().await;
    for (model, level, place, expected) in [
        ("openai/gpt-5", "high", "/reasoning", json!({"effort": "high", "summary": "auto"})),
        ("openai/gpt-5", "max", "/reasoning/effort", json!("high")),
        ("openai/gpt-4o-mini", "low", "/reasoning", Value::Null),
        ("openai/gpt-6.2-sol", "off", "/reasoning/effort", json!("low")),
        ("openai/gpt-5.6-terra", "off", "/reasoning", json!({"effort": "none"})),
        ("anthropic/claude-sonnet-5-6", "off", "/output_config/effort", json!("low")),
        ("anthropic/claude-sonnet-5-5", "off", "/thinking", json!({"type": "between_tools"})),
        ("azure/gpt-5", "low", "/reasoning/effort", json!("low")),
        ("anthropic/claude-sonnet-4-20250514", "high", "/thinking/budget_tokens", json!(16_384)),
        ("anthropic/claude-sonnet-5-5", "minimal", "/output_config/effort", json!("low")),
        ("google/gemini-2.5-pro", "low", "/generationConfig/thinkingConfig/thinkingBudget", json!(2048)),
        ("gemini/gemini-3.8-flash", "high", "/generationConfig/thinkingConfig/includeThoughts", json!(true)),
        ("openrouter/anthropic/claude-sonnet-5.5", "high", "/reasoning/effort", json!("high")),
        ("deepseek/deepseek-v4-pro", "medium", "/thinking/type", json!("enabled")),
        ("zai/glm-5.3", "high", "/reasoning_effort", json!("high")),
        ("xai/grok-4.7", "high", "/reasoning/effort", json!("high")),
        ("mistral/codestral-latest", "high", "/reasoning_effort", Value::Null),
        ("groq/openai/gpt-oss-120b", "low", "/reasoning_effort", json!("low")),
    ] {
        let body = sent(&chat, model, json!({"reasoning": level})).await.body;
        assert_eq!(body.pointer(place).unwrap_or(&Value::Null), &expected, "{model}");
    }
}

#[tokio::test]
async fn an_option_that_the_format_lacks_is_reported_and_left_out() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let outcome = chat.ask_with(json!({"agent": {"options": {"reasoning": 4096}}}), [Turn::text("Yes.")]).await;
    assert_answers(&outcome, "Yes.");
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "`reasoning`");
    assert_eq!(sent(&chat, "via-chat/test", json!({"reasoning": "low"})).await.body["reasoning_effort"], "low");
}

#[tokio::test]
async fn a_presets_options_outrank_the_agents_and_yield_to_the_commands() {
    let chat = Conversation::speaking(Format::Chat, "[models.'via-chat/test'.options]\na = 'model'\nb = 'model'").await;
    let preset =
        json!({"name": "mine", "provider": "via-chat", "model": "test", "options": {"b": "preset", "c": "preset"}});
    let settings = json!({
        "model": "mine",
        "agent": {"models": [preset], "options": {"a": "agent", "b": "agent", "c": "agent", "d": "agent"}},
        "commands": {"chat": {"options": {"c": "command"}}},
    });
    assert_answers(&chat.ask_with(settings, [Turn::text("Yes.")]).await, "Yes.");
    let body = chat.last().body;
    assert_eq!(["a", "b", "c", "d"].map(|key| &body[key]), ["model", "preset", "command", "agent"]);
}

#[tokio::test]
async fn caching_is_asked_for_wherever_it_must_be() {
    let chat = named().await;
    let body = sent(&chat, "anthropic/claude-sonnet-5-5", json!({})).await.body;
    for block in [&body["system"][0], &body["messages"][0]["content"][0]] {
        assert_eq!(block["cache_control"]["type"], "ephemeral");
    }
    let body = sent(&chat, "openai/gpt-5", json!({})).await.body;
    assert_eq!((&body["prompt_cache_key"], &body["store"]), (&json!(chat.session), &json!(false)));
    assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
    let body = sent(&chat, "openrouter/anthropic/claude-sonnet-5.5", json!({})).await.body;
    assert_eq!(body["cache_control"]["type"], "ephemeral");
}

#[tokio::test]
async fn each_provider_gets_the_session_as_its_cache_key() {
    let chat = named().await;
    let mistral = sent(&chat, "mistral/mistral-medium-latest", json!({})).await;
    assert_eq!(mistral.body["prompt_cache_key"], chat.session);
    assert_eq!(mistral.headers["x-affinity"], chat.session);
    assert_eq!(sent(&chat, "openrouter/x", json!({})).await.headers["x-session-id"], chat.session);
}

#[tokio::test]
async fn the_system_prompt_goes_where_it_is_cached() {
    let chat = named().await;
    let body = sent(&chat, "openai/gpt-6.2-sol", json!({})).await.body;
    assert_eq!((&body["instructions"], &body["input"][0]["role"]), (&Value::Null, &json!("developer")));
    let earlier = sent(&chat, "openai/gpt-5.4", json!({})).await.body;
    assert!(earlier["instructions"].is_string() && earlier["input"][0]["role"] == "user");
}

#[tokio::test]
async fn groq_always_gets_a_limit() {
    let chat = named().await;
    assert_eq!(sent(&chat, "groq/openai/gpt-oss-120b", json!({})).await.body["max_completion_tokens"], 32_768);
    assert_eq!(sent(&chat, "groq/openai/gpt-oss-120b", json!({"maxTokens": 9})).await.body["max_completion_tokens"], 9);
}

#[tokio::test]
async fn a_call_is_priced_by_the_settings_the_provider_or_the_catalogue() {
    let chat = named().await;
    let micro_dollars = async |model: &str, own: Value, turn: Turn| {
        let outcome = chat.ask_with(json!({"model": model, "models": {model: own}}), [turn]).await;
        outcome.entries("assistant")[0]["cost"].as_f64().map(|cost| (cost * 1e6).round() as u64)
    };
    // Each turn has 60 fresh tokens in, 40 cached, and 10 out.
    let (turn, sonnet) = (|| Turn::text("Yes."), "anthropic/claude-sonnet-4-5");
    assert_eq!(micro_dollars(sonnet, json!({}), turn()).await, Some(60 * 3 + 12 + 10 * 15));
    assert_eq!(
        micro_dollars(sonnet, json!({"pricing": {"input": 10, "output": 1}}), turn()).await,
        Some(600 + 40 + 10)
    );
    assert_eq!(micro_dollars("groq/new", json!({}), turn()).await, None);
    let own = json!({"pricing": {"input": 2, "output": 4}, "cache_multiplier": {"read": 0.5}});
    assert_eq!(micro_dollars("groq/new", own, turn()).await, Some(120 + 40 + 40));
    let charged = json!({
        "choices": [{"index": 0, "delta": {"content": "Yes."}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "cost": 0.25},
    });
    assert_eq!(
        micro_dollars("openrouter/new", json!({}), Turn::raw(&format!("data: {charged}\n\n"))).await,
        Some(250_000)
    );
}

#[tokio::test]
async fn a_model_can_take_another_format_than_its_provider() {
    let chat = named().await;
    let settings = json!({"model": "openrouter/x", "models": {"openrouter/x": {"api": "openai-responses"}}});
    assert_answers(&chat.ask_with(settings, [Turn::text("Yes.")]).await, "Yes.");
    assert_eq!(chat.last().path, "/v1/responses");
}
