//! Edits, hunks and undo in one long file.

use std::cell::Cell;

use serde_json::json;

use super::harness::{Via, compare};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, text};
use crate::daemon::changes::chat::edit;
use crate::support::provider::Turn;

const LINES_PER_HUNK: usize = 100;

#[tokio::test]
#[ignore = "a benchmark"]
async fn edit_hunks_undo() {
    compare(5000, "lines, with a hunk in every 100", async |bench| {
        let (sandbox, hunks) = (&bench.sandbox, bench.size / LINES_PER_HUNK);
        let allowed = "[permission.allow.edit.arguments]";
        sandbox.configure_more(&format!("{ENDLESS_WINDOW}\n{allowed}"));
        let original = text(0..bench.size, code);
        let rewritten = text(0..bench.size, |n| if n % LINES_PER_HUNK == 7 { format!("new({n})\n") } else { code(n) });
        let path = sandbox.write("big.txt", &original);
        let resolve = async |action| bench.post("/v1/changes", json!({ "path": path, "action": action })).await;
        let script = |turn| sandbox.provider.script([turn, Turn::text("Done.")]);

        // Each takes the next line from the end that is in no hunk.
        let line = Cell::new(bench.size);
        let change = |misquote: fn(String) -> String| {
            line.set(line.get() - if line.get() % LINES_PER_HUNK == 10 { 12 } else { 2 });
            Turn::call("edit", edit("big.txt", &misquote(code(line.get())), "edited()\n"))
        };
        let rewrite = || {
            sandbox.write("big.txt", &original);
            line.set(bench.size);
            script(Turn::call("edit", edit("big.txt", &original, &rewritten)));
        };

        let session = bench.api.session().await;
        rewrite();
        bench.once("a write that makes the hunks", Via::Http, bench.run_in(&session)).await;
        let listing = format!("/v1/changes?path={}", path.display());
        bench.time("list the hunks", Via::Http, async || bench.get(&listing).await).await;
        let undo_and_redo = async || {
            bench.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
            bench.post(&format!("/v1/sessions/{session}/redo"), json!({})).await;
        };
        bench.time("undo and redo", Via::Http, undo_and_redo).await;
        bench.time("list the hunks", Via::Cli, async || bench.cli(&["changes"]).await).await;
        let undo_and_redo = async || {
            bench.cli(&["undo"]).await;
            bench.cli(&["redo"]).await;
        };
        bench.time("undo and redo", Via::Cli, undo_and_redo).await;
        bench.time_everywhere("an edit", "Edit", || vec![change(|exact| exact)]).await;
        let loosely = |exact: String| format!("    {}  \n", exact.trim_end());
        bench.time_everywhere("an edit that matches loosely", "Edit", || vec![change(loosely)]).await;
        bench.once("reject all", Via::Http, resolve("reject")).await;
        bench.once("take the reject back", Via::Http, resolve("unreject")).await;
        bench.once("reject all", Via::Cli, bench.cli(&["reject"])).await;
        bench.once("take the reject back", Via::Cli, bench.cli(&["unreject"])).await;
        bench.once("accept all", Via::Cli, bench.cli(&["accept"])).await;

        let editor = bench.editor().await;
        editor.command("edit big.txt | only").await;
        let hunks_are = |count: usize| format!("(vim.b.vantage_hunks or 0) == {count}");
        rewrite();
        // Its events are not followed, since no model writes megabytes in one call.
        let submit = "lua B.submit('Edit')";
        bench.once("a write that makes the hunks", Via::Neovim, bench.ex(submit, &hunks_are(hunks))).await;
        let edit_here = async || bench.ex_run("1VantageEdit Edit").await;
        let next_edit = async || script(change(|exact| exact));
        bench.cycle("`:VantageEdit`, on disk", Via::Neovim, next_edit, edit_here).await;
        let undo_and_redo = async || {
            bench.ex("VantageUndo", "T.notices[1]").await;
            bench.ex("VantageRedo", "T.notices[1]").await;
        };
        bench.time("undo and redo", Via::Neovim, undo_and_redo).await;
        let by_another = async || {
            bench.ask(Via::Http, "Edit").await;
            bench.until(&format!("vim.fn.getline({}) == 'edited()'", line.get() + 1)).await;
        };
        bench.cycle("another client's edit", Via::Neovim, next_edit, by_another).await;
        let first_hunk = "require('vantage.changes.marks').get(vim.fn.bufnr())[1].line";
        let new_line = format!("lua B.line = {first_hunk}; vim.api.nvim_input('ggOtyped<Esc>')");
        let typed = async || bench.ex(&new_line, &format!("{first_hunk} > B.line")).await;
        bench.time("type a line above the hunks", Via::Neovim, typed).await;
        bench.cycle("`:VantageEdit`, unsaved", Via::Neovim, next_edit, edit_here).await;
        bench.once("reject all", Via::Neovim, bench.ex("VantageReject!", &hunks_are(0))).await;
    })
    .await;
}
