//! Findings: their locations, fixes, dismissals and formats.

use serde_json::json;

use super::*;
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn what_cannot_be_found_goes_back_to_the_model_and_is_named_in_the_end() {
    let sandbox = with_fault().await;
    let mut bad_fix = finding("cart.lua", 6, "return sum", "note", "Unrounded");
    bad_fix["fix"] = json!({ "old_text": "sum", "new_text": "total" });
    let findings = [bad_fix, wrong_sign(), finding("cart.lua", 1, "imagined()", "error", "Imagined")];
    let review = review_json(&sandbox, &[], (0..3).map(|_| submitting(&findings))).await;
    assert_has(sent(&sandbox), "the fix does not apply: its text occurs in more than one place");
    assert_eq!(column(&review["findings"], "line"), json!([4, 6]));
    let fix = json!({ "line": 4, "removed": [format!("    {FAULTY}")], "added": ["    sum = sum + item.price"] });
    assert_eq!(column(&review["findings"], "fix"), json!([fix, null]));
    assert_has(review["skipped"].to_string(), "Imagined");
}

#[tokio::test]
async fn prose_is_a_failure_and_the_earlier_review_stays() {
    let sandbox = with_fault().await;
    assert_has(review(&sandbox, &["--last"], []).await.stderr, "has no review");
    let first = review(&sandbox, &[], [submitting(&[wrong_sign()])]).await;
    let prose = review(&sandbox, &[], [Turn::text("Fine."), Turn::text("Really.")]).await;
    assert_eq!((first.code, prose.code), (Some(1), Some(2)));
    assert_has(prose.stderr, "answered in prose");
    assert_eq!(review(&sandbox, &["--last"], []).await.stdout, first.stdout);
}

#[tokio::test]
async fn the_exit_code_follows_the_threshold() {
    let sandbox = with_fault().await;
    let warned = review(&sandbox, &[], [submitting(&[finding("cart.lua", 4, FAULTY, "warning", "Sign")])]).await;
    assert_eq!(warned.code, Some(0));
    for (threshold, code) in [("error", 0), ("warning", 1), ("note", 1), ("never", 0)] {
        assert_eq!(review(&sandbox, &["--last", "--fail-on", threshold], []).await.code, Some(code), "{threshold}");
    }
}

#[tokio::test]
async fn a_fix_is_a_pending_hunk_that_keeps_line_endings_and_applies_once() {
    let sandbox = with_fault().await;
    let mut guard = finding("cart.lua", 2, "local sum = 0", "warning", "No guard");
    guard["fix"] = json!({ "old_text": "local sum = 0", "new_text": "local sum = 0\n  assert(items)" });
    let ids = column(&review_json(&sandbox, &[], [submitting(&[wrong_sign(), guard])]).await["findings"], "id");
    let moved = format!("\u{feff}-- new\n{}", read(&sandbox, "cart.lua")).replace('\n', "\r\n");
    let path = sandbox.write("cart.lua", &moved);
    for (id, code) in [(0, 0), (1, 0), (0, 2), (1, 2)] {
        assert_eq!(review(&sandbox, &["--fix", ids[id].as_str().unwrap()], []).await.code, Some(code));
    }
    assert_eq!(read(&sandbox, "cart.lua"), moved.replace("sum - ", "sum + ").replace("= 0", "= 0\r\n  assert(items)"));
    sandbox.daemon().await.post("/v1/changes", json!({ "path": path, "action": "reject" })).await;
    assert_eq!(read(&sandbox, "cart.lua"), moved);
}

