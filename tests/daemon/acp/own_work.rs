//! An agent that goes on working after its turn, as Claude Code does when its background command ends.

use serde_json::json;

use super::puppet::{Puppet, Stage, allow, execute};

async fn after_a_turn(stage: &Stage) -> (Puppet, crate::support::Events) {
    let (run, mut agent) = stage.begin("Build it in the background").await;
    let outcome = agent.finish("Started.", run).await;
    let events = stage.api.watch(&stage.session, outcome.events.last().unwrap()["cursor"].as_str().unwrap()).await;
    (agent, events)
}

#[tokio::test]
async fn its_further_work_is_a_new_run_that_passes_the_gate() {
    let stage = Stage::new().await;
    let (mut agent, mut events) = after_a_turn(&stage).await;
    agent.update("tool_call", execute("1", "make install")).await;
    let request = agent.ask(execute("1", "make install")).await;
    assert_eq!(stage.answer(&mut events, allow()).await["title"], "$ make install");
    assert_eq!(agent.verdict(request).await, "allow_once");
    agent.say("The build has ended.").await;
    agent.complete("1").await;
    agent.update("usage_update", json!({ "used": 1, "size": 9, "cost": { "amount": 0.5, "currency": "USD" } })).await;
    let outcome = events.finish().await;
    assert_eq!((&*outcome.status, &*outcome.text), ("completed", "The build has ended."));
    assert_eq!(outcome.entries("user")[0]["content"][0]["text"], "(acp/puppet goes on by itself.)");

    let run = stage.run("Thanks").await;
    assert_eq!(agent.prompted().await, "Thanks");
    agent.finish("Welcome.", run).await;
}

#[tokio::test]
async fn an_agent_whose_run_was_undone_is_stopped_when_it_goes_on() {
    let stage = Stage::new().await;
    let (mut agent, _) = after_a_turn(&stage).await;
    stage.post("undo").await;
    agent.say("The build has ended.").await;
    agent.until_ended().await;
    assert!(stage.api.entries(&stage.session).await.is_empty());
}
