//! What must hold in every wire format. The scripted provider refuses any request that a real one would.

use serde_json::{Value, json};

use super::{Conversation, FORMATS, KEY, assert_answers, assert_fails, name, read};
use crate::support::provider::{Format, Turn};
use crate::support::{assert_has, assert_lacks, within};

macro_rules! in_every_format {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            in_every_format!(
                @one $check: chat Chat, responses Responses, anthropic Anthropic, gemini Gemini, ollama Ollama
            );
        }
    )*};
    (@one $check:ident: $($test:ident $format:ident),*) => {$(
        #[tokio::test]
        async fn $test() {
            super::$check(super::Format::$format).await;
        }
    )*};
}

in_every_format!(
    a_stream_split_at_every_byte_gives_the_same_text_and_usage,
    parallel_calls_each_run_once_on_one_connection,
    a_broken_stream_is_retried_without_its_calls_or_its_text,
    when_retries_fail_the_partial_text_stays_and_the_session_goes_on,
    silence_ends_in_a_time_out,
    a_rate_limit_is_waited_out_as_told_and_can_be_cancelled,
    a_cancel_hangs_up,
    a_call_at_the_output_limit_never_runs,
    a_prompt_may_follow_a_tools_result,
    reasoning_goes_back_to_its_own_model_only,
    blank_answers_and_results_leave_a_valid_history,
    a_model_that_refuses_tools_answers_without_them,
    a_refused_key_is_not_retried_and_is_written_nowhere,
    each_of_twenty_turns_extends_the_request_before_it,
);

async fn a_stream_split_at_every_byte_gives_the_same_text_and_usage(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let outcome = chat.ask([Turn::deltas(["é漢", "🙂\r\n", " end"]).reasoning("思").bytewise()]).await;
    assert_answers(&outcome, "é漢🙂\r\n end");
    assert_eq!(outcome.of_type("reasoning.delta")[0]["text"], "思");
    let usage = &outcome.entries("assistant")[0]["usage"];
    let cached = if format == Format::Ollama { 0 } else { 40 };
    assert_eq!([&usage["input"], &usage["output"], &usage["cache_read"]], [100, 10, cached]);
    assert_eq!(outcome.entries("assistant")[0]["cost"], Value::Null);
}

async fn parallel_calls_each_run_once_on_one_connection(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let calls = read("a.txt").and_call("read", json!({"path": "b.txt"})).and_call("ls", json!({}));
    let outcome = chat.ask([calls, Turn::text("Seen.")]).await;
    assert_answers(&outcome, "Seen.");
    let results = outcome.entries("tool");
    assert_eq!(results.iter().map(|result| &result["status"]).collect::<Vec<_>>(), ["ok"; 3]);
    for text in ["alpha", "beta"] {
        assert_has(chat.last().body.to_string(), text);
    }
    assert_answers(&chat.ask([Turn::text("More.")]).await, "More.");
    let requests = chat.requests();
    assert!(requests.iter().all(|request| request.connection == requests[0].connection));
}

async fn a_broken_stream_is_retried_without_its_calls_or_its_text(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let half = || Turn::text("Half").and_call("read", json!({"path": "a.txt"}));
    for broken in [half().cut(), half().then_error("the model fell over")] {
        let outcome = chat.ask([broken, Turn::text("Whole.")]).await;
        assert_answers(&outcome, "Whole.");
        assert_eq!((outcome.of_type("run.retrying").len(), outcome.entries("tool").len()), (1, 0));
    }
}

async fn when_retries_fail_the_partial_text_stays_and_the_session_goes_on(format: Format) {
    let chat = Conversation::speaking(format, "retries = 0").await;
    let cut = chat.ask([Turn::text("Half").reasoning("Hm").cut()]).await;
    assert_fails(&cut, "stream_cut");
    assert_eq!(cut.text, "Half");
    let failed = chat.ask([Turn::text("").reasoning("Only thought").then_error("the model fell over")]).await;
    assert_has(assert_fails(&failed, "provider_error"), "the model fell over");
    assert_answers(&chat.ask([Turn::text("Whole.")]).await, "Whole.");
    assert_has(chat.last().body.to_string(), "Half");
    assert_lacks(chat.last().body.to_string(), "Only thought");
}

