//! Codex.

use std::fs;

use serde_json::{Value, json};

use super::{ENDLESS_COMMAND, SHELL_EDIT, answer_side_requests, check_cancel, check_edit_and_command};
use crate::daemon::changes::chat::{Chat, content};
use crate::support::peers::{installed, ran_in_own_network};
use crate::support::provider::Turn;
use crate::support::{Outcome, Sandbox};

async fn with_codex() -> Sandbox {
    let sandbox = Sandbox::new().await;
    let settings = format!(
        "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\nweb_search = 'disabled'\n\
         [features]\nplugins = false\napps = false\n\
         [model_providers.scripted]\nname = 'scripted'\nbase_url = '{}/v1'\nwire_api = 'responses'\n\
         env_key = 'OPENAI_API_KEY'",
        sandbox.provider.url()
    );
    fs::create_dir(sandbox.home.join(".codex")).unwrap();
    fs::write(sandbox.home.join(".codex/config.toml"), settings).unwrap();
    sandbox.configure(&format!(
        "model = 'acp/codex'\n[acp.codex]\ncommand = '{}'\nenv = {{ OPENAI_API_KEY = 'made-up-key' }}",
        installed(".bin/codex-acp").display()
    ));
    answer_side_requests(&sandbox);
    sandbox
}

fn patch(body: &str) -> Turn {
    Turn::call("apply_patch", json!({ "input": format!("*** Begin Patch\n{body}*** End Patch\n") }))
}

/// A command that leaves Codex's own sandbox, for which Codex asks.
fn unconfined(command: &str) -> Turn {
    let arguments = json!({ "cmd": command, "login": false, "sandbox_permissions": "require_escalated", "justification": "A test" });
    Turn::call("exec_command", arguments)
}

fn questions(outcome: &Outcome) -> Value {
    outcome.of_type("approval.requested").iter().map(|approval| approval["title"].clone()).collect()
}

#[tokio::test]
#[ignore = "needs Codex: make test-peers"]
async fn its_patch_and_its_command_become_hunks() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_codex().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let edit = patch("*** Update File: a.txt\n@@\n-one\n+edited\n");
    sandbox.provider.script([edit, unconfined(SHELL_EDIT), Turn::text("Done.")]);
    check_edit_and_command(&chat).await;
}

#[tokio::test]
#[ignore = "needs Codex: make test-peers"]
async fn a_patch_that_deletes_a_file_asks_and_can_be_taken_back() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_codex().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\n");
    sandbox.provider.script([patch("*** Delete File: a.txt\n"), Turn::text("Done.")]);
    assert_eq!(questions(&chat.run_allowing_all().await), json!(["remove a.txt"]));
    assert_eq!(content(&sandbox, "a.txt"), None);
    chat.undo().await;
    assert_eq!(content(&sandbox, "a.txt").unwrap(), "one\n");
    chat.post("redo", json!({})).await;
    assert_eq!(chat.replaced_lines("a.txt").await, json!([["one"]]));
    chat.resolve("a.txt", "reject", Value::Null).await;
    assert_eq!(content(&sandbox, "a.txt").unwrap(), "one\n");
}

#[tokio::test]
#[ignore = "needs Codex: make test-peers"]
async fn rejecting_a_file_that_a_patch_has_moved_and_rewritten_restores_the_old_file() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_codex().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("old.txt", "one\n");
    let moving = patch("*** Update File: old.txt\n*** Move to: new.txt\n@@\n-one\n+other\n");
    sandbox.provider.script([moving, Turn::text("Done.")]);
    assert_eq!(questions(&chat.run_allowing_all().await), json!([]));
    assert_eq!(json!([content(&sandbox, "old.txt"), content(&sandbox, "new.txt")]), json!([null, "other\n"]));
    chat.resolve("new.txt", "reject", Value::Null).await;
    assert_eq!(json!([content(&sandbox, "old.txt"), content(&sandbox, "new.txt")]), json!(["one\n", null]));
}

#[tokio::test]
#[ignore = "needs Codex: make test-peers"]
async fn a_cancel_ends_its_command() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_codex().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.provider.script([unconfined(ENDLESS_COMMAND)]);
    check_cancel(&chat, true).await;
}

#[tokio::test]
#[ignore = "needs Codex: make test-peers"]
async fn its_providers_error_fails_the_run_and_its_lists_show_the_users_prompt() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_codex().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.provider.script([Turn::error(400, "That model is gone.")]);
    let outcome = chat.api.ask(&chat.id, "Add tests").await;
    assert_eq!(outcome.status, "failed");
    crate::support::assert_has(outcome.error["detail"].as_str().unwrap(), "That model is gone.");
    let forks = chat.api.post(&format!("/v1/adjacent?workspace={}", sandbox.project.display()), json!({})).await;
    assert_eq!(forks.json["items"][0]["title"], "Add tests");
    crate::support::assert_lacks(sandbox.vantage(&["agents", "sessions", "codex"]).await.stdout, "<instructions>");
}
