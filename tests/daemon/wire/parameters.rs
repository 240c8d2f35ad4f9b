//! Parameters that a model does not take, and what an attempt costs.

use futures::StreamExt;
use serde_json::{Value, json};
use vantage_model::Update;

use super::exchange::{Exchange, MODELS, yes};
use super::{Conversation, assert_answers, assert_fails};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, within};

#[tokio::test]
async fn a_refused_parameter_is_left_out_and_remembered_across_a_restart() {
    let options = "[agent.options]\ntemperature = 0.5\nmaxTokens = 99\nseed = 7";
    let mut chat = Conversation::speaking(Format::Chat, options).await;
    let refusal = |name| Turn::error(400, &format!("Unsupported parameter: '{name}' is not supported with this model"));
    let outcome = chat.ask([refusal("temperature"), refusal("max_tokens"), yes()]).await;
    assert_answers(&outcome, "Yes.");
    let [first, second] = outcome.entries("notice")[..] else { panic!("{outcome:?}") };
    assert_has(first["text"].as_str().unwrap(), "`temperature`");
    assert_has(second["text"].as_str().unwrap(), "`max_tokens`");

    chat.sandbox.kill_daemon().await;
    chat.api = chat.sandbox.daemon().await;
    assert!(chat.ask([yes()]).await.entries("notice").is_empty());
    let body = chat.last().body;
    let sent = ["temperature", "max_tokens", "max_completion_tokens", "seed"].map(|name| &body[name]);
    assert_eq!(json!(sent), json!([null, null, 99, 7]));

    chat.ask_with(json!({"agent": {"options": {"temperature": 1}}}), [yes()]).await;
    assert_eq!(chat.last().body["temperature"], 1.0);
}

#[tokio::test]
async fn a_parameter_is_kept_if_leaving_it_out_did_not_help() {
    let chat = Conversation::speaking(Format::Chat, "body = { seed = 7 }").await;
    let refusal = || Turn::error(400, "unexpected failure near the seed");
    assert_fails(&chat.ask([refusal(), refusal()]).await, "provider_error");
    assert_answers(&chat.ask([yes()]).await, "Yes.");
    assert_eq!(chat.last().body["seed"], 7);
}

#[tokio::test]
async fn a_server_error_that_happens_to_name_a_parameter_changes_nothing() {
    let chat = Conversation::speaking(Format::Responses, "").await;
    let error = Turn::error(500, "An unexpected error occurred. Please include the request ID").retry_after(0);
    assert_answers(&chat.ask([error, yes()]).await, "Yes.");
    assert_eq!(chat.last().body, chat.requests()[0].body);
}

#[tokio::test]
async fn temperature_goes_only_to_a_model_that_takes_it() {
    for (model, reasoning, is_sent) in [
        ("anthropic/claude-sonnet-5-5", "off", false),
        ("anthropic/claude-opus-4-6", "high", false),
        ("anthropic/claude-opus-4-6", "off", true),
        ("openai/gpt-5.6-terra", "low", false),
        ("openai/gpt-5.6-terra", "off", true),
    ] {
        let mut exchange = Exchange::new().await;
        let settings = json!({"options": {"temperature": 0.5, "reasoning": reasoning}});
        exchange.library.settings.models.insert(model.into(), serde_json::from_value(settings).unwrap());
        exchange.ask(model, [yes()]).await;
        assert_eq!((exchange.sent()["temperature"] == 0.5, exchange.notices.is_empty()), (is_sent, is_sent), "{model}");
        exchange.add_prompt();
        exchange.ask(model, [yes()]).await;
        assert!(exchange.notices.is_empty());
    }
}

#[tokio::test]
async fn an_attempt_that_fails_after_reporting_usage_is_announced_before_the_retry() {
    let exchange = Exchange::new().await;
    let model = exchange.library.resolve(MODELS[2]).await.unwrap();
    exchange.library.provider.script([Turn::text("Half").cut()]);
    let mut updates = model
        .stream(exchange.request())
        .filter(|update| std::future::ready(!matches!(update, Update::Text(_) | Update::Reported { .. })));
    let first = within("an update", updates.next()).await;
    let Some(Update::Spent { usage, cost }) = first else { panic!("{first:?}") };
    assert!(usage.input == 100 && cost > Some(0.0));
    drop(updates);
    assert_eq!(exchange.library.provider.requests().len(), 1);

    let updates = exchange.updates(MODELS[2], [Turn::text("").cut(), Turn::text("").then_error("Down")]).await;
    let is_expected =
        matches!(updates[..], [Update::Spent { .. }, Update::Retrying { .. }, Update::Spent { .. }, Update::Failed(_)]);
    assert!(is_expected, "{updates:?}");
    let updates = exchange.updates(MODELS[2], [Turn::error(529, "Busy").retry_after(0), yes()]).await;
    assert!(!updates.iter().any(|update| matches!(update, Update::Spent { .. })));
}

