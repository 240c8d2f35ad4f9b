//! Rounds of change requests, and all the ways in which a round can end.

use serde_json::{Value, json};

use super::{SHOP, act, begin_round, editing, messages, reporting, round, shop, start, start_with, statuses, threads};
use crate::cli::front_ends::rpc::Rpc;
use crate::daemon::acp::puppet::Stage;
use crate::daemon::explain::{get, post, sent, told};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all, assert_lacks, until};

/// The added lines of each hunk of a message.
fn added(thread: &Value, message: usize) -> Value {
    thread["messages"][message]["hunks"].as_array().into_iter().flatten().map(|hunk| hunk["added"].clone()).collect()
}

#[tokio::test]
async fn each_request_comes_back_with_its_hunks_and_the_next_round_has_only_what_is_new() {
    let sandbox = shop().await;
    let decimal = start(&sandbox, "request", [2, 2], "Use Decimal.").await;
    let upper = start(&sandbox, "request", [9, 9], "Capitals, please.").await;
    let tax = start(&sandbox, "request", [5, 5], "Add the tax.").await;
    let notes = start_with(&sandbox, json!({ "kind": "request", "text": "Write notes." })).await;
    let rewrite = start_with(&sandbox, json!({ "kind": "request", "text": "Rewrite it in C." })).await;
    assert!(sandbox.provider.requests().is_empty());
    let first = round(
        &sandbox,
        [
            editing("amount = 0", "amount = Decimal(0)"),
            editing("item.name", "item.name.upper()"),
            Turn::call("write", json!({ "path": "NOTES", "content": "Notes\n" })),
            reporting("99", "done", "Wrong."),
            reporting(&decimal, "done", "Done."),
            reporting(&upper, "done", "Shouting."),
            reporting(&tax, "needs_answer", "Which rate?"),
            reporting(&notes, "done", "Written."),
            Turn::text("That is all."),
            reporting(&rewrite, "declined", "Too much."),
            Turn::text("Now that is all."),
        ],
    )
    .await;
    assert_has(told(&first)[3], "no request 99");
    assert_has_all(
        sent(&sandbox),
        &["Request 1 (shop.py:2): Use Decimal.", ">9\t    return item.name", "no report: 5."],
    );
    assert_eq!(statuses(&sandbox).await, json!(["done", "done", "needs_answer", "done", "declined"]));
    let all = threads(&sandbox).await;
    let hunks: Value = all.iter().map(|thread| added(thread, 1)).collect();
    assert_eq!(hunks, json!([[["    amount = Decimal(0)"]], [["    return item.name.upper()"]], [], [["Notes"]], []]));
    assert_eq!(json!([all[0]["line"], all[0]["changed"], all[0]["stale"]]), json!([2, true, false]));
    assert_eq!(get(&sandbox, "/v1/changes").await.json["items"].as_array().unwrap().len(), 2);

    assert_eq!(act(&sandbox, &tax, "reply", json!({ "text": "A fifth." })).await["status"], "pending");
    let turns =
        [editing("return amount", "return amount * 1.2"), reporting(&tax, "done", "Taxed."), Turn::text("Done.")];
    round(&sandbox, turns).await;
    let thread = threads(&sandbox).await.remove(2);
    assert_eq!(messages(&thread), ["user: Add the tax.", "model: Which rate?", "user: A fifth.", "model: Taxed."]);
    assert_eq!(added(&thread, 3), json!([["    return amount * 1.2"]]));
    assert_eq!(thread["session"], all[0]["session"]);
    let sent = sent(&sandbox);
    let (_, second_prompt) = sent.split_once("Now that is all.").unwrap();
    assert_has(second_prompt, "Request 3 (shop.py:5): A fifth.");
    ["Add the tax.", "Use Decimal."].iter().for_each(|earlier| assert_lacks(second_prompt, earlier));
}

#[tokio::test]
async fn a_model_that_gives_no_report_leaves_no_request_stuck() {
    let sandbox = shop().await;
    start(&sandbox, "request", [2, 2], "Use Decimal.").await;
    let forgotten = start(&sandbox, "request", [9, 9], "Capitals, please.").await;
    sandbox.provider.script([editing("amount = 0", "amount = Decimal(0)"), Turn::text("I used Decimal.")]);
    let body = json!({ "request_id": "once" });
    let accepted = post(&sandbox, "/v1/threads/send", body.clone()).await;
    assert_eq!(accepted.status, 202);
    assert_eq!(post(&sandbox, "/v1/threads/send", body).await.json, accepted.json);
    let thread = super::settled(&sandbox, &forgotten).await;
    assert_eq!(statuses(&sandbox).await, json!(["done", "needs_answer"]));
    assert_has_all(messages(&thread).join("\n"), &["model: I used Decimal.", "gave no report"]);
}

