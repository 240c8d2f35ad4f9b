//! The pass that checks each finding.

use serde_json::json;

use super::*;
use crate::support::{assert_has, assert_has_all};

#[tokio::test]
async fn it_drops_what_is_refuted_or_repeated_and_marks_what_it_cannot_confirm() {
    let sandbox = with_fault().await;
    sandbox.configure_more("[review]");
    let titles = ["Wrong sign", "Subtracts", "Imagined", "Doubtful", "Forgotten", "Repeats the imagined"];
    let findings = titles.map(|title| finding("cart.lua", 4, FAULTY, "error", title));
    sandbox.provider.improvise(|request| {
        let id = |title| id_in(request, title);
        request.body["tools"].to_string().contains("submit_verdicts").then(|| {
            let verdicts = json!([
                // Two findings that name each other must not both go.
                { "id": id("Wrong sign"), "verdict": "duplicate", "duplicate_of": id("Subtracts") },
                { "id": id("Subtracts"), "verdict": "duplicate", "duplicate_of": id("Wrong sign") },
                { "id": id("Imagined"), "verdict": "refuted", "reason": "Line 2 sets it." },
                { "id": id("Doubtful"), "verdict": "confirmed", "test": 1 },
                { "id": id("Repeats the imagined"), "verdict": "duplicate", "duplicate_of": id("Imagined") },
            ]);
            Turn::call("submit_verdicts", json!({ "verdicts": verdicts }))
        })
    });
    let review = review_json(&sandbox, &[], [submitting(&findings)]).await;
    assert_eq!(
        column(&review["findings"], "title"),
        json!(["Subtracts", "Doubtful", "Forgotten", "Repeats the imagined"])
    );
    assert_eq!(column(&review["findings"], "verified"), json!([false, true, false, false]));
    assert_eq!(review["findings"][1]["proof"], Value::Null);
    assert_has_all(review["dropped"].to_string(), &["Line 2 sets it", "it repeats the finding"]);
    assert_has(sent(&sandbox), r"\t4\t+    sum = sum - item.price");
    assert!(!sandbox.provider.requests().iter().any(|request| request.body.to_string().contains(r#""run_test""#)));
}

#[tokio::test]
async fn a_failed_pass_keeps_the_finding_and_proving_needs_the_sandbox() {
    let sandbox = with_fault().await;
    sandbox.configure_more("[review]");
    let output = review(&sandbox, &[], [submitting(&[wrong_sign()]), Turn::error(400, "It broke.")]).await;
    assert_eq!(output.code, Some(1));
    assert_has_all(output.stdout, &["error: Wrong sign", "(unverified)", "The second pass failed", "It broke."]);
    assert_has(review(&sandbox, &["--prove"], []).await.stderr, "needs the sandbox");
    assert_eq!(sandbox.provider.requests().len(), 2);
}
