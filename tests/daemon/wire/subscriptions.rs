//! GitHub Copilot and ChatGPT, with the scripted provider as their sign-in servers too.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::join_all;
use serde_json::json;
use vantage_protocol::{LoginStep, Quota};

use super::library::Library;
use super::{Conversation, assert_answers, read};
use crate::support::assert_has;
use crate::support::provider::{Provider, Turn};

const FAR_FUTURE: i64 = 4_000_000_000;
const COPILOT_TOKEN: &str = "/api/v3/copilot_internal/v2/token";

fn serve_copilot(provider: &Provider) {
    let endpoints = json!({"api": format!("{}/account", provider.url())});
    provider.reply(COPILOT_TOKEN, 200, json!({"token": "session", "expires_at": FAR_FUTURE, "endpoints": endpoints}));
    let able = json!({"type": "chat", "limits": {"max_prompt_tokens": 64_000}, "supports": {"tool_calls": true}});
    let models = json!([
        {"id": "old", "capabilities": able},
        {"id": "new", "capabilities": able, "supported_endpoints": ["/responses"]},
        {"id": "barred", "capabilities": able, "policy": {"state": "disabled"}},
    ]);
    provider.reply("/account/models", 200, json!({"data": models}));
}

async fn copilot() -> Library {
    let library = Library::new(|url| json!({"providers": {"copilot": {"auth_url": url}}})).await;
    serve_copilot(&library.provider);
    let code =
        json!({"device_code": "d", "user_code": "AB-12", "verification_uri": "https://x.invalid", "interval": 0});
    library.provider.reply("/login/device/code", 200, code);
    library
}

#[tokio::test]
async fn a_copilot_login_gives_the_accounts_models_and_quota() {
    let library = copilot().await;
    library.provider.reply("/login/oauth/access_token", 200, json!({"error": "authorization_pending"}));
    library.provider.reply("/login/oauth/access_token", 200, json!({"access_token": "lasting"}));
    let code = LoginStep::Code { url: "https://x.invalid".into(), code: "AB-12".into() };
    assert_eq!(
        library.login("copilot", None).await.unwrap(),
        [code, LoginStep::Done { message: "Logged in to copilot.".into() }]
    );

    for answer in join_all(["copilot/old", "copilot/new"].map(|model| library.ask(model))).await {
        assert_eq!(answer.unwrap().cost, None);
    }
    let mut paths: Vec<_> = library.provider.requests().into_iter().map(|request| request.path).collect();
    paths.sort();
    assert_eq!(paths, ["/account/chat/completions", "/account/responses"]);
    assert_eq!(library.header("authorization"), "Bearer session");
    let [exchange] = &library.provider.requests_to(COPILOT_TOKEN)[..] else { panic!("not exchanged once") };
    assert_eq!(exchange.headers["authorization"], "Bearer lasting");

    let listing = library.models.list(Some("copilot"), &library.settings, &library.env).await;
    let found: Vec<_> = listing.models.iter().map(|model| (&*model.name, model.context_window)).collect();
    assert_eq!(found, [("copilot/new", Some(64_000)), ("copilot/old", Some(64_000))]);
    let snapshots = json!({"premium_interactions": {"percent_remaining": 4.0, "entitlement": 300, "unlimited": false}});
    library.provider.reply("/api/v3/copilot_internal/user", 200, json!({"quota_snapshots": snapshots}));
    let quota = library.models.quota("copilot", &library.settings, &library.env).await;
    assert_eq!(quota, Ok(Some(Quota { remaining: 12.0, total: 300.0, resets: None })));
}

#[tokio::test]
async fn a_denied_login_stores_nothing() {
    let library = copilot().await;
    library.provider.reply("/login/oauth/access_token", 200, json!({"error": "access_denied"}));
    assert_has(library.login("copilot", None).await.unwrap_err().detail, "access denied");
    assert!(!library.logout("copilot"));
}

