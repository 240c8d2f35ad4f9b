//! Both kinds of review in Neovim.

use std::fs;

use serde_json::json;

use crate::daemon::explain::{CART, point, touring};
use crate::daemon::review::github::with_pull_request;
use crate::daemon::review::*;
use crate::neovim::editor::{ANSWER, Editor, PROMPT};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all, assert_lacks, until};

const DIAGNOSED: &str = "table.concat(vim.tbl_map(function(it) return it.lnum + 1 end, vim.diagnostic.get(0)), ',')";

async fn editing(sandbox: &Sandbox) -> Editor {
    let editor = Editor::sized(sandbox, 100, 30).await;
    editor.edit(&sandbox.project.join("cart.lua")).await;
    editor
}

async fn reviewed(command: &str) -> (Sandbox, Editor) {
    let sandbox = with_fault().await;
    sandbox.write("Cargo.lock", "pinned\n");
    sandbox.git(&["add", "."]).await;
    let editor = editing(&sandbox).await;
    editor.lua("vim.diagnostic.config({ virtual_text = true })").await;
    sandbox
        .provider
        .script([submitting(&[finding("cart.lua", 6, "return sum", "note", "Un\0round\red"), wrong_sign()])]);
    editor.command("VantageSetLens review mind the signs").await;
    editor.command(command).await;
    editor.until_notified("2 findings. 1 file left out.").await;
    (sandbox, editor)
}

#[tokio::test]
async fn findings_are_diagnostics_and_a_list_that_follow_edits_fixes_and_dismissals() {
    let (sandbox, editor) = reviewed("VantageReview -- be brief").await;
    assert_has(sent(&sandbox), "mind the signs");
    assert_has(sent(&sandbox), "be brief");
    editor.until_screen("E     sum = sum - item.price     ■ Wrong sign [fix]").await;
    editor.until_screen("cart.lua|4 error| Wrong sign [fix]\ncart.lua|6 note| Un round ed").await;
    editor.until_screen("|| Left out Cargo.lock: it is a lock file").await;

    editor.keys("ggO-- new<Esc>").await;
    editor.until_screen("cart.lua|5 error|").await;
    editor.command("VantageFindingFix").await;
    editor.until_notified("no finding on this line").await;
    editor.keys("5G:VantageFindingFix<CR>").await;
    editor.until("vim.b.vantage_hunks == 1 and vim.fn.getline(5) == '    sum = sum + item.price'").await;
    editor.until(&format!("{DIAGNOSED} == '7'")).await;
    editor.command("VantageReject").await;
    editor.until(&format!("{DIAGNOSED} == '5,7'")).await;

    editor.keys("<C-w>j2G:VantageFindingDismiss<CR><C-w>p").await;
    editor.until(&format!("{DIAGNOSED} == '5' and #vim.fn.getqflist() == 2")).await;
    editor.command("VantageFindingDismiss!").await;
    editor.until(&format!("{DIAGNOSED} == '5,7'")).await;
    editor.command("VantageFindings!").await;
    assert_eq!(editor.eval(DIAGNOSED).await, "");

    let other = editing(&sandbox).await;
    other.command("VantageFindings").await;
    other.until(&format!("{DIAGNOSED} == '4,6'")).await;
}

#[tokio::test]
async fn findings_on_staged_changes_are_a_tour_and_outlast_a_failure() {
    let (sandbox, editor) = reviewed("VantageReview --staged").await;
    for (command, message) in
        [("VantageReview nowhere", "Unknown ref `nowhere`"), ("VantageReview a b c", "Use :Vantage")]
    {
        editor.command(command).await;
        editor.until_notified(message).await;
    }
    assert_eq!(editor.eval(DIAGNOSED).await, "4,6");
    editor.command("VantageReviewTour").await;
    let expected = [
        "                                                  │        ▎ (1/2) error: Wrong sign [fix]",
        "                                                  │        ▎ It goes wrong.",
        "  4     sum = sum + item.price                    │  4     sum = sum - item.price",
    ];
    editor.until_screen(&expected.join("\n")).await;
    editor.until("vim.fn.line('.') == 4").await;
    for command in ["VantageEdit Mend it", "4Vantage! Mend it"] {
        editor.lua("T.notices = {}").await;
        editor.command(command).await;
        editor.until_notified("read-only copy").await;
    }
    editor.command("VantageFindingFix").await;
    editor.until_notified("The fix is a pending hunk in cart.lua.").await;
    assert_eq!((read(&sandbox, "cart.lua"), sandbox.provider.requests().len()), (CART.into(), 1));
}

