//! Many stored conversations.

use std::cell::Cell;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use reqwest::Method;
use serde_json::Value;

use super::clients::send;
use super::harness::{Via, compare_sizes};
use crate::daemon::history::scale::{COMMON, OCCASIONAL, RARE, fill};

#[tokio::test]
#[ignore = "a benchmark"]
async fn list_search_export() {
    compare_sizes([100, 10_000], "conversations of 100 entries", async |bench| {
        fill(&bench.sandbox, bench.size).await;
        bench.sandbox.daemon().await;
        let (rare, mut found) = (format!("/v1/search?q={RARE}"), String::new());
        bench.once("first search", Via::Http, bench.get(&rare)).await;
        let index = async {
            while found.is_empty() || found.contains("still being built") {
                tokio::time::sleep(Duration::from_millis(100)).await;
                found = send(&bench.api, Method::GET, &rare, String::new()).await;
            }
        };
        bench.once("index them all, in the background", Via::Http, index).await;
        let found: Value = serde_json::from_str(&found).unwrap();
        let oldest = found["items"][0]["id"].as_str().unwrap();
        let session = format!("/v1/sessions/{oldest}");
        bench.cli(&["stop"]).await;
        bench.sandbox.daemon().await;

        for (what, path) in [
            ("list", "/v1/sessions".into()),
            ("open", format!("{session}/entries")),
            ("export", format!("{session}/export")),
            ("search, a common word", format!("/v1/search?q={COMMON}")),
            ("search, in one project", bench.here(&format!("/v1/search?q={COMMON}"))),
            ("search, three letters", "/v1/search?q=the".into()),
            ("search, an occasional word", format!("/v1/search?q={OCCASIONAL}&limit=10")),
            ("search, a rare word", rare),
            ("search, an absent word", "/v1/search?q=contracompromaseca".into()),
        ] {
            bench.time(what, Via::Http, async || bench.get(&path).await).await;
        }
        for (what, arguments) in [
            ("list", &["sessions", "--all"][..]),
            ("export", &["sessions", "export", oldest]),
            ("search, a common word", &["sessions", "search", "--all", COMMON]),
        ] {
            bench.time(what, Via::Cli, async || bench.cli(arguments).await).await;
        }
        bench.editor().await.lua("T.choose('none of them')").await;
        for (what, words) in [("list", ""), ("search, a common word", COMMON)] {
            let command = format!("lua T.offered = nil; vim.cmd('VantageSessions! {words}')");
            bench.time(what, Via::Neovim, async || bench.ex(&command, "T.offered").await).await;
        }
        let delete = async { drop(send(&bench.api, Method::DELETE, &session, String::new()).await) };
        let longest_wait = Cell::new(Duration::ZERO);
        let other_writes = async || loop {
            let began = Instant::now();
            bench.api.session().await;
            longest_wait.set(longest_wait.get().max(began.elapsed()));
            tokio::time::sleep(Duration::from_millis(5)).await;
        };
        let among_other_writes = async |work: LocalBoxFuture<'_, ()>| {
            longest_wait.take();
            tokio::select! { () = work => {}, () = other_writes() => {} }
        };
        let note_wait = || bench.note("ms that another write waits at most", longest_wait.get().as_secs_f64() * 1000.0);
        bench.once("delete", Via::Http, among_other_writes(delete.boxed_local())).await;
        note_wait();
        let mut database = bench.sandbox.database().await;
        let rewritten = async {
            let unfinished = || sqlx::query("SELECT 1 FROM remembered WHERE key = 'unscrubbed'");
            while unfinished().fetch_optional(&mut database).await.unwrap().is_some() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        let what = "then rewrite the search index, in the background";
        bench.once(what, Via::Http, among_other_writes(rewritten.boxed_local())).await;
        note_wait();
    })
    .await;
}
