use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

/// Calls a tool as a client with these variables would.
async fn call_with(chat: &Chat<'_>, variables: Value, tool: &str, arguments: Value) -> String {
    let mut env = json!({ "PATH": std::env::var("PATH").unwrap(), "HOME": chat.sandbox.home });
    env.as_object_mut().unwrap().extend(variables.as_object().unwrap().clone());
    chat.sandbox.provider.script([Turn::call(&format!("mcp__notes__{tool}"), arguments), Turn::text("Done.")]);
    let outcome = chat.api.run(&chat.id, json!({ "prompt": "Go", "env": env })).await.finish().await;
    outcome.entries("tool")[0]["text"].as_str().unwrap().into()
}

#[tokio::test]
async fn clients_share_a_server_unless_their_variables_differ_in_substance() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(server(&chat).await["state"], "idle");
    let pid = async |variables| call_with(&chat, variables, "pid", json!({})).await;
    let first = pid(json!({ "STAGE": "a", "TMUX_PANE": "%1", "SHLVL": "1", "NVIM": "/one" })).await;
    assert_eq!(pid(json!({ "STAGE": "a", "TMUX_PANE": "%2", "SHLVL": "2", "NVIM": "/two" })).await, first);
    assert_eq!(call_with(&chat, json!({ "STAGE": "b" }), "env", json!({ "name": "STAGE" })).await, "STAGE=b");
    assert_eq!(pid(json!({ "STAGE": "a" })).await, first);
    assert_eq!(lines(&sandbox, "starts").len(), 2);

    for stage in ["c", "d", "e", "f"] {
        pid(json!({ "STAGE": stage })).await;
    }
    until_gone(&first).await;
}

#[tokio::test]
async fn a_server_gives_way_to_its_changed_settings() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    let first = chat.call("mcp__notes__pid", json!({})).await;
    declare(&sandbox, "env = { STAGE = 'next' }");
    assert_eq!(chat.call("mcp__notes__env", json!({ "name": "STAGE" })).await, "STAGE=next");
    until_gone(&first).await;
}

#[tokio::test]
async fn remembered_tools_are_offered_without_waiting_for_the_server() {
    let sandbox = with_notes("start_timeout = 600").await;
    talk(&Chat::new(&sandbox, "auto").await, "Hi").await;
    let tools = offered(&sandbox);
    sandbox.vantage(&["stop"]).await;

    sandbox.write("mode", "hang");
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(notices(&talk(&chat, "Hi").await), "");
    assert_eq!((offered(&sandbox), tools.len()), (tools, 20));
    assert_eq!(server(&chat).await["state"], "starting");
}

#[tokio::test]
async fn no_process_outlives_the_daemon_however_that_ends() {
    for is_killed in [false, true] {
        let sandbox = with_notes("").await;
        Chat::new(&sandbox, "auto").await.call("mcp__notes__spawn", json!({})).await;
        until("the child to start", async || !lines(&sandbox, "child").is_empty()).await;
        match is_killed {
            true => sandbox.kill_daemon().await,
            false => assert_eq!(sandbox.vantage(&["stop"]).await.code, Some(0)),
        }
        until_gone(&lines(&sandbox, "starts")[0]).await;
        until_gone(&lines(&sandbox, "child")[0]).await;
    }
}

#[tokio::test]
async fn a_flood_on_stderr_blocks_nothing_and_its_end_is_shown() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(chat.call("mcp__notes__shout", json!({})).await, "shouted");
    until("its last line", async || server(&chat).await["stderr"][19] == "the last word").await;
    assert_eq!(server(&chat).await["detail"], "running, 18 tools, 1 prompt, resources");
}

#[tokio::test]
async fn a_server_gets_only_the_keys_that_are_named_for_it_and_they_are_kept_nowhere() {
    let sandbox = with_notes("env = { NOTES_TOKEN = '${MINE}', HINT = 'plain-as-day' }").await;
    let chat = Chat::new(&sandbox, "auto").await;
    let keys = json!({ "MINE": "tok-0123456789", "OPENAI_API_KEY": "sk-9876543210" });
    let value = async |name: &str| call_with(&chat, keys.clone(), "env", json!({ "name": name })).await;
    assert_eq!(value("OPENAI_API_KEY").await, "OPENAI_API_KEY=nil");
    assert_eq!(value("NOTES_TOKEN").await, "NOTES_TOKEN=[redacted]");
    assert_eq!(value("HINT").await, "HINT=plain-as-day");
    let last_words = call_with(&chat, keys, "die", json!({})).await;
    assert_has(last_words, "the value is [redacted]\nthe value is [redacted]\nout of cheese");
    assert_lacks(sandbox.written() + &last_body(&sandbox).to_string(), "tok-0123456789");
}

#[tokio::test]
async fn the_command_lists_shows_and_restarts_servers() {
    let sandbox = with_notes("[mcp.off]\ncommand = 'x'\nenabled = false").await;
    assert_eq!(sandbox.vantage(&["servers"]).await.stdout, "notes  starts on first use\noff    disabled\n");
    let shown = sandbox.vantage(&["servers", "show", "notes"]).await.stdout;
    for item in ["mcp__notes__echo ", "/notes:summary topic [tone]  Sum a topic up", "@notes:note://plan "] {
        assert_has(&shown, item);
    }
    assert_has(sandbox.vantage(&["servers", "restart", "notes"]).await.stdout, "notes  running, 18 tools");
    let starts = lines(&sandbox, "starts");
    assert_eq!(starts.len(), 2);
    until_gone(&starts[0]).await;
    assert_has(sandbox.vantage(&["servers", "show", "nots"]).await.stderr, "There are: notes, off.");
    assert_has(sandbox.vantage(&["servers", "login", "notes"]).await.stderr, "takes no login");
}
