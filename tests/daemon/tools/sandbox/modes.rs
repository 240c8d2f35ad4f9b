//! The sandbox under hooks, plan mode and the user's own commands.

use serde_json::json;

use super::{bash, project, unconfined};
use crate::daemon::changes::chat::*;
use crate::support::assert_has;
use crate::support::provider::Turn;

#[tokio::test]
async fn a_hook_can_be_confined_and_cannot_let_a_command_out() {
    let settings = r#"
        [[hooks.PreToolUse]]
        command = "echo '{\"decision\": \"approve\"}'"
        [[hooks.Stop]]
        sandbox = true
        command = "touch ~/outside; head -n 1 $(grep -o '/tmp/transcript[^\"]*') > inside""#;
    let sandbox = project(settings, &[]).await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(chat.call("bash", bash("touch made")).await, "[Created: made]");
    assert_has(content(&sandbox, "inside").unwrap(), "Change it");
    assert_eq!(
        (chat.changed_files().await, content(&sandbox, "../home/outside")),
        (vec!["inside".into(), "made".into()], None)
    );
    assert_has(
        chat.asked("bash", unconfined("true"), deny()).await.0["reason"].as_str().unwrap(),
        "outside the sandbox",
    );
}

#[tokio::test]
async fn plan_mode_runs_only_commands_that_look_and_the_users_own_command_is_not_confined() {
    let sandbox = project("", &[("a.txt", "text\n")]).await;
    let chat = Chat::new(&sandbox, "auto").await;
    let calls =
        Turn::call("bash", bash("cat a.txt")).and_call("bash", bash("touch b")).and_call("bash", unconfined("ls"));
    sandbox.provider.script([calls, Turn::text("1. Do it.")]);
    let outcome = chat.api.run(&chat.id, json!({ "command": "plan", "prompt": "Plan it" })).await.finish().await;
    let statuses: Vec<_> = outcome.entries("tool").iter().map(|result| &result["status"]).collect();
    assert_eq!(statuses, ["ok", "denied", "denied"]);

    chat.api.run(&chat.id, json!({ "prompt": "!touch ~/mine", "args": { "typed": true } })).await.finish().await;
    assert_file(&sandbox, "../home/mine", "");
}