#[tokio::test]
async fn a_dismissal_outlasts_new_words_moved_lines_and_restarts_but_hides_nothing_graver() {
    let sandbox = with_fault().await;
    let first = review_json(&sandbox, &[], [submitting(&[finding("cart.lua", 4, FAULTY, "warning", "Sign")])]).await;
    review(&sandbox, &["--dismiss", first["findings"][0]["id"].as_str().unwrap()], []).await;
    assert_has(review(&sandbox, &["--last"], []).await.stdout, "No findings (1 dismissed)");
    sandbox.vantage(&["stop"]).await;
    sandbox.write("cart.lua", format!("-- new\n{}", read(&sandbox, "cart.lua")));
    let mut findings = [
        finding("cart.lua", 5, FAULTY, "warning", "Minus?"),
        finding("cart.lua", 5, FAULTY, "error", "Graver"),
        finding("cart.lua", 7, "return sum", "note", "Elsewhere"),
    ];
    findings.iter_mut().for_each(|finding| finding["repeats"] = first["findings"][0]["id"].clone());
    let second = review_json(&sandbox, &[], [submitting(&findings)]).await;
    assert_eq!(
        (column(&second["findings"], "title"), &second["dismissed"]),
        (json!(["Graver", "Elsewhere"]), &json!(1))
    );
    assert_has(review(&sandbox, &["--forget-dismissed"], []).await.stdout, "Forgot 1 dismissal.");
    assert_eq!(review_json(&sandbox, &[], [submitting(&findings)]).await["dismissed"], 0);
}

#[tokio::test]
async fn each_format_has_the_findings_and_keeps_a_models_words_text() {
    let sandbox = with_fault().await;
    sandbox.write(ODD, "one\n");
    sandbox.write(".env", "KEY=1\n");
    let mut removed = finding("cart.lua", 4, "sum = sum + item.price", "warning", "Was `a_b`");
    removed["side"] = json!("left");
    let hostile = finding(ODD, 1, "one", "note", "\x1b[2J\u{9b}\0 ![x](y) <b>");
    let text = review(&sandbox, &[], [submitting(&[hostile, removed, wrong_sign()])]).await.stdout;
    let format = async |name| review(&sandbox, &["--last", "--format", name], []).await.stdout;
    let (markdown, json, sarif) = (format("markdown").await, format("json").await, format("sarif").await);
    for output in [&text, &markdown, &json, &sarif] {
        assert!(!output.contains(|c: char| c.is_control() && c != '\n'), "{output:?}");
        assert_has(output, ".env");
    }
    assert_has(
        &text,
        "    │ sum = sum - item.price\n    It goes wrong.\n    -    sum = sum - item.price\n    +    sum = sum +",
    );
    assert_has(&text, "cart.lua:4: warning: Was `a_b` (in the old version)");
    assert_has(&text, "1 error, 1 warning, 1 note in 2 files of HEAD → the working tree.");
    assert_has(&markdown, "## error: Wrong sign\n\ncart.lua:4\n");
    assert_has(&markdown, "## warning: Was `a_b`\n");
    assert_lacks(&markdown, "![x]");

    let api = sandbox.daemon().await;
    let id = serde_json::from_str::<Value>(&json).unwrap()["id"].as_str().unwrap()[..10].to_owned();
    let route = |path: &str, format| format!("{path}?format={format}&workspace={}", sandbox.project.display());
    let served = api.request(reqwest::Method::GET, &route("/v1/review", "markdown")).send().await.unwrap();
    assert_eq!(served.headers()["content-type"], "text/markdown; charset=utf-8");
    assert_eq!(served.text().await.unwrap().trim_end(), markdown.trim_end());
    api.get(&route("/v1/review", "pdf")).await.problem("invalid_request");
    let sarif: Value = serde_json::from_str(&sarif).unwrap();
    let served = api.get(&route(&format!("/v1/reviews/{id}"), "sarif")).await;
    assert_eq!((&*served.content_type, &served.json), ("application/sarif+json", &sarif));
    assert_eq!(sandbox.json_lines(&["review", "--list", "--json"]).await.len(), 1);
    let finding_id = sarif["runs"][0]["results"][2]["properties"]["id"].as_str().unwrap();
    sandbox.succeed(&["review", "--dismiss", &finding_id[..6]]).await;
    let results = &sarif["runs"][0]["results"];
    assert_eq!(column(results, "level"), json!(["error", "warning", "note"]));
    let location = |index: usize| &results[index]["locations"][0]["physicalLocation"];
    assert_eq!((&location(0)["region"], &location(1)["region"]), (&json!({ "startLine": 4 }), &Value::Null));
    assert_eq!(location(2)["artifactLocation"]["uri"], "-a%20%5Bid%5D%20%25%23%7C%E7%AC%94%E8%AE%B0.txt");
    assert_eq!(results[0]["fixes"][0]["artifactChanges"][0]["replacements"][0]["deletedRegion"]["endLine"], 5);
}

