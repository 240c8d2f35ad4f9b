//! The Lua functions that need no daemon, and the seeded properties in `properties.lua`.

use serde_json::json;

use super::editor::Editor;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn check_property(name: &str) {
    let sandbox = Sandbox::new().await;
    Editor::start(&sandbox)
        .await
        .lua(&format!("dofile(vim.env.PLUGIN .. '/tests/neovim/properties.lua').{name}()"))
        .await;
}

#[tokio::test]
async fn frames_decode_alike_however_they_are_cut() {
    check_property("frames").await;
}

#[tokio::test]
async fn a_window_near_a_huge_line_scrolls_to_the_last_line() {
    check_property("huge_lines").await;
}

#[tokio::test]
async fn blocks_and_fences_are_found_however_the_text_is_cut() {
    check_property("outline").await;
}

#[tokio::test]
async fn a_document_depends_on_its_parts_and_not_on_their_history() {
    check_property("document").await;
}

#[tokio::test]
async fn setup_loads_and_starts_nothing() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let folders = "vim.iter(vim.tbl_keys(package.loaded)):map(function(it) return it:match('^vantage%.?%a*') end)";
    let loaded = &format!("vim.fn.uniq(vim.fn.sort({folders}:totable()))");
    assert_eq!(editor.eval(loaded).await, json!(["vantage", "vantage.commands", "vantage.config"]));
    assert!(!sandbox.socket().exists());
    assert_eq!(editor.eval("V.CommandNames.explain").await, "VantageExplain");
    let defined = "vim.fn.sort(vim.fn.getcompletion('Vantage', 'command'))";
    assert_eq!(editor.eval("V.CommandNames.all").await, editor.eval(defined).await);
}

#[tokio::test]
async fn wrong_options_are_named_and_the_others_apply() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let ui = "{ keybind_hints = false, output = { width = 'wide' }, chat = 1, prompt = { keymaps = { submit = '<C-s>', sumbit = 'x' } } }";
    editor.setup(&format!("{{ ui = {ui}, agent = {{ hook = print }} }}")).await;
    for name in [
        "`ui.output.width` must be a number",
        "`ui.chat` must be a table",
        "`ui.prompt.keymaps.sumbit`",
        "`agent.hook`",
    ] {
        editor.until_notified(name).await;
    }
    editor
        .lua("V.prompt({ title = 'Memo', show_runtime_toggle = true, on_submit = function(...) Got = { ... } end })")
        .await;
    editor.until_screen("Memo").await;
    assert_has(editor.screen().await, "[x] agent ─");
    assert_lacks(editor.screen().await, "submit");
    editor.keys("one<CR>two<C-s>").await;
    editor.until("Got").await;
    assert_eq!(editor.eval("Got").await, json!(["one\ntwo", "agent"]));
}

#[tokio::test]
async fn a_prompt_that_is_blank_or_closed_submits_nothing() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    for close in ["<Esc>", "q"] {
        editor.keys(":lua V.prompt({ on_submit = function() Got = true end })<CR> <CR>text<Esc>").await;
        assert_eq!(
            editor.eval("{ vim.bo.filetype, vim.b.vantage_prompt_buffer }").await,
            json!(["vantage_prompt", true])
        );
        editor.keys(close).await;
        assert_eq!(editor.eval("{ #vim.api.nvim_list_wins(), Got == nil }").await, json!([1, true]));
    }
}

#[tokio::test]
async fn context_prefers_a_range_then_a_live_selection_then_the_cursor() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let path = sandbox.write("src/main.lua", "one\ntwo\nthree\n");
    editor.edit(&path).await;
    let context = |source, selected, start, end| {
        json!({
            "workspaceRoot": sandbox.project, "filePath": path, "language": "lua", "text": "one\ntwo\nthree",
            "selectedText": selected, "selectionSource": source, "range": { "startLine": start, "endLine": end },
        })
    };
    editor.keys("G").await;
    assert_eq!(editor.eval("V.context()").await, context("cursor", "three", 3, 3));
    assert_eq!(editor.eval("{ V.visual_range() }").await, json!([]));
    editor.keys("vk").await;
    assert_eq!(
        editor.eval("V.context({ range = 0, line1 = 2, line2 = 2 })").await,
        context("visual", "two\nthree", 2, 3)
    );
    assert_eq!(editor.eval("{ V.visual_range() }").await, json!([2, 3]));
    assert_eq!(editor.eval("V.context({ range = 2, line1 = 1, line2 = 1 })").await, context("range", "one", 1, 1));
}

#[tokio::test]
async fn references_are_relative_to_the_workspace() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("src/main.lua", "")).await;
    for (spec, expected) in [
        ("path = vim.fn.expand('%:p')", json!("@src/main.lua")),
        ("path = 'a.lua', start_line = 3, end_line = 3", json!("@a.lua line 3")),
        ("path = '/elsewhere/a.lua', start_line = 3, end_line = 5", json!("@/elsewhere/a.lua lines 3-5")),
        ("path = ''", json!(null)),
    ] {
        assert_eq!(editor.eval(&format!("V.format_reference({{ {spec} }})")).await, expected);
    }
}

#[tokio::test]
async fn a_long_message_takes_no_key() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::sized(&sandbox, 40, 12).await;
    editor.lua("vim.notify = T.stock_notify").await;
    editor.setup("{ ui = { an_option_with_a_very_long_name = true } }").await;
    editor.until("#vim.api.nvim_list_wins() == 2").await;
    editor.until_screen("vantage-setup").await;
    assert_eq!(editor.eval("vim.api.nvim_get_mode()").await, json!({ "mode": "n", "blocking": false }));
    editor.until("vim.fn.execute('messages'):find('an_option_with_a_very_long_name')").await;
    editor.keys("ityped<Esc>").await;
    editor.until("#vim.api.nvim_list_wins() == 1 and vim.fn.getline(1) == 'typed'").await;
}

#[tokio::test]
async fn a_session_file_brings_back_no_dead_chat() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.command("edit notes.txt | execute 'Vantage' | mksession").await;
    editor.quit().await;
    let editor = Editor::start(&sandbox).await;
    editor.command("silent source Session.vim").await;
    editor.until("#vim.api.nvim_list_wins() == 1 and vim.fn.expand('%:t') == 'notes.txt'").await;
}
