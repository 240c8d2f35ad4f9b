//! What the first release wrote still opens, whole.
//!
//! `fixtures/v1` never changes. That release made it in `/tmp/project`, with a scripted model, and was killed in the
//! middle of a last answer. `answers.json` has what its routes said of it all, less a counter that no restart keeps.

use std::fs;
use std::path::Path;

use reqwest::Method;
use serde_json::{Map, Value, json};
use sqlx::Connection;
use tempfile::TempDir;

use super::assert_intact;
use crate::support::provider::Turn;
use crate::support::{Events, Output, Reply, Sandbox, assert_has, assert_lacks};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/v1");
const PROJECT: &str = "/tmp/project";

struct Released {
    sandbox: Sandbox,
    answers: Map<String, Value>,
    _project: TempDir,
}

impl Released {
    /// The project gets a path of the same length, so that it can be replaced in the database's bytes.
    async fn restore() -> Self {
        let project = tempfile::Builder::new().prefix("v").rand_bytes(6).tempdir_in("/tmp").unwrap();
        let mut sandbox = Sandbox::new().await;
        sandbox.project = project.path().into();
        let read = |name: &str| {
            let mut bytes = fs::read(Path::new(FIXTURE).join(name)).unwrap();
            for at in 0..bytes.len() {
                if bytes[at..].starts_with(PROJECT.as_bytes()) {
                    bytes[at..at + PROJECT.len()].copy_from_slice(project.path().as_os_str().as_encoded_bytes());
                }
            }
            bytes
        };
        let text = |name| String::from_utf8(read(name)).unwrap();
        for name in ["vantage.db", "credentials.json"] {
            fs::write(sandbox.state.join(name), read(&format!("state/{name}"))).unwrap();
        }
        sandbox.configure(&text("state/config.toml").replace("http://127.0.0.1:8080", &sandbox.provider.url()));

        // The very commit that the tour, the review and the baseline name.
        sandbox.write("cart.txt", text("project/cart.txt").replace("sum - ", "sum + "));
        let commit =
            "git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm First";
        let dates = ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2026-01-01T00:00:00Z"));
        let copy = format!(r#"{commit} && cp -R "$0"/project/. ."#);
        assert_eq!(Output::of(sandbox.command("sh").envs(dates).args(["-c", &copy, FIXTURE])).await.code, Some(0));
        Self { answers: serde_json::from_slice(&read("answers.json")).unwrap(), sandbox, _project: project }
    }

    /// The id of the oldest session with this title.
    async fn session(&self, title: &str) -> String {
        let sessions = self.sandbox.daemon().await.get("/v1/sessions").await.json["items"].take();
        let titled = sessions.as_array().unwrap().iter().filter(|it| it["title"].as_str().unwrap().starts_with(title));
        titled.map(|session| session["id"].as_str().unwrap()).min().unwrap().into()
    }
}

/// Any object may gain fields.
#[track_caller]
fn assert_covers(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().for_each(|(name, value)| assert_covers(&now[name], value, &format!("{place} .{name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_covers(now, then, place));
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[tokio::test]
async fn every_route_says_what_it_said_then() {
    let released = Released::restore().await;
    let api = released.sandbox.daemon().await;
    assert_eq!(released.answers.len(), 27);
    for (route, then) in &released.answers {
        assert_covers(&api.get(route).await.json, then, route);
    }
    assert_intact(released.sandbox.database().await).await;

    let crashed = released.session("Crash").await;
    let recovered = api.watch(&crashed, "0").await.finish().await;
    assert_eq!((&*recovered.status, &*recovered.text), ("interrupted", "Cut short by a cra"));
    assert_eq!(api.get("/v1/search?q=short").await.json["items"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn work_goes_on_with_the_old_key_trust_rules_and_undo() {
    let released = Released::restore().await;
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
async fn the_old_database_is_kept_until_something_is_deleted() {
    let released = Released::restore().await;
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

    assert_eq!(Reply::to(api.request(Method::DELETE, &format!("/v1/sessions/{chat}"))).await.status, 204);
    assert!(!kept.exists());
    assert_lacks(sandbox.written(), "Cut short");
}

#[tokio::test]
async fn an_upgrade_that_fails_or_cannot_be_backed_up_changes_nothing() {
    let released = Released::restore().await;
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
