use serde_json::json;

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Outcome, Output, Sandbox, assert_has, assert_has_all, assert_lacks};

async fn typed(chat: &Chat<'_>, prompt: &str) -> Outcome {
    chat.api.run(&chat.id, json!({ "prompt": prompt, "args": { "typed": true } })).await.finish().await
}

#[tokio::test]
async fn a_typed_command_runs_unasked_and_joins_the_conversation() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(
        "[permission.deny.bash.arguments]\ncommand = ['^rm ']\n[[hooks.PreToolUse]]\ncommand = 'exit 2'",
    );
    sandbox.write(".env", "API_TOKEN=hunter2hunter2hunter2\n");
    let chat = Chat::new(&sandbox, "ask").await;
    let outcome = typed(&chat, "!echo $((6 * 7)) hunter2hunter2hunter2 | tee made").await;
    assert_has(outcome.entries("tool")[0]["text"].as_str().unwrap(), "42 [secret:");
    assert_file(&sandbox, "made", "42 hunter2hunter2hunter2\n");
    assert_eq!(typed(&chat, "!rm made").await.entries("tool")[0]["status"], "denied");
    assert!(sandbox.provider.requests().is_empty());

    sandbox.provider.script([Turn::text("It printed 42.")]);
    assert_eq!(typed(&chat, "What did it print?").await.text, "It printed 42.");
    assert_has_all(last_request(&sandbox), &["42 [secret:", "runs this command themselves"]);
    assert_lacks(last_request(&sandbox) + &json!(chat.api.entries(&chat.id).await).to_string(), "hunter2");
    chat.post("undo", json!({ "run": outcome.events[0]["run"] })).await;
    assert_eq!(content(&sandbox, "made"), None);
}

#[tokio::test]
async fn text_that_was_not_typed_never_runs() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.improvise(|_| Some(Turn::text("Read.")));
    let chat = Chat::new(&sandbox, "auto").await;
    assert_eq!(chat.api.ask(&chat.id, "!touch made").await.text, "Read.");
    assert_eq!(typed(&chat, "![a]($(touch made))").await.text, "Read.");
    assert_eq!(sandbox.vantage(&["ask", "!touch made"]).await.stdout, "Read.\n");
    assert_eq!(Output::piping(b"!touch made", sandbox.command("vantage").arg("ask")).await.stdout, "Read.\n");
    assert_eq!(Output::piping(b"touch made", sandbox.command("vantage").args(["ask", "--shell"])).await.code, Some(2));
    assert_eq!(content(&sandbox, "made"), None);

    let failed = sandbox.vantage(&["ask", "--shell", "echo red; exit 3"]).await;
    assert_eq!((failed.code, &*failed.stdout), (Some(1), "Error: exit code 3.\nred\n"));
}
