//! Threads and blame, through the API.

mod blame;
mod lines;
mod questions;
mod rounds;

use reqwest::Method;
use serde_json::{Value, json};

use super::explain::{get, post, route};
use crate::support::provider::Turn;
use crate::support::{Events, Outcome, Sandbox, until};

pub const SHOP: &str = "\
def total(items):
    amount = 0
    for item in items:
        amount += item.price
    return amount


def describe(item):
    return item.name
";

pub async fn shop() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("shop.py", SHOP);
    sandbox
}

/// Starts a thread on lines of `shop.py`, and returns its id.
pub async fn start(sandbox: &Sandbox, kind: &str, [start, end]: [usize; 2], text: &str) -> String {
    let body = json!({ "kind": kind, "text": text, "path": "shop.py", "range": { "start": start, "end": end } });
    start_with(sandbox, body).await
}

pub async fn start_with(sandbox: &Sandbox, body: Value) -> String {
    let reply = post(sandbox, "/v1/threads", body).await;
    assert_eq!(reply.status, 201, "{reply:?}");
    reply.json["id"].as_str().unwrap().into()
}

pub async fn threads(sandbox: &Sandbox) -> Vec<Value> {
    let reply = get(sandbox, "/v1/threads").await;
    reply.json["items"].as_array().unwrap_or_else(|| panic!("{reply:?}")).clone()
}

pub async fn statuses(sandbox: &Sandbox) -> Value {
    threads(sandbox).await.iter().map(|thread| thread["status"].clone()).collect()
}

/// Returns the thread once no run works on it.
pub async fn settled(sandbox: &Sandbox, id: &str) -> Value {
    let api = sandbox.daemon().await;
    let route = format!("/v1/threads/{id}");
    until("the thread's run to end", async || api.get(&route).await.json["status"] != "sent").await;
    api.get(&route).await.json
}

pub async fn act(sandbox: &Sandbox, id: &str, action: &str, body: Value) -> Value {
    let reply = post(sandbox, &format!("/v1/threads/{id}/{action}"), body).await;
    assert_eq!(reply.status, 200, "{reply:?}");
    reply.json
}

pub async fn begin_round(sandbox: &Sandbox, turns: impl IntoIterator<Item = Turn>) -> Events {
    sandbox.provider.script(turns);
    Events::of(sandbox.daemon().await.request(Method::POST, &route(sandbox, "/v1/threads/send"))).await
}

pub async fn round(sandbox: &Sandbox, turns: impl IntoIterator<Item = Turn>) -> Outcome {
    begin_round(sandbox, turns).await.finish().await
}

pub fn editing(old: &str, new: &str) -> Turn {
    Turn::call("edit", json!({ "path": "shop.py", "old_text": old, "new_text": new }))
}

pub fn reporting(id: &str, status: &str, message: &str) -> Turn {
    Turn::call("report_request", json!({ "id": id, "status": status, "message": message }))
}

/// Each message as `role: text`.
pub fn messages(thread: &Value) -> Vec<String> {
    let text =
        |message: &Value| format!("{}: {}", message["role"].as_str().unwrap(), message["text"].as_str().unwrap());
    thread["messages"].as_array().unwrap().iter().map(text).collect()
}
