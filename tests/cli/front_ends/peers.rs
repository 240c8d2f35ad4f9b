//! The official TypeScript SDKs as clients. Each script checks what it is told, and the test what has happened.

use serde_json::json;

use super::{PNG, POEM, edit, host, on_disk, sent, with_poem};
use crate::support::peers::installed;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, assert_has};

async fn node(sandbox: &Sandbox, script: &str, argument: &str) {
    // Node looks for packages beside the script.
    std::os::unix::fs::symlink(installed(""), sandbox.home.join("node_modules")).unwrap();
    std::fs::write(sandbox.home.join("client.mjs"), script).unwrap();
    let output = Output::of(sandbox.command("node").arg(sandbox.home.join("client.mjs")).arg(argument)).await;
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(0), "done\n", ""), "{}", output.stderr);
}

async fn work_with_neovim(sdk: &str) {
    let sandbox = with_poem().await;
    sandbox.git(&["add", "."]).await;
    sandbox.git(&["commit", "-qm", "Poem"]).await;
    sandbox.provider.script([Turn::text("A walrus.")]);
    sandbox.vantage(&["ask", "Who wrote it?"]).await;
    let editor = host(&sandbox, "{}").await;
    editor.keys("jVj<Esc>gg").await;
    editor.until("vim.fn.visualmode() == 'V'").await;

    node(&sandbox, include_str!("mcp.mjs"), sdk).await;
    for part in ["▎ Odd.", "two\n▎ 2", "poem.txt|4| The end."] {
        editor.until_screen(part).await;
    }
    editor.until("vim.fn.tabpagenr('$') == 2 and vim.fn.expand('%:t') == 'poem.txt' and not vim.wo.diff").await;
}

#[tokio::test]
#[ignore = "needs packages from npm"]
async fn the_mcp_sdk_works_with_neovim_after_a_handshake() {
    work_with_neovim("1").await;
}

#[tokio::test]
#[ignore = "needs packages from npm"]
async fn the_mcp_sdk_works_with_neovim_without_a_handshake() {
    work_with_neovim("2").await;
}

#[tokio::test]
#[ignore = "needs packages from npm"]
async fn the_acp_sdk_edits_cancels_and_loads() {
    let sandbox = with_poem().await;
    let (live, feed) = Turn::live();
    let work = Turn::call("todos", json!({ "items": [{ "text": "Shorten" }] })).and_call("edit", edit("two", "2"));
    sandbox.provider.script([work.reasoning("Easy."), Turn::text("Done."), live]);
    feed.send(" Well");
    node(&sandbox, include_str!("acp.mjs"), PNG).await;
    assert_eq!(on_disk(&sandbox), POEM.replace("two", "2"));
    assert_has(sent(&sandbox), PNG);
}
