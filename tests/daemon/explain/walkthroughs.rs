//! Search and walkthroughs.

use std::fs;

use serde_json::{Value, json};

use super::{CART, editing_cart, get, offered, pointer, post, quickfix, result, run, sent, told, until_gone};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const ARTIFACT: &str = ".vantage/walkthrough.json";

fn artifact(pointers: &[Value]) -> String {
    format!("{:#}", json!({ "version": 1, "pointers": pointers }))
}

#[tokio::test]
async fn search_results_with_odd_names_go_to_quickfix() {
    let (sandbox, editor) = editing_cart(100).await;
    let names = ["my notes/a b.lua", "app/[id]/page.ts", "笔记.txt", "-n %#|x $HOME.txt"];
    sandbox.write("app/i/page.ts", "another\n");
    for name in names {
        sandbox.write(name, format!("first\nin {name}\n"));
    }
    let results = names.map(|name| pointer(name, 1, &format!("in {name}"), "Two\nlines\0"));
    sandbox.provider.script([Turn::call("submit_search_results", json!({ "results": results }))]);
    editor.keys(":2,3VantageSearch<CR>").await;
    editor.until_screen("Search · cart.lua:2-3").await;
    editor.keys("where?<CR>").await;
    editor.until_screen("Vantage search: where?").await;
    assert_eq!(quickfix(&editor).await, json!(names.map(|name| format!("{name}:2 Two lines"))));
    assert_eq!(offered(&sandbox), ["read", "search_code", "grep", "find", "ls", "submit_search_results"]);
    assert_eq!(editor.eval("vim.bo.filetype").await, "lua");
    for (name, number) in names.iter().zip(1..) {
        editor.command(&format!("cc {number}")).await;
        assert_eq!(editor.eval("vim.fn.getline('.')").await, format!("in {name}"));
    }

    sandbox.provider.script([Turn::call("submit_search_results", json!({ "results": [] }))]);
    editor.lua("V.search({ args = 'nothing' })").await;
    editor.until_notified("No results.").await;
    assert_eq!(editor.eval("#vim.fn.getqflist()").await, 4);
}

#[tokio::test]
async fn a_model_cannot_point_at_what_it_may_not_read() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "KEY=1\n");
    sandbox.write("../home/diary", "Dear diary\n");
    let results =
        [pointer(".env", 1, "KEY=1", "a"), pointer("../home/diary", 1, "Dear diary", "b"), pointer("no", 1, "c", "d")];
    let turns = [json!(results), json!([])].map(|it| Turn::call("submit_search_results", json!({ "results": it })));
    let outcome = run(&sandbox, json!({ "command": "search", "prompt": "keys" }), turns).await;
    for cause in [".env:1: that file may not be read", "is outside the workspace", "no does not exist"] {
        assert_has(told(&outcome)[0], cause);
    }
    assert_eq!(result(&outcome)["matches"]["stops"], json!([]));
}

#[tokio::test]
async fn a_loaded_walkthrough_marks_its_lines_until_it_is_cleared() {
    let (sandbox, editor) = editing_cart(100).await;
    sandbox.write("tax.lua", "local rate = 2\nreturn rate\n");
    let pointers = [
        pointer("cart.lua", 1, "return sum", "Moved."),
        pointer("tax.lua", 2, "return rate", "Later."),
        pointer("tax.lua", 1, "local rate = 1", "Changed."),
    ];
    sandbox.write(ARTIFACT, format!("\u{feff}{}", artifact(&pointers).replace('\n', "\r\n")));
    editor.command("VantageLoadWalkthrough").await;
    editor.until_screen("▎ Moved.\n  return sum").await;
    let entries = json!(["cart.lua:6 Moved.", "tax.lua:2 Later.", "tax.lua:1 [stale] Changed."]);
    assert_eq!(quickfix(&editor).await, entries);
    editor.command("cc 2").await;
    editor.until_screen("▎ [stale] Changed.\n▎ was: local rate = 1\nlocal rate = 2\n▎ Later.\nreturn rate").await;

    sandbox.write(ARTIFACT, &artifact(&pointers)[..60]);
    editor.lua("V.load_walkthrough()").await;
    editor.until_notified("Cannot load .vantage/walkthrough.json: it ends half-way").await;
    assert_has(editor.screen().await, "▎ Later.");
    assert_eq!(quickfix(&editor).await, entries);

    editor.command("VantageAnnotationClear").await;
    until_gone(&editor, "▎").await;
    editor.command("cc 1").await;
    assert_lacks(editor.screen().await, "▎");
}

