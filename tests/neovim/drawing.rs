//! What a stream looks like, and what it leaves alone.

use serde_json::json;

use super::editor::{ANSWER, CHAT, Editor};
use super::last_message;
use crate::support::provider::{Feed, Turn};
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn streaming(columns: i64) -> (Sandbox, Editor, Feed) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::sized(&sandbox, columns, 30).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("Vantage go").await;
    (sandbox, editor, feed)
}

fn numbered(lines: std::ops::Range<usize>) -> String {
    lines.map(|number| format!("local v{number} = {number}\n")).collect()
}

#[tokio::test]
async fn an_answer_that_stops_inside_a_fence_leaves_the_next_turn_alone() {
    let (sandbox, editor, feed) = streaming(160).await;
    feed.send("Here:\n\n```lua\nlocal open = [[");
    feed.finish();
    editor.until_answered("[[").await;
    sandbox.provider.script([Turn::text("Plain then **strong** words.")]);
    editor.keys(":Vantage<CR>## follow<C-j>```<C-j>up<CR>").await;
    editor.until_screen("Plain then strong words.").await;
    assert_has(last_message(&sandbox), "## follow\n```\nup");
    assert_eq!(editor.eval("{ T.differ('Plain', 'strong'), T.differ('Plain', 'words') }").await, json!([true, false]));
}

#[tokio::test]
async fn a_long_open_fence_is_highlighted_wherever_the_user_looks() {
    let (_sandbox, editor, feed) = streaming(160).await;
    let text = format!("```lua\n{}", numbered(0..2000));
    feed.send(&text);
    editor.until("T.differ('local', 'v1999')").await;
    assert_has(editor.text(CHAT).await, &text);
    let marks = "#vim.api.nvim_buf_get_extmarks(T.buf('vantage'), -1, 0, -1, {})";
    assert!(editor.eval(marks).await.as_u64().unwrap() < 1000);
    assert_eq!(editor.eval("vim.treesitter.highlighter.active[T.buf('vantage')] == nil").await, true);
    editor.keys("<C-w>l1000G").await;
    editor.until("T.differ('local', 'v995')").await;
}

#[tokio::test]
async fn a_streamed_answer_ends_up_looking_like_a_stored_one() {
    let (sandbox, editor, feed) = streaming(160).await;
    let text =
        "---\n\nTitle\n===\n\nSome *a\nb* and `c`.\n\n```lua\nlocal s = [[\n1\n2\n3\n4\n5\n6\n]]\n```\n\n- **end**";
    let mut sent = String::new();
    for piece in text.as_bytes().chunks(3).map(String::from_utf8_lossy) {
        feed.send(&piece);
        sent += &piece;
        editor.until_text(CHAT, &sent).await;
    }
    feed.finish();
    editor.until_answered(text).await;

    let reader = Editor::sized(&sandbox, 160, 30).await;
    reader.lua("T.choose('go'); vim.cmd.VantageSessions()").await;
    reader.until_answered(text).await;
    for group in ["markup.heading.1", "markup.italic", "markup.raw", "string.lua", "markup.strong"] {
        reader.until(&format!("T.highlights():find('@{group}', 1, true)")).await;
    }
    editor.until(&format!("T.highlights() == {}", reader.eval("T.highlights()").await)).await;
}

#[tokio::test]
async fn a_burst_of_deltas_arrives_exactly() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let ends = [" ", " `é漢🙂` ", "\n", "\n\n---\n\n", "\n```\n"];
    let deltas: Vec<_> = (0..3000).map(|number| format!("w{number}{}", ends[number * 7 % 11 % 5])).collect();
    sandbox.provider.script([Turn::deltas(&deltas)]);
    editor.command("Vantage go").await;
    editor.until_answered("w2999").await;
    assert_eq!(editor.text(CHAT).await, format!("You\ngo\n\nVantage\n{}\n", deltas.concat()));
    assert_has(editor.screen().await, "w2999");
}

#[tokio::test]
async fn closing_or_wiping_the_chat_mid_stream_loses_nothing() {
    let wipe = |command| format!("lua vim.cmd('{command}! ' .. T.buf('vantage'))");
    let wipe_input = "lua vim.cmd('bwipeout! ' .. T.buf('vantage_prompt'))";
    let alone = "wincmd l | only | edit other.txt";
    for command in ["only", &wipe("bwipeout"), &wipe("bdelete"), wipe_input, alone, "wincmd b | only", "%bwipeout!"] {
        let (_sandbox, editor, feed) = streaming(160).await;
        feed.send("Before, ");
        editor.until_screen("Before,").await;
        editor.command(command).await;
        feed.send("hidden, ");
        editor.command("Vantage").await;
        feed.send("after.");
        editor.until_screen("Before, hidden, after.").await;
        editor.assert_quiet().await;
    }
}

