//! `:VantageEdit`, `:Vantage!`, undo and redo.

use std::fs;

use serde_json::json;

use super::{OpenedFile, POEM, edit, until_hunks};
use crate::neovim::editor::{CHAT, PROMPT};
use crate::neovim::last_messages;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn the_agent_edits_without_asking_and_its_run_can_be_undone_and_redone() {
    for modified in [false, true] {
        let opened = OpenedFile::poem(modified).await;
        let before = opened.text().await;
        opened.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Shouted it.")]);
        opened.editor.command("2VantageEdit shout").await;
        opened.editor.until_notified("edit poem.txt. Shouted it.").await;
        until_hunks(&opened.editor, &[2]).await;

        opened.editor.command("VantageUndo").await;
        opened.editor.until_notified("Undid the changes to poem.txt").await;
        assert_eq!((opened.text().await, opened.is_modified().await), (before.clone(), modified));
        until_hunks(&opened.editor, &[]).await;
        opened.editor.command("VantageRedo").await;
        until_hunks(&opened.editor, &[2]).await;
        assert_eq!(opened.text().await, before.replace("two", "TWO"));
    }
}

#[tokio::test]
async fn undo_goes_back_to_a_chosen_prompt_and_names_the_commands_that_ran() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^touch ']\n");
    let calls = [("edit", edit("poem.txt", "two", "TWO")), ("bash", json!({ "command": "touch ~/made" }))];
    for ((name, arguments), prompt) in calls.into_iter().zip(["shout", "make"]) {
        opened.sandbox.provider.script([Turn::call(name, arguments), Turn::text(&format!("Did {prompt}."))]);
        opened.editor.command(&format!("Vantage {prompt}")).await;
        if name == "edit" {
            opened.editor.until_screen("? edit poem.txt").await;
            opened.editor.command("VantageAnswer accept").await;
        }
        opened.editor.until_answered(&format!("Did {prompt}.")).await;
    }
    opened.editor.lua("T.choose('shout'); vim.cmd('VantageUndo!')").await;
    opened.editor.until_notified("effects that were not reverted:\n  ").await;
    opened.editor.until_notified("touch ~/made").await;
    assert_eq!(opened.editor.eval("T.offered").await, json!(["make", "shout"]));
    assert_eq!(opened.disk(), POEM.as_bytes());
    opened.editor.until_text(PROMPT, "shout").await;
    opened.editor.until(&format!("not T.text(T.buf('{CHAT}')):find('Did')")).await;
    opened.editor.command("VantageRedo").await;
    opened.editor.until_text(PROMPT, "").await;
}

#[tokio::test]
async fn a_completion_replaces_the_selection_or_applies_blocks() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.provider.script([Turn::text("```\nTWO\nTHREE\n```")]);
    opened.editor.keys("2GVj:VantageEdit<CR>").await;
    opened.editor.until_screen("[x] agent").await;
    opened.editor.keys("shout<C-r><CR>").await;
    opened.editor.until_notified("Applied 1 edit.").await;
    let shouted = POEM.replace("two\nthree", "TWO\nTHREE");
    assert_eq!((opened.text().await, opened.disk()), (shouted.clone(), POEM.into()));

    let block = |old: &str, new: &str| format!("<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n");
    opened.sandbox.provider.script([Turn::text(&[block("one", "1"), block("nine", "9"), block("six", "6")].concat())]);
    opened.editor.command("VantageEdit runtime=completion use digits").await;
    opened.editor.until_notified("Applied 2 edits, skipped 1. Block 2").await;
    opened.editor.keys("u").await;
    assert_eq!(opened.text().await, shouted);
}

#[tokio::test]
async fn a_rewrite_streams_at_its_place_and_lands_there_after_the_user_moved_on() {
    let opened = OpenedFile::poem(false).await;
    let (turn, feed) = Turn::live();
    opened.sandbox.provider.script([turn]);
    opened.editor.command("3,4Vantage! shout").await;
    feed.send("```\nTHREE\nFO");
    opened.editor.until_screen("four\nTHREE\nFO\n● Writing").await;
    assert_eq!(opened.text().await, POEM);

    opened.editor.keys("ggOmine<Esc>:edit other.txt<CR>").await;
    feed.send("UR\n```");
    feed.finish();
    opened.editor.until("T.text(vim.fn.bufnr('poem.txt')):find('FOUR')").await;
    assert_eq!(opened.text().await, "\n");
    opened.editor.keys("<C-^>").await;
    until_hunks(&opened.editor, &[4]).await;
    assert_eq!(opened.text().await, format!("mine\n{}", POEM.replace("three\nfour", "THREE\nFOUR")));
    opened.editor.until("not T.screen():find('Writing')").await;
    opened.editor.keys("u").await;
    assert_eq!(opened.text().await, format!("mine\n{POEM}"));
}

