//! No clean-up, crash or deletion loses work.

use reqwest::Method;

use super::*;
use crate::support::provider::Turn;
use crate::support::{Reply, assert_has, assert_has_all, until};

#[tokio::test]
async fn three_agents_and_the_user_work_at_once_through_a_crash_and_every_byte_is_accounted_for() {
    let sandbox = project(&[("shared.txt", LINES), ("user.txt", "start\n")]).await;
    shell(&sandbox, "echo stashed >> user.txt; git stash -q; echo staged >> user.txt; git add .; echo x > draft").await;
    let users_repository = repository(&sandbox);
    let start = files(&sandbox.project);
    let scripts = [
        r"sed -i s/one/ONE/ shared.txt; printf '\0first' > first.bin",
        "sed -i s/five/FIVE/ shared.txt; mv draft second.txt",
        "sed -i s/one/third/ shared.txt; rm user.txt; echo third > third.txt",
    ];
    let mut agents = Vec::new();
    let mut unfinished = Vec::new();
    for script in scripts {
        let (chat, path) = in_worktree(&sandbox).await;
        let (endless, feed) = Turn::live();
        sandbox.provider.script([Turn::call("bash", chat.script(script)), endless]);
        let mut run = chat.api.run(&chat.id, json!({ "prompt": "Work" })).await;
        feed.send("Working");
        run.until_text("Working").await;
        unfinished.push((run, feed));
        agents.push((chat, path));
    }
    assert_eq!(files(&sandbox.project), start);
    let users_work = "sed -i s/three/THREE/ shared.txt; echo later >> user.txt";
    shell(&sandbox, users_work).await;
    assert_has(agents[0].0.post("apply", json!({})).await.problem("busy"), "under way");
    let third = files(&agents[2].1);
    let after_user = files(&sandbox.project);
    shell(&sandbox, &format!("cp -a . ~/expected; cd ~/expected; {}; {}", scripts[0], scripts[1])).await;

    sandbox.kill_daemon().await;
    let api = sandbox.daemon().await;
    let board = api.get("/v1/board").await.json["items"].take();
    assert_eq!(board.as_array().unwrap().iter().map(|row| &row["state"]).collect::<Vec<_>>(), ["failed"; 3]);
    for (chat, _) in &agents[..2] {
        act(chat, "apply", json!({ "remove": true })).await;
    }
    act(&agents[2].0, "discard", json!({})).await;
    assert_eq!(files(&sandbox.project), files(&sandbox.home.join("expected")));
    assert!(agents.iter().all(|(_, path)| !path.exists()) && repository(&sandbox) == users_repository);
    let authors: Vec<_> = agents[0].0.hunks("shared.txt").await.iter().map(|hunk| hunk["session"].clone()).collect();
    assert_eq!(authors, [&*agents[0].0.id, &*agents[1].0.id]);

    // Each step can still be taken back, although no worktree exists.
    agents[0].0.undo().await;
    agents[1].0.undo().await;
    assert_eq!(files(&sandbox.project), after_user);
    apply(&agents[1].0).await;
    apply(&agents[0].0).await;
    assert_eq!(files(&sandbox.project), files(&sandbox.home.join("expected")));
    act(&agents[2].0, "restore", json!({})).await;
    assert_eq!(files(&agents[2].1), third);
}

