//! `vantage acp`: conversations, permissions and options.

use std::process::Stdio;

use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::{POEM, Zed, edit, host, on_disk, sent, with_poem};
use crate::neovim::editor::CHAT;
use crate::support::provider::Turn;
use crate::support::{BINARY, Sandbox, assert_has, assert_lacks, within};

#[tokio::test]
async fn a_conversation_goes_on_in_neovim_and_back() {
    let sandbox = with_poem().await;
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let reading = Turn::call("read", json!({ "path": "poem.txt" })).reasoning("Look first.");
    sandbox.provider.script([
        reading,
        Turn::deltas(["Four ", "lines."]),
        Turn::text(" No rhyme."),
        Turn::text(" Yes."),
    ]);
    zed.ask("How long?").await;
    assert_eq!([zed.text("agent_thought_chunk"), zed.text("agent_message_chunk")], ["Look first.", "Four lines."]);
    assert_eq!(zed.updates("tool_call")[0]["locations"][0]["path"], json!(sandbox.project.join("poem.txt")));

    let editor = host(&sandbox, "{}").await;
    editor.lua("T.choose('How long?')").await;
    editor.command("VantageSessions").await;
    editor.until_text(CHAT, "Four lines.").await;
    editor.command("Vantage Does it rhyme?").await;
    zed.until_update("agent_message_chunk", "No rhyme.").await;
    assert_eq!(zed.text("user_message_chunk"), "Does it rhyme?");
    zed.ask("Sure?").await;
    assert_has(sent(&sandbox), "No rhyme.");
    editor.until_text(CHAT, "Yes.").await;

    let mut later = Zed::start(&sandbox, json!({})).await;
    let listed = later.rpc.result("session/list", json!({ "cwd": sandbox.project })).await["sessions"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["sessionId"]), (1, &json!(zed.session)));
    later.load(&sandbox, &zed.session).await;
    assert_eq!(later.text("user_message_chunk"), "How long?Does it rhyme?Sure?");
    assert_eq!(later.text("agent_message_chunk"), "Four lines. No rhyme. Yes.");
    assert_eq!(later.updates("tool_call_update")[0]["status"], "completed");
    assert_eq!(later.rpc.hang_up().await.code, Some(0));
}

#[tokio::test]
async fn an_edit_is_asked_about_with_its_diff() {
    let sandbox = with_poem().await;
    sandbox.write("poem.txt", format!("-- a/x\n{POEM}"));
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let creating = json!({ "path": "new.txt", "content": "@@ x\n" });
    sandbox.provider.script([Turn::call("edit", edit("-- a/x", "++ b/x")).and_call("write", creating)]);
    let prompt = zed.send("Change it").await;

    let request = zed.permission().await;
    let (call, path) = (&request["params"]["toolCall"], sandbox.project.join("poem.txt"));
    assert_eq!(call["toolCallId"], zed.updates("tool_call")[0]["toolCallId"]);
    let [old, new] = ["-- a/x\none\ntwo\nthree\n", "++ b/x\none\ntwo\nthree\n"];
    assert_eq!(call["content"][0], json!({ "type": "diff", "path": path, "oldText": old, "newText": new }));
    zed.choose(&request, "allow").await;

    let request = zed.permission().await;
    let diff = &request["params"]["toolCall"]["content"][0];
    assert_eq!([&diff["oldText"], &diff["newText"]], [&json!(null), &json!("@@ x\n")]);
    zed.choose(&request, "deny").await;
    assert_eq!(zed.stop_reason(prompt).await, "cancelled");
    assert_eq!(on_disk(&sandbox), format!("++ b/x\n{POEM}"));
    assert!(!sandbox.project.join("new.txt").exists());
    assert_eq!(zed.updates("tool_call_update").last().unwrap()["status"], "failed");
}

