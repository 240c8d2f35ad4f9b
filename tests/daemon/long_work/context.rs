use reqwest::Method;
use serde_json::{Value, json};

use super::{last, said, tools};
use crate::support::provider::{Request, Turn};
use crate::support::{Api, Events, Outcome, Sandbox, assert_has, assert_lacks};

const PRUNED: &str = "[This result was pruned";

fn is_summary(request: &Request) -> bool {
    tools(request).is_empty()
}

fn read(step: usize) -> Turn {
    Turn::call("read", json!({ "path": "big.txt", "offset": step * 30 + 1, "limit": 30 }))
}

/// Every request for a summary gets `summary`.
async fn small_window(more: &str, summary: &'static str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("context_window = 8000\n{more}"));
    sandbox.write(
        "big.txt",
        (0..10_000).map(|line| format!("this is line {line} of a very long file\n")).collect::<String>(),
    );
    sandbox.provider.improvise(move |request| is_summary(request).then(|| Turn::text(summary)));
    sandbox
}

async fn compact(api: &Api, session: &str, body: Value) -> Outcome {
    Events::of(api.request(Method::POST, &format!("/v1/sessions/{session}/compact")).json(&body)).await.finish().await
}

#[tokio::test]
async fn three_hundred_steps_fit_a_small_window_through_a_crash() {
    let sandbox = small_window("", "Read many lines.").await;
    sandbox.write("AGENTS.md", "Tabs, always.");
    let (api, (stalled, feed)) = (sandbox.daemon().await, Turn::live());
    let plan = Turn::call("todos", json!({ "items": [{ "text": "Reach the end", "status": "active" }] }));
    sandbox.provider.script([plan].into_iter().chain((0..150).map(read)).chain([stalled]));
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Read it all, slowly." })).await;
    feed.send("Half-way");
    events.until("text.delta").await;
    assert_has(said(&last(&sandbox)), "Read it all, slowly.");
    sandbox.kill_daemon().await;

    sandbox.provider.script((150..300).map(read).chain([Turn::text("Done.")]));
    let api = sandbox.daemon().await;
    assert_eq!(api.ask(&session, "Go on.").await.status, "completed");
    let (summaries, steps): (Vec<_>, Vec<_>) = sandbox.provider.requests().into_iter().partition(is_summary);
    // The provider refuses an invalid request, which would be one more.
    assert_eq!(steps.len(), 303);
    assert!((2..20).contains(&summaries.len()), "{}", summaries.len());
    for request in summaries.iter().chain(&steps) {
        assert!(request.body.to_string().len() < 8000 * 4);
    }
    assert!(steps.iter().all(|request| said(request).matches("Tabs, always.").count() == 1));
    for kept in ["Read many lines.", "active: Reach the end", "big.txt", "Go on.", "line 8999 of", "line 8910 of"] {
        assert_has(said(&last(&sandbox)), kept);
    }
    let entries = api.entries(&session).await;
    let reads =
        entries.iter().filter(|entry| entry["name"] == "read" && entry["text"].as_str().unwrap().contains("long file"));
    assert_eq!(reads.count(), 300);
}

#[tokio::test]
async fn pruning_keeps_the_last_exchanges_and_then_leaves_the_prefix_alone() {
    let sandbox = small_window("", "unused").await;
    sandbox.provider.script((0..11).map(read).chain([Turn::text("Done.")]));
    let api = sandbox.daemon().await;
    assert_eq!(api.ask(&api.session().await, "Read").await.entries("compaction").len(), 1);
    let texts: Vec<_> = sandbox.provider.requests().iter().map(said).collect();
    let first = texts.iter().position(|text| text.contains(PRUNED)).unwrap();
    assert_eq!(texts[first].matches(PRUNED).count(), first - 3);
    assert!(texts[first + 1].starts_with(&texts[first]));
}

#[tokio::test]
async fn the_keys_of_sia_prune_by_count() {
    let sandbox = Sandbox::new().await;
    let context = json!({ "max_tool": 2, "keep": 1, "exclude": ["grep"], "clear_input": true });
    sandbox.write(".vantage/config.json", json!({ "context": context }).to_string());
    sandbox.write("big.txt", "a line that is long enough\n".repeat(200));
    let padded = Turn::call("read", json!({ "path": format!("{}big.txt", "./".repeat(80)) }));
    sandbox.provider.script([
        Turn::call("grep", json!({ "pattern": "line" })),
        padded,
        read(1),
        read(2),
        Turn::text("Done."),
    ]);
    let api = sandbox.daemon().await;
    assert_eq!(sandbox.vantage(&["trust", "--yes"]).await.code, Some(0));
    assert_eq!(api.ask(&api.session().await, "Read").await.status, "completed");
    let request = last(&sandbox);
    assert_eq!(said(&request).matches(PRUNED).count(), 2);
    assert_has(said(&request), "big.txt");
    assert_lacks(request.body.to_string(), "././");
}

#[tokio::test]
async fn a_summary_that_is_no_smaller_is_tried_twice_and_the_history_stays() {
    let sandbox = small_window("[context]\ncompact_at = 0.7", "word ".repeat(6000).leak()).await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    sandbox.provider.script([
        Turn::text(&"first ".repeat(1450)),
        Turn::text(&"second ".repeat(1250)),
        Turn::text("Third."),
    ]);
    api.ask(&session, "One").await;
    api.ask(&session, "Two").await;
    let outcome = api.ask(&session, "Three").await;
    assert_eq!(sandbox.provider.requests().iter().filter(|request| is_summary(request)).count(), 2);
    assert_has(outcome.entries("notice")[0]["text"].as_str().unwrap(), "no smaller than the history");
    assert_eq!((&*outcome.status, outcome.entries("compaction").len()), ("completed", 0));
    assert_has(said(&last(&sandbox)), "first first");

    let outcome = api.ask(&session, &"long ".repeat(1000)).await;
    assert_has(outcome.error["detail"].as_str().unwrap(), ":VantageClear");
    assert_eq!(compact(&api, &session, json!({})).await.status, "failed");
}