#[tokio::test]
async fn work_survives_a_discard_the_users_gc_and_a_deletion_by_hand() {
    let sandbox = project(&[("a.txt", LINES), (".gitignore", "*.log\nbuild/\n")]).await;
    let (chat, path) = in_worktree(&sandbox).await;
    let (idle, idle_path) = in_worktree(&sandbox).await;
    assert_has(chat.call("search_code", json!({ "query": "seven" })).await, "a.txt");
    chat.shell("sed -i s/one/ONE/ a.txt; git commit -qam Mine; echo kept > notes.log; ln -s a.txt link").await;
    let work = files(&path);
    shell_in(&sandbox, &path, r"mkdir build; printf '\0' > build/out.o; chmod a-w build").await;
    assert_has_all(sandbox.vantage(&["doctor"]).await.stdout, &[path.to_str().unwrap(), "MB and has 2 files to apply"]);
    assert_has(sandbox.vantage(&["sessions", "discard", &chat.id]).await.stderr, "sessions restore");
    assert_has(chat.post("runs", json!({ "prompt": "More" })).await.problem("workspace_not_found"), "was removed");
    assert_has(chat.post("undo", json!({})).await.problem("workspace_not_found"), "restore");

    shell(
        &sandbox,
        "sed -i s/seven/SEVEN/ a.txt; git commit -qa --amend -m Rewritten; git worktree prune
        git reflog expire --expire=now --all; git gc -q --prune=now",
    )
    .await;
    assert_eq!(shell_in(&sandbox, &idle_path, "git fsck; git log --format=%s").await, "Commit\n");
    assert_eq!(sandbox.vantage(&["sessions", "restore", &chat.id]).await.stdout.trim(), path.to_str().unwrap());
    assert_eq!(files(&path), work);
    assert_eq!(shell_in(&sandbox, &path, "git log --format=%s").await, "Mine\nCommit\n");

    fs::remove_dir_all(&path).unwrap();
    assert_has(sandbox.vantage(&["doctor"]).await.stdout, "was deleted by hand");
    assert_has(chat.post("apply", json!({})).await.problem("workspace_not_found"), "was deleted by hand");
    assert_has(sandbox.vantage(&["sessions", "restore", &chat.id]).await.stderr, "stashes could not be restored");
    // The watcher and the index must follow the new folder.
    assert_has(chat.shell("echo 'fn revived() {}' > new.rs").await, "new.rs");
    assert_has(chat.call("search_code", json!({ "query": "revived" })).await, "new.rs");
    apply(&chat).await;
    assert_file(&sandbox, "a.txt", &LINES.replace("seven", "SEVEN").replace("one", "ONE"));
    assert_eq!(apply(&idle).await["files"], json!([]));
}

#[tokio::test]
async fn only_worktrees_without_unsaved_work_are_erased_or_removed_with_age() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    let (working, working_path) = in_worktree(&sandbox).await;
    let (stashed, stashed_path) = in_worktree(&sandbox).await;
    let script = "echo more >> a.txt; git stash -q; git checkout -qb side; git commit -q --allow-empty -m Side";
    shell_in(&sandbox, &stashed_path, &format!("{script}; git checkout -q -")).await;
    let (applied, applied_path) = in_worktree(&sandbox).await;
    working.edit("a.txt", "one", "ONE").await;
    applied.edit("a.txt", "seven", "SEVEN").await;
    apply(&applied).await;
    sqlx::query("UPDATE sessions SET updated_at = 0").execute(&mut sandbox.database().await).await.unwrap();
    let (latest, _) = in_worktree(&sandbox).await;
    until("the old worktree to go", async || !applied_path.exists()).await;

    let delete = async |id: &str| Reply::to(latest.api.request(Method::DELETE, &format!("/v1/sessions/{id}"))).await;
    assert_has(delete(&working.id).await.problem("conflict"), "vantage sessions discard");
    assert_has(delete(&stashed.id).await.problem("conflict"), "The commits of side, stash exist only in");
    act(&stashed, "discard", json!({})).await;
    assert_eq!(delete(&stashed.id).await.status, 204);
    let fork = working.post("fork", json!({})).await.json["id"].as_str().unwrap().to_owned();
    assert_eq!(delete(&working.id).await.status, 204);
    assert_eq!(delete(&applied.id).await.status, 204);
    assert_has(fs::read_to_string(working_path.join("a.txt")).unwrap(), "ONE");
    delete(&fork).await.problem("conflict");
    assert_eq!(sandbox.vantage(&["sessions", "discard", &fork]).await.code, Some(0));
    assert_eq!(sandbox.vantage(&["sessions", "delete", &fork, &latest.id]).await.code, Some(0));
    assert_eq!(fs::read_dir(sandbox.state.join("worktrees")).unwrap().count(), 0);
    assert_eq!(latest.changed_files().await, ["a.txt"]);
}

