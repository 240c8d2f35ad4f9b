use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{Chat, allow, assert_file, content, edit, last_request};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn a_run_goes_back_and_forth_in_files_and_conversation() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.remove_file.arguments]");
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\r\n");
    let binary = sandbox.write("tool", b"\x00\xff");
    std::fs::set_permissions(&binary, PermissionsExt::from_mode(0o755)).unwrap();
    chat.call("ls", json!({})).await;
    let kept = chat.api.entries(&chat.id).await;
    chat.calls(&[
        ("edit", edit("a.txt", "one", "two")),
        ("rename_file", json!({ "path": "a.txt", "new_path": "b.txt" })),
        ("edit", edit("b.txt", "two", "three")),
        ("write", json!({ "path": "a.txt", "content": "new\n" })),
        ("remove_file", json!({ "path": "tool" })),
    ])
    .await;
    let whole = chat.api.entries(&chat.id).await;
    let files = || {
        (
            content(&sandbox, "a.txt"),
            content(&sandbox, "b.txt"),
            binary.metadata().ok().map(|found| found.permissions().mode() & 0o777),
        )
    };
    let after = files();

    for _ in 0..2 {
        let undone = chat.post("undo", json!({})).await;
        assert_eq!(
            (&undone.json["prompt"], undone.json["files"].as_array().map(Vec::len)),
            (&json!("Change it"), Some(3)),
            "{undone:?}"
        );
        assert_eq!(files(), (Some("one\r\n".into()), None, Some(0o755)));
        assert_eq!(chat.api.entries(&chat.id).await, kept);
        assert_eq!(chat.api.get("/v1/changes").await.json["items"], json!([]));

        assert_eq!(chat.post("redo", json!({})).await.status, 200);
        assert_eq!((files(), chat.api.entries(&chat.id).await), (after.clone(), whole.clone()));
        assert_eq!(chat.hunks("b.txt").await[0]["old"], json!(["one"]));
    }
    chat.post("undo", json!({})).await;
    chat.call("ls", json!({})).await;
    assert_lacks(last_request(&sandbox), "three");
    assert_has(chat.post("redo", json!({})).await.problem("conflict"), "nothing to redo");
}

#[tokio::test]
async fn only_the_sessions_own_changes_go_and_git_is_left_alone() {
    let sandbox = Sandbox::new().await;
    let (ours, other) = (Chat::new(&sandbox, "edits").await, Chat::new(&sandbox, "edits").await);
    sandbox.write("sub/a.txt", "one\ntwo\nthree\nfour\n");
    sandbox.git(&["init", "-q", "sub"]).await;
    sandbox.git(&["-C", "sub", "add", "."]).await;
    sandbox.git(&["-C", "sub", "commit", "-qm", "First"]).await;
    sandbox.git(&["submodule", "add", "-q", "./sub", "sub"]).await;
    let indexes = || [".git/index", "sub/.git/index"].map(|path| std::fs::read(sandbox.project.join(path)).unwrap());
    let before = indexes();

    ours.calls(&[
        ("edit", edit("sub/a.txt", "one", "1")),
        ("write", json!({ "path": "new.txt", "content": "ours\n" })),
    ])
    .await;
    ours.resolve("sub/a.txt", "accept", Value::Null).await;
    other
        .calls(&[
            ("edit", edit("sub/a.txt", "three", "3")),
            ("write", json!({ "path": "other.txt", "content": "other\n" })),
        ])
        .await;
    sandbox.write("sub/a.txt", "1\ntwo\n3\nfour\nmine\n");
    sandbox.write("new.txt", "ours\nmine\n");
    assert_eq!(ours.post("undo", json!({})).await.status, 200);
    assert_file(&sandbox, "sub/a.txt", "one\ntwo\n3\nfour\nmine\n");
    assert_file(&sandbox, "new.txt", "mine\n");
    assert_file(&sandbox, "other.txt", "other\n");
    assert_eq!(other.hunks("sub/a.txt").await[0]["old"], json!(["three"]));
    assert!(indexes() == before);
}

