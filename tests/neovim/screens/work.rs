//! The chat shows what the model is doing, and what it has done.

use serde_json::json;

use super::{POEM, Screen, bash, edit, rows_with};
use crate::neovim::editor::CHAT;
use crate::support::provider::Turn;
use crate::support::{assert_lacks, until};

on_both_screens!(
    an_edit_shows_its_counts_and_its_diff_and_leads_to_the_change,
    a_call_is_drawn_while_its_arguments_stream,
    a_command_shows_its_last_lines_and_keeps_them_if_it_fails,
    a_run_ends_with_a_summary_whose_keys_review_accept_and_undo,
    the_summary_leaves_out_a_file_that_was_edited_back_and_outlasts_a_typed_command,
    the_summary_names_a_running_server_and_undo_stops_it,
    each_call_of_a_turn_has_a_row_in_order,
);

async fn an_edit_shows_its_counts_and_its_diff_and_leads_to_the_change(screen: Screen) {
    let (pause, feed) = Turn::live();
    screen.allow_work().await;
    screen.prompt([edit("nine", "NINE\nand a half"), pause]).await;
    screen.shows(&["✓ edit poem.txt +2 -1", "  - nine", " 9 + NINE", "10 + and a half"]).await;
    feed.finish();
    screen.editor.until_answered("Done").await;

    screen.editor.lua("vim.fn.appendbufline('poem.txt', 0, { 'later', 'lines' })").await;
    for (row, place) in [("and a half", "poem.txt:12"), ("edit poem.txt", "poem.txt:11")] {
        screen.go_to_row(row).await;
        screen.editor.keys("<CR>").await;
        screen.until_at(place).await;
    }
    screen.editor.assert_quiet().await;
}

