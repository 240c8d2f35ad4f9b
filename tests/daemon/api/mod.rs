//! The daemon, through HTTP and the WebSocket.

mod bad_input;
mod budget;
mod commands;
mod crash;
mod environment;
mod events;
mod openapi;
mod policy;
mod run_state;
mod runs;
mod sessions;
mod shown_work;
mod spending;
mod tools;
mod websocket;
mod written_calls;

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::provider::Turn;

/// Has the model make `calls` in one turn of a new session, and gives their entries. Whatever asks is denied.
async fn call_all(sandbox: &Sandbox, calls: &[(&str, Value)]) -> Vec<Value> {
    let turn = calls.iter().fold(Turn::text(""), |turn, (name, arguments)| turn.and_call(name, arguments.clone()));
    sandbox.provider.script([turn, Turn::text("Done.")]);
    let api = sandbox.daemon().await;
    let mut events = api.run(&api.session().await, json!({ "prompt": "Look" })).await;
    while let Some(event) = events.next().await {
        if event["type"] == "approval.requested" {
            let denial = json!({ "decision": "deny", "reason": event["reason"] });
            api.post(&format!("/v1/approvals/{}", event["id"].as_str().unwrap()), denial).await;
        }
    }
    let outcome = events.finish().await;
    assert_eq!(outcome.status, "completed", "{outcome:#?}");
    outcome.entries("tool").into_iter().cloned().collect()
}

/// What the model is told for one call.
async fn call(sandbox: &Sandbox, name: &str, arguments: Value) -> String {
    call_all(sandbox, &[(name, arguments)]).await[0]["text"].as_str().unwrap().into()
}

/// The messages of the provider's latest request.
fn sent(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.provider.requests().last().unwrap().body["messages"].as_array().unwrap().clone()
}

fn sent_text(sandbox: &Sandbox) -> String {
    let text = |message: &Value| match &message["content"] {
        Value::Array(parts) => parts.iter().map(|part| part["text"].as_str().unwrap_or_default()).collect(),
        content => content.as_str().unwrap_or_default().to_owned(),
    };
    sent(sandbox).iter().map(text).collect::<Vec<_>>().join("\n")
}
