//! Claude Code.

use serde_json::json;

use super::{ENDLESS_COMMAND, SHELL_EDIT, answer_side_requests, check_cancel, check_edit_and_command};
use crate::daemon::changes::chat::Chat;
use crate::support::Sandbox;
use crate::support::peers::{installed, ran_in_own_network};
use crate::support::provider::Turn;

async fn with_claude(mode: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure(&format!(
        "model = 'acp/claude'\n[acp.claude]\ncommand = '{}'\noptions = {{ mode = '{mode}' }}\n[acp.claude.env]\n\
         ANTHROPIC_BASE_URL = '{}'\nANTHROPIC_API_KEY = 'made-up-key'\nCLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC = '1'",
        installed(".bin/claude-agent-acp").display(),
        sandbox.provider.url(),
    ));
    answer_side_requests(&sandbox);
    sandbox
}

#[tokio::test]
#[ignore = "needs Claude Code: make test-peers"]
async fn its_edit_and_its_command_become_hunks_whether_it_asks_or_not() {
    if ran_in_own_network() {
        return;
    }
    for mode in ["default", "acceptEdits"] {
        let sandbox = with_claude(mode).await;
        let chat = Chat::new(&sandbox, "edits").await;
        let path = sandbox.project.join("a.txt");
        sandbox.provider.script([
            Turn::call("Read", json!({ "file_path": path })),
            Turn::call("Edit", json!({ "file_path": path, "old_string": "one", "new_string": "edited" })),
            Turn::call("Bash", json!({ "command": SHELL_EDIT })),
            Turn::text("Done."),
        ]);
        check_edit_and_command(&chat).await;
    }
}

#[tokio::test]
#[ignore = "needs Claude Code: make test-peers"]
async fn a_cancel_ends_its_command() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_claude("default").await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.provider.script([Turn::call("Bash", json!({ "command": ENDLESS_COMMAND }))]);
    check_cancel(&chat, false).await;
}

#[tokio::test]
#[ignore = "needs Claude Code: make test-peers"]
async fn it_goes_on_in_a_new_run_when_its_background_command_ends() {
    if ran_in_own_network() {
        return;
    }
    let sandbox = with_claude("default").await;
    let chat = Chat::new(&sandbox, "edits").await;
    let call = json!({ "command": "until [ -e go ]; do sleep 0.1; done", "run_in_background": true });
    sandbox.provider.script([Turn::call("Bash", call), Turn::text("Started."), Turn::text("It has ended.")]);
    let first = chat.run_allowing_all().await;
    let events = chat.api.watch(&chat.id, first.events.last().unwrap()["cursor"].as_str().unwrap()).await;
    sandbox.write("go", "");
    let second = events.finish().await;
    assert_eq!((&*second.status, &*second.text), ("completed", "It has ended."));
    assert!(chat.api.get(&format!("/v1/sessions/{}/stats", chat.id)).await.json["context_window"].is_u64());
}
