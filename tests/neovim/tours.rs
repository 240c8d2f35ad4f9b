//! Diff tours on the screen.

use serde_json::json;

use crate::daemon::explain::{CART, commit, editing_cart, point, sent, touring, until_gone};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all};

const ODD: &str = "-a %#|b.txt";

/// A tour of three stops in two files, at its first.
async fn on_tour(setup: &str) -> (Sandbox, Editor) {
    let (sandbox, editor) = editing_cart(100).await;
    editor.lua(setup).await;
    sandbox.write(ODD, "removed\nkept\nvim: set sw=7 :\n");
    commit(&sandbox).await;
    sandbox.write("cart.lua", CART.replace("item.price", "item.cost"));
    sandbox.write(ODD, "kept\nvim: set sw=7 :\n");
    editor.command("checktime").await;
    sandbox.provider.script([touring(&[
        point("cart.lua", "right", 4, "sum = sum + item.cost", "New name."),
        point("cart.lua", "left", 4, "sum = sum + item.price", "Old name."),
        point(ODD, "left", 1, "removed", "Not needed."),
    ])]);
    editor.command("VantageGenerateDiffTour HEAD -- the rename -- briefly").await;
    editor.until_screen("▎ (1/3) New name.").await;
    (sandbox, editor)
}

async fn until_at(editor: &Editor, note: &str, line: &str) {
    editor.until_screen(note).await;
    editor.until(&format!("vim.trim(vim.fn.getline('.')) == '{line}' and vim.wo.diff")).await;
}

#[tokio::test]
async fn a_tour_steps_through_both_sides_and_keeps_them_level() {
    let (sandbox, editor) = on_tour("").await;
    assert_has(sent(&sandbox), "the rename -- briefly");
    let expected = [
        " cart.lua HEAD                                    │ cart.lua working tree",
        "  1 local function total(items)                   │  1 local function total(items)",
        "  2   local sum = 0                               │  2   local sum = 0",
        "  3   for _, item in ipairs(items) do             │  3   for _, item in ipairs(items) do",
        "                                                  │        ▎ (1/3) New name.",
        "  4     sum = sum + item.price                    │  4     sum = sum + item.cost",
    ];
    editor.until_screen(&expected.join("\n")).await;
    editor.keys("]c").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
    editor.command("VantageDiffTourNext").await;
    until_at(&editor, "▎ (3/3) Not needed.", "removed").await;
    assert_has(editor.screen().await, ODD);
    assert_eq!(editor.eval("vim.bo.shiftwidth").await, 8);
    editor.lua("V.diff_tour_next()").await;
    editor.until_notified("the last stop").await;

    editor.keys("q").await;
    let layout = "{ #vim.api.nvim_list_wins(), vim.fn.expand('%:t'), vim.wo.diff, vim.v.errmsg }";
    assert_eq!(editor.eval(layout).await, json!([1, "cart.lua", false, ""]));
    editor.command("VantageDiffTourPrev").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
    editor.command("VantageDiffTourClear").await;
    until_gone(&editor, "▎").await;
    assert_has(editor.screen().await, "working tree");
    editor.keys("gf").await;
    assert_eq!(editor.eval(layout).await, json!([1, "cart.lua", false, ""]));
    assert_eq!(editor.eval("vim.fn.line('.')").await, 4);
}

#[tokio::test]
async fn drift_is_marked_and_a_failure_leaves_the_tour_as_it_is() {
    let (sandbox, editor) = on_tour("").await;
    sandbox.write("cart.lua", CART.replace("item.price", "item.fee"));
    editor.command("VantageLoadDiffTour").await;
    editor.until_screen("▎ [stale] (1/3) New name.").await;
    assert_eq!(editor.eval("#vim.api.nvim_list_tabpages()").await, 2);

    editor.setup("{ ui = { diff_tour = { viewer = 'diffview' } } }").await;
    for (call, message) in [
        ("V.load_diff_tour()", "that plugin is missing"),
        ("V.generate_diff_tour({ base = 'nowhere', target = 'WORKTREE', prompt = 'Why?' })", "Unknown ref `nowhere`"),
        ("vim.cmd('VantageGenerateDiffTour explain it all')", "Put `--` before the prompt"),
    ] {
        editor.lua(call).await;
        editor.until_notified(message).await;
    }
    assert_has(editor.screen().await, "(1/3) New name.");
    editor.keys(":VantageGenerateDiffTour<CR>").await;
    editor.until_text(crate::neovim::editor::PROMPT, "Why?").await;
}

