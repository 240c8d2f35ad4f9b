use serde_json::json;

use super::{sent, sent_text};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn a_run_streams_its_answer_and_ends_its_stream() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::deltas(["Hel", "lo ", "漢"])]);
    let api = sandbox.daemon().await;
    let mut events = api.run(&api.session().await, json!({ "prompt": "Hi" })).await;
    let finished = events.until("run.finished").await;
    assert_eq!((&finished["status"], &finished["result"]), (&json!("completed"), &json!({ "markdown": "Hello 漢" })));
    assert_eq!(events.next().await, None);
    let mut types: Vec<_> = events.seen.iter().map(|event| event["type"].as_str().unwrap()).collect();
    types.dedup();
    assert_eq!(types, ["run.started", "entry.added", "text.delta", "entry.added", "run.finished"]);
}

#[tokio::test]
async fn each_request_begins_with_the_last_across_a_restart() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "alpha");
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.txt" })), Turn::text("One."), Turn::text("Two.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.ask(&session, "First").await;
    let before = sent(&sandbox);
    sandbox.vantage(&["stop"]).await;
    sandbox.daemon().await.ask(&session, "Second").await;
    assert_eq!(sent(&sandbox)[..before.len()], before);
    assert_eq!(sent(&sandbox).len(), before.len() + 2);
}

#[tokio::test]
async fn a_repeated_request_id_gives_the_same_run() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Once."), Turn::text("Elsewhere.")]);
    let api = sandbox.daemon().await;
    let (session, body) = (api.session().await, json!({ "prompt": "Hi", "request_id": "r1" }));
    let path = format!("/v1/sessions/{session}/runs");
    let (first, second) = tokio::join!(api.post(&path, body.clone()), api.post(&path, body.clone()));
    assert_eq!((first.status, &first.json), (202, &second.json));
    assert_eq!(api.run(&session, body.clone()).await.finish().await.text, "Once.");
    assert_eq!(api.run(&api.session().await, body).await.finish().await.text, "Elsewhere.");
}

#[tokio::test]
async fn cancel_hangs_up_on_the_provider_and_keeps_the_text() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Next.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Hi" })).await;
    feed.send("So far");
    events.until_text("So far").await;
    let cancelled = api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
    assert_eq!(cancelled.json["runs"], json!([events.seen[0]["run"]]));
    let outcome = events.finish().await;
    assert_eq!((&*outcome.status, &*outcome.text), ("cancelled", "So far"));
    feed.closed().await;

    assert_eq!(api.ask(&session, "Go on").await.status, "completed");
    assert_has(sent_text(&sandbox), "So far");
}

#[tokio::test]
async fn runs_queue_in_order_and_a_queued_one_can_be_withdrawn() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Third answer.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut first = api.run(&session, json!({ "prompt": "First" })).await;
    feed.send("First ");
    first.until_text("First ").await;
    let mut second = api.run(&session, json!({ "prompt": "Second" })).await;
    let third = api.run(&session, json!({ "prompt": "Third" })).await;
    let queued = second.until("run.queued").await;
    assert_eq!(api.get("/v1/health").await.json["active_runs"], 3);

    api.post(&format!("/v1/sessions/{session}/cancel"), json!({ "run": queued["run"] })).await;
    assert_eq!(second.finish().await.status, "cancelled");
    feed.send("answer.");
    feed.finish();
    assert_eq!(first.finish().await.text, "First answer.");
    assert_eq!(third.finish().await.text, "Third answer.");
    assert_has(sent_text(&sandbox), "First answer.\nThird");
    assert_lacks(sent_text(&sandbox), "Second");
}

#[tokio::test]
async fn a_run_outlives_its_client() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    drop(sandbox.daemon().await.run(&session, json!({ "prompt": "Hi" })).await);
    feed.send("Still here.");
    feed.finish();
    let outcome = api.watch(&session, "0").await.finish().await;
    assert_eq!((&*outcome.status, &*outcome.text), ("completed", "Still here."));
}

#[tokio::test]
async fn a_model_that_repeats_itself_is_told_and_then_stopped() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script((0..20).map(|_| Turn::call("ls", json!({}))));
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Look").await;
    assert_eq!((&*outcome.status, &outcome.error["code"]), ("failed", &json!("step_limit")));
    assert_eq!(sandbox.provider.requests().len(), 5);
    assert_has(sent_text(&sandbox), "made this call before");
}

#[tokio::test]
async fn calls_cut_by_the_output_limit_never_run_and_are_capped() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a", "contents");
    sandbox.provider.script(
        (0..20).map(|n| Turn::text("").and_raw_call("read", &format!(r#"{{"limit": {n}, "path": "a"#)).length()),
    );
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Look").await;
    assert_eq!((&outcome.error["code"], outcome.of_type("tool.started").len()), (&json!("step_limit"), 0));
    assert_has(sent_text(&sandbox), "Not run");
    assert_lacks(sent_text(&sandbox), "contents");
}

#[tokio::test]
async fn an_answer_cut_by_the_output_limit_is_kept_but_is_no_success() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Half an ans").length()]);
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Hi").await;
    assert_eq!((&*outcome.text, &outcome.error["code"]), ("Half an ans", &json!("output_limit")));
}

#[tokio::test]
async fn a_crash_after_a_slow_message_does_not_bring_its_draft_back() {
    let sandbox = Sandbox::new().await;
    let (slow, feed) = Turn::live();
    sandbox.provider.script([slow.and_call("bash", json!({ "command": "true" }))]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Go" })).await;
    feed.send("Let me see.");
    sandbox.until_stored("Let me see.").await;
    feed.finish();
    events.until("approval.requested").await;
    sandbox.kill_daemon().await;
    assert_eq!(json!(sandbox.daemon().await.entries(&session).await).to_string().matches("Let me see.").count(), 1);
}
