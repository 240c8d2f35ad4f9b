//! Diff tours through the API, in all kinds of repository.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};

use serde_json::{Value, json};

use super::{CART, commit, get, point, post, result, run, sent, told, touring};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const ARTIFACT: &str = ".vantage/diff-tour.json";

fn tour(args: Value) -> Value {
    json!({ "command": "diff_tour", "prompt": "Show me", "args": args })
}

fn reading(path: &str) -> Turn {
    Turn::call("read_diff_patch", json!({ "path": path }))
}

async fn with_a_change() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART);
    commit(&sandbox).await;
    sandbox.write("cart.lua", CART.replace("item.price", "item.cost"));
    sandbox
}

fn on_cost() -> Turn {
    touring(&[point("cart.lua", "right", 4, "sum = sum + item.cost", "New.")])
}

#[tokio::test]
async fn renames_odd_names_and_the_users_git_settings_give_the_right_entries() {
    let sandbox = Sandbox::new().await;
    for name in ["old name.lua", "app/[id]/page.ts", "app/i/page.ts", "-touched", ".env", "image"] {
        sandbox.write(name, if name.ends_with("lua") { CART } else { name });
    }
    commit(&sandbox).await;
    sandbox.git(&["mv", "old name.lua", "笔记.lua"]).await;
    sandbox.write("笔记.lua", CART.replace("item.price", "item.cost"));
    symlink("image", sandbox.project.join("link")).unwrap();
    sandbox.git(&["add", "link"]).await;
    for (name, text) in [("app/[id]/page.ts", "by id"), ("app/i/page.ts", "by i"), (".env", "SECRET"), ("image", "\0")]
    {
        sandbox.write(name, text);
    }
    sandbox.write("untracked", "new");
    fs::File::open(sandbox.project.join("-touched")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    for (key, value) in [("diff.external", "false"), ("color.ui", "always"), ("color.diff", "always")] {
        sandbox.git(&["config", key, value]).await;
    }
    let index = || sandbox.project.join(".git/index").metadata().unwrap().ino();
    let before = index();

    let points = [
        point("old name.lua", "left", 1, "sum = sum + item.price", "Old."),
        point("笔记.lua", "right", 4, "sum = sum + item.cost", "New."),
    ];
    let turns = [reading("笔记.lua"), reading("app/[id]/page.ts"), reading(".env"), touring(&points)];
    let outcome = run(&sandbox, tour(json!({})), turns).await;
    let listing = "4 changed text file(s).\nM app/[id]/page.ts (+1 -1)\nM app/i/page.ts (+1 -1)\nR 笔记.lua (+1 -1, was old name.lua)\nA untracked (untracked)";
    assert_has(sent(&sandbox), listing);
    assert_has(told(&outcome)[0], "4\t\t-    sum = sum + item.price\n\t4\t+    sum = sum + item.cost\n5\t5\t   end\n");
    assert_has(told(&outcome)[1], "+by id\n");
    assert_lacks(told(&outcome)[1], "+by i\n");
    assert_has(told(&outcome)[2], "may not be read");
    assert_lacks(sent(&sandbox), "SECRET");
    assert_eq!(index(), before);

    let made = &result(&outcome)["diff_tour"];
    assert_eq!((&made["stops"][0]["file"], &made["stops"][0]["line"]), (&json!("笔记.lua"), &json!(4)));
    assert_eq!(&get(&sandbox, "/v1/diff-tour").await.json, made);
}

#[tokio::test]
async fn a_folder_that_took_a_files_place_stays_out_of_its_patch() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a", CART);
    commit(&sandbox).await;
    sandbox.git(&["mv", "a", "cart.lua"]).await;
    sandbox.write("cart.lua", CART.replace("item.price", "item.cost"));
    sandbox.write("a/.env", "SECRET");
    sandbox.git(&["add", "--all"]).await;
    let outcome = run(&sandbox, tour(json!({})), [reading("cart.lua"), on_cost()]).await;
    assert_has(told(&outcome)[0], "+    sum = sum + item.cost");
    assert_lacks(sent(&sandbox), "SECRET");
}

