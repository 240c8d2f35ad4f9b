//! History through the API and the CLI.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::support::{Api, Sandbox, assert_has, assert_lacks};

async fn texts(api: &Api) -> Vec<Value> {
    api.get("/v1/history").await.json["items"].as_array().unwrap().iter().map(|item| item["text"].clone()).collect()
}

#[tokio::test]
async fn each_workspace_keeps_its_newest_prompts_whole() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[history]\nlimit = 2\nmax_entry_bytes = 20");
    let api = sandbox.daemon().await;
    let (here, there) = (&sandbox.project, &sandbox.home);
    let hostile = "'); --\0\r\n\x1b[2J";
    for (root, text) in
        [(there, "far"), (here, "a"), (here, "b"), (here, hostile), (here, "b"), (here, &"x".repeat(21))]
    {
        let route = format!("/v1/history?workspace={}", root.display());
        let reply = api.post(&route, json!({ "kind": "k", "text": text })).await;
        assert_eq!(reply.json["recorded"], text.len() <= 20);
    }
    assert_eq!(texts(&api).await, ["b", hostile, "far"]);
    assert_eq!(sandbox.vantage(&["history", "list"]).await.stdout, "  k: b\n  k: '); --␀␊␛[2J\n");
}

#[tokio::test]
async fn clearing_erases_the_text_from_the_disk() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    for (root, text) in [(&sandbox.project, "hunter2 ".repeat(2000)), (&sandbox.home, "swordfish".into())] {
        api.post(&format!("/v1/history?workspace={}", root.display()), json!({ "kind": "k", "text": text })).await;
    }
    assert_has(sandbox.written(), "hunter2");
    assert_eq!(sandbox.vantage(&["history", "clear"]).await.stdout, "Erased 1 prompt(s).\n");
    assert!(!sandbox.written().contains("hunter2"));
    assert_eq!(texts(&api).await, ["swordfish"]);
    sandbox.vantage(&["history", "clear", "--all"]).await;
    assert!(!sandbox.written().contains("swordfish"));
}

#[tokio::test]
async fn an_import_skips_and_names_broken_lines_and_can_be_repeated() {
    let sandbox = Sandbox::new().await;
    let line = |text, timestamp: Value, submitted| json!({ "v": 1, "kind": "edit", "text": text, "timestamp": timestamp, "workspaceRoot": sandbox.project, "submitted": submitted });
    let (late, early) = (line("late", json!("2026-01-01T00:00:00Z"), true), line("early", json!(1.6e12), false));
    let file = sandbox.home.join(".local/state/nvim/vantage/prompt-history.ndjson");
    sandbox.write(&file, format!("\u{feff}{late}\r\n\r\n{early}\r\n{{\"text\": \"cut sho"));
    for _ in 0..2 {
        let output = sandbox.vantage(&["history", "import"]).await;
        assert_has(&output.stdout, "Imported 2 prompt(s)");
        assert_has(&output.stdout, "line 4: not JSON");
        assert_eq!(sandbox.vantage(&["history", "list"]).await.stdout, "  edit: late\n~ edit: early\n");
    }
    sandbox.write("notes.txt", "just prose\n");
    for (name, cause) in [("notes.txt", "line 1"), ("missing", "No such file"), (".git", "not a regular file")] {
        let output = sandbox.vantage(&["history", "import", name]).await;
        assert_eq!(output.code, Some(1));
        assert_has(&output.stderr, cause);
        assert_lacks(&output.stderr, "prose");
    }
}

#[tokio::test]
async fn any_text_survives_an_import_among_any_junk() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let pairs = prop::collection::btree_map("x(?s).{0,40}", ".{0,40}", 50);
    let pairs = pairs.new_tree(&mut TestRunner::deterministic()).unwrap().current();
    let line =
        |(text, junk)| format!("{}\n{junk}\n", json!({ "text": text, "timestamp": 1, "workspaceRoot": "/gone" }));
    let path = sandbox.write("h.ndjson", pairs.iter().map(line).collect::<String>());
    assert_eq!(api.post("/v1/history/import", json!({ "path": path })).await.json["imported"], 50);
    assert_eq!(texts(&api).await, pairs.keys().rev().map(|text| json!(text)).collect::<Vec<_>>());
}
