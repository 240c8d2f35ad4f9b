//! What goes with a prompt: mentions, attachments and their completion.

use serde_json::json;

use super::{editing, exchange};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::neovim::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn mentions_attach_files_and_lines_unless_they_are_quoted_or_far_away() {
    let (sandbox, editor) = editing("").await;
    sandbox.write("my notes/a b.txt", "first\nsecond\nthird\n");
    sandbox.write("quoted.txt", "QUOTED");
    sandbox.write("whole.txt", "WHOLE");
    sandbox.write("large.txt", "LARGE\n".repeat(30_000));
    sandbox.write("../outside.txt", "OUTSIDE");
    let prompt =
        "see @my notes/a b.txt lines 2-3, (@whole.txt) `@quoted.txt #diff` @large.txt @../outside.txt a#buffer";
    exchange(&sandbox, &editor, prompt, "Seen.").await;
    assert_has(editor.text(CHAT).await, "You · my notes/a b.txt:2-3 · whole.txt:1\n");
    let sent = last_message(&sandbox);
    assert_has(&sent, " 1\tfirst\n>2\tsecond\n>3\tthird");
    for absent in ["QUOTED", "LARGE", "OUTSIDE"] {
        assert_lacks(&sent, absent);
    }
}

#[tokio::test]
async fn variables_stand_for_the_editors_state() {
    let (sandbox, editor) = editing("one\ntwo\n").await;
    sandbox.git(&["add", "."]).await;
    editor.command("Vantage about #selection").await;
    editor.until_notified("nothing has been selected in main.lua").await;
    assert_eq!(editor.text(PROMPT).await, "about #selection");

    editor.keys("jA unsaved<Esc>V<Esc>").await;
    editor.command("split | terminal echo from the shell").await;
    editor.until_screen("from the shell").await;
    editor.command("hide").await;
    for (variable, expected) in [
        ("selection", " 1\tone\n>2\ttwo unsaved"),
        ("buffer", ">1\tone\n>2\ttwo unsaved"),
        ("diff", "+two"),
        ("terminal", "from the shell"),
    ] {
        exchange(&sandbox, &editor, &format!("about #{variable}."), &format!("Saw {variable}.")).await;
        assert_has(last_message(&sandbox), expected);
    }
}

#[tokio::test]
async fn lists_leave_out_what_is_in_a_secret_file() {
    let (sandbox, editor) = editing("one\n").await;
    sandbox.write(".env", "KEY=hunter2\n");
    let code = r#"
        vim.fn.setqflist({ { filename = ".env", lnum = 1, text = "KEY=hunter2" }, { filename = "main.lua", lnum = 1, text = "a hit" } })
        local space = vim.api.nvim_create_namespace("lint")
        vim.fn.bufload(".env")
        vim.diagnostic.set(space, vim.fn.bufnr(".env"), { { lnum = 0, col = 0, message = "hunter2 is weak" } })
        vim.diagnostic.set(space, 0, { { lnum = 0, col = 0, message = "a fault" } })"#;
    editor.lua(code).await;
    exchange(&sandbox, &editor, "#quickfix #diagnostics", "Seen.").await;
    assert_has(last_message(&sandbox), "main.lua:1: a hit");
    assert_has(last_message(&sandbox), "main.lua:1: error: a fault");
    assert_lacks(last_messages(&sandbox), "hunter2");
}

#[tokio::test]
async fn a_prompt_that_would_attach_a_secret_is_refused() {
    let (sandbox, editor) = editing("").await;
    editor.edit(&sandbox.write(".env", "KEY=hunter2\n")).await;
    editor.keys("V<Esc>").await;
    for prompt in ["#buffer", "#selection", "@.env", "@.env line 1"] {
        editor.command(&format!("Vantage {prompt} now")).await;
        editor.until_text(PROMPT, &format!("{prompt} now")).await;
    }
    editor.command("enew | call setline(1, 'KEY=hunter2') | let b:vantage_copy_of = '.env'").await;
    editor.command("1Vantage a copy").await;
    editor.until_text(PROMPT, "a copy").await;
    assert_has(editor.text(CHAT).await, "Nothing was sent");
    assert_eq!(sandbox.provider.requests().len(), 0);
}

#[tokio::test]
async fn an_operator_adds_lines_whose_size_shows_and_any_attachment_can_be_dropped() {
    let (sandbox, editor) = editing("one\ntwo\n\nfour\n").await;
    sandbox.write("other.txt", "OTHER");
    editor.lua("vim.keymap.set({ 'n', 'x' }, 'Z', '<Plug>(vantage-add)')").await;
    editor.keys("ZipGVZ").await;
    editor.until("T.screen():find('Prompt · main.lua:1%-2 · main.lua:4 · %d+ tokens')").await;
    editor.keys(":Vantage<CR>see @other.txt <Esc>").await;
    editor.until_screen("· other.txt ·").await;
    for (choice, rest) in [("main.lua:1-2", "Prompt · main.lua:4 · other.txt"), ("other.txt", "see `@other.txt`")] {
        editor.lua(&format!("T.choose('{choice}')")).await;
        editor.keys("gX").await;
        editor.until_screen(rest).await;
    }
    assert_has(editor.eval("T.offered[1]").await.as_str().unwrap(), " tokens");
    sandbox.provider.script([Turn::text("Seen.")]);
    editor.keys("<CR>").await;
    editor.until_answered("Seen.").await;
    assert_has(editor.text(CHAT).await, "You · main.lua:4\n");
}

