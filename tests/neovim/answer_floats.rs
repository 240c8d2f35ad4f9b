//! The lens, the status, the session output and the reset, in Neovim.

use serde_json::{Value, json};

use crate::daemon::explain::{annotating, editing_cart, run, sent, until_gone};
use crate::neovim::editor::{ANSWER, Editor};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn ask(sandbox: &Sandbox, editor: &Editor, question: &str) {
    sandbox.provider.script([Turn::text("Answered.")]);
    editor
        .lua(&format!("Done = nil; V.question({{ args = '{question}', callback = function() Done = true end }})"))
        .await;
    editor.until("Done").await;
}

#[tokio::test]
async fn a_lens_is_set_asked_for_sent_and_cleared() {
    let (sandbox, editor) = editing_cart(100).await;
    let lens = async || editor.eval("V.get_lens() or vim.NIL").await;
    editor.command("VantageSetLens review Check naming | clarity").await;
    assert_eq!(lens().await, json!({ "mode": "review", "text": "Check naming | clarity" }));
    ask(&sandbox, &editor, "Well?").await;
    assert_has(sent(&sandbox), "Check naming | clarity");

    editor.keys(":VantageSetLens<CR><C-u>Tests<CR>").await;
    assert_eq!(lens().await, json!({ "mode": "review", "text": "Tests" }));
    editor.keys(":VantageSetLens learning<CR>Dropped<Esc>").await;
    assert_eq!(lens().await["text"], "Tests");
    editor.command("VantageClearLens").await;
    assert_eq!(lens().await, Value::Null);

    editor.setup("{ ui = { input = { lens = { prompt = 'Focus: ' } } } }").await;
    editor.lua("vim.ui.input = function(opts, confirm) confirm(opts.prompt) end; V.prompt_lens()").await;
    assert_eq!(lens().await, json!({ "mode": "general", "text": "Focus:" }));
    editor.setup("{ ui = { input = { provider = 'ui2' } } }").await;
    editor.keys(":VantageSetLens learning<CR>Rust<CR>").await;
    assert_eq!(lens().await, json!({ "mode": "learning", "text": "Rust" }));
    editor.lua("V.set_lens('mine', 'Speed')").await;
    assert_eq!(lens().await, json!({ "mode": "mine", "text": "Speed" }));
}

#[tokio::test]
async fn the_status_and_the_health_check_describe_the_session_and_its_context() {
    let (sandbox, editor) = editing_cart(100).await;
    editor.lua("V.status()").await;
    editor.until_screen("Session: none yet").await;
    assert_has(editor.screen().await, "not found");
    editor.keys("q").await;

    sandbox.write(".vantage/agent-context.md", "Carts");
    ask(&sandbox, &editor, "Why sum?").await;
    editor.command("VantageStatus").await;
    editor.until_screen("Session: idle · Why sum?").await;
    let screen = editor.screen().await;
    for part in ["Agent Session", "Model: local/test", "included (5 bytes)", "question: completed · cart.lua:1"] {
        assert_has(&screen, part);
    }
    editor.keys("q").await;
    editor.command("VantageHealth").await;
    editor.until_text("checkhealth", ".vantage/agent-context.md: included").await;
}

#[tokio::test]
async fn the_session_output_shows_recent_runs_and_streams_those_of_any_client() {
    let (sandbox, editor) = editing_cart(100).await;
    editor.setup("{ agent = { session_output = { history_limit = 1 } } }").await;
    ask(&sandbox, &editor, "Too old").await;
    sandbox.provider.script([annotating(&[])]);
    editor.command("VantageAnnotate").await;
    editor.until_notified("No annotations").await;
    editor.command("VantageSessionOutput").await;
    editor.until_screen("✓ submit annotations").await;
    assert_has(editor.screen().await, "[ ] raw r  close q");
    assert_lacks(editor.text("vantage_output").await, "Too old");

    let (turn, feed) = Turn::live();
    let watching = async {
        feed.send("Still typing");
        editor.until_screen("Still typing").await;
        feed.finish();
    };
    tokio::join!(run(&sandbox, json!({ "command": "explain" }), [turn]), watching);
    editor.keys("r").await;
    editor.until_screen("Say in a sentence").await;
    assert_has(editor.screen().await, "[x] raw r");
    editor.keys("q").await;
    assert_eq!(editor.eval("{ #vim.api.nvim_list_wins(), vim.v.errmsg }").await, json!([1, ""]));
}

#[tokio::test]
async fn a_reset_stops_the_session_and_forgets_it_and_its_output() {
    let (sandbox, editor) = editing_cart(100).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("VantageQuestion Before the reset").await;
    feed.send("Half");
    editor.until_screen("Half").await;
    editor.command("VantageAgentReset").await;
    editor.until_text(ANSWER, "Cancelled").await;
    editor.until_notified("fresh session").await;
    editor.keys("q").await;
    ask(&sandbox, &editor, "Afterwards").await;
    assert_lacks(sent(&sandbox), "Before the reset");

    editor.lua("V.session_output()").await;
    editor.until_screen("Afterwards").await;
    assert_lacks(editor.screen().await, "Before the reset");
    editor.lua("V.agent_reset({ callback = function(_, result) Got = result.markdown end })").await;
    until_gone(&editor, "Afterwards").await;
    assert_has(editor.eval("Got").await.as_str().unwrap(), "fresh session");
}

#[tokio::test]
async fn neovims_highlighter_is_left_off_for_an_answer_with_a_huge_line() {
    let (sandbox, editor) = editing_cart(100).await;
    for (repeats, is_highlighter_on) in [(1, true), (5000, false)] {
        editor.command("autocmd FileType markdown ++once lua vim.treesitter.start()").await;
        sandbox.provider.script([Turn::text(&"many words ".repeat(repeats))]);
        editor.command("VantageQuestion Why?").await;
        let answer = format!("T.buf('{ANSWER}')");
        editor.until(&format!("{answer} and #T.text({answer}) >= {repeats} * 10")).await;
        let state = editor.eval(&format!("vim.treesitter.highlighter.active[{answer}] ~= nil")).await;
        assert_eq!(state, is_highlighter_on);
    }
}
