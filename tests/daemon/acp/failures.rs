//! Agents that are missing, hang, die or write junk.

use serde_json::json;

use super::puppet::{Stage, execute};
use crate::support::{Events, assert_has, assert_lacks};

async fn failure(run: Events) -> String {
    let outcome = run.finish().await;
    assert_eq!((&*outcome.status, &outcome.error["code"]), ("failed", &json!("peer_failed")), "{}", outcome.error);
    outcome.error["detail"].as_str().unwrap().into()
}

#[tokio::test]
async fn one_that_is_missing_or_misconfigured_is_named_with_the_remedy() {
    let stage = Stage::with("[acp.bare]\nargs = []").await;
    let with = |model| json!({ "prompt": "Hi", "settings": { "model": model }, "env": { "PATH": "/nowhere" } });
    let detail = failure(stage.api.run(&stage.session, with("acp/gemini")).await).await;
    assert!(detail.contains("acp/gemini") && detail.contains("npm install -g @google/gemini-cli"), "{detail}");
    let route = format!("/v1/sessions/{}/runs", stage.session);
    assert_has(stage.api.post(&route, with("acp/nobody")).await.problem("unknown_model"), "opencode, puppet");
    assert_has(stage.api.post(&route, with("acp/bare")).await.problem("invalid_settings"), "needs a `command`");
}

#[tokio::test]
async fn one_that_dies_mid_turn_fails_that_run_alone_and_its_key_is_kept_nowhere() {
    let stage = Stage::with("pass_env = ['GIVEN_KEY']").await;
    let (other_run, mut other) = stage.begin("Elsewhere").await;
    let session = stage.api.session().await;
    let env = json!({ "PATH": std::env::var("PATH").unwrap(), "GIVEN_KEY": "sk-given-0123", "OPENAI_API_KEY": "sk-other-0123" });
    let (mut run, mut agent) =
        (stage.api.run(&session, json!({ "prompt": "Hi", "env": env })).await, stage.agent().await);
    agent.prompted().await;
    agent.say("Half").await;
    agent.ask(execute("1", "make")).await;
    run.until("approval.requested").await;
    drop(agent);

    let detail = failure(run).await;
    assert!(
        detail.starts_with("acp/puppet exited with code 7") && detail.ends_with("key: [redacted], other:"),
        "{detail}"
    );
    assert_lacks(stage.sandbox.written(), "sk-given-0123");
    assert_eq!(stage.api.get("/v1/approvals").await.json["items"], json!([]));
    other.finish("Unharmed.", other_run).await;

    let (run, mut agent) = (stage.api.run(&session, json!({ "prompt": "Again" })).await, stage.agent().await);
    assert_has(agent.prompted().await, "Half");
    agent.finish("Whole.", run).await;
}

#[tokio::test]
async fn junk_on_stdout_ends_the_run_and_blank_lines_a_bom_and_crlf_do_not() {
    let stage = Stage::new().await;
    for junk in ["Update \u{1b}[1mavailable!", "{\"level\":\"info\"}", "[]"] {
        let (mut run, mut agent) = stage.begin("Hi").await;
        let update = json!({ "sessionUpdate": "agent_message_chunk", "content": { "type": "text", "text": "Hello" } });
        let message =
            json!({ "jsonrpc": "2.0", "method": "session/update", "params": { "sessionId": "s", "update": update } });
        agent.write(&format!("\r\n\u{feff}{message}\r")).await;
        run.until_text("Hello").await;
        agent.write(junk).await;
        let detail = failure(run).await;
        assert_has(
            &detail,
            &format!("acp/puppet wrote something that is not ACP to its stdout: {}", junk.replace("\u{1b}[1m", "")),
        );
        assert_has(&detail, "stderr:\nkey:");
        agent.until_ended().await;
    }
}

#[tokio::test]
async fn one_that_never_starts_is_stopped() {
    let stage = Stage::with("start_timeout = 1").await;
    let (run, agent) = (stage.run("Hi").await, stage.process().await);
    assert_has(failure(run).await, "acp/puppet gave no answer to `initialize` for 1 s (`acp.puppet.start_timeout`)");
    agent.until_ended().await;
}

#[tokio::test]
async fn one_that_falls_silent_is_stopped() {
    let stage = Stage::with("idle_timeout = 0.2").await;
    let (run, agent) = stage.begin("Hi").await;
    assert_has(failure(run).await, "acp/puppet was silent for 0.2 s");
    agent.until_ended().await;
}

#[tokio::test]
async fn a_cancel_ends_one_that_is_starting_or_that_ignores_it() {
    let stage = Stage::new().await;
    let starting = (stage.run("Hi").await, stage.process().await);
    stage.post("cancel").await;
    assert_eq!(starting.0.finish().await.status, "cancelled");
    starting.1.until_ended().await;

    let (run, agent) = stage.begin("Hi").await;
    stage.post("cancel").await;
    assert_eq!(run.finish().await.status, "cancelled");
    agent.until_ended().await;
}