#[tokio::test]
async fn one_answer_allows_edits_for_the_conversation_and_the_editor_sees_the_new_mode() {
    let sandbox = with_poem().await;
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let edits = Turn::call("edit", edit("one", "ONE")).and_call("edit", edit("two", "TWO"));
    sandbox.provider.script([edits, Turn::text("Done.")]);
    let prompt = zed.send("Change it").await;
    let request = zed.permission().await;
    let names: Vec<_> = request["params"]["options"].as_array().unwrap().iter().map(|option| &option["name"]).collect();
    assert_eq!(names, ["Allow", "Always allow `edit` on poem.txt", "Allow edits for this conversation", "Deny"]);
    zed.choose(&request, "conversation").await;
    assert_eq!(zed.stop_reason(prompt).await, "end_turn");
    assert_eq!(on_disk(&sandbox), POEM.replace("one", "ONE").replace("two", "TWO"));
    assert_eq!(zed.updates("current_mode_update")[0]["currentModeId"], "edits");
}

#[tokio::test]
async fn the_first_answer_wins_and_the_other_request_is_withdrawn() {
    let sandbox = with_poem().await;
    let mut zed = Zed::start(&sandbox, json!({})).await;
    sandbox.provider.script([Turn::call("bash", json!({ "command": "echo $EDITORS_OWN" })), Turn::text("Done.")]);
    let prompt = zed.send("Run it").await;
    let request = zed.permission().await;

    let mut late = Zed::connect(&sandbox, json!({})).await;
    late.load(&sandbox, &zed.session).await;
    let same = late.permission().await;
    late.choose(&same, "allow").await;
    let withdrawal = zed.rpc.until(|message| message["method"] == "$/cancel_request").await;
    assert_eq!(withdrawal["params"]["requestId"], request["id"]);
    zed.choose(&request, "deny").await;
    assert_eq!(zed.stop_reason(prompt).await, "end_turn");
    zed.until_update("tool_call_update", "from the editor").await;
}

#[tokio::test]
async fn a_question_offers_its_choices_and_todos_are_a_plan() {
    let sandbox = Sandbox::new().await;
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let todos = json!({ "items": [{ "text": "Ask", "status": "active" }, { "text": "Paint" }] });
    let question = json!({ "question": "Which colour?", "choices": ["Red", "Teal"] });
    sandbox.provider.script([Turn::call("todos", todos).and_call("ask_user", question), Turn::text("Good.")]);
    let prompt = zed.send("Paint it").await;
    let request = zed.permission().await;
    assert_eq!(
        zed.updates("plan")[0]["entries"][0],
        json!({ "content": "Ask", "priority": "medium", "status": "in_progress" })
    );
    let teal = &request["params"]["options"][1];
    assert_eq!(teal["name"], "Teal");
    zed.choose(&request, teal["optionId"].as_str().unwrap()).await;
    assert_eq!(zed.stop_reason(prompt).await, "end_turn");
    assert_has(zed.updates("tool_call_update").last().unwrap()["content"].to_string(), "Teal");
}

#[tokio::test]
async fn a_cancel_reaches_the_provider_and_a_waiting_call() {
    let sandbox = with_poem().await;
    let (mut zed, (live, feed)) = (Zed::start(&sandbox, json!({})).await, Turn::live());
    let session = json!({ "sessionId": zed.session });
    sandbox.provider.script([live, Turn::call("edit", edit("two", "2"))]);
    let prompt = zed.send("Talk").await;
    feed.send("Well");
    zed.until_update("agent_message_chunk", "Well").await;
    zed.rpc.notify("session/cancel", session.clone()).await;
    assert_eq!(zed.stop_reason(prompt).await, "cancelled");
    feed.closed().await;

    let prompt = zed.send("Edit").await;
    let request = zed.permission().await;
    zed.rpc.notify("session/cancel", session.clone()).await;
    zed.rpc.reply(&request, json!({ "outcome": { "outcome": "cancelled" } })).await;
    assert_eq!(zed.stop_reason(prompt).await, "cancelled");
    assert_eq!([on_disk(&sandbox), zed.text("agent_message_chunk")], [POEM, "Well"]);

    sandbox.provider.script([Turn::live().0]);
    let prompt = zed.send("At once").await;
    zed.rpc.result("session/close", session).await;
    assert_eq!(zed.stop_reason(prompt).await, "cancelled");
    assert_has(zed.rpc.error("session/prompt", zed.params("More".into())).await, "not open");
}

