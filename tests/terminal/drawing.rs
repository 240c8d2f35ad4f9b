use rustix::process::{Pid, Signal, kill_process};
use vt100::Color;

use super::{CTRL_C, IDLE, assert_snapshot, enter, open};
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, Terminal, assert_has, assert_lacks};

const ANSWER: &str = "\
## Result

The **total** ignores `count`, which makes every order with more than one piece of an item too cheap.

1. 日本語の文章は、単語の間に空白がなくても、画面の右端で正しく折り返されなければなりません。
1. Escapes stay text: \x1b[2J \x1b]0;title\x07 &#27;[31m

| File | Lines |
|---|--:|
| cart.lua | 12 |

```lua
local sum = 0 -- cents
```
";

fn has_color(terminal: &Terminal) -> bool {
    let mut cells = (0..24).flat_map(|row| (0..80).filter_map(move |column| terminal.screen().cell(row, column)));
    cells.any(|cell| cell.fgcolor() != Color::Default)
}

#[tokio::test]
async fn an_answer_is_drawn_as_markdown_with_and_without_colours() {
    for no_color in ["", "1"] {
        let sandbox = Sandbox::new().await;
        sandbox.provider.script([Turn::deltas(ANSWER.split_inclusive(' '))]);
        // With 24 rows, the screen would scroll or not, depending on which frames were drawn during the run.
        let (mut terminal, _child) = Terminal::run_with(&sandbox, &[], (80, 30), &[("NO_COLOR", no_color)]);
        terminal.until("local/test").await;
        enter(&mut terminal, "Why is it wrong?", "tokens").await;
        assert_snapshot(&mut terminal, "markdown").await;
        assert_lacks(String::from_utf8_lossy(&terminal.output), "\x1b]");
        assert_eq!(has_color(&terminal), no_color.is_empty());
        let row = terminal.screen().rows(0, 80).position(|row| row.starts_with("local sum")).unwrap();
        let keyword = terminal.screen().cell(row as u16, 0).unwrap();
        assert_eq!(keyword.fgcolor(), if no_color.is_empty() { Color::Idx(5) } else { Color::Default });
    }
}

#[tokio::test]
async fn a_long_answer_reaches_the_scrollback_once_while_it_streams_and_the_terminal_is_resized() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Write\r").await;
    let code: String =
        (1..=60).map(|number| format!("print({number}) -- {}\n", "wide".repeat(number % 2 * 25))).collect();
    feed.send("```lua\n");
    for (index, line) in code.split_inclusive('\n').enumerate() {
        feed.send(line);
        if index % 20 == 19 {
            terminal.until(line.trim_end()).await;
        }
    }
    assert_has(terminal.all_text(), "print(1) ");
    feed.send("```\n\nThis sentence has more than fifty letters and fewer than eighty");
    terminal.until("fewer than eighty").await;
    terminal.resize(50, 24);
    terminal.until("more than fifty letters and\nfewer than eighty").await;
    feed.finish();
    terminal.until(IDLE).await;
    let text = terminal.all_text();
    let printed = text.lines().filter_map(|line| line.strip_prefix("print(")?.split(')').next()?.parse().ok());
    assert_eq!(printed.collect::<Vec<usize>>(), (1..=60).collect::<Vec<_>>(), "{text}");
    assert_eq!(text.matches("This sentence").count(), 1, "{text}");
    assert_lacks(&text, "Working");
}

#[tokio::test]
async fn a_retry_discards_the_text_that_was_cut_off() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Second try.")]);
    let (mut terminal, _child) = open(&sandbox, &[]).await;
    terminal.send("Hi\r").await;
    feed.send("Printed.\n\nNot\nprinted");
    terminal.until("Not\nprinted").await;
    feed.cut();
    assert_has(
        terminal.until("Second try.").await,
        "Printed.\n\nThe answer above was cut off and discarded.\n\nSecond",
    );
}

#[tokio::test]
async fn the_terminal_is_restored_after_a_key_or_a_signal() {
    let sandbox = Sandbox::new().await;
    for (signal, code) in [(None, 0), (Some(Signal::TERM), 143), (Some(Signal::HUP), 129)] {
        let (mut terminal, child) = open(&sandbox, &[]).await;
        assert!(!terminal.is_restored());
        match signal {
            Some(signal) => kill_process(Pid::from_raw(child.id().unwrap() as i32).unwrap(), signal).unwrap(),
            None => terminal.send(&CTRL_C.repeat(2)).await,
        }
        terminal.until_closed().await;
        assert_eq!(Output::wait(child).await.code, Some(code));
        assert!(terminal.is_restored());
        assert_lacks(terminal.all_text(), IDLE);
    }
}

#[tokio::test]
async fn the_input_works_before_the_daemon_is_there_and_a_pipe_gets_the_help() {
    let sandbox = Sandbox::new().await;
    let piped = sandbox.vantage(&[]).await;
    assert_eq!(piped.code, Some(2));
    assert_has(piped.stderr, "Usage: vantage");

    let start_lock = std::fs::File::create(sandbox.state.join("start.lock")).unwrap();
    start_lock.lock().unwrap();
    sandbox.provider.script([Turn::text("Hello.")]);
    let (mut terminal, _child) = Terminal::run_with(&sandbox, &[], (80, 24), &[]);
    terminal.until(IDLE).await;
    terminal.send("Early\rNext").await;
    terminal.until("› Next").await;
    assert!(!sandbox.socket().exists());
    drop(start_lock);
    terminal.until("› Early\n\nHello.").await;
}
