//! Reasoning: its signatures, Claude's rules for it, and models that write it into their text.

use serde_json::{Value, json};

use super::exchange::{Exchange, MODELS, yes};
use super::{Conversation, FORMATS, assert_answers, read};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks};

const CLAUDE: &str = "anthropic/claude-sonnet-5-5";

#[tokio::test]
async fn reasoning_in_tags_is_reasoning_in_every_format() {
    for format in FORMATS {
        let chat = Conversation::speaking(format, "").await;
        for deltas in [["<thi", "nk>\nA draft.", "\n</th", "ink>\n\nYes."], ["A ", "draft.", "\n</th", "ink>\n\nYes."]]
        {
            let outcome = chat.ask([Turn::deltas(deltas).bytewise()]).await;
            assert_answers(&outcome, "Yes.");
            let [message] = outcome.entries("assistant")[..] else { panic!("{outcome:?}") };
            let blocks: Vec<_> =
                message["content"].as_array().unwrap().iter().map(|it| [&it["type"], &it["text"]]).collect();
            assert_eq!(blocks, [["reasoning", "A draft."], ["text", "Yes."]], "{format:?}");
        }
        let mention = "It ends in `</think>`:\n```\n</think>\n```";
        assert_answers(&chat.ask([Turn::text(mention)]).await, mention);
        assert_lacks(chat.last().body.to_string(), "A draft");
    }
}

#[tokio::test]
async fn a_lone_closing_tag_takes_back_the_text_that_a_client_has_seen() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let (turn, feed) = Turn::live();
    chat.sandbox.provider.script([turn]);
    let mut events = chat.api.run(&chat.session, chat.prompt(json!({}))).await;
    feed.send("A draft.");
    events.until_text("A draft.").await;
    chat.sandbox.until_stored("A draft.").await;
    feed.send("</think>Yes.");
    assert_eq!(events.until("entry.reset").await["text"], "");
    assert_eq!(events.until("reasoning.delta").await["text"], "A draft.");
    feed.finish();
    assert_answers(&events.finish().await, "Yes.");
    assert_eq!(chat.api.entries(&chat.session).await.len(), 2);
}

#[tokio::test]
async fn claudes_notes_are_shown_and_a_changed_history_fails_no_request() {
    for (model, options) in
        [(CLAUDE, json!({})), ("anthropic/claude-opus-5-9", json!({})), (CLAUDE, json!({"reasoning": "off"}))]
    {
        let mut exchange = Exchange::new().await;
        exchange
            .library
            .settings
            .models
            .insert(model.into(), serde_json::from_value(json!({"options": options})).unwrap());
        let message = exchange.ask(model, [yes().reasoning("A note")]).await;
        assert_eq!(message.reasoning(), "A note");
        exchange.system = "Make a plan.";
        exchange.add_prompt();
        exchange.ask(model, [yes()]).await;
        assert_eq!(exchange.library.provider.requests().len(), 2, "{model} with {options}");
    }
}

#[tokio::test]
async fn earlier_thinking_is_left_out_when_a_gateway_takes_no_binding() {
    let mut exchange = Exchange::new().await;
    let refusal = Turn::error(400, "thinking.adaptive.block_binding: Extra inputs are not permitted");
    exchange.ask(CLAUDE, [refusal, yes().reasoning("A note")]).await;
    exchange.system = "Make a plan.";
    exchange.add_prompt();
    exchange.ask(CLAUDE, [yes()]).await;
    exchange.assert_one_notice("earlier reasoning");
    assert_lacks(exchange.sent().to_string(), "A note");
}