async fn silence_ends_in_a_time_out(format: Format) {
    let chat = Conversation::speaking(format, "retries = 0\nidle_timeout = 0.2").await;
    let (turn, _feed) = Turn::live();
    assert_has(assert_fails(&chat.ask([turn]).await, "stream_cut"), "idle_timeout");
}

async fn a_rate_limit_is_waited_out_as_told_and_can_be_cancelled(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let outcome =
        chat.ask([Turn::error(529, "Busy"), Turn::error(429, "Slow").retry_after(0), Turn::text("Now.")]).await;
    assert_answers(&outcome, "Now.");
    let retries = outcome.of_type("run.retrying");
    let said: Vec<_> = retries.iter().map(|retry| json!([retry["error"]["code"], retry["wait_ms"]])).collect();
    assert_eq!(said, [json!(["overloaded", 500]), json!(["rate_limited", 0])]);

    chat.sandbox.provider.script([Turn::error(429, "Slow").retry_after(300)]);
    let mut events = chat.api.run(&chat.session, chat.prompt(json!({}))).await;
    assert_eq!(events.until("run.retrying").await["wait_ms"], 300_000);
    chat.api.post(&format!("/v1/sessions/{}/cancel", chat.session), json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    assert_eq!(chat.requests().len(), 4);
}

async fn a_cancel_hangs_up(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let (turn, feed) = Turn::live();
    chat.sandbox.provider.script([turn]);
    let mut events = chat.api.run(&chat.session, chat.prompt(json!({}))).await;
    feed.send("So far");
    events.until_text("So far").await;
    chat.api.post(&format!("/v1/sessions/{}/cancel", chat.session), json!({})).await;
    within("the daemon to hang up", feed.closed()).await;
    assert_answers(&chat.ask([Turn::text("Next.")]).await, "Next.");
}

async fn a_call_at_the_output_limit_never_runs(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let outcome =
        chat.ask([read("a.txt").and_raw_call("read", r#"{"path": "b.txt"#).length(), Turn::text("Sorry.")]).await;
    assert_answers(&outcome, "Sorry.");
    let sent = chat.last().body.to_string();
    assert_has(&sent, "alpha");
    assert_has(&sent, "output limit");
    assert_lacks(&sent, "beta");
}

async fn a_prompt_may_follow_a_tools_result(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    assert_fails(&chat.ask([read("a.txt").reasoning("Hm"), Turn::error(402, "Pay")]).await, "no_credit");
    assert_answers(&chat.ask([Turn::text("Next.")]).await, "Next.");
    assert_has(chat.last().body.to_string(), "alpha");
}

async fn reasoning_goes_back_to_its_own_model_only(format: Format) {
    let mut chat = Conversation::speaking(format, "").await;
    assert_answers(&chat.ask([read("a.txt").reasoning("Private thought"), Turn::text("One.")]).await, "One.");
    let before = history(&chat.last().body);
    assert_has(json!(before).to_string(), "Private thought");

    chat.sandbox.kill_daemon().await;
    chat.api = chat.sandbox.daemon().await;
    assert_answers(&chat.ask([Turn::text("Two.")]).await, "Two.");
    assert_eq!(history(&chat.last().body)[..before.len()], before);

    for other in FORMATS {
        let model = format!("{}/gemini-3-other", name(other));
        assert_answers(&chat.ask_with(json!({"model": model}), [Turn::text("Three.")]).await, "Three.");
        assert_has(chat.last().body.to_string(), "alpha");
        assert_lacks(chat.last().body.to_string(), "Private thought");
    }
}

async fn blank_answers_and_results_leave_a_valid_history(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    chat.sandbox.write("empty.txt", "");
    let blank = Turn::text("\n\n").and_call("read", json!({"path": "empty.txt"}));
    let outcome = chat.ask([blank, Turn::text("").reasoning("Nothing to say")]).await;
    assert_eq!(outcome.status, "completed", "{}", outcome.error);
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "empty answer");
    assert_answers(&chat.ask([Turn::text("Fine.")]).await, "Fine.");
}

async fn a_model_that_refuses_tools_answers_without_them(format: Format) {
    let chat = Conversation::speaking(format, "").await;
    let first = chat.ask([Turn::error(400, "test does not support tools"), Turn::text("One.")]).await;
    assert_answers(&first, "One.");
    assert_has(first.entries("notice")[0]["text"].as_str().unwrap(), "takes no tools");
    let second = chat.ask([Turn::text("Two.")]).await;
    assert_answers(&second, "Two.");
    assert!(second.entries("notice").is_empty());
    let offered: Vec<_> = chat.requests().iter().map(|request| request.body.get("tools").is_some()).collect();
    assert_eq!(offered, [true, false, false]);
}

async fn a_refused_key_is_not_retried_and_is_written_nowhere(format: Format) {
    let chat = Conversation::speaking(format, "retries = 1").await;
    let echo = format!("Key {KEY} is no good");
    let refused = chat.ask([Turn::error(401, &echo)]).await;
    assert_has(assert_fails(&refused, "key_refused"), "SCRIPTED_KEY");
    let [request] = &chat.requests()[..] else { panic!("it was retried") };
    let header = match format {
        Format::Anthropic => "x-api-key",
        Format::Gemini => "x-goog-api-key",
        _ => "authorization",
    };
    assert_has(request.headers[header].to_str().unwrap(), KEY);
    assert_lacks(&request.path, KEY);

    let in_stream = chat.ask([Turn::error(500, &echo).retry_after(0), Turn::text("").then_error(&echo)]).await;
    assert_has(assert_fails(&in_stream, "provider_error"), "is no good");
    assert_lacks(format!("{refused:?}{in_stream:?}{}", chat.sandbox.written()), KEY);
}

async fn each_of_twenty_turns_extends_the_request_before_it(format: Format) {
    let chat = Conversation::speaking(format, "context_window = 1000000").await;
    for turn in 0..20 {
        let path = format!("{turn}.txt");
        chat.sandbox.write(&path, format!("File {turn}"));
        let call =
            Turn::text("Looking. ").reasoning(&format!("Thought {turn}")).and_call("read", json!({"path": path}));
        assert_answers(&chat.ask([call, Turn::text("Seen.")]).await, "Looking. Seen.");
    }
    let requests = chat.requests();
    assert_eq!(requests.len(), 40);
    for pair in requests.windows(2) {
        let [(earlier_rest, earlier), (later_rest, later)] = [0, 1].map(|index| {
            let mut body = pair[index].body.clone();
            let history = history(&body).iter().map(Value::to_string).collect::<Vec<_>>();
            body.as_object_mut().unwrap().retain(|key, _| !HISTORY_KEYS.contains(&&**key));
            (body.to_string(), history)
        });
        assert_eq!(earlier_rest, later_rest);
        assert_eq!(earlier, later[..earlier.len()]);
        assert!(later.len() > earlier.len());
    }
}

const HISTORY_KEYS: [&str; 3] = ["messages", "input", "contents"];

/// The messages of a request, less Anthropic's cache markers.
fn history(body: &Value) -> Vec<Value> {
    let mut messages = HISTORY_KEYS.iter().find_map(|key| body[key].as_array()).unwrap().clone();
    let blocks = messages.iter_mut().filter_map(|message| message.get_mut("content")?.as_array_mut()).flatten();
    for block in blocks {
        block.as_object_mut().unwrap().shift_remove("cache_control");
    }
    messages
}

#[tokio::test]
async fn a_call_is_shown_before_its_message_ends() {
    for format in FORMATS {
        let chat = Conversation::speaking(format, "").await;
        let (turn, feed) = Turn::live();
        chat.sandbox.provider.script([turn]);
        feed.call("write", r#"{"path": "new.txt", "content": "1\n2\n"}"#);
        let mut events = chat.api.run(&chat.session, chat.prompt(json!({}))).await;
        while events.until("tool.preparing").await["calls"][0]["lines"] != 2 {}
        assert_eq!(events.seen.last().unwrap()["calls"][0]["title"], "write new.txt", "{format:?}");
    }
}
