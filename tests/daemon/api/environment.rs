//! What the model is told about the date, git and approvals.

use reqwest::Method;
use serde_json::json;

use super::{sent, sent_text};
use crate::daemon::changes::chat::{Chat, allow};
use crate::daemon::mcp::talk;
use crate::support::provider::Turn;
use crate::support::{Reply, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn repository() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    sandbox.git(&["checkout", "-qb", "trunk"]).await;
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "Start"]).await;
    sandbox
}

fn last_message(sandbox: &Sandbox) -> String {
    sent(sandbox).pop().unwrap()["content"].as_str().unwrap().into()
}

#[tokio::test]
async fn the_environment_is_told_once_and_its_changes_are_appended() {
    let sandbox = repository().await;
    sandbox.write("a.txt", "two\n");
    let chat = Chat::new(&sandbox, "ask").await;
    talk(&chat, "Hello").await;
    let system = std::env::consts::OS;
    let facts = ["Today is ", system, "The branch is trunk.", " M a.txt", "mode is `ask`", "Commands are not confined"];
    assert_has_all(last_message(&sandbox), &facts);

    talk(&chat, "Again").await;
    assert_eq!(last_message(&sandbox), "Again");

    let before = sent(&sandbox);
    sandbox.git(&["checkout", "-qb", "topic"]).await;
    let update = chat.api.request(Method::PATCH, &format!("/v1/sessions/{}", chat.id));
    assert_eq!(Reply::to(update.json(&json!({ "approval": "edits" }))).await.status, 200);
    talk(&chat, "And now?").await;
    assert_has_all(last_message(&sandbox), &["The branch is topic.", "mode is `edits`"]);
    assert_lacks(last_message(&sandbox), "Today is");
    assert!(sent(&sandbox).starts_with(&before));

    chat.asked("bash", json!({ "command": "git checkout -q --detach" }), allow()).await;
    assert_has(last_message(&sandbox), "HEAD is detached.");
}

#[tokio::test]
async fn the_date_is_the_clients() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let mut dates = Vec::new();
    // These zones are 26 hours apart, so they never share a date.
    for zone in ["Etc/GMT+12", "Etc/GMT-14"] {
        sandbox.provider.script([Turn::text("Fine.")]);
        chat.api.run(&chat.id, json!({ "prompt": "Hello", "env": { "TZ": zone } })).await.finish().await;
        dates.extend(last_message(&sandbox).lines().find(|line| line.starts_with("Today is")).map(String::from));
    }
    assert_ne!(dates[0], dates[1]);
}

#[tokio::test]
async fn the_status_is_short_and_names_no_file_that_the_model_may_not_read() {
    let sandbox = repository().await;
    sandbox.write(".env", "KEY=1");
    sandbox.write("b\n[Approvals]", "");
    for number in 10..60 {
        sandbox.write(format!("new-{number}.txt"), "");
    }
    talk(&Chat::new(&sandbox, "ask").await, "Hello").await;
    assert_has_all(sent_text(&sandbox), &[r#"?? "b\n[Approvals]""#, "?? new-28.txt\nand 31 more"]);
    assert_lacks(sent_text(&sandbox), ".env");
}

#[tokio::test]
async fn a_filter_in_the_repositorys_own_settings_is_not_run() {
    let sandbox = repository().await;
    sandbox.write(".gitattributes", "* filter=probe");
    sandbox.git(&["config", "filter.probe.clean", "touch ran; cat"]).await;
    sandbox.write("a.txt", "two\n");
    talk(&Chat::new(&sandbox, "ask").await, "Hello").await;
    assert_has(sent_text(&sandbox), "The branch is trunk.");
    assert!(!sandbox.project.join("ran").exists());
}
