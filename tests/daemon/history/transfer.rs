use std::fs;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{ids, import, say, talk, user};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn an_export_comes_back_as_the_same_conversation() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    sandbox.write("a.txt", "tern");
    let session = api.session_with(json!({ "workspace": sandbox.project, "approval": "auto" })).await;
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.txt" }))]);
    say(&sandbox, &api, &session, "What is in it?", "A tern.").await;
    say(&sandbox, &api, &session, "Thanks", "Any time.").await;
    let text = sandbox.vantage(&["sessions", "export", &session, "--format", "json"]).await.stdout;
    let contents = serde_json::from_str::<Value>(&text).unwrap()["contents"].clone();
    assert_eq!((&contents[0]["title"], &contents[1]["title"]), (&json!("What is in it?"), &json!("Thanks")));

    let saved = sandbox.write(sandbox.home.join("saved.json"), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let copy = sandbox.vantage(&["sessions", "import", saved.to_str().unwrap()]).await.stdout.trim().to_owned();
    let described = api.get(&format!("/v1/sessions/{copy}")).await.json;
    assert_eq!((&described["title"], &described["approval"]), (&json!("What is in it?"), &json!("ask")));
    let update = api.request(reqwest::Method::PATCH, &format!("/v1/sessions/{session}"));
    assert_eq!(update.json(&json!({ "approval": "ask" })).send().await.unwrap().status(), 200);
    let mut sent = Vec::new();
    for id in [&session, &copy] {
        say(&sandbox, &api, id, "Go on", "Ok").await;
        let messages = sandbox.provider.requests().pop().unwrap().body["messages"].clone();
        sent.push(Value::from_iter(messages.as_array().unwrap().iter().map(|it| json!([it["role"], it["content"]]))));
    }
    assert_eq!(sent[0], sent[1]);
    assert_eq!(api.get("/v1/usage").await.json["total"]["calls"], 5);
}

#[tokio::test]
async fn markdown_has_contents_and_no_message_spills_into_the_next() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = talk(&sandbox, &api, "Fix a[0]\nplease", "```rust\nlet cut").await;
    sandbox.write("a.md", "```\n");
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.md" }))]);
    say(&sandbox, &api, &session, "Next", "Done.").await;
    let text = sandbox.vantage(&["sessions", "show", &session]).await.stdout;
    assert_has(&text, "## Contents\n\n1. [Fix a\\[0\\] please](#prompt-1)\n2. [Next](#prompt-2)\n");
    assert_has(&text, "let cut\n```\n\n<a id=\"prompt-2\"></a>\n\n## 2. Next\n\n**You**\n\nNext\n");
    assert_has(&text, "<details><summary>read a.md</summary>\n\n````\n");
}

#[tokio::test]
async fn saving_replaces_no_file_unasked_and_follows_no_link_out() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let route = format!("/v1/sessions/{}/save", talk(&sandbox, &api, "../../Escape é!", "Ok").await);
    let mine = sandbox.write("mine.JSON", "mine");
    api.post(&route, json!({ "path": mine })).await.problem("conflict");
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");
    api.post(&route, json!({ "path": mine, "overwrite": true })).await;
    assert_has(fs::read_to_string(&mine).unwrap(), "\"version\": 1");
    api.post(&route, json!({ "path": "relative.md" })).await.problem("invalid_request");
    api.post(&route, json!({ "path": mine.join("below.md") })).await.problem("invalid_request");

    let (usual, folder) =
        (api.post(&route, json!({})).await.json["path"].clone(), sandbox.project.join(".vantage/history"));
    assert_eq!(std::path::Path::new(usual.as_str().unwrap()).parent(), Some(&*folder));
    assert_has(usual.as_str().unwrap(), "-escape-é-");
    fs::remove_dir_all(&folder).unwrap();
    std::os::unix::fs::symlink(&sandbox.home, folder).unwrap();
    api.post(&route, json!({})).await.problem("forbidden");
}