#[tokio::test]
async fn the_model_chooses_the_comparison_unless_the_user_has() {
    let sandbox = with_a_change().await;
    sandbox.git(&["tag", "v1"]).await;
    commit(&sandbox).await;
    let select = |base| Turn::call("select_diff_comparison", json!({ "base": base, "target": "HEAD" }));
    let outcome = run(&sandbox, tour(json!({})), [select("nowhere"), select("v1"), on_cost()]).await;
    assert_has(told(&outcome)[0], "Unknown ref `nowhere`");
    let written: Value = serde_json::from_slice(&fs::read(sandbox.project.join(ARTIFACT)).unwrap()).unwrap();
    let (base, target) = (&written["comparison"]["base"]["commit"], &written["comparison"]["target"]["commit"]);
    let comparison = json!({ "vcs": "git", "repoRoot": ".", "base": { "label": "v1", "commit": base },
        "target": { "kind": "commit", "label": "HEAD", "commit": target } });
    let points = [point("cart.lua", "right", 4, "sum = sum + item.cost", "New.")];
    assert_eq!(written, json!({ "version": 1, "comparison": comparison, "points": points }));

    sandbox.write("cart.lua", "later\n");
    commit(&sandbox).await;
    assert_eq!(get(&sandbox, "/v1/diff-tour").await.json["stops"][0]["stale"], false);
    let outcome = run(&sandbox, tour(json!({ "base": "v1", "target": "HEAD~" })), [select("HEAD"), on_cost()]).await;
    assert_has(told(&outcome)[0], "The user chose v1 → HEAD~");
}

#[tokio::test]
async fn an_unknown_ref_an_empty_diff_and_no_git_call_no_model() {
    let sandbox = with_a_change().await;
    for (args, code, cause) in [
        (json!({ "base": "nowhere" }), "not_found", "`nowhere`"),
        (json!({ "base": "--output=stolen" }), "not_found", "`--output=stolen`"),
        (json!({ "base": "HEAD", "target": "HEAD" }), "invalid_request", "nothing to tour"),
    ] {
        assert_has(post(&sandbox, "/v1/runs", tour(args)).await.problem(code), cause);
    }
    fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
    assert_has(post(&sandbox, "/v1/runs", tour(json!({}))).await.problem("invalid_request"), "not a git repository");
    assert!(sandbox.provider.requests().is_empty());
}

#[tokio::test]
async fn a_tour_works_before_the_first_commit() {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART.replace("item.price", "item.cost"));
    sandbox.git(&["add", "cart.lua"]).await;
    result(&run(&sandbox, tour(json!({})), [on_cost()]).await);
    assert_eq!(get(&sandbox, "/v1/diff-tour").await.json["stops"][0]["stale"], false);
}

#[tokio::test]
async fn a_linked_worktree_reached_through_a_link_is_a_workspace_of_its_own() {
    let mut sandbox = with_a_change().await;
    sandbox.git(&["worktree", "add", "-q", "../linked"]).await;
    let (main, linked) = (sandbox.project.clone(), sandbox.project.with_file_name("linked"));
    symlink(&linked, sandbox.home.join("link")).unwrap();
    sandbox.project = sandbox.home.join("link");
    sandbox.write("cart.lua", format!("-- Longer.\n{}", CART.replace("item.price", "item.cost")));
    let outcome = run(&sandbox, tour(json!({})), [on_cost()]).await;
    let made = &result(&outcome)["diff_tour"];
    assert_eq!((&made["root"], &made["stops"][0]["line"]), (&json!(linked), &json!(5)));

    sandbox.project = main;
    get(&sandbox, "/v1/diff-tour").await.problem("not_found");
    assert_eq!(post(&sandbox, "/v1/buddy/status", json!({})).await.json["session"], Value::Null);
}

#[tokio::test]
async fn a_bad_diff_tour_is_refused_by_name() {
    let sandbox = with_a_change().await;
    result(&run(&sandbox, tour(json!({})), [on_cost()]).await);
    let good: Value = serde_json::from_slice(&fs::read(sandbox.project.join(ARTIFACT)).unwrap()).unwrap();
    sandbox.write(ARTIFACT, format!("\u{feff}{good:#}").replace('\n', "\r\n"));
    assert_eq!(get(&sandbox, "/v1/diff-tour").await.status, 200);
    for (key, value, cause) in [
        ("/comparison/base/commit", "--output=stolen".into(), "not a full commit hash"),
        ("/comparison/base/commit", "1".repeat(40), "has no commit 1111"),
        ("/comparison/repoRoot", "..".into(), "`repoRoot`"),
        ("/points/0/file", "../home/diary".into(), "not a file inside"),
        ("/points/0/side", "top".into(), "points[0].side"),
    ] {
        let mut bad = good.clone();
        *bad.pointer_mut(key).unwrap() = Value::String(value);
        sandbox.write(ARTIFACT, bad.to_string());
        assert_has(get(&sandbox, "/v1/diff-tour").await.problem("invalid_request"), cause);
    }
}
