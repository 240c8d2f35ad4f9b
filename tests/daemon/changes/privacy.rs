use serde_json::json;

use super::{Chat, last_request};
use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

fn with_cloud(sandbox: &Sandbox, more: &str) {
    sandbox.configure_more(&format!(
        "[providers.cloud]\napi = 'openai-chat'\nbase_url = '{}/v1'\n{more}",
        sandbox.provider.url()
    ));
}

#[tokio::test]
async fn a_confined_workspace_goes_to_no_other_provider_whatever_the_request_says() {
    let sandbox = Sandbox::new().await;
    with_cloud(&sandbox, "");
    sandbox.write(".vantage/config.json", r#"{ "privacy": [{ "providers": ["local"] }] }"#);
    let chat = Chat::new(&sandbox, "ask").await;
    for settings in [
        json!({ "model": "cloud/x" }),
        json!({ "model": "cloud/x", "privacy": [{ "providers": ["cloud"] }] }),
        json!({ "providers": { "local": { "base_url": format!("{}/other/v1", sandbox.provider.url()) } } }),
    ] {
        assert_has(
            chat.post("runs", json!({ "prompt": "Hi", "settings": settings })).await.problem("forbidden"),
            "confines",
        );
    }

    // Nor does it from a conversation that belongs elsewhere.
    let elsewhere = chat
        .api
        .session_with(json!({ "workspace": sandbox.write("../home/other/a", "").parent(), "model": "cloud/x" }))
        .await;
    let context = json!([{ "type": "code", "path": sandbox.project.join("a.rs"), "text": "code" }]);
    chat.api
        .post(&format!("/v1/sessions/{elsewhere}/runs"), json!({ "prompt": "Hi", "context": context }))
        .await
        .problem("forbidden");
    assert!(sandbox.provider.requests().is_empty());
    assert_has(chat.call("ls", json!({})).await, ".vantage/");
}

#[tokio::test]
async fn a_confined_folder_is_hidden_from_others_and_so_is_the_history_that_saw_it() {
    let sandbox = Sandbox::new().await;
    with_cloud(&sandbox, "[[privacy]]\nfolder = 'core'\nproviders = ['local']");
    sandbox.write("core/a.rs", "needle crown jewels");
    sandbox.write("open.rs", "needle");
    let local = Chat::new(&sandbox, "ask").await;
    assert_has(local.call("grep", json!({ "pattern": "needle" })).await, "crown jewels");
    let switch = local.post("runs", json!({ "prompt": "Hi", "settings": { "model": "cloud/x" } })).await;
    assert_has(switch.problem("forbidden"), "Start a new one");

    let cloud =
        Chat { id: local.api.session_with(json!({ "workspace": sandbox.project, "model": "cloud/x" })).await, ..local };
    let told = cloud.calls(&[("grep", json!({ "pattern": "needle" })), ("read", json!({ "path": "core/a.rs" }))]).await;
    assert_has(&told[0], "open.rs:1");
    assert_has(&told[1], "Refused");
    assert_lacks(last_request(&sandbox), "crown jewels");
}

#[tokio::test]
async fn an_excluded_file_goes_out_by_no_road() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".vantage/config.json", r#"{ "privacy": [{ "exclude": ["*.SQL", "客户/"] }] }"#);
    let paths = ["db/dump.sql", "客户/a b.txt", ".env"];
    for path in paths {
        sandbox.write(path, "needle hunter2\n");
    }
    sandbox.write("z.txt", "needle for all\n");
    let chat = Chat::new(&sandbox, "auto").await;
    chat.calls(&[
        ("grep", json!({ "pattern": "needle" })),
        ("read", json!({ "path": paths[1] })),
        ("edit", json!({ "path": paths[0], "old_text": "needle x", "new_text": "" })),
        ("rename_file", json!({ "path": paths[0], "new_path": "plain.txt" })),
        ("read", json!({ "path": "plain.txt" })),
    ])
    .await;
    assert_lacks(last_request(&sandbox), "hunter2");
    for path in paths {
        chat.post("runs", json!({ "prompt": "Hi", "attachments": [{ "path": path }] })).await.problem("forbidden");
        chat.post("runs", json!({ "prompt": "Hi", "context": [{ "type": "code", "path": path, "text": "x" }] }))
            .await
            .problem("forbidden");
    }

    sandbox.git(&["add", "."]).await;
    let diff = Output::of(sandbox.command("git").args(["diff", "--cached", "--color"])).await.stdout;
    for arguments in [&["ask", "What changed?"][..], &["ask"]] {
        sandbox.provider.script([Turn::text("Seen.")]);
        Output::piping(diff.as_bytes(), sandbox.command(BINARY).args(arguments)).await;
        assert_has(last_request(&sandbox), "needle for all");
        assert_lacks(last_request(&sandbox), "hunter2");
    }
}