#[tokio::test]
async fn a_rewrite_can_open_side_by_side() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.setup("{ ui = { diff = { rewrite = 'side_by_side' } } }").await;
    opened.sandbox.provider.script([Turn::text("TWO")]);
    opened.editor.command("2Vantage! shout").await;
    opened.editor.until("vim.wo.diff").await;
    assert_eq!(opened.editor.eval("T.text(vim.fn.winbufnr(1))").await, POEM.trim_end());
    opened.editor.command("VantageDiff").await;
    opened.editor.until("not vim.wo.diff").await;
    assert_has(opened.editor.screen().await, "  two\n▎ TWO");
}

#[tokio::test]
async fn an_insertion_goes_in_at_the_cursor_and_a_cancel_leaves_nothing() {
    let opened = OpenedFile::new("a.txt", "call()\nx = é\n").await;
    for (keys, expected) in [("gg$h", "call!()\nx = é\n"), ("G$", "call!()\nx = é!\n")] {
        opened.sandbox.provider.script([Turn::text("!")]);
        opened.editor.keys(&format!("{keys}:Vantage! exclaim<CR>")).await;
        opened.until_text(expected).await;
    }
    let (turn, feed) = Turn::live();
    opened.sandbox.provider.script([turn]);
    opened.editor.keys("gg0:Vantage! more<CR>").await;
    feed.send("never ");
    opened.editor.until_screen("never call").await;
    opened.editor.command("VantageCancel").await;
    opened.editor.until("not T.screen():find('never')").await;
    assert_eq!(opened.text().await, "call!()\nx = é!\n");
}

#[tokio::test]
async fn a_buffer_with_no_file_takes_edits_and_leaves_nothing_on_disk() {
    let opened = OpenedFile::poem(false).await;
    for command in ["enew", "enew | setlocal buftype=nofile"] {
        opened.editor.command(command).await;
        opened.sandbox.provider.script([Turn::text("a\nb"), Turn::text("B")]);
        opened.editor.command("Vantage! write").await;
        opened.until_text("a\nb\n").await;
        opened.editor.command("2Vantage! shout").await;
        until_hunks(&opened.editor, &[2]).await;
        opened.editor.command("2VantageReject").await;
        opened.until_text("a\nb\n").await;
    }
    assert_eq!(fs::read_dir(&opened.sandbox.project).unwrap().count(), 2);
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_failure_changes_nothing_and_keeps_the_prompt() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.provider.script([Turn::text("TWO").length()]);
    opened.editor.command("2Vantage! my careful words").await;
    opened.editor.until("#T.notices == 1").await;
    assert_has(last_messages(&opened.sandbox), "my careful words");
    assert_lacks(opened.editor.screen().await, "●");
    assert_eq!(opened.text().await, POEM);
    opened.editor.keys(":2Vantage!<CR><Up>").await;
    opened.editor.until_text(PROMPT, "my careful words").await;
}

#[tokio::test]
async fn an_agent_that_changed_nothing_is_not_taken_at_its_word() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "absent", "TWO")), Turn::text("Done.")]);
    opened.editor.command("2VantageEdit shout").await;
    opened.editor.until_notified("No edit was made. Done.").await;
}

#[tokio::test]
async fn a_rewrite_whose_buffer_was_closed_leaves_the_file_alone() {
    let opened = OpenedFile::poem(false).await;
    let (turn, feed) = Turn::live();
    opened.sandbox.provider.script([turn]);
    opened.editor.command("3Vantage! shout").await;
    feed.send("```\nTHREE\n");
    opened.editor.until_screen("THREE").await;
    opened.editor.command("bdelete!").await;
    feed.send("```");
    feed.finish();
    opened.editor.until_notified("was closed meanwhile").await;
    assert_eq!(fs::read_to_string(opened.sandbox.project.join("poem.txt")).unwrap(), POEM);
}

#[tokio::test]
async fn undo_leaves_a_created_file_that_has_only_the_users_lines() {
    let opened = OpenedFile::poem(false).await;
    let write = Turn::call("write", json!({ "path": "new.txt", "content": "made\n" }));
    opened.sandbox.provider.script([write.and_call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Done.")]);
    opened.editor.command("2VantageEdit shout").await;
    opened.editor.until_notified("Done.").await;
    opened.sandbox.write("new.txt", "mine\n");
    opened.editor.command("VantageUndo").await;
    opened.editor.until_notified("Undid the changes to poem.txt").await;
    assert_eq!(fs::read_to_string(opened.sandbox.project.join("new.txt")).unwrap(), "mine\n");
}
