//! The unusual ways in which a stream ends.

use serde_json::{Value, json};

use super::{Conversation, assert_answers, assert_fails};
use crate::support::assert_has;
use crate::support::provider::{Format, Turn};

fn events(frames: &[Value]) -> String {
    frames.iter().map(|frame| format!("data: {frame}\n\n")).collect()
}

#[tokio::test]
async fn geminis_failures_are_failures_and_run_no_call() {
    let chat = Conversation::speaking(Format::Gemini, "retries = 1").await;
    let parts = json!([{"functionCall": {"name": "ls", "args": {}}}]);
    let ending = |reason| json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}]});
    let turn = |frame| Turn::raw(&events(&[frame]));
    for (frame, code) in [
        (ending("RECITATION"), "content_filtered"),
        (json!({"promptFeedback": {"blockReason": "SAFETY"}}), "content_filtered"),
        (ending("MISSING_THOUGHT_SIGNATURE"), "provider_error"),
    ] {
        let before = chat.requests().len();
        assert_fails(&chat.ask([turn(frame)]).await, code);
        assert_eq!(chat.requests().len(), before + 1);
    }
    for reason in ["MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "OTHER"] {
        let outcome = chat.ask([turn(ending(reason)), Turn::text("Again.")]).await;
        assert_answers(&outcome, "Again.");
        assert!(outcome.entries("tool").is_empty(), "{reason}");
    }
}

#[tokio::test]
async fn an_error_keeps_its_message_however_it_is_framed() {
    for (format, body) in [
        (Format::Chat, "data: {\"object\":\"error\",\"message\":\"engine died\"}\n\n"),
        (Format::Chat, "event: error\ndata: {\"message\":\"engine died\"}\n\n"),
        (Format::Chat, "error: {\"code\":500,\"message\":\"engine died\"}\n\ndata: [DONE]\n\n"),
        (Format::Chat, "{\"code\":1113,\"msg\":\"engine died\"}"),
        (Format::Gemini, "data: {\"candidates\":[]}\n\n{\n \"error\": {\n \"message\": \"engine died\"}\n}\n"),
    ] {
        let chat = Conversation::speaking(format, "retries = 0").await;
        assert_has(assert_fails(&chat.ask([Turn::raw(body).bytewise()]).await, "provider_error"), ": engine died.");
    }
}

#[tokio::test]
async fn anthropics_stop_reason_is_not_the_last_word() {
    let chat = Conversation::speaking(Format::Anthropic, "retries = 0").await;
    let turn = |reason: &str, last: Value| {
        Turn::raw(&events(&[
            json!({"type": "message_start", "message": {"id": "m", "role": "assistant", "content": []}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Hi"}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": reason}}),
            json!({"type": "ping"}),
            last,
        ]))
    };
    let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}});
    assert_has(assert_fails(&chat.ask([turn("end_turn", error)]).await, "overloaded"), "Busy");
    assert_answers(&chat.ask([turn("end_turn", json!({"type": "ping"}))]).await, "Hi");
    let chat = Conversation::speaking(Format::Anthropic, "retries = 0").await;
    let full = turn("model_context_window_exceeded", json!({"type": "message_stop"}));
    assert_has(assert_fails(&chat.ask([full]).await, "context_overflow"), "filled the context window");
}

#[tokio::test]
async fn ollamas_last_line_needs_no_reason_and_no_prompt_count() {
    let chat = Conversation::speaking(Format::Ollama, "retries = 0").await;
    let line = json!({"message": {"role": "assistant", "content": "Hi"}, "done": true, "eval_count": 9});
    let outcome = chat.ask([Turn::raw(&format!("{line}\n"))]).await;
    assert_answers(&outcome, "Hi");
    assert_eq!(outcome.entries("assistant")[0]["usage"]["output"], 9);
}
