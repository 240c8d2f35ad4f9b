//! What must not be stored of an agent's turn, and where an agent must not go.

use reqwest::Method;
use serde_json::{Value, json};

use super::puppet::{Stage, allow, edit, execute};
use crate::support::{assert_has, assert_lacks};

fn done(mut call: Value, output: &str) -> Value {
    (call["status"], call["rawOutput"]) = ("completed".into(), output.into());
    call
}

fn search() -> Value {
    done(json!({ "toolCallId": "1", "title": "KEY", "kind": "search" }), ".env:1:KEY=hunter2")
}

fn read(path: &str) -> Value {
    done(json!({ "toolCallId": "2", "title": "Read", "kind": "read", "locations": [{ "path": path }] }), "hunter2")
}

async fn assert_closed_to_models(stage: &Stage, session: &str) {
    let body = json!({ "prompt": "And you?", "settings": { "model": "local/test" }, "env": { "GIVEN_KEY": "k" } });
    assert_has(stage.api.post(&format!("/v1/sessions/{session}/runs"), body).await.problem("forbidden"), "diary.txt");
}

#[tokio::test]
async fn what_it_reads_by_itself_is_not_stored_and_an_excluded_file_closes_the_conversation() {
    let stage = Stage::with("[[privacy]]\nexclude = ['diary.txt']").await;
    let (run, mut agent) = stage.begin("Go").await;
    let mut secret = done(edit("3", &stage.path(".env"), Some("hunter2"), "hunter3"), "");
    secret["rawInput"] = json!({ "oldString": "hunter2" });
    for call in [search(), read(&stage.path("diary.txt")), secret, done(execute("4", "ls"), "a.txt")] {
        agent.update("tool_call", call).await;
    }
    assert_eq!(agent.finish("Done.", run).await.entries("tool")[3]["text"], "a.txt");
    assert_lacks(stage.sandbox.written(), "hunter2");
    assert_closed_to_models(&stage, &stage.session).await;
}

#[tokio::test]
async fn a_loaded_session_is_screened_too() {
    let stage = Stage::with("[[privacy]]\nexclude = ['diary.txt']").await;
    let replaying = async {
        let mut agent = stage.initialized(json!({ "agentCapabilities": { "loadSession": true } })).await;
        let request = agent.expect("session/load").await;
        agent.update("user_message_chunk", json!({ "content": { "type": "text", "text": "Look" } })).await;
        agent.update("tool_call", search()).await;
        agent.update("tool_call", read(&stage.path("diary.txt"))).await;
        agent.send(json!({ "id": request["id"], "result": {} })).await;
        agent.until_ended().await;
    };
    let id = tokio::join!(stage.sandbox.vantage(&["agents", "load", "puppet", "s"]), replaying).0.stdout;
    assert_lacks(stage.sandbox.written(), "hunter2");
    assert_closed_to_models(&stage, id.trim()).await;
}

#[tokio::test]
async fn a_servers_key_is_in_no_approval_and_its_other_variables_are_left_alone() {
    let stage =
        Stage::with("[mcp.notes]\ncommand = 'false'\nenv = { NOTES_TOKEN = 'tok-0123456789', STAGE = 'production' }")
            .await;
    let (mut run, mut agent) = stage.begin("Go").await;
    let line = "echo production tok-0123456789";
    for is_terminal in [true, false] {
        let asked = match is_terminal {
            true => agent.request("terminal/create", json!({ "command": line })).await,
            false => agent.ask(execute("1", line)).await,
        };
        let approval = stage.answer(&mut run, allow()).await;
        assert_eq!((&approval["title"], &approval["rule"]), (&json!("$ echo production [redacted]"), &Value::Null));
        agent.answer_to(asked).await;
    }
    agent.update("tool_call_update", done(json!({ "toolCallId": "1" }), line)).await;
    assert_eq!(agent.finish("Done.", run).await.entries("tool")[0]["text"], "echo production [redacted]");
    assert_lacks(stage.sandbox.written(), "0123456789");
}

#[tokio::test]
async fn it_is_not_started_in_a_workspace_that_is_closed_to_agents() {
    let stage = Stage::with("[[privacy]]\nproviders = ['local']").await;
    for route in ["options", "sessions", "sessions/s/load"] {
        let setup = json!({ "permission": { "allow": { "an_editors_tool": { "arguments": {} } } } });
        let body = json!({ "workspace": stage.sandbox.project, "setup": setup });
        assert_has(stage.api.post(&format!("/v1/agents/puppet/{route}"), body).await.problem("forbidden"), "confines");
    }
}

#[tokio::test]
async fn deleting_a_conversation_ends_its_agent() {
    let stage = Stage::new().await;
    let (run, mut agent) = stage.begin("Go").await;
    agent.finish("Done.", run).await;
    let deleted = stage.api.request(Method::DELETE, &format!("/v1/sessions/{}", stage.session)).send().await.unwrap();
    assert!(deleted.status().is_success());
    agent.until_ended().await;
}
