//! `vantage acp`: what comes with a prompt, and the editor's unsaved text.

use serde_json::{Value, json};

use super::{PNG, POEM, Zed, edit, on_disk, sent, with_poem};
use crate::daemon::acp::puppet::{self, Stage};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

fn embedded(sandbox: &Sandbox, name: &str, text: &str) -> Value {
    json!({ "type": "resource", "resource": { "uri": format!("file://{}/{name}", sandbox.project.display()), "text": text } })
}

/// An editor in `edits` mode whose buffer for the poem has `text`.
async fn holding(sandbox: &Sandbox, text: &str, takes_edits: bool) -> Zed {
    let mut zed = Zed::start(sandbox, json!({ "fs": { "readTextFile": true, "writeTextFile": takes_edits } })).await;
    zed.rpc.buffers.insert(sandbox.project.join("poem.txt").to_str().unwrap().into(), text.into());
    zed.set_mode("edits").await;
    zed
}

fn buffer(zed: &Zed) -> &str {
    zed.rpc.buffers.values().next().unwrap()
}

#[tokio::test]
async fn images_links_and_selections_reach_the_model_and_secrets_do_not() {
    let sandbox = with_poem().await;
    sandbox.write("my notes/笔记.txt", "Unread.");
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let link = format!("file://{}/my%20notes/%E7%AC%94%E8%AE%B0.txt", sandbox.project.display());
    sandbox.provider.script([Turn::text("Seen.")]);
    zed.ask(json!([
        { "type": "text", "text": "Compare" },
        embedded(&sandbox, "poem.txt#L2:3", "two\nthree"),
        { "type": "text", "text": " with " },
        { "type": "resource_link", "name": "notes", "uri": link },
        { "type": "resource", "resource": { "uri": "https://example.com/", "text": "A page." } },
        { "type": "image", "mimeType": "image/png", "data": PNG },
    ]))
    .await;
    for part in ["Compare @poem.txt with @my notes/笔记.txt", r" 1\tone\n>2\ttwo\n>3\tthree\n 4", "A page.", PNG] {
        assert_has(sent(&sandbox), part);
    }

    for name in [".env", ".env#L1:1"] {
        assert_has(
            zed.rpc.error("session/prompt", zed.params(json!([embedded(&sandbox, name, "KEY=hunter2")]))).await,
            "secrets",
        );
    }
    let sound = json!([{ "type": "audio", "mimeType": "audio/wav", "data": "" }]);
    assert_has(zed.rpc.error("session/prompt", zed.params(sound)).await, "text, images");
    assert_lacks(sandbox.written(), "hunter2");
}

#[tokio::test]
async fn unsaved_text_is_read_and_edited_in_the_editor() {
    let sandbox = with_poem().await;
    let mut zed = holding(&sandbox, "\u{feff}one\r\ntwo\r\nunsaved", true).await;
    let read = Turn::call("read", json!({ "path": "poem.txt" }));
    sandbox.provider.script([read, Turn::call("edit", edit("two", "2\n2")), Turn::text("Done.")]);
    zed.ask("Change it").await;
    assert_has(sent(&sandbox), r"3\tunsaved");
    assert_eq!([buffer(&zed), &on_disk(&sandbox)], ["\u{feff}one\r\n2\r\n2\r\nunsaved", POEM]);
}

#[tokio::test]
async fn a_buffer_that_lags_behind_the_disk_undoes_no_edit() {
    let sandbox = with_poem().await;
    sandbox.write("poem.txt", POEM.replace('\n', "\r\n"));
    let mut zed = holding(&sandbox, POEM, true).await;
    let creating = json!({ "path": "new.txt", "content": "New.\n" });
    let edits = Turn::call("edit", edit("two", "2")).and_call("edit", edit("four", "4")).and_call("write", creating);
    sandbox.provider.script([edits, Turn::text("Done.")]);
    zed.ask("Change it").await;
    assert_eq!([buffer(&zed), &on_disk(&sandbox)], [POEM, "one\r\n2\r\nthree\r\n4\r\n"]);
    assert!(sandbox.project.join("new.txt").exists());
}

#[tokio::test]
async fn unsaved_text_that_cannot_be_edited_is_left_alone() {
    let sandbox = with_poem().await;
    let mut zed = holding(&sandbox, "two\nunsaved\n", false).await;
    sandbox.provider.script([Turn::call("edit", edit("two", "2")).and_call("workspace", json!({})), Turn::text("No.")]);
    zed.ask("Change it").await;
    assert_has(sent(&sandbox), "saved first");
    assert_has(sent(&sandbox), "There is no tool `workspace`");
    assert_eq!([buffer(&zed), &on_disk(&sandbox)], ["two\nunsaved\n", POEM]);
}

#[tokio::test]
async fn an_outside_agent_may_not_edit_behind_unsaved_text_and_its_question_is_on_its_call() {
    let stage = Stage::new().await;
    stage.sandbox.write("poem.txt", POEM);
    let mut zed = holding(&stage.sandbox, "two\nunsaved\n", true).await;
    let commands = json!({ "availableCommands": [{ "name": "compact", "description": "Its own" }] });
    let mut listing = stage.agent().await;
    listing.update("available_commands_update", commands).await;
    let listed = zed.until_update("available_commands_update", "Its own").await;
    assert_eq!(listed.to_string().matches("\"compact\"").count(), 1);

    let playing = async {
        let mut agent = stage.agent().await;
        agent.prompted().await;
        let asked = agent.ask(puppet::edit("1", &stage.path("poem.txt"), Some("two"), "2")).await;
        assert_eq!(agent.verdict(asked).await, "reject_once");
        let asked = agent.ask(puppet::execute("2", "make")).await;
        assert_eq!(agent.verdict(asked).await, "allow_once");
        agent.say("Done.").await;
        agent.stop("end_turn").await;
        agent
    };
    let editing = async {
        let prompt = zed.send("Change it").await;
        let request = zed.permission().await;
        zed.choose(&request, "allow").await;
        zed.stop_reason(prompt).await
    };
    assert_eq!(tokio::join!(playing, editing).1, "end_turn");
    assert_eq!(zed.updates("tool_call").len(), 2);
}
