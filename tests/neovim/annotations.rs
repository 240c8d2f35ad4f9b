//! Annotations on the screen.

use serde_json::json;

use crate::daemon::explain::{CART, annotating, commit, editing_cart, offered, sent, until_gone};
use crate::neovim::editor::{ANSWER, Editor};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const ON_SUM: &str = "  ▎ Starts at nothing.\n  local sum = 0\n";

async fn annotated_cart() -> (Sandbox, Editor) {
    let (sandbox, editor) = editing_cart(100).await;
    sandbox.provider.script([annotating(&[(2, "local sum = 0", "Starts at nothing.")])]);
    editor.command("2VantageAnnotate").await;
    editor.until_screen(ON_SUM).await;
    (sandbox, editor)
}

#[tokio::test]
async fn a_note_on_the_first_line_shows_and_wraps_to_its_window() {
    let (sandbox, editor) = editing_cart(80).await;
    let text = "Adds up the prices of all the items in a cart, in cents.";
    sandbox.provider.script([annotating(&[(1, "local function total(items)", text)])]);
    editor.command("VantageAnnotate").await;
    editor.until_screen(&format!("▎ {text}\nlocal function total(items)\n")).await;
    editor.command("botright 49vnew").await;
    editor.until_screen("▎ Adds up the prices of all   │").await;
    assert_has(editor.screen().await, "▎ the items in a cart, in     │");
    editor.command("close").await;
    editor.until_screen(text).await;
}

