use std::os::unix::fs::symlink;

use serde_json::json;

use super::{call, call_all, sent_text};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const SECRETS: [&str; 7] =
    [".env", "app/.ENV.local", "certs/tls.key", "id_ed25519", ".npmrc", "credentials.json", ".aws/config"];

#[tokio::test]
async fn secrets_and_paths_outside_the_workspace_need_a_yes() {
    let sandbox = Sandbox::new().await;
    let outside = sandbox.write("../home/outside.txt", "hunter2");
    for secret in SECRETS {
        sandbox.write(secret, "hunter2");
    }
    symlink(&outside, sandbox.project.join("link.txt")).unwrap();
    symlink(&sandbox.home, sandbox.project.join("door")).unwrap();
    symlink(".env", sandbox.project.join("innocent.txt")).unwrap();
    symlink("loop", sandbox.project.join("loop")).unwrap();
    let others = [
        outside.to_str().unwrap(),
        "../home/outside.txt",
        "link.txt",
        "door/outside.txt",
        "gone/../link.txt",
        "innocent.txt",
        "loop",
        ".git/config",
    ];
    let paths = SECRETS.into_iter().chain(others);
    let mut calls: Vec<_> = paths
        .flat_map(|path| [("read", json!({ "path": path })), ("grep", json!({ "pattern": ".", "path": path }))])
        .collect();
    calls.push(("ls", json!({ "path": "door" })));
    for result in call_all(&sandbox, &calls).await {
        assert_eq!(result["status"], "denied", "{result}");
    }
    assert_lacks(sent_text(&sandbox), "hunter2");
    assert_has(sent_text(&sandbox), &format!("{} is outside the workspace", outside.canonicalize().unwrap().display()));
}

#[tokio::test]
async fn searches_and_listings_leave_out_what_cannot_be_read() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.deny.read.arguments]\npath = ['^private/']");
    for path in SECRETS.into_iter().chain(["private/plan.txt", "../home/outside.txt"]) {
        sandbox.write(path, "token=hunter2");
    }
    sandbox.write("credentials.rs", "token");
    sandbox.write("id_rsa.pub", "token");
    symlink(&sandbox.home, sandbox.project.join("door")).unwrap();
    let left_out = "[8 secret or denied file(s) left out.]\n";
    assert_eq!(
        call(&sandbox, "grep", json!({ "pattern": "token" })).await,
        format!("credentials.rs:1:token\nid_rsa.pub:1:token\n{left_out}")
    );
    assert_eq!(
        call(&sandbox, "find", json!({ "pattern": "*" })).await,
        format!("credentials.rs\nid_rsa.pub\n{left_out}")
    );
    assert_lacks(call(&sandbox, "ls", json!({})).await, ".env");
    assert_has(call(&sandbox, "read", json!({ "path": "./private/plan.txt" })).await, "permission.deny.read");
}

#[tokio::test]
async fn only_an_absolute_allow_pattern_reaches_outside() {
    let sandbox = Sandbox::new().await;
    let outside = sandbox.write("../home/docs/a.txt", "shared");
    sandbox.configure_more("[permission.allow.read.arguments]\npath = ['.*']");
    assert_has(call(&sandbox, "read", json!({ "path": outside })).await, "outside the workspace");
    sandbox.configure_more("[permission.allow.read.arguments]\npath = ['^/.*/home/docs/']");
    assert_eq!(call(&sandbox, "read", json!({ "path": outside })).await, "1\tshared\n");
}

#[tokio::test]
async fn the_home_folder_is_not_read_unasked_as_a_workspace() {
    let sandbox = Sandbox::new().await;
    sandbox.write("../home/diary.txt", "dear diary");
    sandbox.provider.script([Turn::call("read", json!({ "path": "diary.txt" })), Turn::text("No.")]);
    let api = sandbox.daemon().await;
    let mut events =
        api.run(&api.session_with(json!({ "workspace": sandbox.home })).await, json!({ "prompt": "Look" })).await;
    assert_eq!(events.until("approval.requested").await["reason"], "the workspace is the home folder or /");
}

#[tokio::test]
async fn a_secret_is_not_sent_as_context() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let context = json!([{ "type": "code", "path": ".env", "text": "KEY=hunter2" }]);
    let refused = api
        .post(
            &format!("/v1/sessions/{}/runs", api.session().await),
            json!({ "command": "explain", "context": context }),
        )
        .await;
    assert_has(refused.problem("forbidden"), ".env may hold secrets");
    assert!(sandbox.provider.requests().is_empty());
    assert_lacks(sandbox.written(), "hunter2");
}
