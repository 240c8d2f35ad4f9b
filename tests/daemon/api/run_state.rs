//! A run's state and result as one JSON reply, and prefixes of ids.

use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn a_run_reports_each_state_and_keeps_its_ending() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let runs = format!("/v1/sessions/{}/runs", &session[..10]);
    let state = async |id: &str| api.get(&format!("/v1/runs/{id}")).await;
    let (turn, feed) = Turn::live();
    let (endless, _open) = Turn::live();
    sandbox.provider.script([turn, endless]);
    let mut events = api.run(&session, json!({ "prompt": "One" })).await;
    feed.send("Hello.");
    let first = events.until("text.delta").await["run"].as_str().unwrap().to_owned();
    let second = api.post(&runs, json!({ "prompt": "Two" })).await.json["id"].as_str().unwrap().to_owned();
    assert_eq!(state(&first).await.json, json!({ "id": first, "session": session, "status": "running" }));
    assert_eq!(state(&second[..30]).await.json["status"], "queued");
    assert_has(state(&first[..2]).await.problem("invalid_request"), "several runs");
    state("ffff").await.problem("not_found");

    api.post(&format!("/v1/sessions/{session}/cancel"), json!({ "run": second[..30] })).await;
    let waiting = format!("{first}?wait=true");
    let (ended, ()) = tokio::join!(state(&waiting), async { feed.finish() });
    assert_eq!((&ended.json["status"], &ended.json["result"]), (&json!("completed"), &json!({ "markdown": "Hello." })));
    assert_eq!(state(&format!("{second}?wait=true")).await.json["status"], "cancelled");
    let summary = api.get(&format!("/v1/sessions/{session}/run-summary?run={}", &first[..30])).await;
    assert_eq!(summary.json["run"], first);

    let third = api.run(&session, json!({ "prompt": "Three" })).await.until("run.started").await["run"].clone();
    sandbox.kill_daemon().await;
    let api = sandbox.daemon().await;
    assert_eq!(api.get(&format!("/v1/runs/{first}")).await.json, ended.json);
    let crashed = api.get(&format!("/v1/runs/{}?wait=true", third.as_str().unwrap())).await.json;
    assert_eq!(crashed["status"], "interrupted");
}

#[tokio::test]
async fn a_request_that_waits_gets_the_result_the_error_or_the_approval() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let route = format!("/v1/runs?wait=true&workspace={}", sandbox.project.display());
    sandbox.provider.script([Turn::error(400, "Refused.")]);
    let failed = api.post(&route, json!({ "prompt": "Hi" })).await;
    assert_eq!((failed.status, &failed.json["status"]), (200, &json!("failed")));
    assert_has(failed.json["error"]["detail"].as_str().unwrap(), "Refused.");

    sandbox.provider.script([Turn::call("write", json!({ "path": "a", "content": "a" })), Turn::text("Written.")]);
    let run = api.post(&route, json!({ "prompt": "Write", "request_id": "once" })).await.json;
    assert_eq!(run["status"], "waiting");
    let approval = &run["approval"]["id"].as_str().unwrap()[..4];
    assert_eq!(api.post(&format!("/v1/approvals/{approval}"), json!({ "decision": "allow" })).await.status, 200);
    let ended = api.post(&route, json!({ "prompt": "Write", "request_id": "once" })).await.json;
    assert_eq!((&ended["id"], &ended["result"]["markdown"]), (&run["id"], &json!("Written.")));
}
