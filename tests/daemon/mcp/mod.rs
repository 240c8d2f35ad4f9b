//! The client of MCP servers. The servers here are scripted, but for those in `peers`.

mod deferred;
mod failures;
mod lifetime;
mod mentions;
mod peers;
pub mod remote;
pub mod site;
mod tools;
mod trust;

use serde_json::{Value, json};

use crate::daemon::changes::chat::Chat;
use crate::support::provider::Turn;
use crate::support::{Outcome, Sandbox, until};

pub const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/daemon/mcp/server.lua");
/// How `server.lua`'s picture starts.
pub const PICTURE: &str = "iVBORw0KGgo";

/// `server.lua`, as `.mcp.json` and `setup()` would declare it.
pub fn scripted() -> Value {
    json!({ "command": std::env::var("NVIM_BIN").unwrap_or("nvim".into()), "args": ["--clean", "-l", SCRIPT] })
}

/// Keeps the server's own logs from counting as changes of a run.
pub fn ignore_logs(sandbox: &Sandbox) {
    sandbox.write(".git/info/exclude", "received\nstarts\n");
}

/// Declares it as `notes`. `more` starts inside its table.
pub fn declare(sandbox: &Sandbox, more: &str) {
    let server = scripted();
    ignore_logs(sandbox);
    sandbox.configure_more(&format!("[mcp.notes]\ncommand = {}\nargs = {}\n{more}", server["command"], server["args"]));
}

pub async fn with_notes(more: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    declare(&sandbox, more);
    sandbox
}

/// Of a file that the server writes.
pub fn lines(sandbox: &Sandbox, name: &str) -> Vec<String> {
    std::fs::read_to_string(sandbox.project.join(name)).unwrap_or_default().lines().map(Into::into).collect()
}

/// A run in which the model calls nothing.
pub async fn talk(chat: &Chat<'_>, prompt: &str) -> Outcome {
    chat.sandbox.provider.script([Turn::text("Fine.")]);
    let outcome = chat.api.ask(&chat.id, prompt).await;
    assert_eq!(outcome.status, "completed", "{outcome:?}");
    outcome
}

pub fn notices(outcome: &Outcome) -> String {
    outcome.entries("notice").iter().map(|notice| format!("{}\n", notice["text"].as_str().unwrap())).collect()
}

pub fn last_body(sandbox: &Sandbox) -> Value {
    sandbox.provider.requests().pop().unwrap().body
}

/// The servers' tools in the latest request.
pub fn offered(sandbox: &Sandbox) -> Vec<Value> {
    let tools = last_body(sandbox)["tools"].as_array().cloned().unwrap_or_default();
    let tools = tools.into_iter().map(|tool| tool["function"].clone());
    tools.filter(|tool| tool["name"].as_str().unwrap().starts_with("mcp__")).collect()
}

/// The first server, as the daemon's own environment has it.
pub async fn server(chat: &Chat<'_>) -> Value {
    chat.api.post("/v1/mcp", json!({ "workspace": chat.sandbox.project })).await.json["items"][0].clone()
}

pub async fn until_gone(pid: &str) {
    let state =
        async || tokio::process::Command::new("ps").args(["-o", "stat=", "-p", pid]).output().await.unwrap().stdout;
    until("the process to end", async || matches!(state().await.trim_ascii_start().first(), None | Some(b'Z'))).await;
}
