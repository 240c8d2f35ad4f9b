use reqwest::Method;
use serde_json::{Value, json};

use super::{succeeded, two_providers};
use crate::support::provider::Turn;
use crate::support::{Reply, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn stats_follow_a_switch_of_provider_and_an_undo() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let route = format!("/v1/sessions/{session}");
    let stats = async || {
        let stats = api.get(&format!("{route}/stats")).await.json;
        json!([stats["model"], stats["labels"]["context"], stats["labels"]["cost"]])
    };
    let update =
        async |body: Value| assert_eq!(Reply::to(api.request(Method::PATCH, &route).json(&body)).await.status, 200);
    assert_eq!(stats().await, json!([null, null, null]));
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    api.ask(&session, "First").await;
    update(json!({"approval": "edits"})).await;
    assert_eq!(stats().await, json!(["local/test", "1% of 20k", "$0.12"]));

    update(json!({"model": "cheap"})).await;
    assert_eq!(stats().await, json!(["cheap", "110 tokens", "$0.12"]));
    assert_eq!(api.ask(&session, "Second").await.text, "Two.");
    let request = sandbox.provider.requests().pop().unwrap();
    assert_eq!(request.path, "/other/v1/messages");
    assert_has(request.body.to_string(), "One.");
    update(json!({"approval": "ask"})).await;
    assert_eq!(stats().await, json!(["other/free", "110 tokens", "$0.12 + unknown"]));

    for _ in 0..2 {
        assert_eq!(api.post(&format!("{route}/undo"), json!({})).await.status, 200);
    }
    assert_eq!(stats().await, json!(["other/free", null, "$0.12 + unknown"]));
    api.get("/v1/sessions/none/stats").await.problem("not_found");
}

#[tokio::test]
async fn the_chart_shows_an_unknown_price_as_unknown_and_then_measures_tokens() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    assert_eq!(succeeded(sandbox.vantage(&["usage"]).await), "Last 30 days: no calls to a model.\n");
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    sandbox.vantage(&["ask", "Hi"]).await;
    let priced = succeeded(sandbox.vantage(&["usage", "--days", "1"]).await);
    assert_lacks(&priced, "tokens");
    assert_has(&priced, "$0.12  100   10     40%      1");

    sandbox.vantage(&["ask", "-m", "cheap", "Hi"]).await;
    let chart = succeeded(sandbox.vantage(&["usage"]).await);
    let row = |start: &str| chart.lines().find(|line| line.starts_with(start)).unwrap_or_else(|| panic!("{chart}"));
    assert_has(row(" "), "tokens");
    assert_has(row("Last 30 days"), "$0.12 + unknown");
    assert_has(row("other/free"), "█          unknown");
    assert_has(row(sandbox.project.to_str().unwrap()), "█");
}

#[tokio::test]
async fn days_are_those_of_the_clients_zone_and_the_chart_fits_its_width() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let midnight =
        jiff::Timestamp::now().in_tz("UTC").unwrap().start_of_day().unwrap().yesterday().unwrap().timestamp();
    let mut database = sandbox.database().await;
    for minutes in [-1, 1, -60 * 24 * 40] {
        let insert = sqlx::query("INSERT INTO usage VALUES (?, 's', ?, 'a/b', 9223372036854775807, 1, 0, 0, 0, 0.5)");
        let insert = insert.bind(midnight.as_millisecond() + minutes * 60_000).bind("/漢字\n\x1b[2J".repeat(20));
        insert.execute(&mut database).await.unwrap();
    }
    let report = api.get("/v1/usage?zone=UTC&width=100").await.json;
    assert_eq!((report["by_day"].as_array().unwrap().len(), &report["total"]["cost"]), (2, &json!(1.0)));
    for spans in report["chart"].as_array().unwrap() {
        let line: String = spans.as_array().unwrap().iter().map(|span| span["text"].as_str().unwrap()).collect();
        assert!(console::measure_text_width(&line) <= 100 && !line.contains(char::is_control), "{line}");
    }
    assert_eq!(api.get("/v1/usage?zone=Asia/Kathmandu").await.json["by_day"].as_array().unwrap().len(), 1);
    assert_eq!(api.get("/v1/usage?days=65535&width=0").await.json["total"]["calls"], 3);
    api.get("/v1/usage?days=0").await.problem("invalid_request");
}
