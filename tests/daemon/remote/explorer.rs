//! `/docs`.

use reqwest::Method;

use super::Remote;
use super::browser::Browser;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const DIALOG: &str = "[role=dialog]";
const RESPONSE: &str = "[role=dialog] section[aria-label=Response]";
const SEND: &str = "[role=dialog] [data-addressbar-action=send]";

#[tokio::test]
async fn the_page_and_its_script_need_no_token_and_may_load_nothing_from_other_hosts() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    let response = remote.stranger(Method::GET, "/docs").send().await.unwrap();
    let policy = response.headers()["content-security-policy"].to_str().unwrap().to_owned();
    for directive in ["default-src 'none'", "script-src 'nonce-", "connect-src 'self'", "frame-ancestors 'none'"] {
        assert_has(&policy, directive);
    }
    assert_lacks(policy.replace("style-src 'unsafe-inline';", ""), "unsafe");
    let nonce = policy.split_once("'nonce-").unwrap().1.split_once('\'').unwrap().0;
    let page = response.text().await.unwrap();
    assert_has(&page, &format!(r#"<script nonce="{nonce}" src="docs?script">"#));
    assert_has(&page, r#"url: "openapi.json""#);
    assert_lacks(page, "://");

    let next_page = remote.stranger(Method::GET, "/docs").send().await.unwrap();
    assert_lacks(next_page.text().await.unwrap(), nonce);
    let script = remote.stranger(Method::GET, "/docs?script").send().await.unwrap();
    assert_has(script.headers()["content-type"].to_str().unwrap(), "text/javascript");
    assert!(script.text().await.unwrap().contains("createApiReference"));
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

    let session = sandbox.daemon().await.session().await;

    browser.until_shown("#app", "Bearer Token").await;
    let route = "tag/runs/POST/v1/sessions/{id}/runs";
    browser.eval(&format!("location.hash = '#{route}'")).await;
    browser.click(&format!("section[id$='{route}'] .show-api-client-button")).await;
    browser.enter(&format!("{DIALOG} [contenteditable][aria-label$=Value]"), &session).await;
    browser.enter(&format!("{DIALOG} .cm-content[contenteditable=true]"), r#"{"prompt":"Hello"}"#).await;
    browser.click(SEND).await;
    browser.until_shown(RESPONSE, "401").await;

    browser.enter(&format!("{DIALOG} input[placeholder=Token]"), &remote.token).await;
    browser.click(SEND).await;
    feed.send("<img src=x> é漢");
    assert_lacks(browser.until_shown(RESPONSE, "<img src=x> é漢").await, "run.finished");
    feed.finish();
    browser.until_shown(RESPONSE, "run.finished").await;
    let stored = browser.eval("JSON.stringify([localStorage, sessionStorage, document.cookie])").await;
    assert_lacks(stored.to_string(), &remote.token);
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
