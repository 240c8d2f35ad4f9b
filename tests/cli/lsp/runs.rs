//! Answers, threads, progress, cancellation and approvals.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use serde_json::json;

use super::client::Client;
use super::{FINDING, with_cart};
use crate::daemon::explain::CART;
use crate::daemon::review::{read, sent, submitting, with_fault, wrong_sign};
use crate::daemon::threads::reporting;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks, until};

#[tokio::test]
async fn explaining_sees_unsaved_text_and_opens_a_private_file_that_is_removed_at_exit() {
    let (sandbox, mut client, cart) = with_cart().await;
    let other = client.open(sandbox.write("tax.lua", "return 1\n")).await;
    client.insert(&other, [0, 8], "9 -- unsaved rate").await;
    client.insert(&cart, [1, 15], " -- unsaved start").await;
    sandbox.provider.script([Turn::call("read", json!({ "path": "tax.lua" })), Turn::text("It **adds** prices.")]);
    client.choose(&cart, [2, 4], "Explain the selection").await;
    let (path, answer) = client.until_answer().await;
    assert_eq!(answer, "It **adds** prices.\n");
    assert_has_all(sent(&sandbox), &["unsaved start", "unsaved rate"]);
    assert_eq!(path.parent().unwrap().metadata().unwrap().mode() & 0o777, 0o700);

    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    client.choose(&cart, [1, 1], "Explain this line").await;
    for _ in ["the first run", "the second run"] {
        client.until("$/progress", "Explaining").await;
    }
    // The user does nothing that the server can see. Only the time makes this answer a slow one.
    tokio::time::sleep(Duration::from_millis(500)).await;
    feed.send("Later.");
    feed.finish();
    client.until_told("The answer is ready").await;
    client.choose(&cart, [1, 1], "Show the last answer").await;
    assert_eq!(client.until_shown().await.1, "Later.\n");
    client.exit().await;
    assert!(!path.parent().unwrap().exists());
}

#[tokio::test]
async fn annotating_and_reviewing_give_diagnostics() {
    let sandbox = with_fault().await;
    sandbox.configure_more("[review]\nverify = false");
    let mut client = Client::start(&sandbox).await;
    let cart = client.open(sandbox.project.join("cart.lua")).await;
    let notes = json!({ "annotations": [{ "line": 2, "anchor": "local sum = 0", "text": "Starts at zero." }] });
    sandbox.provider.script([Turn::call("submit_annotations", notes), submitting(&[wrong_sign()])]);
    client.choose(&cart, [1, 1], "Annotate this file").await;
    client.until_told("Annotations: 1").await;
    client.choose(&cart, [1, 1], "Review the uncommitted changes").await;
    client.until_told("Review: 1 error").await;
    client.until_diagnostics(&cart, &["2: Starts at zero.", FINDING]).await;
    client.choose(&cart, [1, 1], "List the open threads").await;
    assert_has_all(client.until_shown().await.1, &["Starts at zero.", "Suggested fix"]);
}

#[tokio::test]
async fn comments_ask_reply_and_request_changes() {
    let (sandbox, mut client, cart) = with_cart().await;
    sandbox.provider.script([Turn::text("Nothing was added yet."), Turn::text("No.")]);
    client.insert(&cart, [1, 0], "  -- vantage: why zero?\n").await;
    client.choose(&cart, [2, 2], "Ask: why zero?").await;
    assert_has_all(client.until_answer().await.1, &["why zero?", "Nothing was added yet."]);
    client.until_diagnostics(&cart, &["2: why zero? (answered) → Nothing was added yet."]).await;
    client.insert(&cart, [1, 0], "  -- vantage: could it be nil?\n").await;
    client.choose(&cart, [2, 2], "Reply \"could it be nil?\" to: why zero?").await;
    assert_has(client.until_answer().await.1, "No.");
    client.choose(&cart, [2, 2], "Resolve").await;
    client.until_diagnostics(&cart, &[]).await;

    client.insert(&cart, [5, 0], "  -- vantage: round it\n").await;
    client.choose(&cart, [6, 6], "Request a change: round it").await;
    client.until_diagnostics(&cart, &["6: round it (pending)"]).await;
    client.insert(&cart, [0, 0], "-- Unsaved\n").await;
    let edit = json!({ "path": "cart.lua", "old_text": "return sum", "new_text": "return round(sum)" });
    sandbox.provider.script([Turn::call("edit", edit), reporting("2", "done", "Rounded."), Turn::text("Done.")]);
    client.choose(&cart, [1, 1], "Send the pending change requests").await;
    client.until_told("round it (done)").await;
    client.until_diagnostics(&cart, &["7: round it (done) → Rounded.", "7: Pending hunk"]).await;
    assert_eq!(client.text(&cart), format!("-- Unsaved\n{}", CART.replace("return sum", "return round(sum)")));
    assert_eq!(read(&sandbox, "cart.lua"), CART);
}

