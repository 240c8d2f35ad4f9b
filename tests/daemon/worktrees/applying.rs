//! Bringing a worktree's changes back.

use super::*;
use crate::daemon::review::submitting;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn every_kind_of_change_merges_with_the_users_and_is_one_undo_step() {
    let other = LINES.to_uppercase();
    let moved = LINES.replace('e', "3");
    let sandbox = project(&[
        ("a.txt", LINES),
        ("old/b.txt", &other),
        ("c.txt", &moved),
        ("run.sh", "run\n"),
        ("image", "\0old"),
        ("swap", "file\n"),
        ("folder/f", "inside\n"),
    ])
    .await;
    shell(&sandbox, "chmod 600 run.sh a.txt; echo mine > draft").await;
    let (chat, _) = in_worktree(&sandbox).await;
    let work = r"sed -i s/one/ONE/ a.txt; mv old/b.txt b.txt; rmdir old; chmod u+x run.sh; printf '\0new' > image
        rm swap; mkdir swap; echo in > swap/x; rm -r folder; echo now > folder; ln -s a.txt link; : > empty
        echo draft > .gitignore";
    chat.shell(&format!("{work}; sed -i s/two/TWO/ c.txt")).await;
    shell(&sandbox, "sed -i s/seven/SEVEN/ a.txt; echo end >> old/b.txt; mv c.txt d.txt").await;
    let before = files(&sandbox.project);
    let by_hand = sandbox.home.join("by-hand");
    shell(&sandbox, &format!("cp -a . ~/by-hand; cd ~/by-hand; {work}; sed -i s/two/TWO/ d.txt")).await;

    apply(&chat).await;
    assert_eq!(files(&sandbox.project), files(&by_hand));
    assert!(!sandbox.project.join("old").exists());
    assert_eq!(chat.replaced_lines("a.txt").await, json!([["one"]]));
    let listed = chat.api.get(&format!("/v1/changes?workspace={}", sandbox.project.display())).await.json;
    assert_eq!(listed["conversations"], json!({ &chat.id: "Change it" }));
    chat.undo().await;
    assert_eq!(files(&sandbox.project), before);
    act(&chat, "redo", json!({})).await;
    assert_eq!(apply(&chat).await["files"], json!([]));
    chat.undo().await;
    apply(&chat).await;
    assert_eq!(files(&sandbox.project), files(&by_hand));
}

#[tokio::test]
async fn a_second_apply_brings_only_what_is_new_and_a_failed_one_changes_nothing() {
    let sandbox = project(&[("a.txt", LINES), ("z.txt", LINES), (".gitignore", "*.log\n")]).await;
    let (chat, _) = in_worktree(&sandbox).await;
    chat.edit("a.txt", "one", "ONE").await;
    apply(&chat).await;
    assert_eq!(chat.resolve("a.txt", "reject", Value::Null).await.status, 200);
    chat.edit("a.txt", "seven", "SEVEN").await;
    chat.edit("z.txt", "two", "TWO").await;
    chat.call("write", json!({ "path": "notes.log", "content": "notes\n" })).await;

    shell(&sandbox, "chmod a-w z.txt").await;
    let entries = chat.api.entries(&chat.id).await.len();
    assert_has(chat.post("apply", json!({})).await.problem("conflict"), "z.txt is read-only");
    assert_file(&sandbox, "a.txt", LINES);
    assert_eq!(chat.api.entries(&chat.id).await.len(), entries);
    shell(&sandbox, "chmod u+w z.txt").await;

    assert_has(apply(&chat).await["notes"].to_string(), "Git ignores notes.log");
    assert_file(&sandbox, "a.txt", &LINES.replace("seven", "SEVEN"));
    act(&chat, "apply", json!({ "all": true })).await;
    assert_file(&sandbox, "a.txt", &LINES.replace("seven", "SEVEN").replace("one", "ONE"));
}

#[tokio::test]
async fn a_conflict_changes_nothing_and_can_be_handed_back() {
    let sandbox = project(&[("a.txt", LINES), ("b.txt", LINES)]).await;
    let (chat, path) = in_worktree(&sandbox).await;
    chat.shell("sed -i s/one/model/ a.txt b.txt").await;
    shell(&sandbox, "sed -i s/one/user/ a.txt; echo new > c.txt").await;
    let before = files(&sandbox.project);
    let refused = sandbox.vantage(&["sessions", "apply", &chat.id]).await;
    assert_eq!(refused.code, Some(1));
    assert_has_all(refused.stderr, &["same parts of a.txt.", "hand-back"]);

    sandbox.provider.script([Turn::text("Later.")]);
    assert_eq!(sandbox.vantage(&["sessions", "hand-back", &chat.id, "Keep both"]).await.stdout, "Later.\n");
    assert_has_all(last_request(&sandbox), &["in conflict", "a.txt", "Keep both"]);
    let marked = "<<<<<<< worktree\nmodel\n=======\nuser\n>>>>>>> user\n";
    assert_has(fs::read_to_string(path.join("a.txt")).unwrap(), marked);
    assert_has(chat.post("apply", json!({})).await.problem("conflict"), "markers are left in a.txt");
    assert_eq!(files(&sandbox.project), before);

    chat.shell("sed -i '/^[<=>]/d' a.txt").await;
    apply(&chat).await;
    assert_file(&sandbox, "a.txt", &LINES.replace("one", "model\nuser"));
    assert_eq!(files(&sandbox.project), files(&path));
}

