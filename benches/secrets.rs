//! The scan for secrets. The time includes sending the text to the daemon as JSON, so the scan itself is faster.

use std::cell::Cell;
use std::time::Instant;

use reqwest::Method;
use serde_json::json;

use super::clients::send;
use super::harness::{Via, compare};
use super::samples::{code, markdown, text};
use crate::daemon::secrets::{random, token};

const KNOWN_VALUES: u64 = 200;
const BLOCK_LINES: usize = 1000;

#[tokio::test]
#[ignore = "a benchmark"]
async fn scan_for_secrets() {
    compare(3, "MB of text, with 200 known values", async |bench| {
        let value = |seed| random(seed, 40);
        bench.sandbox.write(".env", (0..KNOWN_VALUES).map(|n| format!("TOKEN_{n}={}\n", value(n))).collect::<String>());
        let locked = |n: usize| {
            format!(
                "\"url\": \"https://example.com/{n}.tgz\", \"integrity\": \"sha512-{}\"\n",
                random(1000 + n as u64, 86)
            )
        };
        let secrets = format!("{} {}\n", value(7), token());
        let route = format!("/v1/secrets/scan?workspace={}", bench.sandbox.project.display());
        let kinds: [(&str, &dyn Fn(usize) -> String); 3] =
            [("scan code", &code), ("scan Markdown", &markdown), ("scan a lock file", &locked)];
        for (what, line) in kinds {
            let block = text(0..BLOCK_LINES, line) + &secrets;
            let blocks = (bench.size * 1_000_000).div_ceil(block.len());
            let body = json!({ "text": block.repeat(blocks), "env": {} }).to_string();
            let fastest = Cell::new(f64::MAX);
            let scan = async || {
                let body = body.clone();
                let began = Instant::now();
                let found = send(&bench.api, Method::POST, &route, body).await;
                fastest.set(fastest.get().min(began.elapsed().as_secs_f64()));
                assert_eq!(found.matches("placeholder").count(), 2 * blocks);
            };
            bench.time(what, Via::Http, scan).await;
            bench.note("MB/s", (blocks * block.len()) as f64 / 1e6 / fastest.get());
        }
    })
    .await;
}
