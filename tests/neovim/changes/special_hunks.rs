//! Hunks that have no lines, that are mixed, or whose author is unknown. Also taking back a reject.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{OpenedFile, POEM, settle, until_hunks};
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

const WITHOUT_LINES: &str =
    "printf 'a\\0b' > data.bin; ln -s poem.txt link; : > empty.txt; chmod +x run.sh; rm gone.txt";

async fn with_changes_without_lines() -> OpenedFile {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.write("run.sh", "true\n");
    opened.sandbox.write("gone.txt", "needed\n");
    opened.shell(WITHOUT_LINES).await;
    opened.editor.command("VantageChanges").await;
    opened.editor.until("#vim.fn.getqflist() == 5").await;
    opened
}

async fn until_all_is_back(opened: &OpenedFile) {
    until("no hunks", async || opened.pending_files().await.is_empty()).await;
    for name in ["data.bin", "link", "empty.txt"] {
        assert!(opened.sandbox.project.join(name).symlink_metadata().is_err(), "{name}");
    }
    assert_eq!(fs::metadata(opened.sandbox.project.join("run.sh")).unwrap().permissions().mode() & 0o111, 0);
    assert_eq!([opened.read("gone.txt"), opened.read("poem.txt")], ["needed\n", POEM]);
}

#[tokio::test]
async fn changes_without_lines_are_rejected_in_the_quickfix_window() {
    let opened = with_changes_without_lines().await;
    assert_eq!(opened.editor.screen().await.matches("[whole file]").count(), 4);
    opened.editor.command("1VantageReject").await;
    opened.editor.until("#vim.fn.getqflist() == 4").await;
    opened.editor.command("VantageReject!").await;
    until_all_is_back(&opened).await;
}

#[tokio::test]
async fn changes_without_lines_are_rejected_by_cdo() {
    let opened = with_changes_without_lines().await;
    opened.editor.command("silent cdo VantageReject").await;
    until_all_is_back(&opened).await;
}

#[tokio::test]
async fn changes_without_lines_and_deleted_files_show_in_their_buffers() {
    let opened = with_changes_without_lines().await;
    opened.editor.command("cclose").await;
    for name in ["data.bin", "empty.txt", "run.sh"] {
        opened.editor.edit(&opened.sandbox.project.join(name)).await;
        until_hunks(&opened.editor, &[1]).await;
        assert_has(opened.editor.screen().await, "[whole file]");
    }
    opened.editor.command("VantageDiff").await;
    opened.editor.until_notified("no lines to compare").await;

    opened.editor.edit(&opened.sandbox.project.join("gone.txt")).await;
    opened.editor.until_screen("needed").await;
    opened.editor.command("VantageDiff").await;
    assert_eq!(opened.editor.eval("T.text(vim.fn.winbufnr(1))").await, "needed");
}

#[tokio::test]
async fn a_hunk_that_a_plugin_rewrote_is_mixed_and_its_refusal_shows_both_texts() {
    let opened = OpenedFile::poem(false).await;
    opened.edit("two", "the model's words").await;
    until_hunks(&opened.editor, &[2]).await;
    opened.editor.lua("vim.fn.setline(2, \"the model's words and a plugin's\")").await;
    settle(&opened.editor).await;
    opened.editor.until_screen("[mixed: cannot be rejected]").await;

    opened.editor.command("2VantageReject").await;
    opened.editor.until_text("vantage_refusal", "and a plugin's").await;
    assert_has(opened.editor.text("vantage_refusal").await, "two");
    opened.editor.keys("q:2VantageAccept<CR>").await;
    until_hunks(&opened.editor, &[]).await;
    assert_has(opened.text().await, "and a plugin's");
}

#[tokio::test]
async fn a_change_of_unknown_author_is_labelled_and_undone_only_on_request() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sleep ']\n");
    let (last, feed) = Turn::live();
    opened.sandbox.provider.script([Turn::call("bash", json!({ "command": "sleep 600", "background": true })), last]);
    opened.start("auto").await;
    until("the job to start", async || opened.sandbox.provider.requests().len() == 2).await;
    opened.sandbox.write("poem.txt", POEM.replace("two", "TWO"));
    feed.send("Done.");
    feed.finish();
    opened.finish().await;
    opened.editor.until_screen("[author unknown]").await;

    opened.editor.command("VantageUndo").await;
    opened.editor.until_notified("because the author is unknown: poem.txt").await;
    assert_has(opened.read("poem.txt"), "TWO");
    opened.editor.command("VantageUndo unknown").await;
    opened.until_text(POEM).await;
}

#[tokio::test]
async fn a_reject_is_taken_back_even_after_its_buffer_has_gone() {
    let opened = OpenedFile::poem(false).await;
    opened.edit("two", "TWO").await;
    until_hunks(&opened.editor, &[2]).await;
    opened.editor.command("2VantageReject").await;
    until_hunks(&opened.editor, &[]).await;
    opened.editor.keys("<Plug>(vantage-unreject)").await;
    until_hunks(&opened.editor, &[2]).await;

    opened.editor.command("VantageBaseline").await;
    opened.editor.until_notified("Baseline set").await;
    let mine = opened.sandbox.write("mine.txt", "my own work\n");
    opened.editor.command("VantageReviewChanges").await;
    opened.editor.until_screen("my own work").await;
    opened.editor.command("cclose | edit mine.txt | VantageReject!").await;
    opened.editor.until("vim.fn.bufloaded('mine.txt') == 0").await;
    assert!(!mine.exists());
    opened.editor.command("VantageUnreject").await;
    opened.editor.until_notified("changes to mine.txt are pending again").await;
    assert_eq!(opened.read("mine.txt"), "my own work\n");
}