#[tokio::test]
async fn only_the_conversations_work_is_shown_reviewed_and_committed() {
    let sandbox = project(&[("a.txt", LINES), ("b.txt", LINES), (".gitattributes", "*.crlf text eol=crlf\n")]).await;
    shell(
        &sandbox,
        "git config user.name Me; git config user.email me@example.com; echo mine | tee -a a.txt >> b.txt
        printf '#!/bin/sh\ntouch ~/ran\n' > ~/spy; chmod +x ~/spy
        for hook in pre-commit post-commit reference-transaction post-index-change; do cp ~/spy .git/hooks/$hook; done",
    )
    .await;
    let (chat, _) = in_worktree(&sandbox).await;
    chat.shell(r"sed -i s/one/ONE/ a.txt; printf 'x\r\n' > w.crlf").await;
    let patch = sandbox.vantage(&["sessions", "diff", &chat.id]).await.stdout;
    assert_has_all(&patch, &["-one\n+ONE\n", "+x\r\n"]);
    assert_lacks(patch, "mine");
    sandbox.provider.script([submitting(&[])]);
    assert_eq!(sandbox.vantage(&["sessions", "review", &chat.id]).await.code, Some(0));
    assert_has(last_request(&sandbox), "ONE");
    assert_lacks(last_request(&sandbox), "b.txt");

    let before = (files(&sandbox.project), repository(&sandbox));
    let commit = async |branch| sandbox.vantage(&["sessions", "commit", &chat.id, branch]).await;
    assert_has(commit("bad name").await.stderr, "cannot be a branch's name");
    assert_eq!(commit("work").await.stdout.lines().count(), 2);
    assert_has(commit("work").await.stderr, "exists already");
    let mut after = repository(&sandbox);
    after.retain(|path, _| {
        before.1.contains_key(path) || !(path.starts_with("objects") || path.ends_with("heads/work"))
    });
    assert!((files(&sandbox.project), after) == before && !sandbox.home.join("ran").exists());
    let shown =
        shell(&sandbox, "git log --format='%an %s' --name-only HEAD..work; git cat-file blob work:w.crlf").await;
    let start = "Add the uncommitted changes that the work started from";
    assert_eq!(shown, format!("Me Change it\n\na.txt\nw.crlf\nMe {start}\n\na.txt\nx\n"));
    assert_eq!(sandbox.vantage(&["sessions", "delete", &chat.id]).await.code, Some(0));
}