#[tokio::test]
async fn a_copilot_plugins_login_serves_and_only_prompts_count_against_the_quota() {
    let chat =
        Conversation::configured(|url| format!("model = 'copilot/old'\n[providers.copilot]\nauth_url = '{url}'")).await;
    serve_copilot(&chat.sandbox.provider);
    let folder = chat.sandbox.home.join(".config/github-copilot");
    std::fs::create_dir_all(&folder).unwrap();
    let apps = json!({"other.invalid:Iv1": {"oauth_token": "other"}, "127.0.0.1:Iv1": {"oauth_token": "plugin"}});
    std::fs::write(folder.join("apps.json"), apps.to_string()).unwrap();

    assert_answers(&chat.ask([read("a.txt"), Turn::text("One.")]).await, "One.");
    assert_answers(&chat.ask([Turn::text("Two.")]).await, "Two.");
    let initiators: Vec<_> = chat.requests().iter().map(|request| request.headers["x-initiator"].clone()).collect();
    assert_eq!(initiators, ["user", "agent", "user"]);
    assert_eq!(chat.sandbox.provider.requests_to(COPILOT_TOKEN)[0].headers["authorization"], "Bearer plugin");
}

fn jwt(expires: i64) -> String {
    let claims = json!({"exp": expires, "https://api.openai.com/auth": {"chatgpt_account_id": "account-1"}});
    format!("head.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()))
}

async fn chatgpt() -> Library {
    Library::new(|url| json!({"providers": {"openai-codex": {"auth_url": url, "base_url": url}}})).await
}

#[tokio::test]
async fn a_chatgpt_login_is_refreshed_once_however_many_runs_need_it() {
    let mut library = chatgpt().await;
    let reply = |path, status, body| library.provider.reply(path, status, body);
    reply("/api/accounts/deviceauth/usercode", 200, json!({"device_auth_id": "d", "user_code": "AB", "interval": "0"}));
    reply("/api/accounts/deviceauth/token", 403, json!({}));
    reply("/api/accounts/deviceauth/token", 200, json!({"authorization_code": "c", "code_verifier": "v"}));
    reply("/oauth/token", 200, json!({"access_token": jwt(1), "refresh_token": "first"}));
    reply("/oauth/token", 200, json!({"access_token": jwt(FAR_FUTURE), "refresh_token": "second"}));
    reply("/oauth/token", 400, json!({"error": "invalid_grant"}));
    assert!(matches!(library.login("openai-codex", None).await.unwrap().last(), Some(LoginStep::Done { .. })));

    for answer in join_all([(); 8].map(|()| library.ask("openai-codex/gpt-5.4"))).await {
        assert_eq!(answer.unwrap().cost, None);
    }
    library.restart();
    library.ask("openai-codex/gpt-5.4").await.unwrap();
    let [_, refresh] = &library.provider.requests_to("/oauth/token")[..] else { panic!("not refreshed once") };
    assert_eq!(refresh.body["refresh_token"], "first");
    assert_eq!(library.header("authorization"), format!("Bearer {}", jwt(FAR_FUTURE)));
    assert_eq!(library.header("chatgpt-account-id"), "account-1");
    assert_eq!(library.provider.requests()[0].body["instructions"], "Be brief.");

    library.provider.script([Turn::error(401, "Revoked")]);
    assert_has(library.ask("openai-codex/gpt-5.4").await.unwrap_err().detail, "vantage login openai-codex");
    assert_eq!(library.provider.requests_to("/oauth/token")[2].body["refresh_token"], "second");
}

#[tokio::test]
async fn pis_chatgpt_login_is_used_but_never_refreshed() {
    let library = chatgpt().await;
    let login = |seconds: i64| {
        let tokens = json!({"type": "oauth", "access": "pi", "refresh": "r", "expires": seconds * 1000});
        json!({"openai-codex": tokens})
    };
    library.write(".config/pi/auth.json", &login(FAR_FUTURE));
    library.ask("openai-codex/gpt-5.4").await.unwrap();
    assert_eq!(library.header("authorization"), "Bearer pi");

    library.write(".config/pi/auth.json", &login(1));
    let detail = library.ask("openai-codex/gpt-5.4").await.unwrap_err().detail;
    assert_has(detail, "auth.json has expired. Run `vantage login openai-codex`");
    assert!(library.provider.requests_to("/oauth").is_empty());
}

#[tokio::test]
async fn chatgpt_lists_only_its_own_models_with_its_own_window() {
    let library = chatgpt().await;
    let listing = library.models.list(Some("openai-codex"), &library.settings, &library.env).await;
    let window = |id: &str| {
        let model = listing.models.iter().find(|model| model.name == format!("openai-codex/{id}"))?;
        assert_eq!(model.price, None);
        model.context_window
    };
    assert_eq!(["gpt-6.3-astra", "gpt-6.2-sol", "gpt-4o"].map(window), [Some(272_000), Some(272_000), None]);
}

/// A daemon with a Copilot plugin's login, for an account that has `models`. `settings` go before the provider's table.
async fn copilot_account(settings: &str, models: serde_json::Value) -> Conversation {
    let chat = Conversation::configured(|url| format!("{settings}\n[providers.copilot]\nauth_url = '{url}'")).await;
    let provider = &chat.sandbox.provider;
    let endpoints = json!({"api": format!("{}/account", provider.url())});
    provider.reply(COPILOT_TOKEN, 200, json!({"token": "session", "expires_at": FAR_FUTURE, "endpoints": endpoints}));
    provider.reply("/account/models", 200, json!({"data": models}));
    let folder = chat.sandbox.home.join(".config/github-copilot");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("apps.json"), json!({"127.0.0.1:Iv1": {"oauth_token": "plugin"}}).to_string()).unwrap();
    chat
}

