//! `:VantageEdit`, `:Vantage!`, undo and redo.

use std::fs;

use serde_json::json;

use super::{Desk, POEM, edit, until_hunks};
use crate::neovim::editor::{CHAT, PROMPT};
use crate::neovim::last_messages;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn the_agent_edits_without_asking_and_its_run_can_be_undone_and_redone() {
    for modified in [false, true] {
        let desk = Desk::poem(modified).await;
        let before = desk.text().await;
        desk.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Shouted it.")]);
        desk.editor.command("2VantageEdit shout").await;
        desk.editor.until_notified("edit poem.txt. Shouted it.").await;
        until_hunks(&desk.editor, &[2]).await;

        desk.editor.command("VantageUndo").await;
        desk.editor.until_notified("Undid the changes to poem.txt").await;
        assert_eq!((desk.text().await, desk.is_modified().await), (before.clone(), modified));
        until_hunks(&desk.editor, &[]).await;
        desk.editor.command("VantageRedo").await;
        until_hunks(&desk.editor, &[2]).await;
        assert_eq!(desk.text().await, before.replace("two", "TWO"));
    }
}

#[tokio::test]
async fn undo_goes_back_to_a_chosen_prompt_and_names_the_commands_that_ran() {
    let desk = Desk::poem(false).await;
    desk.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^touch ']\n");
    let calls = [("edit", edit("poem.txt", "two", "TWO")), ("bash", json!({ "command": "touch ~/made" }))];
    for ((name, arguments), prompt) in calls.into_iter().zip(["shout", "make"]) {
        desk.sandbox.provider.script([Turn::call(name, arguments), Turn::text(&format!("Did {prompt}."))]);
        desk.editor.command(&format!("Vantage {prompt}")).await;
        if name == "edit" {
            desk.editor.until_screen("? edit poem.txt").await;
            desk.editor.command("VantageAnswer accept").await;
        }
        desk.editor.until_answered(&format!("Did {prompt}.")).await;
    }
    desk.editor.lua("T.choose('shout'); vim.cmd('VantageUndo!')").await;
    desk.editor.until_notified("effects that were not reverted:\n  ").await;
    desk.editor.until_notified("touch ~/made").await;
    assert_eq!(desk.editor.eval("T.offered").await, json!(["make", "shout"]));
    assert_eq!(desk.disk(), POEM.as_bytes());
    desk.editor.until_text(PROMPT, "shout").await;
    desk.editor.until(&format!("not T.text(T.buf('{CHAT}')):find('Did')")).await;
    desk.editor.command("VantageRedo").await;
    desk.editor.until_text(PROMPT, "").await;
}

#[tokio::test]
async fn a_completion_replaces_the_selection_or_applies_blocks() {
    let desk = Desk::poem(false).await;
    desk.sandbox.provider.script([Turn::text("```\nTWO\nTHREE\n```")]);
    desk.editor.keys("2GVj:VantageEdit<CR>").await;
    desk.editor.until_screen("[x] agent").await;
    desk.editor.keys("shout<C-r><CR>").await;
    desk.editor.until_notified("Applied 1 edit.").await;
    let shouted = POEM.replace("two\nthree", "TWO\nTHREE");
    assert_eq!((desk.text().await, desk.disk()), (shouted.clone(), POEM.into()));

    let block = |old: &str, new: &str| format!("<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n");
    desk.sandbox.provider.script([Turn::text(&[block("one", "1"), block("nine", "9"), block("six", "6")].concat())]);
    desk.editor.command("VantageEdit runtime=completion use digits").await;
    desk.editor.until_notified("Applied 2 edits, skipped 1. Block 2").await;
    desk.editor.keys("u").await;
    assert_eq!(desk.text().await, shouted);
}

#[tokio::test]
async fn a_rewrite_streams_at_its_place_and_lands_there_after_the_user_moved_on() {
    let desk = Desk::poem(false).await;
    let (turn, feed) = Turn::live();
    desk.sandbox.provider.script([turn]);
    desk.editor.command("3,4Vantage! shout").await;
    feed.send("```\nTHREE\nFO");
    desk.editor.until_screen("four\nTHREE\nFO\n● Writing").await;
    assert_eq!(desk.text().await, POEM);

    desk.editor.keys("ggOmine<Esc>:edit other.txt<CR>").await;
    feed.send("UR\n```");
    feed.finish();
    desk.editor.until("T.text(vim.fn.bufnr('poem.txt')):find('FOUR')").await;
    assert_eq!(desk.text().await, "\n");
    desk.editor.keys("<C-^>").await;
    until_hunks(&desk.editor, &[4]).await;
    assert_eq!(desk.text().await, format!("mine\n{}", POEM.replace("three\nfour", "THREE\nFOUR")));
    desk.editor.until("not T.screen():find('Writing')").await;
    desk.editor.keys("u").await;
    assert_eq!(desk.text().await, format!("mine\n{POEM}"));
}

