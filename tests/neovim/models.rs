//! The same, in Neovim.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::cli::models::{KEY, PNG, approve_copilot, copilot, first_run, last_key, pi_login, two_providers};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

fn last_body(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().body.to_string()
}

#[tokio::test]
async fn a_picked_model_serves_the_open_chat_and_later_commands_and_the_bars_say_so() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("main.lua", "return 1\n")).await;
    assert_eq!(editor.eval("V.statusline()").await, "");
    sandbox.provider.script(["One.", "Two.", "Three.", "Four."].map(Turn::text));
    editor.command("Vantage first").await;
    editor.until_screen("local/test · ○ 1% of 20k · $0.12").await;
    editor.until("V.statusline() == 'local/test · ○ 1% of 20k · $0.12'").await;

    editor.command("VantageModel nobody/x").await;
    editor.until_notified("no provider `nobody`").await;
    editor.lua("T.choose('cheap')").await;
    editor.command("VantageModel").await;
    editor.until_notified("Using cheap (other/free)").await;
    editor.command("Vantage second").await;
    editor.until_screen("other/free · 110 tokens · $0.12 + unknown").await;
    assert_has(last_body(&sandbox), "One.");

    editor.command("VantageNew third").await;
    editor.until_screen("other/free · 110 tokens · cost unknown").await;
    editor.command("VantageExplain").await;
    editor.until_screen("Four.").await;
    assert_eq!(sandbox.provider.requests_to("/other/v1/messages").len(), 3);
}

#[tokio::test]
async fn model_names_complete_once_the_daemon_has_answered() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    let editor = Editor::start(&sandbox).await;
    editor.keys(":VantageModel fre<Tab>").await;
    editor.until("vim.fn.getcmdline() == 'VantageModel other/free'").await;
    editor.keys("<CR>").await;
    editor.until_notified("Using other/free").await;
}

#[tokio::test]
async fn render_stats_draws_in_place_of_the_bar() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    let editor = Editor::start(&sandbox).await;
    let hook = "function(win, stats) vim.wo[win].winbar = 'mine ' .. (stats.bar and stats.bar.percent or '') .. (stats.right or '') end";
    editor.setup(&format!("{{ ui = {{ chat = {{ render_stats = {hook} }} }} }}")).await;
    sandbox.provider.script([Turn::text("One.")]);
    editor.command("Vantage first").await;
    editor.until_screen("mine 0.0055$0.12").await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_first_run_offers_a_login_that_it_finds_and_then_sends_the_prompt() {
    let sandbox = Sandbox::new().await;
    first_run(&sandbox);
    pi_login(&sandbox);
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("One.")]);
    editor.lua("T.choose('groq/')").await;
    editor.command("Vantage hello").await;
    editor.until_answered("One.").await;
    assert_eq!((last_key(&sandbox), editor.text(PROMPT).await), (KEY.into(), String::new()));
    assert_eq!(editor.eval("#T.offered").await, 2);

    editor.lua("H = {}; for _, level in ipairs({ 'start', 'ok', 'warn' }) do vim.health[level] = function(line) table.insert(H, level .. ' ' .. line) end end").await;
    editor.lua("require('vantage.models.health').report()").await;
    let report = editor.eval("H").await.to_string();
    assert_has(&report, "ok groq: from");
    assert_has(&report, "warn the openai-codex login");
    assert_lacks(&report, KEY);
}

#[tokio::test]
async fn a_key_is_typed_unseen_and_a_logout_forgets_it() {
    let sandbox = Sandbox::new().await;
    first_run(&sandbox);
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageLogin groq").await;
    editor.until("vim.fn.getcmdprompt() == 'Key for groq: '").await;
    editor.keys(&format!("{KEY}<CR>")).await;
    editor.until_notified("Logged in to groq.").await;
    assert_lacks(editor.screen().await + &editor.eval("vim.fn.execute('history all')").await.to_string(), KEY);
    assert_has(sandbox.written(), KEY);
    editor.lua("T.choose('groq')").await;
    editor.command("VantageLogout").await;
    editor.until_notified("Logged out of groq.").await;
    assert_lacks(sandbox.written(), KEY);
}

#[tokio::test]
async fn a_device_login_shows_its_code_and_copilot_shows_its_quota() {
    let sandbox = Sandbox::new().await;
    copilot(&sandbox);
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageLogin copilot").await;
    editor.until_screen("enter the code AB-12").await;
    approve_copilot(&sandbox);
    editor.until_notified("Logged in to copilot.").await;
    assert_lacks(editor.screen().await, "AB-12");
    sandbox.provider.script([Turn::text("One.")]);
    editor.command("Vantage hello").await;
    editor.until_screen("12/300 left").await;
}

