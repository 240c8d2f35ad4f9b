//! The answers and rules that spare later questions. There is no sandbox here, as on macOS.

use serde_json::{Value, json};

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

fn always() -> Value {
    json!({ "decision": "always" })
}

async fn with_history() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("src/notes.txt", "mine\n");
    sandbox.write("../home/private.txt", "outside\n");
    commit_all(&sandbox).await;
    sandbox
}

#[tokio::test]
async fn always_saves_a_prefix_that_covers_no_option_that_writes_or_runs() {
    let sandbox = with_history().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let (approval, _) = chat.asked("bash", bash("git log -3 2>&1 | tail -3"), always()).await;
    assert_eq!([&approval["always_allows"], &approval["rule"]], ["`git log …`"; 2]);
    assert_eq!(chat.call("bash", bash("git log --format=%s -- src")).await, "Commit\n");
    for command in
        ["git log --output=src/notes.txt", "git log --ext-diff -p", "git -c a.b=c log", "git logs", "git log $A"]
    {
        chat.asked("bash", bash(command), deny()).await;
    }
    assert_eq!(
        chat.api.get(&format!("/v1/trust?workspace={}", sandbox.project.display())).await.json["saved_rules"][0],
        "`git log …`"
    );

    let (approval, _) = chat.asked("bash", bash("git log -1 && sh -c 'echo a.b'"), always()).await;
    assert_eq!(approval["always_allows"], "`sh -c 'echo a.b'`");
    assert_eq!(chat.call("bash", bash("sh -c 'echo a.b'")).await, "a.b\n");
    for wider in ["sh -c 'echo aXb'", "sh -c 'echo a.b' x", "sh -c 'echo a.b' > file"] {
        chat.asked("bash", bash(wider), deny()).await;
    }
    assert!(chat.asked("bash", bash("echo x > file"), always()).await.0["rule"].is_null());
    chat.asked("bash", bash("echo x > file"), deny()).await;
}

#[tokio::test]
async fn cd_and_filters_do_not_make_an_allowed_command_ask() {
    let sandbox = with_history().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^ls\\b']");
    std::os::unix::fs::symlink(&sandbox.home, sandbox.project.join("out")).unwrap();
    sandbox.write("bare/HEAD", "ref: refs/heads/main\n");
    let chat = Chat::new(&sandbox, "ask").await;
    for command in [
        "cd .. && ls",
        "cd out && ls",
        "cd bare && ls",
        "cd; ls",
        "cd $HOME; ls",
        "ls | tail a",
        "ls | sort -o a",
        "tail -3",
    ] {
        chat.asked("bash", bash(command), deny()).await;
    }
    assert_eq!(chat.call("bash", bash("cd src && ls && cd ..")).await, "notes.txt\n");
    assert_eq!(chat.call("bash", bash("cd src && ls 2>&1 | grep -v x.y | sort -u | tail -3")).await, "notes.txt\n");
}

#[tokio::test]
async fn a_rule_for_reading_git_covers_no_writing_and_no_outside_file() {
    let sandbox = with_history().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^git (status|diff|log)\\b']");
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(chat.call("bash", bash("git diff --stat HEAD -- src")).await, "No output.");
    for command in [
        "git diff --output=src/notes.txt",
        "git log -p --output src/notes.txt",
        "git diff \"--out\"put=src/notes.txt",
        "git diff --no-index src/notes.txt ../home/private.txt",
        "git diff src/notes.txt ../home/private.txt",
        "git diff ~/private.txt /dev/null",
    ] {
        chat.asked("bash", bash(command), deny()).await;
    }
    assert_file(&sandbox, "src/notes.txt", "mine\n");
}

#[tokio::test]
async fn an_allowed_command_asks_if_it_could_read_an_excluded_file() {
    let sandbox = with_history().await;
    let rules = "[[privacy]]\nexclude = ['*.sql']\n[permission.allow.bash.arguments]\ncommand = ['^(grep|git) ']\n";
    sandbox.configure_more(rules);
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(chat.call("bash", bash("grep -rh mine src")).await, "mine\n");
    sandbox.write("src/dump.sql", "rows\n");
    let (approval, _) = chat.asked("bash", bash("grep -rh rows src"), deny()).await;
    assert_has(approval["reason"].as_str().unwrap(), "a file in the workspace that your settings keep from the model");
    assert_eq!(chat.call("bash", bash("git log --format=%s")).await, "Commit\n");

    sandbox.configure_more(&format!("{rules}unconfined = ['true']"));
    assert_eq!(chat.call("bash", bash("grep -rh mine src")).await, "mine\n");
}

#[tokio::test]
async fn one_answer_allows_edits_for_the_conversation() {
    let sandbox = with_history().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let write = |path: &str| json!({ "path": path, "content": "new" });
    // The answer counts only where it is offered.
    let (approval, _) = chat.asked("write", write(".exrc"), json!({ "decision": "conversation" })).await;
    assert!(approval["conversation_allows"].is_null());

    sandbox.provider.script([Turn::call("write", write("a")), Turn::call("write", write("b")), Turn::text("Done.")]);
    let mut events = chat.api.run(&chat.id, json!({ "prompt": "Go", "approval": "ask" })).await;
    let approval = events.until("approval.requested").await;
    assert_eq!([&approval["conversation_allows"], &approval["always_allows"]], ["edits", "`write` on a"]);
    assert_has(sandbox.vantage(&["approvals"]).await.stdout, "conversation: allow edits for this conversation");
    assert_eq!(sandbox.vantage(&["approvals", "conversation"]).await.code, Some(0));
    assert_eq!(events.finish().await.status, "completed");
    assert_file(&sandbox, "b", "new");
    chat.call("write", write("c")).await;
    chat.asked("bash", bash("ls"), deny()).await;
    Chat::new(&sandbox, "ask").await.asked("write", write("d"), deny()).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn without_bubblewrap_commands_ask_and_the_first_question_says_what_to_install() {
    let sandbox = Sandbox::confining().await;
    // A project's own bubblewrap is never run.
    let planted = sandbox.write("bin/bwrap", "#!/bin/sh\n");
    std::fs::set_permissions(&planted, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let env = json!({ "PATH": planted.parent() });
    let chat = Chat::new(&sandbox, "auto").await;
    let mut hints = Vec::new();
    for _ in 0..2 {
        sandbox.provider.script([Turn::call("bash", bash("ls")), Turn::text("Done.")]);
        let mut events = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await;
        let approval = events.until("approval.requested").await;
        chat.answer(&approval, deny()).await;
        events.finish().await;
        hints.push(approval["hint"].clone());
    }
    assert_has(hints[0].as_str().unwrap(), "Install the package `bubblewrap`");
    assert!(hints[1].is_null());
    let checked = chat.api.post("/v1/check", json!({ "env": env, "workspace": sandbox.project })).await;
    assert_has(checked.json["sandbox_obstacle"].as_str().unwrap(), "not on PATH");
}
