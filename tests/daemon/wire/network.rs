use serde_json::json;
use vantage_protocol::ErrorCode;

use super::library::Library;
use crate::support::assert_has;
use crate::support::provider::{Provider, Turn};
use crate::support::tls::behind_tls;

#[tokio::test]
async fn a_proxy_comes_from_the_settings_or_the_clients_environment() {
    let proxy = Provider::start().await;
    proxy.script([Turn::text("Proxied."), Turn::text("Proxied.")]);
    let mut library = Library::new(|url| {
        json!({"providers": {
            "set": {"api": "openai-chat", "base_url": format!("{url}/v1"), "proxy": proxy.url()},
            "far": {"api": "openai-chat", "base_url": "http://far.invalid/v1", "retries": 0},
            "near": {"api": "openai-chat", "base_url": format!("{url}/v1")},
        }})
    })
    .await;
    assert_eq!(library.ask("set/x").await.unwrap().text(), "Proxied.");
    library.env.0.insert("HTTP_PROXY".into(), proxy.url());
    assert_eq!(library.ask("far/x").await.unwrap().text(), "Proxied.");
    assert_eq!(proxy.requests()[1].headers["host"], "far.invalid");
    assert_eq!(library.ask("near/x").await.unwrap().text(), "Yes.");
}

#[tokio::test]
async fn a_private_certificate_is_refused_until_it_is_named() {
    let mut library = Library::new(|_| json!({"providers": {"private": {"api": "openai-chat"}}})).await;
    let (url, certificate) = behind_tls(&library.provider.url()).await;
    library.settings.providers.get_mut("private").unwrap().base_url = Some(url);
    assert_has(library.ask("private/x").await.unwrap_err().detail, "providers.private.ca_file");
    assert!(library.provider.requests().is_empty());

    let file = library.home.path().join("ca.pem");
    std::fs::write(&file, certificate).unwrap();
    library.settings.providers.get_mut("private").unwrap().ca_file = Some(file);
    assert_eq!(library.ask("private/x").await.unwrap().text(), "Yes.");
}

#[tokio::test]
async fn a_ca_file_that_is_no_certificate_is_named() {
    let library = Library::new(|url| {
        let base_url = url.replace("http:", "https:");
        json!({"providers": {"private": {"api": "openai-chat", "base_url": base_url, "ca_file": "/dev/null"}}})
    })
    .await;
    let problem = library.ask("private/x").await.unwrap_err();
    assert_eq!(problem.code, ErrorCode::InvalidSettings);
    assert_has(problem.detail, "/dev/null holds no PEM certificate");
}

#[tokio::test]
async fn a_base_url_keeps_its_query_and_may_end_in_a_slash() {
    let settings =
        |url: &str| json!({"providers": {"x": {"api": "openai-chat", "base_url": format!("{url}/v1/?api-version=1")}}});
    let library = Library::new(settings).await;
    library.ask("x/y").await.unwrap();
    assert_eq!(library.provider.requests()[0].path, "/v1/chat/completions?api-version=1");
}
