use serde_json::{Value, json};

use super::{configure, import, say, talk, talk_in, user};
use crate::support::provider::Turn;
use crate::support::{Api, Sandbox, assert_has, assert_lacks};

/// What `model` is told for a call in a new session. A question gets `decision`, and there must be one if it is given.
async fn call(sandbox: &Sandbox, api: &Api, model: &str, arguments: Value, decision: Option<&str>) -> String {
    sandbox.provider.script([Turn::call("history", arguments), Turn::text("Done.")]);
    let session = api.session_with(json!({ "workspace": sandbox.project, "model": model, "approval": "auto" })).await;
    let mut events = api.run(&session, json!({ "prompt": "Recall" })).await;
    if let Some(decision) = decision {
        let id = events.until("approval.requested").await["id"].as_str().unwrap().to_owned();
        api.post(&format!("/v1/approvals/{id}"), json!({ "decision": decision, "reason": "as it is" })).await;
    }
    events.finish().await.entries("tool")[0]["text"].as_str().unwrap().into()
}

#[tokio::test]
async fn the_model_browses_searches_and_views_this_workspace() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let (near, far) =
        (talk(&sandbox, &api, "which kiwi", "The brown kiwi.").await, talk_in(&sandbox, &api, "far", "kiwi").await);
    let ask = async |arguments| call(&sandbox, &api, "local/test", arguments, None).await;
    for told in [ask(json!({})).await, ask(json!({ "query": "KIWI" })).await] {
        assert_has(&told, &near);
        assert_lacks(told, &far);
    }
    assert_has(ask(json!({ "id": near })).await, "[user] which kiwi\n[assistant] The brown kiwi.");
    assert_has(ask(json!({ "id": far })).await, "no conversation");
    assert_eq!(ask(json!({ "query": "brown" })).await.lines().count(), 2, "what it found before is not found again");

    let long = import(&sandbox, &api, (0..60).map(|n| user(&format!("n{n}n {}", "x".repeat(2000)))).collect()).await;
    let first = ask(json!({ "id": long })).await;
    let from: usize = first.rsplit_once("from=").unwrap().1.trim_end_matches('.').parse().unwrap();
    assert_has(first, &format!("n{}n", from - 1));
    assert_has(ask(json!({ "id": long, "from": from })).await, &format!("instructions.\n[user] n{from}n"));

    let tools = sandbox.provider.requests().pop().unwrap().body["tools"].clone();
    let spec =
        &tools.as_array().unwrap().iter().find(|tool| tool["function"]["name"] == "history").unwrap()["function"];
    assert!(
        "history".len() + spec["description"].as_str().unwrap().len() + spec["parameters"].to_string().len() <= 330
    );
}

#[tokio::test]
async fn other_workspaces_need_a_yes_and_confined_ones_stay_out() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    sandbox.write("../home/closed/.vantage/config.json", r#"{ "privacy": [{ "providers": ["local"] }] }"#);
    let (open, closed) =
        (talk_in(&sandbox, &api, "open", "kiwi").await, talk_in(&sandbox, &api, "closed", "kiwi").await);
    let ask = async |arguments, decision| call(&sandbox, &api, "local/test", arguments, decision).await;
    assert_has(ask(json!({ "query": "kiwi", "all": true }), Some("deny")).await, "denied");
    let told = ask(json!({ "query": "kiwi", "all": true }), Some("always")).await;
    assert_has(&told, &open);
    assert_lacks(told, &closed);
    assert_has(ask(json!({ "id": open, "all": true }), None).await, "[user] kiwi");
    assert_has(ask(json!({ "id": closed, "all": true }), None).await, "no conversation");
}

#[tokio::test]
async fn a_provider_is_not_handed_what_privacy_keeps_from_it() {
    let sandbox = Sandbox::new().await;
    configure(&sandbox, "", "");
    let api = sandbox.daemon().await;
    sandbox.write("inner/a.txt", "kiwi formula");
    sandbox.write(".vantage/config.json", r#"{ "privacy": [{ "folder": "inner", "providers": ["local"] }] }"#);
    let session = api.session().await;
    sandbox.provider.script([Turn::call("read", json!({ "path": "inner/a.txt" }))]);
    say(&sandbox, &api, &session, "kiwi", "Read.").await;
    assert_has(call(&sandbox, &api, "local/test", json!({ "id": session }), None).await, "kiwi formula");
    for arguments in [json!({}), json!({ "query": "kiwi" }), json!({ "id": session })] {
        assert_lacks(call(&sandbox, &api, "cloud/x", arguments, None).await, "kiwi");
    }
}

#[tokio::test]
async fn a_secret_that_one_conversation_was_allowed_is_not_handed_to_another() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    sandbox.write(".env", "TOKEN=hunter2");
    sandbox.provider.script([Turn::call("read", json!({ "path": ".env" })), Turn::text("Read.")]);
    let mut events = api.run(&api.session().await, json!({ "prompt": "Look" })).await;
    let id = events.until("approval.requested").await["id"].as_str().unwrap().to_owned();
    api.post(&format!("/v1/approvals/{id}"), json!({ "decision": "allow" })).await;
    assert_has(events.finish().await.entries("tool")[0].to_string(), "hunter2");
    assert_eq!(call(&sandbox, &api, "local/test", json!({ "query": "token" }), None).await, "Nothing found.");
}