#[tokio::test]
async fn files_variables_and_commands_complete_with_no_plugin() {
    let (sandbox, editor) = editing("").await;
    sandbox.write("src/deep/parser.rs", "");
    editor.keys(":Vantage<CR>").await;
    for (typed, offered) in [("/bra", "/branches"), ("<C-u>@sdpar", "@src/deep/parser.rs"), (" #qui", "#quickfix")] {
        editor.keys(typed).await;
        editor.until(&format!("vim.tbl_get(vim.fn.complete_info(), 'items', 1, 'word') == '{offered}'")).await;
        editor.keys("<Down>").await;
        editor.until_text(PROMPT, offered).await;
        editor.keys("<CR>").await;
        editor.until("vim.fn.pumvisible() == 0").await;
    }
    assert_eq!(editor.text(PROMPT).await, "@src/deep/parser.rs #quickfix");

    sandbox.provider.script([Turn::text("Sent.")]);
    editor.keys("<Esc>Sabout #di").await;
    editor.until("vim.fn.pumvisible() == 1").await;
    editor.keys("<CR>").await;
    editor.until_answered("Sent.").await;
    assert_eq!(editor.text(PROMPT).await, "");
    editor.until("require('vantage.prompts.history').revision > 0").await;
    editor.keys("<Up>").await;
    editor.until_text(PROMPT, "about #di").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_command_that_takes_no_text_is_a_prompt_when_it_has_some() {
    let (sandbox, editor) = editing("").await;
    exchange(&sandbox, &editor, "/undo is a route of my server", "Noted.").await;
    assert_has(last_message(&sandbox), "/undo is a route");
    exchange(&sandbox, &editor, "/new afresh", "Anew.").await;
    assert_lacks(last_messages(&sandbox), "Noted.");
}

#[tokio::test]
async fn the_source_for_blink_offers_them_too() {
    let (_sandbox, editor) = editing("").await;
    editor.lua("Blink = require('vantage.integrations.blink').new(); V.chat()").await;
    for (line, first) in [("@mn", "@main.lua"), ("x #", "#buffer"), ("/", "/add")] {
        let context = format!("{{ cursor = {{ 1, {} }}, line = '{line}' }}", line.len());
        editor.lua(&format!("Got = nil; Blink:get_completions({context}, function(r) Got = r.items end)")).await;
        editor.until("Got").await;
        assert_eq!(editor.eval("Got[1].label").await, first);
    }
}

#[tokio::test]
async fn debug_shows_the_request_that_is_then_sent() {
    let (sandbox, editor) = editing("return 1\n").await;
    exchange(&sandbox, &editor, "hello", "Hello.").await;
    editor.keys(":Vantage<CR>about #buffer.<Esc>gD").await;
    editor.until_screen("The next request to local/test").await;
    let shown: serde_json::Value = serde_json::from_str(&editor.text("json").await).unwrap();
    sandbox.provider.script([Turn::text("Same.")]);
    editor.keys("q<CR>").await;
    editor.until_answered("Same.").await;
    assert_eq!(shown, sandbox.provider.requests()[1].body);
    assert_eq!(editor.eval("{ vim.fn.tabpagenr('$') }").await, json!([1]));
}

#[tokio::test]
async fn a_prompt_with_mentions_gives_the_same_message_from_neovim_and_over_http() {
    let sandbox = Sandbox::new().await;
    sandbox.write("my notes/a b.txt", "first\nsecond\nthird\n");
    sandbox.write("whole.txt", "WHOLE");
    sandbox.write("quoted.txt", "QUOTED");
    let prompt = "see @my notes/a b.txt lines 2-3, [@whole.txt] `@quoted.txt` and @my notes/";
    let api = sandbox.daemon().await;
    sandbox.provider.script([Turn::text("Over HTTP.")]);
    api.ask(&api.session().await, prompt).await;
    let over_http = last_message(&sandbox);
    exchange(&sandbox, &Editor::start(&sandbox).await, prompt, "From Neovim.").await;
    assert_eq!(last_message(&sandbox), over_http);
    assert_eq!(over_http.matches("WHOLE").count(), 1);
    assert_has(&over_http, "not attached):\n- file: \"quoted.txt\"\n- folder: \"my notes\"");
    assert_lacks(&over_http, "- file: \"whole.txt\"");
}
