use std::fs;

use serde_json::json;

use super::{CTRL_C, DOWN, IDLE, assert_snapshot, enter, last_request, open};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

const ALLOW: &str = "y   Allow";

#[tokio::test]
async fn an_edit_is_allowed_with_one_key_then_reviewed_and_undone() {
    let sandbox = Sandbox::new().await;
    let before = "let one = 1;\nb\nc\nd\nlet two = 2;\n";
    let file = sandbox.write("a.txt", before);
    let edits = json!([{ "old_text": "= 1", "new_text": "= 10" }, { "old_text": "= 2", "new_text": "= 20" }]);
    sandbox.provider.script([
        Turn::call("read", json!({ "path": "a.txt" })),
        Turn::call("edit", json!({ "path": "a.txt", "edits": edits })),
        Turn::text("Changed both."),
    ]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Scale it\r").await;
    terminal.until(ALLOW).await;
    assert_snapshot(&mut terminal, "approval").await;
    terminal.send("y").await;
    terminal.until_screen("summary", |screen| screen.contains("Done ·") && screen.contains("2 hunks pending")).await;
    assert_snapshot(&mut terminal, "summary").await;

    enter(&mut terminal, "/changes", "Hunk 1 of 2").await;
    assert_snapshot(&mut terminal, "review").await;
    terminal.send("r").await;
    terminal.until("Hunk 1 of 1  a.txt:5").await;
    assert_eq!(fs::read_to_string(&file).unwrap(), before.replace("= 2", "= 20"));
    terminal.send("u").await;
    terminal.until("Hunk 1 of 2").await;
    terminal.send("A").await;
    terminal.until("No hunk is pending.").await;
    terminal.until_gone("hunks pending").await;

    enter(&mut terminal, "/undo", "Undid the changes to a.txt.").await;
    assert_eq!(fs::read_to_string(&file).unwrap(), before);
    terminal
        .until_screen("prompt", |screen| screen.contains("now empty") && screen.contains("\n\n› Scale it\n  local"))
        .await;
    enter(&mut terminal, &format!("{CTRL_C}/redo"), "Redid the changes to a.txt.").await;
    assert_has(fs::read_to_string(&file).unwrap(), "= 10");
}

#[tokio::test]
async fn typed_text_never_allows_a_call_and_answers_a_question() {
    let sandbox = Sandbox::new().await;
    let command = format!("touch made{}\n# the end", "\n# filler".repeat(30));
    sandbox.provider.script([
        Turn::call("bash", json!({ "command": command })),
        Turn::call("ask_user", json!({ "question": "Which colour?", "choices": ["red", "green"] })),
        Turn::call("ask_user", json!({ "question": "Which name?" })),
        Turn::text("Understood."),
    ]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Go\r").await;
    assert_has(terminal.until(ALLOW).await, "more rows. ctrl-o shows all.");
    terminal.send("\x0fG").await;
    terminal.until("# the end").await;
    terminal.send("q").await;
    terminal.until(ALLOW).await;
    terminal.send("try any other way\r").await;
    terminal.until("› 1. red").await;
    assert_has(last_request(&sandbox), "try any other way");
    assert!(!sandbox.project.join("made").exists());
    terminal.send(&format!("{DOWN}\r")).await;
    terminal.until("? Which name?").await;
    assert_has(
        sandbox.provider.requests()[2].body["messages"].as_array().unwrap().last().unwrap().to_string(),
        "green",
    );
    enter(&mut terminal, "yak", "Understood.").await;
    assert_has(last_request(&sandbox), "yak");
}

#[tokio::test]
async fn a_projects_settings_are_shown_and_trusted() {
    let sandbox = Sandbox::new().await;
    let settings = json!({ "permission": { "allow": { "bash": { "arguments": { "command": ["^make$"] } } } } });
    sandbox.write(".vantage/config.json", settings.to_string());
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.until("/trust shows them").await;
    assert_has(enter(&mut terminal, "/trust", "Trust these settings").await, "^make$");
    assert_has(enter(&mut terminal, DOWN, "Trusted until").await, IDLE);
    assert_has(sandbox.vantage(&["trust"]).await.stdout, "Trusted, from");
}
