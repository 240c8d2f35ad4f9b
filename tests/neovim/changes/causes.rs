//! Which changes to a buffer count as the user's own typing.

use serde_json::json;

use super::Desk;

const PLUGIN: &str = r#"
    function Change() vim.api.nvim_buf_set_lines(0, 4, 5, true, { "changed" }) end
    vim.keymap.set({ "n", "i" }, "<F2>", Change)
    vim.keymap.set("n", "<F3>", function() vim.cmd("normal! dd") end)
    vim.keymap.set("n", "<F4>", function() vim.defer_fn(function() vim.api.nvim_feedkeys("dd", "n", false) end, 1) end)
    vim.keymap.set("i", "<F5>", function() vim.api.nvim_buf_set_text(0, 0, 0, 0, 0, { "completed" }) end)
    vim.keymap.set("n", "<F6>", ":2delete<CR>")
    vim.api.nvim_create_user_command("Format", "silent %!sort", {})
    vim.cmd("function! Change()\n call setline(5, 'changed')\n endfunction")
    vim.cmd("set report=999 shortmess+=cW")
"#;

async fn check(desk: &Desk, keys: &str, typed: bool, formatted: bool) {
    desk.editor.command("silent edit! | 1").await;
    let version = desk.editor.eval("vim.b.changedtick").await;
    desk.editor.keys(keys).await;
    desk.editor.until(&format!("vim.b.changedtick ~= {version}")).await;
    let causes = desk.editor.eval("{ require('vantage.editor.journal').causes(vim.fn.bufnr()) }").await;
    assert_eq!(causes, json!([typed, formatted]), "{keys}");
}

async fn with_plugin() -> Desk {
    let desk = Desk::poem(false).await;
    desk.editor.lua(PLUGIN).await;
    desk
}

#[tokio::test]
async fn the_users_direct_edits_are_typed() {
    let desk = with_plugin().await;
    for keys in [
        "x",
        "yyp",
        "Vjd",
        "cwnew<CR>line<Esc>j.",
        "qqxjq@q",
        ":%s/o/0/g<CR>",
        ":2,3d<CR>",
        ":g/e/normal A!<CR>",
        "otw<C-n><Esc>",
        "i<F5><Esc>",
        "<F6>",
    ] {
        check(&desk, keys, true, false).await;
    }
    desk.editor.command("silent edit!").await;
    desk.editor.keys("0").await;
    desk.editor.paste("pasted\ntext").await;
    assert_eq!(desk.editor.eval("require('vantage.editor.journal').causes(vim.fn.bufnr())").await, true);
}

#[tokio::test]
async fn the_changes_of_plugins_and_formatters_are_not_typed() {
    let desk = with_plugin().await;
    for keys in [
        "<F2>",
        "<F3>",
        "<F4>",
        "i<F2><Esc>",
        ":lua Change()<CR>",
        ":call Change()<CR>",
        ":Format<CR>",
        ":silent %!sort<CR>",
        "gqG",
        "VGgq",
        "x<F2>",
    ] {
        check(&desk, keys, false, false).await;
    }
}

#[tokio::test]
async fn typing_and_then_a_format_on_save_are_both_reported() {
    let desk = with_plugin().await;
    desk.editor.command("autocmd BufWritePre * call append('$', 'formatted')").await;
    check(&desk, ":write<CR>", false, true).await;
    check(&desk, "x:write<CR>", true, true).await;
}