#[tokio::test]
async fn a_fix_does_not_go_to_the_same_text_amid_other_code() {
    let sandbox = with_fault().await;
    let id = review_json(&sandbox, &[], [submitting(&[wrong_sign()])]).await["findings"][0]["id"].clone();
    let other = format!("local function refund(item)\n    {FAULTY}\n  log(sum)\n");
    sandbox.write("cart.lua", &other);
    let output = review(&sandbox, &["--fix", id.as_str().unwrap()], []).await;
    assert_eq!((output.code, read(&sandbox, "cart.lua")), (Some(2), other));
    assert_has(output.stderr, "only amid other code");
}

#[tokio::test]
async fn every_submission_of_a_turn_counts() {
    let sandbox = with_fault().await;
    let note = finding("cart.lua", 6, "return sum", "note", "Unrounded");
    let turn = submitting(&[wrong_sign()]).and_call("submit_review", json!({ "findings": [note] }));
    let output = review(&sandbox, &[], [turn]).await;
    assert_eq!(output.code, Some(1));
    assert_has(output.stdout, "1 error, 1 note in");
}

#[tokio::test]
async fn a_refused_submission_is_corrected_though_another_of_its_turn_was_taken() {
    let sandbox = with_fault().await;
    let note = finding("cart.lua", 6, "return sum", "note", "Unrounded");
    let misplaced = finding("cart.lua", 1, "imagined()", "error", "Wrong sign");
    let first = submitting(&[misplaced]).and_call("submit_review", json!({ "findings": [note] }));
    let output = review(&sandbox, &[], [first, submitting(&[wrong_sign(), note])]).await;
    assert_eq!(output.code, Some(1));
    assert_has(output.stdout, "1 error, 1 note in");
}

#[tokio::test]
async fn a_skipped_error_fails_the_review_with_or_without_other_findings() {
    let sandbox = with_fault().await;
    let findings = [
        finding("cart.lua", 1, "imagined()", "error", "Imagined"),
        finding("cart.lua", 6, "return sum", "note", "Unrounded"),
    ];
    for count in [1, 2] {
        let output = review(&sandbox, &[], (0..3).map(|_| submitting(&findings[..count]))).await;
        assert_eq!(output.code, Some(1), "{output:?}");
        assert_has(&output.stdout, "Skipped cart.lua:1: no line there has the anchor's text");
        assert_has(&output.stdout, "for the error \"Imagined\"");
    }
}

#[tokio::test]
async fn a_marked_anchor_a_missing_side_and_a_common_word_for_a_severity_are_understood() {
    let sandbox = with_fault().await;
    let mut loose = finding("cart.lua", 4, &format!("+    {FAULTY}"), "high", "Sign");
    loose.as_object_mut().unwrap().remove("side");
    assert_has(review(&sandbox, &[], [submitting(&[loose])]).await.stdout, "cart.lua:4: error: Sign [");
}

#[tokio::test]
async fn a_review_says_that_it_waits_for_a_busy_provider() {
    let sandbox = with_fault().await;
    let api = sandbox.daemon().await;
    sandbox.provider.script([Turn::error(429, "Slow down").retry_after(30)]);
    let mut events = api.run(&api.session().await, json!({ "command": "review" })).await;
    while !events.until("tool.output").await["text"].as_str().unwrap().contains("Slow down") {}
    assert_eq!(sandbox.provider.requests().len(), 1);
}

#[tokio::test]
async fn a_rule_that_denies_editing_a_file_denies_its_fix() {
    let sandbox = with_fault().await;
    let id = review_json(&sandbox, &[], [submitting(&[wrong_sign()])]).await["findings"][0]["id"].clone();
    let before = read(&sandbox, "cart.lua");
    sandbox.configure_more("[permission.deny.edit.arguments]\npath = ['cart']");
    let output = review(&sandbox, &["--fix", id.as_str().unwrap()], []).await;
    assert_eq!((output.code, read(&sandbox, "cart.lua")), (Some(2), before));
    assert_has(output.stderr, "permission.deny.edit");
}
