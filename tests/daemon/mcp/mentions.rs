use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_lacks};

fn last_message(sandbox: &Sandbox) -> String {
    last_body(sandbox)["messages"].as_array().unwrap().last().unwrap().to_string()
}

#[tokio::test]
async fn a_prompt_can_invoke_a_servers_prompt_and_attach_its_resources() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "ask").await;
    talk(&chat, "/notes:summary \"the hive\" very dry").await;
    assert_has(last_message(&sandbox), "Sum up the hive in a very dry tone.");

    talk(&chat, "Compare @notes:note://plan, and @notes:note://sketch.").await;
    assert_has(last_message(&sandbox), "Ship on Friday.");
    assert_has(last_message(&sandbox), PICTURE);

    talk(&chat, "Not /notes:summary of `@notes:note://plan` for me@notes:note://plan").await;
    assert_lacks(last_message(&sandbox), "Friday");

    sandbox.provider.script([Turn::text("Fine.")]);
    assert_eq!(sandbox.vantage(&["ask", "--verbatim", "/notes:summary @notes:note://plan"]).await.stdout, "Fine.\n");
    assert_lacks(last_message(&sandbox), "Friday");
}

#[tokio::test]
async fn a_mention_that_stands_for_nothing_refuses_the_prompt() {
    let sandbox = with_notes("").await;
    let chat = Chat::new(&sandbox, "ask").await;
    for (prompt, told) in [
        ("/notes:summary", "needs `topic`: /notes:summary topic [tone]"),
        ("/notes:sum bees", "has no prompt `sum`. It has: summary."),
        ("See @notes:note://lost", "notes says: no such resource"),
    ] {
        assert_has(chat.post("runs", json!({ "prompt": prompt })).await.problem("invalid_request"), told);
    }
    assert!(sandbox.provider.requests().is_empty() && chat.api.entries(&chat.id).await.is_empty());
}
