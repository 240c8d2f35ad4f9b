use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::failures::fatal_call;
use super::site::Site;
use super::*;
use crate::support::{Events, assert_has, assert_lacks};

const WHOAMI: &str = "mcp__site__whoami";

async fn sandbox_for(site: &Site, path: &str, more: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("[mcp.site]\nurl = '{}{path}'\n{more}", site.url));
    sandbox
}

/// Follows redirects, as a browser does.
pub async fn browse(url: &str) -> String {
    let browser = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    browser.get(url).send().await.unwrap().text().await.unwrap()
}

async fn begin_login(chat: &Chat<'_>) -> (Events, reqwest::Url) {
    let request = chat.api.request(reqwest::Method::POST, "/v1/mcp/site/login");
    let mut steps = Events::of(request.json(&json!({ "workspace": chat.sandbox.project }))).await;
    let url = steps.until("login.open").await["url"].as_str().unwrap().parse().unwrap();
    (steps, url)
}

fn parameter(url: &reqwest::Url, name: &str) -> String {
    url.query_pairs().find(|(key, _)| key == name).unwrap().1.into()
}

#[tokio::test]
async fn both_transports_send_their_headers_and_come_back_after_a_break() {
    for (path, kind) in [("/mcp", ""), ("/moved?to=/mcp", "type = 'http'"), ("/sse", "type = 'sse'"), ("/sse", "")] {
        let site = Site::start().await;
        site.state.lock().token = Some("key-0123456789".into());
        let headers = "headers = { Authorization = 'Bearer key-0123456789', X-Team = '${LANG}' }";
        let sandbox = sandbox_for(&site, path, &format!("{kind}\n{headers}")).await;
        let chat = Chat::new(&sandbox, "auto").await;
        assert_eq!(chat.call(WHOAMI, json!({})).await, "C.UTF-8 with Bearer [redacted]", "{path} {kind}");

        site.state.lock().session += 1;
        assert_has(chat.call(WHOAMI, json!({})).await, "C.UTF-8");
        assert_has(fatal_call(&chat, "mcp__site__crash").await, "The MCP server site failed: it closed the connection");
        assert_has(chat.call(WHOAMI, json!({})).await, "C.UTF-8");

        site.state.lock().token = Some("another".into());
        assert_has(fatal_call(&chat, WHOAMI).await, "refuses the key in its `Authorization` header");
        assert_lacks(sandbox.written(), "key-0123456789");
    }
}

#[tokio::test]
async fn headers_follow_no_server_to_another_origin() {
    let (site, other) = (Site::start().await, Site::start().await);
    site.state.lock().endpoint = Some(format!("{}/messages", other.url));
    for (path, told) in [("/sse".into(), "another host"), (format!("/moved?to={}/mcp", other.url), "307")] {
        let kind = if path == "/sse" { "type = 'sse'" } else { "" };
        let sandbox = sandbox_for(&site, &path, kind).await;
        assert_has(sandbox.vantage(&["servers", "show", "site"]).await.stderr, told);
    }
    assert_eq!(other.state.lock().requests, 0);
}

#[tokio::test]
async fn an_address_that_does_not_answer_is_reported_without_its_key() {
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("[mcp.site]\nurl = 'http://{}/mcp?k=abcdefgh'", closed.local_addr().unwrap()));
    let told = notices(&talk(&Chat::new(&sandbox, "auto").await, "Hi").await);
    assert_has(told, "The MCP server site failed: error sending request: Connection refused");
    assert_lacks(sandbox.written(), "abcdefgh");
}

#[tokio::test]
async fn a_login_is_kept_private_and_renewed_until_a_logout() {
    log_in_and_out("/mcp").await;
    log_in_and_out("/sse").await;
}

async fn log_in_and_out(path: &str) {
    let site = Site::start().await;
    site.state.lock().token = Some("unissued".into());
    let sandbox = sandbox_for(&site, path, "").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(notices(&talk(&chat, "Hi").await), "it needs a login. Run `vantage servers login site`");
    assert_eq!(server(&chat).await["state"], "needs_login");

    let (mut steps, url) = begin_login(&chat).await;
    let stray = browse(&format!("{}?code=the-code&state=other", parameter(&url, "redirect_uri"))).await;
    assert_has(stray, "not waiting for this login");
    assert_has(browse(url.as_str()).await, "Vantage is logged in");
    steps.until("login.done").await;
    assert_eq!(chat.call(WHOAMI, json!({})).await, " with Bearer [redacted]");

    // The token runs out, once under this daemon and once while none runs.
    site.state.lock().token = Some("unissued".into());
    assert_eq!(chat.call(WHOAMI, json!({})).await, " with Bearer [redacted]");
    sandbox.vantage(&["stop"]).await;
    site.state.lock().token = Some("unissued".into());
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(chat.call(WHOAMI, json!({})).await, " with Bearer [redacted]");

    let file = sandbox.state.join("mcp").read_dir().unwrap().next().unwrap().unwrap().path().join("credentials.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(std::fs::read_to_string(&file).unwrap(), "access-token-3");
    for secret in ["access-token", "refresh-token", "secret-of-the-client"] {
        assert_lacks(sandbox.written(), secret);
    }
    assert_eq!(sandbox.vantage(&["servers", "logout", "site"]).await.stdout, "Logged out of site.\n");
    assert!(!file.exists());
    assert_has(fatal_call(&chat, WHOAMI).await, "it needs a login");
}

#[tokio::test]
async fn a_login_that_is_declined_says_why() {
    let site = Site::start().await;
    site.state.lock().token = Some("unissued".into());
    let sandbox = sandbox_for(&site, "/mcp", "oauth = { client_id = 'mine', scopes = ['notes:read'] }").await;
    let (mut steps, url) = begin_login(&Chat::new(&sandbox, "auto").await).await;
    assert_eq!([parameter(&url, "client_id"), parameter(&url, "scope")], ["mine", "notes:read"]);
    browse(&format!("{}?error=access_denied&state={}", parameter(&url, "redirect_uri"), parameter(&url, "state")))
        .await;
    assert_eq!(steps.until("login.failed").await["error"]["detail"], "The login to site failed: access_denied.");
}
