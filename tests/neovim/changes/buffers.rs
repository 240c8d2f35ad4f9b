//! How edits reach buffers.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{OpenedFile, POEM, edit, open, settle, until_hunks};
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
    let mut opened = OpenedFile::poem(false).await;
    opened.editor.command("set nofixendofline").await;
    for (index, (before, after)) in cases.into_iter().enumerate() {
        for modified in [false, true] {
            opened.name = format!("{index}-{modified}.txt");
            opened.editor.edit(&opened.sandbox.write(&opened.name, before)).await;
            opened.editor.lua(&format!("vim.bo.modified = {modified}")).await;
            assert_has(opened.edit("old", "new\nmore").await, "Changed");
            assert_has(opened.text().await, "new\nmore");
            assert_eq!(
                (opened.is_modified().await, &*opened.disk()),
                (modified, if modified { before } else { after })
            );
            opened.editor.command("silent write").await;
            assert_eq!(opened.disk(), after, "{}", opened.name);

            opened.editor.command("VantageReject!").await;
            opened.editor.until("not T.text(0):find('more')").await;
            assert_eq!((opened.is_modified().await, &*opened.disk()), (false, before), "{}", opened.name);
        }
    }
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn an_edit_is_one_undo_step_and_keeps_marks_and_the_cursor() {
    for modified in [false, true] {
        let opened = OpenedFile::poem(modified).await;
        opened.editor.keys("2Gma6Gmb5G0l").await;
        let before = opened.text().await;
        opened.edit("one\ntwo\nthree\nfour", "zero\none\nTWO\nthree\nFOUR").await;
        let places = "{ vim.fn.line(\"'a\"), vim.fn.line(\"'b\"), vim.api.nvim_win_get_cursor(0) }";
        assert_eq!(opened.editor.eval(places).await, json!([3, 7, [6, 1]]));
        opened.editor.command("checktime").await;
        opened.editor.keys("u").await;
        assert_eq!(opened.text().await, before);
        opened.editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn an_edit_in_the_middle_of_typing_is_an_undo_step_of_its_own() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.keys("GA and").await;
    assert_has(opened.edit("two", "2\n2").await, "not saved");
    opened.editor.keys(" more<Esc>").await;
    assert_eq!(opened.text().await, POEM.replace("two", "2\n2").replace("seven", "seven and more"));
    assert_eq!(opened.disk(), POEM.as_bytes());
    for expected in [POEM.replace("two", "2\n2").replace("seven", "seven and"), POEM.replace("seven", "seven and")] {
        opened.editor.keys("u").await;
        assert_eq!(opened.text().await, expected);
    }
}

#[tokio::test]
async fn the_daemons_copy_of_a_long_buffer_follows_any_editing() {
    let opened = OpenedFile::new("long.txt", (1..=9000).map(|n| format!("line {n}\n")).collect::<String>()).await;
    let changes =
        ["Gotail<Esc>", "ggdd4500GJ", "gg5000dd", "u", "ggyGP", "ggdG", "ia<CR>b<Esc>", "uu", ":silent edit!<CR>"];
    for (keys, round) in changes.into_iter().zip(1..) {
        opened.editor.command("set report=99999").await;
        opened.editor.keys(&format!("{keys}:silent! call append(line('$') / 2, 'old {round}')<CR>")).await;
        let before = opened.text().await;
        opened.edit(&format!("old {round}"), "new").await;
        assert!(opened.text().await == before.replace(&format!("old {round}"), "new"), "after {keys}");
    }
}

#[tokio::test]
async fn a_match_in_unsaved_text_takes_its_indentation_and_is_never_guessed() {
    let opened = OpenedFile::new("a.py", "def f():\n    return 1\n").await;
    opened.editor.command("call append('$', ['def g():', '    x = 0', '    return 1'])").await;
    let before = opened.text().await;
    assert_lacks(opened.edit("return 1", "return 2").await, "Changed");
    assert_eq!(opened.text().await, before);
    opened.edit("x = 0\nreturn 1", "x = 5\nreturn x").await;
    assert_eq!(opened.text().await, "def f():\n    return 1\ndef g():\n    x = 5\n    return x\n");
}

#[tokio::test]
async fn a_buffer_that_was_opened_through_a_link_follows_its_target() {
    let opened = OpenedFile::poem(false).await;
    let script = opened.sandbox.write("bin/run.sh", "echo old\n");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let link = opened.sandbox.project.join("run");
    symlink(&script, &link).unwrap();
    opened.editor.edit(&link).await;
    opened.calls(&[("edit", edit("bin/run.sh", "old", "new"))]).await;
    until_hunks(&opened.editor, &[1]).await;
    assert_eq!(opened.text().await, "echo new\n");
    assert!(link.is_symlink());
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[tokio::test]
async fn unsaved_text_that_the_model_has_not_seen_is_not_overwritten() {
    let opened = OpenedFile::poem(true).await;
    let told = opened.calls(&[("write", json!({ "path": "poem.txt", "content": "gone\n" }))]).await;
    assert_has(&told[0], "Read all of it first");
    assert_eq!((opened.text().await, opened.disk()), (POEM.replace("seven", "seven!"), POEM.into()));
}

#[tokio::test]
async fn a_buffer_that_is_behind_the_disk_loses_nothing_of_it() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.write("poem.txt", POEM.replace("seven", "theirs"));
    opened.edit("two", "TWO").await;
    until_hunks(&opened.editor, &[2]).await;
    assert_eq!(opened.text().await, POEM.replace("seven", "theirs").replace("two", "TWO"));
}

#[tokio::test]
async fn odd_names_are_edited_listed_and_renamed_as_they_are() {
    let mut opened = OpenedFile::new("app/i/page.ts", "old\n").await;
    for name in ["my notes/a b.lua", "app/[id]/page.ts", "笔记.txt", "-rf", "50%#1|q!.txt", "$HOME`x`.txt"] {
        opened.name = name.into();
        opened.editor.edit(&opened.sandbox.write(name, "old\n")).await;
        opened.edit("old", "new").await;
        until_hunks(&opened.editor, &[1]).await;
        opened.name = format!("moved/{name}");
        opened.calls(&[("rename_file", json!({ "path": name, "new_path": opened.name }))]).await;
        assert_eq!(
            opened.editor.eval("vim.api.nvim_buf_get_name(0)").await,
            json!(opened.sandbox.project.join(&opened.name))
        );
        until_hunks(&opened.editor, &[1]).await;
        opened.editor.command("VantageReject").await;
        opened.until_text("old\n").await;
        assert_eq!(opened.disk(), b"old\n");
    }
    assert_eq!(fs::read(opened.sandbox.project.join("app/i/page.ts")).unwrap(), b"old\n");
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_renamed_buffer_keeps_its_windows_and_its_unsaved_text() {
    let mut opened = OpenedFile::poem(true).await;
    opened.editor.command("split").await;
    opened.name = "new/poem.lua".into();
    opened.calls(&[("rename_file", json!({ "path": "poem.txt", "new_path": opened.name }))]).await;
    let state =
        "{ #vim.fn.win_findbuf(vim.fn.bufnr()), vim.fn.bufexists('poem.txt'), vim.bo.filetype, vim.bo.modified }";
    assert_eq!(opened.editor.eval(state).await, json!([2, 0, "lua", true]));
    assert_eq!(opened.disk(), POEM.as_bytes());
    opened.editor.command("checktime | silent write").await;
    assert_eq!(opened.disk(), POEM.replace("seven", "seven!").as_bytes());
    assert!(!opened.sandbox.project.join("poem.txt").exists());
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_rename_saves_nothing_even_with_events_ignored() {
    let mut opened = OpenedFile::poem(true).await;
    opened.editor.command("set eventignore=BufWriteCmd").await;
    opened.name = "verse.txt".into();
    opened.calls(&[("rename_file", json!({ "path": "poem.txt", "new_path": opened.name }))]).await;
    assert_eq!((opened.disk(), opened.is_modified().await), (POEM.into(), true));
    assert_eq!(opened.editor.eval("{ vim.fn.expand('%:t'), vim.bo.buftype }").await, json!(["verse.txt", ""]));
}

#[tokio::test]
async fn an_edit_waits_for_an_autocommand_that_is_waiting() {
    let opened = OpenedFile::poem(false).await;
    let wait = "vim.wait(30000, function() return vim.fn.readfile('poem.txt')[2] == 'TWO' end); vim.wait(50)";
    opened.editor.command(&format!("autocmd User Slow lua {wait}; Seen = T.text(0)")).await;
    opened.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "two", "TWO")), Turn::text("Done.")]);
    opened.start("ask").await;
    opened.editor.until_screen(":VantageAnswer").await;
    opened.editor.command("lua V.approve(); vim.cmd('doautocmd User Slow')").await;
    opened.finish().await;
    assert_eq!(opened.editor.eval("Seen").await, POEM.trim_end());
    assert_eq!((opened.text().await, opened.is_modified().await), (POEM.replace("two", "TWO"), false));
}

