//! `vantage mcp` and real Neovims.

use serde_json::json;

use super::{Guest, POEM, caught_up, edit, host, on_disk, stop, with_poem};
use crate::neovim::editor::Editor;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

const FOCUS: &str = "{ vim.fn.win_getid(), vim.fn.getcurpos(), vim.fn.mode(), vim.v.errmsg }";

async fn hosted() -> (Sandbox, Editor, Guest) {
    let sandbox = with_poem().await;
    let (editor, guest) = (host(&sandbox, "{}").await, Guest::start(&sandbox, &[]).await);
    (sandbox, editor, guest)
}

#[tokio::test]
async fn the_selection_is_found_live_and_from_another_window() {
    let (_sandbox, editor, mut guest) = hosted().await;
    let cursor = "The cursor is in poem.txt, on line 1:\n```\none\n```\nNothing is selected.";
    assert_eq!(guest.selection().await.unwrap(), cursor);
    editor.keys("jA漢<Esc>0lvj").await;
    editor.until("vim.fn.mode() == 'v' and vim.fn.line('.') == 3").await;
    assert_eq!(guest.selection().await.unwrap(), "The user has selected, in poem.txt, lines 2-3:\n```\nwo漢\nth\n```");
    assert_eq!(editor.eval("vim.fn.mode()").await, "v");

    editor.keys("V<Esc>:new | terminal cat<CR>i").await;
    editor.until("vim.fn.mode() == 't'").await;
    assert_has(guest.selection().await.unwrap(), "The last selection there was in lines 2-3:\n```\ntwo漢\nthree\n```");
    assert_has(guest.call("workspace", json!({})).await.unwrap(), "poem.txt:3: unsaved");
    assert_has(guest.call("read", json!({ "path": "poem.txt" })).await.unwrap(), "two漢");
    assert_eq!(editor.eval("vim.fn.mode()").await, "t");
}

#[tokio::test]
async fn no_secret_gets_out_through_the_editor() {
    let sandbox = with_poem().await;
    let editor = host(&sandbox, "{ privacy = { { exclude = { 'diary.txt' } } } }").await;
    let mut guest = Guest::start(&sandbox, &[]).await;
    let report = "vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, { { lnum = 0, col = 0, message = vim.fn.getline(1) } })";
    editor.lua(report).await;
    std::os::unix::fs::symlink(sandbox.write(".env.local", "hunter2\n"), sandbox.project.join("link.txt")).unwrap();
    for path in
        [sandbox.write(".env", "hunter2\n"), sandbox.write("diary.txt", "hunter2\n"), sandbox.project.join("link.txt")]
    {
        editor.edit(&path).await;
        editor.lua(report).await;
        assert_has(guest.selection().await.unwrap_err(), "may not be read");
    }
    assert_has(guest.call("diagnostics", json!({})).await.unwrap(), "poem.txt:1: error: one");
    assert_lacks(guest.call("workspace", json!({})).await.unwrap(), "diary");
    assert_lacks(json!(guest.0.seen).to_string(), "hunter2");
}

#[tokio::test]
async fn the_neovim_that_was_last_used_in_the_workspace_answers() {
    let (sandbox, first, mut guest) = hosted().await;
    let second = host(&sandbox, "{}").await;
    second.keys("G").await;
    caught_up(&second).await;
    assert_has(guest.selection().await.unwrap(), "line 4");

    caught_up(&first).await;
    first.keys("j").await;
    caught_up(&first).await;
    assert_has(guest.selection().await.unwrap(), "line 2");

    let elsewhere = Editor::start(&sandbox).await;
    elsewhere.command("cd ~ | VantageConnect").await;
    caught_up(&elsewhere).await;
    assert_has(guest.selection().await.unwrap(), "line 2");

    first.quit().await;
    caught_up(&second).await;
    assert_has(guest.selection().await.unwrap(), "line 4");
}