#[tokio::test]
async fn usage_is_a_chart_in_a_float() {
    let sandbox = Sandbox::new().await;
    two_providers(&sandbox);
    sandbox.provider.script([Turn::text("One.")]);
    sandbox.vantage(&["ask", "Hi"]).await;
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageUsage 7").await;
    editor.until_screen("█  $0.12  100   10     40%").await;
    assert_has(editor.screen().await, "Last 7 days");
    editor.keys("q").await;
    editor.assert_quiet().await;
    editor.command("VantageUsage week").await;
    editor.until_notified("days").await;
    assert_eq!(editor.eval("#vim.api.nvim_list_wins()").await, 1);
}

#[tokio::test]
async fn added_files_wait_for_the_next_prompt_and_a_refused_one_does_not_block_it() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a shot.png", PNG);
    sandbox.write("notes.txt", "remember this\n");
    sandbox.write("archive.zip", b"PK\x03\x04\0\0");
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::text("One."), Turn::text("Two.")]);
    for command in
        ["VantageAdd archive.zip", r"VantageAdd! a\ shot.png", "VantageAdd a shot.png", "VantageAdd file *.txt"]
    {
        editor.command(command).await;
    }
    editor.until_screen("Prompt · a shot.png · notes.txt ").await;
    editor.command("Vantage look").await;
    editor.until_answered("One.").await;
    assert_has(last_body(&sandbox), &BASE64_STANDARD.encode(PNG));
    assert_has(last_body(&sandbox), "remember this");
    assert_has(editor.text(CHAT).await, "· a shot.png");
    editor.assert_quiet().await;

    editor.command("VantageAdd gone.png").await;
    editor.until_notified("no file gone.png").await;
    editor.command("VantageAdd archive.zip").await;
    editor.command("Vantage and this").await;
    editor.until_text(CHAT, "cannot be attached").await;
    editor.keys(":Vantage<CR><CR>").await;
    editor.until_answered("Two.").await;
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn an_image_is_pasted_from_the_clipboard() {
    let sandbox = Sandbox::new().await;
    let program = sandbox.home.join("wl-paste");
    fs::write(&program, "#!/bin/sh\n[ \"$*\" = '--type image/png' ] && cat \"$HOME/clipboard\"\n").unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
    let editor = Editor::start(&sandbox).await;
    editor.lua("vim.env.WAYLAND_DISPLAY, vim.env.PATH = 'none', vim.env.HOME .. ':' .. vim.env.PATH").await;
    fs::write(sandbox.home.join("clipboard"), "only text").unwrap();
    editor.command("VantageAdd clipboard").await;
    editor.until_notified("holds no image").await;

    fs::write(sandbox.home.join("clipboard"), PNG).unwrap();
    editor.keys(":Vantage<CR><Esc>gP").await;
    editor.until_screen("Prompt · clipboard.png").await;
    sandbox.provider.script([Turn::text("One.")]);
    editor.keys("ilook<CR>").await;
    editor.until_answered("One.").await;
    assert_has(last_body(&sandbox), &BASE64_STANDARD.encode(PNG));
}

#[tokio::test]
async fn a_waiting_approval_is_shown_until_it_is_answered_and_an_undo_redraws() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let write = Turn::call("write", serde_json::json!({"path": "new.txt", "content": "x"}));
    sandbox.provider.script([write, Turn::text("Written.")]);
    editor.command("Vantage write it").await;
    editor.until_text(CHAT, "? write new.txt").await;
    editor.lua("vim.cmd.bwipeout({ T.buf('vantage'), bang = true })").await;
    editor.command("Vantage").await;
    editor.until_text(CHAT, "? write new.txt").await;
    let api = sandbox.daemon().await;
    let approval = api.get("/v1/approvals").await.json["items"][0].clone();
    let text = |field: &str| approval[field].as_str().unwrap();
    api.post(&format!("/v1/approvals/{}", text("id")), serde_json::json!({"decision": "allow"})).await;
    editor.until_answered("Written.").await;
    assert_lacks(editor.text(CHAT).await, "? write");
    api.post(&format!("/v1/sessions/{}/undo", text("session")), serde_json::json!({})).await;
    editor.until("not T.text(T.buf('vantage')):find('Written')").await;
}
