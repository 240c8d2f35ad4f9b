use serde_json::json;

use crate::daemon::history::{found, talk, title};
use crate::neovim::editor::{CHAT, Editor};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

/// Answers the next pickers in turn, each with the first item whose label holds the text.
async fn choose(editor: &Editor, labels: &[&str]) {
    let code = "vim.ui.select = function(items, opts, on_choice)
          local label = table.remove(labels, 1)
          on_choice(vim.iter(items):find(function(item) return opts.format_item(item):find(label, 1, true) end))
        end";
    editor.lua(&format!("local labels = vim.json.decode([==[{}]==]); {code}", json!(labels))).await;
}

async fn enter(editor: &Editor, text: &str) {
    editor.lua(&format!("vim.ui.input = function(_, on_confirm) on_confirm({text:?}) end")).await;
}

#[tokio::test]
async fn the_picker_searches_renames_and_deletes() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let first = talk(&sandbox, &api, "one", "It calls foo(a | \"b\").").await;
    let second = talk(&sandbox, &api, "two", "A lapwing.").await;
    let editor = Editor::start(&sandbox).await;
    editor.lua("T.choose('one')").await;
    editor.command("VantageSessions FOO( | \"").await;
    editor.until_text(CHAT, "It calls").await;
    assert_eq!(editor.eval("T.offered[1]").await, "one · just now · It calls foo(a | \"b\").");
    editor.command("VantageSessions absent").await;
    editor.until_notified("No conversation has that.").await;

    choose(&editor, &["Search…", "lapwing", "Rename…", "two", "Delete…", "one", "Keep", "Delete…", "Waders", "Erase"])
        .await;
    enter(&editor, "lapw").await;
    editor.command("VantageSessions").await;
    editor.until_text(CHAT, "A lapwing.").await;
    enter(&editor, "Waders").await;
    editor.command("VantageSessions").await;
    editor.until("require('vantage.chat').status().title == 'Waders'").await;
    assert_eq!(title(&api, &second).await, "Waders");
    editor
        .lua(
            "local select = vim.ui.select; vim.ui.select = function(...) T.asked = (T.asked or 0) + 1; select(...) end",
        )
        .await;
    editor.command("VantageSessions").await;
    editor.until("T.asked == 3").await;
    editor.command("VantageSessions").await;
    editor.until_notified("Erased Waders").await;
    assert_eq!(found(&api, "a").await, [first]);
}

#[tokio::test]
async fn the_chat_is_renamed_saved_deleted_and_brought_back() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageSave").await;
    editor.until_notified("no conversation yet").await;
    sandbox.provider.script([Turn::text("A curlew."), Turn::text("Afresh.")]);
    editor.command("Vantage which bird").await;
    editor.until_answered("A curlew.").await;
    editor.command("VantageRename Birds | 100%").await;
    editor.until_screen("Birds | 100%").await;
    editor.command("VantageSave").await;
    editor.until_notified("Saved .vantage/history/").await;
    let file = sandbox.write("my chat.json", "mine");
    editor.command("VantageSave my\\ chat.json").await;
    editor.until_notified(":VantageSave!").await;
    editor.command("VantageSave! my\\ chat.json").await;
    until("the file", async || std::fs::read_to_string(&file).unwrap().contains("curlew")).await;

    editor.command("VantageDelete!").await;
    editor.until("not T.screen():find('curlew')").await;
    editor.command("Vantage hello").await;
    editor.until_answered("Afresh.").await;
    assert_lacks(sandbox.provider.requests().pop().unwrap().body.to_string(), "curlew");
    editor.command("VantageImport my\\ chat.json").await;
    editor.until_text(CHAT, "A curlew.").await;
    assert_has(editor.screen().await, "Birds | 100%");
}
