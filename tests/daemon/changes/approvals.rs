use std::os::unix::fs::symlink;

use reqwest::Method;
use serde_json::json;

use super::{Chat, allow, assert_file, content, deny, edit, last_request};
use crate::support::provider::Turn;
use crate::support::{Events, Output, Sandbox, Terminal, assert_has, assert_lacks};

#[tokio::test]
async fn a_request_shows_the_diff_waits_for_any_client_and_takes_the_first_answer() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.write("a.txt", "one\ntwo\n");
    let mut activity = Events::of(chat.api.request(Method::GET, "/v1/activity")).await;
    assert_eq!(activity.until("approvals.changed").await["items"], json!([]));
    let mut events = chat.begin(&[("edit", edit("a.txt", "two", "2"))]).await;
    let approval = events.until("approval.requested").await;
    assert_eq!(approval["diff"], "--- a/a.txt\n+++ b/a.txt\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n");
    assert_eq!(activity.until("approvals.changed").await["items"][0]["id"], approval["id"]);
    assert_has(sandbox.vantage(&["approvals"]).await.stdout, "+2\nedit a.txt (it changes a file)");
    assert_file(&sandbox, "a.txt", "one\ntwo\n");

    sandbox.provider.script([Turn::text("Done.")]);
    assert_eq!(sandbox.vantage(&["approvals", "allow"]).await.code, Some(0));
    chat.answer(&approval, deny()).await.problem("not_found");
    assert_eq!(events.finish().await.of_type("approval.answered")[0]["decision"], "allow");
    assert_file(&sandbox, "a.txt", "one\n2\n");
    assert_eq!(activity.until("changes.changed").await["files"][0]["path"], json!(sandbox.project.join("a.txt")));
}

#[tokio::test]
async fn a_reason_reaches_the_model_and_a_bare_denial_ends_the_run_unless_it_continues() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let write = json!({ "path": "a.txt", "content": "" });
    chat.asked("write", write.clone(), deny()).await;
    assert_has(last_request(&sandbox), "The user denied this call: Not now.");

    for (setting, status, results) in
        [("", "cancelled", ["denied", "cancelled"]), ("auto_continue = true\n", "completed", ["denied", "ok"])]
    {
        sandbox.configure(&format!("{setting}{}", content(&sandbox, "../state/config.toml").unwrap()));
        let mut events = chat.begin(&[("write", write.clone()), ("ls", json!({}))]).await;
        let approval = events.until("approval.requested").await;
        sandbox.provider.script((status == "completed").then(|| Turn::text("Fine.")));
        chat.answer(&approval, json!({ "decision": "deny" })).await;
        let outcome = events.finish().await;
        assert_eq!(outcome.status, status);
        assert_eq!(outcome.entries("tool").iter().map(|entry| &entry["status"]).collect::<Vec<_>>(), results);
    }
    assert_eq!(content(&sandbox, "a.txt"), None);
}

#[tokio::test]
async fn a_cancel_withdraws_the_request() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let mut events = chat.begin(&[("write", json!({ "path": "a.txt", "content": "x" }))]).await;
    let approval = events.until("approval.requested").await;
    chat.post("cancel", json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    assert_eq!(chat.api.get("/v1/approvals").await.json["items"], json!([]));
    chat.answer(&approval, allow()).await.problem("not_found");
    assert_eq!(content(&sandbox, "a.txt"), None);
}

#[tokio::test]
async fn what_the_user_writes_while_deciding_is_not_lost() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    for (call, expected) in [
        (("edit", edit("a.txt", "one", "1")), "1\nmine\n"),
        (("write", json!({ "path": "b.txt", "content": "1\n" })), "one\nmine\n"),
    ] {
        let path = call.1["path"].as_str().unwrap().to_owned();
        sandbox.write(&path, "one\n");
        chat.call("read", json!({ "path": path })).await;
        let mut events = chat.begin(&[call]).await;
        let approval = events.until("approval.requested").await;
        sandbox.write(&path, "one\nmine\n");
        sandbox.provider.script([Turn::text("Done.")]);
        chat.answer(&approval, allow()).await;
        events.finish().await;
        assert_file(&sandbox, &path, expected);
    }
}

