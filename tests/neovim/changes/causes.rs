//! Which changes to a buffer count as the user's own typing.

use serde_json::json;

use super::OpenedFile;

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

async fn check(opened: &OpenedFile, keys: &str, typed: bool, formatted: bool) {
    opened.editor.command("silent edit! | 1").await;
    let version = opened.editor.eval("vim.b.changedtick").await;
    opened.editor.keys(keys).await;
    opened.editor.until(&format!("vim.b.changedtick ~= {version}")).await;
    let causes = opened.editor.eval("{ require('vantage.editor.journal').causes(vim.fn.bufnr()) }").await;
    assert_eq!(causes, json!([typed, formatted]), "{keys}");
}

async fn with_plugin() -> OpenedFile {
    let opened = OpenedFile::poem(false).await;
    opened.editor.lua(PLUGIN).await;
    opened
}

#[tokio::test]
async fn the_users_direct_edits_are_typed() {
    let opened = with_plugin().await;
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
        check(&opened, keys, true, false).await;
    }
    opened.editor.command("silent edit!").await;
    opened.editor.keys("0").await;
    opened.editor.paste("pasted\ntext").await;
    assert_eq!(opened.editor.eval("require('vantage.editor.journal').causes(vim.fn.bufnr())").await, true);
}

#[tokio::test]
async fn the_changes_of_plugins_and_formatters_are_not_typed() {
    let opened = with_plugin().await;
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
        check(&opened, keys, false, false).await;
    }
}

#[tokio::test]
async fn typing_and_then_a_format_on_save_are_both_reported() {
    let opened = with_plugin().await;
    opened.editor.command("autocmd BufWritePre * call append('$', 'formatted')").await;
    check(&opened, ":write<CR>", false, true).await;
    check(&opened, "x:write<CR>", true, true).await;
}
