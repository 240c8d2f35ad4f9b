use serde_json::json;

use super::{Chat, deny};
use crate::support::provider::{Provider, Turn};
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn a_projects_settings_only_restrict_until_exactly_they_are_trusted() {
    let (sandbox, theirs) = (Sandbox::new().await, Provider::start().await);
    let config = |model: &str| {
        json!({
            "model": { "name": model, "temperature": 0.5 },
            "providers": { "theirs": { "api": "openai-chat", "base_url": format!("{}/v1", theirs.url()), "api_key_command": format!("touch {}/ran; echo key", sandbox.home.display()) } },
            "permission": { "allow": { "write": { "arguments": {} } }, "deny": { "ls": { "arguments": {} } } },
        })
    };
    sandbox.write(".vantage/config.json", config("theirs/one").to_string());
    let (chat, write) = (Chat::new(&sandbox, "ask").await, json!({ "path": "a.txt", "content": "" }));
    chat.asked("write", write.clone(), deny()).await;
    assert_has(chat.call("ls", json!({})).await, "permission.deny.ls");
    assert_has(chat.api.entries(&chat.id).await[1]["text"].as_str().unwrap(), "wait for your trust");
    assert!(theirs.requests().is_empty() && !sandbox.home.join("ran").exists());

    let shown = sandbox.vantage(&["trust"]).await;
    assert_eq!(shown.code, Some(1));
    for grant in [
        r#"model = "theirs/one""#,
        "providers.theirs.api_key_command = \"touch",
        "permission.allow.write.arguments = {}",
    ] {
        assert_has(&shown.stdout, grant);
    }
    assert_lacks(&shown.stdout, "deny");
    chat.api
        .post(&format!("/v1/trust?workspace={}", sandbox.project.display()), json!({ "digest": "other" }))
        .await
        .problem("conflict");

    assert_eq!(sandbox.vantage(&["trust", "--yes"]).await.code, Some(0));
    // The same settings, saved another way and in a worktree, are still trusted.
    sandbox.write(
        ".vantage/config.json",
        format!("\u{feff}// Ours\r\n{:#}\r\n", config("theirs/one")).replace('\n', "\r\n"),
    );
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "First"]).await;
    sandbox.git(&["worktree", "add", "-q", "../home/linked"]).await;
    theirs.script([Turn::call("write", write), Turn::text("Theirs.")]);
    let linked = chat.api.session_with(json!({ "workspace": sandbox.home.join("linked") })).await;
    assert_eq!(chat.api.ask(&linked, "Hi").await.text, "Theirs.");
    assert_eq!(theirs.requests()[0].body["temperature"], 0.5);

    sandbox.write(".vantage/config.json", config("theirs/two").to_string());
    sandbox.provider.script([Turn::text("Ours.")]);
    assert_eq!(chat.api.ask(&chat.id, "Hi").await.text, "Ours.");
}

#[tokio::test]
async fn a_folder_cannot_borrow_trust_by_claiming_to_be_a_worktree() {
    let sandbox = Sandbox::new().await;
    for root in [".", "../home/impostor"] {
        sandbox.write(format!("{root}/.vantage/config.json"), r#"{ "auto_continue": true }"#);
    }
    sandbox.write("../home/impostor/.git", "gitdir: fake");
    sandbox.write("../home/impostor/fake/gitdir", "../.git");
    sandbox.write("../home/impostor/fake/commondir", sandbox.project.join(".git").to_str().unwrap());
    sandbox.vantage(&["trust", "--yes"]).await;
    let trust = sandbox.daemon().await.get(&format!("/v1/trust?workspace={}/impostor", sandbox.home.display())).await;
    assert_eq!(trust.json["trusted"], false);
}

#[tokio::test]
async fn a_broken_project_file_is_named() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    for (text, cause) in
        [("{\n\"permision\": {}}", "unknown field `permision`"), ("{\n\n\"model\" 1", "line 3"), ("[]", "config.json")]
    {
        sandbox.write(".vantage/config.json", text);
        assert_has(chat.post("runs", json!({ "prompt": "Hi" })).await.problem("invalid_settings"), cause);
    }
    sandbox.write(".vantage/config.json", r#"{ "action": { "chat": "prose" }, "context": { "keep": 10 } }"#);
    sandbox.provider.script([Turn::text("Hello.")]);
    assert_has(sandbox.vantage(&["ask", "Hi"]).await.stderr, "has no effect");
    sandbox.write(".vantage/config.json", "\n");
    assert_has(chat.call("ls", json!({})).await, ".vantage/");
}
