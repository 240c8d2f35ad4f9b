use reqwest::Method;
use serde_json::json;

use super::{Chat, assert_file, deny, edit};
use crate::support::{Reply, Sandbox, assert_has};

#[tokio::test]
async fn deny_comes_before_ask_and_ask_before_allow() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        r"
        [permission.allow.edit.arguments]
        path = ['^src/']
        [permission.ask.edit.arguments]
        path = ['^src/(?!free)']
        new_text = ['unsafe']
        [permission.deny.edit.arguments]
        path = ['\.lock$']",
    );
    let chat = Chat::new(&sandbox, "ask").await;
    for path in ["src/a.rs", "src/free.rs", "src/a.lock", "b.rs"] {
        sandbox.write(path, "old");
    }
    assert_eq!(chat.edit("src/free.rs", "old", "unsafe").await, "Changed src/free.rs.");
    assert_has(chat.edit("./src/../src/a.lock", "old", "new").await, "permission.deny.edit");
    assert_has(
        chat.asked("edit", edit("src/a.rs", "old", "unsafe"), deny()).await.0["reason"].as_str().unwrap(),
        "permission.ask.edit",
    );
    chat.asked("edit", edit("src/../b.rs", "old", "new"), deny()).await;
    assert_file(&sandbox, "src/a.lock", "old");
}

#[tokio::test]
async fn risk_sets_the_level_and_warn_asks_in_any_mode() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        r"[risk.write.arguments]
        path = [{ pattern = '\.md$', level = 'safe' }, { pattern = '^ops/', level = 'warn' }]",
    );
    let chat = Chat::new(&sandbox, "ask").await;
    let write = |path| json!({ "path": path, "content": "" });
    for (path, risk) in [("a.md", "safe"), ("a.rs", "info"), ("ops/a.md", "warn")] {
        assert_eq!(chat.asked("write", write(path), deny()).await.0["risk"], risk);
    }
    Reply::to(
        chat.api.request(Method::PATCH, &format!("/v1/sessions/{}", chat.id)).json(&json!({ "approval": "auto" })),
    )
    .await;
    assert_eq!(chat.call("write", write("a.rs")).await, "Created a.rs.");
    assert!(chat.asked("write", write("ops/a.md"), deny()).await.0["rule"].is_null());
}

#[tokio::test]
async fn a_rule_that_cannot_work_is_named_and_stops_the_run() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "auto").await;
    for (tool, arguments, cause) in [
        ("edit", json!({ "target_file": [".*"] }), "no argument `target_file`. It has: path"),
        ("insert", json!({}), "no such tool"),
        ("write", json!({ "path": [r"^(\.md$)@!.*"] }), "Vim or Lua syntax"),
        ("write", json!({ "path": [".*%.lua$"] }), "Vim or Lua syntax"),
        ("bash", json!({ "command": [r"\(touch\|sudo\) "] }), "Vim or Lua syntax"),
        ("bash", json!({ "command": ["mkdir%s+"] }), "Vim or Lua syntax"),
        ("bash", json!({ "command": ["<rm>"] }), "Vim or Lua syntax"),
        ("write", json!({ "path": [r"\vsecret"] }), "Vim or Lua syntax"),
    ] {
        sandbox.write(
            ".vantage/config.json",
            json!({ "permission": { "deny": { tool: { "arguments": arguments } } } }).to_string(),
        );
        let refused = chat.post("runs", json!({ "prompt": "Hi" })).await;
        assert_has(
            refused.problem("invalid_settings"),
            &format!("permission.deny.{tool} in {}", sandbox.project.display()),
        );
        assert_has(refused.problem("invalid_settings"), cause);
    }
}