#[tokio::test]
async fn ignored_files_staged_versions_and_files_without_a_repository_are_kept() {
    let sandbox = project(&[("a.txt", LINES), (".gitignore", "build/\n")]).await;
    let (chat, path) = in_worktree(&sandbox).await;
    chat.shell(r"mkdir -p build; echo report > build/by-shell.md; printf '\0' > build/main.o").await;
    chat.call("write", json!({ "path": "build/by-write.md", "content": "notes\n" })).await;
    let notes = act(&chat, "apply", json!({ "remove": true })).await["notes"].to_string();
    assert_has_all(notes, &["Git ignores build/by-shell.md, build/by-write.md, so", "was not removed"]);
    assert_has(sandbox.vantage(&["sessions", "delete", &chat.id]).await.stderr, "build/by-shell.md");

    shell_in(&sandbox, &path, "echo 1 > v; git add v; echo 2 > v; git init -q sub; echo x > sub/x").await;
    act(&chat, "discard", json!({})).await;
    act(&chat, "restore", json!({})).await;
    let script = "git show :v; cat v build/*; test -d sub/.git; rm -rf .git; echo later | tee later > v";
    assert_eq!(shell_in(&sandbox, &path, script).await, "1\n2\nreport\nnotes\n");
    let remaining = files(&path);
    act(&chat, "restore", json!({})).await;
    assert_eq!(files(&path), remaining);
}

#[tokio::test]
async fn an_ignored_file_is_named_and_kept_whatever_its_time_or_kind() {
    let ignore = (".gitignore", "out/\ncopied/\nnode_modules/\n");
    let sandbox = project(&[("mine.md", "mine\n"), ignore, (".worktreeinclude", "copied/\n")]).await;
    sandbox.configure_more(&format!("{ALLOWS_SCRIPTS}[worktrees]\nsetup = 'echo made > copied/by-setup'\n"));
    shell(&sandbox, "mkdir -p copied/folder; echo old | tee copied/stays > copied/folder/old; ln -s stays copied/link")
        .await;
    let (chat, path) = in_worktree(&sandbox).await;
    sandbox.write("copied/stays", "changed by the user\n");
    let script = "mkdir out; mv mine.md copied/folder out; cp -p .gitignore out/copy; ln -s mine.md out/link
        echo source > out/prog.d; touch out/CMakeCache.txt; git init -q out/repository";
    shell_in(&sandbox, &path, script).await;
    let work = files(&path.join("out"));
    shell_in(&sandbox, &path, "mkdir node_modules; echo package > node_modules/index.js").await;
    let named = "Git ignores out/CMakeCache.txt, out/copy, out/folder/old, out/link, out/mine.md, out/prog.d, \
                 out/repository/.git, so";
    let notes = act(&chat, "apply", json!({ "remove": true })).await["notes"].to_string();
    assert_has_all(notes, &[named, "was not removed"]);
    assert_has(sandbox.vantage(&["sessions", "delete", &chat.id]).await.stderr, named);

    act(&chat, "discard", json!({})).await;
    assert_has_all(apply(&chat).await["notes"].to_string(), &[named, "vantage sessions restore"]);
    assert_eq!(act(&chat, "restore", json!({})).await["note"], Value::Null);
    assert_eq!(files(&path.join("out")), work);
    assert!(path.join("out/repository/.git/HEAD").exists());
}

#[tokio::test]
async fn a_deletion_spares_a_staged_version_and_a_commit_on_no_branch() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    shell(&sandbox, "echo staged > user.txt; git add user.txt; echo later > user.txt").await;
    for (script, refusal) in [
        ("echo 1 > a.txt; git add a.txt; echo 2 > a.txt", Some("The staged versions of a.txt exist only in")),
        ("git checkout -q --detach; echo 1 > b; git add b; git commit -qm Lost b; git checkout -q -", Some("reflog")),
        ("echo 1 > c; git add c; git commit -qm Applied c; echo 2 | tee d > e; git add d; git add -N e", None),
    ] {
        let (chat, path) = in_worktree(&sandbox).await;
        shell_in(&sandbox, &path, script).await;
        apply(&chat).await;
        let output = sandbox.vantage(&["sessions", "delete", &chat.id]).await;
        assert_eq!(path.exists(), refusal.is_some(), "{script}: {output:?}");
        assert_has(output.stderr, refusal.unwrap_or_default());
    }
}
