use serde_json::json;

use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

/// Any call costs more than a dollar.
const DEAR: &str = "[models.'local/test']\npricing = { input = 1000000, output = 1000000 }\n[spending]\n";

#[tokio::test]
async fn a_runs_cap_stops_it_before_the_next_call_and_the_conversation_goes_on() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("{DEAR}per_run = 1"));
    sandbox.provider.script([Turn::call("ls", json!({})), Turn::text("Going on.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let stopped = api.ask(&session, "Look").await;
    assert_eq!((&stopped.error["code"], stopped.entries("tool").len()), (&json!("spending_cap"), 1));
    assert_eq!(api.ask(&session, "Go on").await.text, "Going on.");
}

#[tokio::test]
async fn a_days_cap_holds_across_sessions_until_the_next_day() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("{DEAR}per_day = 1"));
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    assert_eq!(sandbox.vantage(&["ask", "Hi"]).await.stdout, "One.\n");
    assert_has(sandbox.vantage(&["ask", "Hi"]).await.stderr, "`spending.per_day` ($1.00)");
    sqlx::query("UPDATE usage SET at = at - 25 * 60 * 60 * 1000").execute(&mut sandbox.database().await).await.unwrap();
    assert_eq!(sandbox.vantage(&["ask", "--continue", "Hi"]).await.stdout, "Two.\n");
}

#[tokio::test]
async fn a_cap_that_cannot_count_says_so() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[spending]\nper_day = 1");
    sandbox.provider.script([Turn::text("One.")]);
    assert_has(sandbox.vantage(&["ask", "Hi"]).await.stderr, "counts towards no spending cap");
}

/// Anthropic reports the input's 100 tokens before it answers, and they cost one dollar here.
async fn with_early_usage(spending: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    let url = sandbox.provider.url();
    sandbox.configure(&format!(
        "model = 'local/test'\n[providers.local]\napi = 'anthropic'\nbase_url = '{url}/v1'\n\
         [models.'local/test']\npricing = {{ input = 10000, output = 0 }}\n[spending]\n{spending}"
    ));
    sandbox
}

#[tokio::test]
async fn requests_that_were_cut_off_count_and_the_cap_stops_their_retries() {
    let sandbox = with_early_usage("per_run = 1.5").await;
    sandbox.provider.script((0..4).map(|_| Turn::text("Partly").cut()));
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Hi").await;
    assert_eq!((&outcome.error["code"], sandbox.provider.requests().len()), (&json!("spending_cap"), 2));
    assert_eq!(api.get("/v1/usage").await.json["total"]["cost"], 2.0);
}

#[tokio::test]
async fn a_cancelled_request_counts_what_the_provider_had_reported() {
    let sandbox = with_early_usage("").await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Hi" })).await;
    feed.send("Partly");
    events.until_text("Partly").await;
    api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    assert_eq!(api.get("/v1/usage").await.json["total"]["cost"], 1.0);
}
