//! The chat as a coding agent: its tools, its context, its branches and its windows.

mod branches;
mod context;
mod diagnostics;
mod plans_and_jobs;
mod task;
mod tools;
mod transcript;
mod windows;

use serde_json::Value;

use super::editor::Editor;
use crate::support::Sandbox;
use crate::support::provider::Turn;

/// An editor with `main.lua` open.
async fn editing(content: &str) -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("main.lua", content)).await;
    (sandbox, editor)
}

/// Sends a prompt from the command line, and waits for the answer, which must be new to the chat.
async fn exchange(sandbox: &Sandbox, editor: &Editor, prompt: &str, answer: &str) {
    sandbox.provider.script([Turn::text(answer)]);
    editor.command(&format!("Vantage {prompt}")).await;
    editor.until_answered(answer.lines().next().unwrap()).await;
}

/// A run in which the model makes one call. Gives what it is told.
async fn call(sandbox: &Sandbox, editor: &Editor, name: &str, arguments: Value) -> String {
    let answer = format!("Called after {}.", sandbox.provider.requests().len());
    sandbox.provider.script([Turn::call(name, arguments), Turn::text(&answer)]);
    editor.command("Vantage go").await;
    editor.until_answered(&answer).await;
    super::last_message(sandbox)
}

/// Allows the call whose title has `part`, once it waits.
async fn approve(editor: &Editor, part: &str) {
    let code = r#"
        local client = require("vantage.daemon.client")
        client.request({ method = "GET", path = "/v1/approvals" }, function(_, approvals)
          require("vantage.approvals").update(approvals.items)
          vim.cmd("VantageAnswer accept")
        end)"#;
    editor.until(&format!("T.text(T.buf('vantage')):find('%? [^\\n]*' .. vim.pesc({part:?}))")).await;
    editor.lua(code).await;
}

async fn enter_transcript(editor: &Editor) {
    editor.lua("vim.cmd.stopinsert(); vim.fn.win_gotoid(vim.fn.bufwinid(T.buf('vantage')))").await;
}

fn offered_tools(sandbox: &Sandbox) -> Vec<String> {
    let tools = sandbox.provider.requests().last().unwrap().body["tools"].clone();
    tools.as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap().into()).collect()
}
