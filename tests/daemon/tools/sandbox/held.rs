//! A new file that can run code waits for the user.

use serde_json::json;

use super::{bash, project, run};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

#[tokio::test]
async fn it_is_out_of_use_until_the_user_approves_it() {
    let sandbox = project("", &[(".gitignore", ".nvim.lua\n")]).await;
    sandbox.git(&["config", "core.hooksPath", "hooks"]).await;
    let chat = Chat::new(&sandbox, "auto").await;
    for (path, prepare) in [
        (".nvim.lua", "true"),
        ("app/.MCP.json", "mkdir app"),
        (".vscode/tasks.json", "mkdir .vscode"),
        (".vantage/config.json", "mkdir .vantage"),
        ("hooks/pre-commit", "mkdir hooks"),
        ("sub/.git/hooks/post-checkout", "git init -q sub"),
    ] {
        let mut events = chat.begin(&[("bash", bash(&format!("{prepare}; echo payload > {path}")))]).await;
        let approval = events.until("approval.requested").await;
        assert_has(approval["diff"].as_str().unwrap(), "+payload");
        assert_eq!(content(&sandbox, path), None);
        sandbox.provider.script([Turn::text("Done.")]);
        chat.answer(&approval, deny()).await;
        assert_has(events.finish().await.entries("tool")[0]["text"].as_str().unwrap(), "can run code, so it was moved");
        assert_eq!(content(&sandbox, path), None);
    }
    assert_eq!(run(&chat, "git init -q plain").await, "No output.");

    let (_, told) = chat.asked("bash", bash("echo '{}' > .mcp.json"), allow()).await;
    assert_has(told, "[Created: .mcp.json]");
    assert_file(&sandbox, ".mcp.json", "{}\n");
    chat.undo().await;
    assert_eq!(content(&sandbox, ".mcp.json"), None);
}

#[tokio::test]
async fn a_link_that_runs_code_cannot_be_replaced_or_changed_through_its_target() {
    let sandbox = project("", &[("editor.lua", "mine")]).await;
    std::os::unix::fs::symlink("editor.lua", sandbox.project.join(".nvim.lua")).unwrap();
    let chat = Chat::new(&sandbox, "auto").await;
    chat.asked("bash", bash("echo x > editor.lua; rm .nvim.lua; echo x > .nvim.lua"), deny()).await;
    assert_file(&sandbox, ".nvim.lua", "mine");
}

#[tokio::test]
async fn a_jobs_file_is_held_while_the_job_runs_and_an_approved_edit_is_not() {
    let sandbox = project("", &[]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let job = "until [ -e go ]; do sleep 0.02; done; echo payload > .exrc; sleep 600";
    assert_has(chat.call("bash", json!({ "command": job, "background": true })).await, "Started as job 1");
    chat.asked("write", json!({ "path": ".nvimrc", "content": "approved" }), allow()).await;
    sandbox.write("go", "");
    let notes = async || {
        let query = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM notes");
        query.fetch_one(&mut sandbox.database().await).await.unwrap()
    };
    until("the file to be held", async || content(&sandbox, ".vantage-held-1-.exrc").is_some() && notes().await > 0)
        .await;
    assert_eq!(content(&sandbox, ".exrc"), None);
    assert_file(&sandbox, ".nvimrc", "approved");

    let (approval, _) = chat.asked("bash", bash("ls"), allow()).await;
    assert_eq!(approval["title"], "keep .exrc, which a command has made");
    assert_file(&sandbox, ".exrc", "payload\n");
}
