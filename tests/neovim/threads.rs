//! Threads and blame on the screen.

use serde_json::{Value, json};

use crate::daemon::explain::{sent, until_gone};
use crate::daemon::threads::{SHOP, editing, reporting, shop, start, statuses, threads};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all, until};

const THREAD: &str = "vantage_thread";
const SIDEBAR: &str = "vantage_threads";

async fn in_shop(sandbox: &Sandbox) -> Editor {
    let editor = Editor::sized(sandbox, 110, 32).await;
    editor.edit(&sandbox.project.join("shop.py")).await;
    editor
}

async fn type_prompt(editor: &Editor, text: &str) {
    editor.until(&format!("vim.bo.filetype == '{PROMPT}' and vim.fn.mode() == 'i'")).await;
    editor.keys(&format!("{text}<CR>")).await;
}

async fn until_statuses(sandbox: &Sandbox, expected: Value) {
    until(&expected.to_string(), async || statuses(sandbox).await == expected).await;
}

#[tokio::test]
async fn a_question_streams_into_its_window_and_every_editor_marks_its_own_lines() {
    let sandbox = shop().await;
    let [editor, other] = [in_shop(&sandbox).await, in_shop(&sandbox).await];
    other.command("VantageConnect").await;
    editor.keys("Oimport os<Esc>").await;
    let (answer, feed) = Turn::live();
    sandbox.provider.script([answer, Turn::text("Then it is zero.")]);
    editor.command("4,5VantageAsk Why a loop? %{x}").await;
    feed.send("It adds");
    editor.until_text(THREAD, "Working…\nIt adds").await;
    feed.send(" prices.");
    feed.finish();
    editor.until_screen("#1 question, answered · shop.py:4-5").await;
    assert_has(sent(&sandbox), ">4\t    for item in items:");
    assert_eq!(editor.eval("vim.bo.filetype").await, "python");
    for editor in [&editor, &other] {
        editor.until_screen("      amount = 0\n▍     for item in items:\n▍         amount += item.price\n  ").await;
    }

    editor.keys("5Gccamount += item.cost<Esc>ggdd").await;
    editor.command("VantageThreadNext").await;
    editor.until("vim.fn.line('.') == 3").await;
    editor.until_screen("▍         amount += item.cost").await;
    editor.keys(":VantageReply<CR>").await;
    type_prompt(&editor, "And with no items?").await;
    editor.until_text(THREAD, "Then it is zero.").await;

    other.command("VantageThreadPrev").await;
    other.until("vim.fn.line('.') == 3").await;
    other.command("VantageThreadPeek").await;
    other.until_screen("Then it is zero.").await;
    other.keys("j").await;
    until_gone(&other, "Then it is zero.").await;
    other.command("VantageResolve").await;
    until_gone(&editor, "▍").await;
    editor.until_screen("#1 question, resolved").await;
    editor.command("VantageClearResolved").await;
    editor.until(&format!("not T.buf('{THREAD}') and vim.v.errmsg == ''")).await;
}

#[tokio::test]
async fn requests_go_from_the_sidebar_as_a_round_that_can_be_cancelled_and_undone() {
    let sandbox = shop().await;
    let editor = in_shop(&sandbox).await;
    editor.command("2VantageRequest Use Decimal.").await;
    editor.until_notified("Request #1 is pending").await;
    editor.keys(":VantageRequest!<CR>").await;
    type_prompt(&editor, "Add tax.").await;
    editor.command("VantageSidebar").await;
    editor
        .until_text(
            SIDEBAR,
            "Pending (2)\n #1 Use Decimal.\n    pending · shop.py:2\n #2 Add tax.\n    pending · workspace",
        )
        .await;

    let (waiting, _feed) = Turn::live();
    sandbox.provider.script([waiting]);
    editor.keys("S").await;
    editor.until_text(SIDEBAR, "With the model (2)").await;
    until("the request", async || !sandbox.provider.requests().is_empty()).await;
    editor.command("VantageCancel").await;
    editor.until_notified("2 pending again").await;

    sandbox.provider.script([
        editing("amount = 0", "amount = Decimal(0)"),
        reporting("1", "done", "Exact now."),
        reporting("2", "needs_answer", "Which rate?"),
        Turn::text("Bye."),
    ]);
    editor.command("VantageSendRound").await;
    editor.until_notified("The round is over: 1 done, 1 needs an answer.").await;
    editor.until_screen("shop.py|2| #1 done: Exact now.").await;
    editor
        .until_text(SIDEBAR, "Needs you (1)\n #2 Add tax.\n    needs an answer · workspace\n\nAnswered (1)\n #1")
        .await;
    editor.keys("G<CR>").await;
    editor.until_text(THREAD, "shop.py:2\n```diff\n-    amount = 0\n+    amount = Decimal(0)").await;
    editor.keys("G2k<CR>").await;
    editor.until("vim.b.vantage_hunks == 1 and vim.fn.line('.') == 2").await;
    editor.command("VantageUndo").await;
    editor.until("vim.fn.getline(2) == '    amount = 0'").await;
    editor.command("VantageThreadOpen 2").await;
    editor.until_text(THREAD, "Which rate?").await;
    editor.keys("D").await;
    until("the dismissal", async || statuses(&sandbox).await[1] == "dismissed").await;
    assert_eq!(editor.eval("vim.v.errmsg").await, "");
}

