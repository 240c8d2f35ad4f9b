use serde_json::{Value, json};

use super::{CTRL_D, IDLE, enter, last_request, open};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn curl(sandbox: &Sandbox, path: &str, options: &[&str]) -> String {
    let mut curl = sandbox.command("curl");
    curl.arg("-sS").arg("--unix-socket").arg(sandbox.socket()).arg(format!("http://vantage{path}")).args(options);
    Output::of(&mut curl).await.stdout
}

#[tokio::test]
async fn a_conversation_goes_from_the_terminal_to_neovim_to_curl() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    let write = Turn::call("write", json!({ "path": "a.txt", "content": "a\n" }));
    sandbox.provider.script([turn, write, Turn::text("Second answer."), Turn::text("Third answer.")]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("From the terminal\r").await;
    feed.send("First");
    terminal.until("First").await;

    let sessions: Value = serde_json::from_str(&curl(&sandbox, "/v1/sessions", &[]).await).unwrap();
    let session = &sessions["items"][0];
    let editor = Editor::start(&sandbox).await;
    editor.lua(&format!("require('vantage.chat').resume(vim.json.decode([==[{session}]==]), true)")).await;
    editor.until_screen("First").await;
    feed.send(" answer.");
    editor.until_screen("First answer.").await;
    terminal.until("First answer.").await;
    feed.finish();
    terminal.until(IDLE).await;

    editor.command("Vantage From Neovim").await;
    editor.until_screen("Waiting for you").await;
    terminal.until("y   Allow").await;
    terminal.send("y").await;
    editor.until_screen("Second answer.").await;

    let runs = format!("/v1/sessions/{}/runs", session["id"].as_str().unwrap());
    let events = curl(&sandbox, &runs, &["-H", "Accept: text/event-stream", "-d", r#"{"prompt": "From curl"}"#]).await;
    assert_has(events, "Third answer.");
    editor.until_screen("Third answer.").await;
    terminal.until("› From curl\n\nThird answer.").await;
    let earlier = ["From the terminal", "First answer.", "From Neovim", "Second answer."];
    assert_has_all(terminal.all_text(), &earlier);
    assert_has_all(last_request(&sandbox), &earlier);
}

#[tokio::test]
async fn quitting_leaves_the_run_going_and_its_approval_waits_for_the_return() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Finished."), Turn::text("Elsewhere.")]);
    let (mut terminal, child) = open(&sandbox, &[]).await;
    terminal.send("Long task\r").await;
    feed.send("Starting.");
    terminal.until("Starting.").await;
    terminal.send(CTRL_D).await;
    terminal.until_closed().await;
    assert_eq!(Output::wait(child).await.code, Some(0));
    let screen = terminal.until("The run goes on.").await;
    let command: Vec<_> = screen.lines().last().unwrap().split(' ').collect();
    assert_eq!(command[..2], ["vantage", "--session"]);

    feed.call("write", r#"{"path": "a.txt", "content": "a"}"#);
    feed.finish();
    let (mut terminal, _child) = open(&sandbox, &command[1..]).await;
    assert_has(terminal.until("y   Allow").await, "› Long task\n\nStarting.");
    terminal.send("y").await;
    terminal.until("Done ·").await;

    let (mut terminal, _child) = open(&sandbox, &["--continue"]).await;
    terminal.until("1 hunk pending").await;
    enter(&mut terminal, "/new Another task", "Elsewhere.").await;
    assert_lacks(last_request(&sandbox), "Long task");
    assert_has(enter(&mut terminal, "/sessions", "1 of 2").await, "idle · 1 hunk");
    sandbox.provider.script([Turn::text("From the shell.")]);
    sandbox.vantage(&["ask", "A third task"]).await;
    terminal.until("2 of 3").await;
    enter(&mut terminal, "long", "/changes review").await;
    assert_eq!(terminal.all_text().matches("Finished.").count(), 2);
}

#[tokio::test]
async fn the_chat_reconnects_after_a_crash_and_does_not_undo_a_stop() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Back again.")]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Hi\r").await;
    feed.send("Half an answer");
    terminal.until("Half an answer").await;
    sandbox.until_stored("Half an answer").await;
    assert!(sandbox.kill());
    terminal.until(IDLE).await;

    sandbox.vantage(&["stop"]).await;
    terminal.until("the daemon has stopped").await;
    assert_eq!(sandbox.vantage(&["status"]).await.code, Some(3));
    assert_lacks(enter(&mut terminal, "Go on", "Back again.").await, "the daemon has stopped");
    assert_eq!(terminal.all_text().matches("Half an answer").count(), 1);
}
