//! The chat in a terminal: its first frame, its idle cost, and streaming.

use std::cell::RefCell;
use std::time::Duration;

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, deltas, markdown, text};
use super::usage::Process;
use crate::support::Terminal;
use crate::support::provider::Turn;
use crate::terminal::IDLE;

const SIZE: (u16, u16) = (120, 40);
const PACED_DELTAS: usize = 600;
const PACE: Duration = Duration::from_millis(5);
const IDLE_TIME: Duration = Duration::from_secs(2);

#[tokio::test]
#[ignore = "a benchmark"]
async fn terminal_interface() {
    compare(1000, "lines of an answer in the terminal", async |bench| {
        bench.sandbox.configure_more(ENDLESS_WINDOW);
        let open = || Terminal::run_with(&bench.sandbox, &[], SIZE, &[]);
        let last_opened = RefCell::new(None);
        let first_frame = async || {
            let (mut terminal, child) = open();
            terminal.until(IDLE).await;
            last_opened.replace(Some((terminal, child)));
        };
        bench.cycle("first frame", Via::Terminal, async || drop(last_opened.take()), first_frame).await;
        drop(last_opened);

        let (mut terminal, child) = open();
        let process = Process::new(child.id().unwrap());
        terminal.until("local/test").await;
        for (kind, opening, line) in [("Markdown", "", markdown as fn(usize) -> String), ("code", "```lua\n", code)] {
            let (turn, feed) = Turn::live();
            bench.sandbox.provider.script([turn]);
            terminal.send("Write\r").await;
            let marker = format!("\nEND_OF_{kind}\n");
            let at_once = async {
                feed.send(&(opening.to_owned() + &text(0..bench.size, line) + &marker));
                terminal.until(marker.trim()).await;
            };
            bench.once(&format!("{kind}, all at once"), Via::Terminal, at_once).await;

            let more = deltas(&text(bench.size..bench.size + PACED_DELTAS, line));
            let sending = async {
                let mut clock = tokio::time::interval(PACE);
                for delta in &more[..PACED_DELTAS] {
                    clock.tick().await;
                    feed.send(delta);
                }
                feed.finish();
            };
            let cpu_before = process.cpu_ms();
            let paced = async { drop(tokio::join!(sending, terminal.until(IDLE))) };
            bench.once(&format!("{kind}, 600 more deltas at 200 a second"), Via::Terminal, paced).await;
            bench.note("the interface's CPU ms", process.cpu_ms() - cpu_before);
            bench.note("MB", process.megabytes());
        }

        tokio::time::sleep(IDLE_TIME / 4).await;
        let wakeups = process.wakeups();
        bench.once("idle for 2 s", Via::Terminal, tokio::time::sleep(IDLE_TIME)).await;
        bench.note("wake-ups", (process.wakeups() - wakeups).max(0.0));
    })
    .await;
}