#[tokio::test]
async fn a_sub_agents_worktree_comes_back_as_part_of_its_parents_run() {
    let agent = "---\ndescription: Edits\ntools: [edit]\nisolation: worktree\n---\nEdit.\n";
    let sandbox = project(&[("a.txt", LINES), (".vantage/agents/editor.md", agent)]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let delegate = async |meanwhile: &str| {
        let (report, feed) = Turn::live();
        let task = Turn::call("task", json!({ "agent": "editor", "prompt": "Shout" }));
        let asked = sandbox.provider.requests().len();
        sandbox.provider.script([task, Turn::call("edit", edit("a.txt", "one", "ONE")), report, Turn::text("Done.")]);
        let run = chat.api.run(&chat.id, json!({ "prompt": "Go" })).await;
        crate::support::until("the edit", async || sandbox.provider.requests().len() == asked + 3).await;
        assert_file(&sandbox, "a.txt", LINES);
        sandbox.write("a.txt", meanwhile);
        feed.send("Shouted.");
        feed.finish();
        run.finish().await.entries("tool")[0]["text"].as_str().unwrap().to_owned()
    };
    assert_has_all(delegate(LINES).await, &["changes to a.txt are now in your workspace", "Shouted."]);
    assert_eq!(chat.hunks("a.txt").await[0]["session"], chat.id);
    chat.undo().await;
    assert_has(delegate("whisper\n").await, "conflict with later changes to a.txt");
    assert_file(&sandbox, "a.txt", "whisper\n");
    assert_has(sandbox.vantage(&["sessions", "board"]).await.stdout, "1 file +1 -1 to apply");
    assert_has(sandbox.vantage(&["sessions", "delete", &chat.id]).await.stderr, "not applied");
}

#[tokio::test]
async fn after_a_hand_back_only_the_models_work_is_committed_or_applied() {
    let sandbox = project(&[("a.txt", LINES), ("b.txt", "b\n")]).await;
    shell(&sandbox, "git config user.name Me; git config user.email me@example.com").await;
    let (chat, _) = in_worktree(&sandbox).await;
    chat.edit("a.txt", "four", "FOUR").await;
    shell(&sandbox, "sed -i s/one/ONE/ a.txt; git commit -qam First; echo debug > debug.txt; rm b.txt").await;
    act(&chat, "hand-back", json!({})).await;
    shell(&sandbox, "rm debug.txt; git checkout -q b.txt; sed -i s/seven/SEVEN/ a.txt; git commit -qam Second").await;

    for name in ["stash", "refs/heads/work"] {
        assert_has(chat.post("commit", json!({ "branch": name })).await.problem("invalid_request"), "something else");
    }
    assert_eq!(sandbox.vantage(&["sessions", "commit", &chat.id, "work"]).await.code, Some(0));
    assert_eq!(shell(&sandbox, "git log --format=%s work").await, "Change it\nFirst\nCommit\n");
    let applied = act(&chat, "apply", json!({ "all": true })).await;
    assert_eq!(applied["files"], json!([sandbox.project.join("a.txt")]));
    assert_file(&sandbox, "a.txt", "ONE\ntwo\nthree\nFOUR\nfive\nsix\nSEVEN\n");
}

#[tokio::test]
async fn rejected_changes_survive_a_hand_back_and_a_resolved_conflict_does_not_return() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    let (chat, path) = in_worktree(&sandbox).await;
    let apply_all = async || act(&chat, "apply", json!({ "all": true })).await;
    chat.shell("sed -i 's/one/first/; s/seven/SEVEN/' a.txt; echo new > m.txt").await;
    apply(&chat).await;
    chat.edit("a.txt", "first", "model").await;
    apply_all().await;

    shell(&sandbox, "rm m.txt; sed -i 's/SEVEN/seven/; s/model/user/' a.txt").await;
    act(&chat, "hand-back", json!({})).await;
    assert_eq!(apply(&chat).await["files"], json!([]));
    apply_all().await;
    assert_file(&sandbox, "m.txt", "new\n");
    assert_file(&sandbox, "a.txt", &LINES.replace("one", "user").replace("seven", "SEVEN"));

    sandbox.write("m.txt", "mine\n");
    assert_has(chat.post("apply", json!({ "all": true })).await.problem("conflict"), "hand-back --all");
    sandbox.provider.script([Turn::call("bash", chat.script("echo both > m.txt")), Turn::text("Done.")]);
    assert_eq!(sandbox.vantage(&["sessions", "hand-back", "--all", &chat.id]).await.code, Some(0));
    apply_all().await;
    assert_file(&sandbox, "m.txt", "both\n");
    assert_eq!(files(&sandbox.project), files(&path));
}

#[tokio::test]
async fn a_commit_after_a_hand_back_has_the_applied_work_too() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    shell(&sandbox, "git config user.name Me; git config user.email me@example.com").await;
    let (chat, _) = in_worktree(&sandbox).await;
    let commit = async |branch: &str| {
        act(&chat, "hand-back", json!({})).await;
        act(&chat, "commit", json!({ "branch": branch })).await;
        shell(&sandbox, &format!("git log --format=%s --name-status HEAD..{branch}")).await
    };
    chat.shell("echo helper > helper.lua; sed -i s/one/ONE/ a.txt").await;
    apply(&chat).await;
    sandbox.write("debug.txt", "the user's\n");
    assert_eq!(commit("applied").await, "Change it\n\nM\ta.txt\nA\thelper.lua\n");

    chat.shell("echo main > main.lua").await;
    shell(&sandbox, "sed -i s/seven/SEVEN/ a.txt; git commit -qam Mine").await;
    assert_eq!(commit("partly-committed").await, "Change it\n\nA\thelper.lua\nA\tmain.lua\n");

    sandbox.write("helper.lua", "edited by the user\n");
    commit("edited").await;
    assert_eq!(shell(&sandbox, "git diff --name-only HEAD edited").await, "helper.lua\nmain.lua\n");
}

#[tokio::test]
async fn a_commit_refuses_conflict_markers_and_names_that_git_would_misread() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    shell(&sandbox, "git branch -M main; git branch topic/one; git remote add origin ../elsewhere").await;
    let (chat, _) = in_worktree(&sandbox).await;
    chat.edit("a.txt", "one", "model").await;
    let commit = async |branch: &str| chat.post("commit", json!({ "branch": branch })).await;
    for name in ["origin", "origin/main", &"1a".repeat(20)] {
        assert_has(commit(name).await.problem("invalid_request"), "something else");
    }
    assert_has(commit("main/x").await.problem("conflict"), "both `main/x` and your branch `main`");
    assert_has(commit("topic").await.problem("conflict"), "your branch `topic/one`");

    sandbox.write("a.txt", LINES.replace("one", "user"));
    sandbox.provider.script([Turn::text("I have resolved nothing.")]);
    assert_eq!(sandbox.vantage(&["sessions", "hand-back", &chat.id]).await.code, Some(0));
    assert_has(commit("work").await.problem("conflict"), "conflict markers are left in a.txt");
    assert_eq!(shell(&sandbox, "git branch --list work").await, "");
}