#[tokio::test]
async fn a_retry_shows_no_text_twice_unless_it_says_so() {
    let sandbox = Sandbox::new().await;
    let mut zed = Zed::start(&sandbox, json!({ "session": { "notices": {} } })).await;
    let restart = "A bé\n\n> The answer was cut off, and starts again.\n\nA cat.";
    for (again, shown) in [(["A ", "béat."], "A béat."), (["A ", "cat."], restart)] {
        let (live, feed) = Turn::live();
        sandbox.provider.script([live, Turn::deltas(again)]);
        zed.rpc.seen.clear();
        let prompt = zed.send("Talk").await;
        feed.send("A bé");
        zed.until_update("agent_message_chunk", "A bé").await;
        feed.cut();
        assert_eq!(zed.stop_reason(prompt).await, "end_turn");
        assert_eq!(zed.text("agent_message_chunk"), shown);
        zed.until_update("notice", "Trying again").await;
    }
}

#[tokio::test]
async fn failures_are_errors_and_the_conversation_survives_them() {
    let sandbox = Sandbox::new().await;
    let (mut zed, (live, feed)) = (Zed::start(&sandbox, json!({})).await, Turn::live());
    sandbox.provider.script([Turn::error(400, "No such luck"), Turn::text("Long").length(), live, Turn::text("Back.")]);
    assert_has(zed.rpc.error("session/prompt", zed.params("One".into())).await, "No such luck");
    let prompt = zed.send("Two").await;
    assert_eq!(zed.stop_reason(prompt).await, "max_tokens");

    let prompt = zed.send("Three").await;
    feed.send("Half");
    sandbox.until_stored("Half").await;
    sandbox.kill_daemon().await;
    assert_has(zed.rpc.response(prompt).await["error"]["message"].to_string(), "The daemon stopped");
    zed.ask("Four").await;
    assert_eq!(zed.text("agent_message_chunk").matches("Half").count(), 1);
    assert_eq!(zed.text("user_message_chunk"), "");

    zed.rpc.write("junk").await;
    let load = json!({ "sessionId": "../x", "cwd": "/", "mcpServers": [] });
    assert_has(zed.rpc.error("session/load", load).await, "no session `../x`");
    assert_has(zed.rpc.error("session/new", json!({ "cwd": "here", "mcpServers": [] })).await, "relative");
    assert_has(zed.rpc.error("session/prompt", zed.params(" ".into())).await, "empty");
    zed.rpc.result("session/delete", json!({ "sessionId": zed.session })).await;
    assert_eq!(zed.rpc.result("session/list", json!({})).await["sessions"], json!([]));
}

