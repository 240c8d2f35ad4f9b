//! A panic ends only the run or the request in which it happens.

use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Sandbox, Socket, assert_has};

#[tokio::test]
async fn a_panic_in_one_run_ends_only_that_run() {
    let sandbox = Sandbox::new().await;
    let (other, other_feed) = Turn::live();
    let (doomed, doomed_feed) = Turn::live();
    sandbox.provider.script([other, doomed, Turn::text("Still here.")]);
    let api = sandbox.daemon().await;
    let mut bystander = api.run(&api.session().await, json!({ "prompt": "Hi" })).await;
    other_feed.send("Not ");
    bystander.until_text("Not ").await;

    let session = api.session().await;
    let failing =
        api.run(&session, json!({ "prompt": "Hi", "env": { "VANTAGE_TEST_PANIC": "after the answer" } })).await;
    let queued = api.run(&session, json!({ "prompt": "Next" })).await;
    doomed_feed.send("Kept.");
    doomed_feed.finish();
    let failed = failing.finish().await;
    assert_eq!((&*failed.status, &*failed.text, &failed.error["code"]), ("failed", "Kept.", &json!("internal")));
    assert_has(sandbox.written(), "a test asked for a panic after the answer");

    assert_eq!(queued.finish().await.text, "Still here.");
    other_feed.send("touched.");
    other_feed.finish();
    assert_eq!(bystander.finish().await.text, "Not touched.");
}

#[tokio::test]
async fn a_panic_in_a_route_is_answered_over_http_and_the_websocket() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let mut socket = Socket::connect(&sandbox).await;
    let body = json!({ "prompt": "Hi", "env": { "VANTAGE_TEST_PANIC": "on arrival" } });
    for route in ["runs", "preview"] {
        let path = format!("/v1/{route}?workspace={}", sandbox.project.display());
        assert_has(api.post(&path, body.clone()).await.problem("internal"), "log");
        socket.send(json!({ "id": 1, "method": "POST", "path": path, "body": body })).await;
        assert_eq!(socket.next().await.unwrap()["body"]["code"], "internal");
    }
    assert_eq!(api.get("/v1/sessions").await.json["items"], json!([]));
}