#[tokio::test]
async fn an_overlap_stops_it_before_anything_changes() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\n");
    sandbox.write("b.txt", "one\n");
    chat.calls(&[("edit", edit("a.txt", "one", "two")), ("edit", edit("b.txt", "one", "two"))]).await;
    sandbox.write("b.txt", "two, and mine\n");
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "b.txt has later changes");
    assert_file(&sandbox, "a.txt", "two\n");
    assert_eq!(chat.api.entries(&chat.id).await.len(), 5);

    sandbox.write("c.txt", "old\n");
    chat.asked("remove_file", json!({ "path": "c.txt" }), allow()).await;
    sandbox.write("c.txt", "mine\n");
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "c.txt exists again");
    assert_file(&sandbox, "c.txt", "mine\n");
}

#[tokio::test]
async fn everything_after_a_message_goes_whatever_was_rejected_meanwhile() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "v0\n-\nw0\n");
    for (old, new) in [("v0", "v1"), ("v1", "v2"), ("w0", "w1"), ("w1", "w2")] {
        chat.edit("a.txt", old, new).await;
    }
    chat.resolve("a.txt", "reject", json!([chat.hunks("a.txt").await[1]["id"]])).await;
    let entries = chat.api.entries(&chat.id).await;
    assert_eq!(chat.post("undo", json!({ "after": entries[1]["id"] })).await.status, 200);
    assert_file(&sandbox, "a.txt", "v1\n-\nw0\n");
    assert_eq!(chat.api.entries(&chat.id).await, entries[..4]);
    assert_eq!(chat.hunks("a.txt").await[0]["old"], json!(["v0"]));

    chat.post("undo", json!({ "run": entries[8]["run"] })).await.problem("not_found");
    chat.post("undo", json!({ "run": entries[0]["run"] })).await;
    assert_file(&sandbox, "a.txt", "v0\n-\nw0\n");
    assert_has(chat.post("undo", json!({})).await.problem("conflict"), "nothing to undo");
}

#[tokio::test]
async fn a_fork_can_take_back_what_it_inherited() {
    let sandbox = Sandbox::new().await;
    let mut chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\n");
    chat.edit("a.txt", "one", "two").await;
    chat.id = chat.post("fork", json!({})).await.json["id"].as_str().unwrap().into();
    chat.post("undo", json!({})).await;
    assert_file(&sandbox, "a.txt", "one\n");
}

#[tokio::test]
async fn it_waits_for_no_run() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let (turn, _feed) = Turn::live();
    sandbox.provider.script([turn]);
    chat.post("runs", json!({ "prompt": "Hi" })).await;
    chat.post("undo", json!({})).await.problem("busy");
}

#[tokio::test]
async fn an_undo_after_a_redo_takes_back_only_what_the_redo_did() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\ntwo\nthree\nfour\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.calls(&[("edit", edit("a.txt", "one", "1")), ("edit", edit("a.txt", "four", "4"))]).await;
    chat.undo().await;
    let by_hand = "1\ntwo\nthree\nfour\n";
    sandbox.write("a.txt", by_hand);
    assert_eq!(chat.post("redo", json!({})).await.status, 200);
    assert_file(&sandbox, "a.txt", "1\ntwo\nthree\n4\n");
    chat.undo().await;
    assert_file(&sandbox, "a.txt", by_hand);
}

#[tokio::test]
async fn a_redo_is_not_refused_for_a_similar_line_elsewhere() {
    let sandbox = Sandbox::new().await;
    let function = |body: &str| format!("fn run() {{\n  {body}\n}}\n");
    sandbox.write("a.src", function("old()") + &function("other()"));
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.src", "old()", "log(first)").await;
    chat.undo().await;
    sandbox.write("a.src", function("old()") + &function("log(second)"));
    assert_eq!(chat.post("redo", json!({})).await.status, 200);
    assert_file(&sandbox, "a.src", &(function("log(first)") + &function("log(second)")));
}

