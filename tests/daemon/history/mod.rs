//! Stored conversations: search, titles, deletion, export and import.

mod delete;
mod exported_tree;
mod meaning;
pub mod scale;
mod search;
mod titles;
mod tool;
mod transfer;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::provider::Turn;
use crate::support::{Api, Reply, Sandbox};

/// A new conversation of one exchange.
pub async fn talk(sandbox: &Sandbox, api: &Api, prompt: &str, answer: &str) -> String {
    let session = api.session().await;
    say(sandbox, api, &session, prompt, answer).await;
    session
}

/// Likewise in a folder of the home, which is its own workspace.
pub async fn talk_in(sandbox: &Sandbox, api: &Api, folder: &str, prompt: &str) -> String {
    let folder = sandbox.home.join(folder);
    std::fs::create_dir_all(&folder).unwrap();
    let session = api.session_with(json!({ "workspace": folder })).await;
    say(sandbox, api, &session, prompt, "Noted.").await;
    session
}

pub async fn say(sandbox: &Sandbox, api: &Api, session: &str, prompt: &str, answer: &str) {
    sandbox.provider.script([Turn::text(answer)]);
    let outcome = api.ask(session, prompt).await;
    assert_eq!(outcome.status, "completed", "{}", outcome.error);
}

pub async fn search(api: &Api, query: &[(&str, &str)]) -> Reply {
    Reply::to(api.request(Method::GET, "/v1/search").query(query)).await
}

/// The sessions on the first page.
pub async fn found(api: &Api, words: &str) -> Vec<String> {
    ids(&search(api, &[("q", words)]).await.json)
}

#[track_caller]
pub fn ids(page: &Value) -> Vec<String> {
    let items = page["items"].as_array().unwrap_or_else(|| panic!("no page: {page}"));
    items.iter().map(|item| item["id"].as_str().unwrap().into()).collect()
}

pub async fn rename(api: &Api, session: &str, title: &str) -> Reply {
    Reply::to(api.request(Method::PATCH, &format!("/v1/sessions/{session}")).json(&json!({ "title": title }))).await
}

pub async fn delete(api: &Api, session: &str) -> Reply {
    Reply::to(api.request(Method::DELETE, &format!("/v1/sessions/{session}"))).await
}

pub async fn title(api: &Api, session: &str) -> Value {
    api.get(&format!("/v1/sessions/{session}")).await.json["title"].clone()
}

/// `entries` need only their bodies, and ids where others name them.
pub async fn import(sandbox: &Sandbox, api: &Api, entries: Value) -> String {
    let whole = |(number, body): (usize, &Value)| {
        let mut entry = json!({ "id": format!("e{number}"), "run": "r", "created_at": "2026-01-01T00:00:00Z" });
        entry.as_object_mut().unwrap().extend(body.as_object().unwrap().clone());
        entry
    };
    let entries: Vec<_> = entries.as_array().unwrap().iter().enumerate().map(whole).collect();
    let path = format!("/v1/sessions/import?workspace={}", sandbox.project.display());
    let reply = api.post(&path, json!({ "version": 1, "entries": entries })).await;
    assert_eq!(reply.status, 201, "{reply:?}");
    reply.json["id"].as_str().unwrap().into()
}

pub fn user(text: &str) -> Value {
    json!({ "kind": "user", "content": [{ "type": "text", "text": text }] })
}

/// Replaces `config.toml` with the usual one, after top-level `keys` and before `tables`.
pub fn configure(sandbox: &Sandbox, keys: &str, tables: &str) {
    let provider = format!("api = 'openai-chat'\nbase_url = '{}/v1'", sandbox.provider.url());
    sandbox.configure(&format!(
        "model = 'local/test'\n{keys}\n[providers.local]\n{provider}\n[providers.cloud]\n{provider}\n{tables}"
    ));
}
