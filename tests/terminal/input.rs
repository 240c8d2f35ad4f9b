use super::{CTRL_C, CTRL_D, DOWN, ESCAPE, IDLE, UP, assert_snapshot, enter, last_request, open, open_with};
use crate::support::provider::Turn;
use crate::support::{Sandbox, Terminal, assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn the_input_has_several_lines_a_paste_an_editor_and_a_history() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::text("Read.")]);
    let editor = sandbox.write("../editor.sh", "printf 'From the editor\\r\\n' >> \"$1\"");
    let (mut terminal, _child) = open_with(&sandbox, &[], &[("EDITOR", &format!("sh {}", editor.display()))]).await;
    terminal.send("One wrong\x17日本\\\rTwo\n\x1b[200~Pasted\r\n\tlines\x1b[201~").await;
    terminal.until("› One 日本\n  Two\n  Pasted\n      lines").await;
    terminal.send(&format!("{}\x05", UP.repeat(3))).await;
    terminal.send("語").await;
    terminal.until("One 日本語").await;
    assert_eq!(terminal.screen().cursor_position().1, 12);
    terminal.send("\x07").await;
    terminal.until("From the editor").await;
    enter(&mut terminal, "", "Read.").await;
    assert_has(last_request(&sandbox), r"One 日本語\nTwo\nPasted\n\tlines\nFrom the editor");

    terminal.send(&format!("A draft{CTRL_C}{CTRL_D}")).await;
    terminal.until_closed().await;
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    // The history was requested at the start, so it has arrived when this answer has.
    enter(&mut terminal, "/changes", "No hunk is pending.").await;
    terminal.send(&format!("Mine{UP}")).await;
    terminal.until("› A draft").await;
    terminal.send(DOWN).await;
    terminal.until("› Mine").await;
    terminal.send("\x12pasted\r").await;
    terminal.until("› One 日本語\n  Two").await;
}

#[tokio::test]
async fn a_paste_never_starts_a_command_and_a_long_one_is_printed_in_part() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script(["One.", "Two.", "Three.", "Four."].map(Turn::text));
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("![img](a.png)").await;
    assert_lacks(terminal.until("› ![img](a.png)").await, "your own command");
    enter(&mut terminal, &format!("\x15{}", paste("!touch made")), "One.").await;
    assert_has(last_request(&sandbox), "!touch made");
    enter(&mut terminal, &paste("/new !touch made"), "Two.").await;

    // The pasted prompt is still text when it comes back from the stored history.
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    enter(&mut terminal, "/changes", "No hunk is pending.").await;
    enter(&mut terminal, UP, "Three.").await;
    assert!(!sandbox.project.join("made").exists());

    assert_has(enter(&mut terminal, &paste(&"row\n".repeat(300)), "Four.").await, "… 290 more rows");
    terminal.send("\x0c").await;
    terminal.until_screen("cleared screen", |screen| screen.contains(IDLE) && !screen.contains("Four.")).await;
    assert_eq!(terminal.all_text().matches("Four.").count(), 1);
}

#[tokio::test]
async fn files_and_commands_are_completed_and_a_refused_prompt_comes_back() {
    let sandbox = Sandbox::new().await;
    sandbox.write("src/parser.txt", "The parser's text\n");
    sandbox.write("notes.txt", "An attached note\n");
    sandbox.provider.script([Turn::text("Seen.")]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("/re").await;
    terminal.until("/rename").await;
    terminal.send("\x15/fi").await;
    terminal.until("/fix").await;
    terminal.send("\x15/nonesuch now\r").await;
    assert_has(terminal.until("› /nonesuch now").await, "/nonesuch");
    terminal.until("nothing was sent").await;
    terminal.send(CTRL_C).await;
    enter(&mut terminal, "/add notes.txt", "1 attachment").await;
    terminal.send("Explain @pars").await;
    terminal.until("› @src/parser.txt").await;
    enter(&mut terminal, "\tplease", "Seen.").await;
    assert_has_all(
        last_request(&sandbox),
        &["Explain @src/parser.txt please", "The parser's text", "An attached note"],
    );
    enter(&mut terminal, "!echo from $((6 * 7))", "from 42").await;
    enter(&mut terminal, "/hel", "run your own shell command").await;
}

#[tokio::test]
async fn a_run_is_queued_behind_steered_and_cancelled() {
    let sandbox = Sandbox::new().await;
    let (first, first_feed) = Turn::live();
    let (second, second_feed) = Turn::live();
    let (third, third_feed) = Turn::live();
    sandbox.provider.script([first, second, third]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Start\r").await;
    first_feed.send("At work");
    terminal.until("At work").await;
    terminal.send("Afterwards\t").await;
    terminal.until("Queued: Afterwards").await;
    assert_snapshot(&mut terminal, "queued").await;
    first_feed.finish();
    second_feed.send("More work");
    terminal.until("More work").await;
    terminal.send("Instead\r").await;
    terminal.until("Steering: Instead").await;
    second_feed.finish();
    third_feed.send("Other work");
    terminal.until("Other work").await;
    terminal.send(ESCAPE).await;
    third_feed.closed().await;
    assert_has(terminal.until(IDLE).await, "› Instead\n\nOther work");
}

#[tokio::test]
async fn a_user_with_no_model_is_offered_a_login() {
    let sandbox = Sandbox::new().await;
    sandbox.configure("");
    let (mut terminal, _child) = Terminal::run_with(&sandbox, &[], (80, 24), &[]);
    terminal.until("Vantage has no model yet").await;
    terminal.send("\r").await;
    terminal.until("type filter · enter choose").await;
    terminal.until_gone("no model yet").await;
    terminal.until("anthropic").await;
    terminal.send("anthropic\r").await;
    terminal.until("Key for anthropic").await;
    terminal.send("sk-ant-made-up-for-this-test\r").await;
    terminal.until("  anthropic/").await;
    assert!(!terminal.all_text().contains("made-up"));
}