#[tokio::test]
async fn a_new_file_is_removed_by_the_undo_of_the_last_run_that_has_lines_in_it() {
    let sandbox = Sandbox::new().await;
    let creator = Chat::new(&sandbox, "edits").await;
    let other = Chat::new(&sandbox, "edits").await;
    creator.call("write", json!({ "path": "new.txt", "content": "first\n" })).await;
    other.edit("new.txt", "first\n", "first\nsecond\n").await;
    creator.undo().await;
    assert_file(&sandbox, "new.txt", "second\n");
    other.undo().await;
    assert_eq!(content(&sandbox, "new.txt"), None);
}

#[tokio::test]
async fn a_byte_order_mark_that_a_command_adds_or_removes_is_a_hunk() {
    let cases = [
        ("\u{feff}one\n", r"printf 'one\n' > a.txt", "removed byte order mark"),
        ("one\n", r"printf '\357\273\277one\nmore\n' > a.txt", "added byte order mark"),
        ("\u{feff}one\n", "rm a.txt", "one"),
    ];
    for (original, script, shown) in cases {
        let sandbox = Sandbox::new().await;
        sandbox.write("a.txt", original);
        let chat = Chat::with_shell(&sandbox).await;
        chat.shell(script).await;
        let changed = content(&sandbox, "a.txt");
        assert_has(json!(chat.hunks("a.txt").await).to_string(), shown);
        chat.undo().await;
        assert_file(&sandbox, "a.txt", original);
        assert_eq!(chat.post("redo", json!({})).await.status, 200);
        assert_eq!(content(&sandbox, "a.txt"), changed);
        chat.resolve("a.txt", "reject", Value::Null).await;
        assert_file(&sandbox, "a.txt", original);
        assert_eq!(chat.hunks("a.txt").await, [Value::Null; 0]);
        chat.resolve("a.txt", "unreject", Value::Null).await;
        assert_eq!(content(&sandbox, "a.txt"), changed);
    }
}

#[tokio::test]
async fn the_undo_of_a_new_file_with_a_byte_order_mark_removes_the_file() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::with_shell(&sandbox).await;
    chat.shell(r"printf '\357\273\277one\n' > a.txt").await;
    chat.undo().await;
    assert_eq!(content(&sandbox, "a.txt"), None);
}

#[tokio::test]
async fn an_undo_keeps_a_rejected_line_that_the_user_has_written_again() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "one", "one\ntwo").await;
    chat.resolve("a.txt", "reject", Value::Null).await;
    sandbox.write("a.txt", "one\ntwo\n");
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\ntwo\n");
    assert_eq!(chat.hunks("a.txt").await, [Value::Null; 0]);
}

#[tokio::test]
async fn an_undo_after_an_unreject_and_a_redo_removes_the_unrejected_lines() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "one", "one\ntwo").await;
    chat.resolve("a.txt", "reject", Value::Null).await;
    chat.undo().await;
    chat.resolve("a.txt", "unreject", Value::Null).await;
    assert_eq!(chat.post("redo", json!({})).await.status, 200);
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\n");
}

#[tokio::test]
async fn the_neighbouring_lines_of_two_conversations_are_redone_in_their_order() {
    for (changed, undos, redos) in ["top\nfirst\nsecond\nend\n", "top\nsecond\nfirst\nend\n"]
        .into_iter()
        .flat_map(|changed| [(changed, [0, 1], [0, 1]), (changed, [0, 1], [1, 0]), (changed, [1, 0], [0, 1])])
    {
        let sandbox = Sandbox::new().await;
        sandbox.write("a.txt", "top\nend\n");
        let chats = [Chat::new(&sandbox, "edits").await, Chat::new(&sandbox, "edits").await];
        chats[0].edit("a.txt", "top\n", "top\nfirst\n").await;
        chats[1].edit("a.txt", "top\nfirst\nend\n", changed).await;
        for chat in undos {
            chats[chat].undo().await;
        }
        for chat in redos {
            assert_eq!(chats[chat].post("redo", json!({})).await.status, 200);
        }
        assert_file(&sandbox, "a.txt", changed);
    }
}
