//! An agent's turns as entries, and what it is told of a conversation.

use serde_json::json;

use super::puppet::{Stage, execute};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn text_calls_and_plans_are_stored_so_that_an_ordinary_model_can_go_on() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Look around").await;
    agent.update("agent_thought_chunk", json!({ "content": { "type": "text", "text": "Hm." } })).await;
    agent.say("Looking é漢🙂").await;
    run.until_text("Looking é漢🙂").await;
    agent
        .update("plan", json!({ "entries": [{ "content": "Read", "priority": "high", "status": "in_progress" }] }))
        .await;
    agent.update("some_later_kind", json!({})).await;
    let read =
        json!({ "toolCallId": "a b", "title": "Read", "kind": "read", "locations": [{ "path": stage.path("a.txt") }] });
    agent.update("tool_call", read).await;
    agent.update("tool_call", json!({ "toolCallId": "2", "title": "Ask the oracle!", "status": "in_progress" })).await;
    agent.update("tool_call", execute("3", "sleep 1")).await;
    agent.update("tool_call_update", json!({ "toolCallId": "2", "status": "failed", "rawOutput": "No oracle." })).await;
    let content = json!([{ "type": "content", "content": { "type": "text", "text": "alpha" } }]);
    agent.update("tool_call_update", json!({ "toolCallId": "a b", "status": "completed", "content": content })).await;
    agent.complete("a b").await;
    agent.update("usage_update", json!({ "used": 1, "size": 9, "cost": { "amount": 0.25, "currency": "USD" } })).await;
    agent.stop("end_turn").await;
    let outcome = run.finish().await;

    assert_eq!((&*outcome.status, &*outcome.text), ("completed", "Looking é漢🙂"));
    let results: Vec<_> = outcome.entries("tool").iter().map(|it| json!([it["title"], it["status"]])).collect();
    assert_eq!(
        json!(results),
        json!([["Ask the oracle!", "failed"], ["read a.txt", "ok"], ["$ sleep 1", "cancelled"]])
    );
    assert_eq!(outcome.entries("assistant").iter().map(|it| &it["cost"]).collect::<Vec<_>>(), [0.0, 0.0, 0.0, 0.25]);
    let todos = stage.api.get(&format!("/v1/sessions/{}/todos", stage.session)).await.json;
    assert_eq!(todos["items"], json!([{ "text": "Read", "status": "active" }]));
    assert!(stage.sandbox.provider.requests().is_empty(), "no side task goes to a provider");

    // The scripted provider refuses a call that has no result.
    stage.sandbox.provider.script([Turn::text("I see.")]);
    let body = json!({ "prompt": "And you?", "settings": { "model": "local/test" }, "env": { "GIVEN_KEY": "k" } });
    let outcome = stage.api.run(&stage.session, body).await.finish().await;
    assert_eq!(outcome.text, "I see.", "{}", outcome.error);
    assert_has(stage.sandbox.provider.requests()[0].body.to_string(), "No oracle.");

    let run = stage.run("Back to you").await;
    let told = agent.prompted().await;
    assert!(told.contains("And you?") && told.contains("I see.") && told.ends_with("Back to you"), "{told}");
    assert!(!told.contains("Look around") && !told.contains("<instructions>"), "{told}");
    agent.finish("Yes.", run).await;

    let run = stage.run("More").await;
    assert_eq!(agent.prompted().await, "More");
    agent.finish("No.", run).await;
}

#[tokio::test]
async fn after_an_undo_or_a_fork_a_new_session_is_told_the_conversation_as_it_stands() {
    let stage = Stage::new().await;
    let (run, mut agent) = stage.begin("First").await;
    agent.finish("One.", run).await;
    let run = stage.run("Second").await;
    agent.prompted().await;
    agent.finish("Two.", run).await;
    stage.post("undo").await;

    let (run, mut next) = (stage.run("Third").await, stage.agent().await);
    agent.until_ended().await;
    let told = next.prompted().await;
    assert!(told.contains("First") && told.contains("One.") && told.contains("<instructions>"), "{told}");
    assert_lacks(&told, "Two.");
    next.finish("Three.", run).await;

    let fork = stage.post("fork").await;
    let run = stage.api.run(fork["id"].as_str().unwrap(), json!({ "prompt": "Fourth" })).await;
    let mut twin = stage.agent().await;
    assert_has(twin.prompted().await, "Three.");
    twin.finish("Four.", run).await;
}

#[tokio::test]
async fn its_session_is_loaded_again_after_a_crash_and_the_replay_is_not_shown() {
    let stage = Stage::new().await;
    let (run, mut agent) = stage.begin("First").await;
    agent.finish("One.", run).await;
    stage.sandbox.kill_daemon().await;
    agent.until_ended().await;
    let stage = Stage { api: stage.sandbox.daemon().await, ..stage };

    let run = stage.run("Second").await;
    let mut agent = stage.initialized(json!({ "agentCapabilities": { "loadSession": true } })).await;
    agent.say("One.").await;
    assert_eq!(agent.serve("session/load", json!({})).await["sessionId"], "s");
    assert_eq!(agent.prompted().await, "Second");
    assert_eq!(agent.finish("Two.", run).await.text, "Two.");
}

#[tokio::test]
async fn an_agent_that_has_lost_its_session_is_told_everything() {
    let stage = Stage::new().await;
    let (run, mut agent) = stage.begin("First").await;
    agent.finish("One.", run).await;
    stage.sandbox.vantage(&["stop"]).await;
    agent.until_ended().await;
    let stage = Stage { api: stage.sandbox.daemon().await, ..stage };

    let run = stage.run("Second").await;
    let mut agent =
        stage.initialized(json!({ "agentCapabilities": { "sessionCapabilities": { "resume": {} } } })).await;
    let request = agent.expect("session/resume").await;
    agent.send(json!({ "id": request["id"], "error": { "code": -32002, "message": "Gone" } })).await;
    agent.serve("session/new", json!({ "sessionId": "s" })).await;
    assert_has(agent.prompted().await, "One.");
    agent.finish("Two.", run).await;
}

#[tokio::test]
async fn its_slash_commands_are_known_before_the_first_prompt_and_go_to_it_bare() {
    let stage = Stage::new().await;
    let listing = async {
        let mut agent = stage.agent().await;
        let commands = ["ponder", "tidy"].map(|name| json!({ "name": name, "description": "Think it over" }));
        let commands = json!({ "availableCommands": commands });
        agent.update("available_commands_update", commands).await;
        agent.until_ended().await;
    };
    let (run, ()) = tokio::join!(stage.run("/ponder this"), listing);
    let mut agent = stage.agent().await;
    assert_eq!(agent.prompted().await, "/ponder this");
    agent.finish("Done.", run).await;

    let words = stage.api.post("/v1/prompt-words", json!({ "workspace": stage.sandbox.project })).await.json;
    assert_has(words.to_string(), "Think it over");
    stage.sandbox.write(".vantage/actions/tidy.md", "Sort the imports.");
    let run = stage.run("/tidy").await;
    let told = agent.prompted().await;
    assert!(told.starts_with("<instructions>") && told.contains("Sort the imports."), "{told}");
    agent.finish("Done.", run).await;
}
