//! What the first release wrote still opens, whole.
//!
//! `fixtures/v1` never changes. That release made it in `/tmp/project`, with a scripted model, and was killed in the
//! middle of a last answer. `answers.json` has what its routes said of it all, less a counter that no restart keeps.

use std::fs;

use reqwest::Method;
use serde_json::json;
use sqlx::Connection;

use super::assert_intact;
use super::released::Released;
use crate::support::provider::Turn;
use crate::support::{Events, Reply, assert_has, assert_lacks};

async fn restore() -> Released {
    let released = Released::new("v1").await;
    released.restore_state();
    released.sandbox.write("cart.txt", released.text("project/cart.txt").replace("sum - ", "sum + "));
    released.commit().await;
    released.copy("project", &released.sandbox.project).await;
    released
}

#[tokio::test]
async fn every_route_says_what_it_said_then() {
    let released = restore().await;
    released.assert_same_answers(27).await;

    let api = released.sandbox.daemon().await;
    let crashed = released.session("Crash").await;
    let recovered = api.watch(&crashed, "0").await.finish().await;
    assert_eq!((&*recovered.status, &*recovered.text), ("interrupted", "Cut short by a cra"));
    assert_eq!(api.get("/v1/search?q=short").await.json["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn work_goes_on_with_the_old_key_trust_rules_and_undo() {
    let released = restore().await;
    let (sandbox, chat) = (&released.sandbox, released.session("What does").await);
    let api = sandbox.daemon().await;
    assert_eq!(api.post(&format!("/v1/sessions/{chat}/undo"), json!({})).await.status, 200);
    assert_eq!(fs::read_to_string(sandbox.project.join("notes.txt")).unwrap(), "one\ntwo\nthree\n");

    let bash = |command| json!({ "command": command });
    let allowed = Turn::call("bash", bash("echo trusted")).and_call("bash", bash("echo saved"));
    sandbox.provider.script([allowed, Turn::text("Nobody was asked.")]);
    assert_eq!(api.ask(&chat, "Go on").await.text, "Nobody was asked.");
    let request = sandbox.provider.requests().pop().unwrap();
    assert_eq!(request.headers["authorization"], "Bearer fixture-key-of-no-provider");
    for old in ["What does the cart do? é漢🙂", "data:image/png;base64,iVBOR", "It adds up prices."] {
        assert_has(request.body.to_string(), old);
    }

    sandbox.provider.script([Turn::text("Cents.")]);
    let question = api.request(Method::POST, &format!("/v1/runs?workspace={}", sandbox.project.display()));
    let question = question.json(&json!({ "command": "question", "prompt": "Which unit?" }));
    assert_eq!(Events::of(question).await.finish().await.text, "Cents.");
    assert_has(sandbox.provider.requests().pop().unwrap().body.to_string(), "Totals are in cents.");

    sandbox.write("cart.txt", "Since the baseline.\n");
    api.post(&format!("/v1/baseline/rounds?workspace={}", sandbox.project.display()), json!({})).await;
    assert_has(api.get("/v1/changes").await.json.to_string(), "sum = sum - item.price");
}

#[tokio::test]
async fn the_old_database_is_kept_until_something_in_it_is_deleted() {
    let released = restore().await;
    let (sandbox, chat) = (&released.sandbox, released.session("Crash").await);
    let kept = sandbox.state.join("vantage.db.before-upgrade");
    let options = sqlx::sqlite::SqliteConnectOptions::new().filename(&kept).read_only(true);
    let mut copy = sqlx::SqliteConnection::connect_with(&options).await.unwrap();
    let counts = sqlx::query_as("SELECT max(version), (SELECT count(*) FROM sessions) FROM _sqlx_migrations");
    assert_eq!(counts.fetch_one(&mut copy).await.ok(), Some((6, 7)));
    assert_intact(copy).await;

    // A start with nothing to migrate leaves it alone.
    let before = fs::read(&kept).unwrap();
    sandbox.vantage(&["stop"]).await;
    let api = sandbox.daemon().await;
    assert!(fs::read(&kept).unwrap() == before);

    // It holds neither a newer conversation nor the prompts of another workspace.
    let elsewhere = format!("?workspace={}", sandbox.home.display());
    api.post(&format!("/v1/history{elsewhere}"), json!({ "kind": "chat", "text": "New" })).await;
    assert_eq!(api.post(&format!("/v1/history/clear{elsewhere}"), json!({})).await.json["removed"], 1);
    let newer = api.session().await;
    assert_eq!(Reply::to(api.request(Method::DELETE, &format!("/v1/sessions/{newer}"))).await.status, 204);
    assert!(fs::read(&kept).unwrap() == before);

    assert_eq!(Reply::to(api.request(Method::DELETE, &format!("/v1/sessions/{chat}"))).await.status, 204);
    assert!(!kept.exists());
    assert_lacks(sandbox.written(), "Cut short");
}

#[tokio::test]
async fn the_old_database_goes_with_the_prompts_that_it_holds() {
    let released = restore().await;
    let sandbox = &released.sandbox;
    sandbox.daemon().await.post("/v1/history/clear-all", json!({})).await;
    assert!(!sandbox.state.join("vantage.db.before-upgrade").exists());
}

#[tokio::test]
async fn an_upgrade_that_fails_or_cannot_be_backed_up_changes_nothing() {
    let released = restore().await;
    let sandbox = &released.sandbox;
    let assert_refused = async |cause: &str| {
        assert_has(sandbox.vantage(&["start"]).await.stderr, cause);
        let version = sqlx::query_scalar("SELECT max(version) FROM _sqlx_migrations");
        assert_eq!(version.fetch_one(&mut sandbox.database().await).await.ok(), Some(6));
    };
    let obstacle = sandbox.state.join("vantage.db.before-upgrade");
    fs::create_dir(&obstacle).unwrap();
    assert_refused("no copy of it could be made").await;
    fs::remove_dir(obstacle).unwrap();

    // It is in the way of the second of the migrations that follow.
    sqlx::query("CREATE TABLE passages (text)").execute(&mut sandbox.database().await).await.unwrap();
    assert_refused("passages already exists").await;
}