fn copilot_model(id: &str, route: &str, policy: &str) -> serde_json::Value {
    json!({
        "id": id, "model_picker_enabled": false, "policy": {"state": policy}, "supported_endpoints": [route],
        "capabilities": {"type": "chat", "supports": {"tool_calls": true}},
    })
}

fn copilot_free_plan() -> serde_json::Value {
    json!([
        copilot_model("claude-fable-5.2", "/v1/messages", "enabled"),
        copilot_model("claude-sonnet-5.5", "/v1/messages", "enabled"),
        copilot_model("gpt-6.1-sol", "/responses", "unconfigured"),
        copilot_model("gpt-6.2-sol", "/responses", "disabled"),
    ])
}

#[tokio::test]
async fn copilots_first_model_comes_from_the_accounts_list_though_none_is_marked() {
    let chat = copilot_account("", copilot_free_plan()).await;
    chat.sandbox.provider.script([Turn::text("One.")]);
    let prompt = json!({"prompt": "Hi", "env": {"HOME": chat.sandbox.home, "COPILOT_GITHUB_TOKEN": "lasting"}});
    assert_answers(&chat.api.run(&chat.session, prompt).await.finish().await, "One.");
    let request = chat.last();
    assert_eq!((&*request.path, &request.body["model"]), ("/account/v1/messages", &json!("claude-sonnet-5.5")));
    assert_eq!(request.headers["authorization"], "Bearer session");
}

#[tokio::test]
async fn a_remembered_copilot_default_that_is_retired_is_replaced() {
    let chat = copilot_account("", copilot_free_plan()).await;
    let remember = sqlx::query("INSERT INTO remembered (key, value) VALUES ('model', 'copilot/gpt-5-mini')");
    remember.execute(&mut chat.sandbox.database().await).await.unwrap();
    let outcome = chat.ask([Turn::text("One.")]).await;
    assert_has(outcome.entries("notice")[0].to_string(), "does not offer copilot/gpt-5-mini");
    assert_eq!(chat.last().body["model"], "claude-sonnet-5.5");
}

#[tokio::test]
async fn copilots_prices_count_towards_the_cap() {
    let mut model = copilot_model("own", "/chat/completions", "enabled");
    model["billing"] = json!({"token_prices": {"batch_size": 1, "default": {"input_price": 1, "output_price": 5}}});
    let chat = copilot_account("model = 'copilot/own'\n[spending]\nper_run = 1", json!([model])).await;
    // The turn has 100 tokens in and 10 out, and a credit is a cent.
    let outcome = chat.ask([read("a.txt")]).await;
    assert_eq!(outcome.entries("assistant")[0]["cost"], 1.5);
    assert_eq!(outcome.error["code"], "spending_cap");
}
