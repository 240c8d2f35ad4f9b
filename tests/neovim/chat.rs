//! The chat and the stored conversations.

use serde_json::json;

use super::editor::{ANSWER, CHAT, Editor, PROMPT};
use super::{last_message, last_messages};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, within};

#[tokio::test]
async fn a_chat_shows_its_tools_and_goes_on_from_the_input_or_the_command_line() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("main.lua", "return 'body'\n")).await;
    let calls = Turn::call("read", json!({ "path": "main.lua" })).and_call("read", json!({ "path": "gone.lua" }));
    sandbox.provider.script([calls, Turn::text("One."), Turn::text("Two."), Turn::text("Three.")]);

    editor.command("Vantage what | is \"this\" %?").await;
    editor.until_answered("One.").await;
    assert_has(editor.text(CHAT).await, "You\nwhat | is \"this\" %?\n\nVantage\n✓ read main.lua\n");
    assert_has(editor.screen().await, "▸✗ read gone.lua  failed");
    let first = sandbox.provider.requests()[0].body["messages"].to_string();
    assert_has(&first, "main.lua");
    assert_lacks(&first, "'body'");
    assert_eq!(editor.eval("vim.bo.filetype").await, "lua");

    editor.keys(":Vantage<CR>and then?<CR>").await;
    editor.until_answered("Two.").await;
    assert_eq!(editor.text(PROMPT).await, "");
    editor.keys("<Esc>q").await;
    assert_eq!(editor.eval("#vim.api.nvim_list_wins()").await, 1);

    editor.command("Vantage more").await;
    editor.until_answered("Three.").await;
    assert_has(last_messages(&sandbox), "and then?");
    assert_has(editor.screen().await, "One.");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_range_waits_for_the_next_prompt_and_a_new_chat_forgets_the_old() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.edit(&sandbox.write("main.lua", "local a\nlocal b\n")).await;
    sandbox.provider.script([Turn::text("Old answer."), Turn::text("New answer.")]);
    editor.keys("Vj:Vantage<CR>").await;
    editor.until_screen("Prompt · main.lua:1-2").await;
    editor.keys("look<CR>").await;
    editor.until_answered("Old answer.").await;
    assert_has(last_message(&sandbox), "local b");
    assert_has(editor.text(CHAT).await, "You · main.lua");

    editor.keys("<Esc>gNafresh<CR>").await;
    editor.until_answered("New answer.").await;
    assert_lacks(editor.text(CHAT).await + &last_messages(&sandbox), "Old answer.");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_read_tool_sees_a_hidden_buffers_unsaved_text_until_it_is_dropped() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let read = || Turn::call("read", json!({ "path": "notes.txt" }));
    sandbox.provider.script([Turn::text("Ready."), read(), Turn::text("One."), read(), Turn::text("Two.")]);
    sandbox.write("notes.txt", "on disk\n");
    editor.command("Vantage hello").await;
    editor.until_answered("Ready.").await;

    editor.lua("B = vim.fn.bufadd('notes.txt'); vim.fn.bufload(B); vim.fn.setbufline(B, 1, 'in the editor')").await;
    editor.command("Vantage read it").await;
    editor.until_answered("One.").await;
    assert_has(last_message(&sandbox), "in the editor");

    editor.lua("vim.api.nvim_buf_delete(B, { force = true })").await;
    editor.command("Vantage again").await;
    editor.until_answered("Two.").await;
    assert_has(last_message(&sandbox), "on disk");
}

#[tokio::test]
async fn prompts_sent_at_once_queue_in_one_conversation() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Second answer.")]);
    editor.lua("vim.cmd('Vantage first'); vim.cmd('Vantage second')").await;
    editor.until_text(CHAT, "Queued\nsecond").await;
    feed.send("First answer.");
    editor.until_text(CHAT, "First answer.\n\nQueued\nsecond").await;
    feed.finish();
    editor.until_answered("Second answer.").await;
    assert_eq!(
        editor.text(CHAT).await,
        "You\nfirst\n\nVantage\nFirst answer.\n\nYou\nsecond\n\nVantage\nSecond answer.\n"
    );
}

#[tokio::test]
async fn a_retry_is_shown_and_cancelling_it_keeps_the_queued_prompt() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::error(429, "slow down").retry_after(50)]);
    editor.keys(":Vantage<CR>hello<CR>waiting<CR><Esc>").await;
    editor.until_text(CHAT, "Retrying in 50 s").await;
    editor.until_text(CHAT, "\n\nQueued\nwaiting\n").await;
    assert!(editor.text(CHAT).await.ends_with("waiting\n"));
    assert_has(editor.screen().await, "cancel <C-c>");
    editor.press_ctrl_c().await;
    editor.until_answered("ancelled").await;
    assert_lacks(editor.text(CHAT).await, "Retrying");
    assert_has(editor.text(CHAT).await, "Not sent\nwaiting");
}

