//! The board's stream and its states.

use reqwest::Method;

use super::*;
use crate::support::provider::Turn;
use crate::support::{Events, Terminal, assert_has, assert_has_all};

/// Returns the session's row, once the stream has one that passes the test.
async fn until_row(board: &mut Events, id: &str, test: impl Fn(&Value) -> bool) -> Value {
    loop {
        let event = board.until("board.changed").await;
        if let Some(row) = event["items"].as_array().unwrap().iter().find(|row| row["id"] == id && test(row)) {
            return row.clone();
        }
    }
}

#[tokio::test]
async fn the_board_follows_a_conversation_through_every_state() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    sandbox.configure_more("[models.'local/test']\npricing = { input = 1000, output = 1000 }");
    let chat = Chat::new(&sandbox, "ask").await;
    let mut board = Events::of(chat.api.request(Method::GET, "/v1/board/events")).await;
    assert_eq!(board.next().await.unwrap()["items"], json!([]));
    let run = chat.begin(&[("edit", edit("a.txt", "one", "ONE"))]).await;
    let waiting = until_row(&mut board, &chat.id, |row| row["state"] == "waiting").await;
    assert_has(waiting["step"].as_str().unwrap(), "a.txt");

    let (answer, feed) = Turn::live();
    sandbox.provider.script([answer]);
    chat.answer(&waiting["approvals"][0], allow()).await;
    until_row(&mut board, &chat.id, |row| row["state"] == "running" && row["pending"] == 1).await;
    feed.send("All done.");
    feed.finish();
    run.finish().await;
    let done = until_row(&mut board, &chat.id, |row| row["state"] == "unread").await;
    assert!(done["step"] == "All done." && done["cost"].as_f64().unwrap() > 0.0, "{done}");
    assert_has_all(sandbox.vantage(&["sessions", "board"]).await.stdout, &["unread   project", "1 hunk pending · $"]);
    assert_has(sandbox.vantage(&["sessions", "--json"]).await.stdout, r#""state":"unread""#);

    assert_eq!(chat.post("read", json!({})).await.status, 204);
    chat.resolve("a.txt", "accept", Value::Null).await;
    until_row(&mut board, &chat.id, |row| row["state"] == "idle" && row["pending"] == 0).await;
    sandbox.provider.script([Turn::error(400, "No such thing")]);
    chat.api.ask(&chat.id, "Again").await;
    assert_has(until_row(&mut board, &chat.id, |row| row["state"] == "failed").await["step"].to_string(), "No such");
}

#[tokio::test]
async fn a_worktrees_conversation_is_listed_and_continued_from_the_users_folder() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    sandbox.provider.script([Turn::call("edit", edit("a.txt", "one", "ONE")), Turn::text("One."), Turn::text("Two.")]);
    let asked = sandbox.vantage(&["ask", "--worktree", "Shout"]).await;
    assert_has(&asked.stderr, "vantage sessions apply");
    assert_file(&sandbox, "a.txt", LINES);
    assert_eq!(sandbox.vantage(&["ask", "--continue", "More"]).await.stdout, "Two.\n");
    let row: Value = serde_json::from_str(&sandbox.vantage(&["sessions", "--json"]).await.stdout).unwrap();
    assert_eq!((&row["state"], &row["pending"], &row["worktree"]["files"]), (&json!("idle"), &json!(0), &json!(1)));
}

#[tokio::test]
async fn a_watched_board_is_drawn_again_when_the_terminal_is_resized() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    for _ in 0..3 {
        in_worktree(&sandbox).await;
    }
    let (mut terminal, _child) = Terminal::run_with(&sandbox, &["sessions", "board", "--watch"], (80, 4), &[]);
    terminal.until(" more").await;
    terminal.resize(80, 24);
    terminal.until_screen("all rows", |screen| screen.matches("idle").count() == 3).await;
}
