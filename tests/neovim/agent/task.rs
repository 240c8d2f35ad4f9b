//! Whole tasks, with a real language server.

use std::fs;

use serde_json::json;

use super::{approve, call, editing};
use crate::neovim::editor::{CHAT, Editor};
use crate::neovim::last_message;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

const SUM: &str = "local M = {}\nfunction M.sum(a, b)\n  return a - b\nend\nreturn M\n";

async fn with_server(content: &str) -> (Sandbox, Editor) {
    let (sandbox, editor) = editing(content).await;
    let code = r#"
        local scratch = vim.env.HOME .. "/luals"
        local cmd = { "lua-language-server", "--logpath=" .. scratch, "--metapath=" .. scratch }
        vim.lsp.config("lua", { cmd = cmd, filetypes = { "lua" }, root_markers = { ".git" } })
        vim.lsp.enable("lua")
        vim.cmd.doautocmd("FileType")"#;
    editor.lua(code).await;
    (sandbox, editor)
}

#[tokio::test]
async fn a_failing_test_is_made_to_pass_and_that_is_undone() {
    let (sandbox, editor) = with_server(SUM).await;
    sandbox.write("test.lua", "assert(dofile('main.lua').sum(1, 2) == 3, 'wrong sum')\nprint('it passes')\n");
    let nvim = editor.eval("vim.v.progpath").await;
    let test = || Turn::call("bash", json!({ "command": format!("{} --clean -l test.lua", nvim.as_str().unwrap()) }));
    let edit = |old, new| Turn::call("edit", json!({ "path": "main.lua", "old_text": old, "new_text": new }));
    let (pause, feed) = Turn::live();
    sandbox.provider.script([
        test(),
        Turn::call("grep", json!({ "pattern": "function M.sum" })),
        edit("a - b", "a + bb"),
        pause.and_call("diagnostics", json!({ "path": "main.lua" })),
        edit("a + bb", "a + b"),
        test(),
        Turn::text("The test passes now."),
    ]);

    editor.command("Vantage make the test pass").await;
    approve(&editor, "test.lua").await;
    approve(&editor, "edit main.lua").await;
    editor.until("vim.inspect(vim.diagnostic.get(0)):find('bb')").await;
    feed.finish();
    editor.until_text(CHAT, "✓ diagnostics").await;
    approve(&editor, "edit main.lua").await;
    approve(&editor, "test.lua").await;
    editor.until_answered("The test passes now.").await;

    let told: Vec<_> = sandbox.provider.requests()[1..]
        .iter()
        .map(|request| request.body["messages"].as_array().unwrap().last().unwrap().to_string())
        .collect();
    assert_has(&told[0], "wrong sum");
    assert_has(&told[1], "main.lua");
    assert_has(&told[3], "main.lua:3: warning: Undefined global `bb`");
    assert_has(&told[5], "it passes");

    editor.command("VantageUndo").await;
    editor.until("vim.fn.getline(3) == '  return a - b'").await;
    assert_eq!(fs::read_to_string(sandbox.project.join("main.lua")).unwrap(), SUM);
}

#[tokio::test]
async fn the_language_server_finds_a_symbol_and_its_rename_becomes_hunks() {
    let (sandbox, editor) = with_server("local note = '😀é'; function Total() return note end\nprint(missing)\n").await;
    let other = sandbox.write("other.lua", "\u{feff}-- Uses it.\r\nprint('é', Total())\r\n");
    editor.until("#vim.diagnostic.get(0) > 0").await;
    let about = |action, path, line| json!({ "action": action, "path": path, "line": line, "symbol": "Total" });
    assert_has(call(&sandbox, &editor, "lsp", about("references", "main.lua", 1)).await, "other.lua:2: print");
    assert_has(call(&sandbox, &editor, "lsp", about("hover", "main.lua", 1)).await, "function Total()");
    assert_has(call(&sandbox, &editor, "lsp", json!({ "action": "symbols", "path": "main.lua" })).await, "Total");

    let mut rename = about("rename", "main.lua", 1);
    rename["new_name"] = "Sum".into();
    sandbox.provider.script([Turn::call("lsp", rename), Turn::text("Renamed.")]);
    editor.command("Vantage rename it").await;
    approve(&editor, "edit main.lua").await;
    approve(&editor, "edit other.lua").await;
    editor.until_answered("Renamed.").await;
    let told = last_message(&sandbox);
    assert_eq!(fs::read_to_string(other).unwrap(), "\u{feff}-- Uses it.\r\nprint('é', Sum())\r\n", "{told}");
    editor
        .until(
            "vim.fn.getline(1):find('function Sum%(') and #require('vantage.changes.marks').get(vim.fn.bufnr()) == 1",
        )
        .await;

    let definition = json!({ "action": "definition", "path": "main.lua", "line": 1, "symbol": "note" });
    assert_has(call(&sandbox, &editor, "lsp", definition).await, "main.lua:1: local note");
    editor.command("VantageReject!").await;
    editor.until("vim.fn.getline(1):find('function Total%(')").await;
}

#[tokio::test]
async fn edits_in_an_unsaved_buffer_are_saved_for_a_command_if_the_user_agrees() {
    let (sandbox, editor) = editing("old\n").await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^cat main.lua$']\n");
    editor.keys("omine<Esc>").await;
    sandbox.provider.script([
        Turn::call("edit", json!({ "path": "main.lua", "old_text": "old", "new_text": "new" })),
        Turn::call("bash", json!({ "command": "cat main.lua" })),
        Turn::text("Seen."),
    ]);
    editor.command("Vantage go").await;
    approve(&editor, "edit main.lua").await;
    approve(&editor, "are not saved").await;
    editor.until_text("vantage_approval", "Save them").await;
    editor.keys("1").await;
    editor.until_answered("Seen.").await;
    assert_has(last_message(&sandbox), "new\nmine");
}
