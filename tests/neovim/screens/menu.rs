//! The menu, and the default keymaps.

use serde_json::json;

use super::{POEM, Screen, edit, strings};
use crate::neovim::editor::{ANSWER, Editor};
use crate::neovim::last_message;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

on_both_screens!(
    the_menu_lists_what_can_be_done_now_with_its_keys,
    the_menu_offers_a_waiting_plan_and_running_jobs,
    a_whole_task_needs_no_ex_command,
);

/// Opens the menu with `keys`, picks the item with `label`, and returns all items with their runs of spaces shortened.
async fn pick(screen: &Screen, keys: &str, label: &str) -> String {
    screen.editor.lua(&format!("T.offered = nil; T.choose('{label}')")).await;
    screen.editor.keys(keys).await;
    screen.editor.until("T.offered").await;
    let items = strings(screen.editor.eval("T.offered").await);
    // Neovim's own picker needs a line for each item, one for its title and two for its prompt.
    assert!(items.len() as i64 + 3 <= screen.size.1, "{items:#?}");
    items.iter().map(|item| item.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

async fn the_menu_lists_what_can_be_done_now_with_its_keys(screen: Screen) {
    let editor = &screen.editor;
    editor.lua("vim.keymap.set('n', '<F2>', '<Plug>(vantage-reject)')").await;
    screen.sandbox.provider.script([Turn::text("They count.")]);
    let at_first = pick(&screen, "jVj:VantageMenu<CR>", "Explain").await;
    assert_has(&at_first, "Explain this code :VantageExplain\n");
    for absent in ["hunk", "Undo", "Answer", "Stop"] {
        assert_lacks(&at_first, absent);
    }
    editor.until_text(ANSWER, "They count.").await;
    assert_has(last_message(&screen.sandbox), ">2\ttwo\n>3\tthree");
    editor.keys("q").await;

    screen.prompt([edit("three", "THREE"), Turn::text("Shouted.")]).await;
    editor.until("package.loaded['vantage.approvals'] and require('vantage.approvals').count() == 1").await;
    let while_waiting = pick(&screen, "<Esc>gM", "Answer the waiting call").await;
    assert_has(&while_waiting, "Stop the run <C-c>\n");
    assert_lacks(&while_waiting, "Explain");
    screen.shows(&["Approve · go"]).await;
    editor.keys("y").await;

    screen.shows(&["Shouted.", "▎ THREE"]).await;
    let on_a_hunk = pick(&screen, "1<C-w>w3G:VantageMenu<CR>", "Reject this hunk").await;
    assert_has(&on_a_hunk, "Accept this hunk :VantageAccept\nReject this hunk <F2>\n");
    until("the reject", async || screen.read("poem.txt") == POEM).await;
    editor.assert_quiet().await;
}

async fn the_menu_offers_a_waiting_plan_and_running_jobs(screen: Screen) {
    screen.sandbox.provider.script([Turn::text("1. Shout.")]);
    screen.editor.keys(":Vantage<CR>!sleep 600 &<CR>").await;
    screen.editor.until_answered("→ $ sleep 600").await;
    screen.editor.keys("/plan shout<CR>").await;
    screen.shows(&["1. Shout.", "The plan waits for approval", "Job running: sleep 600"]).await;
    let items = pick(&screen, "<Esc>gM", "background jobs").await;
    assert_has(items, "Edit and approve the plan gW\nShow or stop the background jobs gJ\n");
    screen.shows(&["running  sleep 600", "stop x"]).await;
    screen.editor.keys("xq").await;
    screen.until_gone("Job running").await;
}

async fn a_whole_task_needs_no_ex_command(screen: Screen) {
    let editor = &screen.editor;
    editor.lua("vim.g.mapleader = ' '").await;
    editor.setup("{ keymaps = true }").await;
    screen.sandbox.provider.script([edit("two", "TWO"), edit("six", "SIX"), Turn::text("Shouted.")]);
    editor.keys(" vvshout<CR><Esc>1<C-w>w").await;
    screen.shows(&["? edit poem.txt", "answer <Space>vy"]).await;
    editor.keys(" vy").await;
    screen.shows(&["Approve · shout"]).await;
    editor.keys("c").await;
    screen.shows(&["2 hunks pending", "▎ SIX"]).await;
    editor.keys("gg]h va]h vx").await;
    screen.shows(&["No hunk is pending"]).await;
    assert_eq!(screen.read("poem.txt"), POEM.replace("two", "TWO"));
    assert_has(pick(&screen, " vm", "Undo").await, "Undo the last run <Space>vu\n");
    until("the undo", async || screen.read("poem.txt") == POEM).await;
}

#[tokio::test]
async fn default_keymaps_are_opt_in_and_never_replace_the_users() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let mapped = "vim.tbl_map(function(key) return vim.fn.maparg(key, 'n') end, { ']h', '[h', '<F3>', '\\\\va' })";
    editor.command("nnoremap ]h mine").await;
    assert_eq!(editor.eval(mapped).await, json!(["mine", "", "", ""]));
    editor.setup("{ keymaps = { accept = '<F3>' } }").await;
    assert_eq!(
        editor.eval(mapped).await,
        json!(["mine", "<Plug>(vantage-previous-hunk)", "<Plug>(vantage-accept)", ""])
    );
    editor.setup("{}").await;
    assert_eq!(editor.eval(mapped).await, json!(["mine", "", "", ""]));
    editor.assert_quiet().await;
    editor.setup("{ keymaps = { acept = '<F3>' } }").await;
    editor.until_notified("`keymaps.acept` is not the name of a function").await;
}