#[tokio::test]
async fn annotations_on_an_old_side_are_about_its_file_and_are_not_stored() {
    let (sandbox, editor) = on_tour("").await;
    editor.keys("]c").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
    sandbox.provider.script([crate::daemon::explain::annotating(&[(2, "local sum = 0", "Back then.")])]);
    editor.command("2VantageAnnotate").await;
    editor.until_screen("▎ Back then.").await;
    assert_has(sent(&sandbox), "The user means cart.lua:2,");
    let stored =
        sandbox.daemon().await.get(&format!("/v1/annotations?path={}/cart.lua", sandbox.project.display())).await;
    assert_eq!(stored.json["items"], json!([]));
}

#[tokio::test]
async fn questions_on_an_old_side_name_its_version() {
    let (sandbox, editor) = on_tour("").await;
    editor.keys("]c").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
    for (command, answer) in [("VantageAsk Why?", "A thread."), ("VantageQuestion Why?", "A float.")] {
        sandbox.provider.script([Turn::text(answer)]);
        editor.command(command).await;
        editor.until_screen(answer).await;
        assert_has_all(sent(&sandbox), &[">4\t    sum = sum + item.price", "old side of a diff: the file at `HEAD`"]);
    }
    editor.keys("q").await;
    editor.until_screen("▍   4     sum = sum + item.price").await;
    assert_eq!(editor.screen().await.matches('▍').count(), 1);
}

#[tokio::test]
async fn the_sides_are_level_at_a_first_stop_in_a_long_added_block() {
    let (sandbox, editor) = editing_cart(100).await;
    let lines = |name: &str, count: usize| (1..=count).map(|line| format!("{name} {line}\n")).collect::<String>();
    sandbox.write("long.txt", lines("above", 40) + &lines("below", 40));
    commit(&sandbox).await;
    sandbox.write("long.txt", lines("above", 40) + &lines("new", 60) + &lines("below", 40));
    sandbox.provider.script([touring(&[point("long.txt", "right", 96, "new 56", "Near the end.")])]);
    editor.command("VantageGenerateDiffTour HEAD -- the block").await;
    editor.until_screen("▎ (1/1) Near the end.").await;
    for keys in ["", "<C-e>", "3<C-y>"] {
        editor.keys(keys).await;
        editor.until("T.screen():find('41 below 1 +│ *101 below 1\\n')").await;
    }
}

#[tokio::test]
#[ignore = "needs diffview.nvim in the folder that DIFFVIEW names"]
async fn a_tour_runs_in_diffview() {
    let plugin = std::env::var("DIFFVIEW").unwrap();
    let setup = "V.setup({ daemon = { command = vim.env.BINARY }, ui = { diff_tour = { viewer = 'diffview' } } })";
    let load = "vim.cmd.runtime('plugin/diffview.lua'); require('diffview').setup({ use_icons = false })";
    let (_sandbox, editor) = on_tour(&format!("vim.opt.runtimepath:append([[{plugin}]]); {load}; {setup}")).await;
    until_at(&editor, "Changes", "sum = sum + item.cost").await;
    editor.command("VantageDiffTourNext").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
    editor.command("VantageDiffTourNext").await;
    until_at(&editor, "▎ (3/3) Not needed.", "removed").await;
    editor.command("DiffviewClose").await;
    editor.command("VantageDiffTourPrev").await;
    until_at(&editor, "▎ (2/3) Old name.", "sum = sum + item.price").await;
}
