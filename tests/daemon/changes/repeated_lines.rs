//! Cases in which a diff alone cannot tell whose lines are whose.

use serde_json::{Value, json};

use super::{Chat, assert_file, commit_all};
use crate::support::{Sandbox, assert_has};

const TWIN: &str = "fn run() {\n  load()\n}\n\n";

async fn committed(text: &str) -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.src", text);
    commit_all(&sandbox).await;
    sandbox
}

#[tokio::test]
async fn undo_after_a_reject_leaves_the_twin_of_the_rejected_block() {
    let original = TWIN.repeat(2);
    let sandbox = committed(&original).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let indented = original.replace("  ", "\t");
    chat.edit("a.src", &original, &indented).await;
    chat.edit("a.src", &indented, &format!("{TWIN}{indented}")).await;
    chat.resolve("a.src", "reject", Value::Null).await;
    chat.undo().await;
    assert_file(&sandbox, "a.src", &original);
}

#[tokio::test]
async fn lines_that_an_undo_restores_do_not_join_the_hunk_next_to_them() {
    let sandbox = committed("top\nmine\nold\nend\n").await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "old\n", "").await;
    chat.edit("a.src", "mine\n", "").await;
    chat.undo().await;
    chat.resolve("a.src", "reject", Value::Null).await;
    assert_file(&sandbox, "a.src", "top\nmine\nold\nend\n");
}

#[tokio::test]
async fn a_deleted_file_is_pending_again_when_its_replacement_is_undone() {
    let sandbox = committed("one\ntwo\n").await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell("rm a.src").await;
    chat.call("write", json!({ "path": "a.src", "content": "one\nthree\n" })).await;
    chat.undo().await;
    chat.resolve("a.src", "reject", Value::Null).await;
    assert_file(&sandbox, "a.src", "one\ntwo\n");
}

#[tokio::test]
async fn the_deletion_of_uncommitted_lines_is_dormant_in_a_stash() {
    let sandbox = committed("top\nend\n").await;
    sandbox.write("a.src", "top\nmine\nend\nmore\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "mine\n", "").await;
    sandbox.git(&["stash", "-q"]).await;
    assert_eq!(chat.hunks("a.src").await, [Value::Null; 0]);
    assert_eq!(chat.post("undo", json!({})).await.status, 409);
    sandbox.git(&["stash", "pop", "-q"]).await;
    assert_eq!(chat.hunks("a.src").await[0]["old"], json!(["mine"]));
}

#[tokio::test]
async fn a_models_commit_that_git_restores_is_pending_again() {
    let sandbox = committed("top\nv0\nend\n").await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.edit("a.src", "v0", "v1").await;
    chat.shell("git commit -qam Model").await;
    chat.edit("a.src", "v1", "v2").await;
    sandbox.git(&["restore", "a.src"]).await;
    assert_eq!(chat.hunks("a.src").await[0]["summary"], "v1");
}

#[tokio::test]
async fn redo_refuses_another_branchs_file() {
    let sandbox = committed("top\nold\nend\n").await;
    sandbox.git(&["checkout", "-qb", "other"]).await;
    sandbox.write("a.src", "top\nold\nend\nother\n");
    commit_all(&sandbox).await;
    sandbox.git(&["checkout", "-q", "-"]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "old", "new").await;
    chat.undo().await;
    sandbox.git(&["checkout", "-q", "other"]).await;
    assert_has(chat.post("redo", json!({})).await.problem("conflict"), "from another commit");
}

#[tokio::test]
async fn the_reject_of_a_moved_file_leaves_an_accepted_deletion_alone() {
    let sandbox = committed("one\n").await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.edit("a.src", "one\n", "one\ntwo\n").await;
    chat.shell("mv a.src b.src").await;
    chat.resolve("a.src", "accept", Value::Null).await;
    chat.resolve("b.src", "reject", Value::Null).await;
    assert_eq!(super::content(&sandbox, "a.src"), None);
}

#[tokio::test]
async fn undo_finds_a_block_that_a_diff_begins_on_another_line() {
    let original = "fn run() {\n  load()\n  mine()\n}\n";
    let sandbox = committed(original).await;
    let first = Chat::new(&sandbox, "edits").await;
    let second = Chat::new(&sandbox, "edits").await;
    first.edit("a.src", "  mine()\n", "fn run() {\n  load()\n  first()\n}\n\n  mine()\n").await;
    second.edit("a.src", "  mine()\n", &format!("{TWIN}  mine()\n")).await;
    first.undo().await;
    second.undo().await;
    assert_file(&sandbox, "a.src", original);
}

#[tokio::test]
async fn an_undone_line_does_not_return_with_the_reject_of_a_formatters_hunk() {
    let sandbox = committed("top\nload(a, b)\nend\n").await;
    let writer = Chat::new(&sandbox, "edits").await;
    let formatter = Chat::new(&sandbox, "edits").await;
    writer.edit("a.src", "end\n", "log(c, d)\nend\n").await;
    writer.resolve("a.src", "accept", Value::Null).await;
    formatter.edit("a.src", "load(a, b)\nlog(c, d)\n", "load(\n  a, b\n)\nlog(\n  c, d\n)\n").await;
    writer.undo().await;
    formatter.resolve("a.src", "reject", Value::Null).await;
    assert_file(&sandbox, "a.src", "top\nload(a, b)\nend\n");
}

#[tokio::test]
async fn a_dormant_change_of_layout_does_not_claim_the_users_own_layout() {
    let sandbox = committed("top\nload('a')\nend\n").await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "load('a')", "load(\n  'a',\n)").await;
    sandbox.git(&["restore", "a.src"]).await;
    assert_eq!(chat.hunks("a.src").await, [Value::Null; 0]);
    sandbox.write("a.src", "top\nload(\"a\")\nend\n");
    assert_eq!(chat.hunks("a.src").await, [Value::Null; 0]);
    chat.undo().await;
    assert_file(&sandbox, "a.src", "top\nload(\"a\")\nend\n");
}

#[tokio::test]
async fn a_closing_brace_that_the_user_adds_is_not_taken_for_layout() {
    let sandbox = committed("top\n").await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.call("write", json!({ "path": "b.src", "content": "fn run() {\n  load()\n" })).await;
    chat.resolve("b.src", "accept", Value::Null).await;
    sandbox.write("b.src", "fn run() {\n}\n  load()\n");
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "later changes on the same lines");
}

#[tokio::test]
async fn undo_refuses_to_restore_an_accepted_deletion_that_is_back_elsewhere() {
    let sandbox = committed("one\nmoved\ntwo\nthree\nfour\nfive\n").await;
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "moved\n", "").await;
    chat.resolve("a.src", "accept", Value::Null).await;
    let put_back = "one\ntwo\nthree\nfour\nmoved\nfive\n";
    sandbox.write("a.src", put_back);
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "could restore lines twice");
    assert_file(&sandbox, "a.src", put_back);
}
