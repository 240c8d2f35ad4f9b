//! `vantage explain`, `annotate` and `tour`.

use serde_json::json;

use crate::daemon::explain::{CART, annotating, commit, point, pointer, sent, touring};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_has_all};

#[tokio::test]
async fn code_is_explained_and_annotated() {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART);
    sandbox.write(".env", "KEY=value\n");
    sandbox.provider.script([Turn::text("It adds **prices**."), Turn::text("No.")]);
    assert_eq!(sandbox.succeed(&["explain", "cart.lua:3-5", "--lens", "rounding"]).await, "It adds **prices**.\n");
    assert_has_all(sent(&sandbox), &["Explain this code.", "item.price", "rounding"]);
    assert_eq!(sandbox.succeed(&["explain", "cart.lua", "Is", "it", "slow?"]).await, "No.\n");
    assert_has_all(sent(&sandbox), &["Is it slow?", "It adds **prices**."]);
    assert_has(sandbox.fail(&["explain", "missing.lua"]).await, "missing.lua");
    assert_has(sandbox.fail(&["explain", ".env"]).await, ".env");

    sandbox
        .provider
        .script([annotating(&[(6, "return sum", "The total."), (2, "local sum = 0", "A\u{1b}[2J start.")])]);
    let notes = sandbox.succeed(&["annotate", "cart.lua"]).await;
    assert!(notes.starts_with("cart.lua:2  ["), "{notes}");
    assert_has(&notes, "]\n    │ local sum = 0\n    A␛[2J start.\n\ncart.lua:6");
    assert_eq!(sandbox.succeed(&["annotate", "--list", "cart.lua"]).await, notes);
    let listed = sandbox.json_lines(&["annotate", "--list", "--json", "cart.lua:5-7"]).await;
    assert_eq!((listed.len(), &listed[0]["text"]), (1, &json!("The total.")));
    let dismiss = ["annotate", "cart.lua", "--dismiss", &listed[0]["id"].to_string()];
    assert_eq!(sandbox.succeed(&dismiss).await, "Removed 1 note.\n");
    assert_has(sandbox.fail(&dismiss).await, "`vantage annotate --list cart.lua`");
    assert_eq!(sandbox.succeed(&["annotate", "cart.lua", "--clear"]).await, "Removed 1 note.\n");
}

#[tokio::test]
async fn tours_are_made_and_printed_again() {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART);
    commit(&sandbox).await;
    assert_has(sandbox.fail(&["tour", "--last"]).await, "`vantage tour`");
    assert_has(sandbox.fail(&["tour", "--diff"]).await, "nothing to tour");
    let pointers = [pointer("cart.lua", 6, "return sum", "The end.")];
    sandbox.provider.script([Turn::call("submit_walkthrough", json!({ "pointers": pointers }))]);
    assert_eq!(
        sandbox.succeed(&["tour", "the", "sum"]).await,
        "cart.lua:6  1 of 1\n    │ return sum\n    The end.\n\n"
    );

    sandbox.write("cart.lua", CART.replace("  local sum = 0\n", ""));
    assert_eq!(sandbox.json_lines(&["tour", "--last", "--json"]).await[0]["line"], 5);
    sandbox.provider.script([touring(&[point("cart.lua", "left", 2, "local sum = 0", "Gone.")])]);
    let tour = sandbox.succeed(&["tour", "--diff"]).await;
    assert_has(&tour, "cart.lua:2  1 of 1 (in the old version)");
    assert_eq!(sandbox.succeed(&["tour", "--diff", "--last"]).await, tour);
}
