//! Which run `:VantageUndo` takes back outside the chat.

use super::{Desk, POEM, edit, open};
use crate::neovim::editor::{ANSWER, Editor};
use crate::support::provider::Turn;

async fn shout(desk: &Desk, editor: &Editor, word: &str) {
    let answer = format!("Shouted {word}.");
    desk.sandbox
        .provider
        .script([Turn::call("edit", edit("poem.txt", word, &word.to_uppercase())), Turn::text(&answer)]);
    editor.command("VantageEdit shout").await;
    editor.until_notified(&answer).await;
}

async fn rewind(editor: &Editor, command: &str) {
    editor.lua("T.notices = {}").await;
    editor.command(command).await;
    editor.until_notified("did the changes to poem.txt").await;
}

#[tokio::test]
async fn each_neovim_undoes_its_own_last_edit() {
    let desk = Desk::poem(false).await;
    let other = open(&desk.sandbox, "poem.txt").await;
    shout(&desk, &desk.editor, "two").await;
    shout(&desk, &other, "six").await;

    rewind(&desk.editor, "VantageUndo").await;
    assert_eq!(desk.read("poem.txt"), POEM.replace("six", "SIX"));
    rewind(&desk.editor, "VantageRedo").await;
    assert_eq!(desk.read("poem.txt"), POEM.replace("two", "TWO").replace("six", "SIX"));
    rewind(&desk.editor, "VantageUndo").await;
    rewind(&other, "VantageUndo").await;
    assert_eq!(desk.read("poem.txt"), POEM);
}

#[tokio::test]
async fn undo_passes_over_explanations() {
    let desk = Desk::poem(false).await;
    for word in ["two", "six"] {
        shout(&desk, &desk.editor, word).await;
        desk.sandbox.provider.script([Turn::text("It is a poem.")]);
        desk.editor.command("VantageExplain").await;
        desk.editor.until_text(ANSWER, "It is a poem.").await;
        desk.editor.command(&format!("execute 'bwipeout!' luaeval(\"T.buf('{ANSWER}')\")")).await;
    }
    rewind(&desk.editor, "VantageUndo").await;
    assert_eq!(desk.read("poem.txt"), POEM.replace("two", "TWO"));
    rewind(&desk.editor, "VantageUndo").await;
    assert_eq!(desk.read("poem.txt"), POEM);
}
