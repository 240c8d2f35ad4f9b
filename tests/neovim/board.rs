//! Worktrees and the board in Neovim.

use serde_json::json;

use crate::daemon::changes::chat::{assert_file, edit};
use crate::daemon::review::submitting;
use crate::daemon::worktrees::attempts::script_attempts;
use crate::daemon::worktrees::{LINES, in_worktree, project};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

const BOARD: &str = "vantage-board";

#[tokio::test]
async fn a_worktree_starts_from_unsaved_text_and_is_viewed_applied_and_undone_in_the_buffer() {
    let sandbox = project(&[("a.txt", LINES)]).await;
    sandbox.provider.script([Turn::call("edit", edit("a.txt", "unsaved", "UNSAVED")), Turn::text("Shouted.")]);
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.project.join("a.txt")).await;
    editor.lua("FILE = vim.api.nvim_get_current_buf(); vim.fn.setline(1, 'unsaved')").await;
    editor.command("VantageWorktree Shout").await;
    editor.until_answered("Shouted.").await;
    // A worktree that another client makes has the unsaved text too.
    assert_has(std::fs::read_to_string(in_worktree(&sandbox).await.1.join("a.txt")).unwrap(), "unsaved");
    editor.lua("vim.fn.setbufline(FILE, 7, 'later')").await;

    let open_board = async || {
        editor.command("VantageBoard").await;
        editor.until_text(BOARD, "idle     Shout · project").await;
        editor.until_text(BOARD, "1 file +1 -1 to apply").await;
        editor.keys("/Shout<CR>").await;
    };
    open_board().await;
    editor.keys("d").await;
    editor.until_screen("(1/1) Changed in the worktree.").await;
    editor.keys("q").await;
    sandbox.provider.script([submitting(&[])]);
    open_board().await;
    editor.keys("R").await;
    editor.until_notified("No findings").await;
    open_board().await;
    editor.keys("a").await;
    editor.until_text(BOARD, "1 hunk pending").await;
    editor.keys("q").await;
    let typed = LINES.replace("seven", "later");
    assert_eq!(editor.eval("T.text(FILE)").await, typed.replace("one", "UNSAVED").trim_end());
    assert_file(&sandbox, "a.txt", LINES);
    editor.until_notified("Applied the changes to a.txt").await;
    editor.command("VantageUndo").await;
    editor.until_notified("Undid").await;
    assert_eq!(editor.eval("T.text(FILE)").await, typed.replace("one", "unsaved").trim_end());
    editor.command("VantageApply!").await;
    editor.until("T.text(FILE):find('UNSAVED')").await;
    assert_eq!(editor.eval("vim.v.errmsg").await, "");
}

#[tokio::test]
async fn the_board_answers_cancels_and_opens_another_clients_conversation() {
    let sandbox = project(&[("a.txt", LINES), ("b.txt", LINES)]).await;
    let (chat, _) = in_worktree(&sandbox).await;
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageBoard").await;
    let run = chat.begin(&[("remove_file", json!({ "path": "b.txt" }))]).await;
    editor.until_text(BOARD, "waiting  Change it").await;
    let (endless, _feed) = Turn::live();
    sandbox.provider.script([endless]);
    editor.keys("r").await;
    editor.until("vim.bo.filetype:find('approval')").await;
    editor.keys("y").await;
    until("the next request", async || sandbox.provider.requests().len() == 2).await;
    editor.command("VantageBoard").await;
    editor.until_text(BOARD, "running  Change it").await;
    editor.keys("x").await;
    assert_eq!(run.finish().await.status, "cancelled");
    for (key, label) in [("D", "discarded"), ("u", "1 file +0 -7 to apply")] {
        editor.keys(key).await;
        editor.until_text(BOARD, label).await;
    }
    editor.keys("<CR>").await;
    editor.until_answered("Cancelled.").await;
}

#[tokio::test]
async fn one_of_several_attempts_is_taken_and_hunks_name_their_conversations() {
    let sandbox = project(&[("a.txt", LINES), ("b.txt", LINES)]).await;
    crate::daemon::changes::chat::Chat::new(&sandbox, "edits").await.edit("b.txt", "two", "TWO").await;
    script_attempts(&sandbox);
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageBestOf 2 models=local/bad,local/short grep right a.txt -- Fix it").await;
    editor.until_text(BOARD, "#1 local/bad · check failed").await;
    editor.until_text(BOARD, "#2 local/short · check passed").await;
    editor.keys("ggt").await;
    editor.until_screen("Attempts, best first").await;
    editor.keys("2").await;
    editor.until_notified("Applied").await;
    assert_file(&sandbox, "a.txt", &LINES.replace("one", "right"));
    editor.command("VantageChanges").await;
    editor.until_screen("[Fix it] right").await;
    editor.until_screen("[Change it] TWO").await;
}
