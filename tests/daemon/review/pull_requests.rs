//! Posting to a pull request, and reading its comments.

use serde_json::json;

use super::github::with_pull_request;
use super::*;
use crate::support::{BINARY, assert_has, assert_has_all, assert_lacks};

/// A finding whose fix spans two lines, and a finding outside the diff.
pub fn two_findings() -> Turn {
    let mut sign = wrong_sign();
    sign["description"] = json!("Use `items[1]`, @author. ![x](y)");
    sign["fix"] = json!({ "old_text": "do\n    sum = sum - item", "new_text": "do -- all\n    sum = sum + item" });
    let caller = finding("bill.lua", 1, "return total(items)", "warning", "Negative bill");
    Turn::call("submit_review", json!({ "findings": [sign, caller], "summary": "It subtracts." }))
}

/// Makes the next command start as a CI job does.
pub async fn forget_everything(sandbox: &Sandbox) {
    sandbox.vantage(&["stop"]).await;
    fs::remove_file(sandbox.state.join("vantage.db")).unwrap();
}

#[tokio::test]
async fn a_review_is_posted_once_and_replies_go_both_ways() {
    let (sandbox, github) = with_pull_request().await;
    let dry_run = github.review(&sandbox, &["--post", "--dry-run"], [two_findings()]).await;
    assert_has_all(sent(&sandbox), &["Subtract refunds", "Totals stay the same."]);
    assert_has(dry_run.stderr, "=== cart.lua:4\n**error:** Wrong sign");
    assert!(github.data().reviews.is_empty());

    let api = sandbox.daemon().await;
    let route = format!("/v1/threads?workspace={}", sandbox.project.display());
    let own = json!({ "kind": "comment", "text": "Why zero?", "path": "cart.lua", "range": { "start": 1, "end": 2 } });
    assert_eq!(api.post(&route, own).await.status, 201);
    api.post(&route, json!({ "kind": "request", "text": "Only for the model." })).await;
    let posted = github.review(&sandbox, &["--last", "--post"], []).await;
    assert_eq!(posted.code, Some(1), "{posted:?}");
    assert_has(github.review(&sandbox, &["--post"], [two_findings()]).await.stderr, "nothing new to post");
    {
        let mut data = github.data();
        let [review] = &data.reviews[..] else { panic!("{:?}", data.reviews) };
        assert_has_all(
            review["body"].as_str().unwrap(),
            &["It subtracts.", "In `bill.lua`, line 1:\n\n**warning:** Negative bill"],
        );
        assert_lacks(review.to_string(), "Only for the model");
        let [sign, own] = &data.comments[..] else { panic!("{:?}", data.comments) };
        assert_eq!((&sign["start_line"], &sign["line"], &own["line"]), (&json!(3), &json!(4), &json!(2)));
        assert_eq!(own["start_line"], 1);
        let suggestion = "```suggestion\n  for _, item in ipairs(items) do -- all\n    sum = sum + item.price\n```";
        assert_has_all(sign["body"].as_str().unwrap(), &[r"Use `items[1]`, @&#8288;author. !\[x\](y)", suggestion]);
        for count in 1..=110 {
            data.reply(1, "author", &json!(format!("Reply {count}.")));
        }
        data.issue_comments.push(json!({ "id": 1, "user": null, "body": "Nice." }));
    }
    for count in ["111 new comments", "0 new comments"] {
        assert_has(github.review(&sandbox, &["--comments"], []).await.stdout, count);
    }
    let thread = threads(&sandbox, "finding").await[0].take();
    assert_eq!(
        (&thread["messages"][110]["author"], &thread["messages"][110]["text"]),
        (&json!("author"), &json!("Reply 110."))
    );
    assert_eq!(column(&threads(&sandbox, "comment").await, "title"), json!(["Why zero?", "Nice."]));

    let reply = format!("/v1/threads/{}/reply", thread["id"].as_str().unwrap());
    assert_eq!(api.post(&reply, json!({ "text": "Still wrong.", "answer": false })).await.status, 200);
    for _ in 0..2 {
        github.review(&sandbox, &["--last", "--post"], []).await;
    }
    let data = github.data();
    assert_eq!((data.comments.len(), &data.comments[112]["in_reply_to_id"]), (113, &json!(1)));
    assert_eq!(data.reviews.len(), 1);
}

