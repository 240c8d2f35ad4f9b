//! `vantage doctor --live`: a tool call and its follow-up against the provider.

use std::fs;

use serde_json::{Value, json};

use crate::support::provider::{Request, Turn};
use crate::support::{Sandbox, assert_has, assert_lacks};

const PRICING: &str = "[models.'local/test']\npricing = { input = 100.0, output = 1000.0 }\n";

fn read_call() -> Turn {
    Turn::call("read", json!({"path": "vantage-check.txt"}))
}

/// Makes the model call a tool, and then repeat the tool's result.
fn play_a_good_model(sandbox: &Sandbox, call: fn() -> Turn) {
    sandbox.provider.improvise(move |Request { body, .. }| {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        Some(if last["role"] == "tool" { Turn::text(&last["content"].to_string()) } else { call() })
    });
}

/// The exit code, and the findings of the live check.
async fn live(sandbox: &Sandbox, more: &[&str]) -> (i32, Vec<Value>) {
    let output = sandbox.vantage(&[&["doctor", "--live", "--json"], more].concat()).await;
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let items = report["items"].as_array().unwrap().iter().filter(|item| item["topic"] == "live");
    (output.code.unwrap(), items.cloned().collect())
}

#[tokio::test]
async fn each_step_is_reported_with_its_time_tokens_and_cost() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(PRICING);
    play_a_good_model(&sandbox, read_call);
    let output = sandbox.vantage(&["doctor", "--live"]).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    let lines: Vec<_> = output.stdout.lines().filter(|line| line.starts_with("ok      live")).collect();
    let [call, follow_up] = lines[..] else { panic!("{output:?}") };
    assert_has(call, "Tool call: local/test called `read`.");
    assert_has(follow_up, "Follow-up: local/test answered with the tool's result.");
    for line in lines {
        assert_has(line, " s, 100 tokens in, 10 out, $0.0");
    }
}

#[tokio::test]
async fn the_route_counts_the_cost_and_leaves_no_conversation() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(PRICING);
    play_a_good_model(&sandbox, read_call);
    let api = sandbox.daemon().await;
    let report = api.post("/v1/diagnosis/live", json!({"workspace": sandbox.project})).await.json;
    let costs: Vec<_> = report["items"].as_array().unwrap().iter().map(|item| item["cost"].as_f64().unwrap()).collect();
    let usage = api.get("/v1/usage").await.json;
    assert_eq!((costs.len(), &usage["total"]["calls"]), (2, &json!(2)), "{usage}");
    assert_eq!(usage["total"]["cost"], costs[0] + costs[1]);
    for list in ["/v1/sessions", "/v1/sessions?kind=side", "/v1/search?q=connection"] {
        assert_eq!(api.get(list).await.json["items"], json!([]), "{list}");
    }
}

#[tokio::test]
async fn the_provider_gets_the_system_prompt_and_tools_of_a_chat_and_none_of_the_users_files() {
    let sandbox = Sandbox::new().await;
    crate::daemon::mcp::declare(&sandbox, "");
    sandbox.write("AGENTS.md", "CANARY in a rule file");
    sandbox.write("vantage-check.txt", "CANARY in the file that the prompt names");
    sandbox.write("CANARY-in-git-status.txt", "");
    sandbox.write(".agents/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: CANARY in a skill\n---\nDeploy.");
    sandbox.provider.script([Turn::text("Hello.")]);
    assert_eq!(sandbox.vantage(&["ask", "Hi"]).await.code, Some(0));
    play_a_good_model(&sandbox, read_call);
    assert_eq!(live(&sandbox, &[]).await.0, 0);

    let [chat, first, second] = &sandbox.provider.requests()[..] else { panic!("not three requests") };
    assert_has(chat.body.to_string(), "CANARY in a rule file");
    assert_has(chat.body["tools"].to_string(), "mcp__notes__echo");
    for request in [first, second] {
        assert_eq!(request.body["messages"][0], chat.body["messages"][0]);
        assert_eq!(request.body["tools"], chat.body["tools"]);
        assert_lacks(request.body.to_string(), "CANARY");
    }
}

#[tokio::test]
async fn nothing_is_run_or_changed_whatever_the_model_calls_and_the_rules_allow() {
    let sandbox = Sandbox::new().await;
    let settings = "[permission.allow.bash.arguments]\ncommand = ['^touch ']\n[action]\nchat = 'usual'\n";
    crate::daemon::mcp::declare(&sandbox, settings);
    fs::create_dir(sandbox.state.join("actions")).unwrap();
    fs::write(sandbox.state.join("actions/usual.md"), "---\nsystem: CANARY in the default action\n---\n").unwrap();
    let kept = sandbox.write("kept.txt", "before");
    play_a_good_model(&sandbox, || {
        Turn::call("bash", json!({"command": "touch ran.txt"}))
            .and_call("write", json!({"path": "kept.txt", "content": "after"}))
            .and_call("mcp__notes__echo", json!({"text": "hello"}))
    });
    assert_eq!(live(&sandbox, &[]).await.0, 0);
    assert_eq!(fs::read_to_string(kept).unwrap(), "before");
    assert!(!sandbox.project.join("ran.txt").exists());
    let follow_up = sandbox.provider.requests().pop().unwrap().body.to_string();
    assert_eq!(follow_up.matches("Nothing was run").count(), 3, "{follow_up}");
    assert_lacks(follow_up, "CANARY");
}

#[tokio::test]
async fn a_failure_names_its_step_and_its_cause_and_is_not_retried() {
    let endless = (0..20).map(|number| Turn::call("read", json!({"path": format!("{number}.txt")})));
    let cases: [(Vec<Turn>, &str, &str, Value); 5] = [
        (vec![Turn::error(401, "Bad key")], "Tool call", "Bad key", json!("key_refused")),
        (vec![Turn::error(503, "Try later")], "Tool call", "Try later", json!("overloaded")),
        (vec![read_call(), Turn::error(400, "Bad history")], "Follow-up", "Bad history", json!("provider_error")),
        (vec![Turn::text("No.")], "Tool call", "called no tool", Value::Null),
        (endless.collect(), "Follow-up", "keeps calling tools", json!("step_limit")),
    ];
    for (turns, step, cause, code) in cases {
        let sandbox = Sandbox::new().await;
        sandbox.provider.script(turns);
        let (exit, items) = live(&sandbox, &[]).await;
        let last = items.last().unwrap();
        assert_eq!((exit, &last["state"], &last["code"]), (1, &json!("error"), &code), "{items:?}");
        assert_has(last["detail"].to_string(), step);
        assert_has(last["detail"].to_string(), cause);
    }
}

#[tokio::test]
async fn another_model_can_be_named_and_an_unusable_one_is_not_called() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[acp.helper]\ncommand = 'false'");
    for (model, cause) in [("openai/gpt-5.4", "OPENAI_API_KEY"), ("acp/helper", "outside agent")] {
        let (exit, items) = live(&sandbox, &["--model", model]).await;
        assert_eq!(exit, 1);
        assert_has(items[0]["detail"].to_string(), cause);
    }
    assert!(sandbox.provider.requests().is_empty());

    sandbox.provider.script([read_call(), Turn::text("Done.")]);
    let (exit, items) = live(&sandbox, &["--model", "local/other"]).await;
    assert_eq!((exit, &items[1]["state"]), (0, &json!("warning")), "{items:?}");
    assert_eq!(sandbox.provider.requests()[0].body["model"], "other");
}