#[tokio::test]
async fn a_file_that_is_no_export_is_refused_by_its_cause() {
    let sandbox = Sandbox::new().await;
    for (content, cause) in [
        ("# Markdown", "line 1"),
        (r#"{ "version": 1, "entries": [{ "id": "a" }] }"#, "entries[0]"),
        (r#"{ "version": 2, "entries": [] }"#, "version 2"),
        (r#"{ "version": 1, "entries": [] } {}"#, "trailing"),
    ] {
        sandbox.write("bad.json", content);
        assert_has(sandbox.vantage(&["sessions", "import", "bad.json"]).await.stderr, cause);
    }
    assert_has(sandbox.vantage(&["sessions", "import", "."]).await.stderr, "of a file");
    assert!(ids(&sandbox.daemon().await.get("/v1/sessions").await.json).is_empty());
}

#[tokio::test]
async fn a_compaction_holds_in_an_import_and_in_its_fork() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let pruned = json!({ "before": "e4", "except": [], "arguments": false });
    let compaction =
        json!({ "kind": "compaction", "first_kept": "e1", "summary": "GIST", "pruned": pruned, "text": "" });
    let entries = json!([user("DROPPED"), user("KEPT"), assistant(json!([call("a")])), result("a"), compaction]);
    let session = import(&sandbox, &api, entries).await;
    let fork =
        api.post(&format!("/v1/sessions/{session}/fork"), json!({})).await.json["id"].as_str().unwrap().to_owned();
    for id in [session, fork] {
        say(&sandbox, &api, &id, "Go on", "Ok").await;
        let sent = sandbox.provider.requests().pop().unwrap().body["messages"].to_string();
        ["GIST", "KEPT"].iter().for_each(|part| assert_has(&sent, part));
        ["DROPPED", "OUTPUT"].iter().for_each(|part| assert_lacks(&sent, part));
    }
}

fn assistant(content: Value) -> Value {
    json!({ "kind": "assistant", "content": content, "model": "local/test", "stop": "finished" })
}

fn call(id: &str) -> Value {
    json!({ "type": "tool_call", "id": id, "name": if id.is_empty() { "" } else { "a b" }, "arguments": {} })
}

fn result(call: &str) -> Value {
    let text = "OUTPUT ".repeat(50);
    json!({ "kind": "tool", "call": call, "name": "", "title": "", "status": "ok", "text": text, "duration_ms": 0 })
}

fn any_entry() -> impl Strategy<Value = Value> {
    let id = || prop::sample::select(&["a", "b/ é", ""][..]);
    let native = json!({ "api": "anthropic", "item": { "type": "thinking", "thinking": "x", "signature": "false" } });
    let block = prop_oneof![
        2 => id().prop_map(call),
        1 => prop::sample::select(&["text", " "][..]).prop_map(|text| json!({ "type": "text", "text": text })),
        1 => Just(json!({ "type": "reasoning", "text": "x", "native": native })),
        1 => Just(json!({ "type": "media", "name": "a", "media_type": "image/png", "data": "?" })),
    ];
    let blocks = || prop::collection::vec(block.clone(), 0..3);
    let compaction = |(kept, summary): (u8, Option<&str>)| json!({ "kind": "compaction", "first_kept": format!("e{kept}"), "summary": summary, "text": "" });
    prop_oneof![
        blocks().prop_map(|content| json!({ "kind": "user", "content": content })),
        blocks().prop_map(|content| assistant(content.into())),
        id().prop_map(result),
        (0..8u8, prop::option::of(Just("gist"))).prop_map(compaction),
    ]
}

#[tokio::test]
async fn any_import_makes_requests_that_the_strictest_provider_takes() {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!("model = 'local/test'\n[providers.local]\napi = 'anthropic'\nbase_url = '{url}/v1'"));
    let (api, mut runner) = (sandbox.daemon().await, TestRunner::deterministic());
    for _ in 0..80 {
        let entries = json!(prop::collection::vec(any_entry(), 0..10).new_tree(&mut runner).unwrap().current());
        let session = import(&sandbox, &api, entries.clone()).await;
        sandbox.provider.script([Turn::text("Ok")]);
        assert_eq!(api.ask(&session, "Go on").await.error, Value::Null, "{entries}");
    }
}
