//! `vantage lsp`: diagnostics after opening a file, typing, hovers and code actions.

use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::harness::{Via, compare};
use super::samples::{code, text};
use crate::cli::lsp::client::Client;

const LINES_PER_THREAD: usize = 50;
const KEYS: usize = 100;

#[tokio::test]
#[ignore = "a benchmark"]
async fn language_server() {
    compare(500, "lines in a file, with a thread on every 50th", async |bench| {
        let path = bench.sandbox.write("code.lua", text(0..bench.size, code));
        for line in (1..=bench.size).step_by(LINES_PER_THREAD) {
            let range = json!({ "start": line, "end": line });
            let comment = json!({ "kind": "comment", "text": "Simplify this.", "path": "code.lua", "range": range });
            bench.post(&bench.here("/v1/threads"), comment).await;
        }
        let count = bench.size / LINES_PER_THREAD;
        // With no workspace folder, a closed file has no diagnostics.
        let mut client = Client::start_with(&bench.sandbox, json!({})).await;
        let uri = client.open(&path).await;
        client.until_published(&uri, |found| found.len() == count).await;
        let client = Mutex::new(client);

        let close = async || {
            let mut client = client.lock().await;
            client.close(&uri).await;
            client.until_published(&uri, <[Value]>::is_empty).await;
        };
        let open = async || {
            let mut client = client.lock().await;
            client.open(&path).await;
            client.until_published(&uri, |found| found.len() == count).await;
        };
        bench.cycle("diagnostics after opening the file", Via::Lsp, close, open).await;

        let list = async || assert!(client.lock().await.titles(&uri, [1, 1]).await.contains("Dismiss"));
        bench.time("code actions", Via::Lsp, list).await;

        let type_keys = async || {
            let mut client = client.lock().await;
            for _ in 0..KEYS {
                client.insert(&uri, [bench.size - 1, 0], "x").await;
            }
            assert!(client.hover(&uri, 1).await.contains("Simplify"));
        };
        bench.time("100 keys on the last line, and then a hover", Via::Lsp, type_keys).await;

        let move_threads = async || {
            let mut client = client.lock().await;
            let last_line = |found: &[Value]| found[count - 1]["range"]["start"]["line"].as_u64().unwrap();
            let before = last_line(&client.until_published(&uri, |found| found.len() == count).await);
            client.insert(&uri, [0, 0], "\n").await;
            client.until_published(&uri, |found| last_line(found) == before + 1).await;
        };
        bench.time("diagnostics after a new line, with the pause of 100 ms", Via::Lsp, move_threads).await;
    })
    .await;
}
