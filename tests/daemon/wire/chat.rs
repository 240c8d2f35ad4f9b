//! The many ways in which servers bend Chat Completions.

use serde_json::{Value, json};

use super::{Conversation, assert_answers, assert_fails, read};
use crate::support::assert_has;
use crate::support::provider::{Format, Turn};

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": delta}]}))
}

fn finish(reason: &str) -> String {
    format!("data: {}\n\n", json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}))
}

#[tokio::test]
async fn an_untidy_stream_gives_the_same_text_and_usage() {
    let chat = Conversation::speaking(Format::Chat, "retries = 0").await;
    let text = delta(json!({"content": "é漢🙂"}));
    let usage = "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":3}}\n\n";
    let tidy = format!("{text}{}{usage}", finish("stop"));
    for (case, turn) in [
        ("comments", Turn::raw(&format!(": ping\n\ndata:\n\n{tidy}: bye\n\ndata: [DONE]\n\n"))),
        ("a bare word", Turn::raw(&format!("data: ping\n\n{tidy}"))),
        ("half a character", Turn::raw(&(text.replace('🙂', "\\ud83d") + &tidy.replace("é漢🙂", "\\ude42")))),
        ("Groq's usage", Turn::raw(&tidy.replace("\"usage\"", "\"x_groq\":{\"usage\"").replace(":3}", ":3}}"))),
        ("no space", Turn::raw(&tidy.replace("data: ", "data:"))),
        ("CRLF and a BOM", Turn::raw(&format!("\u{feff}{}", tidy.replace('\n', "\r\n"))).bytewise()),
        ("empty choices", Turn::raw(&format!("data: {{\"choices\":[],\"error\":null}}\n\n{tidy}"))),
        ("an unknown reason", Turn::raw(&format!("{text}{}{usage}", finish("eot")))),
        ("no last blank line", Turn::raw(tidy.trim_end())),
        ("a dropped socket", Turn::raw(&tidy).cut()),
    ] {
        let outcome = chat.ask([turn]).await;
        assert_eq!((&*outcome.status, &*outcome.text), ("completed", "é漢🙂"), "{case}: {}", outcome.error);
        assert_eq!(outcome.entries("assistant")[0]["usage"]["input"], 7, "{case}");
    }
}

#[tokio::test]
async fn an_end_that_is_no_finish_is_never_success() {
    let chat = Conversation::speaking(Format::Chat, "retries = 0").await;
    let text = delta(json!({"content": "Half"}));
    let beside = json!({"error": {"message": "upstream died"}, "choices": [{"delta": {}, "finish_reason": "stop"}]});
    for (body, code, cause) in [
        (format!("{text}data: [DONE]\n\n"), "stream_cut", "closed the connection"),
        (String::new(), "stream_cut", "closed the connection"),
        (format!("{text}data: {beside}\n\n"), "provider_error", "upstream died"),
        (format!("{text}{}", finish("error")), "provider_error", "`error`"),
        (format!("{text}data: {{\"choices\": [\n\n{}", finish("stop")), "provider_error", "via-chat"),
    ] {
        assert_has(assert_fails(&chat.ask([Turn::raw(&body)]).await, code), cause);
    }
}

#[tokio::test]
async fn calls_are_assembled_however_their_fragments_are_labelled() {
    let chat = Conversation::speaking(Format::Chat, "retries = 0").await;
    let part = |index: Value, id: Value, name: Value, arguments: &str| {
        delta(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]}))
    };
    let (null, empty) = (Value::Null, json!(""));
    let indexes = [[json!(0), json!(1)], [json!(0), json!(0)], [null.clone(), null.clone()]];
    let ids = [[json!("x"), json!("y")], [null.clone(), null.clone()], [empty.clone(), empty.clone()]];
    for indexes in &indexes {
        for ids in &ids {
            for (later_id, later_name) in [(&null, &null), (&empty, &empty), (&null, &json!("read"))] {
                let calls = [0, 1].map(|n| {
                    let rest = format!("\"{}.txt\"}}", ["a", "b"][n]);
                    part(indexes[n].clone(), ids[n].clone(), json!("read"), "")
                        + &part(indexes[n].clone(), later_id.clone(), later_name.clone(), "{\"path\":")
                        + &part(indexes[n].clone(), later_id.clone(), later_name.clone(), &rest)
                });
                let body = calls.concat() + &finish("stop");
                let outcome = chat.ask([Turn::raw(&body), Turn::text("Seen.")]).await;
                let titles: Vec<_> = outcome.entries("tool").iter().map(|result| &result["title"]).collect();
                assert_eq!(titles, ["read a.txt", "read b.txt"], "{body}");
                assert_answers(&outcome, "Seen.");
            }
        }
    }
}