#[tokio::test]
async fn a_removed_files_buffer_goes_and_its_window_stays() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.command("split").await;
    opened.sandbox.provider.script([Turn::call("remove_file", json!({ "path": "poem.txt" })), Turn::text("Done.")]);
    opened.start("auto").await;
    opened.editor.until_screen(":VantageAnswer").await;
    opened.editor.keys("q:").await;
    opened.editor.lua("V.approve()").await;
    opened.finish().await;
    opened.editor.keys(":quit<CR>").await;
    opened.editor.until("vim.fn.bufexists('poem.txt') == 0 and #vim.api.nvim_list_wins() == 2").await;
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn a_created_file_fills_its_buffer_and_goes_when_rejected_unless_the_user_added_to_it() {
    let mut opened = OpenedFile::poem(false).await;
    for (name, addition) in [("kept.txt", "Gomine<Esc>:silent write<CR>"), ("gone.txt", "")] {
        opened.name = name.into();
        let path = opened.sandbox.project.join(name);
        opened.editor.edit(&path).await;
        opened.calls(&[("write", json!({ "path": name, "content": "made\n" }))]).await;
        until_hunks(&opened.editor, &[1]).await;
        opened.editor.keys(addition).await;
        opened.editor.command("VantageReject!").await;
        opened.until_text(if addition.is_empty() { "\n" } else { "mine\n" }).await;
        let exists = opened.editor.eval(&format!("vim.fn.bufexists('{name}')")).await == 1;
        assert_eq!((exists, path.exists()), (!addition.is_empty(), !addition.is_empty()));
    }
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn two_neovims_show_the_same_hunks_and_guard_each_others_unsaved_text() {
    let opened = OpenedFile::poem(false).await;
    let other = open(&opened.sandbox, "poem.txt").await;
    other.command("set noautoread undoreload=1").await;
    settle(&other).await;
    opened.calls(&[("edit", edit("poem.txt", "two", "TWO")), ("edit", edit("poem.txt", "six", "SIX"))]).await;
    until_hunks(&other, &[2, 6]).await;
    other.command("checktime | 2VantageReject").await;
    until_hunks(&opened.editor, &[6]).await;
    assert_eq!(opened.text().await, POEM.replace("six", "SIX"));

    other.keys(":earlier 9<CR>").await;
    assert_eq!(other.eval("T.text(0)").await, POEM.trim_end());
    settle(&other).await;
    assert_has(opened.edit("one", "ONE").await, "unsaved changes");
    other.assert_quiet().await;
}

#[tokio::test]
async fn the_model_hears_of_the_diagnostics_that_its_edit_caused() {
    for modified in [false, true] {
        let opened = OpenedFile::new("poem.txt", "one\nbad from before\nthree\n").await;
        opened.editor.lua("dofile(vim.env.PLUGIN .. '/tests/neovim/changes/server.lua')").await;
        opened.editor.until("#vim.diagnostic.get(0) == 1").await;
        opened.editor.lua(&format!("vim.bo.modified = {modified}")).await;
        let told = opened.edit("three", "bad and new").await;
        assert_has(&told, "3: error: bad and new");
        assert_lacks(&told, "from before");
        assert_eq!(opened.editor.eval("vim.g.saves").await, u8::from(!modified));
    }
}

#[tokio::test]
async fn undoing_a_saved_edit_with_u_leaves_the_buffer_modified() {
    let opened = OpenedFile::poem(false).await;
    opened.edit("two", "TWO").await;
    opened.until_text(&POEM.replace("two", "TWO")).await;
    assert!(!opened.is_modified().await);
    opened.editor.keys("u").await;
    assert_eq!((opened.text().await, opened.is_modified().await), (POEM.into(), true));
    opened.editor.keys("<C-r>").await;
    assert!(!opened.is_modified().await);
}

#[tokio::test]
async fn a_reject_that_restores_a_byte_order_mark_or_crlf_sets_the_buffers_options() {
    for (original, option) in [("\u{feff}one\n", "vim.bo.bomb"), ("one\r\n", "vim.bo.fileformat == 'dos'")] {
        let opened = OpenedFile::new("a.txt", original).await;
        opened.shell("printf 'one\\n' > a.txt").await;
        opened.editor.until(&format!("not ({option})")).await;
        opened.editor.command("VantageReject!").await;
        opened.editor.until(option).await;
        assert_eq!((opened.text().await, opened.disk()), ("one\n".into(), original.into()));
    }
}
