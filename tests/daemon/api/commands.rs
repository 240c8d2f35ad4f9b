use serde_json::{Value, json};

use super::{sent, sent_text};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

/// Runs a command in the session that the daemon picks, and gives that session.
async fn run(sandbox: &Sandbox, body: Value) -> String {
    sandbox.provider.script([Turn::text("Answer.")]);
    let api = sandbox.daemon().await;
    let accepted = api.post(&format!("/v1/runs?workspace={}", sandbox.project.display()), body).await.json;
    let session = accepted["session"].as_str().unwrap_or_else(|| panic!("{accepted}"));
    assert_eq!(api.watch(session, accepted["cursor"].as_str().unwrap()).await.finish().await.status, "completed");
    session.into()
}

#[tokio::test]
async fn explain_shows_the_model_the_marked_lines_in_their_surroundings() {
    let sandbox = Sandbox::new().await;
    sandbox.write("src/a.lua", (1..=200).map(|n| format!("line {n} ```\r\n")).collect::<String>());
    let context =
        json!([{ "type": "code", "path": "src/a.lua", "language": "lua", "range": { "start": 100, "end": 101 } }]);
    run(&sandbox, json!({ "command": "explain", "context": context })).await;
    let sent = sent_text(&sandbox);
    assert_has(&sent, "src/a.lua:100-101, marked with `>` here:\n````lua\n 60\tline 60 ```\n");
    assert_has(&sent, " 99\tline 99 ```\n>100\tline 100 ```\n>101\tline 101 ```\n 102\t");
    assert_has(&sent, " 141\tline 141 ```\n````");
}

#[tokio::test]
async fn explain_and_question_share_a_buddy_until_it_has_been_idle_for_two_hours() {
    let sandbox = Sandbox::new().await;
    let buddy = run(&sandbox, json!({ "command": "question", "prompt": "Earlier question" })).await;
    let before = sent(&sandbox);
    assert_eq!(run(&sandbox, json!({ "command": "explain" })).await, buddy);
    assert_eq!(sent(&sandbox)[..before.len()], before);
    assert_ne!(run(&sandbox, json!({ "prompt": "A chat" })).await, buddy);

    let age = "UPDATE sessions SET updated_at = updated_at - 2 * 60 * 60 * 1000";
    sqlx::query(age).execute(&mut sandbox.database().await).await.unwrap();
    assert_ne!(run(&sandbox, json!({ "command": "explain" })).await, buddy);
    assert_lacks(sent_text(&sandbox), "Earlier question");
}

#[tokio::test]
async fn the_completion_runtime_has_no_tools_no_history_and_its_own_options() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[agent.options]\ntemperature = 0.25\n[completion.options]\ntemperature = 0.5\n[commands.explain.options]\ntemperature = 0.75");
    let last = || sandbox.provider.requests().pop().unwrap().body;
    run(&sandbox, json!({ "command": "question", "prompt": "For the buddy" })).await;
    assert_eq!(last()["temperature"], 0.25);

    let setup = json!({ "commands": { "question": { "runtime": "completion" } } });
    for body in [
        json!({ "command": "question", "prompt": "Alone", "args": { "runtime": "completion" } }),
        json!({ "command": "question", "prompt": "Alone", "setup": setup }),
    ] {
        run(&sandbox, body).await;
        assert_eq!((&last()["tools"], &last()["temperature"], sent(&sandbox).len()), (&Value::Null, &json!(0.5), 2));
    }
    run(&sandbox, json!({ "command": "explain" })).await;
    assert_eq!(last()["temperature"], 0.75);
    assert_lacks(sent_text(&sandbox), "Alone");
}

#[tokio::test]
async fn the_model_comes_from_the_highest_layer_that_names_one() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let setup = json!({ "agent": { "models": [{ "name": "mine", "provider": "local", "model": "setup" }], "default_model": "mine" } });
    for (session, body, expected) in [
        (None, json!({ "prompt": "Hi" }), "test"),
        (None, json!({ "prompt": "Hi", "setup": setup }), "setup"),
        (Some("local/session"), json!({ "prompt": "Hi", "setup": setup }), "session"),
        (Some("local/session"), json!({ "prompt": "Hi", "settings": { "model": "local/request" } }), "request"),
    ] {
        sandbox.provider.script([Turn::text("Hi.")]);
        let session = api.session_with(json!({ "workspace": sandbox.project, "model": session })).await;
        api.run(&session, body).await.finish().await;
        assert_eq!(sandbox.provider.requests().pop().unwrap().body["model"], expected);
    }
}
