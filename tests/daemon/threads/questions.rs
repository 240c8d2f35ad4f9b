//! Questions, replies and statuses.

use reqwest::Method;
use serde_json::json;

use super::{SHOP, act, messages, round, settled, shop, start, start_with, statuses, threads};
use crate::daemon::explain::{annotating, get, offered, post, route, run, sent};
use crate::support::provider::Turn;
use crate::support::{Events, Reply, assert_has, assert_has_all, assert_lacks, until};

#[tokio::test]
async fn a_question_and_its_reply_are_answered_and_go_with_their_conversation() {
    let sandbox = shop().await;
    let api = sandbox.daemon().await;
    let mut events = Events::of(api.request(Method::GET, "/v1/threads/events")).await;
    assert_eq!(events.until("threads.changed").await["paths"], json!([]));
    sandbox.provider.script([Turn::text("It adds prices."), Turn::text("It is zero.")]);
    let id = start(&sandbox, "question", [3, 4], "/what is this loop?").await;
    assert_eq!(events.until("threads.changed").await["paths"], json!([sandbox.project.join("shop.py")]));
    let first = settled(&sandbox, &id).await;
    assert_eq!(
        json!([first["kind"], first["status"], first["path"], first["line"]]),
        json!(["question", "answered", "shop.py", 3])
    );
    assert_has_all(sent(&sandbox), &[">4\t        amount += item.price", "/what is this loop?"]);
    assert!(!offered(&sandbox).contains(&"edit".into()));

    assert_eq!(act(&sandbox, &id, "resolve", json!({})).await["group"], "closed");
    assert_eq!(act(&sandbox, &id, "reopen", json!({})).await["status"], "answered");
    act(&sandbox, &id, "reply", json!({ "text": "And with no items?" })).await;
    let second = settled(&sandbox, &id).await;
    assert_eq!(messages(&second)[1..], ["model: It adds prices.", "user: And with no items?", "model: It is zero."]);
    assert_has_all(sent(&sandbox), &["/what is this loop?", "It adds prices.", "And with no items?"]);

    for (thread, left) in [(second, 1), (first, 0)] {
        let session = format!("/v1/sessions/{}", thread["session"].as_str().unwrap());
        until("the conversation to be deleted", async || {
            Reply::to(api.request(Method::DELETE, &session)).await.status < 300
        })
        .await;
        assert_eq!(threads(&sandbox).await.len(), left);
        assert_lacks(sandbox.written(), "It is zero.");
    }
}

#[tokio::test]
async fn a_question_with_no_answer_is_kept_and_can_be_sent_again() {
    let sandbox = shop().await;
    sandbox.configure("model = 'nowhere/test'");
    let id = start_with(&sandbox, json!({ "kind": "question", "text": "Why?" })).await;
    let refused = settled(&sandbox, &id).await;
    assert_eq!(json!([refused["status"], refused["group"], refused["path"]]), json!(["failed", "needs_you", null]));
    assert_has(&messages(&refused)[1], "nowhere");

    sandbox.configure_more("");
    let (waiting, _feed) = Turn::live();
    sandbox.provider.script([waiting]);
    assert_eq!(act(&sandbox, &id, "reply", json!({})).await["status"], "sent");
    for action in ["reply", "resolve", "request"] {
        assert_has(
            post(&sandbox, &format!("/v1/threads/{id}/{action}"), json!({})).await.problem("conflict"),
            "cancel",
        );
    }
    until("the request", async || !sandbox.provider.requests().is_empty()).await;
    act(&sandbox, &id, "cancel", json!({})).await;
    assert_eq!(messages(&settled(&sandbox, &id).await)[2], "notice: No answer. Cancelled.");
    sandbox.provider.script([Turn::text("Because.")]);
    act(&sandbox, &id, "reply", json!({})).await;
    assert_eq!(messages(&settled(&sandbox, &id).await)[3], "model: Because.");
    post(&sandbox, &format!("/v1/threads/{id}/reply"), json!({})).await.problem("invalid_request");
}

#[tokio::test]
async fn bad_threads_are_refused_and_nothing_is_stored() {
    let sandbox = shop().await;
    let range = |start, end| json!({ "start": start, "end": end });
    for (body, cause) in [
        (json!({ "kind": "request", "text": " \n" }), "blank"),
        (json!({ "kind": "finding", "text": "Bad." }), "`kind`"),
        (json!({ "kind": "request", "text": "Go.", "range": range(1, 1) }), "need a `path`"),
        (json!({ "kind": "request", "text": "Go.", "path": "gone.py" }), "gone.py"),
        (json!({ "kind": "request", "text": "Go.", "path": "../home" }), "outside the workspace"),
        (json!({ "kind": "request", "text": "Go.", "path": "shop.py", "range": range(0, 1) }), "lines 1-9"),
        (json!({ "kind": "request", "text": "Go.", "path": "shop.py", "range": range(9, 10) }), "lines 1-9"),
    ] {
        assert_has(post(&sandbox, "/v1/threads", body).await.problem("invalid_request"), cause);
    }
    post(&sandbox, "/v1/threads", json!({ "kind": "request", "text": "x".repeat(300_000) })).await.problem("too_large");
    post(&sandbox, "/v1/threads/7/resolve", json!({})).await.problem("not_found");
    assert_has(post(&sandbox, "/v1/threads/seven/reply", json!({})).await.problem("invalid_request"), "number");
    assert_has(post(&sandbox, "/v1/threads/send", json!({})).await.problem("conflict"), "No request is pending");
    assert_has(
        post(&sandbox, "/v1/runs", json!({ "command": "round", "prompt": "Go." })).await.problem("invalid_request"),
        "`vantage threads`",
    );
    assert_eq!(statuses(&sandbox).await, json!([]));
}

