use axum::extract::RawQuery;
use axum::http::header::CONTENT_TYPE;
use axum::response::{Html, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::json;

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn serve(router: Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

async fn site() -> String {
    let page = "<html><head><title>Guide</title><script>track()</script></head><body><article><h2>Install</h2><p>Run <code>make</code> and wait.</p></article></body></html>";
    let router = Router::new()
        .route("/page", get(async move || Html(page)))
        .route("/latin", get(async || ([(CONTENT_TYPE, "text/plain; charset=ISO-8859-1")], b"caf\xe9")))
        .route("/huge", get(async || "x".repeat(6 << 20)))
        .route("/loop", get(async || Redirect::temporary("/loop")))
        .route("/away", get(async |RawQuery(url): RawQuery| Redirect::temporary(&url.unwrap())));
    serve(router).await
}

#[tokio::test]
async fn a_host_is_asked_about_once_and_its_pages_come_as_markdown() {
    let (sandbox, site) = (Sandbox::new().await, site().await);
    let (chat, at) = (Chat::new(&sandbox, "auto").await, |path: &str| json!({ "url": format!("{site}{path}") }));
    let (approval, page) = chat.asked("fetch", at("/page"), allow()).await;
    assert_eq!(approval["reason"], "it reaches this machine or its network");
    assert_has(&page, "Run `make` and wait.");
    assert_lacks(&page, "track()");
    assert_eq!(chat.call("fetch", at("/latin")).await, "café");
    for (path, cause) in [
        ("/huge", "limit of 5 MiB"),
        ("/loop", "redirects more than 5 times"),
        ("/none", "404"),
        ("/away?file:///etc/hosts", "only http and https"),
    ] {
        assert_has(chat.call("fetch", at(path)).await, cause);
    }

    let question = json!({ "url": format!("{site}/page"), "question": "How is it installed?" });
    sandbox.provider.script([Turn::call("fetch", question), Turn::text("With make."), Turn::text("Done.")]);
    assert_eq!(chat.api.ask(&chat.id, "Go").await.entries("tool")[0]["text"], "With make.");
}

#[tokio::test]
async fn a_redirect_to_another_host_asks_again_and_rules_see_the_real_url() {
    let (sandbox, first, second) = (Sandbox::new().await, site().await, site().await);
    sandbox.configure_more(&format!(
        "[permission.allow.fetch.arguments]\nurl = ['^{first}/']\n[permission.deny.fetch.arguments]\nurl = ['/latin$']"
    ));
    let chat = Chat::new(&sandbox, "ask").await;
    let (approval, told) = chat.asked("fetch", json!({ "url": format!("{first}/away?{second}/page") }), deny()).await;
    assert_eq!(approval["title"], format!("fetch {second}/page"));
    assert_lacks(told, "make");
    assert_has(chat.call("fetch", json!({ "url": format!("{first}/la\ttin") })).await, "permission.deny.fetch");
}

#[tokio::test]
async fn search_is_offered_once_it_is_configured() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(chat.call("web_search", json!({ "query": "a&b" })).await, "no tool `web_search`");
    let echo = async |RawQuery(query): RawQuery| {
        Json(json!({ "results": [{ "title": "Title", "url": "https://example.com/", "content": query }] }))
    };
    sandbox.configure_more(&format!(
        "[web_search]\nservice = 'searxng'\nurl = '{}/search'",
        serve(Router::new().route("/search", get(echo))).await
    ));
    assert_eq!(
        chat.call("web_search", json!({ "query": "a&b" })).await,
        "Title\nhttps://example.com/\nq=a%26b&format=json\n\n"
    );
}

#[tokio::test]
async fn search_results_are_plain_text_and_a_refusal_names_its_remedy() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let result =
        json!({ "title": "Vec<T>", "url": "u", "description": "A <strong>Vec</strong>&lt;T&gt; isn&#x27;t fixed" });
    let router = Router::new()
        .route("/brave", get(async move || Json(json!({ "web": { "results": [result] } }))))
        .route("/searxng", get(async || axum::http::StatusCode::FORBIDDEN));
    let site = serve(router).await;
    for (service, expected) in [("brave", "Vec<T>\nu\nA Vec<T> isn't fixed\n"), ("searxng", "`search.formats`")] {
        sandbox.configure_more(&format!(
            "[web_search]\nservice = '{service}'\nurl = '{site}/{service}'\napi_key_env = 'LANG'"
        ));
        sandbox.provider.script([Turn::call("web_search", json!({ "query": "vec" })), Turn::text("Done.")]);
        let outcome = chat.api.ask(&chat.id, "Search").await;
        assert_has(outcome.entries("tool")[0]["text"].as_str().unwrap(), expected);
    }
}

#[tokio::test]
async fn fetch_uses_the_proxy_and_the_certificates_of_the_client() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.fetch.arguments]\n");
    let chat = Chat::new(&sandbox, "auto").await;
    let site = site().await;
    let (private_site, certificate) = crate::support::tls::behind_tls(&site).await;
    let ca_file = sandbox.write(sandbox.home.join("ca.pem"), certificate);
    // The proxy answers for the site, so nothing connects to this address.
    for (url, env) in [
        ("http://behind-proxy.localhost:1/latin".into(), json!({ "http_proxy": site })),
        (format!("{private_site}/latin"), json!({ "SSL_CERT_FILE": ca_file })),
    ] {
        for (env, is_reached) in [(json!({}), false), (env, true)] {
            sandbox.provider.script([Turn::call("fetch", json!({ "url": url })), Turn::text("Done.")]);
            let outcome = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.finish().await;
            assert_eq!(outcome.entries("tool")[0]["text"] == "café", is_reached, "{outcome:?}");
        }
    }
}
