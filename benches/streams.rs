//! Long answers of awkward shapes.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::harness::{EVERY_INTERFACE, Via, compare};
use super::parrot::{ENDLESS_WINDOW, parrot};
use super::samples::{code, deltas, markdown, text, words};
use crate::support::provider::Turn;

const PACED_DELTAS: usize = 150;
const PACE: Duration = Duration::from_millis(5);
/// Loads the parsers and their queries.
const WARM_UP: &str = "**Ready**\n```lua\nreturn 1\n```";

async fn shape(unit: &str, opening: &str, line: impl Fn(usize) -> String) {
    compare(1000, unit, async |bench| {
        let (provider, answer) = (&bench.sandbox.provider, opening.to_owned() + &text(0..bench.size, &line));
        provider.script([Turn::text(WARM_UP)]);
        bench.ask(Via::Neovim, "Ready?").await;
        bench.until("T.highlights():find('keyword')").await;

        bench.sandbox.configure_more(ENDLESS_WINDOW);
        let (turn, feed) = Turn::live();
        provider.script([turn]);
        feed.send(&answer);
        bench.ex("VantageNew Write", &format!("B.chat_bytes() > {}", answer.len())).await;
        let more = deltas(&text(bench.size..bench.size + PACED_DELTAS, &line));
        let paced = async {
            let mut clock = tokio::time::interval(PACE);
            for delta in &more[..PACED_DELTAS] {
                clock.tick().await;
                feed.send(delta);
            }
            feed.finish();
            bench.until("B.finished").await;
        };
        bench.once("150 more deltas, at 200 a second", Via::Neovim, paced).await;

        parrot(&bench.sandbox, &deltas(&answer)).await;
        bench.once("clear the chat", Via::Neovim, bench.ex("VantageNew", "B.chat_bytes() < 100")).await;
        for via in EVERY_INTERFACE {
            bench.once("all of it at once", via, bench.ask(via, "Write")).await;
        }

        bench.ex("VantageNew", "B.chat_bytes() < 100").await;
        bench.editor().await.lua("T.choose('Write')").await;
        let is_shown = format!("B.chat_bytes() > {}", answer.len());
        bench.once("open it again", Via::Neovim, bench.ex("VantageSessions", &is_shown)).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn prose() {
    shape("lines of Markdown", "", markdown).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn one_code_block() {
    shape("lines in one code block", "```lua\n", code).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn one_line() {
    shape("sentences on one line", "", |number| words(number, 10) + ". ").await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn one_line_of_json_in_a_code_block() {
    let object =
        |number| json!({ "id": number, "tags": [number % 7, null], "note": words(number, 4) }).to_string() + ",";
    shape("JSON objects on one line of a code block", "```json\n[", object).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn one_line_of_cjk() {
    shape("CJK sentences on one line", "", |number| format!("第{number}句：队列在工作线程取得锁之前排空。")).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn one_line_of_base64() {
    let piece = |number| BASE64_STANDARD.encode(&code(number)[..42]);
    shape("times 42 bytes in base64, on one line", "", piece).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn table() {
    let row = |number| format!("| {number} | {} | {} |\n", words(number, 3), words(number + 1, 5));
    shape("rows of a table", "| Id | Name | Note |\n|---|---|---|\n", row).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn cjk() {
    let line = |number| format!("第{number}行：队列在**工作线程**取得锁之前排空，`刷新`を呼び出す。한국어 문장🙂\n");
    shape("lines of CJK", "", line).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn tool_output() {
    compare(1000, "lines of a command's output", async |bench| {
        bench.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^bash flood$']");
        let line = r"\e[32mok\e[0m test %d has passed\n";
        bench.sandbox.write("flood", format!("for ((n = 0; n < {}; n++)); do printf '{line}' $n; done", bench.size));
        bench.time_everywhere("a flood", "Test", || vec![Turn::call("bash", json!({ "command": "bash flood" }))]).await;
    })
    .await;
}
