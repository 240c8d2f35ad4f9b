use serde_json::json;

use crate::daemon::changes::chat::*;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

async fn say(chat: &Chat<'_>, prompt: &str) {
    chat.sandbox.provider.script([Turn::text("Noted.")]);
    assert_eq!(chat.api.ask(&chat.id, prompt).await.status, "completed");
}

#[tokio::test]
async fn a_prompt_can_be_replaced_and_the_old_branch_returned_to() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    say(&chat, "Trunk").await;
    say(&chat, "Left").await;
    let left = chat.api.entries(&chat.id).await;
    assert_eq!(chat.post("head", json!({ "before": left[2]["run"] })).await.json["prompt"], "Left");
    say(&chat, "Right").await;
    assert_has(last_request(&sandbox), "Trunk");
    assert_lacks(last_request(&sandbox), "Left");

    let branches = chat.api.get(&format!("/v1/sessions/{}/branches", chat.id)).await.json["items"].clone();
    assert_eq!(
        [0, 1].map(|at| json!([branches[at]["prompt"], branches[at]["current"]])),
        [json!(["Left", false]), json!(["Right", true])]
    );
    chat.post("head", json!({ "to": branches[0]["head"] })).await;
    assert_eq!(chat.api.entries(&chat.id).await, left);
    chat.post("head", json!({ "to": "nowhere" })).await.problem("not_found");
}

#[tokio::test]
async fn a_fork_goes_its_own_way() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    say(&chat, "First").await;
    say(&chat, "Second").await;
    let entries = chat.api.entries(&chat.id).await;
    for (body, count) in [(json!({}), 6), (json!({ "at": entries[0]["id"] }), 4)] {
        let forked = chat.post("fork", body).await;
        let fork =
            Chat { id: forked.json["id"].as_str().unwrap().into(), api: sandbox.daemon().await, sandbox: &sandbox };
        say(&fork, "Third").await;
        assert_has(last_request(&sandbox), "First");
        assert_eq!((forked.status, fork.api.entries(&fork.id).await.len()), (201, count));
    }
    assert_eq!(chat.api.entries(&chat.id).await, entries);
}

#[tokio::test]
async fn a_steering_prompt_takes_over_at_the_next_step() {
    let sandbox = Sandbox::new().await;
    let chat = Chat::new(&sandbox, "ask").await;
    let mut first = chat.begin(&[("write", json!({ "path": "a.txt", "content": "" }))]).await;
    let approval = first.until("approval.requested").await;
    let second = chat.api.run(&chat.id, json!({ "prompt": "Use tabs", "steer": true })).await;
    sandbox.provider.script([Turn::text("Tabs it is.")]);
    chat.answer(&approval, allow()).await;
    assert_eq!((first.finish().await.status, second.finish().await.text), ("cancelled".into(), "Tabs it is.".into()));
    assert_has(last_request(&sandbox), "Created a.txt.");
    assert_has(last_request(&sandbox), "Use tabs");
}
