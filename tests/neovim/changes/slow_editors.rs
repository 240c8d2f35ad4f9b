//! Edits while Neovim is slow or suspended.

use rustix::process::Signal;
use serde_json::json;

use super::{Desk, POEM, edit, until_hunks};
use crate::support::provider::Turn;
use crate::support::{assert_has, until};

/// Runs `before` when a splice arrives. It can use the call's `params`.
async fn before_splice(desk: &Desk, before: &str) {
    let code = format!(
        "local handlers = require('vantage.daemon.calls').handlers
         local splice = handlers.splice
         function handlers.splice(params, reply) {before}; splice(params, reply) end"
    );
    desk.editor.lua(&code).await;
}

#[tokio::test]
async fn an_edit_that_takes_seven_seconds_lands_as_a_hunk() {
    let desk = Desk::poem(true).await;
    before_splice(&desk, "vim.uv.sleep(7000)").await;
    assert_has(desk.edit("two", "TWO").await, "Changed");
    until_hunks(&desk.editor, &[2]).await;
}

#[tokio::test]
async fn an_edit_that_misses_its_deadline_does_not_land() {
    let before_it_starts = "params.deadline = params.deadline - 3600000";
    let while_it_is_applied =
        "vim.api.nvim_buf_attach(0, false, { on_lines = function() params.deadline = 0; return true end })";
    for deadline_passes in [before_it_starts, while_it_is_applied] {
        let desk = Desk::poem(true).await;
        before_splice(&desk, deadline_passes).await;
        assert_has(desk.edit("two\nthree\nfour\nfive", "2\n2\nthree\nfour").await, "the edit was not made");
        assert_eq!(desk.text().await, POEM.replace("seven", "seven!"));
        assert!(desk.pending_files().await.is_empty());
    }
}

#[tokio::test]
async fn a_suspended_neovim_is_not_asked_about_a_file_that_it_does_not_have_open() {
    let desk = Desk::poem(false).await;
    desk.sandbox.write("closed.txt", POEM);
    let record = "Asked = {}
        for method, handler in pairs(require('vantage.daemon.calls').handlers) do
          require('vantage.daemon.calls').handlers[method] = function(params, ...)
            if method ~= 'follow' and vim.inspect(params):find('closed') then table.insert(Asked, method) end
            handler(params, ...)
          end
        end";
    desk.editor.lua(record).await;
    let (first, feed) = Turn::live();
    let first = POEM.lines().fold(first, |turn, word| turn.and_call("edit", edit("closed.txt", word, "0")));
    desk.sandbox.provider.script([first, Turn::text("Done.")]);
    desk.start("auto").await;
    until("the run to start", async || !desk.sandbox.provider.requests().is_empty()).await;

    desk.editor.signal(Signal::STOP);
    feed.finish();
    until("all edits", async || desk.read("closed.txt") == "0\n".repeat(7)).await;
    desk.editor.signal(Signal::CONT);
    desk.finish().await;
    assert_eq!(desk.editor.eval("Asked").await, json!([]));
}
