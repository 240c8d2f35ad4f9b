//! The composition buffer.

use serde_json::json;

use crate::daemon::prompts::{HISTORY, editing_main, sent};
use crate::neovim::editor::Editor;
use crate::support::assert_has;
use crate::support::provider::Turn;

const STAGED: &str = "T.text(vim.iter(vim.api.nvim_list_bufs()):find(V.is_composition_buffer))";

async fn windows(editor: &Editor) -> serde_json::Value {
    editor.eval("#vim.api.nvim_list_wins()").await
}

#[tokio::test]
async fn entries_are_staged_unseen_and_shown_in_a_split() {
    let (_sandbox, editor) = editing_main().await;
    let appended = "{ V.compose_append(), V.compose_append(' '), V.compose_append('@main.lua\\n'), \
                    V.compose_append('  indented', { separation = 'blank' }), V.compose_append('Why?\\r\\nSay.') }";
    assert_eq!(editor.eval(appended).await, json!([false, false, true, true, true]));
    editor.until_notified("3 entries").await;
    assert_eq!(editor.eval("{ #vim.api.nvim_list_wins(), V.is_composition_buffer() }").await, json!([1, false]));

    editor.command("VantageCompose").await;
    let screen = editor.screen().await;
    let split: Vec<_> = screen.lines().skip(12).take(11).collect();
    let bar = " Composition                                                send <C-g>  close q";
    assert_eq!(split, [" @main.lua", "", "   indented", "", " ---", "", " Why?", " Say.", "", "", bar], "{screen}");
    assert_eq!(editor.eval("{ vim.bo.filetype, V.is_composition_buffer() }").await, json!(["markdown", true]));
    editor.keys("q").await;
    assert_eq!(editor.eval("{ #{ V.compose() }, select(2, V.compose()) == nil }").await, json!([2, true]));
    assert_has(editor.eval(STAGED).await.as_str().unwrap(), "Say.");

    editor.command("VantageComposeClear").await;
    assert_eq!(editor.eval(STAGED).await, "");
    assert_eq!(editor.eval("V.history()[1].submitted").await, false);
    assert_eq!(editor.eval("V.compose_send()").await, false);
}

#[tokio::test]
async fn a_send_that_fails_leaves_the_text_staged_and_calls_no_model() {
    let (sandbox, editor) = editing_main().await;
    editor.lua("V.compose_append('keep me'); V.compose()").await;
    for (on_send, notice) in [
        ("function() return false end", "declined"),
        ("function() error('boom') end", "boom"),
        ("'tmux'", "a function"),
    ] {
        editor.setup(&format!("{{ composition = {{ on_send = {on_send} }} }}")).await;
        assert_eq!(editor.eval(&format!("{{ V.compose_send(), {STAGED} }}")).await, json!([false, "keep me"]));
        editor.until_notified(notice).await;
    }
    assert_eq!((windows(&editor).await, sandbox.provider.requests().len()), (json!(2), 0));
}

#[tokio::test]
async fn a_send_clears_and_closes_as_configured_and_can_be_recalled() {
    let (_sandbox, editor) = editing_main().await;
    let on_send = "on_send = function(text) Got = text end";
    let kept = "clear_on_send = false, close_on_send = false, separator = '***'";
    editor.setup(&format!("{{ composition = {{ {on_send}, {kept} }} }}")).await;
    editor.lua("V.compose_append('a'); V.compose_append('b'); V.compose(); vim.cmd.VantageComposeSend()").await;
    assert_eq!(editor.eval(&format!("{{ Got, {STAGED} == Got }}")).await, json!(["a\n\n***\n\nb", true]));
    assert_eq!(windows(&editor).await, 2);

    editor.setup(&format!("{{ composition = {{ {on_send} }} }}")).await;
    editor.keys("ggcGtyped<C-g>").await;
    editor.until("Got == 'typed'").await;
    assert_eq!(editor.eval(&format!("{{ vim.fn.mode(), vim.bo.filetype, {STAGED} }}")).await, json!(["n", "lua", ""]));
    editor.keys(":VantageCompose<CR><Up>").await;
    editor.until(&format!("{STAGED} == 'typed'")).await;
}

#[tokio::test]
async fn by_default_it_is_a_question_and_clears_once_answered() {
    let (sandbox, editor) = editing_main().await;
    editor.keys("j:VantageCompose<CR>iWhat is this?<Esc>").await;
    sandbox.configure("model = 'nowhere/none'");
    editor.command("VantageComposeSend").await;
    editor.until("require('vantage.prompts.request').latest.status == 'failed'").await;
    assert_eq!(editor.eval(STAGED).await, "What is this?");

    sandbox.configure_more("");
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.lua("vim.cmd.fclose(); V.compose_send()").await;
    feed.send("A local.");
    editor.until_screen("A local.").await;
    editor.until_screen("main.lua:2").await;
    assert_has(sent(&sandbox), "local two = 2");
    assert_eq!(editor.eval(STAGED).await, "What is this?");
    feed.finish();
    editor.until(&format!("{STAGED} == ''")).await;
    assert_eq!(editor.eval(HISTORY).await, json!(["composition What is this?"]));
}

#[tokio::test]
async fn what_is_staged_or_typed_outlives_the_editor_as_a_draft() {
    let (sandbox, editor) = editing_main().await;
    editor.lua("V.compose_append('staged'); V.prompt({ text = 'typed', on_submit = print })").await;
    editor.until_screen("typed").await;
    editor.quit().await;
    let listed = sandbox.vantage(&["history", "list"]).await.stdout;
    assert_has(&listed, "~ composition: staged");
    assert_has(&listed, "~ prompt: typed");
}
