use serde_json::{Value, json};

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Events, Output, Reply, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn plan(chat: &Chat<'_>, turns: impl IntoIterator<Item = Turn>) -> Events {
    chat.sandbox.provider.script(turns);
    chat.api.run(&chat.id, json!({ "command": "plan", "prompt": "Plan it" })).await
}

async fn waiting_plan(chat: &Chat<'_>) -> Reply {
    chat.api.get(&format!("/v1/sessions/{}/plan", chat.id)).await
}

fn last_message(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().body["messages"].as_array().unwrap().last().unwrap().to_string()
}

#[tokio::test]
async fn an_approved_plan_starts_the_work_and_each_request_extends_the_last() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.provider.script([Turn::text("Hello.")]);
    chat.api.ask(&chat.id, "Hi").await;
    waiting_plan(&chat).await.problem("not_found");
    assert_lacks(last_request(&sandbox), "Plan mode");

    plan(&chat, [Turn::text("1. Draft.")]).await.finish().await;
    plan(&chat, [Turn::text("1. Write a.")]).await.finish().await;
    assert_eq!(waiting_plan(&chat).await.json["text"], "1. Write a.");
    assert_eq!(last_request(&sandbox).matches("Plan mode is on").count(), 1);

    sandbox.provider.script([Turn::call("write", json!({ "path": "b", "content": "x" })), Turn::text("Done.")]);
    let approval = chat.api.request(reqwest::Method::POST, &format!("/v1/sessions/{}/plan", chat.id));
    assert_eq!(Events::of(approval.json(&json!({ "prompt": "1. Write b." }))).await.finish().await.status, "completed");
    assert_file(&sandbox, "b", "x");
    assert_has_all(last_request(&sandbox), &["Plan mode is off", r"replaces yours.\n\n1. Write b."]);
    chat.post("plan", json!({})).await.problem("not_found");

    for pair in sandbox.provider.requests().windows(2) {
        let messages = |index: usize| -> &[Value] { pair[index].body["messages"].as_array().unwrap() };
        assert!(pair[0].body["tools"] == pair[1].body["tools"] && messages(1).starts_with(messages(0)));
    }
    chat.undo().await;
    assert_eq!(waiting_plan(&chat).await.json["text"], "1. Write a.");
}

#[tokio::test]
async fn neither_a_rule_nor_a_hook_nor_a_sub_agent_changes_anything_in_plan_mode() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        r#"[permission.allow.bash.arguments]
        command = ['.*']
        [tools.deploy]
        description = 'Deploy'
        command = ['touch', 'made']
        [[hooks.PreToolUse]]
        command = "echo '{\"decision\": \"approve\"}'""#,
    );
    sandbox.write(".vantage/agents/writer.md", "---\ndescription: Writes\ntools: [write]\n---\nWrite.");
    let chat = Chat::new(&sandbox, "auto").await;
    let write = || json!({ "path": "made", "content": "" });
    let calls = Turn::call("bash", bash("ls -a")).and_call("bash", bash("touch made")).and_call("write", write());
    let calls = calls.and_call("deploy", json!({})).and_call("task", json!({ "agent": "writer", "prompt": "Write" }));
    let outcome = plan(&chat, [calls, Turn::call("write", write()), Turn::text("Refused."), Turn::text("1. Do it.")])
        .await
        .finish()
        .await;
    let statuses: Vec<_> = outcome.entries("tool").iter().map(|result| &result["status"]).collect();
    assert_eq!(statuses, ["ok", "denied", "denied", "denied", "ok"]);
    assert_eq!(content(&sandbox, "made"), None);
}

#[tokio::test]
async fn the_terminal_plans_edits_and_approves() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.improvise(|request| {
        Some(Turn::text(if request.body["messages"].to_string().contains("Plan mode is off") {
            "Done."
        } else {
            "1. Use tabs."
        }))
    });
    let planned = sandbox.vantage(&["ask", "--plan", "Tidy up"]).await;
    assert_has(planned.stderr, "vantage plan approve");
    assert_eq!(sandbox.vantage(&["plan"]).await.stdout, "1. Use tabs.\n");
    let edit = async |editor: &str| {
        Output::of(sandbox.command("vantage").args(["plan", "approve", "--edit"]).env("EDITOR", editor)).await
    };
    assert_has(edit("false").await.stderr, "not approved");
    assert_eq!(edit("echo 1. Use spaces. >").await.stdout, "Done.\n");
    assert_has(last_message(&sandbox), "1. Use spaces.");

    sandbox.vantage(&["ask", "--plan", "Tidy up"]).await;
    sandbox.write("plan.md", "\u{feff}1. Use tabs.\r\n\r\n");
    assert_eq!(sandbox.vantage(&["plan", "approve", "plan.md"]).await.stdout, "Done.\n");
    assert_has(last_message(&sandbox), "I approve the plan.");
}
