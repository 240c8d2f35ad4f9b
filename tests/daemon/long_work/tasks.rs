use serde_json::{Value, json};

use super::{last, said, tools};
use crate::support::provider::Turn;
use crate::support::{Api, Sandbox, assert_has, assert_lacks, until};

const WRITER: &str = "---\n{ \"description\": \"Writes\", \"tools\": [\"glob\", \"write\"], \"require_confirmation\": false, }\n---\nYou write.";

fn task(agent: &str, prompt: &str) -> Value {
    json!({ "agent": agent, "prompt": prompt })
}

async fn tasks(api: &Api, session: &str) -> Value {
    api.get(&format!("/v1/sessions/{session}/tasks")).await.json["items"].take()
}

#[tokio::test]
async fn sub_agents_work_side_by_side_within_the_limit_and_one_cancel_ends_all() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[tasks]\nparallel = 2");
    let calls = (0..4).fold(Turn::text(""), |turn, n| turn.and_call("task", json!({ "prompt": format!("Find {n}") })));
    let (turns, feeds): (Vec<_>, Vec<_>) = (0..3).map(|_| Turn::live()).unzip();
    sandbox.provider.script([calls].into_iter().chain(turns));
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let events = api.run(&session, json!({ "prompt": "Go" })).await;
    until("two to work", async || sandbox.provider.requests().len() == 3).await;
    assert_eq!(tools(&last(&sandbox)), ["read", "search_code", "grep", "find", "ls"]);
    assert_eq!(tasks(&api, &session).await.as_array().unwrap().len(), 2);
    feeds[0].send("Found.");
    feeds[0].finish();
    until("the third to work", async || sandbox.provider.requests().len() == 4).await;

    api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    tokio::join!(feeds[1].closed(), feeds[2].closed());
    let tasks = tasks(&api, &session).await;
    let ended =
        |status: &str| tasks.as_array().unwrap().iter().filter(|task| task["status"] == status).collect::<Vec<_>>();
    assert_eq!((ended("completed").len(), ended("cancelled").len(), sandbox.provider.requests().len()), (1, 2, 4));
    assert_has(json!(api.entries(ended("completed")[0]["session"].as_str().unwrap()).await).to_string(), "Found.");
}

#[tokio::test]
async fn a_sub_agent_s_approvals_cost_and_edits_are_its_parent_s() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".vantage/agents/code/writer.md", WRITER);
    sandbox.write("AGENTS.md", "Tabs, always.");
    let write = Turn::call("write", json!({ "path": "new.txt", "content": "x" }));
    sandbox.provider.script([
        Turn::call("task", task("code/writer", "Write")),
        write,
        Turn::text("Wrote."),
        Turn::text("Done."),
    ]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Go" })).await;
    let approval = events.until("approval.requested").await;
    assert_eq!((&approval["session"], tools(&last(&sandbox))), (&json!(session), vec!["find".into(), "write".into()]));
    assert_has(said(&last(&sandbox)), "Tabs, always.");
    api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), json!({ "decision": "allow" })).await;
    let outcome = events.finish().await;
    assert_eq!((&*outcome.text, &outcome.entries("tool")[0]["text"]), ("Done.", &json!("Wrote.")));
    assert_has(said(&last(&sandbox)), "- code/writer: Writes");
    assert_eq!(api.get(&format!("/v1/sessions/{session}/stats")).await.json["total"]["calls"], 4);

    assert!(sandbox.project.join("new.txt").exists());
    api.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
    assert!(!sandbox.project.join("new.txt").exists());
}

