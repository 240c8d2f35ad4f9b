//! Diagnostics of files that are not open, for runs from Neovim and from the shell.

use rustix::process::Signal;
use serde_json::json;

use super::{call, offered_tools};
use crate::daemon::changes::chat::{Chat, assert_file, edit};
use crate::neovim::editor::Editor;
use crate::support::{Sandbox, assert_has, assert_lacks};

/// A Neovim with a language server and one open file. The daemon knows of both once this returns.
async fn with_linter(sandbox: &Sandbox, first: &str) -> Editor {
    let editor = Editor::start(sandbox).await;
    editor.lua(&format!("{first}; dofile(vim.env.PLUGIN .. '/tests/neovim/agent/linter.lua')")).await;
    editor.edit(&sandbox.write("open.txt", "bad from before\none\n")).await;
    editor.until("#vim.lsp.get_clients() == 1").await;
    call(sandbox, &editor, "workspace", json!({})).await;
    editor
}

#[tokio::test]
async fn a_file_that_is_not_open_is_loaded_for_the_call_and_unloaded_again() {
    for pulls in [false, true] {
        let sandbox = Sandbox::new().await;
        let editor = with_linter(&sandbox, &format!("vim.g.pulls = {pulls}")).await;
        sandbox.write("closed.txt", "def total\ndef other\nbad line\n");
        let told = call(&sandbox, &editor, "diagnostics", json!({ "path": "closed.txt" })).await;
        assert_eq!(told.trim(), "closed.txt:3: error: bad line");
        let told =
            call(&sandbox, &editor, "lsp", json!({ "action": "symbols", "path": "closed.txt", "symbol": "Total" }))
                .await;
        assert_has(&told, "closed.txt:1: [Function] def total");
        assert_lacks(told, "other");
        assert_eq!(
            editor.eval("{ vim.fn.bufexists('closed.txt'), vim.fn.expand('%:t') }").await,
            json!([0, "open.txt"])
        );
        editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn a_run_from_the_shell_borrows_the_servers_and_hears_once_for_a_turn() {
    let sandbox = Sandbox::new().await;
    let editor = with_linter(&sandbox, "vim.g.pulls = false").await;
    sandbox.write("closed.txt", "bad from before\none\ntwo\n");
    let chat = Chat::new(&sandbox, "edits").await;
    let told = chat
        .calls(&[
            ("edit", edit("closed.txt", "one", "bad for a moment")),
            ("edit", edit("closed.txt", "two", "bad two")),
            ("edit", edit("open.txt", "one", "bad one")),
            ("write", json!({ "path": "new.txt", "content": "bad start\n" })),
            ("edit", edit("closed.txt", "bad for a moment", "mended")),
        ])
        .await;
    assert_lacks(told[..4].concat(), "diagnostic");
    let expected = "Changed closed.txt.\n3 new diagnostic(s):\nclosed.txt:3: error: bad two\nnew.txt:1: error: bad start\n\
                    open.txt:2: error: bad one";
    assert_eq!(told[4], expected);
    let tools = offered_tools(&sandbox);
    assert!(tools.contains(&"lsp".into()) && !tools.contains(&"workspace".into()), "{tools:?}");
    editor.assert_quiet().await;

    let elsewhere = chat.api.session_with(json!({ "workspace": sandbox.home })).await;
    Chat { id: elsewhere, ..Chat::new(&sandbox, "ask").await }.call("todos", json!({})).await;
    assert!(!offered_tools(&sandbox).contains(&"lsp".into()));

    editor.signal(Signal::STOP);
    assert_eq!(chat.edit("closed.txt", "mended", "bad again").await, "Changed closed.txt.");
    assert_file(&sandbox, "closed.txt", "bad from before\nbad again\nbad two\n");
    editor.signal(Signal::CONT);
}
