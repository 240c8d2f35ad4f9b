//! `:VantageCLI`, with a program that records each byte that it is sent.

use serde_json::json;

use crate::daemon::forks::editing;
use crate::neovim::editor::Editor;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

/// It asks for bracketed paste, as an agent does.
pub const RECORDER: &str = r"stty raw -echo; printf '\033[?1004;2004hREADY'; exec cat >>received";

async fn with_agent(script: &str) -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    let setup = format!("{{ cli = {{ agent = 'mine', agents = {{ mine = {{ 'sh', '-c', [==[{script}]==] }} }} }} }}");
    let editor = editing(&sandbox, &setup).await;
    (sandbox, editor)
}

/// Checks that it has got exactly these pastes, and nothing between them.
pub async fn assert_pasted(sandbox: &Sandbox, texts: &[&str]) {
    let received = || std::fs::read_to_string(sandbox.project.join("received")).unwrap_or_default();
    until("the pastes", async || received().matches("\x1b[201~").count() >= texts.len()).await;
    // Neovim tells a terminal when it gains and loses focus.
    let typed = received().replace("\x1b[I", "").replace("\x1b[O", "");
    assert_eq!(typed, texts.iter().map(|text| format!("\x1b[200~{text}\x1b[201~")).collect::<String>());
}

#[tokio::test]
async fn the_terminal_toggles_and_its_agent_runs_on() {
    let (sandbox, editor) = with_agent(&format!("echo started >>starts; {RECORDER}")).await;
    editor.keys(":VantageCLI<CR>").await;
    editor.until_screen("READY").await;
    assert_eq!(editor.eval("vim.fn.mode()").await, "t");
    editor.keys(r"<C-\><C-n>:VantageCLI<CR>").await;
    editor.until("vim.fn.winnr('$') == 1").await;
    assert_lacks(editor.screen().await, "READY");
    editor.keys(":VantageCLI mine<CR>").await;
    editor.until_screen("READY").await;
    assert_eq!(std::fs::read_to_string(sandbox.project.join("starts")).unwrap(), "started\n");
    editor.assert_quiet().await;
    assert!(!sandbox.socket().exists());
}

#[tokio::test]
async fn selections_references_and_the_composition_arrive_as_text_and_in_order() {
    let (sandbox, editor) = with_agent(RECORDER).await;
    editor.edit(&sandbox.write("my notes/a|b.lua", "```\n\x1b[201~\r$(touch marker)\0\u{9b}\x03\n\tlast\n")).await;
    editor.lua(r"V.compose_append('one\n\ntwo')").await;
    editor.command("1,2VantageCLISend why | so?").await;
    editor.command("wincmd p | 2,3VantageCLIReference | VantageCLIReference | VantageCLICompose").await;
    let selection = "@my notes/a|b.lua lines 1-2\n````lua\n```\n␛[201~␍$(touch marker)␀\u{fffd}␃\n````\nwhy | so?";
    assert_pasted(&sandbox, &[selection, "@my notes/a|b.lua lines 2-3 ", "@my notes/a|b.lua ", "one\n\ntwo"]).await;
    assert_eq!(editor.eval("T.text(vim.fn.bufnr('vantage://composition'))").await, "");
}

#[tokio::test]
async fn nothing_is_pasted_into_a_program_that_would_run_it() {
    let script = r"printf '\033[?2004h'; read -r _; printf '\033[?2004lPLAIN'; exec cat >received";
    let (sandbox, editor) = with_agent(script).await;
    editor.command("VantageCLISend first").await;
    editor.until_screen("first").await;
    editor.lua(r"vim.api.nvim_chan_send(vim.bo.channel, '\n')").await;
    editor.until_screen("PLAIN").await;
    editor.lua(r"V.compose_append('rm a\nrm b'); V.cli_compose()").await;
    editor.until_notified("mine does not take pastes now").await;
    assert_eq!(editor.eval("T.text(vim.fn.bufnr('vantage://composition'))").await, "rm a\nrm b");
    assert_eq!(std::fs::read_to_string(sandbox.project.join("received")).unwrap_or_default(), "");
}

#[tokio::test]
async fn an_agent_that_is_missing_or_dies_is_named_with_its_last_lines() {
    let (_sandbox, editor) = with_agent("echo 'Not logged in' >&2; exit 3").await;
    editor.lua("V.compose_append('Hello'); V.cli_compose()").await;
    editor.until_notified("mine exited with code 3.\nNot logged in").await;
    editor.until_notified("Nothing was pasted").await;
    assert_eq!(editor.eval("T.text(vim.fn.bufnr('vantage://composition'))").await, "Hello");

    editor.setup("{ cli = { agents = { absent = 'no such program', brief = 'true' } } }").await;
    editor.command("only | enew | VantageCLI absent | VantageCLI unknown").await;
    editor.until_notified("`no such program` is not on PATH").await;
    editor.until_notified("There is no agent `unknown`").await;
    editor.command("VantageCLI brief").await;
    editor.until("vim.fn.winnr('$') == 1").await;
    assert_has(editor.eval("vim.fn.getcompletion('VantageCLI b', 'cmdline')").await.to_string(), "brief");
    assert_eq!(editor.eval("vim.v.errmsg").await, json!(""));
}
