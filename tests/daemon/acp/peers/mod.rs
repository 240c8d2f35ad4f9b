//! Real agents, on the scripted provider. Each has a scratch home and a made-up key.

mod claude;
mod codex;
mod opencode;

use serde_json::json;

use crate::daemon::changes::chat::{Chat, allow, content};
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, assert_has, until};

const SHELL_EDIT: &str = "echo shell > b.txt";
/// `timeout` puts its child in a new process group.
const ENDLESS_COMMAND: &str = "timeout 600 sleep 6171; echo done";

/// Keeps the agent's requests for a title, which have no tools, from using up the script.
fn answer_side_requests(sandbox: &Sandbox) {
    let has_tools = |body: &serde_json::Value| body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    sandbox.provider.improvise(move |request| (!has_tools(&request.body)).then(|| Turn::text("A title")));
}

/// The script must change the line `one` of `a.txt` to `edited`, and run `SHELL_EDIT`.
async fn check_edit_and_command(chat: &Chat<'_>) {
    chat.sandbox.write("a.txt", "one\ntwo\n");
    chat.sandbox.write("b.txt", "plain\n");
    let texts = || json!([content(chat.sandbox, "a.txt"), content(chat.sandbox, "b.txt")]);
    let hunks = async || json!([chat.replaced_lines("a.txt").await, chat.replaced_lines("b.txt").await]);

    let outcome = chat.run_allowing_all().await;
    assert_has(outcome.entries("tool").last().unwrap()["text"].as_str().unwrap(), "[Changed: b.txt]");
    assert_eq!(texts(), json!(["edited\ntwo\n", "shell\n"]));
    assert_eq!(hunks().await, json!([[["one"]], [["plain"]]]));

    assert_eq!(chat.undo().await["not_reverted"], json!([]));
    assert_eq!(texts(), json!(["one\ntwo\n", "plain\n"]));
    assert_eq!(hunks().await, json!([[], []]));

    chat.post("redo", json!({})).await;
    assert_eq!(texts(), json!(["edited\ntwo\n", "shell\n"]));
    assert_eq!(hunks().await, json!([[["one"]], [["plain"]]]));
}

/// The script must run `ENDLESS_COMMAND`. With `asks`, the agent first asks for permission.
async fn check_cancel(chat: &Chat<'_>, asks: bool) {
    let is_running = async || {
        let listed = Output::of(chat.sandbox.command("ps").args(["-A", "-o", "args"])).await;
        listed.stdout.lines().any(|line| line.trim() == "sleep 6171")
    };
    let mut run = chat.api.run(&chat.id, json!({ "prompt": "Go" })).await;
    if asks {
        chat.answer(&run.until("approval.requested").await, allow()).await;
    }
    until("the command to start", is_running).await;
    chat.post("cancel", json!({})).await;
    assert_eq!(run.finish().await.status, "cancelled");
    until("the command to end", async || !is_running().await).await;

    chat.sandbox.provider.script([Turn::text("Still here.")]);
    let next = chat.api.ask(&chat.id, "And now?").await;
    assert_eq!(next.text, "Still here.", "{}", next.error);
}
