//! The scan for secrets. A request that is refused only after its text is parsed shows what the transport costs.

use reqwest::Method;
use serde_json::json;

use super::harness::compare;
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
            [("code", &code), ("Markdown", &markdown), ("a lock file", &locked)];
        for (what, line) in kinds {
            let block = text(0..BLOCK_LINES, line) + &secrets;
            let blocks = (bench.size * 1_000_000).div_ceil(block.len());
            let json_text = json!(block.repeat(blocks));
            let bodies = ["\"invalid\"", "{}"].map(|env| format!(r#"{{"text": {json_text}, "env": {env}}}"#));
            let scan = async |variant: usize| {
                let request = bench.api.request(Method::POST, &route).header("content-type", "application/json");
                let found = request.body(bodies[variant].clone()).send().await.unwrap().text().await.unwrap();
                assert_eq!(found.matches("placeholder").count(), variant * 2 * blocks);
            };
            let rows = [format!("only send {what}"), format!("scan {what}")];
            let ms = bench.alternate([&rows[0], &rows[1]], async |_| (), scan).await;
            bench.note("MB/s of the scan itself", (blocks * block.len()) as f64 / 1e3 / ms);
        }
    })
    .await;
}
