//! The prompt float, and history as Neovim shows it.

use serde_json::json;

use crate::daemon::prompts::{HISTORY, editing_main};
use crate::neovim::editor::{ANSWER, Editor, PROMPT};
use crate::support::assert_has;
use crate::support::provider::Turn;

const OPEN: &str = "V.prompt({ kind = 'memo', on_submit = function(text) Got = text end })";

async fn type_in(editor: &Editor, keys: &str) {
    editor.lua(OPEN).await;
    editor.keys(keys).await;
    editor.until("vim.bo.filetype == 'lua'").await;
}

async fn until_prompt_is(editor: &Editor, text: &str) {
    editor.until(&format!("T.text(T.buf('{PROMPT}')) == {text:?}")).await;
}

#[tokio::test]
async fn the_float_shows_its_title_keys_runtime_and_references() {
    let (_sandbox, editor) = editing_main().await;
    editor.lua("V.prompt({ title = 'Memo', show_runtime_toggle = true, on_submit = print })").await;
    editor.keys("see @main.lua<C-v><CR>next<C-r>").await;
    editor.until_screen("[ ] agent").await;
    let screen = editor.screen().await;
    let float: Vec<_> = screen.lines().skip(3).take(5).map(|row| row.trim_start_matches(['~', ' '])).collect();
    let expected = [
        "╭──────────────────────────── Memo ─────────────────────────────╮",
        "│ see @main.lua                                                 │",
        "│ next                                                          │",
        "│                                                               │",
        "╰──────────────── [ ] agent <C-r>  submit <CR> ─────────────────╯",
    ];
    assert_eq!(float, expected, "{screen}");
    assert_eq!(editor.eval("T.differ('see', '@main')").await, true);
}

#[tokio::test]
async fn sent_inline_and_abandoned_prompts_are_recorded_once() {
    let (sandbox, editor) = editing_main().await;
    sandbox.provider.script([Turn::text("Because."), Turn::text("Like so.")]);
    type_in(&editor, "sent<CR>").await;
    type_in(&editor, "escaped<Esc><Esc>").await;
    type_in(&editor, "closed<Esc>:close<CR>").await;
    type_in(&editor, "sent<Esc>q").await;
    editor.command("VantageQuestion why?").await;
    editor.until_text(ANSWER, "Because.").await;
    editor.keys("q:VantageQuestion<CR>how?<CR>").await;
    editor.until_screen("Like so.").await;
    let expected = ["question how?", "question why?", "~memo closed", "~memo escaped", "memo sent"];
    assert_eq!(editor.eval(HISTORY).await, json!(expected));
    let newest = editor.eval("V.history({ workspace = '.' })[1]").await;
    assert_eq!(newest["workspaceRoot"], json!(sandbox.project));
    assert_eq!(newest["filePath"], json!(sandbox.project.join("main.lua")));
    assert!(newest["timestamp"].is_i64());
    assert_eq!(editor.eval("V.history({ workspace = vim.env.HOME })").await, json!([]));
}

#[tokio::test]
async fn the_arrows_cycle_and_lose_nothing() {
    let (_sandbox, editor) = editing_main().await;
    type_in(&editor, "old<C-v><CR>lines<CR>").await;
    type_in(&editor, "new<CR>").await;
    editor.lua(OPEN).await;
    for (keys, text) in
        [("mine<Up>", "new"), ("er<Up><Up>", "old\nlines"), ("<Down>", "newer"), ("<Down><Down>!", "mine!")]
    {
        editor.keys(keys).await;
        until_prompt_is(&editor, text).await;
    }
    editor.keys("<Up><Up><CR>").await;
    editor.until("Got == 'old\\nlines'").await;
    assert_eq!(editor.eval(HISTORY).await, json!(["memo old\nlines", "~memo mine!", "memo new"]));
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_chosen_prompt_fills_the_float_or_is_yanked() {
    let (_sandbox, editor) = editing_main().await;
    type_in(&editor, "left behind<Esc>q").await;
    editor.lua("T.choose('left'); vim.cmd.VantageHistory()").await;
    editor.until("vim.fn.getreg('\"') == 'left behind'").await;
    assert_has(editor.eval("T.offered[1]").await.as_str().unwrap(), "~ ");
    editor.lua(&format!("{OPEN}; V.history_pick()")).await;
    until_prompt_is(&editor, "left behind").await;
}

#[tokio::test]
async fn history_that_is_off_records_nothing_and_binds_no_key() {
    let (sandbox, editor) = editing_main().await;
    for by_file in [false, true] {
        editor.setup(if by_file { "{}" } else { "{ history = { enabled = false } }" }).await;
        sandbox.configure_more(if by_file { "[history]\nenabled = false" } else { "" });
        editor.lua(OPEN).await;
        editor.until("vim.fn.maparg('<Up>', 'i') == ''").await;
        editor.keys("private<CR>").await;
        assert_eq!(editor.eval("V.history()").await, json!([]));
    }
    editor.setup("{ history = { enabled = true } }").await;
    assert_eq!(editor.eval("V.history()").await, json!([]));
}

#[tokio::test]
async fn the_commands_import_and_clear() {
    let (sandbox, editor) = editing_main().await;
    let line = |text, root| json!({ "kind": "edit", "text": text, "timestamp": 1, "workspaceRoot": root });
    sandbox.write("old one.ndjson", format!("{}\n{}", line("here", &sandbox.project), line("there", &sandbox.home)));
    editor.setup("{ history = { path = vim.fs.abspath('old one.ndjson') } }").await;
    editor.command("VantageHistoryImport").await;
    assert_eq!(editor.eval(HISTORY).await, json!(["edit there", "edit here"]));
    editor.command("VantageHistoryClearWorkspace").await;
    assert_eq!(editor.eval(HISTORY).await, json!(["edit there"]));
    editor.command(r"VantageHistoryImport old\ one.ndjson").await;
    editor.command("VantageHistoryClearAll").await;
    editor.until_notified("Erased 2 prompt(s)").await;
    assert_eq!(editor.eval(HISTORY).await, json!([]));
}

#[tokio::test]
async fn an_integration_gets_references_and_the_history_does_not() {
    let (_sandbox, editor) = editing_main().await;
    editor.lua("V.prompt({ params = V.context(), on_submit = function(text) Got = text end })").await;
    editor.keys("fix @./main.lua<CR>").await;
    editor.until("Got").await;
    assert_has(editor.eval("Got").await.as_str().unwrap(), "\n- file: \"main.lua\"");
    editor.lua("V.question({ args = Got, callback = function() end })").await;
    assert_eq!(editor.eval(HISTORY).await, json!(["question fix @./main.lua"]));
}

#[tokio::test]
async fn the_last_turn_opens_as_plain_text_that_follows_its_file() {
    let (sandbox, editor) = editing_main().await;
    assert_eq!(editor.eval("V.open_last_turn() == nil").await, true);
    editor.until_notified("last-turn.md").await;
    sandbox.write(".vantage/last-turn.md", "A plan.\nvim: set shiftwidth=7 :\n");
    editor.command("set noautoread modeline | VantageLastTurn").await;
    let state = "{ vim.bo.filetype, vim.bo.autoread, vim.bo.modifiable, vim.bo.shiftwidth == 7, vim.fn.getline(1) }";
    assert_eq!(editor.eval(state).await, json!(["markdown", true, true, false, "A plan."]));
    sandbox.write("a|b %.md", "Elsewhere.\n");
    editor.setup("{ last_turn = { path = 'a|b %.md' } }").await;
    assert_eq!(editor.eval("T.text(V.open_last_turn())").await, "Elsewhere.");
}
