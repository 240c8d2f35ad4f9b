//! A model that submits its locations in several calls.

use std::fs;

use serde_json::{Value, json};

use super::{CART, commit, result, run, told};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has};

/// Each command with its tool, the tool's argument, and the place of the list in the result.
const COMMANDS: [[&str; 4]; 5] = [
    ["search", "submit_search_results", "results", "/matches/stops"],
    ["walkthrough", "submit_walkthrough", "pointers", "/walkthrough/stops"],
    ["diff_tour", "submit_diff_tour", "points", "/diff_tour/stops"],
    ["annotate", "submit_annotations", "annotations", "/annotations"],
    ["review", "submit_review", "findings", "/review/findings"],
];

async fn with_changed_cart() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", "");
    commit(&sandbox).await;
    sandbox.write("cart.lua", CART);
    sandbox
}

fn request(command: &str, max: usize) -> Value {
    let code = json!({ "type": "code", "path": "cart.lua" });
    json!({ "command": command, "prompt": "Go", "args": { "max": max }, "context": [code] })
}

/// The arguments of one call. A line past the end of the file is a wrong location.
fn arguments(command: &str, key: &str, lines: &[usize]) -> Value {
    let item = |line: &usize| {
        let anchor = CART.lines().nth(line - 1).unwrap_or("invented()");
        let mut item = json!({ "line": line, "anchor": anchor });
        if command == "annotate" {
            item["text"] = "Look.".into();
            return item;
        }
        item["file"] = "cart.lua".into();
        item["description"] = "Look.".into();
        if command == "diff_tour" || command == "review" {
            item["side"] = "right".into();
        }
        if command == "review" {
            item["severity"] = "note".into();
            item["title"] = "Look".into();
        }
        item
    };
    json!({ key: lines.iter().map(item).collect::<Vec<_>>() })
}

fn lines(list: &Value) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|item| item["line"].as_u64().unwrap()).collect()
}

#[tokio::test]
async fn all_calls_of_one_turn_count_once_and_in_order() {
    let sandbox = with_changed_cart().await;
    for [command, tool, key, list] in COMMANDS {
        let call = |lines: &[usize]| arguments(command, key, lines);
        // The model sends again either the call that was refused, or everything.
        for corrected in [&[4][..], &[1, 4]] {
            let turns = [Turn::call(tool, call(&[1])).and_call(tool, call(&[99])), Turn::call(tool, call(corrected))];
            let outcome = run(&sandbox, request(command, 9), turns).await;
            assert_eq!(lines(result(&outcome).pointer(list).unwrap()), [1, 4], "{command}");
        }

        let turn = Turn::call(tool, call(&[1, 2])).and_call(tool, call(&[2, 4])).and_call(tool, call(&[]));
        let outcome = run(&sandbox, request(command, 9), [turn]).await;
        assert_eq!(lines(result(&outcome).pointer(list).unwrap()), [1, 2, 4], "{command}");
    }
    let saved = fs::read_to_string(sandbox.project.join(".vantage/walkthrough.json")).unwrap();
    assert_eq!(lines(&serde_json::from_str::<Value>(&saved).unwrap()["pointers"]), [1, 2, 4]);
}

#[tokio::test]
async fn several_calls_share_one_budget_of_annotations() {
    let sandbox = with_changed_cart().await;
    let call = |lines: &[usize]| arguments("annotate", "annotations", lines);
    let turn = Turn::call("submit_annotations", call(&[1])).and_call("submit_annotations", call(&[2, 4]));
    let outcome = run(&sandbox, request("annotate", 2), [turn]).await;
    assert_has(told(&outcome)[1], "The user has your locations");
    let path = format!("/v1/annotations?path={}/cart.lua", sandbox.project.display());
    let mut stored = lines(&sandbox.daemon().await.get(&path).await.json["items"]);
    stored.sort();
    assert_eq!(stored, [1, 2]);
}