#[tokio::test]
async fn a_rewrite_can_open_side_by_side() {
    let desk = Desk::poem(false).await;
    desk.editor.setup("{ ui = { diff = { rewrite = 'side_by_side' } } }").await;
    desk.sandbox.provider.script([Turn::text("TWO")]);
    desk.editor.command("2Vantage! shout").await;
    desk.editor.until("vim.wo.diff").await;
    assert_eq!(desk.editor.eval("T.text(vim.fn.winbufnr(1))").await, POEM.trim_end());
    desk.editor.command("VantageDiff").await;
    desk.editor.until("not vim.wo.diff").await;
    assert_has(desk.editor.screen().await, "  two\n▎ TWO");
}

#[tokio::test]
async fn an_insertion_goes_in_at_the_cursor_and_a_cancel_leaves_nothing() {
    let desk = Desk::new("a.txt", "call()\nx = é\n").await;
    for (keys, expected) in [("gg$h", "call!()\nx = é\n"), ("G$", "call!()\nx = é!\n")] {
        desk.sandbox.provider.script([Turn::text("!")]);
        desk.editor.keys(&format!("{keys}:Vantage! exclaim<CR>")).await;
        desk.until_text(expected).await;
    }
    let (turn, feed) = Turn::live();
    desk.sandbox.provider.script([turn]);
    desk.editor.keys("gg0:Vantage! more<CR>").await;
    feed.send("never ");
    desk.editor.until_screen("never call").await;
    desk.editor.command("VantageCancel").await;
    desk.editor.until("not T.screen():find('never')").await;
    assert_eq!(desk.text().await, "call!()\nx = é!\n");
}

#[tokio::test]
async fn a_buffer_with_no_file_takes_edits_and_leaves_nothing_on_disk() {
    let desk = Desk::poem(false).await;
    for command in ["enew", "enew | setlocal buftype=nofile"] {
        desk.editor.command(command).await;
        desk.sandbox.provider.script([Turn::text("a\nb"), Turn::text("B")]);
        desk.editor.command("Vantage! write").await;
        desk.until_text("a\nb\n").await;
        desk.editor.command("2Vantage! shout").await;
        until_hunks(&desk.editor, &[2]).await;
        desk.editor.command("2VantageReject").await;
        desk.until_text("a\nb\n").await;
    }
    assert_eq!(fs::read_dir(&desk.sandbox.project).unwrap().count(), 2);
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_failure_changes_nothing_and_keeps_the_prompt() {
    let desk = Desk::poem(false).await;
    desk.sandbox.provider.script([Turn::text("TWO").length()]);
    desk.editor.command("2Vantage! my careful words").await;
    desk.editor.until("#T.notices == 1").await;
    assert_has(last_messages(&desk.sandbox), "my careful words");
    assert_lacks(desk.editor.screen().await, "●");
    assert_eq!(desk.text().await, POEM);
    desk.editor.keys(":2Vantage!<CR><Up>").await;
    desk.editor.until_text(PROMPT, "my careful words").await;
}

#[tokio::test]
async fn an_agent_that_changed_nothing_is_not_taken_at_its_word() {
    let desk = Desk::poem(false).await;
    desk.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "absent", "TWO")), Turn::text("Done.")]);
    desk.editor.command("2VantageEdit shout").await;
    desk.editor.until_notified("No edit was made. Done.").await;
}

#[tokio::test]
async fn a_rewrite_whose_buffer_was_closed_leaves_the_file_alone() {
    let desk = Desk::poem(false).await;
    let (turn, feed) = Turn::live();
    desk.sandbox.provider.script([turn]);
    desk.editor.command("3Vantage! shout").await;
    feed.send("```\nTHREE\n");
    desk.editor.until_screen("THREE").await;
    desk.editor.command("bdelete!").await;
    feed.send("```");
    feed.finish();
    desk.editor.until_notified("was closed meanwhile").await;
    assert_eq!(fs::read_to_string(desk.sandbox.project.join("poem.txt")).unwrap(), POEM);
}

#[tokio::test]
async fn undo_leaves_a_created_file_that_has_only_the_users_lines() {
    let desk = Desk::poem(false).await;
    let write = Turn::call("write", json!({ "path": "new.txt", "content": "made\n" }));
    desk.sandbox.provider.script([write.and_call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Done.")]);
    desk.editor.command("2VantageEdit shout").await;
    desk.editor.until_notified("Done.").await;
    desk.sandbox.write("new.txt", "mine\n");
    desk.editor.command("VantageUndo").await;
    desk.editor.until_notified("Undid the changes to poem.txt").await;
    assert_eq!(fs::read_to_string(desk.sandbox.project.join("new.txt")).unwrap(), "mine\n");
}
