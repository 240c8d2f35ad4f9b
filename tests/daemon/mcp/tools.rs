use std::collections::HashSet;

use serde_json::json;

use super::*;
use crate::daemon::changes::chat::{allow, deny};
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn every_page_of_tools_is_offered_under_names_that_are_legal_and_distinct() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    talk(&chat, "Hi").await;
    let (tools, first) = (offered(&sandbox), last_body(&sandbox));
    let names: HashSet<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!((names.len(), tools.len()), (20, 20));
    assert!(names.iter().all(|name| name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
    assert_eq!(tools[0]["parameters"], json!({ "type": "object", "properties": { "text": { "type": "string" } } }));
    assert_has(first["messages"][0].to_string(), "Echo gently.");

    for own_name in ["a.b", "a_b", &"n".repeat(80), &("n".repeat(79) + "m")] {
        let tool = tools.iter().find(|tool| tool["description"] == format!("The tool {own_name}")).unwrap();
        assert_eq!(chat.call(tool["name"].as_str().unwrap(), json!({})).await, format!("called {own_name}"));
    }
    let last = last_body(&sandbox);
    assert_eq!((&last["tools"], &last["messages"][0]), (&first["tools"], &first["messages"][0]));
}

#[tokio::test]
async fn results_of_every_kind_reach_the_model() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    for (tool, arguments, expected) in [
        ("echo", json!({ "text": "é漢🙂\n" }), "echo: é漢🙂\n"),
        ("refuse", json!({}), "Error: no such note"),
        ("structured", json!({}), r#"{"count":3}"#),
        ("mcp_resource", json!({}), "note://plan  The plan\nnote://sketch  A sketch\n"),
        ("mcp_resource", json!({ "uri": "note://plan", "offset": 5 }), "on Friday."),
        ("mcp_resource", json!({ "uri": "note://lost" }), "Error: The MCP server notes says: no such resource"),
        ("mcp_prompt", json!({ "name": "summary", "arguments": { "topic": "bees" } }), "Sum up bees in a plain tone."),
    ] {
        assert_eq!(chat.call(&format!("mcp__notes__{tool}"), arguments).await, expected);
        assert_eq!(last_body(&sandbox)["messages"].as_array().unwrap().last().unwrap()["content"], expected);
    }
    let long = chat.call("mcp__notes__long", json!({})).await;
    assert!(long.len() < 51_000 && long.ends_with("of 300000 bytes. Ask for less at a time.]"), "{}", long.len());
}

#[tokio::test]
async fn pictures_reach_every_format_and_are_left_out_for_a_model_that_cannot_see() {
    let sandbox = with_notes("").await;
    let (api, url) = (sandbox.daemon().await, sandbox.provider.url());
    let run = async |format: &str, base: &str, model: &str, turns: Vec<Turn>| {
        let calls =
            Turn::call("mcp__notes__picture", json!({})).and_call("mcp__notes__echo", json!({ "text": "next" }));
        sandbox.provider.script([calls].into_iter().chain(turns));
        let provider = json!({ "api": format, "base_url": format!("{url}{base}") });
        let settings = json!({ "model": format!("p/{model}"), "providers": { "p": provider } });
        let body = json!({ "prompt": "Look", "approval": "auto", "settings": settings });
        let outcome = api.run(&api.session().await, body).await.finish().await;
        assert_eq!((&*outcome.status, &*outcome.text), ("completed", "Seen."), "{format}: {:?}", outcome.error);
        last_body(&sandbox).to_string()
    };
    for (format, base) in [
        ("openai-chat", "/v1"),
        ("openai-responses", "/v1"),
        ("anthropic", "/v1"),
        ("gemini", "/v1beta"),
        ("ollama", ""),
    ] {
        let body = run(format, base, "x", vec![Turn::text("Seen.")]).await;
        assert_has(&body, PICTURE);
        assert_has(&body, "Sound, which is left out");
        assert_lacks(&body, "image/jpeg");
    }
    let refusing = vec![Turn::error(400, "image input is not supported"), Turn::text("Seen.")];
    for (model, turns) in [("gpt-3.5-turbo", vec![Turn::text("Seen.")]), ("unknown", refusing)] {
        let body = run("openai-chat", "/v1", model, turns).await;
        assert_lacks(&body, PICTURE);
        assert_has(&body, "you cannot read it");
    }
}

#[tokio::test]
async fn a_call_asks_even_if_its_server_calls_it_read_only() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "edits").await;
    let (approval, _) = chat.asked("mcp__notes__echo", json!({ "text": "unsent" }), deny()).await;
    assert_eq!(approval["title"], r#"notes: echo {"text":"unsent"}"#);
    assert_lacks(lines(&sandbox, "received").concat(), "unsent");

    assert_eq!(
        chat.asked("mcp__notes__echo", json!({ "text": "1" }), json!({ "decision": "always" })).await.1,
        "echo: 1"
    );
    assert_eq!(chat.call("mcp__notes__echo", json!({ "text": "2" })).await, "echo: 2");
    chat.asked("mcp__notes__pid", json!({}), allow()).await;
}

