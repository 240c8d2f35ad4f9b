//! What a confined command can read and reach.

use std::net::TcpListener;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::{NOTE, bash, project, run, run_with_env, unconfined};
use crate::daemon::changes::chat::*;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn it_sees_no_secret_and_no_socket() {
    let sandbox = project("[[privacy]]\nexclude = ['*.sql']", &[(".gitignore", ".env\nlocal/\n")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    for path in [
        ".env",
        "local/deep/tls.key",
        "local/a/b/c/d/dump.sql",
        "src/a/b/c/d/.env",
        "dump.sql",
        "../home/.ssh/id_rsa",
        "../home/other/notes.txt",
        "../home/.cargo/credentials.toml",
        "../home/.docker/config.json",
    ] {
        sandbox.write(path, "hunter2");
    }
    sandbox.write("../home/.cargo/bin/visible", "toolchain");
    sandbox.write("../home/.docker/bin/visible", "");
    let _editor = UnixListener::bind(sandbox.project.join("nvim.sock")).unwrap();
    let path = format!("{0}/.cargo/bin:{0}/.docker/bin:{1}", sandbox.home.display(), std::env::var("PATH").unwrap());
    let env =
        json!({ "PATH": path, "HOME": sandbox.home, "GITHUB_TOKEN": "hunter2", "DATABASE_URL": "pg://me:hunter2@db" });
    // The first line only looks, and the second may write. Both count, so that no filter on text can pass the test.
    for start in ["", "touch a;"] {
        let look = format!(
            "{start} cat ~/.cargo/bin/visible; (env; grep -rs ter2 ..; find .. -type s) | grep -cE 'ter2|daemon.sock'"
        );
        assert_has(run_with_env(&chat, &env, &look).await, "toolchain0\n");
    }
    assert_has(run(&chat, "test -S nvim.sock").await, "exit code 1");
    // A copy that is silently empty would pass for a backup.
    assert_has_all(run(&chat, "cp .env saved").await, &["Permission denied", "look empty or cannot be read: .env"]);
    assert_eq!(content(&sandbox, "saved"), None);
    assert_has(run_with_env(&chat, &env, "test -n \"$GITHUB_TOKEN\"").await, "these variables: GITHUB_TOKEN");
}

#[tokio::test]
async fn it_has_no_network_unless_the_user_says_so() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let connect = format!(": </dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    let sandbox = project("", &[]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_has(run(&chat, &connect).await, "It has no network");
    assert_has(run(&chat, &format!("curl -s {} | cat", listener.local_addr().unwrap())).await, "It has no network");
    assert_lacks(run(&chat, "sh -c 'exit 3'").await, NOTE);

    sandbox.configure_more("[shell]\nnetwork = true");
    // A command that runs unasked in every mode never has the network.
    assert_has(run(&chat, &connect.replace(':', "true")).await, "exit code 1");
    assert!(listener.accept().is_err());
    assert_eq!(run(&chat, &connect).await, "No output.");
    assert!(listener.accept().is_ok());
}

#[tokio::test]
async fn an_excluded_file_in_the_history_is_kept_from_a_command_or_the_command_asks() {
    let settings = "[[privacy]]\nexclude = ['customers/']\n[permission.allow.bash.arguments]\ncommand = ['^git ']";
    let sandbox = project(settings, &[("a.txt", "one\n"), ("peek.sh", "git log -p")]).await;
    commit_all(&sandbox).await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(run(&chat, "git log -p").await, "+one");

    sandbox.write("customers/list.txt", "Ada Lovelace\n");
    commit_all(&sandbox).await;
    assert_eq!(run(&chat, "git status --short; git log --format=%s").await, "Commit\nCommit\n");
    assert_has(run(&chat, "mv customers other; cat */*").await, "exit code 1");
    sandbox.git(&["rm", "-rq", "customers"]).await;
    commit_all(&sandbox).await;
    for call in [bash("git log -p"), bash("git show HEAD~:customers/list.txt | rev"), unconfined("sh peek.sh")] {
        let (approval, _) = chat.asked("bash", call, deny()).await;
        assert_has(approval["reason"].as_str().unwrap(), "a file in git's history");
        assert!(approval["rule"].is_null());
    }
    assert_has(run(&chat, "sh peek.sh").await, "history is hidden");
    assert_has(chat.asked("bash", bash("git show HEAD:a.txt"), allow()).await.1, "one");
    assert_lacks(last_request(&sandbox), "Lovelace");
}

#[tokio::test]
async fn a_committed_secret_file_serves_tests_until_the_user_changes_it() {
    let sandbox = project("", &[("tests/server.key", "sample"), ("count.sh", "wc -c < tests/server.key")]).await;
    commit_all(&sandbox).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_eq!(run(&chat, "sh count.sh").await, "6\n");
    assert_has(run(&chat, "wc -c < tests/server.key").await, "Permission denied");
    sandbox.write("tests/server.key", "the real key");
    assert_eq!(run(&chat, "sh count.sh").await, "0\n");
}

#[tokio::test]
async fn a_secret_file_that_a_command_makes_is_named_and_stays_usable() {
    let sandbox = project("", &[(".env.example", "A=1\n")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_has(run(&chat, "cp .env.example .env").await, "with no way to undo it: .env (it is a secret file)");
    assert_has(run(&chat, "echo B=2 >> .env; wc -l < .env").await, "2\n");
    assert_has(chat.undo().await["not_reverted"].to_string(), "there is no copy of .env");
    assert_has(run(&Chat::new(&sandbox, "edits").await, "rm .env").await, "exit code 1");
}
