//! Commands under the default settings. These tests need bubblewrap, which `make test` installs.

mod held;
mod hiding;
mod modes;
mod peers;
mod protection;
mod questions;

use serde_json::{Value, json};

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::Sandbox;
use crate::support::provider::Turn;

/// The start of the note that tells the model that the sandbox stood in a command's way.
const NOTE: &str = "[The command ran in the sandbox.";

async fn project(settings: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::confining().await;
    sandbox.configure_more(settings);
    files.iter().for_each(|(path, content)| drop(sandbox.write(path, content)));
    sandbox
}

/// Runs a command that must not ask, and returns its result.
async fn run(chat: &Chat<'_>, command: &str) -> String {
    chat.call("bash", bash(command)).await
}

/// Like `run`, for a client with these variables.
async fn run_with_env(chat: &Chat<'_>, env: &Value, command: &str) -> String {
    chat.sandbox.provider.script([Turn::call("bash", bash(command)), Turn::text("Done.")]);
    let outcome = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.finish().await;
    outcome.entries("tool")[0]["text"].as_str().unwrap().into()
}

fn unconfined(command: &str) -> Value {
    json!({ "command": command, "unconfined": true })
}
