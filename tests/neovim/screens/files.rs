//! Keys and events that lead to a line of a file.

use serde_json::json;

use super::{POEM, Screen};
use crate::neovim::editor::ANSWER;
use crate::support::provider::Turn;

on_both_screens!(
    gf_in_an_answer_opens_the_file_beside_the_answer,
    gf_in_the_chat_spares_a_fixed_or_unsaved_window,
    the_monitor_goes_to_the_latest_edit,
    appended_text_reaches_the_draft_while_history_is_shown,
);

const NAMES_A_LINE: &str = "See other.txt:3 for that.";

async fn gf_in_an_answer_opens_the_file_beside_the_answer(screen: Screen) {
    screen.sandbox.write("other.txt", "1\n2\nthe third line\n");
    screen.sandbox.provider.script([Turn::text(NAMES_A_LINE)]);
    screen.editor.command("VantageExplain").await;
    screen.editor.until_text(ANSWER, NAMES_A_LINE).await;
    screen.editor.keys("ggwgf").await;
    screen.until_at("other.txt:3").await;
    screen.shows(&["the third line", NAMES_A_LINE]).await;
    assert_eq!(screen.editor.eval("vim.api.nvim_win_get_config(0).relative").await, "");
    screen.editor.assert_quiet().await;
}

async fn gf_in_the_chat_spares_a_fixed_or_unsaved_window(screen: Screen) {
    screen.sandbox.write("other.txt", "1\n2\nthe third line\n");
    screen.prompt([Turn::text(NAMES_A_LINE)]).await;
    screen.editor.until_answered(NAMES_A_LINE).await;
    screen.editor.keys("<Esc>1<C-w>w").await;
    for option in ["setlocal winfixbuf", "setlocal nowinfixbuf nohidden | call setline(1, 'unsaved')"] {
        screen.editor.command(option).await;
        screen.go_to_row("other.txt").await;
        screen.editor.keys("gf").await;
        screen.until_at("other.txt:3").await;
        screen.shows(&["the third line", "poem.txt"]).await;
        assert_eq!(screen.editor.eval("{ vim.wo.winbar, vim.wo.foldcolumn }").await, json!(["", "0"]));
        screen.editor.command("close | 1wincmd w").await;
    }
    screen.shows(&["unsaved"]).await;
    screen.editor.assert_quiet().await;
}

async fn the_monitor_goes_to_the_latest_edit(screen: Screen) {
    let sandbox = &screen.sandbox;
    let text = POEM.repeat(10);
    sandbox.write("long.txt", &text);
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "Begin"]).await;
    let older = text.replacen("two", "older change", 1);
    sandbox.write("long.txt", &older);
    screen.editor.command("VantageMonitor").await;
    screen.editor.until_notified("Monitoring").await;
    let mut lines: Vec<_> = older.lines().collect();
    for (number, change) in [(100, "newer change"), (60, "newest change")] {
        lines[number - 1] = change;
        std::fs::rename(sandbox.write(".git/next", lines.join("\n") + "\n"), sandbox.project.join("long.txt")).unwrap();
        screen.until_at(&format!("long.txt:{number}")).await;
        screen.shows(&[change]).await;
    }
}

async fn appended_text_reaches_the_draft_while_history_is_shown(screen: Screen) {
    let editor = &screen.editor;
    editor.lua("V.compose_append('a past prompt'); V.compose_clear(); V.compose_append('my draft')").await;
    editor.keys(":VantageCompose<CR><Up>").await;
    screen.shows(&["a past prompt"]).await;
    editor.lua("V.compose_append('one more thing')").await;
    editor.keys("<Down>").await;
    screen.shows(&["my draft", "one more thing"]).await;
    assert_eq!(editor.eval("T.text(0)").await, "my draft\n\n---\n\none more thing");
}
