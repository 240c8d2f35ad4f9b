use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{Chat, allow, assert_file, content, edit, last_request};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

#[tokio::test]
async fn every_other_byte_stays_and_rejecting_restores_them_all() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let cases: [(&[u8], &[u8]); 6] = [
        (b"one\r\ntwo\r\nend\r\n", b"one\r\n2\r\nmore\r\nend\r\n"),
        (b"one\ntwo\r\nend\n", b"one\n2\r\nmore\r\nend\n"),
        (b"\xef\xbb\xbftwo\r\nend", b"\xef\xbb\xbf2\r\nmore\r\nend"),
        (b"one\r\ntwo", b"one\r\n2\r\nmore"),
        (b"two\n\n", b"2\nmore\n\n"),
        (b"caf\xe9\ntwo \xe9\n", b"caf\xe9\n2\nmore \xe9\n"),
    ];
    for (before, after) in cases {
        let path = sandbox.write("a.txt", before);
        assert_eq!(
            chat.edit("a.txt", "two", "2\nmore").await.lines().next().map(|line| &line[..14]),
            Some("Changed a.txt.")
        );
        assert_eq!(fs::read(&path).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
        chat.resolve("a.txt", "reject", Value::Null).await;
        assert_eq!(fs::read(&path).unwrap(), before);
    }
}

#[tokio::test]
async fn a_write_keeps_the_files_endings_and_makes_folders() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "\u{feff}one\r\ntwo\r\n");
    chat.call("read", json!({ "path": "a.txt" })).await;
    let write = |path| ("write", json!({ "path": path, "content": "zero\none\n" }));
    assert_eq!(
        chat.calls(&[write("a.txt"), write("new/deep/b.txt")]).await,
        ["Changed a.txt.", "Created new/deep/b.txt."]
    );
    assert_file(&sandbox, "a.txt", "\u{feff}zero\r\none\r\n");
    assert_file(&sandbox, "new/deep/b.txt", "zero\none\n");
}

#[tokio::test]
async fn a_miss_or_a_choice_of_places_changes_nothing_and_shows_the_model_why() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let text = "def a():\n\treturn total\n\ndef b():\n\treturn total\n";
    sandbox.write("a.py", text);
    sandbox.write("a.bin", b"\x00total");
    assert_has(chat.edit("a.py", "return total", "x").await, "2\t\treturn total\n5\t\treturn total");
    assert_has(chat.edit("a.py", "def b(self):", "x").await, "The nearest text is:\n4\tdef b():");
    assert_has(chat.edit("a.py", "", "x").await, "old text is empty");
    assert_has(chat.edit("a.bin", "total", "x").await, "binary file");
    assert_has(chat.edit("gone.py", "total", "x").await, "does not exist");
    assert_file(&sandbox, "a.py", text);

    chat.edit("a.py", "def b():\n    return total", "def b():\n    if total:\n        return 1").await;
    assert_file(&sandbox, "a.py", "def a():\n\treturn total\n\ndef b():\n\tif total:\n\t\treturn 1\n");
}

#[tokio::test]
async fn links_and_modes_stay() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let (script, link) = (sandbox.write("run.sh", "echo 1\n"), sandbox.project.join("link.sh"));
    fs::set_permissions(&script, Permissions::from_mode(0o751)).unwrap();
    symlink("run.sh", &link).unwrap();
    chat.edit("link.sh", "1", "2").await;
    assert_file(&sandbox, "run.sh", "echo 2\n");
    assert!(link.is_symlink());
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o751);

    fs::hard_link(&script, sandbox.project.join("twin.sh")).unwrap();
    chat.edit("run.sh", "2", "3").await;
    assert_file(&sandbox, "twin.sh", "echo 3\n");

    fs::set_permissions(&script, Permissions::from_mode(0o444)).unwrap();
    assert_has(chat.edit("run.sh", "3", "4").await, "read-only");
    assert_eq!(chat.hunks("run.sh").await[0]["old"], json!(["echo 1"]));
}

#[tokio::test]
async fn calls_of_one_turn_see_what_the_earlier_ones_did() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    for (from, to) in [("my notes/a b.lua", "app/[id]/page.ts"), ("-rf", "100%#|笔记.txt")] {
        let calls = [
            ("write", json!({ "path": from, "content": "one\n" })),
            ("rename_file", json!({ "path": from, "new_path": to })),
            ("edit", edit(to, "one", "two")),
            ("read", json!({ "path": to })),
        ];
        assert_eq!(chat.calls(&calls).await[3], "1\ttwo\n");
        assert_eq!(content(&sandbox, from), None);
    }
    assert_has(
        chat.call("rename_file", json!({ "path": "app/[id]/page.ts", "new_path": "100%#|笔记.txt" })).await,
        "exists already",
    );
}

