//! `vantage mcp`: its gate, and what it does with no editor.

use serde_json::json;

use super::{Guest, POEM, edit, host, on_disk, stop, with_poem};
use crate::daemon::threads::{start_with, statuses, threads};
use crate::support::provider::Turn;
use crate::support::{Api, assert_has, assert_has_all, assert_lacks, until};

async fn waiting(api: &Api) -> Vec<serde_json::Value> {
    api.get("/v1/approvals").await.json["items"].as_array().unwrap().clone()
}

#[tokio::test]
async fn it_needs_no_model_and_adds_no_conversation() {
    let sandbox = with_poem().await;
    sandbox.configure("");
    let mut guest = Guest::start(&sandbox, &[]).await;
    let listed = guest.0.result("tools/list", json!({})).await;
    let tools = listed["tools"].as_array().unwrap().iter();
    let writing: Vec<_> =
        tools.filter(|tool| tool["annotations"]["readOnlyHint"] == false).map(|tool| &tool["name"]).collect();
    assert_eq!((listed["tools"].as_array().unwrap().len(), json!(writing)), (14, json!(["edit", "write"])));

    assert_has(guest.selection().await.unwrap_err(), ":VantageConnect");
    assert_has(guest.call("read", json!({ "path": "poem.txt" })).await.unwrap(), "2\ttwo");
    assert_has(guest.call("search_code", json!({ "query": "two" })).await.unwrap(), "poem.txt:2:two");
    let notes = json!({ "annotations": [stop(1, "one", "Fine.")] });
    assert_has(guest.call("annotate", notes).await.unwrap(), "cannot see it yet");
    sandbox.write(".env", "KEY=hunter2\n");
    let writing = json!({ "path": "poem.txt", "content": "" });
    for (tool, arguments) in [("edit", edit("two", "2")), ("write", writing), ("read", json!({ "path": ".env" }))] {
        assert_has(guest.call(tool, arguments).await.unwrap_err(), ":VantageConnect");
    }
    assert_eq!(on_disk(&sandbox), POEM);

    let api = sandbox.daemon().await;
    assert_eq!(api.get("/v1/sessions").await.json["items"], json!([]));
    assert_lacks(sandbox.written(), "2\\ttwo");
    assert!(sandbox.provider.requests().is_empty());
    assert_eq!(guest.0.hang_up().await.code, Some(0));
}

#[tokio::test]
async fn bad_calls_say_what_is_wrong_and_change_nothing() {
    let sandbox = with_poem().await;
    sandbox.write(".env", "KEY=hunter2\n");
    let mut guest = Guest::start(&sandbox, &[]).await;
    assert_has(
        guest.0.error("tools/call", json!({ "name": "bash", "arguments": { "command": "ls" } })).await,
        "no tool `bash`",
    );
    assert_has(guest.call("read", json!({ "path": 1 })).await.unwrap_err(), "`path`");
    guest.0.write("junk").await;
    for (notes, fault) in [
        (json!([]), "from 1 to 500"),
        (json!([stop(1, "one", "Fine."), stop(2, "twenty", "Wrong.")]), "poem.txt:2"),
        (json!([stop(1, "one", " ")]), "blank"),
        (json!([{ "file": ".env", "line": 1, "anchor": "KEY=hunter2", "description": "A guess." }]), "may not be read"),
        (json!([{ "file": "../home", "line": 1, "anchor": "x", "description": "Away." }]), "outside the workspace"),
    ] {
        assert_has(guest.call("annotate", json!({ "annotations": notes })).await.unwrap_err(), fault);
    }
    let route = format!("/v1/annotations?path={}/poem.txt", sandbox.project.display());
    assert_eq!(sandbox.daemon().await.get(&route).await.json["items"], json!([]));

    let mut lost = Guest::start(&sandbox, &["--workspace", "gone"]).await;
    assert_has(lost.selection().await.unwrap_err(), "does not exist");
}

#[tokio::test]
async fn a_secret_needs_a_yes_and_a_cancel_withdraws_the_question() {
    let sandbox = with_poem().await;
    sandbox.write(".env", "KEY=hunter2\n");
    let _editor = host(&sandbox, "{}").await;
    let (api, mut guest) = (sandbox.daemon().await, Guest::start(&sandbox, &[]).await);
    let call = guest.0.send("tools/call", json!({ "name": "read", "arguments": { "path": ".env" } })).await;
    until("a question", async || waiting(&api).await.len() == 1).await;
    assert_eq!(waiting(&api).await[0]["conversation"], "helper: read");
    guest.0.notify("notifications/cancelled", json!({ "requestId": call })).await;
    until("it to be withdrawn", async || waiting(&api).await.is_empty()).await;
    guest.call("read", json!({ "path": "poem.txt" })).await.unwrap();
    assert_lacks(json!(guest.0.seen).to_string(), "hunter2");
}

