//! An agent in Neovim.

use serde_json::json;

use crate::daemon::acp::managing::offering;
use crate::daemon::acp::puppet::{Stage, edit};
use crate::neovim::editor::Editor;
use crate::support::assert_has;

#[tokio::test]
async fn unsaved_text_is_read_and_changed_in_the_buffer_and_never_behind_it() {
    let stage = Stage::new().await;
    let (path, editor) = (stage.sandbox.write("a.txt", "one\n"), Editor::start(&stage.sandbox).await);
    editor.edit(&path).await;
    editor
        .lua("T.source = vim.api.nvim_get_current_buf(); vim.api.nvim_buf_set_lines(0, 1, 1, false, { 'typed' })")
        .await;
    stage.sandbox.configure(
        &(std::fs::read_to_string(stage.sandbox.state.join("config.toml")).unwrap()
            + "[permission.allow.edit.arguments]\npath = ['.']"),
    );
    editor.command("Vantage Change it").await;
    let mut agent = stage.agent().await;
    assert_has(agent.prompted().await, "unsaved changes to a.txt");
    let asked = agent.ask(edit("1", &stage.path("a.txt"), Some("one"), "1")).await;
    assert_eq!(agent.verdict(asked).await, "reject_once");

    assert_eq!(agent.call("fs/read_text_file", json!({ "path": path })).await["result"]["content"], "one\ntyped\n");
    let asked = agent.ask(edit("2", &stage.path("a.txt"), Some("one"), "1")).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    agent.call("fs/write_text_file", json!({ "path": path, "content": "1\ntyped\n" })).await;
    agent.complete("2").await;
    agent.say("All done.").await;
    agent.stop("end_turn").await;
    editor.until_text("vantage", "All done.").await;
    assert_eq!(editor.eval("vim.api.nvim_buf_get_lines(T.source, 0, -1, false)").await, json!(["1", "typed"]));
    assert_eq!(stage.read("a.txt").unwrap(), "one\n");
}

#[tokio::test]
async fn a_mode_that_is_picked_before_the_first_prompt_holds_for_it() {
    let stage = Stage::new().await;
    let editor = Editor::start(&stage.sandbox).await;
    editor.lua("T.choose('puppet')").await;
    editor.command("VantageAgent").await;
    editor.until_notified("Using acp/puppet").await;
    editor.lua("T.choose('Plan')").await;
    editor.command("VantageAgent mode").await;
    let mut asked = stage.initialized(json!({})).await;
    asked.serve("session/new", offering()).await;
    editor.until_notified("Mode of puppet: Plan").await;

    editor.command("Vantage Hi").await;
    let mut agent = stage.initialized(json!({})).await;
    agent.serve("session/new", offering()).await;
    assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], "plan");
}
