use serde_json::json;

use crate::daemon::changes::chat::Chat;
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

#[tokio::test]
async fn a_failed_command_shows_the_end_of_its_output() {
    let sandbox = Sandbox::new().await;
    let call = Chat::with_shell(&sandbox).await.script("seq 20; printf '\\033[31mbroken\\n'; exit 3");
    sandbox.provider.script([Turn::call("bash", call), Turn::text("It failed.")]);
    let (mut terminal, _child) = Terminal::run(&sandbox, &["ask", "Hi"]);
    let screen = terminal.until("It failed.").await;
    assert_has(&screen, "earlier lines\n");
    assert_has(&screen, "  │ 20\n  │ broken\n");
    assert_lacks(&screen, "│ 2\n");
}

#[tokio::test]
async fn markdown_is_drawn_while_it_streams_and_each_line_stays_once() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let (mut terminal, child) = Terminal::run(&sandbox, &["ask", "Hi"]);
    feed.send("Some **bo");
    terminal.until("Some **bo").await;
    feed.send("ld** text.\n\n```rust\nlet long = \"a line of code that is wider than the screen\";\n");
    terminal.until("let long").await;
    feed.send("```\n\nThe `end`.");
    feed.finish();
    terminal.until("the screen\";").await;
    let screen = terminal.until("The end.").await;
    assert!(screen.starts_with("Some bold text.\n"), "{screen}");
    assert_eq!((screen.matches("let long").count(), screen.matches("the screen\";").count()), (1, 1), "{screen}");
    assert_lacks(&screen, "`");
    assert_eq!(Output::wait(child).await.code, Some(0));
}
