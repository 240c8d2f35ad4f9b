//! These need bubblewrap, which `make test` installs.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::bash;
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn confined(more: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("[shell]\nsandbox = true\n{more}"));
    sandbox
}

#[tokio::test]
async fn it_needs_no_approval_and_writes_only_to_the_workspace_and_its_own_tmp() {
    let sandbox = confined("writable = ['~/cache']").await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.write("../home/cache/old", "");
    sandbox.write(".husky/pre-commit", "");
    sandbox.git(&["config", "core.hooksPath", ".husky/_"]).await;
    sandbox.git(&["init", "-q", "nested"]).await;
    assert_eq!(
        chat.call("bash", bash("echo a > made; echo b > /tmp/kept; echo c > ~/cache/new; cd nested")).await,
        "No output.\n[Created: made]"
    );
    assert_eq!(chat.call("bash", bash("cat ../made /tmp/kept ~/cache/new; cd ..")).await, "a\nb\nc\n");
    assert_file(&sandbox, "../home/cache/new", "c\n");

    let targets = [
        ".git/hooks/pre-push",
        ".git/config",
        "nested/.git/config",
        ".husky/pre-commit",
        ".vantage/config.json",
        "../home/file",
        "../state/config.toml",
    ];
    let before = targets.map(|path| content(&sandbox, path));
    for path in targets {
        chat.call("bash", bash(&format!("mkdir -p \"$(dirname {path})\"; echo x >> {path}"))).await;
    }
    assert_has(
        chat.call("bash", bash("mv .git gone || mv .vantage gone || touch /usr/x || touch /x")).await,
        "exit code 1",
    );
    assert_eq!(targets.map(|path| content(&sandbox, path)), before);
}

#[tokio::test]
async fn it_sees_no_secret_no_socket_and_no_network() {
    let sandbox = confined("[[privacy]]\nexclude = ['*.sql']").await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.write(".gitignore", ".env\nlocal/\n");
    for path in [
        ".env",
        "local/deep/tls.key",
        "src/a/b/c/d/.env",
        "dump.sql",
        "../home/.ssh/id_rsa",
        "../home/other/notes.txt",
        "../home/.cargo/credentials.toml",
    ] {
        sandbox.write(path, "hunter2");
    }
    sandbox.write("../home/.cargo/bin/visible", "toolchain");
    let _editor = UnixListener::bind(sandbox.project.join("nvim.sock")).unwrap();
    let path = format!("{}/.cargo/bin:{}", sandbox.home.display(), std::env::var("PATH").unwrap());
    let env =
        json!({ "PATH": path, "HOME": sandbox.home, "GITHUB_TOKEN": "hunter2", "DATABASE_URL": "pg://me:hunter2@db" });
    let port = sandbox.provider.url().rsplit(':').next().unwrap().to_owned();
    let look = format!(
        "cat ~/.cargo/bin/visible; env; grep -rs hunter ..; find .. -type s; (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null && echo CONNECTED"
    );
    sandbox.provider.script([Turn::call("bash", bash(&look)), Turn::text("Done.")]);
    let outcome = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.finish().await;
    let told = outcome.entries("tool")[0]["text"].as_str().unwrap();
    assert_has(told, "toolchain");
    for hidden in ["hunter2", "daemon.sock", "CONNECTED"] {
        assert_lacks(told, hidden);
    }
    assert_has(chat.call("bash", bash("test -S nvim.sock")).await, "exit code 1");

    sandbox.configure_more("[shell]\nsandbox = true\nnetwork = true");
    assert_eq!(chat.call("bash", bash(&format!(": </dev/tcp/127.0.0.1/{port}"))).await, "No output.");
}

#[tokio::test]
async fn leaving_it_asks_and_takes_none_of_its_exports_along() {
    let sandbox = confined("[permission.deny.bash.arguments]\ncommand = ['^rm']").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(chat.call("bash", bash("rm x")).await, "permission.deny.bash");
    chat.call("bash", bash("export PLANTED=1")).await;
    assert_eq!(chat.call("bash", bash("echo $PLANTED")).await, "1\n");
    let (approval, told) =
        chat.asked("bash", json!({ "command": "echo $PLANTED.", "unconfined": true }), allow()).await;
    assert_eq!((&approval["title"], &*told), (&json!("$ echo $PLANTED. (outside the sandbox)"), ".\n"));
}

#[tokio::test]
async fn without_bubblewrap_commands_ask_and_the_check_says_why() {
    let sandbox = confined("").await;
    let (chat, env) = (Chat::new(&sandbox, "auto").await, json!({ "PATH": "/nowhere" }));
    sandbox.provider.script([Turn::call("bash", bash("echo"))]);
    chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.until("approval.requested").await;
    assert_has(
        chat.api.post("/v1/check", json!({ "env": env })).await.json["sandbox_obstacle"].as_str().unwrap(),
        "not on PATH",
    );
}

#[tokio::test]
async fn git_works_in_a_linked_worktree() {
    let sandbox = confined("").await;
    sandbox.write(".env.example", "KEY=");
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "First"]).await;
    sandbox.git(&["worktree", "add", "-q", "../home/linked"]).await;
    let mut chat = Chat::new(&sandbox, "ask").await;
    chat.id = chat.api.session_with(json!({ "workspace": sandbox.home.join("linked") })).await;
    assert_eq!(chat.call("bash", bash("touch new; git status --short; git diff")).await, "?? new\n\n[Created: new]");
}