#[tokio::test]
async fn text_that_a_retry_takes_back_is_not_shown_twice() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("The whole answer.")]);
    editor.command("Vantage hello").await;
    feed.send("The who\n\n```lua\n");
    editor.until_text(CHAT, "The who").await;
    feed.cut();
    editor.until_answered("The whole answer.").await;
    assert_eq!(editor.text(CHAT).await, "You\nhello\n\nVantage\nThe whole answer.\n");
}

#[tokio::test]
async fn a_refused_prompt_returns_to_the_input_and_a_failed_one_stays_in_the_transcript() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    sandbox.provider.script([Turn::error(401, "bad key")]);
    editor.setup("{ model = 'nowhere/test' }").await;
    editor.command("Vantage my long prompt").await;
    editor.until_text(CHAT, "nowhere").await;
    assert_eq!(editor.text(PROMPT).await, "my long prompt");

    editor.setup("{}").await;
    editor.keys(":Vantage<CR><CR>").await;
    editor.until_answered("bad key").await;
    assert_has(editor.text(CHAT).await, "You\nmy long prompt");
    assert_lacks(editor.text(CHAT).await, "nowhere");
    assert_eq!(editor.text(PROMPT).await, "");
}

#[tokio::test]
async fn two_editors_watch_and_drive_one_conversation() {
    let sandbox = Sandbox::new().await;
    let (one, two) = (Editor::start(&sandbox).await, Editor::start(&sandbox).await);
    let ((first, feed), (second, second_feed)) = (Turn::live(), Turn::live());
    sandbox.provider.script([first, second]);
    one.command("Vantage shared topic").await;
    feed.send("Early, ");
    one.until_screen("Early,").await;

    two.lua("T.choose('shared topic'); vim.cmd.VantageSessions()").await;
    two.until_screen("Early,").await;
    feed.send("late.");
    for editor in [&one, &two] {
        editor.until_screen("Early, late.").await;
    }
    feed.finish();

    two.command("Vantage from the second").await;
    second_feed.send("Both see this");
    one.until_screen("Both see this").await;
    one.command("VantageCancel").await;
    within("the request to end", second_feed.closed()).await;
    for editor in [&one, &two] {
        editor.until_answered("ancelled").await;
    }
    assert_eq!(one.text(CHAT).await, two.text(CHAT).await);
}

#[tokio::test]
async fn quitting_does_not_stop_a_run() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    editor.command("Vantage take your time").await;
    feed.send("Before, ");
    editor.until_screen("Before,").await;
    editor.quit().await;
    feed.send("and after.");
    feed.finish();

    let editor = Editor::start(&sandbox).await;
    editor.lua("T.choose('take your time'); vim.cmd.VantageSessions()").await;
    editor.until_answered("and after.").await;
    assert_eq!(editor.text(CHAT).await, "You\ntake your time\n\nVantage\nBefore, and after.\n");
}

#[tokio::test]
async fn sessions_offers_explanations_and_other_workspaces() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    editor.command("VantageSessions").await;
    editor.until_notified("No conversations yet.").await;

    sandbox.provider.script([Turn::text("Far answer."), Turn::text("Near answer.")]);
    let (api, elsewhere) = (sandbox.daemon().await, sandbox.home.join("elsewhere"));
    std::fs::create_dir(&elsewhere).unwrap();
    api.ask(&api.session_with(json!({ "workspace": elsewhere })).await, "far").await;
    editor.edit(&sandbox.write("a.txt", "text\n")).await;
    editor.command("VantageQuestion near").await;
    editor.until_text(ANSWER, "Near answer.").await;

    editor.lua("vim.cmd.close(); T.choose('near'); vim.cmd.VantageSessions()").await;
    editor.until_text(CHAT, "Near answer.").await;
    assert_eq!(
        editor.eval("T.offered").await,
        json!([
            "near (a.txt:1) [explain and question] · just now",
            "Other workspaces…",
            "Search…",
            "Rename…",
            "Delete…"
        ])
    );
    editor.lua("T.choose('far · just now · ~/elsewhere'); vim.cmd('VantageSessions!')").await;
    editor.until_text(CHAT, "Far answer.").await;
    assert_lacks(editor.text(CHAT).await, "Near answer.");
}

#[tokio::test]
async fn older_entries_load_on_scroll_and_leave_the_view_in_place() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    for number in 0..25 {
        sandbox.provider.script([Turn::text(&format!("Answer {number}."))]);
        api.ask(&session, &format!("Prompt {number}.")).await;
    }
    let editor = Editor::start(&sandbox).await;
    editor.lua("T.choose('Prompt 0.'); vim.cmd.VantageSessions()").await;
    editor.until_screen("Answer 24.").await;
    assert_lacks(editor.text(CHAT).await, "Answer 4.");

    editor.keys("<C-w>lgg").await;
    editor.until_text(CHAT, "Answer 0.").await;
    assert_eq!(editor.eval("vim.fn.getline(vim.fn.line('w0') + 1)").await, "Prompt 5.");
    let turns: Vec<_> = (0..25).map(|number| format!("You\nPrompt {number}.\n\nVantage\nAnswer {number}.\n")).collect();
    assert_eq!(editor.text(CHAT).await, turns.join("\n"));
}