#[tokio::test]
async fn a_run_is_cancelled_from_its_progress_or_by_a_code_action() {
    let (sandbox, mut client, cart) = with_cart().await;
    for (number, has_cancel_button) in [(1, true), (2, false)] {
        let (turn, feed) = Turn::live();
        sandbox.provider.script([turn]);
        client.choose(&cart, [1, 1], "Explain").await;
        let token = client.until("$/progress", "Asking local/test").await["params"]["token"].take();
        until("the request", async || sandbox.provider.requests().len() == number).await;
        if has_cancel_button {
            client.notify("window/workDoneProgress/cancel", json!({ "token": token })).await;
        } else {
            client.choose(&cart, [1, 1], "Cancel: Explaining").await;
        }
        feed.closed().await;
        assert_eq!(client.until("$/progress", r#""kind":"end""#).await["params"]["token"], token);
        client.until_told("Cancelled").await;
    }
}

#[tokio::test]
async fn an_approval_is_answered_in_a_dialog_by_a_code_action_or_by_another_client() {
    let (sandbox, mut client, cart) = with_cart().await;
    let api = sandbox.daemon().await;
    let touch = |name: &str| Turn::call("bash", json!({ "command": format!("touch {name}") }));
    sandbox.provider.script([touch("first"), touch("second"), touch("third"), touch("fourth")]);
    client.execute(json!({ "command": "vantage.action", "arguments": [{ "uri": cart, "id": "tests" }] })).await;

    let dialog = client.until("window/showMessageRequest", "touch first").await;
    assert_eq!(dialog["params"]["actions"], json!([{ "title": "Allow" }, { "title": "Deny" }]));
    client.reply(&dialog, json!({ "title": "Allow" })).await;
    let dialog = client.until("window/showMessageRequest", "touch second").await;
    client.reply(&dialog, json!(null)).await;
    client.until_told("waits for your answer in the code actions").await;
    client.choose(&cart, [1, 1], "Show what waits").await;
    assert_has(client.until_shown().await.1, "touch second");
    client.choose(&cart, [1, 1], "Allow: ").await;

    let dialog = client.until("window/showMessageRequest", "touch third").await;
    let id = api.get("/v1/approvals").await.json["items"][0]["id"].take();
    api.post(&format!("/v1/approvals/{}", id.as_str().unwrap()), json!({ "decision": "allow" })).await;
    assert_eq!(client.until("$/cancelRequest", "").await["params"]["id"], dialog["id"]);
    let dialog = client.until("window/showMessageRequest", "touch fourth").await;
    client.reply(&dialog, json!({ "title": "Deny" })).await;
    client.until("$/progress", r#""kind":"end""#).await;
    let exists = ["first", "second", "third", "fourth"].map(|name| sandbox.project.join(name).exists());
    assert_eq!(exists, [true, true, true, false]);
}

#[tokio::test]
async fn an_approval_opens_no_dialog_once_the_user_has_typed() {
    let (sandbox, mut client, cart) = with_cart().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    client.execute(json!({ "command": "vantage.action", "arguments": [{ "uri": cart, "id": "tests" }] })).await;
    client.until("$/progress", "Asking").await;
    client.insert(&cart, [0, 0], "count = ").await;
    // The server answers an unknown request, but only after it has handled the typing.
    client.request("$/unknown", json!({})).await;
    feed.call("bash", r#"{"command":"touch first"}"#);
    feed.finish();
    client.until_told("waits for your answer in the code actions").await;
    assert_has(client.titles(&cart, [1, 1]).await, "Always allow");
    assert_lacks(client.unread(), "showMessageRequest");
}
