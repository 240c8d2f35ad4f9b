//! Token counts that a provider spreads over several frames, or reports in its own way.

use serde_json::{Value, json};

use super::{Conversation, assert_answers};
use crate::support::provider::{Format, Turn};

/// `expected` is the input, the output, and the cached part of the input.
async fn check(format: Format, frames: &[Value], expected: [u64; 3]) {
    let body: String = frames.iter().map(|frame| format!("data: {frame}\n\n")).collect();
    let outcome = Conversation::speaking(format, "").await.ask([Turn::raw(&body)]).await;
    assert_answers(&outcome, "Yes.");
    let usage = &outcome.entries("assistant")[0]["usage"];
    assert_eq!(["input", "output", "cache_read"].map(|count| usage[count].as_u64().unwrap()), expected, "{frames:?}");
}

#[tokio::test]
async fn a_final_zero_replaces_a_count_only_in_a_complete_report() {
    for (last, expected) in [
        (json!({"output_tokens": 8}), [150, 8, 50]),
        (json!({"input_tokens": 0, "cache_read_input_tokens": 0, "output_tokens": 8}), [150, 8, 50]),
        (json!({"input_tokens": 120, "cache_read_input_tokens": 0, "output_tokens": 8}), [120, 8, 0]),
    ] {
        let frames = [
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 100, "cache_read_input_tokens": 50}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Yes."}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": last}),
            json!({"type": "message_stop"}),
        ];
        check(Format::Anthropic, &frames, expected).await;
    }
}

#[tokio::test]
async fn geminis_last_report_replaces_the_earlier_ones() {
    let frames = [
        json!({
            "candidates": [{"content": {"parts": [{"text": "Yes."}]}}],
            "usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 15},
        }),
        json!({"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 80, "thoughtsTokenCount": 70}}),
    ];
    check(Format::Gemini, &frames, [80, 70, 0]).await;
}

#[tokio::test]
async fn tokens_that_only_the_total_counts_are_reasoning_unless_they_are_audio() {
    for (audio, expected) in [(0, [10, 90, 0]), (70, [80, 20, 0])] {
        let details = json!({"audio_tokens": audio});
        let usage = json!({"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 100, "prompt_tokens_details": details});
        let frame = json!({"choices": [{"delta": {"content": "Yes."}, "finish_reason": "stop"}], "usage": usage});
        check(Format::Chat, &[frame], expected).await;
    }
}