#[tokio::test]
async fn modes_and_models_are_the_sessions() {
    let sandbox = with_poem().await;
    sandbox.provider.reply("/v1/models", 200, json!({ "data": [{ "id": "test" }, { "id": "other" }] }));
    let mut zed = Zed::connect(&sandbox, json!({})).await;
    let opened = zed.open(&sandbox, json!([])).await;
    assert_eq!([&opened["modes"]["currentModeId"], &opened["configOptions"][1]["currentValue"]], ["ask", "local/test"]);
    zed.rpc.until(|message| message.to_string().contains("local/other")).await;

    let set = |session: &str, id, value| json!({ "sessionId": session, "configId": id, "value": value });
    assert_has(zed.rpc.error("session/set_config_option", set(&zed.session, "model", "no/such")).await, "no");
    assert_has(zed.rpc.error("session/set_config_option", set(&zed.session, "mode", "wild")).await, "ask, edits");
    zed.rpc.result("session/set_config_option", set(&zed.session, "model", "local/other")).await;
    zed.set_mode("plan").await;
    sandbox.provider.script([Turn::text("A plan."), Turn::call("edit", edit("two", "2")), Turn::text("Done.")]);
    zed.ask("Plan it").await;
    assert_has(sent(&sandbox), r#""model":"other""#);
    assert_has(sent(&sandbox), "Plan mode is on");
    zed.set_mode("edits").await;
    zed.ask("Do it").await;
    assert_eq!(on_disk(&sandbox), POEM.replace("two", "2"));
    assert_eq!(zed.updates("tool_call")[0]["content"][0]["newText"], "2");

    let change = sandbox.daemon().await.request(reqwest::Method::PATCH, &format!("/v1/sessions/{}", zed.session));
    change.json(&json!({ "approval": "auto" })).send().await.unwrap();
    zed.until_update("current_mode_update", "auto").await;
}

#[tokio::test]
async fn slash_commands_are_listed_and_the_editors_servers_are_used() {
    let sandbox = with_poem().await;
    sandbox.write(".agents/skills/rhyme/SKILL.md", "---\nname: rhyme\ndescription: Makes it rhyme\n---\nRhyme.\n");
    let mut zed = Zed::connect(&sandbox, json!({})).await;
    sandbox.configure_more(&format!("[mcp.wrapped]\nurl = '{}/mcp'", sandbox.provider.url()));
    let wrapped = json!({ "name": "wrapped", "command": "sh", "args": ["-c", "exec \"${0}\" mcp", BINARY], "env": [] });
    let itself = json!({ "name": "itself", "command": BINARY, "args": ["mcp"], "env": [] });
    zed.open(&sandbox, json!([wrapped, itself])).await;
    zed.until_update("available_commands_update", "Makes it rhyme").await;
    sandbox.provider.script([Turn::text("Done.")]);
    zed.ask("What can you do?").await;
    assert_has(sent(&sandbox), "mcp__wrapped__show_walkthrough");
    assert_lacks(sent(&sandbox), "mcp__itself");

    sandbox.provider.script([Turn::text("Long. ".repeat(500).trim()), Turn::text("In short."), Turn::text("Yes.")]);
    for prompt in ["/rhyme the poem", "/compact", "Still there?"] {
        zed.ask(prompt).await;
    }
    assert_has(sent(&sandbox), "In short.");
}

#[tokio::test]
async fn a_call_of_an_outside_agent_is_shown_once() {
    let sandbox = with_poem().await;
    sandbox.configure_more(&format!("[acp.inner]\ncommand = '{BINARY}'\nargs = ['acp']"));
    let mut zed = Zed::start(&sandbox, json!({})).await;
    let choice = json!({ "sessionId": zed.session, "configId": "model", "value": "acp/inner" });
    zed.rpc.result("session/set_config_option", choice).await;
    sandbox.provider.script([Turn::call("read", json!({ "path": "poem.txt" })), Turn::text("Four lines.")]);
    zed.ask("How long?").await;
    assert_eq!((zed.updates("tool_call").len(), &*zed.text("agent_message_chunk")), (1, "Four lines."));
    assert_eq!(zed.updates("tool_call_update").last().unwrap()["status"], "completed");
}

#[tokio::test]
async fn an_editor_that_stops_reading_is_not_an_error() {
    let sandbox = Sandbox::new().await;
    let mut process = sandbox.command(BINARY).arg("acp").stdin(Stdio::piped()).spawn().unwrap();
    drop(process.stdout.take());
    let mut input = process.stdin.take().unwrap();
    let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": { "protocolVersion": 1 } });
    input.write_all(format!("{request}\n").as_bytes()).await.unwrap();
    drop(input);
    let output = within("the process to end", process.wait_with_output()).await.unwrap();
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(0), ""));
}
