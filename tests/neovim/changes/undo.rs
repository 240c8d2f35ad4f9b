//! Which run `:VantageUndo` takes back outside the chat.

use super::{OpenedFile, POEM, edit, open};
use crate::neovim::editor::{ANSWER, Editor};
use crate::support::provider::Turn;

async fn shout(opened: &OpenedFile, editor: &Editor, word: &str) {
    let answer = format!("Shouted {word}.");
    opened
        .sandbox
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
    let opened = OpenedFile::poem(false).await;
    let other = open(&opened.sandbox, "poem.txt").await;
    shout(&opened, &opened.editor, "two").await;
    shout(&opened, &other, "six").await;

    rewind(&opened.editor, "VantageUndo").await;
    assert_eq!(opened.read("poem.txt"), POEM.replace("six", "SIX"));
    rewind(&opened.editor, "VantageRedo").await;
    assert_eq!(opened.read("poem.txt"), POEM.replace("two", "TWO").replace("six", "SIX"));
    rewind(&opened.editor, "VantageUndo").await;
    rewind(&other, "VantageUndo").await;
    assert_eq!(opened.read("poem.txt"), POEM);
}

#[tokio::test]
async fn undo_passes_over_explanations() {
    let opened = OpenedFile::poem(false).await;
    for word in ["two", "six"] {
        shout(&opened, &opened.editor, word).await;
        opened.sandbox.provider.script([Turn::text("It is a poem.")]);
        opened.editor.command("VantageExplain").await;
        opened.editor.until_text(ANSWER, "It is a poem.").await;
        opened.editor.command(&format!("execute 'bwipeout!' luaeval(\"T.buf('{ANSWER}')\")")).await;
    }
    rewind(&opened.editor, "VantageUndo").await;
    assert_eq!(opened.read("poem.txt"), POEM.replace("two", "TWO"));
    rewind(&opened.editor, "VantageUndo").await;
    assert_eq!(opened.read("poem.txt"), POEM);
}
