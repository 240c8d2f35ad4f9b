//! What it costs to record the changes of a command.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures::StreamExt;
use reqwest::Method;
use serde_json::json;

use super::harness::{Bench, Via, compare, compare_sizes};
use super::parrot::ENDLESS_WINDOW;
use super::samples::{code, text};
use super::tree::{name, plant};
use crate::daemon::changes::chat::edit;
use crate::support::provider::Turn;

/// Two tools run the same program. Vantage does not watch the one that is declared to be read-only.
const TOOLS: &str = r#"
[tools.watched]
description = "Runs a line"
command = ["sh", "-c", ". ~/line"]
[tools.unwatched]
description = "Runs a line"
command = ["sh", "-c", ". ~/line"]
read_only = true
[permission.allow.watched.arguments]
[permission.allow.edit.arguments]
"#;

async fn prepare(bench: &Bench, tool: &str, line: &str) {
    bench.sandbox.write(bench.sandbox.home.join("line"), line);
    bench.sandbox.provider.script([Turn::call(tool, json!({})), Turn::text("Done.")]);
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn command_changes_one_file() {
    compare_sizes([5000, 100_000], "files in the tree", async |bench| {
        bench.sandbox.configure_more(&format!("{ENDLESS_WINDOW}\n{TOOLS}"));
        plant(bench).await;
        let files = Cell::new(0);
        // Each command changes a file that is still clean, whose earlier text must come from git.
        let next =
            async |tool| prepare(bench, tool, &format!("echo more >> {}", name(files.replace(files.get() + 1)))).await;
        let session = bench.api.session().await;
        next("unwatched").await;
        bench.run_in(&session).await;
        next("watched").await;
        bench.once("the first command", Via::Http, bench.run_in(&session)).await;
        let what = ["a command that is not watched", "a watched command"];
        let prepare = async |variant| next(["unwatched", "watched"][variant]).await;
        let added = bench.alternate(what, prepare, async |_| bench.run_in(&session).await).await;
        bench.note("ms that tracking adds", added);
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn command_changes_every_file() {
    compare(500, "files that one command changes", async |bench| {
        bench.sandbox.configure_more(&format!("{ENDLESS_WINDOW}\n{TOOLS}"));
        plant(bench).await;
        let session = bench.api.session().await;
        let activity = bench.api.request(Method::GET, "/v1/activity").header("accept", "text/event-stream");
        let mut activity = activity.send().await.unwrap().bytes_stream();
        let bytes = Cell::new(0);
        let count = async {
            while let Some(Ok(chunk)) = activity.next().await {
                bytes.set(bytes.get() + chunk.len());
            }
        };
        prepare(bench, "watched", "git ls-files | xargs sed -i 1s/^/changed/").await;
        tokio::select! {
            () = bench.once("the command", Via::Http, bench.run_in(&session)) => {}
            () = count => unreachable!("the daemon is running"),
        }
        bench.note("MB on /v1/activity", bytes.get() as f64 / 1e6);
        bench.once("list the hunks", Via::Http, bench.get(&bench.here("/v1/changes"))).await;
        bench.once("undo", Via::Http, bench.post(&format!("/v1/sessions/{session}/undo"), json!({}))).await;
        bench.once("redo", Via::Cli, bench.cli(&["redo"])).await;
        bench.once("list the hunks", Via::Cli, bench.cli(&["changes"])).await;
        bench.once("reject all", Via::Cli, bench.cli(&["reject"])).await;
        bench.once("take the reject back", Via::Cli, bench.cli(&["unreject"])).await;
        bench.once("accept all", Via::Cli, bench.cli(&["accept"])).await;
        bench.once("undo", Via::Cli, bench.cli(&["undo"])).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn file_regenerated_under_a_hunk() {
    compare(20_000, "lines that another program writes anew", async |bench| {
        bench.sandbox.configure_more(&format!("{ENDLESS_WINDOW}\n{TOOLS}"));
        let path = bench.sandbox.write("big.txt", text(0..bench.size, code));
        bench
            .sandbox
            .provider
            .script([Turn::call("edit", edit("big.txt", &code(7), "edited()\n")), Turn::text("Done.")]);
        bench.run_in(&bench.api.session().await).await;
        bench.sandbox.write("big.txt", text(0..bench.size, |line| code(line * 7919 % (2 * bench.size))));
        let longest_wait = Cell::new(Duration::ZERO);
        let other_client = async {
            loop {
                let began = Instant::now();
                bench.get("/v1/approvals").await;
                longest_wait.set(longest_wait.get().max(began.elapsed()));
            }
        };
        let listing = format!("/v1/changes?path={}", path.display());
        tokio::select! {
            () = bench.once("list the hunks", Via::Http, bench.get(&listing)) => {}
            () = other_client => {}
        }
        bench.note("ms that another client waits at most", longest_wait.get().as_secs_f64() * 1000.0);
    })
    .await;
}