#[tokio::test]
async fn neovim_is_reached_again_through_a_daemon_that_the_guest_starts() {
    let (sandbox, editor, mut guest) = hosted().await;
    sandbox.vantage(&["stop"]).await;
    editor.until("not require('vantage.daemon.client').is_connected()").await;
    until("Neovim to be reached", async || guest.selection().await.is_ok()).await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn notes_and_lists_appear_while_the_user_types() {
    let (_sandbox, editor, mut guest) = hosted().await;
    editor.keys("Ozero").await;
    editor.until("vim.fn.getline(1) == 'zero'").await;
    caught_up(&editor).await;
    let focus = editor.eval(FOCUS).await;

    let notes = [stop(2, "two", "Even."), stop(3, "two", "Prime.")];
    guest.call("annotate", json!({ "annotations": notes })).await.unwrap();
    editor.until_screen("one\n▎ Even.\n▎ Prime.\ntwo").await;
    let items = json!([{ "path": "poem.txt", "line": 2, "text": "First." }]);
    guest.call("show_locations", json!({ "title": "Numbers", "items": items })).await.unwrap();
    assert_eq!(editor.eval("vim.fn.getqflist()[1].text").await, "First.");
    guest.call("show_walkthrough", json!({ "stops": [stop(4, "four", "The end.")] })).await.unwrap();
    editor.until_screen("▎ The end.\nfour").await;
    editor.until_notified("helper has a walkthrough").await;
    assert_eq!(editor.eval(FOCUS).await, focus);

    editor.keys("<Esc>").await;
    editor.until_screen("poem.txt|5| The end.").await;
    assert_eq!(editor.eval("vim.fn.win_getid()").await, focus[0]);
}

#[tokio::test]
async fn a_diff_tour_waits_in_a_tab_page_of_its_own() {
    let (sandbox, editor, mut guest) = hosted().await;
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "Poem"]).await;
    sandbox.write("poem.txt", POEM.replace("two", "2"));
    editor.command("checktime").await;
    let focus = editor.eval(FOCUS).await;
    let mut removed = stop(2, "two", "Too long.");
    removed["side"] = "left".into();
    let tour = json!({ "stops": [removed, stop(2, "2", "Shorter.")] });

    guest.call("show_diff_tour", tour.clone()).await.unwrap();
    editor.until("vim.fn.tabpagenr('$') == 2").await;
    caught_up(&editor).await;
    assert_eq!(editor.eval(FOCUS).await, focus);
    editor.command("VantageDiffTourNext").await;
    editor.until_screen("(1/2) Too long.").await;
    editor.keys("q").await;

    guest.call("show_diff_tour", tour).await.unwrap();
    editor.until("vim.fn.tabpagenr('$') == 2").await;
    editor.keys("gt").await;
    editor.until_screen("(1/2) Too long.").await;
    editor.keys("]c").await;
    editor.until_screen("(2/2) Shorter.").await;
    assert!(!sandbox.project.join(".vantage").exists());
    assert_has(
        guest.call("show_diff_tour", json!({ "base": "nope", "stops": [stop(1, "one", "x")] })).await.unwrap_err(),
        "nope",
    );
}

#[tokio::test]
async fn an_edit_is_a_hunk_and_the_guest_hears_of_its_rejection() {
    let (sandbox, editor, mut guest) = hosted().await;
    editor.keys("GA!<Esc>").await;
    editor.until("vim.bo.modified").await;
    caught_up(&editor).await;
    assert_has(guest.call("write", json!({ "path": "poem.txt", "content": "" })).await.unwrap_err(), "Read all of it");
    assert_has(guest.call("edit", edit("two", "2")).await.unwrap(), "not saved");
    editor.until_screen("two\n▎ 2").await;

    editor.command("VantageReject!").await;
    editor.until("T.text(0) == 'one\\ntwo\\nthree\\nfour!'").await;
    assert_eq!(on_disk(&sandbox), POEM);
    caught_up(&editor).await;
    let mut told = String::new();
    until("the guest to hear", async || {
        told += &guest.selection().await.unwrap();
        told.contains("rejected")
    })
    .await;
}
