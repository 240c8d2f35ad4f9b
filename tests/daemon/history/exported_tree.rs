//! Exports and imports of a conversation that has branches, todos and edits.

use serde_json::{Value, json};

use super::{say, user};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Api, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn export(api: &Api, session: &str) -> Value {
    api.get(&format!("/v1/sessions/{session}/export")).await.json
}

async fn import<'a>(sandbox: &'a Sandbox, export: Value) -> Chat<'a> {
    let api = sandbox.daemon().await;
    let reply = api.post(&format!("/v1/sessions/import?workspace={}", sandbox.project.display()), export).await;
    assert_eq!(reply.status, 201, "{reply:?}");
    Chat { sandbox, api, id: reply.json["id"].as_str().unwrap().into() }
}

async fn todos(chat: &Chat<'_>) -> Value {
    chat.api.get(&format!("/v1/sessions/{}/todos", chat.id)).await.json["items"].clone()
}

async fn go_to_branch(chat: &Chat<'_>, prompt: &str) {
    let branches = chat.api.get(&format!("/v1/sessions/{}/branches", chat.id)).await.json;
    let branch = branches["items"].as_array().unwrap().iter().find(|branch| branch["prompt"] == prompt).unwrap();
    assert_eq!(chat.post("head", json!({ "to": branch["head"] })).await.status, 200);
}

#[tokio::test]
async fn both_formats_hold_branches_todos_and_edits_and_an_import_restores_the_tree() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\ntwo\n");
    say(&sandbox, &chat.api, &chat.id, "Trunk", "Noted.").await;
    let list = |text: &str| json!([{ "text": text, "status": "done" }]);
    for (prompt, old) in [("Left", "one"), ("Right", "two")] {
        if let Some(left) = chat.api.entries(&chat.id).await.get(2) {
            chat.post("head", json!({ "before": left["run"] })).await;
        }
        let calls = Turn::call("todos", json!({ "items": list(prompt) })).and_call("edit", edit("a.txt", old, prompt));
        sandbox.provider.script([calls.and_call("edit", edit("a.txt", "absent", "never"))]);
        say(&sandbox, &chat.api, &chat.id, prompt, "Done.").await;
    }

    let markdown = sandbox.vantage(&["sessions", "export", &chat.id]).await.stdout;
    let (current, other) = markdown.split_once("## Other branch 1").unwrap();
    assert_has_all(current, &["```diff\n-two\n+Right\n", "## Todos\n\n- [x] Right"]);
    assert_has_all(other, &["after the answer to: Trunk", "```diff\n-one\n+Left\n", "### Todos\n\n- [x] Left"]);
    assert_lacks(&markdown, "+never");

    let exported = export(&chat.api, &chat.id).await;
    let diffs: Vec<_> = exported["edits"].as_array().unwrap().iter().map(|edit| &edit["diff"]).collect();
    assert_eq!(diffs, ["-two\n+Right\n", "-one\n+Left\n"]);
    let copy = import(&sandbox, exported).await;
    assert_eq!(todos(&copy).await, list("Right"));
    go_to_branch(&copy, "Left").await;
    assert_eq!(todos(&copy).await, list("Left"));
    say(&sandbox, &copy.api, &copy.id, "Go on", "Ok").await;
    assert_has_all(last_request(&sandbox), &["Trunk", "Left"]);
    assert_lacks(last_request(&sandbox), "Right");
    assert_file(&sandbox, "a.txt", "Left\nRight\n");
}

#[tokio::test]
async fn a_branch_that_starts_inside_a_call_or_nowhere_is_repaired() {
    let sandbox = Sandbox::new().await;
    let entry = |id: &str, parent: &str, mut body: Value| {
        let head = json!({ "id": id, "parent": parent, "run": "r", "created_at": "2026-01-01T00:00:00Z" });
        body.as_object_mut().unwrap().extend(head.as_object().unwrap().clone());
        body
    };
    let call = json!({ "type": "tool_call", "id": "c", "name": "ls", "arguments": {} });
    let answer = json!({ "kind": "assistant", "model": "a/b", "stop": "finished", "content": [call] });
    let exported = json!({
        "version": 1,
        "entries": [entry("a", "", user("Trunk")), entry("b", "a", answer), entry("c", "b", user("Main"))],
        "branches": [
            { "entries": [entry("d", "b", user("Inside"))] },
            { "entries": [entry("e", "e", user("Nowhere"))] },
            { "entries": [] },
        ],
    });
    let copy = import(&sandbox, exported).await;
    for (prompt, has_trunk) in [("Inside", true), ("Nowhere", false)] {
        go_to_branch(&copy, prompt).await;
        say(&sandbox, &copy.api, &copy.id, "Go on", "Ok").await;
        assert_eq!(last_request(&sandbox).contains("Trunk"), has_trunk);
        assert_has(last_request(&sandbox), prompt);
    }
}
