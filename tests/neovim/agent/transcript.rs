//! What the transcript shows of tools, and what its keys do.

use serde_json::json;

use super::{approve, editing, enter_transcript, exchange};
use crate::neovim::editor::CHAT;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn a_command_shows_its_output_live_and_then_folds() {
    let (sandbox, editor) = editing("").await;
    let command = "printf '\\033[31m%s\\n' ear''ly\nuntil [ -e go ]; do sleep 0.02; done\necho la''te";
    sandbox.provider.script([Turn::call("bash", json!({ "command": command })), Turn::text("Ran.")]);
    editor.command("Vantage run it").await;
    approve(&editor, "printf").await;
    editor.until_screen("  early").await;
    sandbox.write("go", "");
    editor.until_answered("Ran.").await;
    assert_lacks(editor.screen().await, "early");
    editor.until("T.screen():find('▸✓ [^\\n]* [%d.]+ m?s\\n')").await;

    enter_transcript(&editor).await;
    editor.keys("5Gza").await;
    editor.until_screen("  late").await;
    assert_has(editor.text(CHAT).await, "\n  until [ -e go ]; do sleep 0.02; done\n");
}

#[tokio::test]
async fn a_code_block_is_yanked_or_applied_as_one_undo_step() {
    let (sandbox, editor) = editing("one\ntwo\nthree\n").await;
    editor.keys("A!<Esc>jV<Esc>").await;
    exchange(&sandbox, &editor, "how", "So:\n\n- first\n  ```lua\n  a\n    b\n  ```\n\n````\n```\nlast\n````").await;
    enter_transcript(&editor).await;
    editor.keys("G\"xgy").await;
    assert_eq!(editor.eval("vim.fn.getreg('x')").await, "```\nlast\n");

    editor.lua("T.choose('lines 2-2')").await;
    editor.keys("?lua<CR>ga<C-w>h").await;
    assert_eq!(editor.eval("T.text(0)").await, "one!\na\n  b\nthree");
    editor.keys("u").await;
    assert_eq!(editor.eval("T.text(0)").await, "one!\ntwo\nthree");
}

#[tokio::test]
async fn keys_jump_by_message_and_open_a_named_line() {
    let (sandbox, editor) = editing("").await;
    sandbox.write("src/a%b.lua", "1\n2\nthird\n");
    exchange(&sandbox, &editor, "where", "See (`src/a%b.lua:3:2`).").await;
    exchange(&sandbox, &editor, "thanks", "Welcome.").await;
    enter_transcript(&editor).await;
    for (keys, line) in [("G[[", 10), ("2[[", 4), ("]]", 7), ("9]]", 12)] {
        editor.keys(keys).await;
        assert_eq!(editor.eval("vim.fn.line('.')").await, line, "{keys}");
    }
    editor.keys("5Ggf").await;
    let place = "{ vim.fn.expand('%:t'), vim.fn.line('.'), vim.fn.col('.'), vim.fn.winnr('$') }";
    assert_eq!(editor.eval(place).await, json!(["a%b.lua", 3, 2, 3]));
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_list_of_keys_has_the_users_own() {
    let (_sandbox, editor) = editing("").await;
    editor.setup("{ ui = { chat = { keymaps = { retry = { 'R', '<F5>' }, fork = false } } } }").await;
    editor.keys(":Vantage<CR><Esc>g?").await;
    editor.until_text("vantage_keys", "R <F5>     have the prompt answered again").await;
    assert_lacks(editor.text("vantage_keys").await, "copy the conversation");
    editor.keys("q<F5>").await;
    editor.until_notified("no prompt yet").await;
}

#[tokio::test]
async fn events_fire_and_a_hidden_chat_tells_when_it_waits_or_ends() {
    let (sandbox, editor) = editing("").await;
    let code = r#"
        Heard = {}
        vim.api.nvim_create_autocmd("User", {
          pattern = { "VantageRun*", "VantageTool*", "VantageApproval?*ed", "VantageUsage" },
          callback = function(event) table.insert(Heard, event.data.session and event.match:sub(8)) end,
        })"#;
    editor.lua(code).await;
    sandbox.provider.script([Turn::call("bash", json!({ "command": "touch a" })), Turn::error(401, "bad key")]);
    editor.command("lua vim.cmd('Vantage the task'); vim.cmd.VantageToggle()").await;
    editor.until_notified("Waiting for you: the task").await;
    editor.command("VantageNew").await;
    editor.until("package.loaded['vantage.approvals']").await;
    editor.command("VantageAnswer accept").await;
    editor.until_notified("Failed: the task").await;
    editor.until("Heard[#Heard] == 'RunFinished'").await;
    let all = "ApprovalAnswered ApprovalRequested RunError RunFinished RunStarted ToolFinished ToolStarted Usage";
    assert_eq!(editor.eval("table.concat(vim.fn.sort(Heard), ' ')").await, all);
}
