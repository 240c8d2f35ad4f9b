use serde_json::json;

use super::{call, sent_text};
use crate::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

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

#[tokio::test]
async fn the_oldest_runs_give_way_and_stay_in_the_session() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(SMALL);
    let session = sandbox.daemon().await.session().await;
    for n in 0..12 {
        // What was left out stays left out when the history is loaded again.
        if n == 9 {
            sandbox.vantage(&["stop"]).await;
        }
        sandbox.provider.script([Turn::text(&"answer ".repeat(150))]);
        assert_eq!(sandbox.daemon().await.ask(&session, &format!("Prompt number {n}.")).await.status, "completed");
        assert!(sandbox.provider.requests().pop().unwrap().body.to_string().len() < 4096 * 4);
    }
    assert_lacks(sent_text(&sandbox), "Prompt number 0.");
    assert_has(sent_text(&sandbox), "Prompt number 10.");
    let entries = sandbox.daemon().await.entries(&session).await;
    let count = |kind: &str| entries.iter().filter(|entry| entry["kind"] == kind).count();
    assert_eq!((count("user"), count("compaction")), (12, 1));
}