#[tokio::test]
async fn closing_the_float_mid_stream_leaves_the_run_going() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("VantageQuestion why").await;
    feed.send("Before, ");
    editor.until_screen("Before,").await;
    editor.command("bwipeout").await;
    feed.send("after.");
    feed.finish();
    editor.lua("T.choose('why'); vim.cmd.VantageSessions()").await;
    editor.until_answered("Before, after.").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn forty_columns_hold_the_chat_and_the_float() {
    let (sandbox, editor, feed) = streaming(40).await;
    feed.send(&format!("{}the end", "many words ".repeat(100)));
    feed.finish();
    editor.until_answered("the end").await;
    assert_has(editor.screen().await, "end\n");
    assert_has(editor.screen().await, "submit <CR>");

    sandbox.provider.script([Turn::text("It fits.")]);
    editor.command("VantageQuestion a question that is longer than the screen is wide").await;
    editor.until_text(ANSWER, "It fits.").await;
    assert_has(editor.screen().await, "close q");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_stream_takes_no_key_and_moves_no_view_that_the_user_scrolled() {
    let (_sandbox, editor, feed) = streaming(160).await;
    editor.keys("ityping ").await;
    feed.send(&numbered(0..100));
    editor.until_screen("v99 =").await;
    editor.keys("on").await;
    assert_eq!(editor.eval("{ vim.fn.mode(), vim.fn.getline('.') }").await, json!(["i", "typing on"]));

    editor.keys("<Esc><C-w>l<C-u>").await;
    let view = editor.eval("vim.fn.winsaveview()").await;
    feed.send(&numbered(100..200));
    editor.until_text(CHAT, "v199 =").await;
    assert_eq!(editor.eval("vim.fn.winsaveview()").await, view);

    editor.keys("G").await;
    editor.until_screen("v199 =").await;
    feed.send(&numbered(200..300));
    editor.until_screen("v299 =").await;
}

#[tokio::test]
async fn control_characters_and_modelines_stay_text() {
    let text = "nul\0 cr\r \x1b]0;title\x07 \x1b[2J\r\n\nvim: set shiftwidth=13 :";
    let (sandbox, editor, feed) = streaming(160).await;
    feed.send(text);
    feed.finish();
    editor.until_answered(text).await;
    editor.until_screen("nul^@ cr^M ^[]0;title^G ^[[2J\n").await;

    sandbox.provider.script([Turn::text(text), Turn::text("Done.")]);
    editor.command("VantageExplain").await;
    editor.until_text(ANSWER, text).await;
    editor.command("doautocmd BufRead").await;
    assert_eq!(editor.eval("vim.bo.shiftwidth == 13").await, false);

    editor.keys("q").await;
    editor.command("VantageNew 100%{execute('let g:ran = 1')}").await;
    editor.until_answered("Done.").await;
    assert_eq!(editor.screen().await.matches("100%{execute").count(), 2);
    assert_eq!(editor.eval("vim.g.ran == nil").await, true);
}

#[tokio::test]
async fn reasoning_is_a_closed_fold_also_while_the_user_types_and_after_reopening() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("The answer.").reasoning("First thought.\n\nSecond thought.")]);
    editor.keys(":Vantage<CR>think<CR>").await;
    editor.until_answered("The answer.").await;
    for keys in ["", "<Esc>q:Vantage<CR>"] {
        editor.keys(keys).await;
        assert_has(editor.screen().await, "▸Thinking");
        assert_lacks(editor.screen().await, "thought.");
    }
    editor.keys("<Esc><C-w>kzR").await;
    editor.until_screen("Second thought.").await;
}

#[tokio::test]
async fn a_very_long_line_is_cut_while_it_grows_and_whole_at_the_end() {
    let (_sandbox, editor, feed) = streaming(160).await;
    let text = format!("{}\n**short** one\n{}\n```lua\nlocal last\n```", "é漢🙂 ".repeat(1500), "x".repeat(8001));
    text.chars().collect::<Vec<_>>().chunks(777).for_each(|piece| feed.send(&String::from_iter(piece)));
    editor.until_text(CHAT, "local last").await;
    assert!(editor.text(CHAT).await.lines().all(|line| line.len() < 4100));
    feed.finish();
    editor.until_answered("local last").await;
    assert_eq!(editor.text(CHAT).await, format!("You\ngo\n\nVantage\n{text}\n"));
    editor.until("T.differ('local', 'last')").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_code_block_is_yanked_whole_while_its_long_line_is_cut() {
    let (_sandbox, editor, feed) = streaming(160).await;
    let line = "[1,\"é\"],".repeat(1500);
    feed.send(&format!("{}\n```json\n{line}\nnull\n```\nMore", "x".repeat(9000)));
    editor.until_text(CHAT, "More").await;
    editor.keys("<C-w>lGgy").await;
    assert_eq!(editor.eval("vim.fn.getreg('\"')").await, format!("{line}\nnull\n"));
}

#[tokio::test]
async fn word_wrapping_is_off_only_while_a_huge_line_is_near() {
    let (sandbox, editor, feed) = streaming(160).await;
    let wraps_words = "vim.wo[vim.fn.bufwinid(T.buf('vantage'))].linebreak";
    let line = format!("{}the end", "many words ".repeat(5000));
    feed.send(&line);
    feed.finish();
    editor.until_answered(&line).await;
    editor.until_screen("end\n").await;
    assert_eq!(editor.eval(wraps_words).await, false);

    sandbox.provider.script([Turn::text(&numbered(0..200))]);
    editor.command("Vantage more").await;
    editor.until_answered("v199").await;
    assert_eq!(editor.eval(wraps_words).await, true);

    editor.keys("<C-w>l?words the end<CR>yy").await;
    editor.until(&format!("not {wraps_words}")).await;
    assert_eq!(editor.eval("vim.fn.getreg('\"')").await, format!("{line}\n"));
    editor.command("VantageNew").await;
    assert_eq!(editor.eval(wraps_words).await, true);
}