#[tokio::test]
async fn requests_outlive_a_refusal_a_failure_a_cancel_and_a_crash() {
    let sandbox = shop().await;
    let decimal = start(&sandbox, "request", [2, 2], "Use Decimal.").await;
    let upper = start(&sandbox, "request", [9, 9], "Capitals, please.").await;
    assert!(post(&sandbox, "/v1/threads/send", json!({ "settings": { "model": "nowhere/x" } })).await.status >= 400);
    assert_eq!(statuses(&sandbox).await, json!(["pending", "pending"]));
    assert_eq!(round(&sandbox, [Turn::error(400, "Bad weather")]).await.status, "failed");
    assert_eq!(statuses(&sandbox).await, json!(["pending", "pending"]));
    assert_has(&messages(&threads(&sandbox).await[0])[1], "Bad weather");

    let (waiting, feed) = Turn::live();
    let mut events = begin_round(&sandbox, [waiting]).await;
    feed.send("Hm");
    events.until("text.delta").await;
    post(&sandbox, "/v1/threads/send", json!({})).await.problem("conflict");
    act(&sandbox, &upper, "cancel", json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    assert_eq!(statuses(&sandbox).await, json!(["pending", "pending"]));

    let (waiting, feed) = Turn::live();
    let turns = [editing("amount = 0", "amount = Decimal(0)"), reporting(&decimal, "done", "Done."), waiting];
    let mut events = begin_round(&sandbox, turns).await;
    feed.send("Hm");
    events.until("text.delta").await;
    sandbox.kill_daemon().await;
    assert_eq!(statuses(&sandbox).await, json!(["done", "pending"]));
    assert_eq!(added(&threads(&sandbox).await[0], 3), json!([["    amount = Decimal(0)"]]));

    // A reply that is written during a round waits for the next round.
    let (waiting, feed) = Turn::live();
    let events = begin_round(&sandbox, [waiting, Turn::text("Done.")]).await;
    assert_eq!(act(&sandbox, &upper, "reply", json!({ "text": "Only the first letter." })).await["status"], "sent");
    feed.call("report_request", &json!({ "id": 2, "status": "declined", "message": "No." }).to_string());
    feed.finish();
    events.finish().await;
    assert_has(sent(&sandbox), "Request 2 (shop.py:9): Capitals, please.");
    assert_eq!(statuses(&sandbox).await, json!(["done", "pending"]));
    round(&sandbox, [reporting(&upper, "done", "Yes."), Turn::text("Done.")]).await;
    assert_has(sent(&sandbox), "Request 2 (shop.py:9): Only the first letter.");
}

#[tokio::test]
async fn an_outside_agent_edits_and_reports_in_a_round() {
    let stage = Stage::new().await;
    let sandbox = &stage.sandbox;
    sandbox.write("shop.py", SHOP);
    let id = start(sandbox, "request", [2, 2], "Use Decimal.").await;
    let events = begin_round(sandbox, []).await;
    let mut puppet = stage.agent().await;
    assert_has(puppet.prompted().await, "Request 1 (shop.py:2): Use Decimal.");
    let content = SHOP.replace("amount = 0", "amount = Decimal(0)");
    let written = puppet.call("fs/write_text_file", json!({ "path": stage.path("shop.py"), "content": content })).await;
    assert!(written["error"].is_null(), "{written}");

    let server = &puppet.opened["mcpServers"][0];
    let arguments = server["args"].as_array().unwrap().iter().map(|argument| argument.as_str().unwrap());
    let mut tools = Rpc::start(sandbox.command(server["command"].as_str().unwrap()).args(arguments));
    let client = json!({ "name": "agent", "version": "1" });
    tools
        .result("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }))
        .await;
    tools.notify("notifications/initialized", json!({})).await;
    let report = json!({ "id": id, "status": "done", "message": "It is a Decimal." });
    tools.result("tools/call", json!({ "name": "report_request", "arguments": report })).await;
    until("the report", async || messages(&threads(sandbox).await[0]).len() == 2).await;
    puppet.finish("Done.", events).await;
    let thread = threads(sandbox).await.remove(0);
    assert_eq!(json!([thread["status"], thread["messages"][1]["author"]]), json!(["done", "acp/puppet"]));
    assert_eq!(added(&thread, 1), json!([["    amount = Decimal(0)"]]));
}
