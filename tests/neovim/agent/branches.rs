//! Steering, retrying, editing and forking.

use serde_json::json;

use super::{editing, enter_transcript, exchange};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::neovim::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn steering_takes_over_at_the_next_step() {
    let (sandbox, editor) = editing("").await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn.and_call("ls", json!({})), Turn::text("Turned.")]);
    editor.keys(":Vantage<CR>go left<CR>").await;
    feed.send("Going.");
    editor.until_text(CHAT, "Going.").await;
    editor.keys("no, right<C-s>").await;
    editor.until_text(CHAT, "Steering\nno, right").await;
    feed.finish();
    editor.until_answered("Turned.").await;
    assert_has(last_message(&sandbox), "no, right");
    assert_eq!(sandbox.provider.requests().len(), 2);
}

#[tokio::test]
async fn a_retry_and_an_edit_make_branches_that_can_be_visited() {
    let (sandbox, editor) = editing("THE CODE\n").await;
    exchange(&sandbox, &editor, "start", "Started.").await;
    editor.command("VantageAdd buffer").await;
    exchange(&sandbox, &editor, "why", "First try.").await;
    let first = last_messages(&sandbox);
    sandbox.provider.script([Turn::text("Second try."), Turn::text("Another way.")]);
    editor.keys(":Vantage<CR><Esc>gR").await;
    editor.until_answered("Second try.").await;
    assert_eq!(last_messages(&sandbox), first);
    assert_lacks(editor.text(CHAT).await, "First try.");

    enter_transcript(&editor).await;
    editor.keys("gggE").await;
    editor.until_text(PROMPT, "start").await;
    editor.keys(" over<CR>").await;
    editor.until_answered("Another way.").await;
    assert_eq!(editor.text(CHAT).await, "You\nstart over\n\nVantage\nAnother way.\n");

    enter_transcript(&editor).await;
    editor.keys("[b").await;
    editor.until_text(CHAT, "Second try.").await;
    editor.until_notified("Branch 2 of 3.").await;
    editor.lua("T.choose('1. why')").await;
    editor.keys("gB").await;
    editor.until_text(CHAT, "First try.").await;

    let other = Editor::start(&sandbox).await;
    other.lua("T.choose('start'); vim.cmd.VantageSessions()").await;
    other.until_text(CHAT, "First try.").await;
    exchange(&sandbox, &other, "/retry", "Third try.").await;
    assert_has(last_message(&sandbox), "THE CODE");
}

#[tokio::test]
async fn a_fork_goes_on_beside_its_original() {
    let (sandbox, editor) = editing("").await;
    exchange(&sandbox, &editor, "start", "Shared.").await;
    sandbox.provider.script([Turn::text("In the copy."), Turn::text("In the original.")]);
    editor.keys(":Vantage<CR><Esc>:VantageFork<CR>").await;
    editor.until("select(2, T.screen():gsub('Shared', '')) == 2").await;
    editor.keys("copy<CR>").await;
    editor.until_screen("In the copy.").await;
    assert_lacks(editor.text(CHAT).await, "In the copy.");
    enter_transcript(&editor).await;
    editor.command("Vantage original").await;
    editor.until_text(CHAT, "In the original.").await;
    assert_lacks(last_messages(&sandbox), "copy");
    editor.assert_quiet().await;
}
