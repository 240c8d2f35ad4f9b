//! The index in the terminal and in Neovim.

use serde_json::{Value, json};

use super::{found, shop};
use crate::daemon::explain::{pointer, quickfix};
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Output, assert_has};

#[tokio::test]
async fn the_search_command_prints_places_from_the_current_folder() {
    let sandbox = shop().await;
    sandbox.write("docs/notes.txt", "An odd \x1b[2J walrus\n");
    let mut in_docs = sandbox.command(&sandbox.binary);
    let printed =
        Output::of(in_docs.current_dir(sandbox.project.join("docs")).args(["search", "-n1", "add", "tax"])).await;
    assert_eq!(printed.stdout, "../src/tax.py:4: [add_tax] def add_tax(amount):\n");
    let piped = Output::piping(b"Walruses\nare odd", sandbox.command(&sandbox.binary).args(["search", "-"])).await;
    assert_eq!(piped.stdout, "docs/notes.txt:1: An odd ␛[2J walrus\n");
    let json = sandbox.vantage(&["search", "--json", "--path", "src/cart.py", "-n", "1", "total"]).await.stdout;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["symbol"], "total");
    let nothing = sandbox.vantage(&["search", "marmot"]).await;
    assert_eq!((nothing.code, &*nothing.stdout), (Some(0), ""));
    assert_has(nothing.stderr, "No matches.");
}

#[tokio::test]
async fn quickfix_has_the_index_s_places_in_unsaved_text_until_the_model_answers() {
    let sandbox = shop().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.project.join("src/tax.py")).await;
    editor.lua("vim.fn.append(0, 'def round_up(): pass')").await;
    let (turn, _feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("VantageSearch round_up").await;
    editor.until("#vim.fn.getqflist() > 0").await;
    assert_eq!(quickfix(&editor).await[0], "src/tax.py:1 [round_up] def round_up(): pass");
    assert_eq!(found(&sandbox, "round_up").await, ["src/cart.py:6"], "another client sees the disk");
    editor.command("VantageCancel").await;

    let results = json!({ "results": [pointer("src/cart.py", 5, "def total(self):", "Sums up.")] });
    sandbox.provider.script([Turn::call("submit_search_results", results)]);
    editor.command("VantageSearch the total").await;
    editor.until_notified("1 result.").await;
    assert_eq!(quickfix(&editor).await, json!(["src/cart.py:5 Sums up."]));
}

#[tokio::test]
async fn a_symbol_is_completed_to_the_lines_of_its_definition() {
    let sandbox = shop().await;
    found(&sandbox, "warm").await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.project.join("src/cart.py")).await;
    editor.command("Vantage").await;
    editor.keys("@add_t").await;
    editor.until_screen("@add_tax").await;
    editor.keys("<C-n><C-y>").await;
    editor.until("vim.fn.getline('.') == '@src/tax.py lines 4-5'").await;
}
