//! Forks from a real Neovim.

use serde_json::json;

use crate::daemon::forks::{Bridge, claude, editing, report, said, sent, user};
use crate::neovim::editor::{ANSWER, Editor};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

/// Gives the request to the model.
async fn question(sandbox: &Sandbox, editor: &Editor) -> String {
    sandbox.provider.script([Turn::text("Because.")]);
    editor.command("VantageQuestion why did you change this?").await;
    editor.until_text(ANSWER, "Because.").await;
    editor.keys("q").await;
    sent(sandbox).to_string()
}

async fn status(editor: &Editor) -> String {
    editor.command("VantageStatus").await;
    editor.until_text(ANSWER, "Agent Session").await;
    let text = editor.text(ANSWER).await;
    editor.keys("q").await;
    text
}

#[tokio::test]
async fn the_user_picks_a_conversation_and_sees_who_will_get_it() {
    let sandbox = Sandbox::new().await;
    claude(&sandbox, "c", vec![user("Fix the sum"), said("THE REASON")]);
    let _pi = Bridge::start(&sandbox, 1, report(&sandbox, "PARENT"));
    let editor = editing(&sandbox, "{}").await;
    editor.lua("T.choose('Claude')").await;
    editor.command("VantageAdjacent").await;
    editor.until_notified("send this Claude Code conversation to local/test").await;
    let offered = ["Pi → local/of-pi · running · Fix the cart", "Claude Code → local/test · just now · Fix the sum"];
    assert_eq!(editor.eval("T.offered").await, json!(offered));
    assert!(sandbox.provider.requests().is_empty());

    assert_has(question(&sandbox, &editor).await, "THE REASON");
    assert_has(status(&editor).await, "Claude Code · Fix the sum");
    editor.command("VantageSessionOutput").await;
    editor.until_screen("Forked Claude Code conversation c, for local/test.").await;
    editor.keys("q").await;
    editor.command("VantageAdjacent!").await;
    assert_lacks(question(&sandbox, &editor).await, "THE REASON");
}

#[tokio::test]
async fn each_editor_detects_pi_for_itself() {
    let sandbox = Sandbox::new().await;
    let setup = "{ agent = { runtime = 'auto' } }";
    let early = editing(&sandbox, setup).await;
    assert_has(status(&early).await, "keeps to Vantage's own session");
    let _pi = Bridge::start(&sandbox, 1, report(&sandbox, "PARENT"));
    let late = editing(&sandbox, setup).await;
    assert_has(question(&sandbox, &late).await, "PARENT");
    assert_has(status(&late).await, "forked for each request · session s1 · idle");
    assert_lacks(question(&sandbox, &early).await, "PARENT");
}

#[tokio::test]
async fn cancel_stops_a_wait_for_pi_and_keeps_the_question() {
    let sandbox = Sandbox::new().await;
    let pi = Bridge::start(&sandbox, 1, json!({}));
    pi.hang();
    let editor = editing(&sandbox, "{ agent = { runtime = 'auto' } }").await;
    editor.command("VantageQuestion why is that?").await;
    until("Pi to be asked", async || !pi.asked.lock().is_empty()).await;
    editor.command("VantageCancel").await;
    editor.until_notified("Cancelled").await;
    assert_eq!(editor.eval("T.notices").await, json!(["Vantage: Cancelled 1 run."]));
    assert!(sandbox.provider.requests().is_empty());

    pi.answer(report(&sandbox, "PARENT"));
    sandbox.provider.script([Turn::text("Because.")]);
    editor.keys("q:VantageQuestion<CR>").await;
    editor.until("vim.api.nvim_get_current_line() == 'why is that?'").await;
    editor.keys("<CR>").await;
    editor.until_screen("Because.").await;
    assert_has(sent(&sandbox).to_string(), "PARENT");
}
