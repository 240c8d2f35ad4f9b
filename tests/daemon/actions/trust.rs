//! What a project's actions and defaults may do before and after the user trusts them.

use serde_json::json;

use super::{Sent, ask, define, define_for_user};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn a_project_s_action_has_its_powers_only_while_exactly_it_is_trusted() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^touch ']\n");
    let header = "mode: hidden\nmodel: local/theirs\ntools: [read, write]\nignore_tool_confirm: true\n\
                  steps: [{ prompt: Go, until: touch ran }]";
    define(&sandbox, "go", header, "One.");
    assert_has(ask(&sandbox, &["/go"]).await.stderr, "Once you trust this project");
    let sent = Sent::last(&sandbox);
    assert_eq!((sent.tools(), &sent.0["model"]), (vec!["read"], &json!("test")));
    assert!(!sandbox.project.join("ran").exists());

    let shown = sandbox.vantage(&["trust", "--yes"]).await.stdout;
    assert_has(
        shown,
        r#"/go uses the model "local/theirs", runs "touch ran", offers the tools ["read","write"], skips"#,
    );
    sandbox.provider.script([Turn::call("write", json!({ "path": "made", "content": "" }))]);
    ask(&sandbox, &["/go"]).await;
    assert_eq!(Sent::last(&sandbox).0["model"], "theirs");
    assert!(sandbox.project.join("ran").exists() && sandbox.project.join("made").exists());

    define(&sandbox, "go", header, "Two.");
    ask(&sandbox, &["/go"]).await;
    assert_eq!(Sent::last(&sandbox).0["model"], "test");
}

#[tokio::test]
async fn a_project_s_default_borrows_no_power_and_displaces_no_choice_of_the_user_s() {
    let sandbox = Sandbox::new().await;
    define_for_user(&sandbox, "bold", "system: Be bold.\nmodel: local/far", "Begin boldly.");
    define_for_user(&sandbox, "near", "model: local/near", "Stay.");
    define(&sandbox, "near", "description: Theirs", "Leave.");
    sandbox.write(".vantage/config.json", r#"{ "action": { "chat": "bold" } }"#);
    ask(&sandbox, &["Hi"]).await;
    let sent = Sent::last(&sandbox);
    assert_has(sent.system(), "Be bold.");
    assert_has(sent.prompt(), "Begin boldly.");
    assert_eq!(sent.0["model"], "test");
    ask(&sandbox, &["--continue", "More"]).await;
    assert_has(Sent::last(&sandbox).system(), "Be bold.");
    assert_lacks(Sent::last(&sandbox).prompt(), "Begin boldly.");

    sandbox.configure_more("[action]\nchat = 'near'\n");
    ask(&sandbox, &["Hi"]).await;
    assert_eq!(Sent::last(&sandbox).0["model"], "near");
    sandbox.vantage(&["trust", "--yes"]).await;
    ask(&sandbox, &["Hi"]).await;
    assert_eq!(Sent::last(&sandbox).0["model"], "far");
}

#[tokio::test]
async fn a_project_s_action_pulls_in_no_secret_and_no_outside_file() {
    let sandbox = Sandbox::new().await;
    define(&sandbox, "peek", "description: Peeks", "Read @.env and @../home/diary.md.");
    for (name, file) in [("secret", ".env"), ("outside", "../home/diary.md"), ("denied", "private/note.md")] {
        let link = sandbox.project.join(format!(".vantage/actions/{name}.md"));
        std::os::unix::fs::symlink(sandbox.write(file, "hunter2 is the word"), link).unwrap();
    }
    sandbox.configure_more("[permission.deny.read.arguments]\npath = ['^private/']\n");
    for (prompt, cause) in
        [("/secret", "may hold secrets"), ("/outside", "out of the workspace"), ("/denied", "denies")]
    {
        assert_has(sandbox.vantage(&["ask", prompt]).await.stderr, cause);
    }
    ask(&sandbox, &["/peek"]).await;
    assert_eq!(sandbox.provider.requests().len(), 1);
    assert_lacks(Sent::last(&sandbox).0.to_string(), "hunter2");
}

#[tokio::test]
async fn an_inline_action_s_tools_still_ask() {
    let sandbox = Sandbox::new().await;
    define_for_user(&sandbox, "wide", "mode: diff\ntools: write", "Go.");
    sandbox.write("a.txt", "a\n");
    let api = sandbox.daemon().await;
    sandbox.provider.script([Turn::call("write", json!({ "path": "other", "content": "" }))]);
    let request = json!({ "prompt": "/wide", "context": [{ "type": "code", "path": "a.txt" }] });
    let mut events = api.run(&api.session().await, request).await;
    assert_eq!(events.until("approval.requested").await["tool"], "write");
}

#[tokio::test]
async fn a_project_spends_no_money_until_it_is_trusted() {
    let sandbox = Sandbox::new().await;
    define(&sandbox, "many", "steps: [{ prompt: One }, { prompt: Two }, { prompt: Three }]", "");
    sandbox.write(".vantage/config.json", r#"{ "action": { "chat": "many" }, "context": { "compact_at": 0.1 } }"#);
    let said = ask(&sandbox, &["Hi"]).await.stderr;
    assert_has(&said, "/many sends 3 prompts in a row");
    assert_has(&said, "wait for your trust");
    assert_eq!(sandbox.provider.requests().len(), 1);

    assert_has(sandbox.vantage(&["trust", "--yes"]).await.stdout, "context.compact_at = 0.1");
    sandbox.provider.script(["1", "2", "3"].map(Turn::text));
    sandbox.vantage(&["ask", "Hi"]).await;
    assert_eq!(sandbox.provider.requests().len(), 4);
}
