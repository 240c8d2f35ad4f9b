use serde_json::json;

use super::{LOG, hook, notices, run, take_log, with_hooks};
use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks};

#[tokio::test]
async fn hooks_add_to_a_prompt_or_refuse_it() {
    let hooks = [
        hook(
            "SessionStart",
            "",
            &format!("{LOG}; echo The branch is frozen.; echo 'export STAGE=test' >> \"$CLAUDE_ENV_FILE\""),
        ),
        hook(
            "UserPromptSubmit",
            "",
            "if grep -q forbidden; then echo Not that >&2; exit 2; fi; echo Ticket 12; touch made",
        ),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "ask").await;
    run(&chat, "First", [Turn::text("One.")]).await;
    assert_has_all(last_request(&sandbox), &["The branch is frozen.", "Ticket 12"]);
    assert_eq!(chat.changed_files().await, ["made"]);

    let refused = run(&chat, "Something forbidden", []).await;
    assert_eq!((&*refused.status, &refused.error["code"]), ("failed", &json!("forbidden")));
    assert_has(notices(&refused), "refused the prompt: Not that");
    assert_eq!(chat.asked("bash", json!({ "command": "echo $STAGE" }), allow()).await.1, "test\n");
    assert_lacks(last_request(&sandbox), "Something forbidden");

    sandbox.vantage(&["stop"]).await;
    let chat = Chat { api: sandbox.daemon().await, ..chat };
    run(&chat, "Again", [Turn::text("Two.")]).await;
    assert_eq!(take_log(&sandbox).iter().map(|input| &input["source"]).collect::<Vec<_>>(), ["startup", "resume"]);
}

#[tokio::test]
async fn a_stop_hook_keeps_the_model_going_until_it_passes() {
    let check = format!("{LOG}; test -e fixed || {{ echo 1 test failed >&2; exit 2; }}");
    let sandbox = with_hooks(&[hook("Stop", "", &check)]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    let fix = Turn::call("write", json!({ "path": "fixed", "content": "x" }));
    let outcome = run(&chat, "Fix it", [Turn::text("Done?"), fix, Turn::text("Done.")]).await;
    assert_eq!(outcome.status, "completed");
    assert_has(sandbox.provider.requests()[1].body["messages"].to_string(), "1 test failed");
    let inputs: Vec<_> =
        take_log(&sandbox).iter().map(|it| json!([it["stop_hook_active"], it["last_assistant_message"]])).collect();
    assert_eq!(json!(inputs), json!([[false, "Done?"], [true, "Done."]]));
}

#[tokio::test]
async fn a_stop_hook_has_a_limit_and_skips_plans_and_explanations() {
    let sandbox = with_hooks(&[hook("Stop", "limit = 2", "echo Still red >&2; exit 2")]).await;
    let chat = Chat::new(&sandbox, "edits").await;
    sandbox.provider.improvise(|_| Some(Turn::text("Done.")));
    let outcome = run(&chat, "Fix it", []).await;
    assert_eq!((&outcome.error["code"], sandbox.provider.requests().len()), (&json!("step_limit"), 3));
    assert_has(outcome.error["detail"].as_str().unwrap(), "Still red");
    for command in ["plan", "question"] {
        let outcome = chat.api.run(&chat.id, json!({ "command": command, "prompt": "Why?" })).await.finish().await;
        assert_eq!(outcome.status, "completed", "{command}");
    }
}

#[tokio::test]
async fn a_hook_can_read_the_transcript() {
    let copy = r#"cp "$(grep -o '"transcript_path":"[^"]*' | cut -d'"' -f4)" ~/log"#;
    let sandbox = with_hooks(&[hook("Stop", "", copy)]).await;
    run(&Chat::new(&sandbox, "ask").await, "Look", [Turn::call("ls", json!({})), Turn::text("Empty.")]).await;
    let contents: Vec<_> = take_log(&sandbox).iter().map(|record| record["message"]["content"].clone()).collect();
    let parts = json!([contents[0], contents[1][0]["name"], contents[2][0]["type"], contents[3][0]["text"]]);
    assert_eq!(parts, json!(["Look", "LS", "tool_result", "Empty."]));
}

#[tokio::test]
async fn hooks_run_around_a_summary_on_notifications_and_after_a_sub_agent() {
    let hooks = [
        hook("PreCompact", "matcher = 'manual'", LOG),
        hook("SessionStart", "matcher = 'compact'", "echo Use tabs."),
        hook("Notification", "", LOG),
        hook("SubagentStop", "matcher = 'explore'", LOG),
    ];
    let sandbox = with_hooks(&hooks).await;
    let chat = Chat::new(&sandbox, "ask").await;
    chat.asked("write", json!({ "path": "a", "content": "" }), allow()).await;
    let log = take_log(&sandbox);
    let notified: Vec<_> = log.iter().map(|it| json!([it["notification_type"], it["message"]])).collect();
    assert_eq!(
        json!(notified),
        json!([["permission_prompt", "Waiting for you: write a"], ["idle_prompt", "Finished."]])
    );

    run(
        &chat,
        "Explore",
        [Turn::call("task", json!({ "prompt": "Look" })), Turn::text("Found."), Turn::text(&"Long. ".repeat(2000))],
    )
    .await;
    assert_eq!(take_log(&sandbox)[0]["last_assistant_message"], "Found.");

    run(&chat, "/compact the names", [Turn::text("A summary.")]).await;
    let input = take_log(&sandbox).remove(0);
    assert_eq!(json!([input["trigger"], input["custom_instructions"]]), json!(["manual", "the names"]));
    run(&chat, "Next", [Turn::text("Yes.")]).await;
    assert_has_all(last_request(&sandbox), &["A summary.", "Use tabs."]);
}
