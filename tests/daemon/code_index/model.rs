//! What models get from the index.

use serde_json::json;

use super::{found, shop};
use crate::daemon::changes::chat::Chat;
use crate::daemon::explain::{run, sent};
use crate::support::provider::Turn;
use crate::support::{assert_has, assert_lacks};

#[tokio::test]
async fn search_code_ranks_places_and_lists_the_callers_of_a_name() {
    let sandbox = shop().await;
    let chat = Chat::new(&sandbox, "ask").await;
    assert_eq!(
        chat.call("search_code", json!({ "query": "add_tax" })).await,
        "Definitions:\n[add_tax]\nsrc/tax.py:4:def add_tax(amount):\nsrc/tax.py:5:    return amount * RATE\n\
         Uses of the name, each under its caller:\n[top level]\nsrc/cart.py:1:from tax import add_tax\n\
         [Cart.total]\nsrc/cart.py:7:        return add_tax(self.net)\n"
    );
    let ranked = chat.call("search_code", json!({ "query": "where is the tax rounded?", "path": "src/cart.py" })).await;
    assert!(ranked.starts_with("[Cart.total]\nsrc/cart.py:6:        # add_tax rounds up.\n"), "{ranked}");
    assert_lacks(ranked, "tax.py");
    assert_has(chat.call("search_code", json!({ "query": "walrus" })).await, "No matches.");
}

#[tokio::test]
async fn a_model_gets_no_secret_and_no_file_that_its_provider_may_not_see() {
    let sandbox = shop().await;
    let secret = "hunter2-Zq81xLmP0v7Kd3";
    sandbox.configure_more("[[privacy]]\nfolder = 'inner'\nproviders = ['other']");
    sandbox.write(".env", format!("DB_PASSWORD={secret}\n"));
    sandbox.write("inner/rules.py", "def inner_rule():\n    return connect_db('confidential')\n");
    sandbox.write("db.py", format!("def connect_db():\n    return login('{secret}')\n"));
    sandbox.write("main.py", "connect_db()\ninner_rule()\n");
    assert_eq!(found(&sandbox, "confidential").await, ["inner/rules.py:2"]);

    let chat = Chat::new(&sandbox, "ask").await;
    for query in ["connect_db", "connect to the db"] {
        assert_has(chat.call("search_code", json!({ "query": query })).await, "db.py:2:    return login(");
    }
    let code = json!([{ "type": "code", "path": "main.py" }]);
    run(&sandbox, json!({ "command": "explain", "context": code }), [Turn::text("It connects.")]).await;
    assert_has(sent(&sandbox), "def connect_db():");
    for request in sandbox.provider.requests() {
        for hidden in [secret, "confidential", "rules.py"] {
            assert_lacks(request.body.to_string(), hidden);
        }
    }
}

#[tokio::test]
async fn a_read_that_is_cut_short_ends_with_the_outline() {
    let sandbox = shop().await;
    sandbox.write("long.py", format!("{}class Late:\n    def run(self):\n        pass\n", "print()\n".repeat(2100)));
    let chat = Chat::new(&sandbox, "ask").await;
    let cut = chat.call("read", json!({ "path": "long.py" })).await;
    assert_has(&cut, "For more, read with offset=");
    assert!(cut.ends_with("the lines of each definition:]\n2101-2103 Late\n  2102-2103 run\n"), "{cut}");
    for arguments in [json!({ "path": "src/cart.py" }), json!({ "path": "long.py", "offset": 9, "limit": 2 })] {
        assert_lacks(chat.call("read", arguments).await, "outline");
    }
}

#[tokio::test]
async fn a_question_comes_with_the_definitions_that_its_code_uses() {
    let sandbox = shop().await;
    found(&sandbox, "warm").await;
    let code = json!([{ "type": "code", "path": "src/cart.py", "range": { "start": 7, "end": 7 } }]);
    let question = json!({ "command": "question", "prompt": "Why?", "context": code });
    run(&sandbox, question.clone(), [Turn::text("Because.")]).await;
    assert_has(sent(&sandbox), "From src/tax.py, lines 4-5:\n```\ndef add_tax(amount):\n    return amount * RATE\n```");

    // The conversation now quotes the file, so it may not go on once the file is excluded.
    sandbox.configure_more("[[privacy]]\nexclude = ['tax.py']");
    let refused = crate::daemon::explain::post(&sandbox, "/v1/runs", question).await;
    assert_has(refused.problem("forbidden"), "tax.py");
}

#[tokio::test]
async fn search_and_walkthrough_start_from_the_index() {
    let sandbox = shop().await;
    sandbox.write("src/unused.py", "def never_called(): pass\n");
    found(&sandbox, "warm").await;
    let submit = Turn::call("submit_search_results", json!({ "results": [] }));
    run(&sandbox, json!({ "command": "search", "prompt": "the tax rate" }), [submit]).await;
    assert_has(sent(&sandbox), "src/tax.py:1:RATE = 2");

    let submit = Turn::call("submit_walkthrough", json!({ "pointers": [] }));
    run(&sandbox, json!({ "command": "walkthrough", "prompt": "totals" }), [submit]).await;
    assert_has(
        sent(&sandbox),
        "Files that match the request:\n- src/cart.py: Cart 4, total 5\n\n\
         Files that other code uses most:\n- src/tax.py: add_tax 4\n- src/unused.py: never_called 1",
    );
}
