//! Files that are not UTF-8.

use std::fs;

use serde_json::{Value, json};

use crate::daemon::changes::chat::*;
use crate::support::{Sandbox, assert_has};

/// `表示` in Shift-JIS. The second byte is a backslash in ASCII.
const SHIFT_JIS: &[u8] = b"# \x95\x5c\x8e\xa6\nold\n";

#[track_caller]
fn assert_bytes(sandbox: &Sandbox, path: &str, expected: &[u8]) {
    let bytes = fs::read(sandbox.project.join(path)).unwrap();
    assert_eq!(bytes.escape_ascii().to_string(), expected.escape_ascii().to_string(), "{path}");
}

fn patch(path: &str, old: &str, new: &str) -> Value {
    json!({ "input": format!("*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch") })
}

#[tokio::test]
async fn editorconfig_decides_how_every_tool_reads_and_writes() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write(".editorconfig", "[*]\ncharset = utf-8\n");
    let cases: [(&str, &str, &[u8]); 5] = [
        ("latin1", "café", b"caf\xe9"),
        ("shift_jis", "表示〜", b"\x95\x5c\x8e\xa6\x81\x60"),
        ("cp932", "表示～", b"\x95\x5c\x8e\xa6\x81\x60"),
        ("cp936", "中文", b"\xd6\xd0\xce\xc4"),
        ("cp1251", "да", b"\xe4\xe0"),
    ];
    for (charset, word, encoded) in cases {
        sandbox.write(format!("{charset}/.editorconfig"), format!("[*.txt]\ncharset = {charset}\n"));
        let path = &format!("{charset}/a.txt");
        let original = [encoded, b"\r\nold\r\n"].concat();
        sandbox.write(path, &original);
        assert_eq!(chat.call("read", json!({ "path": path })).await, format!("1\t{word}\n2\told\n"));
        assert_has(chat.call("write", json!({ "path": path, "content": format!("{word}\nold\n") })).await, "unchanged");
        assert_has(chat.edit(path, "old", &format!("new {word}")).await, "Changed");
        assert_has(chat.call("apply_patch", patch(path, &format!("new {word}"), &format!("{word}!"))).await, "Changed");
        assert_bytes(&sandbox, path, &[encoded, b"\r\n", encoded, b"!\r\n"].concat());
        chat.resolve(path, "reject", Value::Null).await;
        assert_bytes(&sandbox, path, &original);

        let new = &format!("{charset}/new.txt");
        chat.call("write", json!({ "path": new, "content": word })).await;
        assert_bytes(&sandbox, new, encoded);
    }
}

#[tokio::test]
async fn a_character_that_the_encoding_lacks_is_refused() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    for (charset, character) in [("latin1", "€"), ("cp932", "é"), ("cp932", "¥"), ("gbk", "😀")] {
        sandbox.write(".editorconfig", format!("[*]\ncharset = {charset}\n"));
        sandbox.write("a.txt", "old\n");
        assert_has(chat.edit("a.txt", "old", character).await, &format!("has no `{character}`"));
        assert_bytes(&sandbox, "a.txt", b"old\n");
    }
}

#[tokio::test]
async fn lines_that_do_not_convert_back_keep_their_bytes() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.write(".editorconfig", "[*]\ncharset = cp932\n");
    // The first character has a second code, which the encoder prefers. The next line is malformed.
    sandbox.write("a.txt", b"\x87\x9a\nbad \xff\nold\n");
    assert_has(chat.edit("a.txt", "old", "new").await, "Changed");
    assert_has(chat.edit("a.txt", "bad", "good").await, "line 2 has bytes that are not valid Shift_JIS");
    assert_bytes(&sandbox, "a.txt", b"\x87\x9a\nbad \xff\nnew\n");
}

#[tokio::test]
async fn with_no_declared_encoding_only_ascii_text_can_change() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "edits").await;
    for original in [SHIFT_JIS, b"# \xd6\xd0\xce\xc4\nold\n", b"# caf\xe9\nold\n"] {
        sandbox.write("a.txt", original);
        chat.call("read", json!({ "path": "a.txt" })).await;
        let write = |content: &str| ("write", json!({ "path": "a.txt", "content": content }));
        let harmful = [
            ("edit", edit("a.txt", "old", "né")),
            ("apply_patch", patch("a.txt", "old", "né")),
            write(&String::from_utf8_lossy(original)),
            write("# ??\nold\n"),
        ];
        for (tool, arguments) in harmful {
            assert_has(chat.call(tool, arguments).await, "set `charset` in .editorconfig");
            assert_bytes(&sandbox, "a.txt", original);
        }
        assert_has(chat.edit("a.txt", "old\n", "new\n").await, "Changed");
        assert_bytes(&sandbox, "a.txt", &[&original[..original.len() - 4], b"new\n"].concat());
    }
    sandbox.write("b.txt", SHIFT_JIS);
    assert_has(chat.edit("b.txt", "\\", "/").await, "not UTF-8");
    assert_bytes(&sandbox, "b.txt", SHIFT_JIS);
}