#[tokio::test]
async fn a_sub_agent_has_no_tool_that_its_parent_lacks_and_no_untrusted_model() {
    let sandbox = Sandbox::new().await;
    sandbox
        .write(".vantage/agents/w.md", "---\nDescription: W\ntools: Read, Write\nmodel: local/other\n---\nYou write.");
    sandbox.write(".vantage/agents/bad.md", "---\ndescription: B\n\ntools: [teleport]\n---\nText");
    sandbox.configure_more("[tool_groups.reader]\ntools = ['read', 'task']\nsystem_prompt = 'You read.'");
    let api = sandbox.daemon().await;
    for model in ["test", "other"] {
        sandbox.provider.script([Turn::call("task", task("w", "Write")), Turn::text("No."), Turn::text("Done.")]);
        let outcome = api.run(&api.session().await, json!({ "prompt": "Go @{reader}" })).await.finish().await;
        let requests = sandbox.provider.requests();
        let own = &requests[requests.len() - 2];
        assert_eq!((&own.body["model"], tools(own)), (&json!(model), vec!["read".into()]));
        assert_has(json!(outcome.entries("notice")).to_string(), "bad.md:4: there is no tool `teleport`");
        let path = format!("/v1/trust?workspace={}", sandbox.project.display());
        api.post(&path, json!({ "digest": api.get(&path).await.json["digest"] })).await;
    }
}

#[tokio::test]
async fn the_user_s_change_to_the_todos_is_not_overwritten() {
    let sandbox = Sandbox::new().await;
    let list = |status: &str| json!([{ "text": "Paint", "status": status }]);
    let (thinking, feed) = Turn::live();
    let set = |turn: Turn, status| turn.and_call("todos", json!({ "items": list(status) }));
    sandbox.provider.script([set(Turn::text(""), "pending"), set(thinking, "active"), Turn::text("Fine.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let (mut events, path) =
        (api.run(&session, json!({ "prompt": "Go" })).await, format!("/v1/sessions/{session}/todos"));
    feed.send("Hm.");
    events.until("text.delta").await;
    api.post(&path, json!({ "items": [], "was": list("done") })).await.problem("conflict");
    api.post(&path, json!({ "items": list("skipped"), "was": list("pending") })).await;
    feed.finish();
    events.finish().await;
    assert_eq!(api.get(&path).await.json["items"], list("skipped"));
    assert_has(said(&last(&sandbox)), "- skipped: Paint");
    assert_lacks(said(&last(&sandbox)), "- active");
}

#[tokio::test]
async fn todos_follow_undo_and_forks() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let post = async |route: &str, body| api.post(&format!("/v1/sessions/{session}/{route}"), body).await.json;
    let status = async |id: &str| api.get(&format!("/v1/sessions/{id}/todos")).await.json["items"][0]["status"].clone();
    for status in ["active", "done"] {
        sandbox.provider.script([
            Turn::call("todos", json!({ "items": [{ "text": "Paint", "status": status }] })),
            Turn::text("So."),
        ]);
        api.ask(&session, "Go").await;
    }
    api.run(&session, json!({ "command": "compact", "args": { "shrink": "all" } })).await.finish().await;
    for expected in [Value::Null, json!("done"), json!("active"), Value::Null] {
        assert_eq!(status(&session).await, expected);
        assert_eq!(status(post("fork", json!({})).await["id"].as_str().unwrap()).await, expected);
        post("undo", json!({})).await;
    }
}

#[tokio::test]
async fn a_cancel_keeps_the_reports_that_are_in_and_a_denial_stops_the_parent() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".vantage/agents/writer.md", WRITER);
    let (slow, _feed) = Turn::live();
    sandbox.provider.improvise(|request| said(request).ends_with("Quick").then(|| Turn::text("Found.")));
    sandbox
        .provider
        .script([Turn::call("task", task("explore", "Slow")).and_call("task", task("Explore", "Quick")), slow]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Go" })).await;
    while events.until("task.updated").await["task"]["status"] != "completed" {}
    until("both to have asked", async || sandbox.provider.requests().len() == 3).await;
    api.post(&format!("/v1/sessions/{session}/cancel"), json!({})).await;
    let outcome = events.finish().await;
    assert_eq!(
        (&outcome.entries("tool")[0]["status"], &outcome.entries("tool")[1]["text"]),
        (&json!("cancelled"), &json!("Found."))
    );

    sandbox.provider.script([
        Turn::call("task", task("writer", "Write")),
        Turn::call("write", json!({ "path": "a", "content": "x" })),
    ]);
    let mut events = api.run(&session, json!({ "prompt": "Go" })).await;
    let approval = events.until("approval.requested").await;
    api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), json!({ "decision": "deny" })).await;
    assert_eq!((&*events.finish().await.status, sandbox.provider.requests().len()), ("cancelled", 5));
}
