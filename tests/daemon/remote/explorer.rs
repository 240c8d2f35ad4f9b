//! `/docs`.

use reqwest::Method;
use serde_json::json;

use super::Remote;
use super::browser::Browser;
use crate::support::provider::Turn;
use crate::support::{Reply, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn the_page_names_no_other_host_and_may_load_nothing() {
    let sandbox = Sandbox::new().await;
    let response = sandbox.daemon().await.request(Method::GET, "/docs").send().await.unwrap();
    let policy = response.headers()["content-security-policy"].to_str().unwrap().to_owned();
    for directive in ["default-src 'none'", "script-src 'sha256-", "connect-src 'self'", "frame-ancestors 'none'"] {
        assert_has(&policy, directive);
    }
    assert_lacks(policy, "unsafe");
    let page = response.text().await.unwrap();
    assert_has(&page, r#"fetch("openapi.json")"#);
    assert_lacks(page, "://");
}

/// Leaves a picture of the page in `target/tmp/explorer.png`.
#[tokio::test]
#[ignore = "needs Chromium"]
async fn in_a_browser_it_sends_a_prompt_and_shows_the_answer_as_it_streams() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let remote = Remote::start(&sandbox, &[]).await;
    let site = format!("http://{}/", remote.address);
    let mut browser = Browser::open(&sandbox, &format!("{site}docs")).await;

    // Every route is there, and opens.
    let document = Reply::to(remote.stranger(Method::GET, "/openapi.json")).await.json;
    let listed = browser.until_shown("main", "/v1/health").await;
    document["paths"].as_object().unwrap().keys().for_each(|path| assert_has(&listed, path));
    for _ in 0..3 {
        browser.eval("document.querySelectorAll('details').forEach((it) => (it.open = true))").await;
        browser.until_shown("#ServerFrame", "response").await;
    }
    browser.eval("document.querySelectorAll('details').forEach((it) => (it.open = false))").await;

    browser.click("#create_session summary").await;
    browser.enter("#create_session textarea", &json!({ "workspace": sandbox.project }).to_string()).await;
    browser.click("#create_session button").await;
    browser.until_shown("#create_session pre", "unauthorized").await;
    browser.enter("#token", &remote.token).await;
    browser.click("#create_session button").await;
    let session = browser.until_shown("#create_session pre", "created_at").await;
    let session: serde_json::Value = serde_json::from_str(&session).unwrap();

    for route in ["#watch_session", "#run_in_session"] {
        browser.click(&format!("{route} summary")).await;
        browser.enter(&format!("{route} [name='path.id']"), session["id"].as_str().unwrap()).await;
    }
    browser.enter("#run_in_session textarea", r#"{ "prompt": "Hello" }"#).await;
    browser.click("#watch_session button").await;
    browser.click("#run_in_session button").await;
    feed.send("<img src=x> é漢");
    browser.until_shown("#watch_session pre", "<img src=x> é漢").await;
    browser.click("#watch_session button[type=button]").await;
    feed.finish();
    browser.until_shown("#run_in_session pre", "run.finished").await;
    assert_lacks(browser.until_shown("#watch_session pre", "text.delta").await, "run.finished");

    browser.enter("#filter", "PROMPT runs").await;
    assert_lacks(browser.until_shown("main", "Send a prompt").await, "/v1/health");
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/explorer.png"), browser.screenshot().await).unwrap();

    for event in &browser.events {
        let url = event["params"]["request"]["url"].as_str();
        assert!(url.is_none_or(|url| url.starts_with(&site) || url.starts_with("data:")), "{event}");
        assert!(
            event["method"] != "Runtime.exceptionThrown" && event["params"]["entry"]["source"] != "security",
            "{event}"
        );
    }
}
