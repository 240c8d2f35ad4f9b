use serde_json::{Value, json};

use super::{pid_in, sleeper, until_gone};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all, assert_lacks, until};

const SERVER: &str = "../home/pid";

async fn start(chat: &Chat<'_>, script: &str) {
    let mut call = chat.script(script);
    call["background"] = true.into();
    assert_has(chat.call("bash", call).await, "Started as job");
}

async fn jobs(chat: &Chat<'_>, rest: &str) -> Value {
    chat.api.get(&format!("/v1/sessions/{}/jobs{rest}", chat.id)).await.json
}

#[tokio::test]
async fn a_job_is_listed_shown_and_stopped_and_the_model_is_told() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "API_TOKEN=hunter2hunter2hunter2\n");
    let chat = Chat::with_shell(&sandbox).await;
    start(&chat, &format!("cat .env; {}", sleeper(SERVER))).await;
    let pid = pid_in(&sandbox, SERVER).await;
    let job = jobs(&chat, "").await["items"][0].take();
    assert_eq!(json!([job["id"], job["status"]]), json!([1, "running"]));
    assert_has(job["command"].as_str().unwrap(), "sh /");
    until("the output", async || jobs(&chat, "/1").await["output"].as_str().unwrap().contains("API_TOKEN=[secret:"))
        .await;
    assert_eq!(jobs(&Chat::new(&sandbox, "ask").await, "").await["items"], json!([]));
    chat.post("jobs/2/stop", json!({})).await.problem("not_found");

    assert_eq!(chat.post("jobs/1/stop", json!({})).await.json["status"], "stopped");
    until_gone(&pid).await;
    chat.call("ls", json!({})).await;
    assert_has(last_request(&sandbox), "was stopped by the user");
}

#[tokio::test]
async fn the_model_hears_once_that_a_job_has_ended_unless_it_has_seen_that() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::with_shell(&sandbox).await;
    let script = |name: &str| format!("until [ -e ~/{name} ]; do sleep 0.02; done; echo build {name} failed; exit 3");
    start(&chat, &script("one")).await;
    start(&chat, &script("two")).await;

    let (pause, feed) = Turn::live();
    sandbox.provider.script([pause.and_call("ls", json!({})), Turn::text("Done.")]);
    let events = chat.api.run(&chat.id, json!({ "prompt": "Go on" })).await;
    let mut watched = chat.api.watch(&chat.id, "").await;
    sandbox.write("../home/one", "");
    for _ in ["the first starts", "the second starts", "the first ends"] {
        watched.until("jobs.changed").await;
    }
    feed.finish();
    let outcome = events.finish().await;
    assert_has_all(
        outcome.entries("tool")[0]["text"].as_str().unwrap(),
        &["has ended with exit code 3", "build one failed"],
    );

    let events = chat.begin(&[("job", json!({ "id": 2, "wait": 600 }))]).await;
    sandbox.provider.script([Turn::text("Done.")]);
    until("the wait to begin", async || sandbox.provider.requests().len() == 7).await;
    sandbox.write("../home/two", "");
    events.finish().await;
    chat.call("ls", json!({})).await;
    assert_eq!(last_request(&sandbox).matches("has ended with exit code 3").count(), 2);
}

#[tokio::test]
async fn undo_stops_the_jobs_of_the_undone_run_and_of_its_sub_agents() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".vantage/agents/runner.md", "---\ndescription: Runs\ntools: [bash]\n---\nRun.");
    let chat = Chat::with_shell(&sandbox).await;
    start(&chat, "sleep 600").await;
    let mut server = chat.script(&sleeper(SERVER));
    server["background"] = true.into();
    let task = Turn::call("task", json!({ "agent": "runner", "prompt": "Serve" }));
    sandbox.provider.script([task, Turn::call("bash", server.clone()), Turn::text("Serving."), Turn::text("Done.")]);
    chat.api.ask(&chat.id, "Serve").await;
    let pid = pid_in(&sandbox, SERVER).await;

    assert_eq!(chat.undo().await["stopped_jobs"], json!([server["command"]]));
    until_gone(&pid).await;
    let listed = jobs(&chat, "").await;
    assert_eq!(json!([listed["items"][0]["status"], listed["items"][1]["status"]]), json!(["running", "stopped"]));
    chat.call("ls", json!({})).await;
    assert_lacks(last_request(&sandbox), "Job 2");
}

#[tokio::test]
async fn the_terminal_says_that_a_job_goes_on_and_can_stop_it() {
    let sandbox = Sandbox::new().await;
    let started = sandbox.vantage(&["ask", "--shell", "echo listening; sleep 600 &"]).await;
    let advice: Vec<_> = started.stderr.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    assert_has_all(sandbox.vantage(&["jobs"]).await.stdout, &["1   running", "echo listening; sleep 600"]);
    until("the output", async || sandbox.vantage(&["jobs", "show", "1"]).await.stdout == "listening\n").await;
    sandbox.vantage(&["ask", "--shell", "sleep 601 &"]).await;
    assert_has_all(sandbox.vantage(&advice).await.stdout, &["1   stopped", "sleep 600"]);
    assert_has_all(sandbox.vantage(&["jobs", "stop", "1"]).await.stdout, &["1   stopped", "sleep 601"]);
    assert_has(sandbox.vantage(&["jobs", "stop", "2"]).await.stderr, "no job 2");
}
