//! `edit` and `write`: several edits at once, and text or paths that must not be taken literally.

use serde_json::{Value, json};

use crate::daemon::changes::chat::*;
use crate::support::{Sandbox, assert_has};

fn edits(pairs: &[(&str, &str)]) -> Value {
    let edits: Vec<_> = pairs.iter().map(|(old, new)| json!({ "old_text": old, "new_text": new })).collect();
    json!({ "path": "a.py", "edits": edits })
}

#[tokio::test]
async fn several_edits_apply_in_order_and_whole_or_not_at_all() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.write("a.py", "one\ntwo\nthree\n");
    let told = chat.call("edit", edits(&[("one", "1"), ("thre e", "3"), ("two", "2")])).await;
    assert_has(told, "edit 2 of 3 failed, so none was made");
    let mut both = edits(&[("one", "1")]);
    both["old_text"] = "two".into();
    assert_has(chat.call("edit", both).await, "not both");
    assert_file(&sandbox, "a.py", "one\ntwo\nthree\n");

    let (approval, told) = chat.asked("edit", edits(&[("one", "1"), ("three", "3"), ("1", "I")]), allow()).await;
    assert_has(approval["diff"].as_str().unwrap(), "-one\n+I\n two\n-three\n+3\n");
    assert_eq!(approval["rule"], r#"permission.allow.edit.arguments = {"path":["^a\\.py$"]}"#);
    assert_eq!(told, "Changed a.py.");
    assert_eq!(chat.hunks("a.py").await.len(), 2);
    chat.post("undo", json!({})).await;
    assert_file(&sandbox, "a.py", "one\ntwo\nthree\n");
}

#[tokio::test]
async fn replace_all_changes_every_match_and_no_other_byte() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let cases: [(&[u8], _, _, &[u8], _); 4] = [
        (b"\xef\xbb\xbfx x\r\ncaf\xe9\nx\nx\r\nx", "x", "xx", b"\xef\xbb\xbfxx xx\r\ncaf\xe9\nxx\nxx\r\nxx", 5),
        (b"a\r\nb\r\nc\r\nd\r\na\r\nb", "a\nb", "1\n2\n3", b"1\r\n2\r\n3\r\nc\r\nd\r\n1\r\n2\r\n3", 2),
        (b"drop\nkeep\ndrop\ndrop\n", "drop\n", "", b"keep\n", 3),
        (b"aaa", "aa", "b", b"ba", 1),
    ];
    for (index, (before, old, new, after, count)) in cases.into_iter().enumerate() {
        let name = format!("{index}.txt");
        let path = sandbox.write(&name, before);
        let told =
            chat.call("edit", json!({ "path": name, "old_text": old, "new_text": new, "replace_all": true })).await;
        assert_eq!(told, format!("Changed {name}. Replaced {count} place(s)."));
        assert_eq!(std::fs::read(path).unwrap().escape_ascii().to_string(), after.escape_ascii().to_string());
    }
    assert_has(chat.edit("0.txt", "xx", "y").await, "To replace every one, set `replace_all`.");
}

#[tokio::test]
async fn placeholders_and_copied_line_numbers_never_reach_a_file() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let text: String = (0..80).map(|n| format!("value_{n} = {n}\n")).collect();
    sandbox.write("a.py", &text);
    let lazy = "value_0 = 1\n# ... rest unchanged ...\n";
    chat.call("read", json!({ "path": "a.py" })).await;
    assert_has(chat.call("write", json!({ "path": "a.py", "content": lazy })).await, "is a placeholder");
    assert_has(chat.edit("a.py", &text, lazy).await, "is a placeholder");
    assert_file(&sandbox, "a.py", &text);

    chat.edit("a.py", "1\tvalue_0 = 0\n2\tvalue_1 = 1\n", "1\tvalue_0 = 0\n2\tvalue_1 = -1\n").await;
    assert_file(&sandbox, "a.py", &text.replace("value_1 = 1", "value_1 = -1"));
    chat.call("write", json!({ "path": "a.py", "content": "1\tvalue_0 = 0\n2\tlast = 1\n" })).await;
    assert_file(&sandbox, "a.py", "value_0 = 0\nlast = 1\n");
}

#[tokio::test]
async fn a_file_must_be_read_before_it_is_overwritten() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("a.txt", "one\ntwo\n");
    sandbox.write("empty.txt", "");
    let write = |path: &str, content: &str| ("write", json!({ "path": path, "content": content }));
    let told =
        chat.calls(&[write("a.txt", "new\n"), ("edit", edit("a.txt", "one", "1")), write("a.txt", "new\n")]).await;
    assert_has(&told[0], "a.txt exists, and you have not read it");
    assert_has(&told[2], "a.txt has lines that you have not seen");
    assert_file(&sandbox, "a.txt", "1\ntwo\n");

    let line = |number: usize| ("read", json!({ "path": "a.txt", "offset": number, "limit": 1 }));
    assert_has(&chat.calls(&[line(2), write("a.txt", "new\n")]).await[1], "lines that you have not seen");
    chat.calls(&[line(1)]).await;
    chat.calls(&[line(2)]).await;
    for path in ["a.txt", "empty.txt", "new.txt"] {
        chat.calls(&[write(path, "first\n"), write(path, "second\n")]).await;
        assert_file(&sandbox, path, "second\n");
    }
}

#[tokio::test]
async fn a_path_from_home_is_refused_and_a_lookalike_name_is_found() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.deny.read.arguments]\npath = ['^private\u{a0}']");
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write("Notes.txt", "one\n");
    for (tool, arguments) in [
        ("edit", edit("~/n.txt", "", "x")),
        ("write", json!({ "path": "$HOME/n.txt", "content": "x" })),
        ("write", json!({ "path": "${PWD}/n.txt", "content": "x" })),
        ("write", json!({ "path": "%USERPROFILE%/n.txt", "content": "x" })),
        ("write", json!({ "path": format!("file://{}/n.txt", sandbox.project.display()), "content": "x" })),
        ("rename_file", json!({ "path": "Notes.txt", "new_path": "~/n.txt" })),
        ("apply_patch", json!({ "input": "*** Begin Patch\n*** Add File: ~/n.txt\n+x\n*** End Patch" })),
        ("read", json!({ "path": "~/n.txt" })),
    ] {
        assert_has(chat.call(tool, arguments).await, "is not expanded");
    }
    assert_eq!(chat.call("ls", json!({})).await, "Notes.txt\n");

    for (real, typed) in [("my\u{a0}notes/9.41\u{202f}AM.txt", "my notes/9.41 AM.txt"), ("cafe\u{301}’s", "café's")]
    {
        sandbox.write(real, "one\n");
        assert_eq!(chat.edit(typed, "one", "two").await, format!("Changed {real}."));
        assert_eq!(chat.call("read", json!({ "path": typed })).await, "1\ttwo\n");
    }
    sandbox.write("private\u{a0}notes", "secret");
    assert_has(chat.call("read", json!({ "path": "private notes" })).await, "permission.deny.read");
    // Some file systems ignore letter case.
    if !sandbox.project.join("notes.txt").exists() {
        assert_has(chat.call("read", json!({ "path": "notes.txt" })).await, "does not exist. Did you mean Notes.txt?");
    }
}

#[tokio::test]
async fn a_code_fence_around_a_source_file_is_refused() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    let content = "```python\nx = 1\n```\n";
    assert_has(chat.call("write", json!({ "path": "a.py", "content": content })).await, "without the fence");
    assert!(!sandbox.project.join("a.py").exists());
    chat.call("write", json!({ "path": "a.md", "content": content })).await;
    assert_file(&sandbox, "a.md", content);
}
