//! Diagnostics and hovers, and the life of the server.

use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::client::{Client, uri};
use super::{FINDING, add_finding, reviewed};
use crate::daemon::review::with_fault;
use crate::support::{Api, Output, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn comment(api: &Api, workspace: &Path, file: &str, text: &str) -> String {
    let body = json!({ "kind": "comment", "text": text, "path": file, "range": { "start": 2, "end": 2 } });
    let reply = api.post(&format!("/v1/threads?workspace={}", workspace.display()), body).await;
    reply.json["id"].as_str().unwrap_or_else(|| panic!("{reply:?}")).into()
}

#[tokio::test]
async fn a_finding_appears_live_follows_typing_and_is_dismissed_for_every_client() {
    let sandbox = with_fault().await;
    let mut client = Client::start(&sandbox).await;
    add_finding(&sandbox).await;
    let path = sandbox.project.join("cart.lua");
    client.until_diagnostics(&uri(&path), &[FINDING]).await;

    let cart = client.open(&path).await;
    client.insert(&cart, [0, 0], "-- One\n-- Two\n").await;
    let found = client.until_diagnostics(&cart, &["6: Wrong sign: It goes wrong."]).await;
    assert_eq!((&found[0]["severity"], &found[0]["range"]["start"]["character"]), (&json!(1), &json!(4)));
    assert_has_all(
        client.hover(&cart, 6).await,
        &["**Wrong sign** (error)", "```diff\n-    sum = sum - item.price\n+"],
    );
    assert_eq!(client.hover(&cart, 4).await, "");

    client.close(&cart).await;
    client.until_diagnostics(&cart, &[FINDING]).await;
    client.open(&path).await;
    client.choose(&cart, [4, 4], "Dismiss: Wrong sign").await;
    client.until_diagnostics(&cart, &[]).await;
    let route = format!("/v1/review?workspace={}", sandbox.project.display());
    assert_eq!(sandbox.daemon().await.get(&route).await.json["dismissed"], 1);
    assert_eq!(client.exit().await.code, Some(0));
}

#[tokio::test]
async fn several_folders_links_and_odd_names_work() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let name = "a b/[id] é%.lua";
    sandbox.write(name, "one\n\t😀 two\n");
    let link = sandbox.home.join("my link");
    symlink(&sandbox.project, &link).unwrap();
    let plain = sandbox.home.join("plain");
    std::fs::create_dir_all(plain.join("sub")).unwrap();
    std::fs::write(plain.join("sub/b.lua"), "one\ntwo\n").unwrap();
    let first =
        comment(&api, &sandbox.project, name, "See ![x](http://example.com/leak) and `vec![a](b)`\u{1b}[2J").await;
    comment(&api, &plain, "sub/b.lua", "No repository").await;

    let folder = |path| json!({ "uri": uri(path), "name": "" });
    let mut client = Client::start_with(&sandbox, json!({ "workspaceFolders": [folder(&link)] })).await;
    client.until_diagnostics(&uri(link.join(name)), &["2: See"]).await;
    let odd = client.open(link.join(name)).await;
    client.insert(&odd, [1, 3], "😀").await;
    client.until_published(&odd, |found| found.first().is_some_and(|it| it["range"]["end"]["character"] == 9)).await;
    let hover = client.hover(&odd, 2).await;
    assert_has(&hover, "See Image: [x](http://example.com/leak) and `vec![a](b)`");
    assert_lacks(hover, "\u{1b}");

    let other = uri(plain.join("sub/b.lua"));
    let change = |added: &[_], removed: &[_]| json!({ "event": { "added": added, "removed": removed } });
    client.notify("workspace/didChangeWorkspaceFolders", change(&[folder(&plain)], &[])).await;
    client.until_diagnostics(&other, &["2: No repository"]).await;
    client.notify("workspace/didChangeWorkspaceFolders", change(&[], &[folder(&plain)])).await;
    client.until_diagnostics(&other, &[]).await;
    api.post(&format!("/v1/threads/{first}/resolve"), json!({})).await;
    client.until_diagnostics(&odd, &[]).await;
}

#[tokio::test]
async fn the_server_follows_a_new_daemon_and_a_command_starts_one() {
    let sandbox = reviewed().await;
    let mut client = Client::start(&sandbox).await;
    let cart = client.open(sandbox.project.join("cart.lua")).await;
    client.until_diagnostics(&cart, &[FINDING]).await;
    sandbox.kill_daemon().await;
    client.insert(&cart, [0, 0], "-- Unsaved\n").await;
    sandbox.daemon().await;
    client.until_diagnostics(&cart, &["5: Wrong sign"]).await;

    sandbox.vantage(&["stop"]).await;
    client.choose(&cart, [5, 5], "Resolve").await;
    client.until_diagnostics(&cart, &[]).await;
}

#[tokio::test]
async fn bad_input_gets_an_error_and_the_server_goes_on() {
    let sandbox = Sandbox::new().await;
    assert_eq!(Client::spawn(&sandbox).request("textDocument/hover", json!({})).await["error"]["code"], -32002);
    let output = Output::piping(b"hello\n", sandbox.command(&sandbox.binary).arg("lsp")).await;
    assert_eq!(output.code, Some(1));
    assert_has(output.stderr, "The input is not an LSP message");

    let mut client = Client::start(&sandbox).await;
    assert_eq!(client.request("textDocument/rename", json!({})).await["error"]["code"], -32601);
    assert_eq!(client.request("textDocument/hover", json!({ "position": 1 })).await["error"]["code"], -32602);
    let unknown = client.request("workspace/executeCommand", json!({ "command": "vantage.fly" })).await;
    assert_has(unknown["error"].to_string(), "no command `vantage.fly`");
    client.notify("textDocument/didOpen", json!([])).await;
    client.until_told("bad textDocument/didOpen").await;
    let unnamed = json!({ "uri": "untitled:1", "languageId": "lua", "version": 1, "text": "" });
    client.notify("textDocument/didOpen", json!({ "textDocument": unnamed })).await;
    assert_eq!(client.titles("untitled:1", [1, 1]).await, "");
    let empty = client.open(sandbox.write("empty.lua", "")).await;
    assert_has(client.titles(&empty, [7, 9]).await, "Review the uncommitted changes");
    client.execute(json!({ "command": "vantage.rewrite", "arguments": [{ "uri": empty }] })).await;
    client.until_told("needs `text`").await;
    assert_eq!(client.exit().await.code, Some(0));
}
