//! Edits while Neovim is slow or suspended.

use rustix::process::Signal;
use serde_json::json;

use super::{OpenedFile, POEM, edit, until_hunks};
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

/// Runs `before` when a splice arrives. It can use the call's `params`.
async fn before_splice(opened: &OpenedFile, before: &str) {
    let code = format!(
        "local handlers = require('vantage.daemon.calls').handlers
         local splice = handlers.splice
         function handlers.splice(params, reply) {before}; splice(params, reply) end"
    );
    opened.editor.lua(&code).await;
}

#[tokio::test]
async fn an_edit_that_takes_seven_seconds_lands_as_a_hunk() {
    let opened = OpenedFile::poem(true).await;
    before_splice(&opened, "vim.uv.sleep(7000)").await;
    assert_has(opened.edit("two", "TWO").await, "Changed");
    until_hunks(&opened.editor, &[2]).await;
}

#[tokio::test]
async fn an_edit_that_misses_its_deadline_does_not_land() {
    let before_it_starts = "params.deadline = params.deadline - 3600000";
    let while_it_is_applied =
        "vim.api.nvim_buf_attach(0, false, { on_lines = function() params.deadline = 0; return true end })";
    for deadline_passes in [before_it_starts, while_it_is_applied] {
        let opened = OpenedFile::poem(true).await;
        before_splice(&opened, deadline_passes).await;
        assert_has(opened.edit("two\nthree\nfour\nfive", "2\n2\nthree\nfour").await, "the edit was not made");
        assert_eq!(opened.text().await, POEM.replace("seven", "seven!"));
        assert!(opened.pending_files().await.is_empty());
    }
}

#[tokio::test]
async fn a_suspended_neovim_is_not_asked_about_a_file_that_it_does_not_have_open() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.write("closed.txt", POEM);
    let record = "Asked = {}
        for method, handler in pairs(require('vantage.daemon.calls').handlers) do
          require('vantage.daemon.calls').handlers[method] = function(params, ...)
            if method ~= 'follow' and vim.inspect(params):find('closed') then table.insert(Asked, method) end
            handler(params, ...)
          end
        end";
    opened.editor.lua(record).await;
    let (first, feed) = Turn::live();
    let first = POEM.lines().fold(first, |turn, word| turn.and_call("edit", edit("closed.txt", word, "0")));
    opened.sandbox.provider.script([first, Turn::text("Done.")]);
    opened.start("auto").await;
    until("the run to start", async || !opened.sandbox.provider.requests().is_empty()).await;

    opened.editor.signal(Signal::STOP);
    feed.finish();
    until("all edits", async || opened.read("closed.txt") == "0\n".repeat(7)).await;
    opened.editor.signal(Signal::CONT);
    opened.finish().await;
    assert_eq!(opened.editor.eval("Asked").await, json!([]));
}
