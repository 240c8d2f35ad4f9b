//! The user's hooks, written as they would be for Claude Code.

mod runs;
mod tool_calls;
mod trust;

use serde_json::{Value, json};

use crate::daemon::changes::chat::{Chat, content};
use crate::support::provider::Turn;
use crate::support::{Outcome, Sandbox};

/// Appends the hook's input to a file outside the project.
const LOG: &str = "cat >> ~/log";

/// A hook in TOML. `more` has its other keys.
fn hook(event: &str, more: &str, command: &str) -> String {
    format!("[[hooks.{event}]]\n{more}\ncommand = {}\n", json!(command))
}

/// A command that prints this JSON.
fn printing(output: Value) -> String {
    format!("echo '{output}'")
}

async fn with_hooks(hooks: &[String]) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&hooks.concat());
    sandbox
}

/// Returns the inputs that `LOG` has recorded since the last call.
fn take_log(sandbox: &Sandbox) -> Vec<Value> {
    let text = content(sandbox, "../home/log").unwrap_or_default();
    sandbox.write("../home/log", "");
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

async fn run(chat: &Chat<'_>, prompt: &str, turns: impl IntoIterator<Item = Turn>) -> Outcome {
    chat.sandbox.provider.script(turns);
    chat.api.ask(&chat.id, prompt).await
}

fn notices(outcome: &Outcome) -> String {
    outcome.entries("notice").iter().map(|notice| format!("{}\n", notice["text"].as_str().unwrap())).collect()
}
