//! Listing threads, and finding the run that wrote a line.

use serde_json::json;

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, text};
use crate::support::provider::Turn;

const THREADS_PER_FILE: usize = 5;
const LINES: usize = 500;

#[tokio::test]
#[ignore = "a benchmark"]
async fn threads() {
    compare(50, "threads, five in each file of 500 lines", async |bench| {
        let file = |thread: usize| format!("code{}.lua", thread / THREADS_PER_FILE);
        for thread in 0..bench.size {
            bench.sandbox.write(file(thread), text(0..LINES, code));
            let line = 1 + thread % THREADS_PER_FILE * 90;
            let range = json!({ "start": line, "end": line + 3 });
            let request = json!({ "kind": "request", "text": "Simplify this.", "path": file(thread), "range": range });
            bench.post(&bench.here("/v1/threads"), request).await;
        }
        for thread in (0..bench.size).step_by(THREADS_PER_FILE) {
            bench.sandbox.write(file(thread), format!("-- A new first line\n{}", text(0..LINES, code)));
        }
        let list = async || {
            let items = bench.api.get(&bench.here("/v1/threads")).await.json["items"].take();
            assert_eq!((items.as_array().unwrap().len(), &items[0]["line"]), (bench.size, &json!(2)));
        };
        bench.time("list threads, after an edit of every file", Via::Http, list).await;
        bench.time("list threads", Via::Cli, async || bench.cli(&["threads"]).await).await;
        let editor = bench.editor().await;
        let close = async || editor.command("call win_gotoid(1000) | silent only").await;
        let open = async || bench.ex("VantageSidebar", &format!("vim.fn.line('$') > {}", bench.size)).await;
        bench.cycle("open the sidebar", Via::Neovim, close, open).await;
        let add = async {
            bench.post(&bench.here("/v1/threads"), json!({ "kind": "request", "text": "One more." })).await;
            bench.ex_shows("", "vantage_threads", &format!("Pending ({})", bench.size + 1)).await;
        };
        bench.once("show another client's new thread", Via::Neovim, add).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn blame() {
    compare(20, "edits of one file of 500 lines", async |bench| {
        bench.sandbox.configure_more(ENDLESS_WINDOW);
        let path = bench.sandbox.write("code.lua", text(0..LINES, code));
        let edit = |line: usize| {
            let old = code(line).trim_end().to_owned();
            Turn::call("edit", json!({ "path": "code.lua", "old_text": old, "new_text": format!("{old} -- edited") }))
        };
        for first in (0..bench.size).step_by(10) {
            bench.sandbox.provider.script((first..first + 10).map(edit).chain([Turn::text("Done.")]));
            bench.run(json!({ "prompt": "Edit.", "approval": "edits" })).await;
        }
        for (what, line, status) in [("blame the oldest edit", 1, 200), ("blame a line that no run wrote", LINES, 404)]
        {
            let route = format!("/v1/blame?path={}&line={line}", path.display());
            bench.time(what, Via::Http, async || assert_eq!(bench.api.get(&route).await.status, status)).await;
        }
        bench.time("blame the oldest edit", Via::Cli, async || bench.cli(&["blame", "code.lua:1"]).await).await;
        bench.editor().await.edit(&path).await;
        bench
            .once("blame the oldest edit", Via::Neovim, bench.ex_shows("1VantageBlame", "vantage_blame", "Done."))
            .await;
    })
    .await;
}
