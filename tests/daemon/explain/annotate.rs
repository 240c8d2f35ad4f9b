//! The `annotate` command, and the check of what a model submits.

use serde_json::{Value, json};

use super::{CART, annotating, offered, post, result, run, sent, told};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

fn annotate(args: Value) -> Value {
    json!({ "command": "annotate", "args": args, "context": [{ "type": "code", "path": "cart.lua", "language": "lua" }] })
}

async fn with_cart() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART);
    sandbox
}

async fn stored(sandbox: &Sandbox) -> Vec<String> {
    let path = format!("/v1/annotations?path={}/cart.lua", sandbox.project.display());
    let items = sandbox.daemon().await.get(&path).await.json["items"].take();
    items.as_array().unwrap().iter().map(|it| format!("{} {}", it["line"], it["text"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn a_wrong_line_is_corrected_and_what_cannot_be_found_goes_back() {
    let sandbox = with_cart().await;
    let first = annotating(&[(1, "local sum = 0", "Starts."), (3, "end", "Which?"), (2, "invented()", "Lost.")]);
    let second = annotating(&[(1, "local sum = 0", "Starts."), (5, "end", "This.")]);
    let outcome = run(&sandbox, annotate(json!({ "max": 5 })), [first, second]).await;
    assert_has(told(&outcome)[0], "at several others: 5, 7");
    assert_has(told(&outcome)[0], "line 2 of cart.lua:1-7: no line there has");
    assert_eq!(result(&outcome)["annotations"][0]["line"], 2);
    assert_eq!(stored(&sandbox).await, ["2 Starts.", "5 This."]);
    assert_eq!(offered(&sandbox), ["submit_annotations"]);

    run(&sandbox, json!({ "command": "question", "prompt": "Well?" }), [Turn::text("Fine.")]).await;
    assert_lacks(sent(&sandbox), "Annotate");
}

#[tokio::test]
async fn a_model_that_keeps_missing_still_gives_the_notes_that_fit() {
    let sandbox = with_cart().await;
    let turns = [1, 2, 3].map(|line| annotating(&[(6, "return sum", "Kept."), (line, "invented()", "Lost.")]));
    let outcome = run(&sandbox, annotate(json!({})), turns).await;
    assert_has(result(&outcome)["skipped"][0].as_str().unwrap(), "line 3 of cart.lua");
    assert_eq!(stored(&sandbox).await, ["6 Kept."]);
}

#[tokio::test]
async fn annotations_add_up_within_their_budget_and_replace_those_on_their_line() {
    let sandbox = with_cart().await;
    let three = annotating(&[(2, "local sum = 0", "Old."), (6, "return sum", "Stays."), (7, "end", "Over budget.")]);
    run(&sandbox, annotate(json!({})), [three]).await;
    sandbox.write("cart.lua", format!("-- Moved down.\n{CART}"));
    run(&sandbox, annotate(json!({})), [annotating(&[(3, "local sum = 0", "New.")])]).await;
    sandbox.kill_daemon().await;
    assert_eq!(stored(&sandbox).await, ["7 Stays.", "3 New."]);
}

#[tokio::test]
async fn the_budget_counts_lines_of_code() {
    let sandbox = Sandbox::new().await;
    for (count, args, budget) in [
        (1, json!({}), 1),
        (20, json!({}), 5),
        (200, json!({}), 12),
        (2, json!({ "scope": "buffer" }), 3),
        (40, json!({ "scope": "buffer" }), 6),
        (200, json!({ "scope": "buffer" }), 24),
        (2, json!({ "max": 30 }), 30),
    ] {
        sandbox.write("cart.lua", "code()\n\n  -- comment\n".repeat(count));
        result(&run(&sandbox, annotate(args), [annotating(&[])]).await);
        assert_has(sent(&sandbox), &format!("at most {budget} annotation"));
    }
    assert_has(post(&sandbox, "/v1/runs", annotate(json!({ "max": 0 }))).await.problem("invalid_request"), "`max`");
    sandbox.write("cart.lua", "\n \n");
    assert_has(post(&sandbox, "/v1/runs", annotate(json!({}))).await.problem("invalid_request"), "is blank");
}

#[tokio::test]
async fn the_completion_runtime_reads_json_and_prose_changes_nothing() {
    let sandbox = with_cart().await;
    let completion = || annotate(json!({ "runtime": "completion" }));
    let answer =
        "Sure!\n```json\n{\"annotations\": [{\"line\": 1, \"anchor\": \"return sum\", \"text\": \"Ends.\"}]}\n```";
    result(&run(&sandbox, completion(), [Turn::text(answer)]).await);
    assert!(offered(&sandbox).is_empty());

    let misplaced = r#"[{"line": 1, "anchor": "invented()", "text": "Lost."}]"#;
    for (body, turns, cause) in [
        (completion(), vec![Turn::text("Nice code.")], "prose"),
        (completion(), vec![Turn::text(misplaced)], "fits the code"),
        (annotate(json!({})), vec![Turn::text("Nice code."), Turn::text("Really.")], "prose"),
    ] {
        let error = run(&sandbox, body, turns).await.error;
        assert_eq!(error["code"], "unusable_answer");
        assert_has(error["detail"].as_str().unwrap(), cause);
    }
    assert_eq!(stored(&sandbox).await, ["6 Ends."]);
}