#[tokio::test]
async fn with_ask_an_edit_waits_for_the_user() {
    let sandbox = with_poem().await;
    let _editor = host(&sandbox, "{}").await;
    let (api, mut guest) = (sandbox.daemon().await, Guest::start(&sandbox, &["--ask"]).await);
    let deny = async {
        until("a question", async || waiting(&api).await.len() == 1).await;
        assert_has(waiting(&api).await[0]["diff"].as_str().unwrap(), "-two\n+2");
        sandbox.vantage(&["approvals", "deny", "--reason", "Spell it out."]).await
    };
    let (told, _) = tokio::join!(guest.call("edit", edit("two", "2")), deny);
    assert_has(told.unwrap_err(), "Spell it out.");
    assert_eq!(on_disk(&sandbox), POEM);
}

#[tokio::test]
async fn a_workspace_that_is_confined_to_providers_is_closed_to_guests() {
    let sandbox = with_poem().await;
    let mut guest = Guest::start(&sandbox, &[]).await;
    let confine = |providers| sandbox.configure_more(&format!("[[privacy]]\nproviders = {providers}"));
    confine("['local']");
    assert_has(guest.call("read", json!({ "path": "poem.txt" })).await.unwrap_err(), "list `guest`");
    confine("['local', 'guest']");
    guest.call("read", json!({ "path": "poem.txt" })).await.unwrap();
}

#[tokio::test]
async fn it_searches_this_workspace_and_outlasts_the_daemon() {
    let sandbox = with_poem().await;
    let (api, mut guest) = (sandbox.daemon().await, Guest::start(&sandbox, &[]).await);
    sandbox.provider.script([Turn::text("The walrus is here."), Turn::text("The walrus is elsewhere.")]);
    api.ask(&api.session().await, "Where is it?").await;
    api.ask(&api.session_with(json!({ "workspace": sandbox.home })).await, "And now?").await;
    sandbox.kill_daemon().await;

    let search = json!({ "name": "history", "arguments": { "query": "walrus" } });
    for call in [guest.0.send("tools/call", search.clone()).await, guest.0.send("tools/call", search).await] {
        let found = guest.0.response(call).await.to_string();
        assert_has(&found, "is here");
        assert_lacks(&found, "elsewhere");
    }
}

#[tokio::test]
async fn it_lists_the_threads_that_wait_and_answers_them() {
    let sandbox = with_poem().await;
    sandbox.write(".env", "KEY=hunter2\n");
    let range = json!({ "start": 1, "end": 1 });
    for (kind, path, text) in
        [("question", "poem.txt", "Why one?"), ("request", "poem.txt", "Use digits."), ("request", ".env", "Hide.")]
    {
        start_with(&sandbox, json!({ "kind": kind, "text": text, "path": path, "range": range, "answer": false }))
            .await;
    }
    let mut guest = Guest::start(&sandbox, &[]).await;
    let listed = guest.call("threads", json!({})).await.unwrap();
    assert_has_all(&listed, &["Thread 1 (question, open)", ">1\tone", "Why one?", "Thread 2 (request, pending)"]);
    assert_lacks(&listed, ".env");

    guest.call("answer_thread", json!({ "id": 1, "text": "It comes first." })).await.unwrap();
    assert_has(guest.call("answer_thread", json!({ "id": 2, "text": "No." })).await.unwrap_err(), "`status`");
    crate::daemon::threads::act(&sandbox, "2", "reply", json!({ "text": "And a title." })).await;
    let decline = json!({ "id": "2", "text": "It is a poem.", "status": "declined" });
    assert_has(guest.call("answer_thread", decline.clone()).await.unwrap(), "Read it again");
    assert_has(guest.call("threads", json!({})).await.unwrap(), "And a title.");
    guest.call("answer_thread", decline).await.unwrap();
    assert_eq!(statuses(&sandbox).await, json!(["answered", "declined", "pending"]));
    assert_eq!(threads(&sandbox).await[0]["messages"][1]["author"], "helper");
    assert_has(guest.call("threads", json!({})).await.unwrap(), "No thread");
    let mut stranger = Guest::start(&sandbox, &["--workspace", "../home"]).await;
    assert_has(stranger.call("answer_thread", json!({ "id": 1, "text": "Hi." })).await.unwrap_err(), "no thread 1");
    assert!(sandbox.provider.requests().is_empty());
}