#[tokio::test]
async fn signs_and_notes_are_found_in_a_file_that_was_renamed() {
    let sandbox = shop().await;
    start(&sandbox, "request", [2, 2], "Use Decimal.").await;
    let editor = in_shop(&sandbox).await;
    sandbox.provider.script([crate::daemon::explain::annotating(&[(5, "return amount", "Round it.")])]);
    editor.command("5VantageAnnotate").await;
    editor.until_screen("▎ Round it.").await;
    std::fs::rename(sandbox.project.join("shop.py"), sandbox.project.join("store.py")).unwrap();
    editor.command("bwipeout | edit store.py").await;
    editor.until_screen("▍     amount = 0").await;
    editor.until_screen("▎ Round it.").await;
}

#[tokio::test]
async fn staged_comments_reach_a_model_that_can_edit() {
    let sandbox = shop().await;
    let editor = in_shop(&sandbox).await;
    editor.command("2VantageComment Use Decimal.").await;
    editor.command("9VantageComment! For the author.").await;
    until_statuses(&sandbox, json!(["open"])).await;
    sandbox.provider.script([editing("amount = 0", "amount = Decimal(0)"), Turn::text("Done.")]);
    editor.command("VantageComposeSend").await;
    editor.until("vim.fn.getline(2) == '    amount = Decimal(0)'").await;
    until_statuses(&sandbox, json!(["open", "done"])).await;
    assert_has(sent(&sandbox), "@shop.py line 2: Use Decimal.");
    assert_eq!(threads(&sandbox).await[0]["kind"], "comment");
}

#[tokio::test]
async fn a_fix_is_shown_before_it_is_applied() {
    let sandbox = shop().await;
    crate::daemon::explain::commit(&sandbox).await;
    sandbox.write("shop.py", SHOP.replace("amount = 0", "amount = 1"));
    let id = start(&sandbox, "comment", [2, 2], &"A long description.\n".repeat(30)).await;
    let fix = json!({ "line": 2, "removed": ["    amount = 1"], "added": ["    amount = 0"] });
    let details = json!({ "finding": { "id": "0badc0de", "severity": "error", "title": "Off by one", "fix": fix } });
    let update = sqlx::query("UPDATE threads SET kind = 'finding', details = ?").bind(details.to_string());
    update.execute(&mut sandbox.database().await).await.unwrap();
    let editor = in_shop(&sandbox).await;
    editor.command(&format!("VantageThreadOpen {id}")).await;
    editor.until_screen("error: Off by one").await;
    editor.keys("A").await;
    editor.until_screen("-    amount = 1\n+    amount = 0").await;
    assert_eq!(editor.eval("T.notices").await, json!(["Vantage: This is the fix. Press the key again to apply it."]));
}

#[tokio::test]
async fn blame_leads_to_the_conversation_and_to_a_question() {
    let sandbox = shop().await;
    let api = sandbox.daemon().await;
    sandbox.provider.script([
        editing("item.price", "max(item.price, 0)"),
        Turn::text("Refunds are negative."),
        Turn::text("To skip them."),
    ]);
    api.run(&api.session().await, json!({ "prompt": "Ignore refunds.", "approval": "edits" })).await.finish().await;
    let editor = in_shop(&sandbox).await;
    editor.keys("Oimport os<Esc>:VantageBlame<CR>").await;
    editor.until_notified("No run wrote line 1").await;
    editor.command("5VantageBlame").await;
    editor.until_text("vantage_blame", "Ignore refunds.\n\nlocal/test\nRefunds are negative.").await;
    editor.keys("r").await;
    type_prompt(&editor, "Why max?").await;
    editor.until_text(THREAD, "To skip them.").await;
    assert_has_all(sent(&sandbox), &["Ignore refunds.", ">5\t", "Why max?"]);
    editor.command("5VantageBlame").await;
    editor.until("vim.bo.filetype == 'vantage_blame'").await;
    editor.keys("o").await;
    editor.until_text(CHAT, "Refunds are negative.").await;
}