#[tokio::test]
async fn a_generated_walkthrough_is_written_and_outlasts_failures() {
    let (sandbox, editor) = editing_cart(100).await;
    editor.command("call append(0, 'local unsaved = true')").await;
    let submit = |pointers: Value| Turn::call("submit_walkthrough", json!({ "pointers": pointers }));
    sandbox.provider.script([submit(json!([pointer("cart.lua", 6, "return sum", "The end.")]))]);
    editor.command("VantageGenerateWalkthrough how is it summed?").await;
    editor.until_screen("▎ The end.\n  return sum").await;
    assert_has(sent(&sandbox), "how is it summed?");
    let written = || fs::read_to_string(sandbox.project.join(ARTIFACT)).unwrap();
    let expected = artifact(&[pointer("cart.lua", 7, "return sum", "The end.")]) + "\n";
    assert_eq!(written(), expected);

    sandbox.provider.script([submit(json!([])), Turn::text("It adds."), Turn::text("Really.")]);
    for message in ["No stops.", "in prose"] {
        editor.lua("V.generate_walkthrough({ args = 'again' })").await;
        editor.until_notified(message).await;
    }
    assert_eq!(written(), expected);
    assert_has(editor.screen().await, "▎ The end.");
}

#[tokio::test]
async fn a_bad_walkthrough_is_refused_by_name() {
    let sandbox = Sandbox::new().await;
    assert_has(get(&sandbox, "/v1/walkthrough").await.problem("not_found"), ":VantageGenerateWalkthrough");
    std::os::unix::fs::symlink(&sandbox.home, sandbox.project.join("out")).unwrap();
    for (content, cause) in [
        ("Sure, here it is".into(), "not JSON"),
        (r#"{"version": 2}"#.into(), "must be 1, not 2"),
        (artifact(&[]), "points at nothing"),
        (artifact(&[json!({ "file": "a", "line": "one" })]), "pointers[0].line"),
        (artifact(&[pointer("a", 0, "a", "a")]), "count from 1"),
        (artifact(&[pointer("../home/a", 1, "a", "a")]), "`../home/a` is outside"),
        (artifact(&[pointer("out/a", 1, "a", "a")]), "`out/a` is outside"),
    ] {
        sandbox.write(ARTIFACT, content);
        assert_has(get(&sandbox, "/v1/walkthrough").await.problem("invalid_request"), cause);
    }

    fs::remove_file(sandbox.project.join(ARTIFACT)).unwrap();
    std::os::unix::fs::symlink(sandbox.write("cart.lua", CART), sandbox.project.join(ARTIFACT)).unwrap();
    let generate = post(&sandbox, "/v1/runs", json!({ "command": "walkthrough", "prompt": "Go" })).await;
    assert_has(generate.problem("forbidden"), "is a link to cart.lua");
}

#[tokio::test]
async fn when_every_location_stays_wrong_each_is_named_and_the_earlier_walkthrough_stays() {
    let sandbox = Sandbox::new().await;
    let earlier = sandbox.write(ARTIFACT, "earlier");
    let submit = |line| Turn::call("submit_walkthrough", json!({ "pointers": [pointer("no.lua", line, "a", "b")] }));
    let outcome = run(&sandbox, json!({ "command": "walkthrough", "prompt": "Go" }), [1, 2, 3].map(submit)).await;
    assert_has(result(&outcome)["skipped"].to_string(), "no.lua:3: no.lua does not exist");
    assert_eq!(fs::read_to_string(earlier).unwrap(), "earlier");
}
