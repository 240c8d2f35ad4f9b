//! Approvals and trust.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{Desk, POEM, edit, until_hunks};
use crate::neovim::last_messages;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

const NOTICE: &str = ":VantageAnswer";

async fn propose(desk: &Desk, name: &str, arguments: serde_json::Value) {
    desk.sandbox.provider.script([Turn::call(name, arguments), Turn::text("Done.")]);
    desk.start("ask").await;
}

async fn propose_edit(desk: &Desk) {
    propose(desk, "edit", edit("poem.txt", "two", "TWO")).await;
}

async fn until_no_notice(desk: &Desk) {
    desk.editor.until(&format!("not T.screen():find('{NOTICE}')")).await;
}

#[tokio::test]
async fn an_approval_takes_no_focus_and_no_key_and_previews_the_real_diff() {
    let desk = Desk::poem(false).await;
    desk.editor.keys("3GA ").await;
    let place = "{ vim.api.nvim_get_current_win(), vim.fn.mode(), vim.fn.winsaveview() }";
    let before = desk.editor.eval(place).await;
    propose_edit(&desk).await;
    desk.editor.until_screen("? edit poem.txt [Change it]  :VantageAnswer").await;
    assert_eq!(desk.editor.eval(place).await, before);
    desk.editor.keys("yAnrq<Esc>:VantageAnswer preview<CR>").await;
    let screen = desk.editor.screen().await;
    for part in ["Approve · Change it", "│ -two", "│ +TWO", "│  three", "allow y", "reason r"] {
        assert_has(&screen, part);
    }
    desk.editor.keys("y").await;
    desk.finish().await;
    assert_eq!(desk.text().await, POEM.replace("two", "TWO").replace("three", "three yAnrq"));
    until_hunks(&desk.editor, &[2]).await;
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn one_key_allows_edits_for_the_conversation() {
    let desk = Desk::poem(false).await;
    desk.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "one", "ONE"))]);
    propose_edit(&desk).await;
    desk.editor.until_screen("? edit poem.txt").await;
    desk.editor.command("VantageAnswer").await;
    let screen = desk.editor.screen().await;
    assert_has(&screen, "c: allow edits for this conversation");
    assert_has(&screen, "A: always allow `edit` on poem.txt in this project");
    desk.editor.keys("c").await;
    desk.finish().await;
    assert_eq!(desk.text().await, POEM.replace("one", "ONE").replace("two", "TWO"));
}

#[tokio::test]
async fn a_denial_carries_its_reason_to_the_model() {
    let desk = Desk::poem(false).await;
    for (keys, reason) in
        [(":VantageAnswer<CR>rtoo loud<CR>", "too loud"), (":VantageAnswer! decline a | b<CR>", "a | b")]
    {
        propose_edit(&desk).await;
        desk.editor.until_screen("? edit poem.txt").await;
        desk.editor.keys(keys).await;
        assert_has(&desk.finish().await[0], reason);
        desk.editor.until("#vim.api.nvim_list_wins() == 1").await;
    }
    assert_eq!(desk.text().await, POEM);
}

#[tokio::test]
async fn a_question_is_answered_by_number_or_in_words() {
    let desk = Desk::poem(false).await;
    for (keys, told) in [("2", "Sonnet"), ("rHaiku<CR>", "Haiku")] {
        propose(&desk, "ask_user", json!({ "question": "Which form?", "choices": ["Ode", "Sonnet"] })).await;
        desk.editor.until_screen("Which form?").await;
        desk.editor.command("VantageAnswer accept").await;
        assert_has(desk.editor.screen().await, "2. Sonnet");
        desk.editor.keys(keys).await;
        assert_has(&desk.finish().await[0], told);
        desk.editor.until("#vim.api.nvim_list_wins() == 1").await;
    }
}

#[tokio::test]
async fn always_shows_the_rule_that_it_saves() {
    let desk = Desk::poem(false).await;
    let command = json!({ "command": "touch a && touch b" });
    propose(&desk, "bash", command.clone()).await;
    desk.editor.until_screen(NOTICE).await;
    desk.editor.command("VantageAnswer prompt").await;
    let shown = desk.editor.text("vantage_approval").await;
    desk.editor.keys("A").await;
    desk.finish().await;

    desk.editor.command("VantageTrust").await;
    desk.editor.until_text("vantage_trust", "touch").await;
    let saved = desk.editor.text("vantage_trust").await;
    for rule in saved.lines().filter(|line| line.contains("touch")) {
        assert_has(&shown, rule.trim());
    }
    propose(&desk, "bash", command).await;
    desk.finish().await;
    propose(&desk, "bash", json!({ "command": "rm a" })).await;
    desk.editor.until_screen(NOTICE).await;
}

