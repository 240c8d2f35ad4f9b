//! The user answers a waiting call or a question without leaving the chat.

use serde_json::json;

use super::{POEM, Screen, bash, edit};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::neovim::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks, until};

on_both_screens!(
    a_waiting_edit_shows_its_diff_and_one_key_answers_it,
    a_waiting_call_takes_no_focus_and_no_key_that_has_another_use,
    the_other_answers_are_keys_and_rows_too,
    a_tall_call_shows_its_start_and_is_answered_in_the_transcript,
    each_sub_agent_that_waits_is_named,
    a_typed_reply_answers_a_question_unless_it_was_begun_earlier,
    steering_and_queueing_look_different_and_ctrl_c_cancels_while_typing,
    an_approval_and_the_hunks_are_back_after_a_restart_of_neovim,
    an_unknown_slash_word_is_refused_and_stays_in_the_input,
);

fn question() -> Turn {
    Turn::call("ask_user", json!({ "question": "Which form?", "choices": ["Ode", "Sonnet"] }))
}

async fn a_waiting_edit_shows_its_diff_and_one_key_answers_it(screen: Screen) {
    let editor = &screen.editor;
    editor.command("set statusline=%f\\ %{v:lua.V.statusline()}").await;
    screen.prompt([edit("five", "FIVE"), edit("six", "SIX"), Turn::text("Shouted.")]).await;
    let rows = ["? edit poem.txt", "-five", "+FIVE", "y  allow", "E  allow edits for", "Y  always allow", "n  deny"];
    screen.shows(&[&rows[..], &["? Waiting for you  ", "allow <C-y>", "poem.txt ? Waiting for you"]].concat()).await;
    assert_lacks(editor.screen().await, ":VantageAnswer");
    screen.until_keys_answer().await;
    editor.keys("<C-y>").await;

    screen.shows(&["+SIX"]).await;
    screen.until_keys_answer().await;
    editor.keys("<Esc>").await;
    screen.shows(&["allow y  deny n"]).await;
    editor.keys("y").await;
    editor.until_answered("Shouted.").await;
    assert_eq!(screen.read("poem.txt"), POEM.replace("five\nsix", "FIVE\nSIX"));
    assert_lacks(editor.screen().await, "Waiting");
    assert_eq!(editor.eval("{ vim.fn.maparg('y'), vim.fn.winheight(1) >= 10 }").await, json!(["", true]));
    editor.assert_quiet().await;
}

async fn a_waiting_call_takes_no_focus_and_no_key_that_has_another_use(screen: Screen) {
    let editor = &screen.editor;
    screen.sandbox.provider.script([bash("touch made\necho second line")]);
    editor.keys(":Vantage go<CR>A ").await;
    screen.shows(&["? $ touch made", "  echo second line", "go here to answer <C-w>"]).await;
    screen.until_keys_answer().await;
    editor.keys("yEYn<Esc>yy").await;
    assert_eq!(editor.eval("vim.fn.getreg()").await, "one yEYn\n");

    screen.go_to_row("? $ touch made").await;
    editor.keys("yyE").await;
    assert_eq!(editor.eval("vim.fn.getreg()").await, "? $ touch made\n");
    editor.keys("iyes and no<Esc>0Eyy").await;
    assert_eq!(editor.eval("vim.fn.getreg()").await, "yes and no\n");
    editor.keys("<CR>").await;
    editor.until_text(CHAT, "Queued\nyes and no").await;
    screen.shows(&["n  deny", "1 prompt is queued"]).await;

    editor.keys("q").await;
    screen.shows(&["? $ touch made", ":VantageAnswer"]).await;
    assert!(!screen.sandbox.project.join("made").exists());
}

async fn the_other_answers_are_keys_and_rows_too(screen: Screen) {
    let editor = &screen.editor;
    let calls =
        [bash("touch a"), bash("touch b"), bash("touch b"), edit("one", "1"), edit("two", "2"), bash("touch c")];
    screen.prompt(calls).await;
    screen.until_keys_answer().await;
    editor.keys("too noisy").await;
    screen.shows(&["deny with this reason <C-s>"]).await;
    editor.keys("<C-s>").await;

    screen.shows(&["? $ touch b"]).await;
    assert_has(last_message(&screen.sandbox), "denied this call: too noisy");
    screen.until_keys_answer().await;
    screen.go_to_row("always allow").await;
    editor.keys("<CR>Gi<Esc>").await;

    screen.shows(&["? edit poem.txt"]).await;
    screen.until_keys_answer().await;
    editor.keys("E").await;
    screen.shows(&["? $ touch c", "[edits]"]).await;
    assert!(screen.read("poem.txt").starts_with("1\n2\n"));
    screen.until_keys_answer().await;
    editor.keys("ino<CR>").await;
    editor.until_answered("since the call was denied").await;
    assert_eq!(["a", "b", "c"].map(|name| screen.sandbox.project.join(name).exists()), [false, true, false]);
}