#[tokio::test]
async fn a_job_with_no_database_continues_its_own_review_and_believes_nobody_elses() {
    let (sandbox, github) = with_pull_request().await;
    github.review(&sandbox, &["--post"], [two_findings()]).await;
    sandbox.write("notes.txt", "pushed later\n");
    github.push(&sandbox).await;
    forget_everything(&sandbox).await;
    // GitHub shows no lines of a diff that is too large.
    github.data().patch.clear();
    let later = finding("notes.txt", 1, "pushed later", "note", "Vague");
    let output = github.review(&sandbox, &["--post"], [submitting(&[later])]).await;
    assert_eq!(output.code, Some(1), "{output:?}");
    assert_has(sent(&sandbox), "error at cart.lua:4: Wrong sign");
    assert_lacks(sent(&sandbox), "=== cart.lua");
    assert_eq!(github.data().comments.len(), 1);
    assert_has_all(
        github.data().reviews[1]["body"].as_str().unwrap(),
        &["Still open:\n\n- Wrong sign", "**note:** Vague"],
    );

    sandbox.write("more.txt", "pushed last\n");
    github.push(&sandbox).await;
    forget_everything(&sandbox).await;
    github.data().reviews.iter_mut().for_each(|review| review["user"]["login"] = json!("author"));
    github.review(&sandbox, &["--pr"], [submitting(&[])]).await;
    assert_has(sent(&sandbox), "=== cart.lua");

    sandbox.write("more.txt", "pushed during the review\n");
    github.push(&sandbox).await;
    assert_has(github.review(&sandbox, &["--last", "--post"], []).await.stderr, "has new commits since its review");
}

#[tokio::test]
async fn a_token_goes_only_to_the_server_that_it_was_given_for() {
    let sandbox = with_fault().await;
    let server = sandbox.provider.url();
    for (own_server, is_sent) in [(format!("{server}/other"), false), (String::new(), false), (server.clone(), true)] {
        let mut command = sandbox.command(BINARY);
        command.args(["review", "--pr", &format!("{server}/shop/cart/pulls/7")]);
        let output = Output::of(command.env("GITEA_URL", own_server).env("GITEA_TOKEN", "made-up-token")).await;
        assert_eq!((output.code, output.stderr.contains("No token is set")), (Some(2), !is_sent), "{output:?}");
        let request = sandbox.provider.requests_to("/api/v1/repos/shop/cart/pulls/7").pop().unwrap();
        assert_eq!(request.headers.contains_key("authorization"), is_sent);
    }
}

#[tokio::test]
async fn a_retry_posts_what_it_has_covered_and_a_push_refuses_an_unposted_finding() {
    let (sandbox, github) = with_pull_request().await;
    sandbox.configure_more("context_window = 8000");
    sandbox.write("long.txt", (0..1500).map(|n| format!("long_{n} = {n}\n")).collect::<String>());
    github.push(&sandbox).await;
    let mut has_failed = false;
    sandbox.provider.improvise(move |request| {
        let fails = request.body.to_string().contains("long_1499") && !std::mem::replace(&mut has_failed, true);
        let mut findings = Vec::new();
        if request.body.to_string().contains("mind the signs") {
            findings.push(wrong_sign());
        }
        Some(if fails { Turn::error(400, "no more") } else { submitting(&findings) })
    });
    for (code, posts) in [(2, 1), (0, 2), (0, 2)] {
        let output = github.review(&sandbox, &["--post"], []).await;
        assert_eq!((output.code, github.data().reviews.len()), (Some(code), posts), "{output:?}");
        forget_everything(&sandbox).await;
    }
    assert_lacks(github.data().reviews[1].to_string(), "Not reviewed");

    github.review(&sandbox, &["--pr", "--lens", "mind the signs"], []).await;
    sandbox.write("more.txt", "pushed later\n");
    github.push(&sandbox).await;
    assert_has(github.review(&sandbox, &["--last", "--post"], []).await.stderr, "has new commits since its review");
}