#[tokio::test]
async fn unsaved_text_and_untracked_files_are_in_a_review_a_tour_and_an_attached_diff() {
    let sandbox = with_fault().await;
    sandbox.write("plain.txt", "saved\r\n");
    sandbox.write(".gitignore", "ignored.txt\n");
    sandbox.git(&["add", "plain.txt", ".gitignore"]).await;
    sandbox.git(&["commit", "-qm", "Plain"]).await;
    sandbox.write("untracked.txt", "not added yet\n");
    let editor = editing(&sandbox).await;
    editor.command("set hidden").await;
    for (file, text) in [
        ("plain.txt", "typed"),
        ("unwritten.txt", "never saved"),
        ("ignored.txt", "private"),
        ("cart.lua", "-- unsaved"),
    ] {
        editor.command(&format!("edit {file} | call append(0, '{text}')")).await;
    }
    let changes = ["+-- unsaved", "+    sum = sum - item.price", "+typed", "+never saved", "+not added yet"];
    let assert_sent = || {
        assert_has_all(sent(&sandbox), &changes);
        assert_lacks(sent(&sandbox), "+private");
        assert_lacks(sent(&sandbox), "-saved");
    };
    sandbox.provider.script([submitting(&[finding("cart.lua", 1, "-- unsaved", "note", "Stray")])]);
    editor.command("VantageReview").await;
    editor.until(&format!("{DIAGNOSED} == '1'")).await;
    assert_sent();

    let files = ["cart.lua", "plain.txt", "unwritten.txt", "untracked.txt"];
    let reading =
        files.iter().fold(Turn::text(""), |turn, path| turn.and_call("read_diff_patch", json!({ "path": path })));
    sandbox.provider.script([reading, touring(&[point("untracked.txt", "right", 1, "not added yet", "A new file.")])]);
    editor.command("VantageGenerateDiffTour HEAD -- All").await;
    editor.until_screen("A new file.").await;
    assert_sent();

    sandbox.provider.script([Turn::text("Seen.")]);
    editor.keys("q:Vantage Look at #diff<CR>").await;
    editor.until_screen("Seen.").await;
    assert_sent();
    assert_eq!(sent(&sandbox).matches("diff --git a/cart.lua").count(), 1);
}

#[tokio::test]
async fn a_review_is_shown_before_it_is_posted_and_an_earlier_one_can_be_picked() {
    let (sandbox, github) = with_pull_request().await;
    let editor = editing(&sandbox).await;
    editor.lua(&format!("vim.env.PATH = '{}'", github.path)).await;
    sandbox
        .provider
        .script([Turn::call("submit_review", json!({ "findings": [wrong_sign()], "summary": "It subtracts." }))]);
    editor.command("VantageReview --pr 7 --full").await;
    editor.until_screen("|| It subtracts.").await;
    editor.command("VantageReviewPost").await;
    editor.until_screen("**error:** Wrong sign").await;
    assert_lacks(editor.screen().await, "vantage:");
    editor.until("vim.bo.filetype == 'vantage-post'").await;
    assert!(github.data().reviews.is_empty());
    editor.keys("P").await;
    editor.until_notified("Posted the review").await;
    github.data().reply(1, "author", &json!("On purpose."));
    editor.command("VantagePullRequest").await;
    editor.until_notified("1 new comment on pull request #7").await;

    sandbox.provider.script([submitting(&[])]);
    editor.command("VantageReview --commit HEAD~ --path bill.lua").await;
    editor.until(&format!("{DIAGNOSED} == ''")).await;
    editor.lua("vim.ui.select = function(items, _, choose) choose(items[1]) end").await;
    editor.command("VantageReviews purpose").await;
    editor.until(&format!("{DIAGNOSED} == '4'")).await;
    editor.keys("ggO-- new<Esc>").await;
    editor.until_screen("cart.lua|5 error|").await;
}

