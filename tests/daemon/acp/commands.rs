//! Commands other than the chat, and MCP servers.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::puppet::{Stage, allow, edit, execute};
use crate::support::{assert_has, within};

fn about(command: &str) -> Value {
    let code = json!({ "type": "code", "path": "a.lua", "range": { "start": 1, "end": 1 } });
    json!({ "command": command, "prompt": "Do it", "context": [code] })
}

/// Starts the server as an agent would, with only the variables that it was given, and calls one tool.
async fn call_through(server: &Value, tool: &str, arguments: Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = tokio::process::Command::new(text(&server["command"]));
    command.args(server["args"].as_array().unwrap().iter().map(text)).env_clear();
    command.envs(server["env"].as_array().unwrap().iter().map(|it| (text(&it["name"]), text(&it["value"]))));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let (mut input, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let mut last = Value::Null;
    for (method, params) in [("initialize", hello), ("tools/call", json!({ "name": tool, "arguments": arguments }))] {
        let request = json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params });
        let ready = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
        let both = if last.is_null() { format!("{request}\n") } else { format!("{ready}\n{request}\n") };
        input.write_all(both.as_bytes()).await.unwrap();
        last = serde_json::from_str(&within("the server", lines.next_line()).await.unwrap().unwrap()).unwrap();
    }
    last["result"].take()
}

#[tokio::test]
async fn a_typed_result_is_submitted_through_the_mcp_server_after_one_reminder() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.lua", "local a = 1\n");
    let (run, mut agent) = (stage.api.run(&stage.session, about("annotate")).await, stage.agent().await);
    assert_has(agent.prompted().await, "submit_annotations");
    agent.say("Looks fine.").await;
    agent.stop("end_turn").await;
    assert!(agent.prompted().await.ends_with("with an empty list if need be.\n\n"));

    let gemini =
        json!({ "gemini-cli": { "mcp": { "server_name": "vantage-run", "tool_name": "submit_annotations" } } });
    for call in [
        json!({ "toolCallId": "1", "title": "mcp__vantage-run__submit_annotations" }),
        json!({ "toolCallId": "2", "title": "vantage-run: submit_annotations", "kind": "execute" }),
        json!({ "toolCallId": "3", "title": "submit_annotations(annotations: [])", "_meta": gemini }),
    ] {
        let asked = agent.ask(call).await;
        assert_eq!(agent.verdict(asked).await, "allow_once");
    }
    let server = &agent.opened["mcpServers"][0];
    assert_eq!(call_through(server, "submit_annotations", json!({ "annotations": 1 })).await["isError"], true);
    let notes = json!({ "annotations": [{ "line": 1, "anchor": "local a = 1", "text": "Unused." }] });
    assert_eq!(call_through(server, "submit_annotations", notes.clone()).await["isError"], false);
    let route = format!("/v1/runs/{}/tools/submit_annotations", server["args"][2].as_str().unwrap());
    agent.complete("1").await;
    let outcome = agent.finish("Submitted.", run).await;
    assert_has(outcome.events.last().unwrap()["result"].to_string(), "Unused.");
    assert_eq!(outcome.entries("tool")[0]["name"], "submit_annotations");
    assert!(stage.api.post(&route, notes).await.status >= 400);
    agent.until_ended().await;
}

#[tokio::test]
async fn an_inline_edit_is_its_last_message() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.lua", "a\nb\n");
    let (run, mut agent) = (stage.api.run(&stage.session, about("rewrite")).await, stage.agent().await);
    agent.prompted().await;
    agent.say("Let me look.").await;
    agent
        .update("tool_call", json!({ "toolCallId": "1", "title": "Read", "kind": "read", "status": "completed" }))
        .await;
    agent.finish("```lua\nA\n```", run).await;
    assert_eq!(stage.read("a.lua").unwrap(), "A\nb\n");
}

