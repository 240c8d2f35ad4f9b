//! Where the chat shows, and how it looks.

use serde_json::json;

use super::{editing, exchange};
use crate::neovim::editor::Editor;
use crate::neovim::last_message;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

/// Compares the screen after a short task with a file beside this one, in which each time is zero.
async fn check_screen(columns: i64, expected: &str) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::sized(&sandbox, columns, 30).await;
    sandbox.write("main.lua", "return 1 + 1\n");
    editor.command("edit main.lua | set noruler").await;
    editor.setup("{ ui = { chat = { height = 0.7, show_stats = false } } }").await;
    let calls = Turn::call("read", json!({ "path": "main.lua" })).and_call("grep", json!({ "pattern": "return" }));
    let answer = "It **adds** two numbers, and gives the sum to whoever loads it:\n\n```lua\nreturn 2\n```";
    sandbox.provider.script([calls.reasoning("I should look."), Turn::text(answer)]);
    editor.command("Vantage what does @main.lua do?").await;
    editor.until_answered("return 2").await;
    editor.until_screen("Done ·").await;
    let screen = r#"(T.screen():gsub("  +[%d.]+ m?s\n", "  0 ms\n"):gsub("· [%d.]+ s\n", "· 0 s\n"):gsub("%s+$", ""))"#;
    editor.until("not T.screen():find('%*%*')").await;
    let seen = editor.eval(screen).await;
    assert!(seen == expected.trim_end(), "the screen is\n{}", seen.as_str().unwrap());
}

#[tokio::test]
async fn the_chat_at_160_columns() {
    check_screen(160, include_str!("wide.screen")).await;
}

#[tokio::test]
async fn the_chat_at_40_columns() {
    check_screen(40, include_str!("narrow.screen")).await;
}

#[tokio::test]
async fn a_split_a_float_and_a_tab_toggle_and_still_know_the_file() {
    for (position, shown) in
        [("left", json!([1, 3, ""])), ("float", json!([1, 3, "editor"])), ("tab", json!([2, 3, ""]))]
    {
        let (sandbox, editor) = editing("THE CODE\n").await;
        editor.setup(&format!("{{ ui = {{ chat = {{ position = '{position}' }} }} }}")).await;
        let state = "{ vim.fn.tabpagenr(), #vim.api.nvim_list_wins(), vim.api.nvim_win_get_config(0).relative }";
        sandbox.provider.script([Turn::text("Seen.")]);
        editor.keys(":VantageToggle<CR>about #buffer.<CR>").await;
        editor.until_answered("Seen.").await;
        assert_has(last_message(&sandbox), "THE CODE");
        assert_eq!(editor.eval(state).await, shown);

        editor.keys("<Esc>:VantageToggle<CR>").await;
        assert_eq!(editor.eval(state).await, json!([1, 1, ""]));
        exchange(&sandbox, &editor, "more", "Again.").await;
        assert_has(editor.screen().await, "Seen.");
        editor.command("Vantage").await;
        editor.keys("<Esc>:quit<CR>").await;
        editor.until("#vim.api.nvim_list_wins() == 1").await;
        editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn two_chats_stream_at_once() {
    let (sandbox, editor) = editing("").await;
    let ((first, first_feed), (second, second_feed)) = (Turn::live(), Turn::live());
    sandbox.provider.script([first, second]);
    editor.command("Vantage one").await;
    first_feed.send("First, ");
    editor.until_screen("First,").await;
    editor.command("VantageNew! two").await;
    second_feed.send("Second.");
    first_feed.send("still.");
    editor.until_screen("Second.").await;
    editor.until_screen("First, still.").await;
    editor.assert_quiet().await;
}