async fn a_call_is_drawn_while_its_arguments_stream(screen: Screen) {
    let (turn, feed) = Turn::live();
    screen.allow_work().await;
    screen.prompt([turn, Turn::text("Written.")]).await;
    feed.call("write", r#"{"path": "long.txt", "content": ""#);
    screen.shows(&["○ write long.txt"]).await;
    let writes = async || screen.editor.eval("vim.b[T.buf('vantage')].changedtick").await.as_u64().unwrap();
    let before = writes().await;
    (0..800).for_each(|_| feed.more_arguments("line\\n"));
    screen.shows(&["○ write long.txt  800 lines so far"]).await;
    assert!(writes().await - before < 400);

    feed.more_arguments("\"}");
    feed.finish();
    screen.editor.until_answered("✓ write long.txt +800 -0").await;
    assert_lacks(screen.editor.text(CHAT).await, "so far");
}

async fn a_command_shows_its_last_lines_and_keeps_them_if_it_fails(screen: Screen) {
    let script = "seq -f 'case %g' 500; until [ -e .git/go ]; do sleep 0.02; done; echo 'assertion failed'; exit 3";
    screen.sandbox.write("test", script);
    let (pause, _feed) = Turn::live();
    screen.allow_work().await;
    screen.prompt([bash("sh test"), pause]).await;
    screen.shows(&["case 497", "case 500", "● Working"]).await;
    screen.sandbox.write(".git/go", "");
    screen.editor.until_text(CHAT, "✗ $ sh test  failed: exit code 3.").await;
    screen.shows(&["✗ $ sh test", "case 498", "assertion failed"]).await;
    assert_lacks(screen.editor.screen().await, "case 490");
}

async fn a_run_ends_with_a_summary_whose_keys_review_accept_and_undo(screen: Screen) {
    screen.allow_work().await;
    let price = "[models.'local/test']\npricing = { input = 1000.0, output = 1000.0 }";
    screen.sandbox.configure_more(price);
    let write = json!({ "path": "new.txt", "content": "a\nb\n" });
    screen.prompt([edit("two", "TWO").and_call("write", write), edit("ten", "TEN"), Turn::text("Shouted.")]).await;
    let keys = "pending  review gC  accept all gY  undo gZ";
    screen.shows(&["Shouted.", "Done · 2 files changed +4 -2 · ", " s · $0.33", &format!("3 hunks {keys}")]).await;

    screen.editor.keys("<Esc>gC").await;
    screen.shows(&["new.txt|1| +2 -0", "poem.txt|2| +1 -1  TWO", "a accepts it, x rejects it"]).await;
    screen.editor.keys("j<CR>").await;
    screen.editor.until("vim.fn.line('.', vim.fn.bufwinid('poem.txt')) == 2 and vim.bo.buftype == 'quickfix'").await;
    screen.editor.keys("x").await;
    screen.until_gone("poem.txt|2|").await;
    screen.editor.keys("Go").await;
    screen.until_at("poem.txt:10").await;
    screen.editor.keys(":call setqflist([{ 'filename': 'poem.txt', 'lnum': 5 }]) | copen<CR><CR>").await;
    screen.until_at("poem.txt:5").await;
    screen.editor.keys(":cclose | Vantage<CR><Esc>").await;
    screen.shows(&[&format!("2 hunks {keys}")]).await;

    screen.editor.keys("gY").await;
    screen.shows(&["No hunk is pending  undo gZ"]).await;
    assert_eq!(screen.pending_files().await, 0);
    assert_eq!(screen.read("poem.txt"), POEM.replace("ten", "TEN"));

    screen.editor.keys("gZ").await;
    screen.until_gone("Done ·").await;
    until("the undo", async || screen.read("poem.txt") == POEM).await;
    assert!(!screen.sandbox.project.join("new.txt").exists());
}

async fn the_summary_leaves_out_a_file_that_was_edited_back_and_outlasts_a_typed_command(screen: Screen) {
    screen.allow_work().await;
    let write = Turn::call("write", json!({ "path": "new.txt", "content": "new\n" }));
    screen.prompt([edit("two", "TWO"), edit("TWO", "two"), write, Turn::text("Written.")]).await;
    screen.shows(&["Done · 1 file changed +1"]).await;
    screen.editor.keys("!true<CR>").await;
    screen.editor.until_answered("✓ $ true").await;
    screen.shows(&["Done · 1 file changed +1", "1 hunk pending"]).await;
    screen.editor.lua("T.choose('Accept all')").await;
    screen.editor.keys("<Esc>gM").await;
    screen.shows(&["No hunk is pending"]).await;
}

async fn the_summary_names_a_running_server_and_undo_stops_it(screen: Screen) {
    screen.sandbox.write("serve", "sleep 600");
    let serve = Turn::call("bash", json!({ "command": "sh serve", "background": true }));
    let (turn, feed) = Turn::live();
    screen.allow_work().await;
    screen.prompt([edit("two", "TWO"), serve, turn]).await;
    let job = "Job running: sh serve  show or stop gJ";
    feed.send("Serving.");
    screen.shows(&["Serving.", job, "● Working"]).await;
    feed.finish();
    screen.shows(&["Serving.", "Done · 1 file changed", "1 hunk pending", job]).await;

    screen.editor.keys("<Esc>gZ").await;
    screen.editor.until_notified("Stopped the job: sh serve").await;
    screen.until_gone("Job running").await;
}

async fn each_call_of_a_turn_has_a_row_in_order(screen: Screen) {
    let turn = Turn::call("read", json!({ "path": "poem.txt" }))
        .and_call("ls", json!({ "nope": 1 }))
        .and_call("grep", json!({ "pattern": "two" }))
        .and_raw_call("find", "[");
    let (pause, _feed) = Turn::live();
    screen.prompt([turn, pause]).await;
    let expected = ["▸✓ read poem.txt", "▸✗ ls  failed", "▸✓ grep two", "▸✗ find  failed"];
    screen.editor.until_text(CHAT, "✗ find").await;
    screen.editor.keys("<Esc><C-w>k<C-w>_").await;
    screen.shows(&expected).await;
    let shown = screen.editor.screen().await;
    let rows = rows_with(&shown, "▸");
    assert!(rows.len() == 4 && rows.iter().zip(expected).all(|(row, part)| row.contains(part)), "{shown}");
}
