//! `vantage threads` and `vantage blame`.

use serde_json::{Value, json};

use crate::daemon::explain::sent;
use crate::daemon::threads::{editing, reporting, shop};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_has_all};

#[tokio::test]
async fn a_review_goes_from_a_question_to_a_round_and_to_blame() {
    let sandbox = shop().await;
    let succeed = async |arguments: &[&str]| {
        let output = sandbox.vantage(arguments).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        output.stdout
    };
    sandbox.provider.script([Turn::text("It starts the sum."), Turn::text("Cents get lost.")]);
    assert_eq!(succeed(&["threads", "ask", "--at", "shop.py:2", "What", "is", "this?"]).await, "It starts the sum.\n");
    assert_eq!(succeed(&["threads", "reply", "1", "Any risk?"]).await, "Cents get lost.\n");
    assert_eq!(succeed(&["threads", "request", "--thread", "1", "Use Decimal."]).await, "1\n");
    assert_eq!(succeed(&["threads", "request", "--at", "shop.py:8-9", "Remove\u{1b}[2J this."]).await, "2\n");
    assert_eq!(succeed(&["threads", "comment", "--at", "shop.py", "Nice."]).await, "3\n");
    assert_has(succeed(&["threads", "reply", "2", "Soon."]).await, "request, pending");
    assert_has_all(
        succeed(&["threads"]).await,
        &["Pending\n   1  request", "shop.py:8-9  Remove␛[2J this.", "Notes\n   3"],
    );

    sandbox.provider.script([
        editing("amount = 0", "amount = Decimal(0)"),
        reporting("1", "done", "Exact."),
        Turn::text("Bye."),
    ]);
    let report = succeed(&["threads", "send", "1"]).await;
    assert_has_all(
        report,
        &[
            "request, done",
            "local/test (done):\n  Exact.",
            "@@ shop.py:2\n  -    amount = 0\n  +    amount = Decimal(0)",
        ],
    );
    assert_has(succeed(&["threads", "show", "1"]).await, "Cents get lost.");
    succeed(&["threads", "resolve", "1"]).await;
    succeed(&["threads", "dismiss", "3"]).await;
    let open: Value = serde_json::from_str(&succeed(&["threads", "list", "--json"]).await).unwrap();
    assert_eq!(json!([open["id"], open["status"], open["end_line"]]), json!(["2", "pending", 9]));

    assert_has(succeed(&["blame", "shop.py:2"]).await, "Prompt:\nRequest 1 (shop.py:2): Use Decimal.");
    sandbox.provider.script([Turn::text("For cents.")]);
    assert_eq!(succeed(&["blame", "shop.py:2", "Why?"]).await, "For cents.\n");
    assert_has(sent(&sandbox), "Use Decimal.");
    for (arguments, cause) in [
        (&["blame", "shop.py:1"][..], "No run wrote line 1"),
        (&["blame", "shop.py"], "Name a line"),
        (&["threads", "ask", "-m", "nowhere/x", "Why?"], "vantage threads reply 5"),
    ] {
        let output = sandbox.vantage(arguments).await;
        assert_eq!(output.code, Some(1), "{output:?}");
        assert_has(output.stderr, cause);
    }
}