#[tokio::test]
async fn rules_name_a_tool_or_a_whole_server_and_hold_up_nothing_else() {
    let rules = "[permission.allow.mcp__notes]\narguments = {}\n[permission.deny.mcp__notes__echo.arguments]\ntext = ['^rm']\n\
                 [permission.deny.mcp__notes__ecko]\narguments = {}\n[permission.ask.mcp__gone__tool]\narguments = {}";
    let sandbox = with_notes(rules).await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.provider.script([Turn::text("write")]);
    let other = chat.api.run(&chat.id, json!({ "prompt": "Why?", "command": "cmd" })).await.finish().await;
    assert_eq!(other.text, "write");
    assert!(offered(&sandbox).is_empty() && lines(&sandbox, "starts").is_empty());
    assert_eq!(sandbox.vantage(&["check"]).await.code, Some(0));

    assert_has(notices(&talk(&chat, "Hi").await), "The rule on mcp__notes__ecko in");
    assert_eq!(chat.call("mcp__notes__echo", json!({ "text": "ls" })).await, "echo: ls");
    assert_has(chat.call("mcp__notes__echo", json!({ "text": "rm" })).await, "permission.deny.mcp__notes__echo");
}

#[tokio::test]
async fn the_settings_can_narrow_a_server_to_some_of_its_tools() {
    let sandbox = with_notes("tools = ['echo']").await;
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(chat.call("mcp__notes__pid", json!({})).await, "There is no tool");
    assert_eq!(offered(&sandbox).iter().map(|tool| &tool["name"]).collect::<Vec<_>>(), ["mcp__notes__echo"]);
}

#[tokio::test]
async fn progress_is_shown_and_a_cancel_reaches_the_server() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    let mut events = chat.begin(&[("mcp__notes__wait", json!({}))]).await;
    assert_eq!(events.until("tool.output").await["text"], "25% indexing");
    chat.post("cancel", json!({})).await;
    let outcome = events.finish().await;
    assert_eq!((&*outcome.status, &outcome.entries("tool")[0]["status"]), ("cancelled", &json!("cancelled")));

    let received = |method: &str| {
        let mut messages =
            lines(&sandbox, "received").into_iter().flat_map(|line| serde_json::from_str::<Value>(&line));
        messages.find(|message| message["method"] == method)
    };
    until("the server to be told", async || received("notifications/cancelled").is_some()).await;
    assert_eq!(
        received("notifications/cancelled").unwrap()["params"]["requestId"],
        received("tools/call").unwrap()["id"]
    );
    assert_eq!(chat.call("mcp__notes__pid", json!({})).await, lines(&sandbox, "starts").concat());
}

#[tokio::test]
async fn a_changed_list_serves_the_next_prompt_with_either_handshake() {
    for mode in ["usual", "modern"] {
        let sandbox = with_notes("").await;
        sandbox.write("mode", mode);
        let chat = Chat::new(&sandbox, "auto").await;
        assert_eq!(chat.call("mcp__notes__grow", json!({})).await, "grown", "{mode}");
        until("the new list", async || server(&chat).await["detail"].as_str().unwrap().contains("19 tools")).await;
        assert_eq!(&chat.call("mcp__notes__grown", json!({})).await, lines(&sandbox, "starts").last().unwrap());
    }
}

#[tokio::test]
async fn what_a_local_server_changes_is_a_hunk_that_undo_reverts() {
    let sandbox = with_notes("").await;
    sandbox.write("pids.txt", "first\n");
    let chat = Chat::new(&sandbox, "auto").await;
    assert_has(chat.call("mcp__notes__pid", json!({})).await, "[Changed: pids.txt]");
    assert_eq!(chat.changed_files().await, ["pids.txt"]);
    chat.undo().await;
    assert_eq!(lines(&sandbox, "pids.txt"), ["first"]);
}
