use serde_json::json;

use super::{configure, found, rename, say, talk, title};
use crate::support::provider::Turn;
use crate::support::{Api, Sandbox, assert_has, until};

async fn until_idle(sandbox: &Sandbox, api: &Api, requests: usize) {
    until("the calls", async || sandbox.provider.requests().len() == requests).await;
    until("their end", async || api.get("/v1/health").await.json["active_runs"] == 0).await;
}

#[tokio::test]
async fn the_fast_model_gives_a_title_once_and_a_failure_costs_nothing() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = talk(&sandbox, &api, "why is it slow", "An index is missing.").await;
    configure(&sandbox, "fast_model = 'local/fast'", "");
    sandbox.provider.script([Turn::text("Two."), Turn::error(400, "no")]);
    api.ask(&session, "second").await;
    until_idle(&sandbox, &api, 3).await;
    assert_eq!(title(&api, &session).await, "why is it slow");

    sandbox.provider.script([Turn::text("Three."), Turn::text("\n**Title:** \"Sluggish queries.\"\nIt fits.")]);
    api.ask(&session, "third").await;
    assert_eq!(api.watch(&session, "0").await.until("session.titled").await["title"], "Sluggish queries");
    let asked = sandbox.provider.requests().pop().unwrap().body;
    assert_eq!((&asked["model"], asked.get("tools")), (&json!("fast"), None));
    assert_has(asked["messages"].to_string(), "An index is missing.");
    say(&sandbox, &api, &session, "fourth", "Four.").await;
    assert_eq!(found(&api, "sluggish").await, [&*session]);
    assert_eq!(found(&api, "missing").await, [session]);
    assert_eq!(sandbox.provider.requests().len(), 6);
}

#[tokio::test]
async fn a_rename_outranks_a_title_that_is_on_its_way() {
    let sandbox = Sandbox::new().await;
    configure(&sandbox, "fast_model = 'local/fast'", "");
    let (api, (turn, feed)) = (sandbox.daemon().await, Turn::live());
    sandbox.provider.script([Turn::text("Ok"), turn]);
    let session = api.session().await;
    api.ask(&session, "Hi").await;
    feed.send("Theirs");
    sandbox.until_stored("Theirs").await;
    assert_eq!(rename(&api, &session, " My\n own ").await.json["title"], "My own");
    feed.finish();
    until_idle(&sandbox, &api, 2).await;
    say(&sandbox, &api, &session, "again", "Ok").await;
    assert_eq!(title(&api, &session).await, "My own");
    for bad in [" ".into(), "x".repeat(201)] {
        assert_has(rename(&api, &session, &bad).await.problem("invalid_request"), "1 to 200");
    }
}