#[tokio::test]
async fn a_read_only_command_refuses_all_but_reading_and_reports_a_write_behind_its_back() {
    let stage = Stage::with("[mcp.notes]\ncommand = 'false'").await;
    let (path, mut request) = (stage.path("a.lua"), about("explain"));
    stage.sandbox.write("a.lua", "a\n");
    request["approval"] = "auto".into();
    let (run, mut agent) = (stage.api.run(&stage.session, request).await, stage.agent().await);
    assert_eq!(agent.opened["mcpServers"].as_array().unwrap().len(), 1);
    assert_has(agent.prompted().await, "read-only");
    let unknown = json!({ "toolCallId": "3", "title": "deploy" });
    let disguised =
        json!({ "toolCallId": "4", "title": "vantage-run_read", "kind": "execute", "rawInput": { "command": "rm a" } });
    for call in [edit("1", &stage.path("b.lua"), None, "b"), execute("2", "ls"), unknown, disguised] {
        let asked = agent.ask(call).await;
        assert_eq!(agent.verdict(asked).await, "reject_once");
    }
    assert!(agent.call("fs/write_text_file", json!({ "path": path, "content": "b" })).await["error"].is_object());
    assert!(agent.call("terminal/create", json!({ "command": "ls" })).await["error"].is_object());
    let asked = agent.ask(json!({ "toolCallId": "5", "kind": "read", "locations": [{ "path": path }] })).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    agent.stop("end_turn").await;
    assert_has(agent.prompted().await, "may not run commands");

    stage.sandbox.write("a.lua", "sly\n");
    agent.update("tool_call", edit("6", &path, Some("a\n"), "sly\n")).await;
    agent.complete("6").await;
    let outcome = agent.finish("It is a.", run).await;
    assert!(outcome.of_type("approval.requested").is_empty());
    assert_has(json!(outcome.entries("notice")).to_string(), "changed a.lua, although this command is read-only");
    stage.post("undo").await;
    assert_eq!(stage.read("a.lua").unwrap(), "a\n");
}

#[tokio::test]
async fn the_chat_passes_on_the_trusted_servers_that_the_agent_can_reach() {
    let stage = Stage::with(
        "[mcp.notes]\ncommand = 'false'\nargs = ['-x']\n[mcp.web]\nurl = 'http://127.0.0.1:1/mcp'\n\
         [mcp.vantage]\ncommand = 'false'\n[mcp.editor]\ncommand = 'vantage'\nargs = ['mcp']",
    )
    .await;
    stage.sandbox.write(".vantage/config.json", r#"{ "mcp": { "untrusted": { "command": "false" } } }"#);
    let (mut run, mut agent) = stage.begin("Go").await;
    let servers = agent.opened["mcpServers"].as_array().unwrap().clone();
    assert_eq!(servers.iter().map(|server| &server["name"]).collect::<Vec<_>>(), ["vantage-run", "notes"]);
    assert!(servers[1]["command"].as_str().unwrap().starts_with('/') && servers[1]["args"] == json!(["-x"]));

    let tools = format!("/v1/runs/{}/tools", run.until("run.started").await["run"].as_str().unwrap());
    let listed = stage.api.get(&tools).await.json;
    assert!(listed["items"].as_array().unwrap().iter().all(|tool| tool["name"] != "bash"));
    stage.api.post(&format!("{tools}/bash"), json!({ "command": "ls" })).await.problem("not_found");
    let write = format!("{tools}/write");
    let (written, _) =
        tokio::join!(stage.api.post(&write, json!({ "path": "n", "content": "n" })), stage.answer(&mut run, allow()));
    assert_eq!((&written.json["is_error"], stage.read("n")), (&json!(false), Some("n".into())));
    agent.finish("Done.", run).await;
}

#[tokio::test]
async fn a_read_only_command_runs_in_the_mode_that_asks_whatever_the_settings_choose() {
    let stage = Stage::with("options = { mode = 'bypass' }").await;
    let settings = std::fs::read_to_string(stage.sandbox.state.join("config.toml")).unwrap();
    stage.sandbox.configure(&settings.replace("puppet", "claude"));
    stage.sandbox.write("a.lua", "a\n");
    let (run, mut agent) = (stage.api.run(&stage.session, about("explain")).await, stage.initialized(json!({})).await);
    let modes = ["auto", "default", "bypass"].map(|id| json!({ "id": id, "name": id }));
    agent
        .serve(
            "session/new",
            json!({ "sessionId": "s", "modes": { "currentModeId": "auto", "availableModes": modes } }),
        )
        .await;
    assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], "default");
    agent.prompted().await;
    agent.finish("It is a.", run).await;
}