#[tokio::test]
async fn an_overflow_error_compacts_and_retries_once() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.improvise(|request| is_summary(request).then(|| Turn::text("They spoke.")));
    let too_long = || Turn::error(400, "This model's maximum context length is 8192 tokens.");
    let long = || Turn::text(&"answer ".repeat(900));
    sandbox.provider.script([long(), too_long(), long(), too_long(), too_long()]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.ask(&session, "One").await;
    assert_eq!(api.ask(&session, "Two").await.status, "completed");
    assert_has(said(&last(&sandbox)), "They spoke.");
    assert_lacks(said(&last(&sandbox)), "answer answer");
    assert_eq!(api.ask(&session, "Three").await.error["code"], "context_overflow");
    assert_eq!(sandbox.provider.requests().len(), 7);
}

#[tokio::test]
async fn the_user_and_the_model_make_room_on_request_and_undo_takes_it_back() {
    let sandbox = small_window("", "The gist.").await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let next = async |turns: Vec<Turn>| {
        sandbox.provider.script(turns.into_iter().chain([Turn::text("Fine.")]));
        assert_eq!(api.ask(&session, "Next").await.status, "completed");
        said(&last(&sandbox))
    };
    assert_has(compact(&api, &session, json!({})).await.entries("notice")[0]["text"].as_str().unwrap(), "nothing");
    next(vec![read(0)]).await;

    compact(&api, &session, json!({ "args": { "shrink": "tools" } })).await;
    assert_has(next(Vec::new()).await, PRUNED);
    compact(&api, &session, json!({ "prompt": "the colours" })).await;
    assert_has(said(&last(&sandbox)), "keep this: the colours");
    let sent = next(Vec::new()).await;
    assert_eq!((sent.matches("Next").count(), sent.contains("The gist."), sent.contains("colours")), (1, true, false));

    compact(&api, &session, json!({ "args": { "shrink": "all" } })).await;
    api.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
    assert_has(next(Vec::new()).await, "The gist.");
    compact(&api, &session, json!({ "args": { "shrink": "all" } })).await;
    assert_lacks(next(Vec::new()).await, "The gist.");

    let sent = next(vec![read(1), read(2), Turn::call("compact", json!({}))]).await;
    assert_has(&sent, "The gist.");
    assert_lacks(&sent, "line 30 of");
}

#[tokio::test]
async fn a_summary_for_a_small_fast_model_is_made_in_parts() {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!(
        "model = 'local/test'\nfast_model = 'tiny/test'\n[providers.local]\napi = 'openai-chat'\nbase_url = '{url}/v1'\n\
         [providers.tiny]\napi = 'openai-chat'\nbase_url = '{url}/v1'\ncontext_window = 2000"
    ));
    sandbox.provider.improvise(|request| {
        Some(Turn::text(&if is_summary(request) { "Notes.".into() } else { "answer ".repeat(2000) }))
    });
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.ask(&session, "One").await;
    assert_eq!(compact(&api, &session, json!({})).await.status, "completed");
    let parts: Vec<_> =
        sandbox.provider.requests().iter().map(said).filter(|text| text.contains("Summarise it")).collect();
    assert!(parts.len() > 2 && parts.iter().all(|part| part.len() < 2000 * 3));
    assert_has(&parts[1], "Notes.");
}

#[tokio::test]
async fn a_useless_summary_does_not_stop_later_ones_and_a_long_prompt_keeps_its_end() {
    let sandbox = small_window("[context]\nkeep = 100", "word ".repeat(100).leak()).await;
    sandbox
        .provider
        .script([Turn::call("compact", json!({}))].into_iter().chain((0..30).map(read)).chain([Turn::text("Done.")]));
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, &format!("{} Never delete.", "Please. ".repeat(700))).await;
    assert_eq!(outcome.status, "completed");
    assert_has(said(&last(&sandbox)), "[Summary of");
    assert_has(said(&last(&sandbox)), "Never delete.");
}

#[tokio::test]
async fn a_summary_neither_goes_to_nor_frees_text_for_a_provider_that_may_not_see_it() {
    let sandbox = Sandbox::new().await;
    let provider =
        |name: &str| format!("[providers.{name}]\napi = 'openai-chat'\nbase_url = '{}/v1'\n", sandbox.provider.url());
    let privacy = "[[privacy]]\nfolder = 'private'\nproviders = ['local']";
    sandbox.configure(&format!(
        "model = 'local/test'\nfast_model = 'cloud/fast'\n{}{}{privacy}",
        provider("local"),
        provider("cloud")
    ));
    sandbox.write("private/plan.txt", "the plan\n".repeat(50));
    sandbox.provider.script([
        Turn::call("grep", json!({ "pattern": "plan" })),
        Turn::text("Seen."),
        Turn::text("A plan."),
    ]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.ask(&session, "Look").await;
    assert_eq!(compact(&api, &session, json!({})).await.entries("compaction").len(), 1);
    assert!(sandbox.provider.requests().iter().all(|request| request.body["model"] == "test"));
    let switch = json!({ "prompt": "Hi", "settings": { "model": "cloud/big" } });
    api.post(&format!("/v1/sessions/{session}/runs"), switch).await.problem("forbidden");
}
