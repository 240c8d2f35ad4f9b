use serde_json::json;

use super::{Conversation, assert_answers, assert_fails};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn what_cannot_succeed_is_named_and_not_retried() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    for (status, message, code) in [
        (429, "insufficient_quota: check your plan", "no_credit"),
        (402, "Payment required", "no_credit"),
        (400, "Refused by the content management policy", "content_filtered"),
        (404, "The model `test` does not exist", "unknown_model"),
        (403, "Country, region, or territory not supported", "provider_error"),
        (403, "Project does not have access to model test", "unknown_model"),
        (403, "Your team doesn't have any credits yet", "no_credit"),
        (429, "Rate limit exceeded: free-models-per-day", "no_credit"),
        (400, "System detected potentially unsafe or sensitive content", "content_filtered"),
        (400, "Unrecognized argument: foo", "provider_error"),
    ] {
        let before = chat.requests().len();
        assert_has(assert_fails(&chat.ask([Turn::error(status, message)]).await, code), message);
        assert_eq!(chat.requests().len(), before + 1, "{message}");
    }
}

#[tokio::test]
async fn what_an_error_echoes_does_not_decide_its_class() {
    let chat = Conversation::speaking(Format::Responses, "retries = 0").await;
    let echo = json!({"error": {"message": "Failed to call a function", "failed_generation": "let flagged = 1"}});
    assert_fails(&chat.ask([Turn::raw_error(400, &echo.to_string())]).await, "provider_error");
    let response = json!({"status": "failed", "error": {"message": "Boom"}, "instructions": "Mind the context window"});
    let failed = format!("data: {}\n\n", json!({"type": "response.failed", "response": response}));
    assert_has(assert_fails(&chat.ask([Turn::raw(&failed)]).await, "provider_error"), "Boom");
}

#[tokio::test]
async fn a_secret_is_hidden_in_a_query_and_behind_escapes() {
    let table = "model = 'q/x'\n[providers.q]\napi = 'openai-chat'\napi_key_env = 'SCRIPTED_KEY'";
    let chat = Conversation::configured(|url| format!("{table}\nbase_url = '{url}/v1?key=ab%2Fhunter2'")).await;
    for body in [
        "no /v1?key=ab%2Fhunter2",
        r#"cut short: {"key":"ab\/hunter2"#,
        r#"{"errors":[{"msg":"bad sk\u002dscripted-0123456789"}]}"#,
    ] {
        let outcome = chat.ask([Turn::raw_error(401, body)]).await;
        let detail = assert_fails(&outcome, "key_refused");
        assert_has(detail, "[redacted]");
        assert_lacks(detail, "hunter2");
        assert_lacks(detail, "0123456789");
    }
}

#[tokio::test]
async fn an_overflow_is_told_apart() {
    let chat = Conversation::speaking(Format::Anthropic, "").await;
    let outcome = chat.ask([Turn::error(400, "prompt is too long: 201000 tokens > 200000 maximum")]).await;
    assert_has(assert_fails(&outcome, "context_overflow"), "201000");
}

#[tokio::test]
async fn a_filtered_answer_fails_in_every_format_that_filters() {
    for format in [Format::Chat, Format::Responses, Format::Anthropic, Format::Gemini] {
        let chat = Conversation::speaking(format, "").await;
        let outcome = chat.ask([Turn::text("Well").filtered()]).await;
        assert_fails(&outcome, "content_filtered");
        let [said] = outcome.entries("assistant")[..] else { panic!("{format:?}") };
        assert_eq!(said["content"][0]["text"], "Well");
        assert!(said["usage"]["input"].as_u64() > Some(0), "{format:?}: {said}");
        assert_eq!(chat.requests().len(), 1);
        assert_answers(&chat.ask([Turn::text("Fine.")]).await, "Fine.");
    }
}

#[tokio::test]
async fn retries_are_counted_and_a_long_wait_is_left_to_the_user() {
    let chat = Conversation::speaking(Format::Chat, "retries = 2").await;
    let outcome = chat.ask([(); 3].map(|()| Turn::error(503, "Down").retry_after(0))).await;
    assert_has(assert_fails(&outcome, "overloaded"), "Down");
    assert_eq!(chat.requests().len(), 3);
    let outcome = chat.ask([Turn::error(429, "Daily limit").retry_after(7200)]).await;
    assert_has(assert_fails(&outcome, "rate_limited"), "120 minutes");
}

