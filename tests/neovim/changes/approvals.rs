//! Approvals and trust.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{OpenedFile, POEM, edit, until_hunks};
use crate::neovim::last_messages;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

const NOTICE: &str = ":VantageAnswer";

async fn propose(opened: &OpenedFile, name: &str, arguments: serde_json::Value) {
    opened.sandbox.provider.script([Turn::call(name, arguments), Turn::text("Done.")]);
    opened.start("ask").await;
}

async fn propose_edit(opened: &OpenedFile) {
    propose(opened, "edit", edit("poem.txt", "two", "TWO")).await;
}

async fn until_no_notice(opened: &OpenedFile) {
    opened.editor.until(&format!("not T.screen():find('{NOTICE}')")).await;
}

#[tokio::test]
async fn an_approval_takes_no_focus_and_no_key_and_previews_the_real_diff() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.keys("3GA ").await;
    let place = "{ vim.api.nvim_get_current_win(), vim.fn.mode(), vim.fn.winsaveview() }";
    let before = opened.editor.eval(place).await;
    propose_edit(&opened).await;
    opened.editor.until_screen("? edit poem.txt [Change it]  :VantageAnswer").await;
    assert_eq!(opened.editor.eval(place).await, before);
    opened.editor.keys("yAnrq<Esc>:VantageAnswer preview<CR>").await;
    let screen = opened.editor.screen().await;
    for part in ["Approve · Change it", "│ -two", "│ +TWO", "│  three", "allow y", "reason r"] {
        assert_has(&screen, part);
    }
    opened.editor.keys("y").await;
    opened.finish().await;
    assert_eq!(opened.text().await, POEM.replace("two", "TWO").replace("three", "three yAnrq"));
    until_hunks(&opened.editor, &[2]).await;
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn one_key_allows_edits_for_the_conversation() {
    let opened = OpenedFile::poem(false).await;
    opened.sandbox.provider.script([Turn::call("edit", edit("poem.txt", "one", "ONE"))]);
    propose_edit(&opened).await;
    opened.editor.until_screen("? edit poem.txt").await;
    opened.editor.command("VantageAnswer").await;
    let screen = opened.editor.screen().await;
    assert_has(&screen, "c: allow edits for this conversation");
    assert_has(&screen, "A: always allow `edit` on poem.txt in this project");
    opened.editor.keys("c").await;
    opened.finish().await;
    assert_eq!(opened.text().await, POEM.replace("one", "ONE").replace("two", "TWO"));
}

#[tokio::test]
async fn a_denial_carries_its_reason_to_the_model() {
    let opened = OpenedFile::poem(false).await;
    for (keys, reason) in
        [(":VantageAnswer<CR>rtoo loud<CR>", "too loud"), (":VantageAnswer! decline a | b<CR>", "a | b")]
    {
        propose_edit(&opened).await;
        opened.editor.until_screen("? edit poem.txt").await;
        opened.editor.keys(keys).await;
        assert_has(&opened.finish().await[0], reason);
        opened.editor.until("#vim.api.nvim_list_wins() == 1").await;
    }
    assert_eq!(opened.text().await, POEM);
}

#[tokio::test]
async fn a_question_is_answered_by_number_or_in_words() {
    let opened = OpenedFile::poem(false).await;
    for (keys, told) in [("2", "Sonnet"), ("rHaiku<CR>", "Haiku")] {
        propose(&opened, "ask_user", json!({ "question": "Which form?", "choices": ["Ode", "Sonnet"] })).await;
        opened.editor.until_screen("Which form?").await;
        opened.editor.command("VantageAnswer accept").await;
        assert_has(opened.editor.screen().await, "2. Sonnet");
        opened.editor.keys(keys).await;
        assert_has(&opened.finish().await[0], told);
        opened.editor.until("#vim.api.nvim_list_wins() == 1").await;
    }
}

#[tokio::test]
async fn always_shows_the_rule_that_it_saves() {
    let opened = OpenedFile::poem(false).await;
    let command = json!({ "command": "touch a && touch b" });
    propose(&opened, "bash", command.clone()).await;
    opened.editor.until_screen(NOTICE).await;
    opened.editor.command("VantageAnswer prompt").await;
    let shown = opened.editor.text("vantage_approval").await;
    opened.editor.keys("A").await;
    opened.finish().await;

    opened.editor.command("VantageTrust").await;
    opened.editor.until_text("vantage_trust", "touch").await;
    let saved = opened.editor.text("vantage_trust").await;
    for rule in saved.lines().filter(|line| line.contains("touch")) {
        assert_has(&shown, rule.trim());
    }
    propose(&opened, "bash", command).await;
    opened.finish().await;
    propose(&opened, "bash", json!({ "command": "rm a" })).await;
    opened.editor.until_screen(NOTICE).await;
}