#[tokio::test]
async fn work_since_a_baseline_is_explained_commented_on_and_reverted() {
    let sandbox = with_fault().await;
    let gone = sandbox.write("gone.txt", "needed\n");
    let editor = editing(&sandbox).await;
    editor.command("VantageReviewChanges").await;
    editor.until_notified("has no baseline").await;
    editor.command("VantageBaseline").await;
    editor.until_notified("Baseline set").await;
    sandbox.write("cart.lua", read(&sandbox, "cart.lua").replace("sum = 0", "sum = 1").replace("  return sum\n", ""));
    fs::remove_file(&gone).unwrap();
    editor.command("VantageReviewChanges").await;
    editor
        .until_screen("cart.lua|2| +1 -1  local sum = 1\ncart.lua|6| +0 -1  return sum\ngone.txt|1| +0 -1  needed")
        .await;

    editor.command("cfirst").await;
    editor.until("vim.b.vantage_hunks == 2").await;
    editor.command("VantageComment Why one?").await;
    editor.command("VantageAccept").await;
    editor.until("vim.b.vantage_hunks == 1").await;
    editor.keys(":cnext<CR>:VantageComment<CR>").await;
    editor.until(&format!("vim.bo.filetype == '{PROMPT}'")).await;
    editor.keys("Keep it.<Esc><CR>").await;
    editor.until_notified("Staged 2 entries").await;
    let comments = "@cart.lua line 2: Why one?\n\n@cart.lua line 6, where lines were removed: Keep it.";
    assert_eq!(editor.text(ANSWER).await, comments);

    editor.command("cnext").await;
    editor.until("vim.fn.expand('%:t') == 'gone.txt' and vim.b.vantage_hunks == 1").await;
    editor.command("VantageReject").await;
    editor.until("vim.fn.getline(1) == 'needed' and not vim.bo.modified").await;
    assert_eq!(read(&sandbox, "gone.txt"), "needed\n");

    editor.command("cprevious").await;
    sandbox.provider.script([Turn::text("It returns nothing now.")]);
    editor.command("VantageHunkExplain").await;
    editor.until_screen("It returns nothing now.").await;
    assert_has(sent(&sandbox), "  return sum");
}

#[tokio::test]
async fn monitor_mode_sets_a_baseline_and_an_unsaved_file_waits_for_a_later_round() {
    let sandbox = with_fault().await;
    let editor = editing(&sandbox).await;
    editor.command("VantageMonitor").await;
    editor.until_notified("Monitoring").await;
    let (api, route) = (sandbox.daemon().await, format!("/v1/baseline/rounds?workspace={}", sandbox.project.display()));
    until("a baseline", async || api.post(&route, json!({})).await.status == 200).await;
    editor.command("VantageMonitor").await;

    editor.keys("Go-- saved<Esc>:write<CR>o-- unsaved<Esc>:VantageReviewChanges<CR>").await;
    editor.until_notified("cart.lua has unsaved changes").await;
    editor.keys("u:VantageReviewChanges<CR>").await;
    editor.until_screen("cart.lua|8| +1 -0  -- saved").await;
    editor.command("VantageBaseline!").await;
    editor.until_notified("Erased the baseline").await;
}

#[tokio::test]
async fn monitor_mode_keeps_an_existing_baseline() {
    let sandbox = with_fault().await;
    let editor = editing(&sandbox).await;
    editor.command("VantageBaseline").await;
    editor.until_notified("Baseline set").await;
    sandbox.write("later.txt", "written after the baseline\n");
    editor.command("VantageMonitor").await;
    editor.until_notified("Monitoring").await;
    editor.command("VantageReviewChanges").await;
    editor.until_screen("later.txt|1| +1 -0").await;
}
