//! Confined commands in a worktree. These tests need bubblewrap.

use super::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all};

#[tokio::test]
async fn commands_and_checks_see_git_and_the_worktree_but_nothing_else_of_vantages_folder() {
    let sandbox = Sandbox::confining().await;
    sandbox.configure_more(&format!("[shell]\nreadable = ['{}']", sandbox.state.parent().unwrap().display()));
    sandbox.write("a.txt", LINES);
    sandbox.write("hooks/pre-commit", "true\n");
    sandbox.git(&["config", "core.hooksPath", "hooks"]).await;
    commit_all(&sandbox).await;
    let (_other, other_path) = in_worktree(&sandbox).await;
    let (chat, path) = in_worktree(&sandbox).await;
    let run = async |command: &str| chat.call("bash", json!({ "command": command })).await;
    assert_has(run("echo more >> a.txt").await, "a.txt");
    let looked = run("git status --short && git log --format=%s && git diff").await;
    assert_has_all(looked, &[" M a.txt", "Commit", "+more"]);
    let (state, other) = (sandbox.state.display(), other_path.display());
    let hidden = format!("cat {state}/config.toml {state}/vantage.db {other}/a.txt ../.start 2>/dev/null | wc -c");
    assert_eq!(run(&hidden).await.trim(), "0");
    assert_has(run(&format!("echo x > {}/a.txt", sandbox.project.display())).await, "Read-only");
    assert_has(run("echo x > hooks/pre-commit").await, "Read-only");
    assert_has(fs::read_to_string(path.join("a.txt")).unwrap(), "more");

    sandbox.provider.script([Turn::text("Nothing to do.")]);
    let check = format!("git status && ! touch {}/escaped", sandbox.project.display());
    assert_has(sandbox.vantage(&["ask", "--best-of", "1", "--check", &check, "Go"]).await.stdout, "check passed");
}
