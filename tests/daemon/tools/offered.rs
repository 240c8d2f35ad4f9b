use serde_json::{Value, json};

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks, until};

fn offered(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.provider.requests().pop().unwrap().body["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].clone())
        .collect()
}

#[tokio::test]
async fn the_editors_tools_are_not_offered_without_an_editor() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.rs", "fn main() {}");
    let calls = [
        ("workspace", json!({})),
        ("diagnostics", json!({})),
        ("show_locations", json!({ "title": "Here", "items": [{ "path": "a.rs", "line": 1, "text": "" }] })),
        ("lsp", json!({ "action": "rename", "path": "a.rs", "line": 1, "symbol": "main", "new_name": "x" })),
    ];
    let results = Chat::new(&sandbox, "ask").await.calls(&calls).await;
    let request = sandbox.provider.requests().remove(0).body["tools"].to_string();
    for ((name, _), result) in calls.iter().zip(results) {
        assert!(!request.contains(&format!(r#""name":"{name}""#)), "{name} was offered");
        assert!(result.starts_with(&format!("There is no tool `{name}` here.")), "{result}");
    }
}

#[tokio::test]
async fn a_question_waits_like_an_approval_and_a_command_tells_the_user() {
    let sandbox = Sandbox::new().await;
    let notify = format!(r#"notify_command = ['sh', '-c', 'echo "$0|$1" >> {}/told']"#, sandbox.project.display());
    sandbox.configure(&format!("{notify}\n{}", content(&sandbox, "../state/config.toml").unwrap()));
    let question = json!({ "question": "Which $(one)?", "choices": ["A", "B"] });
    let (approval, told) = Chat::new(&sandbox, "auto")
        .await
        .asked("ask_user", question, json!({ "decision": "allow", "reason": "Neither" }))
        .await;
    assert_eq!((&approval["choices"], &*told), (&json!(["A", "B"]), "The user answered: Neither"));
    for line in ["Vantage: Change it|Waiting for you: Which $(one)?\n", "Vantage: Change it|Finished.\n"] {
        until(line, async || content(&sandbox, "told").is_some_and(|told| told.contains(line))).await;
    }
}

#[tokio::test]
async fn a_program_is_a_tool_and_a_group_joins_when_it_is_named() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[tools.echo]
        description = 'Echo'
        command = ['cat']
        parameters = { type = 'object', properties = { text = { type = 'string' } } }
        [tools.deploy]
        description = 'Deploy'
        command = ['false']
        read_only = true
        [tool_groups.ops]
        tools = ['deploy']
        [tool_groups.poet]
        tools = ['ls']
        system_prompt = 'You write verse.'",
    );
    let chat = Chat::new(&sandbox, "ask").await;
    let arguments = json!({ "text": "$(touch marker)\n\\n'" });
    assert_eq!(chat.asked("echo", arguments.clone(), allow()).await.1, format!("{arguments}\n"));
    assert!(!offered(&sandbox).contains(&json!("deploy")));

    sandbox.provider.script([Turn::text("Ready."), Turn::text("Roses.")]);
    chat.api.ask(&chat.id, "Use @{ops} since HEAD@{1}").await;
    assert_eq!(offered(&sandbox).pop().unwrap(), "deploy");
    chat.api.ask(&chat.id, "@{poet}").await;
    assert_eq!(offered(&sandbox), ["ls"]);
    chat.call("ls", json!({})).await;
    assert_has(last_request(&sandbox), "You write verse.");
}

#[tokio::test]
async fn plan_mode_has_its_own_model_and_changes_nothing() {
    let sandbox = Sandbox::new().await;
    sandbox.configure(&format!("plan_model = 'local/planner'\n{}", content(&sandbox, "../state/config.toml").unwrap()));
    let chat = Chat::new(&sandbox, "auto").await;
    sandbox.provider.script([Turn::call("write", json!({ "path": "a", "content": "" })), Turn::text("1. Write it.")]);
    chat.api.run(&chat.id, json!({ "command": "plan", "prompt": "Plan it" })).await.finish().await;
    assert_eq!((content(&sandbox, "a"), &sandbox.provider.requests()[0].body["model"]), (None, &json!("planner")));
}

#[tokio::test]
async fn cmd_gives_one_line_with_no_control_character() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    sandbox.provider.script([Turn::text("Sure:\n```vim\n:%s/a/b/\x1b\r|w\n```")]);
    let finished =
        chat.api.run(&chat.id, json!({ "command": "cmd", "prompt": "Swap" })).await.until("run.finished").await;
    assert_eq!(finished["result"]["markdown"], "%s/a/b/|w");
}

#[tokio::test]
async fn a_preview_is_the_next_request_and_files_complete() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    for path in ["src/render/table.rs", "src/table.rs", "README.md", ".env"] {
        sandbox.write(path, format!("text of {path}\n"));
    }
    sandbox.git(&["add", "."]).await;
    chat.call("ls", json!({})).await;
    let (here, run) = (
        format!("workspace={}", sandbox.project.display()),
        json!({ "prompt": "Next", "context": [{ "type": "diff" }] }),
    );
    let preview = chat.api.post(&format!("/v1/preview?{here}&session={}", chat.id), run.clone()).await.json;
    assert_eq!(preview["attached"][0]["label"], "diff, less the changes to .env");
    sandbox.provider.script([Turn::text("Done.")]);
    chat.api.run(&chat.id, run).await.finish().await;
    assert_eq!(preview["request"], sandbox.provider.requests().pop().unwrap().body);
    assert_has(last_request(&sandbox), "+text of README.md");
    assert_lacks(last_request(&sandbox), "text of .env");

    assert_eq!(
        chat.api.get(&format!("/v1/files?{here}&q=tabrs")).await.json["items"],
        json!(["src/table.rs", "src/render/table.rs"])
    );
}