#[tokio::test]
async fn usage_is_read_however_it_is_spread_over_reports() {
    let anthropic = |usage: Value| {
        let first = json!({"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1});
        let start = json!({"type": "message_start", "message": {"usage": first}});
        vec![start, json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage})]
    };
    let chat = |usage: Value| vec![json!({"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage})];
    let gemini = |usage: Value| json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": usage});
    let audio = json!({"audio_tokens": 7});
    for (model, frames, expected) in [
        (MODELS[2], anthropic(json!({"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 5})), (100, 5)),
        (MODELS[2], anthropic(json!({"input_tokens": 20, "cache_read_input_tokens": 0, "output_tokens": 5})), (20, 5)),
        (MODELS[0], chat(json!({"prompt_tokens": 1, "completion_tokens": 2, "total_tokens": 10})), (1, 9)),
        (MODELS[0], chat(json!({"prompt_tokens": 1, "total_tokens": 10, "prompt_tokens_details": audio})), (8, 2)),
        (MODELS[3], vec![gemini(json!({"candidatesTokenCount": 3})), gemini(json!({"thoughtsTokenCount": 4}))], (0, 4)),
    ] {
        let body: String = frames.iter().map(|frame| format!("data: {frame}\n\n")).collect();
        let usage = Exchange::new().await.ask(model, [Turn::raw(&body)]).await.usage.unwrap();
        assert_eq!((usage.input, usage.output), expected, "{body}");
    }
}

#[tokio::test]
async fn the_charge_that_a_provider_reports_is_the_cost() {
    let choices = json!([{"delta": {"content": "Yes."}, "finish_reason": "stop"}]);
    let copilot = json!({"total_nano_aiu": 25_000_000_000_u64});
    let upstream = json!({"cost": 0.05, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}});
    let completed = |usage: Value| json!({"type": "response.completed", "response": {"usage": usage}});
    for (model, frame) in [
        ("openrouter/x", json!({"choices": choices, "usage": upstream})),
        ("xai/x", completed(json!({"input_tokens": 1, "cost_in_usd_ticks": 2_500_000_000_u64}))),
        (MODELS[0], json!({"choices": choices, "copilot_usage": copilot})),
        (MODELS[1], json!({"type": "response.completed", "response": {}, "copilot_usage": copilot})),
        (MODELS[2], json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "copilot_usage": copilot})),
    ] {
        let message = Exchange::new().await.ask(model, [Turn::raw(&format!("data: {frame}\n\n"))]).await;
        assert_eq!(message.cost, Some(0.25), "{model}");
    }
}

#[tokio::test]
async fn claude_on_copilot_gets_cache_markers_in_either_format() {
    let chat = Conversation::configured(|url| {
        format!("[providers.copilot]\nauth_url = '{url}'\napi_key_env = 'SCRIPTED_KEY'")
    })
    .await;
    let provider = &chat.sandbox.provider;
    let token = json!({"token": "session", "expires_at": 4_000_000_000_u64, "endpoints": {"api": provider.url()}});
    provider.reply("/api/v3/copilot_internal/v2/token", 200, token);
    let listed = |id: &str, path: &str| json!({"id": id, "supported_endpoints": [path], "capabilities": {"type": "chat", "supports": {"tool_calls": true}}});
    let models = [listed("claude-sonnet-5.5", "/v1/messages"), listed("claude-haiku-4.5", "/chat/completions")];
    provider.reply("/models", 200, json!({"data": models}));
    for (model, path, marker) in [
        ("claude-sonnet-5.5", "/v1/messages", "/system/0/cache_control/type"),
        ("claude-haiku-4.5", "/chat/completions", "/messages/0/copilot_cache_control/type"),
    ] {
        assert_answers(&chat.ask_with(json!({"model": format!("copilot/{model}")}), [yes()]).await, "Yes.");
        let request = chat.last();
        assert_eq!((&*request.path, request.body.pointer(marker)), (path, Some(&json!("ephemeral"))));
        assert_eq!(request.headers["x-interaction-id"], chat.session);
    }
}
