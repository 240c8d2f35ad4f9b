use serde_json::json;

use super::{sent, sent_text};
use crate::support::provider::Turn;
use crate::support::{Sandbox, Socket, assert_has, standing_text};

#[tokio::test]
async fn a_killed_daemon_keeps_the_partial_text_and_the_queued_prompt() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Going on.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut before = api.run(&session, json!({ "prompt": "First" })).await;
    api.post(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Queued" })).await;
    for piece in ["Partial ", "tëxt"] {
        feed.send(piece);
        sandbox.until_stored(piece).await;
    }
    feed.send(" and more");
    before.until_text("Partial tëxt and more").await;
    sandbox.kill_daemon().await;

    let api = sandbox.daemon().await;
    let entries = api.entries(&session).await;
    let kinds: Vec<_> = entries.iter().map(|entry| &entry["kind"]).collect();
    assert_eq!(kinds, ["user", "assistant", "notice", "user", "notice"]);
    let kept = entries[1]["content"][0]["text"].as_str().unwrap();
    assert!(kept.starts_with("Partial tëxt"), "{kept}");

    // Whether or not the last piece was stored in time, a client that resumes ends up with what was.
    let after = api.watch(&session, &before.cursor()).await.finish().await;
    assert_eq!(after.status, "interrupted");
    assert_eq!(standing_text(&[before.seen, after.events].concat()), kept);

    assert_eq!(api.ask(&session, "Go on").await.text, "Going on.");
    assert_has(sent_text(&sandbox), kept);
    assert_has(sent_text(&sandbox), "Queued");
}

#[tokio::test]
async fn stopping_interrupts_runs_and_tells_their_clients() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut running = api.run(&session, json!({ "prompt": "First" })).await;
    let queued = api.run(&session, json!({ "prompt": "Queued" })).await;
    feed.send("So far");
    running.until_text("So far").await;
    api.post("/v1/shutdown", json!({ "if_idle": true })).await.problem("busy");

    assert_eq!(sandbox.vantage(&["stop"]).await.code, Some(0));
    let (running, queued) = (running.finish().await, queued.finish().await);
    assert_eq!((&*running.status, &*running.text, &*queued.status), ("interrupted", "So far", "interrupted"));
    let entries = sandbox.daemon().await.entries(&session).await;
    assert_eq!([&entries[1], &entries[3]].map(|entry| &entry["content"][0]["text"]), ["So far", "Queued"]);
}

/// An editor that never hands over a buffer holds the turn between its first call and its second.
#[tokio::test]
async fn every_call_has_one_result_after_a_cancel_or_a_crash_between_calls() {
    for crash in [false, true] {
        let sandbox = Sandbox::new().await;
        let held = sandbox.write("held.txt", "");
        let calls = Turn::call("ls", json!({}))
            .and_call("read", json!({ "path": "held.txt" }))
            .and_call("ls", json!({ "path": "." }));
        sandbox.provider.script([calls, Turn::text("Valid.")]);
        let (mut editor, api) = (Socket::connect(&sandbox).await, sandbox.daemon().await);
        let session = api.session().await;
        let mut events = api.watch(&session, "0").await;
        editor.send(json!({ "type": "modified", "paths": [held] })).await;
        editor.send(json!({ "id": 1, "method": "POST", "path": format!("/v1/sessions/{session}/runs"), "body": { "prompt": "Look" } })).await;
        while events.until("entry.added").await["entry"]["kind"] != "tool" {}
        if crash {
            sandbox.kill_daemon().await;
        } else {
            api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
        }

        let api = sandbox.daemon().await;
        assert_eq!(api.ask(&session, "Go on").await.text, "Valid.");
        let results: Vec<_> = api.entries(&session).await.into_iter().filter(|entry| entry["kind"] == "tool").collect();
        assert_eq!(results.iter().map(|result| &result["status"]).take(2).collect::<Vec<_>>(), ["ok", "cancelled"]);
        assert_eq!((results.len(), sent(&sandbox).iter().filter(|message| message["role"] == "tool").count()), (3, 3));
    }
}
