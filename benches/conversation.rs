//! One long conversation.

use reqwest::Method;
use serde_json::{Value, json};

use super::clients::{send, stream};
use super::harness::{Via, compare};
use super::parrot::parrot;
use super::samples::{markdown, text, words};

/// Ten lines to an entry, on average.
fn export(entries: usize) -> String {
    let entry = |number: usize| {
        let (kind, text) = match number % 2 {
            0 => ("user", words(number, 12)),
            _ => ("assistant", text(number * 20..number * 20 + 19, markdown)),
        };
        json!({
            "id": format!("e{number}"), "parent": number.checked_sub(1).map(|parent| format!("e{parent}")),
            "run": format!("r{}", number / 2), "created_at": "2026-01-01T00:00:00Z", "kind": kind,
            "content": [{ "type": "text", "text": text }], "model": "local/test", "stop": "finished",
        })
    };
    json!({ "version": 1, "title": "Long", "entries": Value::from_iter((0..entries).map(entry)) }).to_string()
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn open_scroll_go_on_compact_import_export() {
    compare(500, "entries in a conversation", async |bench| {
        let (document, editor) = (export(bench.size), bench.editor().await);
        bench.sandbox.write("long.json", &document);
        parrot(&bench.sandbox, &["Noted.".into()]).await;
        let import =
            async || send(&bench.api, Method::POST, &bench.here("/v1/sessions/import"), document.clone()).await;
        let session: Value = serde_json::from_str(&import().await).unwrap();
        let id = session["id"].as_str().unwrap();
        let route = |rest: &str| format!("/v1/sessions/{id}/{rest}");
        // A search waits for the index, which would else be built during the first rows.
        bench.get("/v1/search?q=queue").await;

        bench.time("first screen", Via::Http, async || bench.get(&route("entries?limit=40")).await).await;
        editor.lua("T.choose('Long')").await;
        let close = async || editor.command("VantageNew").await;
        let open = async || bench.ex("VantageSessions", "B.chat_bytes() > 5000").await;
        bench.cycle("first screen", Via::Neovim, close, open).await;
        let scroll = async {
            for _ in 0..10 {
                bench.ex("lua B.before = B.chat_bytes(); B.to_top()", "B.chat_bytes() > B.before").await;
            }
        };
        bench.once("scroll back ten pages", Via::Neovim, scroll).await;

        bench.time("export", Via::Http, async || bench.get(&route("export")).await).await;
        bench.time("export", Via::Cli, async || bench.cli(&["sessions", "export", id]).await).await;
        bench.time("export", Via::Neovim, async || bench.ex("VantageSave! saved.md", "T.notices[1]").await).await;

        let go_on = async |what| {
            bench.time(what, Via::Http, async || bench.run_in(id).await).await;
            bench.time(what, Via::Cli, async || bench.cli(&["ask", "--session", id, "Go on"]).await).await;
            bench.time(what, Via::Neovim, async || bench.ex_run("Vantage Go on").await).await;
        };
        go_on("next prompt, which sends all of it").await;
        bench.once("compact", Via::Http, stream(&bench.api, &route("compact"), json!({}))).await;
        go_on("next prompt, after that").await;

        bench.once("fork", Via::Http, bench.post(&route("fork"), json!({}))).await;
        bench.once("import", Via::Http, async { drop(import().await) }).await;
        bench.once("import", Via::Cli, bench.cli(&["sessions", "import", "long.json"])).await;
        close().await;
        bench.once("import", Via::Neovim, bench.ex("VantageImport long.json", "B.chat_bytes() > 5000")).await;
        bench.once("compact", Via::Neovim, bench.ex_run("VantageCompact")).await;
    })
    .await;
}