#[tokio::test]
async fn an_answer_from_another_client_clears_the_notice_and_the_dialog() {
    let opened = OpenedFile::poem(false).await;
    let outside = opened.sandbox.home.join("private.txt");
    std::fs::write(&outside, "text\n").unwrap();
    symlink(&outside, opened.sandbox.project.join("link")).unwrap();
    propose(&opened, "read", json!({ "path": "link" })).await;
    opened.editor.until_screen(NOTICE).await;
    opened.editor.command("VantageAnswer").await;
    assert_has(opened.editor.text("vantage_approval").await, "home/private.txt");

    let api = opened.sandbox.daemon().await;
    let id = api.get("/v1/approvals").await.json["items"][0]["id"].as_str().unwrap().to_owned();
    api.post(&format!("/v1/approvals/{id}"), json!({ "decision": "allow" })).await;
    opened.editor.until("#vim.api.nvim_list_wins() == 1").await;
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn several_approvals_are_picked_from_and_go_with_their_daemon() {
    let opened = OpenedFile::poem(false).await;
    for (word, notice) in [("first", "touch first"), ("second", "+1 more")] {
        opened.sandbox.provider.script([Turn::call("bash", json!({ "command": format!("touch {word}") }))]);
        opened.start("ask").await;
        opened.editor.until_screen(notice).await;
    }
    opened.sandbox.provider.script([Turn::text("Done.")]);
    opened.editor.lua("T.choose('second'); V.approve()").await;
    opened.finish().await;
    assert!(opened.sandbox.project.join("second").exists() && !opened.sandbox.project.join("first").exists());
    opened.sandbox.kill_daemon().await;
    until_no_notice(&opened).await;
}

#[tokio::test]
async fn the_notice_can_be_a_winbar_or_the_users_own() {
    let opened = OpenedFile::poem(false).await;
    opened
        .editor
        .setup("{ ui = { approval = { async = { notifier = require('vantage.approvals').winbar_notifier() } } } }")
        .await;
    opened.editor.command("setlocal winbar=mine").await;
    propose(&opened, "bash", json!({ "command": "touch %{1+1}" })).await;
    opened.editor.until_screen("touch %{1+1}").await;
    opened.editor.command("vsplit | VantageAnswer decline no").await;
    opened.finish().await;
    until_no_notice(&opened).await;
    assert_eq!(opened.editor.eval("vim.wo.winbar").await, "mine");

    let own = "{ show = function(...) Shown = { ... } end, clear = function() Shown = nil end }";
    opened
        .editor
        .setup(&format!("{{ ui = {{ approval = {{ use_vim_ui = true, async = {{ notifier = {own} }} }} }} }}"))
        .await;
    propose_edit(&opened).await;
    opened.editor.until("Shown").await;
    assert_eq!(opened.editor.eval("Shown").await, json!(["Change it", "edit poem.txt", 1, "info"]));
    opened.editor.lua("T.choose('allow'); V.answer()").await;
    opened.finish().await;
    opened.editor.until("not Shown").await;
    opened.editor.assert_quiet().await;
}

#[tokio::test]
async fn prompting_at_once_waits_until_the_user_stops_typing() {
    let opened = OpenedFile::poem(false).await;
    opened.editor.setup("{ ui = { approval = { async = false, show_preview = false } } }").await;
    opened.editor.keys("GA").await;
    propose_edit(&opened).await;
    opened.editor.until_screen(NOTICE).await;
    opened.editor.keys("y<Esc>").await;
    opened.editor.until_text("vantage_approval", "edit poem.txt").await;
    assert_lacks(opened.editor.screen().await, "+TWO");
    opened.editor.keys("y").await;
    opened.until_text(&POEM.replace("two", "TWO").replace("seven", "seveny")).await;
}

#[tokio::test]
async fn only_the_settings_that_were_shown_are_trusted() {
    let opened = OpenedFile::poem(false).await;
    let allow = |pattern: &str| {
        let config = json!({ "permission": { "allow": { "bash": { "arguments": { "command": [pattern] } } } } });
        opened.sandbox.write(".vantage/config.json", config.to_string());
    };
    allow("^true$");
    opened.editor.command("VantageTrust").await;
    opened.editor.until_screen("^true$").await;
    allow("^touch");
    opened.editor.keys("y").await;
    opened.editor.until("#T.notices == 1").await;
    assert_lacks(opened.editor.eval("T.notices[1]").await.to_string(), "Trusted");

    opened.editor.command("VantageTrust").await;
    opened.editor.until_screen("^touch").await;
    opened.editor.keys("y").await;
    opened.editor.until_notified("Trusted").await;
    propose(&opened, "bash", json!({ "command": "touch a" })).await;
    opened.finish().await;

    opened.editor.command("VantageTrust!").await;
    opened.editor.until_notified("not trusted").await;
    propose(&opened, "bash", json!({ "command": "touch a" })).await;
    opened.editor.until_screen(NOTICE).await;
}

#[tokio::test]
async fn a_secret_in_an_open_buffer_stays_out_of_requests() {
    let opened = OpenedFile::new(".env", "KEY=saved\n").await;
    opened.editor.command("call setline(1, 'KEY=hunter2')").await;
    opened.editor.command("Vantage! add a key").await;
    opened.editor.until_notified(".env").await;
    assert!(opened.sandbox.provider.requests().is_empty());
    opened.calls(&[("grep", json!({ "pattern": "KEY" }))]).await;
    assert_lacks(last_messages(&opened.sandbox), "hunter2");
}
