//! Making, applying and removing a worktree of many files.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;

use serde_json::json;

use super::harness::{Via, compare_sizes};
use super::tree::{name, plant};

#[tokio::test]
#[ignore = "a benchmark"]
async fn worktree_beside_git_worktree_add() {
    compare_sizes([1000, 10_000], "files", async |bench| {
        plant(bench).await;
        let sandbox = &bench.sandbox;
        let count = Cell::new(0);
        let add = async || {
            let folder = sandbox.home.join(count.replace(count.get() + 1).to_string());
            sandbox.git(&["worktree", "add", "-q", "--detach", folder.to_str().unwrap()]).await;
        };
        bench.time("`git worktree add`", Via::Cli, add).await;
        let by_git = bench.last_time();

        let latest = RefCell::new(json!({}));
        let create = async || {
            let created =
                bench.api.post("/v1/sessions", json!({ "workspace": sandbox.project, "worktree": true })).await;
            assert_eq!(created.status, 201, "{created:?}");
            latest.replace(created.json);
        };
        bench.time("a conversation's worktree", Via::Http, create).await;
        bench.note("% of git's time", (100.0 * bench.last_time() / by_git).round());

        let session = latest.take();
        let route = |action: &str| format!("/v1/sessions/{}/{action}", session["id"].as_str().unwrap());
        let worktree = PathBuf::from(session["workspace"].as_str().unwrap());
        let change =
            |round: usize| (0..10).for_each(|file| drop(sandbox.write(worktree.join(name(file)), round.to_string())));
        change(0);
        bench.once("its first snapshot", Via::Http, bench.get(&route("worktree"))).await;
        let change_again = async || change(count.replace(count.get() + 1));
        bench
            .cycle("apply 10 files", Via::Http, change_again, async || bench.post(&route("apply"), json!({})).await)
            .await;
        bench.time("the board", Via::Http, async || bench.get("/v1/board").await).await;
        bench.time("the board", Via::Cli, async || bench.cli(&["sessions", "board"]).await).await;
        let id = session["id"].as_str().unwrap();
        let apply = async || bench.cli(&["sessions", "apply", id]).await;
        bench.cycle("apply 10 files", Via::Cli, change_again, apply).await;
        bench.once("discard", Via::Http, bench.post(&route("discard"), json!({}))).await;
        bench.once("restore", Via::Http, bench.post(&route("restore"), json!({}))).await;
    })
    .await;
}
