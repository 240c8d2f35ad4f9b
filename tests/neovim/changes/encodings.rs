//! Buffers whose 'fileencoding' is not UTF-8.

use serde_json::json;

use super::OpenedFile;
use crate::support::assert_has;
use crate::support::provider::Turn;

/// `表示` and then `old`, in cp932.
const BEFORE: &[u8] = b"\x95\x5c\x8e\xa6\nold\n";
/// `表示` and then `日本`.
const AFTER: &[u8] = b"\x95\x5c\x8e\xa6\n\x93\xfa\x96\x7b\n";

async fn open_as_cp932() -> OpenedFile {
    let opened = OpenedFile::new("a.txt", BEFORE).await;
    opened.editor.command("edit ++enc=cp932").await;
    opened
}

#[tokio::test]
async fn the_buffers_encoding_decides_how_tools_read_and_write() {
    for modified in [false, true] {
        let opened = open_as_cp932().await;
        opened.editor.lua(&format!("vim.bo.modified = {modified}")).await;
        let write = |content: &str| ("write", json!({ "path": "a.txt", "content": content }));
        let told =
            opened.calls(&[("read", json!({ "path": "a.txt" })), write("表示\né\n"), write("表示\n日本\n")]).await;
        assert_has(&told[0], "1\t表示\n");
        assert_has(&told[1], "has no `é`");
        assert_has(&told[2], "Changed");
        opened.until_text("表示\n日本\n").await;
        opened.editor.command("silent write").await;
        assert_eq!(opened.disk(), AFTER);
    }
}

#[tokio::test]
async fn a_rewrite_lands_in_the_buffers_encoding() {
    let opened = open_as_cp932().await;
    opened.sandbox.provider.script([Turn::text("```\n表示\n日本\n```")]);
    opened.editor.command("1,2Vantage! translate").await;
    opened.until_text("表示\n日本\n").await;
    opened.editor.command("silent write").await;
    assert_eq!(opened.disk(), AFTER);
}

#[tokio::test]
async fn typed_text_that_the_encoding_lacks_is_never_replaced() {
    let opened = open_as_cp932().await;
    opened.editor.keys("GA 😀<Esc>").await;
    assert_has(opened.edit("old", "new").await, "change 'fileencoding'");
    assert_eq!(opened.text().await, "表示\nold 😀\n");
}
