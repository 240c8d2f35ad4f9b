//! Hunks that have no lines, that are mixed, or whose author is unknown. Also taking back a reject.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{Desk, POEM, settle, until_hunks};
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

const WITHOUT_LINES: &str =
    "printf 'a\\0b' > data.bin; ln -s poem.txt link; : > empty.txt; chmod +x run.sh; rm gone.txt";

async fn with_changes_without_lines() -> Desk {
    let desk = Desk::poem(false).await;
    desk.sandbox.write("run.sh", "true\n");
    desk.sandbox.write("gone.txt", "needed\n");
    desk.shell(WITHOUT_LINES).await;
    desk.editor.command("VantageChanges").await;
    desk.editor.until("#vim.fn.getqflist() == 5").await;
    desk
}

async fn until_all_is_back(desk: &Desk) {
    until("no hunks", async || desk.pending_files().await.is_empty()).await;
    for name in ["data.bin", "link", "empty.txt"] {
        assert!(desk.sandbox.project.join(name).symlink_metadata().is_err(), "{name}");
    }
    assert_eq!(fs::metadata(desk.sandbox.project.join("run.sh")).unwrap().permissions().mode() & 0o111, 0);
    assert_eq!([desk.read("gone.txt"), desk.read("poem.txt")], ["needed\n", POEM]);
}

#[tokio::test]
async fn changes_without_lines_are_rejected_in_the_quickfix_window() {
    let desk = with_changes_without_lines().await;
    assert_eq!(desk.editor.screen().await.matches("[whole file]").count(), 4);
    desk.editor.command("1VantageReject").await;
    desk.editor.until("#vim.fn.getqflist() == 4").await;
    desk.editor.command("VantageReject!").await;
    until_all_is_back(&desk).await;
}

#[tokio::test]
async fn changes_without_lines_are_rejected_by_cdo() {
    let desk = with_changes_without_lines().await;
    desk.editor.command("silent cdo VantageReject").await;
    until_all_is_back(&desk).await;
}

#[tokio::test]
async fn changes_without_lines_and_deleted_files_show_in_their_buffers() {
    let desk = with_changes_without_lines().await;
    desk.editor.command("cclose").await;
    for name in ["data.bin", "empty.txt", "run.sh"] {
        desk.editor.edit(&desk.sandbox.project.join(name)).await;
        until_hunks(&desk.editor, &[1]).await;
        assert_has(desk.editor.screen().await, "[whole file]");
    }
    desk.editor.command("VantageDiff").await;
    desk.editor.until_notified("no lines to compare").await;

    desk.editor.edit(&desk.sandbox.project.join("gone.txt")).await;
    desk.editor.until_screen("needed").await;
    desk.editor.command("VantageDiff").await;
    assert_eq!(desk.editor.eval("T.text(vim.fn.winbufnr(1))").await, "needed");
}

#[tokio::test]
async fn a_hunk_that_a_plugin_rewrote_is_mixed_and_its_refusal_shows_both_texts() {
    let desk = Desk::poem(false).await;
    desk.edit("two", "the model's words").await;
    until_hunks(&desk.editor, &[2]).await;
    desk.editor.lua("vim.fn.setline(2, \"the model's words and a plugin's\")").await;
    settle(&desk.editor).await;
    desk.editor.until_screen("[mixed: cannot be rejected]").await;

    desk.editor.command("2VantageReject").await;
    desk.editor.until_text("vantage_refusal", "and a plugin's").await;
    assert_has(desk.editor.text("vantage_refusal").await, "two");
    desk.editor.keys("q:2VantageAccept<CR>").await;
    until_hunks(&desk.editor, &[]).await;
    assert_has(desk.text().await, "and a plugin's");
}

#[tokio::test]
async fn a_change_of_unknown_author_is_labelled_and_undone_only_on_request() {
    let desk = Desk::poem(false).await;
    desk.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sleep ']\n");
    let (last, feed) = Turn::live();
    desk.sandbox.provider.script([Turn::call("bash", json!({ "command": "sleep 600", "background": true })), last]);
    desk.start("auto").await;
    until("the job to start", async || desk.sandbox.provider.requests().len() == 2).await;
    desk.sandbox.write("poem.txt", POEM.replace("two", "TWO"));
    feed.send("Done.");
    feed.finish();
    desk.finish().await;
    desk.editor.until_screen("[author unknown]").await;

    desk.editor.command("VantageUndo").await;
    desk.editor.until_notified("because the author is unknown: poem.txt").await;
    assert_has(desk.read("poem.txt"), "TWO");
    desk.editor.command("VantageUndo unknown").await;
    desk.until_text(POEM).await;
}

#[tokio::test]
async fn a_reject_is_taken_back_even_after_its_buffer_has_gone() {
    let desk = Desk::poem(false).await;
    desk.edit("two", "TWO").await;
    until_hunks(&desk.editor, &[2]).await;
    desk.editor.command("2VantageReject").await;
    until_hunks(&desk.editor, &[]).await;
    desk.editor.keys("<Plug>(vantage-unreject)").await;
    until_hunks(&desk.editor, &[2]).await;

    desk.editor.command("VantageBaseline").await;
    desk.editor.until_notified("Baseline set").await;
    let mine = desk.sandbox.write("mine.txt", "my own work\n");
    desk.editor.command("VantageReviewChanges").await;
    desk.editor.until_screen("my own work").await;
    desk.editor.command("cclose | edit mine.txt | VantageReject!").await;
    desk.editor.until("vim.fn.bufloaded('mine.txt') == 0").await;
    assert!(!mine.exists());
    desk.editor.command("VantageUnreject").await;
    desk.editor.until_notified("changes to mine.txt are pending again").await;
    assert_eq!(desk.read("mine.txt"), "my own work\n");
}