#[tokio::test]
async fn calls_are_assembled_when_their_labels_mislead() {
    let chat = Conversation::speaking(Format::Chat, "retries = 0").await;
    let (a, b) = (r#"{"path":"a.txt"}"#, r#"{"path":"b.txt"}"#);
    let named = |id, arguments| json!({"index": 0, "id": id, "function": {"name": "read", "arguments": arguments}});
    let bare = |arguments| json!({"index": 0, "function": {"arguments": arguments}});
    let head = |index, id| json!({"index": index, "id": id});
    let rest = |index, arguments| json!({"index": index, "function": {"name": "read", "arguments": arguments}});
    for fragments in [
        vec![named("x", a), named("x", b)],
        vec![named("x", a), named("x", a), named("y", b)],
        vec![named("x", "{}"), bare(a), named("y", "{}"), bare(&b[..4]), bare(&b[4..])],
        vec![named("w", &a[..4]), named("x", &a[4..]), named("y", &b[..4]), named("z", &b[4..])],
        vec![head(1, "x"), rest(1, a), head(2, "y"), rest(2, b)],
    ] {
        let body: String = fragments.iter().map(|it| delta(json!({"tool_calls": [it]}))).collect();
        let outcome = chat.ask([Turn::raw(&(body + &finish("stop"))), Turn::text("Seen.")]).await;
        let titles: Vec<_> = outcome.entries("tool").iter().map(|result| &result["title"]).collect();
        assert_eq!(titles, ["read a.txt", "read b.txt"], "{fragments:?}");
    }
}

#[tokio::test]
async fn empty_arguments_are_an_empty_object_and_a_shared_id_is_made_unique() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let call = |index| json!({"index": index, "id": "same", "function": {"name": "ls", "arguments": ""}});
    let body = delta(json!({"tool_calls": [call(0), call(1)]})) + &finish("tool_calls");
    let outcome = chat.ask([Turn::raw(&body), Turn::text("Seen.")]).await;
    assert_answers(&outcome, "Seen.");
    let calls = &outcome.entries("assistant")[0]["content"];
    assert_eq!([&calls[0]["arguments"], &calls[1]["arguments"]], [&json!({}); 2]);
    assert_ne!(calls[0]["id"], calls[1]["id"]);
}

#[tokio::test]
async fn arguments_that_are_not_json_are_not_guessed_at() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let outcome = chat.ask([Turn::text("").and_raw_call("read", r#"{"path": "a.txt""#), Turn::text("Sorry.")]).await;
    assert_answers(&outcome, "Sorry.");
    assert_has(outcome.entries("tool")[0]["text"].as_str().unwrap(), "not a valid JSON object");
}

#[tokio::test]
async fn reasoning_content_is_sent_back_as_each_server_wants() {
    let has_field = |chat: &Conversation| -> Vec<bool> {
        let messages = chat.last().body["messages"].as_array().unwrap().clone();
        messages.iter().filter(|it| it["role"] == "assistant").map(|it| it.get("reasoning_content").is_some()).collect()
    };
    for (complaint, expected) in [
        ("Missing `reasoning_content` field in the assistant message", true),
        ("property 'reasoning_content' is unsupported", false),
        ("Extra inputs are not permitted, field: 'messages[2].reasoning'", false),
    ] {
        let chat = Conversation::speaking(Format::Chat, "").await;
        let turns = [read("a.txt").reasoning("Hm"), read("b.txt"), Turn::error(400, complaint), Turn::text("One.")];
        assert_answers(&chat.ask(turns).await, "One.");
        assert_eq!(has_field(&chat), [expected; 2]);
        assert_answers(&chat.ask([Turn::text("Two.")]).await, "Two.");
        assert_eq!(has_field(&chat), [expected; 3]);
    }
}

#[tokio::test]
async fn a_server_that_refuses_stream_options_gets_none() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    assert_answers(&chat.ask([Turn::error(422, "Extra inputs: stream_options"), Turn::text("One.")]).await, "One.");
    let sent: Vec<_> = chat.requests().iter().map(|request| request.body.get("stream_options").is_some()).collect();
    assert_eq!(sent, [true, false]);
}

#[tokio::test]
async fn mistral_gets_no_prompt_right_after_a_tools_result() {
    let provider = "[providers.mistral]\napi_key_env = 'SCRIPTED_KEY'";
    let chat =
        Conversation::configured(|url| format!("model = 'mistral/mistral-x'\n{provider}\nbase_url = '{url}'")).await;
    assert_fails(&chat.ask([read("a.txt"), Turn::error(402, "Pay")]).await, "no_credit");
    assert_answers(&chat.ask([Turn::text("Next.")]).await, "Next.");
}

#[tokio::test]
async fn a_signature_on_a_call_goes_back() {
    let chat = Conversation::speaking(Format::Chat, "").await;
    let extra = json!({"google": {"thought_signature": "c2ln"}});
    let call = json!({"index": 0, "id": "x", "function": {"name": "ls", "arguments": "{}"}, "extra_content": extra});
    let body = delta(json!({"tool_calls": [call]})) + &finish("tool_calls");
    assert_answers(&chat.ask([Turn::raw(&body), Turn::text("Seen.")]).await, "Seen.");
    assert_eq!(chat.last().body["messages"][2]["tool_calls"][0]["extra_content"], extra);
    assert_eq!(chat.last().body["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}