#[tokio::test]
async fn each_scope_marks_its_lines() {
    let (sandbox, editor) = editing_cart(100).await;
    editor.edit(&sandbox.write("long.lua", (1..=100).map(|n| format!("line({n})\n")).collect::<String>())).await;
    editor.keys("3G").await;
    for (call, lines, budget) in [
        ("vim.cmd('VantageAnnotate')", "3", 1),
        ("vim.cmd('VantageAnnotate line')", "3", 1),
        ("vim.cmd('VantageAnnotate visible')", "1-28", 7),
        ("vim.cmd('VantageAnnotate buffer')", "1-100", 15),
        ("vim.cmd('10,20VantageAnnotate 5')", "10-20", 5),
        ("V.annotate({ fargs = { 'buffer', '20' } })", "1-100", 20),
    ] {
        sandbox.provider.script([annotating(&[])]);
        editor.lua(&format!("T.notices = {{}}; {call}")).await;
        editor.until_notified("No annotations.").await;
        assert_has(sent(&sandbox), &format!("long.lua:{lines},"));
        assert_has(sent(&sandbox), &format!("at most {budget} "));
    }
    sandbox.provider.script([Turn::text(r#"[{"line": 9, "anchor": "line(4)", "text": "By completion."}]"#)]);
    editor.command("VantageAnnotate buffer runtime=completion").await;
    editor.until_screen("▎ By completion.\nline(4)").await;
    assert!(offered(&sandbox).is_empty());

    for (arguments, message) in [("VantageAnnotate 0", "cannot use `0`"), ("1,2VantageAnnotate buffer", "not both")] {
        editor.command(arguments).await;
        editor.until_notified(message).await;
    }
}

#[tokio::test]
async fn a_slow_request_is_announced_and_can_be_cancelled() {
    let (sandbox, editor) = editing_cart(100).await;
    editor.setup("{ commands = { annotate = { waiting_message_ms = 1 } } }").await;
    let (turn, _feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("VantageAnnotate").await;
    editor.until_notified("Still waiting").await;
    editor.command("VantageCancel").await;
    editor.until_notified("Cancelled 1 run.").await;
}

#[tokio::test]
async fn a_note_follows_its_code_through_edits_and_branches() {
    let (sandbox, editor) = annotated_cart().await;
    commit(&sandbox).await;
    editor.keys("2Gddjp").await;
    editor.until_screen(&format!("item.price\n{ON_SUM}")).await;
    editor.keys("ccgone()<Esc>").await;
    editor.until_screen("▎ [stale] Starts at nothing.\n").await;
    assert_has(editor.screen().await, "▎ was: local sum = 0\n");
    editor.command("edit!").await;
    editor.until_screen(&format!("(items)\n{ON_SUM}")).await;

    sandbox.git(&["switch", "-qc", "other"]).await;
    sandbox.write("cart.lua", "return nil\n");
    commit(&sandbox).await;
    editor.command("checktime").await;
    editor.until_screen("[stale]").await;
    sandbox.git(&["switch", "-q", "-"]).await;
    editor.command("checktime").await;
    editor.until_screen(&format!("(items)\n{ON_SUM}")).await;
}

#[tokio::test]
async fn every_editor_shows_a_note_in_its_own_text_until_one_clears_it() {
    let (sandbox, first) = annotated_cart().await;
    let link = sandbox.home.join("link");
    std::os::unix::fs::symlink(&sandbox.project, &link).unwrap();
    let second = Editor::start(&sandbox).await;
    second.edit(&link.join("cart.lua")).await;
    second.command("call append(0, ['-- Unsaved', ''])").await;
    second.command("VantageAnnotationShow").await;
    second.until_screen(ON_SUM).await;

    sandbox.provider.script([annotating(&[(6, "return sum", "The total.")])]);
    first.command("6VantageAnnotate").await;
    second.until_screen("▎ The total.\n  return sum").await;
    second.command("VantageAnnotationClear").await;
    until_gone(&first, "▎").await;
    until_gone(&second, "▎").await;
}

#[tokio::test]
async fn a_note_can_be_asked_about_fixed_and_dismissed() {
    let (sandbox, editor) = annotated_cart().await;
    sandbox.provider.script([Turn::text("So that it is a number.")]);
    editor.command("VantageAnnotationAsk why?").await;
    editor.until_text(ANSWER, "So that it is a number.").await;
    assert_has(sent(&sandbox), "Starts at nothing.");
    assert_has(sent(&sandbox), "cart.lua:2,");
    editor.keys("q").await;

    let edit = json!({ "path": "cart.lua", "old_text": "return sum", "new_text": "return sum or 0" });
    sandbox.provider.script([Turn::call("edit", edit), Turn::text("Mended.")]);
    editor.command("VantageAnnotationFix").await;
    editor.until_notified("Mended.").await;
    assert_has(sent(&sandbox), "Fix what the note points out.");
    editor.until_text("lua", "return sum or 0").await;

    editor.command("VantageAnnotationDismiss").await;
    until_gone(&editor, "Starts at nothing.").await;
    editor.lua("V.dismiss_annotation()").await;
    editor.until_notified("There is no annotation").await;
}

#[tokio::test]
async fn notes_in_an_unnamed_buffer_stay_text() {
    let (sandbox, editor) = editing_cart(40).await;
    editor.command("enew").await;
    editor.lua(&format!("vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split([[{CART}]], '\\n'))")).await;
    let hostile = format!("a\0b\rc\x1b[31md\nvim: set sw=7 :\n{}", "字".repeat(20));
    sandbox.provider.script([annotating(&[(6, "return sum", "First.")]), annotating(&[(6, "return sum", &hostile)])]);
    editor.command("6VantageAnnotate").await;
    editor.until_screen("First.").await;
    editor.command("6VantageAnnotate").await;
    let rows = format!("  ▎ a b c [31md\n  ▎ vim: set sw=7 :\n  ▎ {}\n  ▎ 字字\n  return sum", "字".repeat(18));
    editor.until_screen(&rows).await;
    assert_lacks(editor.screen().await, "First.");
    editor.lua("V.clear_annotations()").await;
    until_gone(&editor, "▎").await;
}

#[tokio::test]
async fn a_note_on_the_top_line_of_a_scrolled_window_shows() {
    let (sandbox, editor) = editing_cart(80).await;
    editor.edit(&sandbox.write("long.txt", (1..=200).map(|line| format!("line {line}\n")).collect::<String>())).await;
    editor.keys("100Gzt").await;
    sandbox.provider.script([annotating(&[(100, "line 100", "At the top.")])]);
    editor.command("VantageAnnotate visible").await;
    editor.until_screen("▎ At the top.\nline 100").await;
}