async fn a_tall_call_shows_its_start_and_is_answered_in_the_transcript(screen: Screen) {
    let editor = &screen.editor;
    let command = format!("touch made\n{}true {}\necho last", "true\n".repeat(60), "wide ".repeat(100));
    let tall = Turn::call("bash", json!({ "command": command, "background": true }));
    screen.sandbox.provider.script([tall, question(), Turn::text("Made.")]);
    editor.keys(":Vantage go<CR>").await;
    let rows = ["? (in the background) $ touch made", "more lines are hidden. gV shows all.", "y  allow", "n  deny"];
    screen.shows(&rows).await;
    screen.until_keys_answer().await;
    editor.keys("<C-w>bino, use the other file").await;
    screen.shows(&["deny with this reason <C-s>  queue <CR>"]).await;
    editor.keys("<CR>").await;
    editor.keys("<Esc><C-w>k").await;
    screen.shows(&[&rows[..], &["1 prompt is queued", "allow y"]].concat()).await;
    editor.keys("gV").await;
    editor.until_text("vantage_approval", "echo last").await;
    editor.keys("q").await;
    screen.shows(&["allow y"]).await;
    screen.sandbox.provider.script([Turn::text("Used it.")]);
    editor.keys("y").await;

    screen.shows(&["? Which form?"]).await;
    screen.until_keys_answer().await;
    editor.keys("in<CR>").await;
    editor.until_answered("Used it.").await;
    assert_lacks(editor.text(CHAT).await, "You answered");
    until("the command", async || screen.sandbox.project.join("made").exists()).await;
}

async fn each_sub_agent_that_waits_is_named(screen: Screen) {
    screen.sandbox.write(".vantage/agents/runner.md", "---\ndescription: Runs\ntools: [bash]\n---\nRun.");
    let task = json!({ "agent": "runner", "prompt": "Make it" });
    screen.prompt([Turn::call("task", task.clone()).and_call("task", task), bash("touch a"), bash("touch b")]).await;
    screen.shows(&["1 of 2 · Sub-agent runner: Make it", "? $ touch "]).await;
}

async fn a_typed_reply_answers_a_question_unless_it_was_begun_earlier(screen: Screen) {
    let editor = &screen.editor;
    let (pause, feed) = Turn::live();
    let first = pause.and_call("ask_user", json!({ "question": "How long?" }));
    screen.prompt([first, question(), question(), Turn::text("Written."), Turn::text("Titled.")]).await;
    editor.keys("add a title").await;
    editor.until_text(PROMPT, "add a title").await;
    feed.finish();
    screen.shows(&["? How long?", "Waiting for you", "queue <CR>"]).await;
    editor.keys("<CR>").await;
    editor.until_text(CHAT, "Queued\nadd a title").await;
    screen.shows(&["answer <CR>"]).await;
    editor.keys("14 lines<CR>").await;

    screen.shows(&["? Which form?", "1  Ode", "2  Sonnet"]).await;
    assert_has(last_message(&screen.sandbox), "answered: 14 lines");
    editor.keys("2<CR>").await;
    editor.until_text(CHAT, "You answered: Sonnet").await;
    screen.until_keys_answer().await;
    editor.keys("<Esc>1").await;
    editor.until_answered("Titled.").await;
    assert_has(last_messages(&screen.sandbox), "answered: Ode");
}

async fn steering_and_queueing_look_different_and_ctrl_c_cancels_while_typing(screen: Screen) {
    let editor = &screen.editor;
    let (turn, feed) = Turn::live();
    screen.prompt([turn]).await;
    feed.send("Going.");
    screen.shows(&["Going."]).await;
    editor.keys("later<CR>now<C-s>").await;
    let marks = ["Queued · sent after this run", "Steering · sent at the next step"];
    screen.shows(&marks).await;
    editor.lua("vim.cmd.bwipeout({ T.buf('vantage'), bang = true })").await;
    editor.keys("<Esc>:Vantage<CR>").await;
    screen.shows(&marks).await;

    editor.keys("draft").await;
    editor.press_ctrl_c().await;
    editor.until_answered("Cancelled.").await;
    assert_eq!(editor.eval("{ vim.fn.mode(), vim.fn.getline(1) }").await, json!(["i", "draft"]));
    editor.press_ctrl_c().await;
    editor.until("vim.fn.mode() == 'n'").await;
}

async fn an_approval_and_the_hunks_are_back_after_a_restart_of_neovim(screen: Screen) {
    screen.allow_work().await;
    screen.prompt([edit("one", "ONE"), bash("touch made"), Turn::text("Made.")]).await;
    screen.shows(&["? $ touch made"]).await;
    let Screen { sandbox, editor, size } = screen;
    editor.quit().await;
    let api = sandbox.daemon().await;
    let unattended = format!("/v1/unattended?workspace={}", sandbox.project.display());
    until("the daemon to notice", async || api.get(&unattended).await.json["items"] != json!([])).await;

    let editor = Editor::sized(&sandbox, size.0, size.1).await;
    let screen = Screen { sandbox, editor, size };
    screen.editor.keys(":edit poem.txt<CR>:Vantage<CR>").await;
    screen.shows(&["? $ touch made", "y  allow", "▎ ONE"]).await;
    screen.until_keys_answer().await;
    screen.editor.keys("<C-y>").await;
    screen.shows(&["Made.", "2 hunks pending"]).await;
}

async fn an_unknown_slash_word_is_refused_and_stays_in_the_input(screen: Screen) {
    screen.editor.keys(":Vantage<CR>/frobnicate the poem<CR>").await;
    screen.shows(&["There is no action, skill or command /frobnicate", " /frobnicate the poem"]).await;
    assert!(screen.sandbox.provider.requests().is_empty());
}
