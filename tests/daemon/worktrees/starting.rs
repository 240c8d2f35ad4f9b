//! What a new worktree has, and what it leaves alone.

use super::*;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn a_worktree_is_the_users_tree_byte_for_byte_and_runs_none_of_the_repositorys_programs() {
    let sandbox = project(&[("a.txt", LINES), ("gone", ""), (".gitignore", "*.log\n.env\ndeps/\n.vantage/\n")]).await;
    shell(
        &sandbox,
        r#"printf '*.crlf text eol=crlf\n*.rot filter=rot\n' > .gitattributes
        git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'
        printf 'a\r\nb\r\n' > w.crlf; echo plain > s.rot; git add .; git commit -qm More
        echo stashed >> a.txt; git stash -q; echo staged >> a.txt; git add a.txt; echo unstaged >> a.txt; rm gone
        printf '\0\1' > new.bin; echo 'x' > 'odd "name'; chmod +x 'odd "name'; ln -s a.txt link
        head -c 400000 /dev/zero > large; mkdir -p deps/x .vantage/memory; echo d > deps/x/d; echo K=1 > .env
        echo note > .vantage/memory/m.md; echo log > x.log; printf '\357\273\277.env\r\ndeps/\r\n' > .worktreeinclude
        printf '#!/bin/sh\ntouch "$HOME/ran"; cat\n' > ~/spy; chmod +x ~/spy
        for name in filter.rot.clean filter.rot.smudge core.fsmonitor; do git config $name ~/spy; done
        for hook in post-checkout reference-transaction post-index-change; do cp ~/spy .git/hooks/$hook; done"#,
    )
    .await;
    let mut expected = files(&sandbox.project);
    let before = repository(&sandbox);
    let (chat, path) = in_worktree(&sandbox).await;
    assert_eq!(files(&sandbox.project), expected);
    expected.remove(Path::new("x.log"));
    assert_eq!(files(&path), expected);
    let status = shell_in(&sandbox, &path, "git status --short; git log --format=%s; git stash list").await;
    assert_has_all(&status, &["MM a.txt\n", " D gone\n", "?? new.bin\n", "More\nCommit\n"]);
    assert_lacks(status, "stash");

    chat.shell(r"printf 'c\r\n' >> w.crlf; echo more >> s.rot; git commit -qam Mine; git branch other").await;
    assert_has(last_request(&sandbox), "Memory from .vantage/memory/m.md");
    assert!(repository(&sandbox) == before);
    assert_has(chat.post("commit", json!({ "branch": "b" })).await.problem("conflict"), "the filter `rot`");
    assert_eq!(apply(&chat).await["files"].as_array().unwrap().len(), 2);
    assert_file(&sandbox, "w.crlf", "a\r\nb\r\nc\r\n");
    assert_file(&sandbox, "s.rot", "plain\nmore\n");
    assert!(repository(&sandbox) == before && !sandbox.home.join("ran").exists());
}

#[tokio::test]
async fn no_commit_a_submodule_and_a_rebase_work_and_no_git_is_refused() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(ALLOWS_SCRIPTS);
    let (empty, _) = in_worktree(&sandbox).await;
    let refused = empty.api.post("/v1/sessions", json!({ "workspace": sandbox.home, "worktree": true })).await;
    assert_has(refused.problem("invalid_request"), "git init");
    empty.shell("echo first > a.txt").await;
    apply(&empty).await;
    assert_file(&sandbox, "a.txt", "first\n");

    shell(
        &sandbox,
        "git init -q ~/lib; (cd ~/lib; echo lib > l.txt; git add .; git commit -qm Lib)
        git -c protocol.file.allow=always submodule -q add ~/lib lib; git add .; git commit -qm Start; git branch other
        echo ours > a.txt; git commit -qam Ours; git branch ours; git checkout -q other; echo theirs > a.txt
        git commit -qam Theirs; git rebase -q ours || test -d .git/rebase-merge",
    )
    .await;
    let (chat, path) = in_worktree(&sandbox).await;
    assert_eq!(files(&path), files(&sandbox.project));
    assert_eq!(shell_in(&sandbox, &path, "git status --short; git -C lib log --format=%s").await, "UU a.txt\nLib\n");
    chat.shell("echo resolved > a.txt; echo more >> lib/l.txt").await;
    assert_has(chat.post("commit", json!({ "branch": "b" })).await.problem("conflict"), "lib/l.txt is in a submodule");
    apply(&chat).await;
    assert_eq!(files(&path), files(&sandbox.project));
    shell(&sandbox, "git add a.txt; GIT_EDITOR=true git rebase --continue").await;
}

#[tokio::test]
async fn a_worktree_on_another_file_system_or_of_a_shared_clone_gets_recent_history() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    shell(
        &sandbox,
        "for n in $(seq 101); do printf 'commit %s\ncommitter T <> %s +0000\ndata 0\n' $(git symbolic-ref HEAD) $n
            [ $n -gt 1 ] || echo from $(git rev-parse HEAD); done | git fast-import --quiet
        echo staged > b.txt; git add b.txt
        mv .git/objects ~/objects; mkdir -p .git/objects/info; echo ~/objects > .git/objects/info/alternates",
    )
    .await;
    let (_chat, path) = in_worktree(&sandbox).await;
    let looked = "rm -r ~/objects; git rev-list --count HEAD; git show :b.txt; git status --short";
    assert_eq!(shell_in(&sandbox, &path, looked).await, "100\nstaged\nA  b.txt\n");
}
