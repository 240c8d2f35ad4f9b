//! What a confined command can change.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{NOTE, project, run, run_with_env};
use crate::daemon::changes::chat::*;
use crate::support::{Output, assert_has, assert_lacks, until};

#[tokio::test]
async fn it_writes_only_to_the_workspace_and_its_own_folders() {
    let files =
        [("../home/cache/old", ""), (".husky/pre-commit", ""), ("hooks/pre-push", ""), ("app/.vscode/tasks.json", "")];
    let sandbox = project("[shell]\nwritable = ['~/cache']", &files).await;
    sandbox.write(".vantage/config.json", "{}");
    sandbox.git(&["config", "core.hooksPath", "hooks"]).await;
    sandbox.git(&["init", "-q", "nested"]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_eq!(
        run(&chat, "echo a > made; echo b > /tmp/kept; echo c > ~/cache/new; cd nested").await,
        "No output.\n[Created: made]"
    );
    assert_eq!(run(&chat, "cat ../made /tmp/kept ~/cache/new; cd ..").await, "a\nb\nc\n");
    assert_file(&sandbox, "../home/cache/new", "c\n");

    let targets = [
        ".git/hooks/pre-push",
        ".git/config",
        "nested/.git/config",
        ".husky/pre-commit",
        "hooks/pre-push",
        "app/.vscode/tasks.json",
        ".vantage/config.json",
        "../home/file",
        "../state/config.toml",
    ];
    let before = targets.map(|path| content(&sandbox, path));
    run(&chat, &format!("for f in {}; do mkdir -p $(dirname $f); echo x >> $f; done", targets.join(" "))).await;
    let moves = "mv .git gone || mv nested gone || mv app gone || mv .vantage gone || touch /usr/x || touch /x";
    assert_has(run(&chat, moves).await, "exit code 1");
    assert_eq!(targets.map(|path| content(&sandbox, path)), before);
    assert_has(run(&chat, "echo x >> ~/.bashrc").await, "It does not see these real paths");
}

#[tokio::test]
async fn removing_everything_loses_nothing() {
    let files = [
        (".gitignore", "*.db\ndata/\n.venv\nnode_modules/\nbin/\nout/\n"),
        ("bin/deploy", "#!/bin/sh"),
        ("out/results.csv", "rows"),
        ("src/main.c", "committed"),
        ("var/local/dev.db", "rows"),
        ("data/deep/table.csv", "rows"),
        ("node_modules/left/index.js", "code"),
        ("config/.env", "KEY=1"),
        (".env.example", "KEY="),
        ("nested/file", "only here"),
        ("../home/shared", "outside"),
    ];
    let sandbox = project("", &files).await;
    sandbox.git(&["add", "src"]).await;
    sandbox.git(&["commit", "-qm", "First"]).await;
    sandbox.git(&["init", "-q", "nested"]).await;
    fs::File::create(sandbox.project.join("large.bin")).unwrap().set_len(17 << 20).unwrap();
    fs::hard_link(sandbox.home.join("shared"), sandbox.project.join("linked")).unwrap();
    symlink(&sandbox.home, sandbox.project.join(".venv")).unwrap();
    let chat = Chat::new(&sandbox, "auto").await;
    let told = run(&chat, "echo x > linked; echo x > .venv/shared; mv var data config /tmp; rm -rf ./* .[a-z]*").await;
    assert_has(&told, NOTE);
    assert_lacks(&told, "no way to undo");
    assert_eq!(content(&sandbox, "src/main.c"), None);
    chat.undo().await;
    files.iter().for_each(|(path, text)| assert_file(&sandbox, path, text));
    assert_eq!(sandbox.project.join("large.bin").metadata().unwrap().len(), 17 << 20);
    assert_eq!(sandbox.project.join(".venv").read_link().unwrap(), sandbox.home);
    assert!(sandbox.project.join("nested/.git/HEAD").exists());
}

#[tokio::test]
async fn no_rename_and_no_change_to_gitignore_frees_a_protected_file() {
    let files =
        [(".gitignore", "*.db\ntarget/\n"), ("var/dev.db", "rows"), ("target/old", ""), ("build/notes", "mine")];
    let sandbox = project("", &files).await;
    let chat = Chat::new(&sandbox, "edits").await;
    assert_has(run(&chat, "mv var target/").await, "Device or resource busy");
    // A rename between folders that hold protected paths must still work.
    assert_lacks(run(&chat, "touch var/new && perl -e 'rename(\"var/new\", \"new\") or die $!'").await, "exit code");

    run(&chat, "echo build/ > .gitignore").await;
    assert_has(run(&chat, "rm -r build; rm var/dev.db").await, "Deleted: var/dev.db");
    chat.undo().await;
    assert_file(&sandbox, "var/dev.db", "rows");
    assert_file(&sandbox, "build/notes", "mine");
}

#[tokio::test]
async fn build_output_and_a_commands_own_files_stay_writable() {
    let files = [
        (".gitignore", "*.o\n/app\ntarget/\nnode_modules/\n*.log\n/results\n/cache/*\n!.gitkeep\n*.js\nbin/\n"),
        ("bin/Debug/app.dll", ""),
        ("src/a.ts", ""),
        ("src/a.js", ""),
        ("target/debug/old", ""),
        (".pytest_cache/.gitignore", "*"),
        (".pytest_cache/v/old", ""),
        ("node_modules/left/index.js", ""),
        ("results/old", ""),
        ("cache/.gitkeep", ""),
    ];
    let sandbox = project("[shell]\nwritable = ['results']", &files).await;
    for number in 0..1000 {
        sandbox.write(format!("src/{number}.o"), "");
        sandbox.write(format!("cache/{number}"), "");
    }
    fs::copy("/bin/sh", sandbox.project.join("app")).unwrap();
    let chat = Chat::new(&sandbox, "edits").await;
    let build = "rm src/*.o src/a.js bin/Debug/* app target/debug/old .pytest_cache/v/old results/old && touch node_modules/.cache/x test.log";
    assert_eq!(run(&chat, build).await, "No output.");
    assert_eq!(run(&chat, "echo again > test.log").await, "No output.");
    assert_has(run(&chat, "rm cache/7").await, NOTE);

    // A file's time can be one tick of the kernel behind the clock, so the user's write is repeated until it shows.
    let is_protected = async || {
        sandbox.write("test.log", "mine");
        run(&chat, ": >> test.log").await.contains(NOTE)
    };
    until("the user's file to be protected", is_protected).await;
}

#[tokio::test]
async fn the_caches_in_the_home_folder_are_read_and_never_changed() {
    let caches = [".cargo/registry/src/a", ".cargo/bin/tool", "go/pkg/mod/a", ".npm/_cacache/index-v5/a", ".cache/a"];
    let sandbox = project("", &[]).await;
    caches.iter().for_each(|path| drop(sandbox.write(sandbox.home.join(path), "real\n")));
    let chat = Chat::new(&sandbox, "edits").await;
    let env = json!({ "PATH": std::env::var("PATH").unwrap(), "HOME": sandbox.home });
    let command =
        format!("cd; for f in {}; do cat $f; echo x > $f; rm -f $f; done 2>/dev/null; true", caches.join(" "));
    assert_eq!(run_with_env(&chat, &env, &command).await.matches("real\n").count(), 4);
    caches.iter().for_each(|path| assert_file(&sandbox, &format!("../home/{path}"), "real\n"));

    // Bubblewrap must not follow a link that a command has left on the way to a mount.
    let link = format!("cd; mv go old && ln -s /oldroot{} go", sandbox.project.display());
    assert_lacks(run_with_env(&chat, &env, &link).await, "exit code");
    assert_has(run_with_env(&chat, &env, "cat ~/go/pkg/mod/a").await, "real");
    assert!(!sandbox.project.join("pkg").exists());
}

#[tokio::test]
async fn a_link_in_the_workspace_opens_nothing_outside() {
    let settings = "[shell]\nwritable = ['out']";
    let sandbox =
        project(settings, &[(".gitignore", "node_modules\n"), ("../home/other/.cache/notes", "private")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    run(&chat, "for name in node_modules out .venv; do ln -s ~/other $name; done").await;
    // In a new conversation, the links no longer count as a command's own.
    let chat = Chat::new(&sandbox, "edits").await;
    let told =
        run(&chat, "for name in node_modules out .venv; do cat $name/.cache/notes; rm -f $name/.cache/notes; done")
            .await;
    assert_lacks(told, "private");
    assert_file(&sandbox, "../home/other/.cache/notes", "private");
    assert_eq!(sandbox.home.join("other").read_dir().unwrap().count(), 1);
}

#[tokio::test]
async fn git_works_in_a_linked_worktree() {
    let sandbox = project("", &[(".env.example", "KEY="), ("tests/server.key", "made up")]).await;
    commit_all(&sandbox).await;
    sandbox.git(&["worktree", "add", "-q", "../home/linked"]).await;
    let mut chat = Chat::new(&sandbox, "edits").await;
    chat.id = chat.api.session_with(json!({ "workspace": sandbox.home.join("linked"), "approval": "edits" })).await;
    assert_eq!(run(&chat, "touch new; git status --short; git diff").await, "?? new\n\n[Created: new]");
}

#[tokio::test]
async fn the_model_is_told_that_git_cannot_stash_even_if_the_line_succeeds() {
    let sandbox = project("", &[("a.txt", "one")]).await;
    commit_all(&sandbox).await;
    sandbox.write("a.txt", "two");
    let chat = Chat::new(&sandbox, "edits").await;
    assert_has(run(&chat, "git stash -q; cat a.txt").await, "Git cannot change the repository here");
    assert_lacks(run(&chat, "git stash list; git config user.name; touch new").await, NOTE);
}

#[tokio::test]
async fn an_ignored_file_that_is_newer_than_a_job_goes_to_the_trash_if_the_job_destroys_it() {
    let sandbox = project("", &[(".gitignore", "*.db\ndata/\n")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let command =
        "until test -e go; do sleep 0.02; done; rm -r late.db data; echo other > lost.db; echo more >> kept.db";
    assert_has(chat.call("bash", json!({ "command": command, "background": true })).await, "Started as job 1");
    for path in ["late.db", "data/deep/table.csv", "kept.db", "lost.db"] {
        sandbox.write(path, "rows\n");
    }
    let in_trash = async || {
        let mut list = sandbox.command("sh");
        Output::of(list.args(["-c", "grep -rl rows trash | sed 's|.*/||' | sort"]).current_dir(&sandbox.state))
            .await
            .stdout
    };
    until("the copies to be made", async || in_trash().await == "kept.db\nlate.db\nlost.db\ntable.csv\n").await;
    sandbox.write("go", "");
    until("the job to end", async || in_trash().await == "late.db\nlost.db.1\ntable.csv\n").await;
    run(&chat, "ls").await;
    assert_has(last_request(&sandbox), "late.db was removed while a job ran");
}
