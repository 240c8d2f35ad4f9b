//! Choosing an agent, its options, its login and its sessions.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use super::puppet::Stage;
use crate::support::{BINARY, Output, Sandbox, assert_has};

pub fn models(current: &str) -> Value {
    let options = ["big", "lab/small"].map(|value| json!({ "value": value, "name": value }));
    json!([{ "id": "brain", "name": "Model", "category": "model", "type": "select", "currentValue": current, "options": options }])
}

pub fn offering() -> Value {
    let modes = json!({ "currentModeId": "code", "availableModes": [{ "id": "code", "name": "Code" }, { "id": "plan", "name": "Plan" }] });
    json!({ "sessionId": "s", "configOptions": models("big"), "modes": modes })
}

#[tokio::test]
async fn a_first_run_with_no_model_offers_the_installed_agents() {
    let sandbox = Sandbox::new().await;
    sandbox.configure("");
    sandbox.daemon().await;
    symlink(BINARY, sandbox.home.join("opencode")).unwrap();
    let vantage =
        async |arguments: &[&str]| Output::of(sandbox.command(BINARY).env("PATH", &sandbox.home).args(arguments)).await;
    let refusal = vantage(&["ask", "Hi"]).await.stderr;
    assert!(refusal.contains("vantage models --use acp/opencode") && !refusal.contains("acp/claude"), "{refusal}");
    let listed = vantage(&["agents"]).await.stdout;
    assert!(listed.contains("run as `opencode`") && listed.contains("`gemini` is not installed"), "{listed}");
    assert_has(vantage(&["models", "--use", "acp/opencode"]).await.stderr, "Using acp/opencode");
}

#[tokio::test]
async fn its_model_and_mode_are_set_and_the_mode_outlasts_its_process() {
    let stage = Stage::new().await;
    let with = |model| json!({ "prompt": "Hi", "settings": { "model": model } });
    let (run, mut agent) =
        (stage.api.run(&stage.session, with("acp/puppet/lab/small")).await, stage.initialized(json!({})).await);
    agent.serve("session/new", offering()).await;
    let set = agent.serve("session/set_config_option", json!({ "configOptions": models("lab/small") })).await;
    assert_eq!((&set["configId"], &set["value"]), (&json!("brain"), &json!("lab/small")));
    agent.prompted().await;
    agent.finish("Hello.", run).await;
    assert_has(stage.sandbox.vantage(&["models", "acp"]).await.stdout, "acp/puppet/lab/small");
    let refused = stage.api.run(&stage.session, with("acp/puppet/huge")).await.finish().await;
    assert_eq!(refused.error["detail"], "acp/puppet has no model `huge`. It has: big, lab/small.");

    let arguments = ["agents", "options", "puppet", "mode", "plan", "--session", &stage.session];
    let (output, set) = tokio::join!(stage.sandbox.vantage(&arguments), agent.serve("session/set_mode", json!({})));
    assert!(output.stdout.contains("* plan") && set["modeId"] == "plan", "{output:?}");

    stage.sandbox.vantage(&["stop"]).await;
    let stage = Stage { api: stage.sandbox.daemon().await, ..stage };
    let (run, mut agent) = (stage.run("Again").await, stage.initialized(json!({})).await);
    agent.serve("session/new", offering()).await;
    assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], "plan");
    agent.prompted().await;
    agent.finish("Hello.", run).await;
}

#[tokio::test]
async fn a_login_is_asked_for_made_and_repeated_for_each_process() {
    let stage = Stage::new().await;
    let hello = json!({ "authMethods": [{ "id": "web", "name": "Browser" }, { "type": "terminal", "id": "tty", "name": "Terminal", "args": ["--login"] }] });
    let demanding = async || {
        let mut agent = stage.initialized(hello.clone()).await;
        let request = agent.expect("session/new").await;
        agent
            .send(json!({ "id": request["id"], "error": { "code": -32000, "message": "Authentication required" } }))
            .await;
        agent
    };
    let (run, _agent) = (stage.run("Hi").await, demanding().await);
    let error = run.finish().await.error;
    assert_eq!(error["code"], "missing_key");
    assert_has(error["detail"].as_str().unwrap(), "vantage agents login puppet");

    let (output, _agent) =
        tokio::join!(stage.sandbox.vantage(&["agents", "login", "puppet"]), stage.initialized(hello.clone()));
    assert!(output.code != Some(0) && output.stdout.contains("web  Browser"), "{output:?}");
    let terminal = stage.api.post("/v1/agents/puppet/login?method=tty", json!({ "workspace": stage.sandbox.project }));
    let (reply, _agent) = tokio::join!(terminal, stage.initialized(hello.clone()));
    assert_eq!((&reply.json["command"][0], &reply.json["command"][3]), (&json!("bash"), &json!("--login")));
    let accepting = async {
        let mut agent = stage.initialized(hello.clone()).await;
        assert_eq!(agent.serve("authenticate", json!({})).await["methodId"], "web");
        agent.until_ended().await;
    };
    assert_eq!(
        tokio::join!(stage.sandbox.vantage(&["agents", "login", "acp/puppet", "web"]), accepting).0.code,
        Some(0)
    );

    let (run, mut agent) = (stage.run("Hi").await, demanding().await);
    agent.serve("authenticate", json!({})).await;
    agent.serve("session/new", json!({ "sessionId": "s" })).await;
    agent.prompted().await;
    agent.finish("Hello.", run).await;
}

#[tokio::test]
async fn one_of_its_own_sessions_is_listed_loaded_and_continued() {
    let stage = Stage::new().await;
    let hello = json!({ "agentCapabilities": { "loadSession": true, "sessionCapabilities": { "list": {} } } });
    let listing = async {
        let mut agent = stage.initialized(hello.clone()).await;
        let elsewhere = json!({ "sessions": [{ "sessionId": "other", "cwd": "/" }], "nextCursor": "2" });
        agent.serve("session/list", elsewhere).await;
        let here = json!({ "sessions": [{ "sessionId": "s", "cwd": stage.sandbox.project, "title": "Old work" }] });
        assert_eq!(agent.serve("session/list", here).await["cursor"], "2");
        agent.until_ended().await;
    };
    assert_eq!(
        tokio::join!(stage.sandbox.vantage(&["agents", "sessions", "puppet"]), listing).0.stdout,
        "s  Old work\n"
    );

    let replaying = async {
        let mut agent = stage.initialized(hello.clone()).await;
        let request = agent.expect("session/load").await;
        agent.update("user_message_chunk", json!({ "content": { "type": "text", "text": "Fix it" } })).await;
        agent.update("tool_call", json!({ "toolCallId": "1", "title": "Look" })).await;
        agent.complete("1").await;
        agent.say("Fixed.").await;
        agent.send(json!({ "id": request["id"], "result": {} })).await;
        agent.until_ended().await;
    };
    let id = tokio::join!(stage.sandbox.vantage(&["agents", "load", "puppet", "s"]), replaying).0.stdout;
    let kinds: Vec<_> = stage.api.entries(id.trim()).await.iter().map(|entry| entry["kind"].clone()).collect();
    assert_eq!(kinds, ["user", "assistant", "tool", "assistant"]);
    assert_eq!(stage.api.get(&format!("/v1/sessions/{}", id.trim())).await.json["title"], "Fix it");

    let (run, mut agent) =
        (stage.api.run(id.trim(), json!({ "prompt": "Why?" })).await, stage.initialized(hello).await);
    agent.serve("session/load", json!({})).await;
    assert!(!agent.prompted().await.contains("Fixed."));
    agent.finish("Because.", run).await;
}