#[tokio::test]
async fn the_signatures_of_chat_servers_go_back() {
    let piece = |fields: Value| json!({"reasoning_details": [fields]});
    let text = |text: &str| piece(json!({"type": "reasoning.text", "index": 0, "text": text}));
    let signed = json!([{"type": "reasoning.text", "index": 0, "text": "Hm", "signature": "c2ln"}]);
    let thinking = json!({"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]});
    for (deltas, field, expected) in [
        (
            vec![json!({"reasoning_text": "Hm"}), json!({"reasoning_opaque": "c2ln"})],
            "/reasoning_opaque",
            json!("c2ln"),
        ),
        (
            vec![text("H"), text("m"), piece(json!({"type": "reasoning.text", "index": 0, "signature": "c2ln"}))],
            "/reasoning_details",
            signed,
        ),
        (vec![json!({"content": [thinking]})], "/content/0", thinking.clone()),
    ] {
        let chat = Conversation::speaking(Format::Chat, "").await;
        let frames = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
        let last = json!({"choices": [{"delta": {"content": "One."}, "finish_reason": "stop"}]});
        let body: String = frames.chain([last]).map(|frame| format!("data: {frame}\n\n")).collect();
        let outcome = chat.ask([Turn::raw(&body)]).await;
        assert_answers(&outcome, "One.");
        assert_eq!(outcome.entries("assistant")[0]["content"][0]["text"], "Hm");
        assert_answers(&chat.ask([read("a.txt"), yes()]).await, "Yes.");
        assert_eq!(chat.last().body["messages"][2].pointer(field), Some(&expected));
    }
}

/// The first release stored each item whole, with an `origin` beside it.
#[tokio::test]
async fn what_the_first_release_stored_is_sent_back() {
    let details = json!([{"type": "reasoning.encrypted", "data": "ZGF0YQ=="}]);
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let reasoning = json!({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "ZW5j"});
    let thinking = json!({"type": "thinking", "thinking": "Hm", "signature": "c2ln"});
    let function = json!({"name": "read", "arguments": "{}"});
    for (model, api, reasoning_item, call_item, expected) in [
        (
            "openrouter/x",
            "openai-chat",
            json!({"reasoning": "Hm", "reasoning_details": details}),
            json!({"id": "c1", "type": "function", "function": function, "extra_content": extra}),
            json!({"/messages/2/reasoning": "Hm", "/messages/2/reasoning_details": details, "/messages/2/tool_calls/0/extra_content": extra}),
        ),
        (
            MODELS[1],
            "openai-responses",
            reasoning.clone(),
            json!({"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "read", "arguments": "{}", "status": "completed"}),
            json!({"/input/1": reasoning, "/input/2/id": "fc_1", "/input/3/call_id": "c1"}),
        ),
        (
            MODELS[2],
            "anthropic",
            thinking.clone(),
            json!({"type": "tool_use", "id": "c1", "name": "read", "input": {}, "caller": {"type": "direct"}}),
            json!({"/messages/1/content/0": thinking, "/messages/1/content/1/id": "c1"}),
        ),
        (
            MODELS[3],
            "gemini",
            json!({"text": "Hm", "thought": true}),
            json!({"functionCall": {"name": "read", "args": {}}, "thoughtSignature": "c2ln"}),
            json!({"/contents/1/parts/0": {"text": "Hm", "thought": true}, "/contents/1/parts/1/thoughtSignature": "c2ln"}),
        ),
        (MODELS[4], "ollama", json!({"thinking": "Hm"}), Value::Null, json!({"/messages/2/thinking": "Hm"})),
    ] {
        let native =
            |item: Value| json!({"api": api, "origin": {"api": api, "provider": "p", "model": "m"}, "item": item});
        let content = json!([
            {"type": "reasoning", "text": "Hm", "native": native(reasoning_item)},
            {"type": "tool_call", "id": "c1", "name": "read", "arguments": {}, "native": native(call_item)},
        ]);
        let mut exchange = Exchange::new().await;
        exchange.add("assistant", json!({"content": content, "model": model, "stop": "finished"}));
        exchange.add_result("c1", "ok", json!([]));
        let body = exchange.library.resolve(model).await.unwrap().body(exchange.request()).await.unwrap();
        for (place, value) in expected.as_object().unwrap() {
            assert_eq!(body.pointer(place), Some(value), "{place} of {body}");
        }
        assert_has(body.to_string(), "Seen");
    }
}
