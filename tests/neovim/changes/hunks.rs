//! Reviewing hunks.

use serde_json::json;

use super::{OpenedFile, POEM, edit, open, settle, until_hunks};
use crate::neovim::editor::Editor;
use crate::support::{assert_has, assert_lacks};

/// A change on line 2, a deletion before line 4 and an addition on line 6.
async fn with_three_hunks(modified: bool) -> OpenedFile {
    let opened = OpenedFile::poem(modified).await;
    opened.edit("two\nthree\nfour\nfive\nsix\n", "TWO\nthree\nfive\nsix\nmore\n").await;
    until_hunks(&opened.editor, &[2, 4, 6]).await;
    opened
}

async fn top(editor: &Editor, rows: usize) -> Vec<String> {
    editor.screen().await.lines().take(rows).map(String::from).collect()
}

#[tokio::test]
async fn hunks_show_with_signs_old_lines_and_marked_words() {
    let opened = OpenedFile::new("a.txt", "let count = old;\nkeep\ngone\nstay\nmiddle\nlast\n").await;
    opened.edit("old;\nkeep\ngone\nstay\nmiddle\nlast\n", "new;\nkeep\nstay\nadded\nmiddle\n").await;
    until_hunks(&opened.editor, &[1, 3, 4, 6]).await;
    let expected =
        ["  let count = old;", "▎ let count = new;", "  keep", "  gone", "▔ stay", "▎ added", "▁ middle", "  last"];
    for background in ["light", "dark"] {
        opened.editor.command(&format!("set background={background} | colorscheme quiet")).await;
        assert_eq!(top(&opened.editor, 8).await, expected);
        let marked = "{ T.differ('count', 'old'), T.differ('count', 'new'), T.differ('let', 'count') }";
        assert_eq!(opened.editor.eval(marked).await, json!([true, true, false]));
        let tint = opened.editor.eval("vim.api.nvim_get_hl(0, { name = 'VantageAdded' }).bg").await;
        assert_eq!(tint.as_u64().unwrap() > 0x80_00_00, background == "light");
    }
    opened.editor.command("VantageAccept!").await;
    until_hunks(&opened.editor, &[]).await;
    assert_eq!(top(&opened.editor, 3).await, ["let count = new;", "keep", "stay"]);
}

#[tokio::test]
async fn signs_words_and_all_drawing_can_be_turned_off() {
    let opened = OpenedFile::new("a.txt", "top\nlet count = old;\n").await;
    opened.editor.setup("{ ui = { diff = { show_signs = false, char_diff = false } } }").await;
    opened.edit("old", "new").await;
    until_hunks(&opened.editor, &[2]).await;
    assert_eq!(top(&opened.editor, 3).await, ["top", "let count = old;", "let count = new;"]);
    assert_eq!(opened.editor.eval("T.differ('count', 'new')").await, false);

    opened.editor.setup("{ ui = { diff = { enable = false } } }").await;
    opened.edit("new", "newer").await;
    until_hunks(&opened.editor, &[]).await;
    opened.editor.command("2VantageReject").await;
    opened.until_text("top\nlet count = old;\n").await;
}

#[tokio::test]
async fn hunks_are_visited_accepted_and_rejected_one_by_one() {
    for modified in [false, true] {
        let opened = with_three_hunks(modified).await;
        opened.editor.command("nmap ]h <Plug>(vantage-next-hunk)| nmap [h <Plug>(vantage-previous-hunk)").await;
        for (keys, line) in [("gg]h", 2), ("2]h", 6), ("]h", 2), ("[h", 6), ("[h", 4)] {
            opened.editor.keys(keys).await;
            assert_eq!(opened.editor.eval("vim.fn.line('.')").await, line, "{keys}");
        }
        opened.editor.keys("<Plug>(vantage-reject)").await;
        until_hunks(&opened.editor, &[2, 7]).await;
        opened.editor.command("1,3VantageAccept").await;
        until_hunks(&opened.editor, &[7]).await;
        opened.editor.command("1VantageReject").await;
        opened.editor.until_notified("No hunk here").await;
        opened.editor.command("VantageReject!").await;
        let last = if modified { "seven!" } else { "seven" };
        opened.until_text(&POEM.replace("two", "TWO").replace("seven", last)).await;
        assert_eq!(opened.is_modified().await, modified);
    }
}

#[tokio::test]
async fn the_users_typing_is_never_pending_and_accepts_the_hunk_that_it_is_in() {
    let opened = with_three_hunks(false).await;
    opened.editor.keys("ggOmine<Esc>3GI  <Esc>").await;
    until_hunks(&opened.editor, &[5, 7]).await;
    opened.editor.keys("7G>>").await;
    until_hunks(&opened.editor, &[5]).await;
    opened.editor.keys("Goand mine<Esc>:VantageReject!<CR>").await;
    opened.until_text("mine\none\n  TWO\nthree\nfour\nfive\nsix\n\tmore\nseven\nand mine\n").await;
}

