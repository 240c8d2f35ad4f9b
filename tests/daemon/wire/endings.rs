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
async fn gemini_is_asked_to_continue_an_unfinished_answer() {
    let chat = Conversation::speaking(Format::Gemini, "retries = 0").await;
    let unfinished = |token: Value| {
        let content = json!({"parts": [{"text": "One, "}]});
        let candidate = json!({"content": content, "finishReason": "CONTINUATION", "continuationToken": token});
        Turn::raw(&events(&[json!({"candidates": [candidate]})]))
    };
    assert_answers(&chat.ask([unfinished(json!("dG9r")), Turn::text("two.")]).await, "One, two.");
    let [first, second] = &chat.requests()[..] else { panic!("it was not continued once") };
    assert_eq!(
        (&second.body["contents"], &second.body["continuationToken"]),
        (&first.body["contents"], &json!("dG9r"))
    );
    assert_eq!(chat.ask([unfinished(Value::Null)]).await.entries("assistant")[0]["stop"], "length");
}

#[tokio::test]
async fn a_refusal_is_a_failure_and_never_text() {
    let chunk = |delta: Value, reason: Value| json!({"choices": [{"delta": delta, "finish_reason": reason}]});
    let message = json!({"type": "message", "content": [{"type": "refusal", "refusal": "I can't help."}]});
    let completed = json!({"type": "response.completed", "response": {"output": [message]}});
    let details = json!({"stop_reason": "refusal", "stop_details": {"explanation": "I can't help."}});
    for (format, frames) in [
        (
            Format::Chat,
            vec![chunk(json!({"refusal": "I can't "}), Value::Null), chunk(json!({"refusal": "help."}), json!("stop"))],
        ),
        (Format::Chat, vec![chunk(json!({"content": message["content"]}), json!("stop"))]),
        (Format::Responses, vec![json!({"type": "response.refusal.delta", "delta": "I can't "}), completed.clone()]),
        (Format::Responses, vec![completed]),
        (Format::Anthropic, vec![json!({"type": "message_delta", "delta": details})]),
    ] {
        let chat = Conversation::speaking(format, "").await;
        let outcome = chat.ask([Turn::raw(&events(&frames))]).await;
        assert_has(assert_fails(&outcome, "content_filtered"), "\"I can't help.\"");
        assert_eq!(outcome.text, "");
        assert_answers(&chat.ask([Turn::text("Fine.")]).await, "Fine.");
    }
}

#[tokio::test]
async fn a_server_that_does_not_stream_is_understood() {
    let text = json!([{"type": "text", "text": "Hi"}]);
    for (format, body) in [
        (Format::Chat, json!({"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]})),
        (Format::Responses, json!({"status": "completed", "output": [{"type": "message", "content": text}]})),
        (Format::Anthropic, json!({"type": "message", "content": text, "stop_reason": "end_turn"})),
        (Format::Gemini, json!([{"candidates": [{"content": {"parts": text}, "finishReason": "STOP"}]}])),
    ] {
        let chat = Conversation::speaking(format, "retries = 0").await;
        assert_answers(&chat.ask([Turn::raw(&format!("\n {body:#}"))]).await, "Hi");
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