#[tokio::test]
async fn an_annotation_is_a_thread_and_its_replies_outlive_it() {
    let sandbox = shop().await;
    let request =
        json!({ "command": "annotate", "args": { "max": 3 }, "context": [{ "type": "code", "path": "shop.py" }] });
    let notes =
        [(2, "amount = 0", "Floats lose cents."), (5, "return amount", "Round it."), (9, "return item.name", "Fine.")];
    run(&sandbox, request, [annotating(&notes)]).await;
    assert_eq!(threads(&sandbox).await[0]["kind"], "annotation");
    sandbox.provider.script([Turn::text("Use Decimal.")]);
    act(&sandbox, "1", "reply", json!({ "text": "What instead?" })).await;
    assert_eq!(settled(&sandbox, "1").await["status"], "open");
    assert_eq!(act(&sandbox, "2", "request", json!({})).await["kind"], "request");

    let cleared = post(&sandbox, "/v1/annotations/dismiss", json!({ "path": sandbox.project.join("shop.py") })).await;
    assert_eq!(cleared.json["count"], 2);
    assert_eq!(statuses(&sandbox).await, json!(["dismissed", "pending"]));
    round(&sandbox, [Turn::text("No.")]).await;
    assert_has(sent(&sandbox), "Round it.");
    let cleared = Reply::to(sandbox.daemon().await.request(Method::DELETE, &route(&sandbox, "/v1/threads"))).await;
    assert_eq!(cleared.json["count"], 1);
    get(&sandbox, "/v1/threads/1").await.problem("not_found");
}

#[tokio::test]
async fn the_model_knows_which_version_a_question_is_about() {
    let sandbox = shop().await;
    let version = json!({ "label": "main", "commit": "abc123", "side": "left" });
    let old = SHOP.replace("amount = 0", "amount = None");
    let range = json!({ "start": 2, "end": 2 });
    let expected = [">2\t    amount = None", "old side of a diff: the file at `main`, commit abc123"];
    let code = json!({ "type": "code", "path": "shop.py", "text": old, "range": range, "version": version });
    run(&sandbox, json!({ "command": "question", "prompt": "Why?", "context": [code] }), [Turn::text("A bug.")]).await;
    assert_has_all(sent(&sandbox), &expected);

    sandbox.provider.script([Turn::text("A bug.")]);
    let body = json!({ "kind": "question", "text": "Why?", "path": "shop.py", "range": range, "source": old, "version": version });
    let thread = settled(&sandbox, &start_with(&sandbox, body).await).await;
    assert_eq!(json!([thread["status"], thread["stale"], thread["version"]]), json!(["answered", true, version]));
    assert_has_all(sent(&sandbox), &expected);
}

#[tokio::test]
async fn secrets_and_private_files_stay_out_of_threads_and_rounds() {
    let sandbox = shop().await;
    let url = sandbox.provider.url();
    sandbox.configure_more(&format!(
        "[providers.cloud]\napi = 'openai-chat'\nbase_url = '{url}/v1'\n[[privacy]]\nfolder = 'private'\nproviders = ['local']"
    ));
    let key = "k9Zr4Tq7Lm2Xv8Bn5Wc3";
    sandbox.write(".env", format!("API_TOKEN={key}\n"));
    sandbox.write("private/plan.txt", "the merger is in May\n");
    let on_first_line = |kind: &str, path: &str, text: &str| json!({ "kind": kind, "text": text, "path": path, "range": { "start": 1, "end": 1 } });
    start_with(&sandbox, on_first_line("request", ".env", &format!("Replace {key}."))).await;
    sandbox.provider.script([Turn::text("It says May."), Turn::text("The plan says June.")]);
    for path in ["private/plan.txt", "shop.py"] {
        let id = start_with(&sandbox, on_first_line("question", path, "When?")).await;
        assert_eq!(settled(&sandbox, &id).await["status"], "answered");
        act(&sandbox, &id, "request", json!({ "text": "Postpone it." })).await;
    }

    sandbox.provider.script([Turn::text("I cannot.")]);
    let send = sandbox.daemon().await.request(Method::POST, &route(&sandbox, "/v1/threads/send"));
    let outcome = Events::of(send.json(&json!({ "settings": { "model": "cloud/test" } }))).await.finish().await;
    assert_eq!(outcome.status, "completed");
    assert_has_all(sent(&sandbox), &["Postpone it.", "def total", "may not read"]);
    for private in [key, "merger", "May", "June"] {
        assert_lacks(sent(&sandbox), private);
    }
    assert_lacks(sandbox.written(), key);
}