#[tokio::test]
async fn neither_saving_nor_formatting_on_save_is_consent() {
    for modified in [false, true] {
        let opened = OpenedFile::poem(modified).await;
        opened.editor.command("autocmd BufWritePre * silent! %s/TWO$/TWO -- tidy/").await;
        opened.edit("two", "TWO").await;
        until_hunks(&opened.editor, &[2]).await;
        opened.editor.keys(":silent write<CR>").await;
        settle(&opened.editor).await;
        assert_has(opened.text().await, "tidy");
        until_hunks(&opened.editor, &[2]).await;
        opened.editor.command("VantageReject!").await;
        opened.until_text(&POEM.replace("seven", if modified { "seven!" } else { "seven" })).await;
    }
}

#[tokio::test]
async fn a_substitution_of_the_users_is_not_taken_for_the_formatters() {
    let opened = with_three_hunks(false).await;
    opened.editor.command("autocmd BufWritePre * silent! %s/one$/one;/").await;
    opened.editor.keys(":2s/$/ and mine/ | silent write<CR>").await;
    // Either of the two may have changed the hunk, so it is neither accepted nor open to a reject.
    opened.editor.until_screen("TWO and mine [mixed").await;
    opened.editor.keys(":6s/$/ of mine/<CR>").await;
    until_hunks(&opened.editor, &[2, 4]).await;
}

#[tokio::test]
async fn quickfix_lists_all_files_and_cdo_resolves_them() {
    let opened = with_three_hunks(false).await;
    let closed = opened.sandbox.write("closed.txt", POEM);
    opened.calls(&[("edit", edit("closed.txt", "one\ntwo\nthree", "1\n1\n1\ntwo\n3"))]).await;
    opened.editor.command("VantageChanges").await;
    opened.editor.until_screen("poem.txt|4| +0 -1  four").await;
    assert_has(opened.editor.screen().await, "closed.txt|5| +1 -1  3");
    opened.editor.command("silent cdo VantageReject").await;
    opened.until_text(POEM).await;
    opened.editor.edit(&closed).await;
    opened.until_text(POEM).await;
    opened.editor.command("VantageChanges").await;
    opened.editor.until_notified("No change is pending.").await;
}

#[tokio::test]
async fn the_side_by_side_view_follows_the_hunks_and_closes_with_the_last() {
    let opened = with_three_hunks(false).await;
    opened.editor.command("VantageDiff").await;
    let left = "T.text(vim.fn.winbufnr(1)) .. '\\n'";
    assert_eq!(opened.editor.eval(&format!("{{ {left}, vim.wo.diff }}")).await, json!([POEM, true]));
    assert_eq!(opened.editor.screen().await.matches("four").count(), 1);
    opened.editor.command("2VantageAccept").await;
    opened.editor.until(&format!("({left}):find('TWO')")).await;
    opened.editor.command("VantageReject!").await;
    opened.editor.until("#vim.api.nvim_list_wins() == 1 and not vim.wo.diff").await;
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn hunks_outlive_the_daemon_and_the_editor_and_start_no_daemon() {
    let mut opened = with_three_hunks(true).await;
    opened.editor.lua("T.count_processes()").await;
    opened.sandbox.kill_daemon().await;
    opened.editor.until("not require('vantage.daemon.client').is_connected()").await;
    opened.editor.keys("ggOmine<Esc>:silent write<CR>").await;
    opened.sandbox.daemon().await;
    opened.editor.until("require('vantage.daemon.client').is_connected()").await;
    assert_eq!(opened.editor.eval("T.processes").await, 0);

    let next = open(&opened.sandbox, "poem.txt").await;
    std::mem::replace(&mut opened.editor, next).quit().await;
    opened.editor.keys("<Plug>(vantage-next-hunk)").await;
    until_hunks(&opened.editor, &[3, 5, 7]).await;
    opened.editor.command("VantageReject!").await;
    opened.until_text(&format!("mine\n{}", POEM.replace("seven", "seven!"))).await;
}

#[tokio::test]
async fn hunks_that_an_editor_left_unsaved_are_offered_again() {
    for bang in ["", "!"] {
        let mut opened = with_three_hunks(true).await;
        let next = open(&opened.sandbox, "poem.txt").await;
        settle(&next).await;
        assert_lacks(next.screen().await, "TWO");
        std::mem::replace(&mut opened.editor, next).quit().await;
        opened.editor.until_notified("poem.txt had 3 unsaved hunks").await;
        opened.editor.command(&format!("VantageRestore{bang}")).await;
        if bang.is_empty() {
            until_hunks(&opened.editor, &[2, 4, 6]).await;
        } else {
            opened.editor.until("(function() V.changes(); return T.notices[#T.notices]:find('No change') end)()").await;
            assert_eq!(opened.disk(), POEM.as_bytes());
        }
    }
}

#[tokio::test]
async fn indenting_keeps_the_hunks_and_moves_what_they_replaced() {
    let opened = with_three_hunks(false).await;
    opened.editor.keys("gg>G").await;
    opened.editor.command("VantageReject!").await;
    opened.until_text(&POEM.split_inclusive('\n').map(|line| format!("\t{line}")).collect::<String>()).await;
}

#[tokio::test]
async fn typing_one_deleted_line_again_leaves_the_deletion_of_the_others_pending() {
    let opened = OpenedFile::poem(false).await;
    opened.edit("two\nthree\nfour\n", "").await;
    opened.until_text("one\nfive\nsix\nseven\n").await;
    opened.editor.keys("ggotwo<Esc>").await;
    opened.editor.command("VantageReject!").await;
    opened.until_text(POEM).await;
}
