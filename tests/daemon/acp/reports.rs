//! What Claude Code and Codex report in their own ways.

use serde_json::json;

use super::puppet::{Stage, allow, edit};
use crate::daemon::forks::write_lines;
use crate::support::assert_has;

#[tokio::test]
async fn a_system_error_fails_the_run_and_the_context_use_is_shown() {
    let stage = Stage::new().await;
    let (run, mut agent) = stage.begin("Go").await;
    agent.update("usage_update", json!({ "used": 50_000, "size": 200_000 })).await;
    agent
        .update("session_info_update", json!({ "_meta": { "codex": { "threadStatus": { "type": "systemError" } } } }))
        .await;
    agent.say("The model does not exist.\n\n").await;
    agent.stop("end_turn").await;
    let outcome = run.finish().await;
    assert_eq!((&*outcome.status, &outcome.error["code"]), ("failed", &json!("peer_failed")));
    assert_has(outcome.error["detail"].as_str().unwrap(), "The model does not exist.");
    let stats = stage.api.get(&format!("/v1/sessions/{}/stats", stage.session)).await.json;
    assert_has(stats["labels"]["context"].as_str().unwrap(), "25% of 200");

    let run = stage.run("Again").await;
    agent.prompted().await;
    agent.finish("Fine.", run).await;
}

#[tokio::test]
async fn an_edit_with_replace_all_shows_every_replacement() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "old one\nsame\nold two\n");
    let (mut run, mut agent) = stage.begin("Rename").await;
    let mut call = edit("1", &stage.path("a.txt"), Some("old"), "new");
    call["rawInput"] = json!({ "old_string": "old", "new_string": "new", "replace_all": true });
    agent.ask(call).await;
    let approval = stage.answer(&mut run, allow()).await;
    assert_has(approval["diff"].as_str().unwrap(), "-old one\n+new one\n same\n-old two\n+new two\n");
}

#[tokio::test]
async fn a_conversation_that_vantage_started_is_listed_by_the_users_prompt() {
    let stage = Stage::new().await;
    let body = json!({ "prompt": "Add tests", "context": [{ "type": "text", "text": "A log" }] });
    let run = stage.api.run(&stage.session, body).await;
    let mut agent = stage.agent().await;
    let blocks = agent.serve("session/prompt", json!({ "stopReason": "end_turn" })).await["prompt"].take();
    run.finish().await;
    let header = json!({ "type": "session_meta", "payload": { "cwd": stage.sandbox.project } });
    let prompt =
        json!({ "type": "response_item", "payload": { "type": "message", "role": "user", "content": blocks } });
    let path = stage.sandbox.home.join(".codex/sessions/2027/01/02/rollout-2027-01-02T10-00-00-s.jsonl");
    write_lines(path, &[header, prompt]);
    let forks = stage.api.post(&format!("/v1/adjacent?workspace={}", stage.sandbox.project.display()), json!({})).await;
    assert_eq!(forks.json["items"][0]["title"], "Add tests", "{forks:?}");

    let listing = async {
        let mut agent =
            stage.initialized(json!({ "agentCapabilities": { "sessionCapabilities": { "list": {} } } })).await;
        let title = blocks[0]["text"].as_str().unwrap()[..100].replace('\n', " ");
        agent
            .serve(
                "session/list",
                json!({ "sessions": [{ "sessionId": "s", "cwd": stage.sandbox.project, "title": title }] }),
            )
            .await;
        agent.until_ended().await;
    };
    assert_eq!(
        tokio::join!(stage.sandbox.vantage(&["agents", "sessions", "puppet"]), listing).0.stdout,
        "s  Add tests\n"
    );
}
