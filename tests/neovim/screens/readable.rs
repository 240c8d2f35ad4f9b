//! Everything stays readable, also on a small screen.

use serde_json::json;

use super::{Screen, edit, rows_with};
use crate::neovim::editor::CHAT;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

on_both_screens!(
    the_chat_leaves_room_for_code,
    a_long_row_ends_in_an_ellipsis_at_any_width,
    a_table_is_aligned_and_its_cells_wrap,
    a_message_of_several_lines_is_shown_in_lines,
    a_hunk_and_an_error_both_have_their_sign,
);

async fn the_chat_leaves_room_for_code(screen: Screen) {
    screen.prompt([Turn::text("First.\nSecond.\nThird.")]).await;
    screen.shows(&["one", "\nten", "First.", "Third.", "submit <CR>"]).await;
}

async fn a_long_row_ends_in_an_ellipsis_at_any_width(screen: Screen) {
    let long = "漢 word".repeat(20);
    let (pause, _feed) = Turn::live();
    screen.allow_work().await;
    screen.prompt([edit("two", &long).and_call("grep", json!({ "pattern": long })), pause]).await;
    screen.shows(&["✓ grep"]).await;
    for resize in ["", "set columns=70"] {
        screen.editor.command(resize).await;
        screen.editor.until("T.screen():find('✓ grep [^\\n]*… +[%d.]+ m?s\\n')").await;
        screen.editor.until("T.screen():find('2 %+ [^\\n]*…\\n')").await;
    }
    screen.editor.command("set columns=400").await;
    screen.editor.lua("vim.api.nvim_win_set_width(vim.fn.bufwinid(T.buf('vantage')), 300)").await;
    screen.editor.until_text(CHAT, &format!("+ {long}\n")).await;
}

async fn a_table_is_aligned_and_its_cells_wrap(screen: Screen) {
    let note = "a note that is far too long for one row of a narrow window, up to its end";
    let table = format!("Name | Size | Note\n:--|--:|---\n`a|b` | 1 | **short**\n漢字 | 1000 | {note}");
    let (turn, feed) = Turn::live();
    screen.prompt([turn]).await;
    feed.send(&format!("```\n| in | code |\n|---|---|\n```\n\n{table}"));
    screen.shows(&[":--|--:|---"]).await;
    feed.finish();
    screen
        .shows(&["Name │ Size │ Note", "a|b  │    1 │ short", "漢字 │ 1000 │ a note that", "     │      │ ", "its end"])
        .await;
    assert_has(screen.editor.text(CHAT).await, "| in | code |\n|---|---|");

    screen.editor.command("set columns=400").await;
    screen.editor.lua("vim.api.nvim_win_set_width(vim.fn.bufwinid(T.buf('vantage')), 300)").await;
    screen.shows(&[&format!("漢字 │ 1000 │ {note}")]).await;
    screen.editor.assert_quiet().await;
}

async fn a_message_of_several_lines_is_shown_in_lines(screen: Screen) {
    screen.editor.lua("vim.notify = T.stock_notify; require('vantage.ui.notify').info('First.\\nSecond.')").await;
    screen.shows(&["Second."]).await;
    let shown = screen.editor.screen().await;
    assert_eq!(rows_with(&shown, "Second.").len(), 1, "{shown}");
    assert_lacks(rows_with(&shown, "First.").concat(), "Second.");
    assert_has(screen.editor.eval("vim.fn.execute('messages')").await.as_str().unwrap(), "Vantage: First.\nSecond.");
}

async fn a_hunk_and_an_error_both_have_their_sign(screen: Screen) {
    screen.allow_work().await;
    screen.prompt([edit("two", "TWO"), Turn::text("Shouted.")]).await;
    screen.shows(&["▎ TWO"]).await;
    let error = "{ { lnum = 1, col = 0, message = 'too loud' } }";
    screen.editor.keys("<Esc>").await;
    screen.editor.until("vim.fn.mode() == 'n'").await;
    screen.editor.lua(&format!("vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 1, {error})")).await;
    screen.shows(&["E ▎ TWO"]).await;

    screen.editor.keys("1<C-w>w:VantageAccept!<CR>").await;
    screen.shows(&["E TWO"]).await;
    screen.editor.until("vim.wo.signcolumn == 'auto'").await;
}
