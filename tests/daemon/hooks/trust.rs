use serde_json::json;

use super::{LOG, hook, notices, run, take_log, with_hooks};
use crate::daemon::changes::chat::*;
use crate::support::assert_has;
use crate::support::provider::Turn;

#[tokio::test]
async fn a_projects_hooks_wait_for_trust_in_their_scripts_and_join_the_users() {
    let sandbox = with_hooks(&[hook("Stop", "", LOG)]).await;
    sandbox.write(".vantage/config.json", json!({ "hooks": { "Stop": [{ "command": "sh check.sh" }] } }).to_string());
    sandbox.write("check.sh", LOG);
    let chat = Chat::new(&sandbox, "ask").await;
    let ask = async || {
        let outcome = run(&chat, "Go", [Turn::text("Done.")]).await;
        (take_log(&sandbox).len(), notices(&outcome))
    };
    let (count, told) = ask().await;
    assert_eq!(count, 1);
    assert_has(told, "wait for your trust");
    assert_has(sandbox.vantage(&["trust", "--yes"]).await.stdout, r#"a hook runs "check.sh""#);
    assert_eq!(ask().await, (2, String::new()));

    sandbox.write("check.sh", format!("{LOG}; true"));
    let (count, told) = ask().await;
    assert_eq!(count, 1);
    assert_has(told, "hooks do not run until you trust them");
}

#[tokio::test]
async fn a_script_that_the_model_has_changed_runs_only_once_it_is_accepted() {
    let sandbox = with_hooks(&[hook("PreToolUse", "matcher = 'LS'", "sh guard.sh")]).await;
    sandbox.write("guard.sh", "exit 2\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("guard.sh", "exit 2", LOG).await;
    let (approval, _) = chat.asked("ls", json!({}), allow()).await;
    assert_has(approval["reason"].as_str().unwrap(), "guard.sh has changes that you have not accepted");
    assert!(take_log(&sandbox).is_empty());

    chat.resolve("guard.sh", "accept", json!(null)).await;
    chat.call("ls", json!({})).await;
    assert_eq!(take_log(&sandbox).len(), 1);
}

#[tokio::test]
async fn hooks_in_claude_codes_nested_form_wait_for_trust_and_then_run() {
    let sandbox = with_hooks(&[]).await;
    let nested = json!([
        { "type": "command", "command": "sh check.sh", "timeout": 30 },
        { "type": "command", "command": LOG },
    ]);
    let configure = |hooks| {
        let settings = json!({ "hooks": { "PreToolUse": [{ "matcher": "LS", "hooks": hooks }] } });
        sandbox.write(".vantage/config.json", settings.to_string());
    };
    configure(nested);
    sandbox.write("check.sh", LOG);
    let chat = Chat::new(&sandbox, "ask").await;
    let calls = [("ls", json!({})), ("read", json!({ "path": "check.sh" }))];
    chat.calls(&calls).await;
    assert!(take_log(&sandbox).is_empty());
    assert_has(sandbox.vantage(&["trust", "--yes"]).await.stdout, r#"a hook runs "check.sh""#);
    chat.calls(&calls).await;
    assert_eq!(take_log(&sandbox).iter().map(|input| &input["tool_name"]).collect::<Vec<_>>(), ["LS", "LS"]);

    configure(json!([{ "type": "prompt", "prompt": "Is it safe?" }]));
    assert_has(sandbox.vantage(&["ask", "go"]).await.stderr, "hooks[0]");
}