#[tokio::test]
async fn an_answer_from_another_client_clears_the_notice_and_the_dialog() {
    let desk = Desk::poem(false).await;
    let outside = desk.sandbox.home.join("private.txt");
    std::fs::write(&outside, "text\n").unwrap();
    symlink(&outside, desk.sandbox.project.join("link")).unwrap();
    propose(&desk, "read", json!({ "path": "link" })).await;
    desk.editor.until_screen(NOTICE).await;
    desk.editor.command("VantageAnswer").await;
    assert_has(desk.editor.text("vantage_approval").await, "home/private.txt");

    let api = desk.sandbox.daemon().await;
    let id = api.get("/v1/approvals").await.json["items"][0]["id"].as_str().unwrap().to_owned();
    api.post(&format!("/v1/approvals/{id}"), json!({ "decision": "allow" })).await;
    desk.editor.until("#vim.api.nvim_list_wins() == 1").await;
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn several_approvals_are_picked_from_and_go_with_their_daemon() {
    let desk = Desk::poem(false).await;
    for (word, notice) in [("first", "touch first"), ("second", "+1 more")] {
        desk.sandbox.provider.script([Turn::call("bash", json!({ "command": format!("touch {word}") }))]);
        desk.start("ask").await;
        desk.editor.until_screen(notice).await;
    }
    desk.sandbox.provider.script([Turn::text("Done.")]);
    desk.editor.lua("T.choose('second'); V.approve()").await;
    desk.finish().await;
    assert!(desk.sandbox.project.join("second").exists() && !desk.sandbox.project.join("first").exists());
    desk.sandbox.kill_daemon().await;
    until_no_notice(&desk).await;
}

#[tokio::test]
async fn the_notice_can_be_a_winbar_or_the_users_own() {
    let desk = Desk::poem(false).await;
    desk.editor
        .setup("{ ui = { approval = { async = { notifier = require('vantage.approvals').winbar_notifier() } } } }")
        .await;
    desk.editor.command("setlocal winbar=mine").await;
    propose(&desk, "bash", json!({ "command": "touch %{1+1}" })).await;
    desk.editor.until_screen("touch %{1+1}").await;
    desk.editor.command("vsplit | VantageAnswer decline no").await;
    desk.finish().await;
    until_no_notice(&desk).await;
    assert_eq!(desk.editor.eval("vim.wo.winbar").await, "mine");

    let own = "{ show = function(...) Shown = { ... } end, clear = function() Shown = nil end }";
    desk.editor
        .setup(&format!("{{ ui = {{ approval = {{ use_vim_ui = true, async = {{ notifier = {own} }} }} }} }}"))
        .await;
    propose_edit(&desk).await;
    desk.editor.until("Shown").await;
    assert_eq!(desk.editor.eval("Shown").await, json!(["Change it", "edit poem.txt", 1, "info"]));
    desk.editor.lua("T.choose('allow'); V.answer()").await;
    desk.finish().await;
    desk.editor.until("not Shown").await;
    desk.editor.assert_quiet().await;
}

#[tokio::test]
async fn prompting_at_once_waits_until_the_user_stops_typing() {
    let desk = Desk::poem(false).await;
    desk.editor.setup("{ ui = { approval = { async = false, show_preview = false } } }").await;
    desk.editor.keys("GA").await;
    propose_edit(&desk).await;
    desk.editor.until_screen(NOTICE).await;
    desk.editor.keys("y<Esc>").await;
    desk.editor.until_text("vantage_approval", "edit poem.txt").await;
    assert_lacks(desk.editor.screen().await, "+TWO");
    desk.editor.keys("y").await;
    desk.until_text(&POEM.replace("two", "TWO").replace("seven", "seveny")).await;
}

#[tokio::test]
async fn only_the_settings_that_were_shown_are_trusted() {
    let desk = Desk::poem(false).await;
    let allow = |pattern: &str| {
        let config = json!({ "permission": { "allow": { "bash": { "arguments": { "command": [pattern] } } } } });
        desk.sandbox.write(".vantage/config.json", config.to_string());
    };
    allow("^true$");
    desk.editor.command("VantageTrust").await;
    desk.editor.until_screen("^true$").await;
    allow("^touch");
    desk.editor.keys("y").await;
    desk.editor.until("#T.notices == 1").await;
    assert_lacks(desk.editor.eval("T.notices[1]").await.to_string(), "Trusted");

    desk.editor.command("VantageTrust").await;
    desk.editor.until_screen("^touch").await;
    desk.editor.keys("y").await;
    desk.editor.until_notified("Trusted").await;
    propose(&desk, "bash", json!({ "command": "touch a" })).await;
    desk.finish().await;

    desk.editor.command("VantageTrust!").await;
    desk.editor.until_notified("not trusted").await;
    propose(&desk, "bash", json!({ "command": "touch a" })).await;
    desk.editor.until_screen(NOTICE).await;
}

#[tokio::test]
async fn a_secret_in_an_open_buffer_stays_out_of_requests() {
    let desk = Desk::new(".env", "KEY=saved\n").await;
    desk.editor.command("call setline(1, 'KEY=hunter2')").await;
    desk.editor.command("Vantage! add a key").await;
    desk.editor.until_notified(".env").await;
    assert!(desk.sandbox.provider.requests().is_empty());
    desk.calls(&[("grep", json!({ "pattern": "KEY" }))]).await;
    assert_lacks(last_messages(&desk.sandbox), "hunter2");
}
