//! Explain, question and cancel.

use serde_json::json;

use super::editor::{ANSWER, Editor, PROMPT, STREAMING_ANSWER};
use super::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, within};

const CALLBACK: &str = "callback = function(err, result) Got = { err = err, result = result } end";

async fn editing_main() -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("main.lua", "local one = 1\nlocal two = 2\nlocal three = 3\n")).await;
    (sandbox, editor)
}

fn offered_tools(sandbox: &Sandbox) -> bool {
    sandbox.provider.requests().last().unwrap().body["tools"].as_array().is_some_and(|tools| !tools.is_empty())
}

#[tokio::test]
async fn an_explanation_of_unsaved_text_streams_into_a_float() {
    let (sandbox, editor) = editing_main().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("call setline(2, 'local unsaved = 2')").await;
    editor.command("2,3VantageExplain").await;

    feed.send("It defines ");
    editor.until_screen("It defines").await;
    let screen = editor.screen().await;
    assert_has(&screen, "main.lua:2-3 · Explain ● local/test");
    assert_has(&screen, r#"close q  promote <leader>"  vsplit <leader>%  cancel <C-c>"#);
    assert_has(editor.text(STREAMING_ANSWER).await, "It defines");
    assert_has(last_message(&sandbox), "local unsaved = 2");

    feed.send("two locals.");
    feed.finish();
    editor.until_text(ANSWER, "It defines two locals.").await;
    assert_lacks(editor.screen().await, "cancel");
    editor.keys("q").await;
    assert_eq!(editor.eval("{ #vim.api.nvim_list_wins(), vim.bo.filetype }").await, json!([1, "lua"]));
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_promoted_answer_goes_on_streaming() {
    for (key, layout) in [(r#"\""#, "col"), (r"\%", "row")] {
        let (sandbox, editor) = editing_main().await;
        let (turn, feed) = Turn::live();
        sandbox.provider.script([turn]);
        editor.command("VantageExplain").await;
        feed.send("Before");
        editor.until_screen("Before").await;
        editor.keys(key).await;
        feed.send(" and after");
        feed.finish();
        editor.until_text(ANSWER, "Before and after").await;
        assert_eq!(editor.eval("{ vim.fn.winlayout()[1], #vim.api.nvim_list_wins() }").await, json!([layout, 2]));
        assert_has(editor.screen().await, "close q");
        assert_lacks(editor.screen().await, "promote");
        editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn the_prompt_float_takes_a_live_selection_several_lines_and_a_runtime() {
    let (sandbox, editor) = editing_main().await;
    sandbox.provider.script([Turn::text("Because.")]);
    editor.lua("vim.keymap.set('x', 'Q', V.question)").await;
    editor.keys("j$vjQ").await;
    editor.until_screen("Question · main.lua:2-3").await;
    assert_has(editor.screen().await, "[x] agent <C-r>  submit <CR>");
    editor.keys("why<C-v><CR>so?<C-r>").await;
    editor.until_screen("[ ] agent <C-r>").await;
    editor.keys("<CR>").await;

    editor.until_text(ANSWER, "Because.").await;
    assert_has(last_message(&sandbox), "why\nso?");
    assert!(!offered_tools(&sandbox));
    editor.keys("q").await;
    assert_eq!(editor.eval("{ vim.fn.mode(), vim.fn.line('.'), vim.fn.col('.') }").await, json!(["n", 3, 15]));
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_runtime_comes_from_the_command_then_from_setup() {
    let (sandbox, editor) = editing_main().await;
    sandbox.provider.script([Turn::text("First."), Turn::text("Second.")]);
    editor.setup("{ commands = { question = { runtime = 'completion', options = {} } } }").await;
    editor.command("VantageQuestion").await;
    editor.until_screen("[ ] agent").await;
    editor.keys("why?<CR>").await;
    editor.until_text(ANSWER, "First.").await;
    assert!(!offered_tools(&sandbox));

    editor.keys(":VantageQuestion runtime=agent is runtime=x a | b?<CR>").await;
    editor.until_text(ANSWER, "Second.").await;
    assert!(offered_tools(&sandbox));
    assert_has(last_message(&sandbox), "is runtime=x a | b?");
    assert_has(editor.screen().await, "main.lua:1 · is");

    editor.command("VantageExplain runtime=fast").await;
    editor.until_notified("Unknown runtime `fast`").await;
    assert_eq!(
        editor.eval("vim.fn.getcompletion('VantageExplain runtime=c', 'cmdline')").await,
        json!(["runtime=completion"])
    );
}

#[tokio::test]
async fn a_callback_gets_only_the_answer_or_the_error_and_no_float_opens() {
    let (sandbox, editor) = editing_main().await;
    let turns = [Turn::call("ls", json!({})), Turn::text("**Fine.**").reasoning("Hmm."), Turn::error(401, "bad key")];
    sandbox.provider.script(turns);
    editor.lua(&format!("V.explain({{ line1 = 1, line2 = 2, {CALLBACK} }})")).await;
    editor.until("Got").await;
    assert_eq!(editor.eval("Got").await, json!({ "result": { "markdown": "**Fine.**" } }));

    editor.lua(&format!("Got = nil; V.question({{ args = 'and?', {CALLBACK} }})")).await;
    editor.until("Got").await;
    assert_has(editor.eval("Got.err").await.as_str().unwrap(), "bad key");
    assert_has(last_messages(&sandbox), "**Fine.**");
    assert_eq!(editor.eval("#vim.api.nvim_list_wins()").await, 1);
}

#[tokio::test]
async fn a_refused_question_returns_to_the_prompt_with_its_range() {
    let (sandbox, editor) = editing_main().await;
    sandbox.provider.script([Turn::text("At last.")]);
    editor.setup("{ modle = 'local/test' }").await;
    editor.command("2,3VantageQuestion a long question").await;
    editor.until_notified("modle").await;
    assert_eq!(editor.text(PROMPT).await, "a long question");

    editor.setup("{}").await;
    editor.keys("<CR>").await;
    editor.until_text(ANSWER, "At last.").await;
    assert_has(editor.screen().await, "main.lua:2-3 · a long question");
}

#[tokio::test]
async fn a_secret_file_is_not_sent() {
    let (sandbox, editor) = editing_main().await;
    editor.edit(&sandbox.write(".env", "KEY=hunter2\n")).await;
    editor.command("VantageExplain").await;
    editor.until_text(ANSWER, ".env").await;
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn cancel_stops_either_runtime_and_keeps_the_text() {
    for (runtime, by_key) in [("agent", false), ("completion", false), ("agent", true)] {
        let (sandbox, editor) = editing_main().await;
        let (turn, feed) = Turn::live();
        sandbox.provider.script([turn]);
        editor.command(&format!("VantageExplain runtime={runtime}")).await;
        feed.send("Half");
        editor.until_screen("Half").await;
        if by_key {
            editor.press_ctrl_c().await
        } else {
            editor.command("VantageCancel").await
        }
        within(&format!("the {runtime} request to end"), feed.closed()).await;
        editor.until_text(ANSWER, "Half").await;
        assert_has(editor.text(ANSWER).await.to_lowercase(), "cancelled");
    }
}

#[tokio::test]
async fn cancel_reaches_a_run_that_is_not_accepted_yet_and_another_editors() {
    let (sandbox, editor) = editing_main().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::live().0]);
    let other = Editor::start(&sandbox).await;
    other.command("VantageExplain").await;
    feed.send("Theirs");
    other.until_screen("Theirs").await;

    editor.lua(&format!("V.explain({{ runtime = 'completion', {CALLBACK} }}); V.cancel()")).await;
    editor.until_notified("Cancelled 2 runs.").await;
    editor.until("Got and Got.err").await;
    other.until_text(ANSWER, "Theirs").await;
    editor.lua(&format!("V.cancel({{ {CALLBACK} }})")).await;
    editor.until("Got.result and Got.result.markdown == 'Nothing to cancel.'").await;
}

#[tokio::test]
async fn odd_paths_are_values() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.write("app/i/page.ts", "decoy\n");
    let names = ["my notes/a b.lua", "app/[id]/page.ts", "笔记.txt", "-rf", "a&b=%41 #c/%{x}|q.txt"];
    for (index, name) in names.into_iter().enumerate() {
        sandbox.provider.script([Turn::call("read", json!({ "path": name })), Turn::text(&format!("Answer {index}"))]);
        editor.edit(&sandbox.write(name, "saved\n")).await;
        editor.command(&format!("call setline(1, 'unsaved {index}')")).await;
        editor.command("VantageExplain").await;
        editor.until_text(ANSWER, &format!("Answer {index}")).await;
        assert_has(editor.text(ANSWER).await, name);
        assert_has(last_message(&sandbox), &format!("unsaved {index}"));
        editor.keys(r"\%").await;
        assert_has(editor.screen().await, &format!("{}:1 · Explain", name.rsplit('/').next().unwrap()));
        editor.keys("q").await;
    }
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_buffer_with_no_name_no_folder_or_no_valid_encoding_is_explained() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    for (index, open) in ["enew", "edit not/yet/made.c"].into_iter().enumerate() {
        sandbox.provider.script([Turn::text(&format!("Answer {index}"))]);
        editor.command(open).await;
        editor.lua(r"vim.api.nvim_set_current_line('caf\233 au\0lait')").await;
        editor.command("VantageExplain").await;
        editor.until_text(ANSWER, &format!("Answer {index}")).await;
        assert_has(last_message(&sandbox), "caf\u{fffd} au");
        editor.keys("q").await;
    }
}

#[tokio::test]
async fn on_finish_is_told_once_however_a_question_ends() {
    let (sandbox, editor) = editing_main().await;
    sandbox.provider.script([Turn::text("Fine."), Turn::error(400, "No.")]);
    editor.lua("Ends = {}").await;
    for (args, count) in [("Good", 1), ("Failing", 2), ("runtime=wrong Refused", 3)] {
        editor
            .lua(&format!("V.question({{ args = '{args}', on_finish = function(ok) Ends[#Ends + 1] = ok end }})"))
            .await;
        editor.until(&format!("#Ends >= {count}")).await;
    }
    assert_eq!(editor.eval("Ends").await, json!([true, false, false]));
}