#[tokio::test]
async fn even_auto_asks_about_secrets_git_settings_and_the_outside() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.write.arguments]\npath = ['.*']");
    let chat = Chat::new(&sandbox, "auto").await;
    let outside = sandbox.write("../home/notes.txt", "private\n").canonicalize().unwrap();
    symlink(&outside, sandbox.project.join("link.txt")).unwrap();
    symlink("../home/new.txt", sandbox.project.join("dangling.txt")).unwrap();
    for (path, reason) in [
        (".env.local", ".env.local may hold secrets".into()),
        (".git/hooks/pre-commit", ".git/hooks/pre-commit is protected".into()),
        (".Vantage/config.json", ".Vantage/config.json is protected".into()),
        ("link.txt", format!("{} is outside the workspace", outside.display())),
        ("dangling.txt", format!("{}/new.txt is outside the workspace", sandbox.home.display())),
    ] {
        let (approval, _) = chat.asked("write", json!({ "path": path, "content": "x" }), deny()).await;
        assert_eq!(approval["reason"], reason);
    }
    let (approval, told) = chat.asked("read", json!({ "path": "link.txt" }), allow()).await;
    assert_eq!((&approval["title"], &*told), (&json!(format!("read {}", outside.display())), "1\tprivate\n"));
}

#[tokio::test]
async fn a_failed_match_gives_no_secret_away() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "auto").await;
    sandbox.write(".env", "TOKEN=hunter2\n");
    assert_has(chat.asked("edit", edit(".env", "TOKEN=guess", "x"), allow()).await.1, "exactly once");
    assert_lacks(last_request(&sandbox), "hunter2");
}

#[tokio::test]
async fn always_saves_the_rule_that_it_shows_and_no_wider_one() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let write = |path, content| json!({ "path": path, "content": content });
    let (approval, _) = chat.asked("write", write("[a].txt", "1"), json!({ "decision": "always" })).await;
    let rule = r#"permission.allow.write.arguments = {"path":["^\\[a\\]\\.txt$"]}"#;
    assert_eq!(approval["rule"], rule);
    assert_has(sandbox.vantage(&["trust"]).await.stdout, rule);

    sandbox.vantage(&["stop"]).await;
    let chat = Chat::new(&sandbox, "ask").await;
    chat.call("read", json!({ "path": "[a].txt" })).await;
    assert_eq!(chat.call("write", write("[a].txt", "2")).await, "Changed [a].txt.");
    for other in ["a.txt", "sub/[a].txt", "[a].txt.sh"] {
        chat.asked("write", write(other, "1"), deny()).await;
    }
    sandbox.vantage(&["trust", "--revoke"]).await;
    chat.asked("write", write("[a].txt", "3"), deny()).await;
}

#[tokio::test]
async fn ask_declines_with_no_terminal_and_asks_on_one() {
    let sandbox = Sandbox::new().await;
    let write = || Turn::call("write", json!({ "path": "a.txt", "content": "\x1b[2Jnew\n" }));
    sandbox.provider.script([write(), Turn::text("I could not.")]);
    let output = sandbox.vantage(&["ask", "Write"]).await;
    assert_eq!((output.code, &*output.stdout, content(&sandbox, "a.txt")), (Some(0), "I could not.\n", None));
    assert_has(output.stderr, "Declined `write a.txt`");

    sandbox.provider.script([write(), Turn::text("Written.")]);
    let (mut terminal, child) = Terminal::run(&sandbox, &["ask", "Write"]);
    assert_has(terminal.until("Allow?").await, "+␛[2Jnew");
    terminal.send("y\n").await;
    terminal.until("Written.").await;
    assert_eq!(Output::wait(child).await.code, Some(0));

    sandbox.provider.script([Turn::call("edit", edit("a.txt", "new", "newer")), Turn::text("Done.")]);
    sandbox.vantage(&["ask", "--approval", "edits", "Edit"]).await;
    assert_file(&sandbox, "a.txt", "\x1b[2Jnewer\n");
}
