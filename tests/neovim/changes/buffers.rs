//! How edits reach buffers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{Desk, POEM, edit, open, settle, until_hunks};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn every_other_byte_stays_whether_or_not_the_buffer_is_modified() {
    let cases: [(&[u8], &[u8]); 7] = [
        (b"a\r\nold\r\nz\r\n", b"a\r\nnew\r\nmore\r\nz\r\n"),
        (b"a\r\nold\nz\n", b"a\r\nnew\nmore\nz\n"),
        (b"\xef\xbb\xbfold\nz\n", b"\xef\xbb\xbfnew\nmore\nz\n"),
        (b"a\nold", b"a\nnew\nmore"),
        (b"old\n\n", b"new\nmore\n\n"),
        (b"caf\xe9\nold\n", b"caf\xe9\nnew\nmore\n"),
        (b"old\n", b"new\nmore\n"),
    ];
    let mut desk = Desk::poem(false).await;
    desk.editor.command("set nofixendofline").await;
    for (index, (before, after)) in cases.into_iter().enumerate() {
        for modified in [false, true] {
            desk.name = format!("{index}-{modified}.txt");
            desk.editor.edit(&desk.sandbox.write(&desk.name, before)).await;
            desk.editor.lua(&format!("vim.bo.modified = {modified}")).await;
            assert_has(desk.edit("old", "new\nmore").await, "Changed");
            assert_has(desk.text().await, "new\nmore");
            assert_eq!((desk.is_modified().await, &*desk.disk()), (modified, if modified { before } else { after }));
            desk.editor.command("silent write").await;
            assert_eq!(desk.disk(), after, "{}", desk.name);

            desk.editor.command("VantageReject!").await;
            desk.editor.until("not T.text(0):find('more')").await;
            assert_eq!((desk.is_modified().await, &*desk.disk()), (false, before), "{}", desk.name);
        }
    }
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn an_edit_is_one_undo_step_and_keeps_marks_and_the_cursor() {
    for modified in [false, true] {
        let desk = Desk::poem(modified).await;
        desk.editor.keys("2Gma6Gmb5G0l").await;
        let before = desk.text().await;
        desk.edit("one\ntwo\nthree\nfour", "zero\none\nTWO\nthree\nFOUR").await;
        let places = "{ vim.fn.line(\"'a\"), vim.fn.line(\"'b\"), vim.api.nvim_win_get_cursor(0) }";
        assert_eq!(desk.editor.eval(places).await, json!([3, 7, [6, 1]]));
        desk.editor.command("checktime").await;
        desk.editor.keys("u").await;
        assert_eq!(desk.text().await, before);
        desk.editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn an_edit_in_the_middle_of_typing_is_an_undo_step_of_its_own() {
    let desk = Desk::poem(false).await;
    desk.editor.keys("GA and").await;
    assert_has(desk.edit("two", "2\n2").await, "not saved");
    desk.editor.keys(" more<Esc>").await;
    assert_eq!(desk.text().await, POEM.replace("two", "2\n2").replace("seven", "seven and more"));
    assert_eq!(desk.disk(), POEM.as_bytes());
    for expected in [POEM.replace("two", "2\n2").replace("seven", "seven and"), POEM.replace("seven", "seven and")] {
        desk.editor.keys("u").await;
        assert_eq!(desk.text().await, expected);
    }
}

#[tokio::test]
async fn the_daemons_copy_of_a_long_buffer_follows_any_editing() {
    let desk = Desk::new("long.txt", (1..=9000).map(|n| format!("line {n}\n")).collect::<String>()).await;
    let changes =
        ["Gotail<Esc>", "ggdd4500GJ", "gg5000dd", "u", "ggyGP", "ggdG", "ia<CR>b<Esc>", "uu", ":silent edit!<CR>"];
    for (keys, round) in changes.into_iter().zip(1..) {
        desk.editor.command("set report=99999").await;
        desk.editor.keys(&format!("{keys}:silent! call append(line('$') / 2, 'old {round}')<CR>")).await;
        let before = desk.text().await;
        desk.edit(&format!("old {round}"), "new").await;
        assert!(desk.text().await == before.replace(&format!("old {round}"), "new"), "after {keys}");
    }
}

#[tokio::test]
async fn a_match_in_unsaved_text_takes_its_indentation_and_is_never_guessed() {
    let desk = Desk::new("a.py", "def f():\n    return 1\n").await;
    desk.editor.command("call append('$', ['def g():', '    x = 0', '    return 1'])").await;
    let before = desk.text().await;
    assert_lacks(desk.edit("return 1", "return 2").await, "Changed");
    assert_eq!(desk.text().await, before);
    desk.edit("x = 0\nreturn 1", "x = 5\nreturn x").await;
    assert_eq!(desk.text().await, "def f():\n    return 1\ndef g():\n    x = 5\n    return x\n");
}

#[tokio::test]
async fn a_buffer_that_was_opened_through_a_link_follows_its_target() {
    let desk = Desk::poem(false).await;
    let script = desk.sandbox.write("bin/run.sh", "echo old\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let link = desk.sandbox.project.join("run");
    symlink(&script, &link).unwrap();
    desk.editor.edit(&link).await;
    desk.calls(&[("edit", edit("bin/run.sh", "old", "new"))]).await;
    until_hunks(&desk.editor, &[1]).await;
    assert_eq!(desk.text().await, "echo new\n");
    assert!(link.is_symlink());
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn unsaved_text_that_the_model_has_not_seen_is_not_overwritten() {
    let desk = Desk::poem(true).await;
    let told = desk.calls(&[("write", json!({ "path": "poem.txt", "content": "gone\n" }))]).await;
    assert_has(&told[0], "Read all of it first");
    assert_eq!((desk.text().await, desk.disk()), (POEM.replace("seven", "seven!"), POEM.into()));
}

#[tokio::test]
async fn a_buffer_that_is_behind_the_disk_loses_nothing_of_it() {
    let desk = Desk::poem(false).await;
    desk.sandbox.write("poem.txt", POEM.replace("seven", "theirs"));
    desk.edit("two", "TWO").await;
    until_hunks(&desk.editor, &[2]).await;
    assert_eq!(desk.text().await, POEM.replace("seven", "theirs").replace("two", "TWO"));
}

#[tokio::test]
async fn odd_names_are_edited_listed_and_renamed_as_they_are() {
    let mut desk = Desk::new("app/i/page.ts", "old\n").await;
    for name in ["my notes/a b.lua", "app/[id]/page.ts", "笔记.txt", "-rf", "50%#1|q!.txt", "$HOME`x`.txt"] {
        desk.name = name.into();
        desk.editor.edit(&desk.sandbox.write(name, "old\n")).await;
        desk.edit("old", "new").await;
        until_hunks(&desk.editor, &[1]).await;
        desk.name = format!("moved/{name}");
        desk.calls(&[("rename_file", json!({ "path": name, "new_path": desk.name }))]).await;
        assert_eq!(
            desk.editor.eval("vim.api.nvim_buf_get_name(0)").await,
            json!(desk.sandbox.project.join(&desk.name))
        );
        until_hunks(&desk.editor, &[1]).await;
        desk.editor.command("VantageReject").await;
        desk.until_text("old\n").await;
        assert_eq!(desk.disk(), b"old\n");
    }
    assert_eq!(fs::read(desk.sandbox.project.join("app/i/page.ts")).unwrap(), b"old\n");
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_renamed_buffer_keeps_its_windows_and_its_unsaved_text() {
    let mut desk = Desk::poem(true).await;
    desk.editor.command("split").await;
    desk.name = "new/poem.lua".into();
    desk.calls(&[("rename_file", json!({ "path": "poem.txt", "new_path": desk.name }))]).await;
    let state =
        "{ #vim.fn.win_findbuf(vim.fn.bufnr()), vim.fn.bufexists('poem.txt'), vim.bo.filetype, vim.bo.modified }";
    assert_eq!(desk.editor.eval(state).await, json!([2, 0, "lua", true]));
    assert_eq!(desk.disk(), POEM.as_bytes());
    desk.editor.command("checktime | silent write").await;
    assert_eq!(desk.disk(), POEM.replace("seven", "seven!").as_bytes());
    assert!(!desk.sandbox.project.join("poem.txt").exists());
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_rename_saves_nothing_even_with_events_ignored() {
    let mut desk = Desk::poem(true).await;
    desk.editor.command("set eventignore=BufWriteCmd").await;
    desk.name = "verse.txt".into();
    desk.calls(&[("rename_file", json!({ "path": "poem.txt", "new_path": desk.name }))]).await;
    assert_eq!((desk.disk(), desk.is_modified().await), (POEM.into(), true));
    assert_eq!(desk.editor.eval("{ vim.fn.expand('%:t'), vim.bo.buftype }").await, json!(["verse.txt", ""]));
}

#[tokio::test]
async fn an_edit_waits_for_an_autocommand_that_is_waiting() {
    let desk = Desk::poem(false).await;
    let wait = "vim.wait(30000, function() return vim.fn.readfile('poem.txt')[2] == 'TWO' end); vim.wait(50)";
    desk.editor.command(&format!("autocmd User Slow lua {wait}; Seen = T.text(0)")).await;
    desk.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Done.")]);
    desk.start("ask").await;
    desk.editor.until_screen(":VantageAnswer").await;
    desk.editor.command("lua V.approve(); vim.cmd('doautocmd User Slow')").await;
    desk.finish().await;
    assert_eq!(desk.editor.eval("Seen").await, POEM.trim_end());
    assert_eq!((desk.text().await, desk.is_modified().await), (POEM.replace("two", "TWO"), false));
}

#[tokio::test]
async fn a_removed_files_buffer_goes_and_its_window_stays() {
    let desk = Desk::poem(false).await;
    desk.editor.command("split").await;
    desk.sandbox.provider.script([Turn::call("remove_file", json!({ "path": "poem.txt" })), Turn::text("Done.")]);
    desk.start("auto").await;
    desk.editor.until_screen(":VantageAnswer").await;
    desk.editor.keys("q:").await;
    desk.editor.lua("V.approve()").await;
    desk.finish().await;
    desk.editor.keys(":quit<CR>").await;
    desk.editor.until("vim.fn.bufexists('poem.txt') == 0 and #vim.api.nvim_list_wins() == 2").await;
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_created_file_fills_its_buffer_and_goes_when_rejected_unless_the_user_added_to_it() {
    let mut desk = Desk::poem(false).await;
    for (name, addition) in [("kept.txt", "Gomine<Esc>:silent write<CR>"), ("gone.txt", "")] {
        desk.name = name.into();
        let path = desk.sandbox.project.join(name);
        desk.editor.edit(&path).await;
        desk.calls(&[("write", json!({ "path": name, "content": "made\n" }))]).await;
        until_hunks(&desk.editor, &[1]).await;
        desk.editor.keys(addition).await;
        desk.editor.command("VantageReject!").await;
        desk.until_text(if addition.is_empty() { "\n" } else { "mine\n" }).await;
        let exists = desk.editor.eval(&format!("vim.fn.bufexists('{name}')")).await == 1;
        assert_eq!((exists, path.exists()), (!addition.is_empty(), !addition.is_empty()));
    }
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn two_neovims_show_the_same_hunks_and_guard_each_others_unsaved_text() {
    let desk = Desk::poem(false).await;
    let other = open(&desk.sandbox, "poem.txt").await;
    other.command("set noautoread undoreload=1").await;
    settle(&other).await;
    desk.calls(&[("edit", edit("poem.txt", "two", "TWO")), ("edit", edit("poem.txt", "six", "SIX"))]).await;
    until_hunks(&other, &[2, 6]).await;
    other.command("checktime | 2VantageReject").await;
    until_hunks(&desk.editor, &[6]).await;
    assert_eq!(desk.text().await, POEM.replace("six", "SIX"));

    other.keys(":earlier 9<CR>").await;
    assert_eq!(other.eval("T.text(0)").await, POEM.trim_end());
    settle(&other).await;
    assert_has(desk.edit("one", "ONE").await, "unsaved changes");
    other.assert_quiet().await;
}

#[tokio::test]
async fn the_model_hears_of_the_diagnostics_that_its_edit_caused() {
    for modified in [false, true] {
        let desk = Desk::new("poem.txt", "one\nbad from before\nthree\n").await;
        desk.editor.lua("dofile(vim.env.PLUGIN .. '/tests/neovim/changes/server.lua')").await;
        desk.editor.until("#vim.diagnostic.get(0) == 1").await;
        desk.editor.lua(&format!("vim.bo.modified = {modified}")).await;
        let told = desk.edit("three", "bad and new").await;
        assert_has(&told, "3: error: bad and new");
        assert_lacks(&told, "from before");
        assert_eq!(desk.editor.eval("vim.g.saves").await, u8::from(!modified));
    }
}
