use std::fs;

use serde_json::json;

use super::{CTRL_C, DOWN, IDLE, UP, assert_snapshot, enter, last_request, open};
use crate::support::provider::Turn;
use crate::support::{Sandbox, Terminal, assert_has, assert_has_all, assert_lacks};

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
    terminal.send("A\r").await;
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
    // A command that does not fit on the screen must be opened before it can be allowed.
    assert_has(terminal.until("y read").await, "more rows. ctrl-o shows all.");
    terminal.send("y").await;
    terminal.until("The waiting call").await;
    terminal.send("G").await;
    terminal.until("# the end").await;
    terminal.send("q").await;
    terminal.until("y allow").await;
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
async fn a_sentence_or_enter_allows_nothing_and_a_lasting_permission_needs_the_arrows() {
    let sandbox = Sandbox::new().await;
    let write = || Turn::call("write", json!({ "path": "a.txt", "content": "a" }));
    sandbox.provider.script([write(), write(), Turn::text("Written.")]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Go\r").await;
    for sentence in ["actually", "can you not", "you should wait", "no, wait"] {
        terminal.until(ALLOW).await;
        terminal.send(&format!("{UP}\r{sentence}")).await;
        terminal.until(&format!("› {sentence}\n")).await;
        terminal.send("\x15").await;
    }
    enter(&mut terminal, "always", "(denied)").await;
    terminal.until(ALLOW).await;
    assert!(!sandbox.project.join("a.txt").exists());

    terminal.send(&format!("{}\r", DOWN.repeat(3))).await;
    terminal.until("Done ·").await;
    assert_has(terminal.until("This project now always allows").await, "type /trust");
    assert_has(sandbox.vantage(&["trust"]).await.stdout, "permission.allow.write");
}

#[tokio::test]
async fn a_short_pane_shows_the_whole_command_and_one_row_of_choices() {
    for size in [(60, 7), (40, 8)] {
        let sandbox = Sandbox::new().await;
        let command = format!("touch {}the-end", "a-long-name ".repeat(10));
        sandbox.provider.script([Turn::call("bash", json!({ "command": command })), Turn::text("Made.")]);
        let (mut terminal, _child) = Terminal::run_with(&sandbox, &[], size, &[]);
        terminal.until("local/test").await;
        terminal.send("Go\r").await;
        assert_has_all(terminal.until("y allow · n deny · tab reply · ↓ more").await, &["$ touch", "the-end"]);
        terminal.send(&format!("{DOWN}\r")).await;
        terminal.until(IDLE).await;
        assert!(sandbox.project.join("the-end").exists());
    }
}

#[tokio::test]
async fn rejecting_all_hunks_is_confirmed_and_one_key_takes_it_back_later() {
    let sandbox = Sandbox::new().await;
    let write = |path| Turn::call("write", json!({ "path": path, "content": "text\n" }));
    sandbox.provider.script([write("a.txt"), Turn::text("One."), write("b.txt"), Turn::text("Two.")]);
    let files = || ["a.txt", "b.txt"].map(|name| sandbox.project.join(name).exists());
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    for (prompt, answer) in [("First task\r", "One."), ("/new Second task\r", "Two.")] {
        terminal.send(prompt).await;
        terminal.until(ALLOW).await;
        enter(&mut terminal, "y", answer).await;
    }
    assert_has(enter(&mut terminal, "/changes", "Hunk 1 of 2").await, "a.txt:1  from \"First task\"");
    terminal.send("R").await;
    terminal.until("Reject 2 hunks in 2 files, including 1 from other conversations?").await;
    terminal.send("R").await;
    assert_lacks(terminal.until("a accept").await, "unreject");
    terminal.send("\x1b[Cr\x7f run your queries And read the PR\r").await;
    terminal.until("Hunk 2 of 2").await;
    terminal.send("q").await;
    terminal.until(IDLE).await;
    enter(&mut terminal, "/changes", "Hunk 1 of 2").await;
    assert_eq!(files(), [true, true]);

    enter(&mut terminal, "R", "No hunk is pending.").await;
    assert_eq!(files(), [false, false]);
    terminal.send("q").await;
    terminal.until(IDLE).await;
    enter(&mut terminal, "/changes", "u unreject").await;
    terminal.send("u").await;
    terminal.until("Hunk 1 of 2").await;
    assert_eq!(files(), [true, true]);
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