#[tokio::test]
async fn a_server_that_is_not_there_is_named_without_its_password() {
    // Bound but not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let config =
        format!("model = 'gone/x'\n[providers.gone]\napi = 'openai-chat'\nbase_url = 'http://me:hunter2@{address}/v1'");
    let outcome = Conversation::configured(|_| config).await.ask([]).await;
    let detail = assert_fails(&outcome, "provider_unreachable");
    assert_has(detail, &format!("http://{address}"));
    assert_has(detail, "providers.gone.base_url");
    assert_lacks(detail, "hunter2");
}

#[tokio::test]
async fn bad_settings_are_named_before_anything_is_sent() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let provider = |fields| json!({"model": "mine/x", "providers": {"mine": fields}});
    for (settings, code, cause) in [
        (json!({"model": "gpt-5"}), "unknown_model", "provider/model"),
        (json!({"model": "opneai/gpt-5"}), "unknown_model", "openai, gemini"),
        (json!({"model": "openai/gpt-5"}), "missing_key", "OPENAI_API_KEY"),
        (json!({"model": "copilot/gpt-5"}), "missing_key", "vantage login copilot"),
        (json!({"model": "azure/gpt-5"}), "invalid_settings", "providers.azure.base_url"),
        (provider(json!({"base_url": "http://mine.invalid"})), "invalid_settings", "providers.mine.api"),
        (provider(json!({"api": "gemini", "base_url": "localhost:1"})), "invalid_settings", "providers.mine.base_url"),
        (json!({"providers": {"via-chat": {"idle_timeout": -1}}}), "invalid_settings", "idle_timeout"),
        (json!({"agent": {"options": {"reasoning": "hard"}}}), "invalid_settings", "minimal, low"),
        (json!({"agent": {"options": {"temperature": "hot"}}}), "invalid_settings", "temperature"),
    ] {
        assert_has(chat.refused(settings, code).await, cause);
    }
    assert!(chat.requests().is_empty());
}

#[tokio::test]
async fn a_provider_that_says_not_to_retry_is_not_asked_again() {
    let chat = Conversation::speaking(Format::Anthropic, "").await;
    assert_fails(&chat.ask([Turn::error(500, "Broken").header("x-should-retry", "false")]).await, "provider_error");
    assert_eq!(chat.requests().len(), 1);
}

#[tokio::test]
async fn providers_own_codes_for_lasting_errors_are_not_retried() {
    let chat = Conversation::speaking(Format::Responses, "").await;
    let refused = |status, error| Turn::raw_error(status, &json!({ "error": error }).to_string());
    let spend_limit = json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}});
    let deepseek = "The supported API model names are deepseek-flash, deepseek-v4-pro, but you passed x.";
    let chatgpt = json!({"detail": "The 'x' model is not supported when using Codex with a ChatGPT account."});
    for (turn, code) in [
        (refused(429, spend_limit), "no_credit"),
        (refused(429, json!({"code": "1308", "message": "Usage limit reached for 5 hour"})), "no_credit"),
        (refused(400, json!({"message": "Prompt too long"})), "context_overflow"),
        (refused(400, json!({"message": deepseek})), "unknown_model"),
        (Turn::raw_error(400, &chatgpt.to_string()), "unknown_model"),
        (failed_in_stream("bio_policy", "No."), "content_filtered"),
        (failed_in_stream("invalid_prompt", "No."), "provider_error"),
    ] {
        let before = chat.requests().len();
        chat.sandbox.provider.script([turn]);
        assert_fails(&chat.api.run(&chat.api.session().await, chat.prompt(json!({}))).await.finish().await, code);
        assert_eq!(chat.requests().len(), before + 1, "{code}");
    }
}

#[tokio::test]
async fn a_wait_that_is_named_inside_a_stream_is_honoured() {
    let chat = Conversation::speaking(Format::Responses, "").await;
    let outcome = chat.ask([failed_in_stream("rate_limit_exceeded", "Please try again in 20m30s.")]).await;
    assert_has(assert_fails(&outcome, "rate_limited"), "20 minutes");
}

fn failed_in_stream(code: &str, message: &str) -> Turn {
    let response = json!({"status": "failed", "error": {"code": code, "message": message}});
    Turn::raw(&format!("data: {}\n\n", json!({"type": "response.failed", "response": response})))
}
