use serde_json::json;

use super::call;
use crate::support::{Sandbox, assert_has};

const SMALL: &str = "context_window = 4096";

#[tokio::test]
async fn a_prompt_larger_than_the_window_is_refused_before_it_is_sent() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(SMALL);
    let api = sandbox.daemon().await;
    let refused = api
        .post(&format!("/v1/sessions/{}/runs", api.session().await), json!({ "prompt": "word ".repeat(5000) }))
        .await;
    assert_has(refused.problem("context_overflow"), "local/test (4096)");
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn tool_results_shrink_to_the_window() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(SMALL);
    sandbox.write("big.txt", "a line of the file\n".repeat(2000));
    let text = call(&sandbox, "read", json!({ "path": "big.txt" })).await;
    assert!(text.len() < 4096 * 2, "{}", text.len());
    assert_has(text, "For more, read with offset=");
}
