//! A model that always gives the same answer. The scripted provider checks and keeps each request, which would be most
//! of the time and memory of a large scenario.

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::net::TcpListener;

use crate::support::Sandbox;

/// So that nothing is compacted unasked.
pub const ENDLESS_WINDOW: &str = "context_window = 10000000";

/// Makes it the sandbox's model, until the sandbox is configured again.
pub async fn parrot(sandbox: &Sandbox, deltas: &[String]) {
    let choices = deltas.iter().map(|text| json!({ "index": 0, "delta": { "content": text } }));
    let choices = choices.chain([json!({ "index": 0, "delta": {}, "finish_reason": "stop" })]);
    let events: String = choices.map(|choice| format!("data: {{\"choices\":[{choice}]}}\n\n")).collect();
    let answer = ([("content-type", "text/event-stream")], Bytes::from(events + "data: [DONE]\n\n"));
    let router = Router::new().fallback(async move |_: Bytes| answer).layer(DefaultBodyLimit::disable());

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let provider = format!("api = 'openai-chat'\nbase_url = 'http://{}/v1'", listener.local_addr().unwrap());
    sandbox.configure(&format!("model = 'local/test'\n[providers.local]\n{provider}\n{ENDLESS_WINDOW}"));
    let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
    tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
}
