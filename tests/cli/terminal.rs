use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, Terminal, assert_has, assert_lacks};

#[tokio::test]
async fn a_terminal_gets_a_stream_with_progress_and_no_text_twice() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([Turn::call("ls", json!({})), turn, Turn::text("Second try.")]);
    let (mut terminal, child) = Terminal::run(&sandbox, &["ask", "Hi"]);
    feed.send("First\ntry, which is longer than the forty columns of this terminal");
    terminal.until("this terminal").await;
    feed.cut();
    let screen = terminal.until("Second try.").await;
    assert!(screen.starts_with("✓ ls .\n"), "{screen}");
    assert_has(&screen, "Trying again");
    assert_lacks(&screen, "First");
    assert_lacks(&screen, "forty");
    assert_eq!(Output::wait(child).await.code, Some(0));
}

#[tokio::test]
async fn a_models_control_characters_do_not_reach_the_terminal() {
    let sandbox = Sandbox::new().await;
    sandbox
        .provider
        .script([Turn::call("read", json!({ "path": "\x1b[2Jx" })), Turn::text("a\x1b[2Jb\0c\rd\u{9b}e end")]);
    let (mut terminal, _child) = Terminal::run(&sandbox, &["ask", "Hi"]);
    let screen = terminal.until("end").await;
    assert_has(&screen, "✗ read ␛[2Jx");
    assert_has(&screen, "a␛[2Jb␀cd␦e end");
}
