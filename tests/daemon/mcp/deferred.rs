//! Tools that the model loads on demand.

use serde_json::{Value, json};

use super::{last_body, offered, talk, with_notes};
use crate::daemon::changes::chat::{Chat, allow, last_request};
use crate::support::{Sandbox, assert_has, assert_has_all, assert_lacks};

async fn with_many_tools(more: &str) -> Sandbox {
    let sandbox = with_notes(more).await;
    sandbox.write("mode", "many");
    sandbox
}

fn call_of(name: &str, arguments: Value) -> (&'static str, Value) {
    ("tool_call", json!({ "name": name, "arguments": arguments }))
}

#[tokio::test]
async fn a_tool_is_found_and_called_while_each_request_starts_with_the_one_before() {
    let sandbox = with_many_tools("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    let found = chat.call("tool_search", json!({ "query": "show me Ticket 217" })).await;
    assert!(found.starts_with("mcp__notes__ticket_217: The tool ticket_217\nSchema: {"), "{found}");
    assert_eq!(offered(&sandbox), [] as [Value; 0]);
    assert_has_all(last_request(&sandbox), &["[More tools]", "mcp__notes__echo"]);

    let results = chat
        .calls(&[
            call_of("mcp__notes__ticket_217", json!(r#"{"text": "as a string"}"#)),
            call_of("mcp__notes__ticket_217", json!({ "text": "as an object" })),
            ("mcp__notes__ticket_3", json!({ "text": "directly" })),
        ])
        .await;
    assert_eq!(results, ["ticket 217: as a string", "ticket 217: as an object", "ticket 3: directly"]);

    for pair in sandbox.provider.requests().windows(2) {
        let messages = |index: usize| pair[index].body["messages"].as_array().unwrap();
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
        assert!(messages(1).starts_with(messages(0)));
    }
}

#[tokio::test]
async fn rules_and_approvals_see_the_real_tool() {
    let sandbox = with_many_tools("[permission.deny.mcp__notes__ticket_1]\narguments = {}").await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_has(&chat.calls(&[call_of("mcp__notes__ticket_1", json!({}))]).await[0], "Refused");

    let (name, arguments) = call_of("mcp__notes__ticket_2", json!({ "text": "hi" }));
    let (approval, result) = chat.asked(name, arguments, allow()).await;
    assert_eq!((&approval["tool"], &*result), (&json!("mcp__notes__ticket_2"), "ticket 2: hi"));
}

#[tokio::test]
async fn a_wrong_call_is_told_how_to_fix_it() {
    let sandbox = with_many_tools("").await;
    let chat = Chat::new(&sandbox, "auto").await;
    let results = chat
        .calls(&[
            call_of("bash", json!({ "command": "true" })),
            call_of("mcp__notes__echo", json!("not JSON")),
            ("tool_call", json!({ "name": "mcp__notes__echo", "text": "hi" })),
            ("tool_search", json!({ "query": "zebra" })),
            ("tool_search", json!({ "query": "mcp__notes__echo, mcp__notes__pid" })),
        ])
        .await;
    assert_has(&results[0], "`bash` is not a tool to load");
    assert_has(&results[1], "must be a JSON object");
    assert_has(&results[2], "Put `text`");
    assert_has_all(&results[3], &["No tool matches", "mcp__notes__"]);
    assert_has_all(&results[4], &["mcp__notes__echo: ", "mcp__notes__pid: "]);
    assert_lacks(&results[4], "ticket");
}

#[tokio::test]
async fn tools_are_deferred_only_when_they_take_over_a_tenth_of_the_window() {
    for (window, is_deferred) in [(100_000, false), (5000, true)] {
        let sandbox = with_notes(&format!("[models.'local/test']\ncontext_window = {window}")).await;
        talk(&Chat::new(&sandbox, "ask").await, "Hello").await;
        assert_eq!(offered(&sandbox).is_empty(), is_deferred, "{window}");
        assert_eq!(last_body(&sandbox)["tools"].to_string().contains("tool_search"), is_deferred, "{window}");
    }
}
