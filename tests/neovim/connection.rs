//! Starting, losing and finding the daemon.

use super::editor::{ANSWER, CHAT, Editor, PROMPT};
use super::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn two_editors_that_start_at_once_share_one_daemon() {
    let sandbox = Sandbox::new().await;
    let (one, other) = tokio::join!(Editor::start(&sandbox), Editor::start(&sandbox));
    sandbox.provider.improvise(|_| Some(Turn::text("Hello.")));
    tokio::join!(one.command("VantageExplain"), other.command("VantageExplain"));
    tokio::join!(one.until_text(ANSWER, "Hello."), other.until_text(ANSWER, "Hello."));
    assert_eq!(sandbox.written().matches("started version=").count(), 1);
}

#[tokio::test]
async fn after_a_kill_the_chat_keeps_its_text_and_goes_on() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("The rest.")]);
    editor.command("Vantage begin").await;
    feed.send("The partial text");
    editor.until_screen("The partial text").await;
    sandbox.until_stored("The partial text").await;
    sandbox.kill_daemon().await;
    editor.until_answered("nterrupted").await;

    editor.command("Vantage go on").await;
    editor.until_answered("The rest.").await;
    assert_eq!(editor.text(CHAT).await.matches("The partial text").count(), 1);
    assert_has(last_messages(&sandbox), "The partial text");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn after_a_kill_an_explanation_ends_with_what_it_had() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("VantageExplain").await;
    feed.send("So far");
    editor.until_screen("So far").await;
    sandbox.until_stored("So far").await;
    sandbox.kill_daemon().await;
    editor.until_text(ANSWER, "nterrupted").await;
    assert_eq!(editor.text(ANSWER).await.matches("So far").count(), 1);
}

#[tokio::test]
async fn a_submit_whose_response_is_lost_makes_one_run() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("Ready."), Turn::live().0]);
    editor.command("Vantage hello").await;
    editor.until_answered("Ready.").await;

    editor.lua("T.go_deaf(); vim.cmd('Vantage only once')").await;
    sandbox.until_stored("only once").await;
    sandbox.kill_daemon().await;
    editor.until_answered("nterrupted").await;
    assert_eq!(editor.text(CHAT).await.matches("only once").count(), 1);
}

#[tokio::test]
async fn a_stopped_daemon_is_not_restarted_but_is_found_again() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("From the shell."), Turn::text("From the editor.")]);
    editor.lua("T.count_processes(); vim.cmd('Vantage hello')").await;
    feed.send("Half");
    editor.until_screen("Half").await;
    // A prompt that is still on its way into the history would rightly start a daemon.
    editor.until("#V.history() == 1").await;
    sandbox.vantage(&["stop"]).await;
    editor.until_answered("nterrupted").await;

    assert_eq!(sandbox.vantage(&["ask", "--continue", "more"]).await.code, Some(0));
    editor.until_answered("From the shell.").await;
    assert_eq!(editor.eval("T.processes").await, 1);

    sandbox.vantage(&["stop"]).await;
    editor.command("Vantage again").await;
    editor.until_answered("From the editor.").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_daemon_that_cannot_start_says_why_and_the_prompt_is_kept() {
    let failing = "{ 'sh', '-c', 'echo the disk is full >&2; exit 1' }";
    for (command, message) in [("'/missing/vantage'", "Cannot run `/missing/vantage`"), (failing, "the disk is full")] {
        let sandbox = Sandbox::new().await;
        let editor = Editor::start(&sandbox).await;
        editor.setup(&format!("{{ daemon = {{ command = {command} }} }}")).await;
        editor.command("Vantage keep me").await;
        editor.until_text(CHAT, message).await;
        assert_eq!(editor.text(PROMPT).await, "keep me");
    }
}

#[tokio::test]
async fn a_buffer_over_the_limit_is_refused_and_the_prompt_then_goes_without_it() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("Fine.")]);
    editor.lua("vim.fn.setline(1, vim.fn['repeat']({ ('x'):rep(1024) }, 33 * 1024))").await;
    editor.command("1Vantage keep me").await;
    editor.until_text(CHAT, "32 MiB").await;
    editor.keys(":Vantage<CR><CR>").await;
    editor.until_answered("keep me\n\nVantage\nFine.").await;
}

#[tokio::test]
async fn a_large_buffer_is_sent_as_it_was_when_the_command_ran() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("Fine.")]);
    editor.lua("vim.fn.setline(1, vim.fn['repeat']({ ('before '):rep(10) }, 20000))").await;
    editor.lua("vim.cmd('1Vantage look'); vim.fn.setline(1, 'typed later')").await;
    editor.until_answered("Fine.").await;
    assert_eq!(sandbox.provider.requests().len(), 1);
    assert_has(last_message(&sandbox), "before before");
    assert_lacks(last_message(&sandbox), "typed later");
}

#[tokio::test]
async fn health_names_the_model_or_the_fault() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageHealth").await;
    editor.until_text("checkhealth", "Model: local/test").await;
    assert_lacks(editor.text("checkhealth").await, "ERROR");

    editor.command("bwipeout").await;
    editor.setup("{ modle = 'x', ui = { outptu = {} } }").await;
    editor.lua("vim.cmd('checkhealth vantage')").await;
    editor.until_text("checkhealth", "modle").await;
    assert_has(editor.text("checkhealth").await, "`ui.outptu` is not an option");
    assert!(sandbox.provider.requests().is_empty());
}