#[tokio::test]
async fn a_stale_copy_cannot_overwrite_and_its_conversation_is_told() {
    let sandbox = Sandbox::new().await;
    let (first, second) = (Chat::new(&sandbox, "edits").await, Chat::new(&sandbox, "edits").await);
    sandbox.write("a.txt", "one\ntwo\n");
    let (read, overwrite) = (json!({ "path": "a.txt" }), json!({ "path": "a.txt", "content": "1\ntwo\n" }));
    first.call("read", read.clone()).await;
    second.edit("a.txt", "two", "2").await;

    assert_has(first.call("write", overwrite.clone()).await, "your copy is stale");
    assert_has(last_request(&sandbox), "Another conversation has changed a.txt");
    assert_has(first.edit("a.txt", "one", "ONE").await, "your copy is stale");
    assert_has(first.call("write", overwrite.clone()).await, "your copy is stale");
    assert_file(&sandbox, "a.txt", "ONE\n2\n");

    first.call("read", read.clone()).await;
    sandbox.write("a.txt", "ONE\n2\nthe user's\n");
    assert_has(first.call("write", overwrite.clone()).await, "your copy is stale");
    assert_eq!(first.calls(&[("read", read), ("write", overwrite)]).await[1], "Changed a.txt.");
}

#[tokio::test]
async fn no_write_replaces_lines_that_the_model_has_not_seen() {
    let sandbox = Sandbox::new().await;
    let (read, write) =
        (|path| ("read", json!({ "path": path })), |path| json!({ "path": path, "content": "theirs\n" }));
    let chat = Chat::new(&sandbox, "edits").await;
    for path in ["attached", "renamed", "glimpsed", "undone"] {
        sandbox.write(path, "one\n");
    }
    sandbox.provider.script([Turn::text("Seen.")]);
    chat.api
        .run(&chat.id, json!({ "prompt": "Look", "context": [{ "type": "code", "path": "attached" }] }))
        .await
        .finish()
        .await;
    chat.calls(&[read("renamed"), read("undone"), ("rename_file", json!({ "path": "renamed", "new_path": "moved" }))])
        .await;
    let paths = ["attached", "moved", "glimpsed", "undone"];
    for path in paths {
        sandbox.write(path, "one\nmine\n");
    }
    chat.calls(&[("read", json!({ "path": "glimpsed", "limit": 1 }))]).await;
    assert_has(last_request(&sandbox), "attached has changed on disk since you saw it");
    chat.calls(&[read("undone")]).await;
    chat.post("undo", json!({})).await;
    for path in paths {
        assert_has(chat.call("write", write(path)).await, "Read all of it first");
        assert_file(&sandbox, path, "one\nmine\n");
    }
}

#[tokio::test]
async fn a_write_that_the_output_limit_cut_writes_nothing() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "auto").await;
    sandbox.write("a.txt", "whole\n");
    sandbox.provider.script([
        Turn::text("").and_raw_call("write", r#"{"path": "a.txt", "content": "hal"#).length(),
        Turn::text("Oh."),
    ]);
    chat.api.ask(&chat.id, "Write").await;
    assert_file(&sandbox, "a.txt", "whole\n");
    assert_has(last_request(&sandbox), "Not run");
}

#[tokio::test]
async fn a_removed_file_is_kept_and_removal_always_asks() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "auto").await;
    sandbox.write("a.txt", "precious\n");
    symlink("a.txt", sandbox.project.join("link")).unwrap();
    chat.asked("remove_file", json!({ "path": "link" }), allow()).await;
    assert_file(&sandbox, "a.txt", "precious\n");

    let (approval, told) = chat.asked("remove_file", json!({ "path": "a.txt" }), allow()).await;
    assert_has(approval["diff"].as_str().unwrap(), "-precious");
    assert_eq!((content(&sandbox, "a.txt"), &approval["risk"]), (None, &json!("warn")));
    let kept = told.strip_prefix("Removed a.txt. It is kept as ").unwrap().trim_end_matches('.');
    assert_file(&sandbox, kept, "precious\n");
}

#[tokio::test]
async fn file_ops_has_its_three_switches() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "auto").await;
    sandbox.write("a.txt", "text\n");
    let outward = json!({ "path": "a.txt", "new_path": "../home/a.txt" });
    assert_has(chat.call("rename_file", outward.clone()).await, "restrict_to_project_root");

    sandbox
        .configure_more("[file_ops]\ntrash = false\ncreate_dirs_on_rename = false\nrestrict_to_project_root = false");
    assert_has(
        chat.call("rename_file", json!({ "path": "a.txt", "new_path": "new/a.txt" })).await,
        "create_dirs_on_rename",
    );
    assert_eq!(chat.asked("remove_file", json!({ "path": "a.txt" }), allow()).await.1, "Removed a.txt.");
    assert!(!sandbox.state.join("trash").exists());
    chat.post("undo", json!({})).await;
    chat.asked("rename_file", outward, allow()).await;
    assert_file(&sandbox, "../home/a.txt", "text\n");
}
