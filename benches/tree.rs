//! Projects of many files.

use std::cell::Cell;
use std::time::Duration;

use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::harness::{Bench, Via, compare};
use super::samples::{code, text};
use crate::daemon::explain::{point, touring};
use crate::daemon::review::{finding, submitting};
use crate::support::Events;
use crate::support::provider::Turn;

/// One file in this many is changed.
const CHANGED_EVERY: usize = 100;

pub fn name(number: usize) -> String {
    format!("part{}/module{}/file{number}.lua", number / 1000, number / 20 % 50)
}

fn content(number: usize) -> String {
    text(number % 200..number % 200 + 30, code)
}

pub async fn plant(bench: &Bench) {
    let contents: Vec<_> = (0..200).map(content).collect();
    (0..bench.size).for_each(|number| drop(bench.sandbox.write(name(number), &contents[number % 200])));
    // Git reads again every file that is as new as its index.
    tokio::time::sleep(Duration::from_secs(1)).await;
    bench.sandbox.git(&["add", "-A"]).await;
    bench.sandbox.git(&["-c", "gc.auto=0", "commit", "-qm", "Add files"]).await;
}

async fn search(bench: &Bench) {
    for (what, tool, pattern) in [
        ("`grep`, no match", "grep", r"fn \w+_absent\("),
        ("`grep`, a match in each file", "grep", "compute"),
        ("`find`", "find", "file77*.lua"),
    ] {
        bench.time_everywhere(what, "Look", || vec![Turn::call(tool, json!({ "pattern": pattern }))]).await;
    }
    bench.once("the first file completion", Via::Http, bench.get(&bench.here("/v1/files?q=m"))).await;
    bench.time("file completion", Via::Http, async || bench.get(&bench.here("/v1/files?q=mod7fi")).await).await;
    let complete = "lua B.complete('@mod7fi')";
    bench.time("file completion", Via::Neovim, async || bench.ex(complete, "B.items and B.items[1]").await).await;
}

async fn diff(bench: &Bench) {
    let (provider, first) = (&bench.sandbox.provider, name(0));
    for number in (0..bench.size).step_by(CHANGED_EVERY) {
        bench.sandbox.write(name(number), format!("changed()\n{}", content(number)));
    }
    let found = [finding(&first, 1, "changed()", "note", "Undefined")];
    let tour = [point(&first, "right", 1, "changed()", "New.")];
    provider.improvise(move |request| {
        let (tools, prompt) = (request.body["tools"].to_string(), request.body["messages"].to_string());
        let findings = if prompt.contains(&first) { &found[..] } else { &[] };
        Some(if tools.contains("submit_review") { submitting(findings) } else { touring(&tour) })
    });
    let what = "review, 1% of files changed";
    bench.once(what, Via::Http, bench.run(json!({ "command": "review" }))).await;
    bench.once(what, Via::Cli, bench.cli(&["review"])).await;
    bench.once(what, Via::Neovim, bench.ex("VantageReview", "#vim.fn.getqflist() > 0")).await;
    bench
        .time("tour of that", Via::Http, async || bench.run(json!({ "command": "diff_tour", "prompt": "All" })).await)
        .await;
    bench.once("tour of that", Via::Neovim, bench.ex("VantageGenerateDiffTour HEAD -- All", "vim.wo.diff")).await;
    bench.ex("call feedkeys('q')", "not vim.wo.diff").await;
}

async fn baseline(bench: &Bench) {
    let route = bench.here("/v1/baseline");
    bench.once("baseline of that", Via::Http, bench.post(&route, json!({}))).await;
    bench.once("baseline of that", Via::Neovim, bench.ex("VantageBaseline", "T.notices[1]")).await;
    for number in (CHANGED_EVERY - 1..bench.size).step_by(CHANGED_EVERY) {
        bench.sandbox.write(name(number), content(number) + "again()\n");
    }
    let round = async || bench.post(&bench.here("/v1/baseline/rounds"), json!({})).await;
    bench.once("1% more changed since the baseline", Via::Http, round()).await;
    let edits = Cell::new(0);
    let change_one = async || drop(bench.sandbox.write(name(1), format!("edit({})\n", edits.replace(edits.get() + 1))));
    bench.cycle("one more file changed since then", Via::Http, change_one, round).await;
}

async fn monitor(bench: &Bench) {
    let writes = Cell::new(0);
    let write = || {
        let number = writes.replace(writes.get() + 1) + 1;
        bench.sandbox.write(name(number), format!("write({number})\n{}", content(number)));
        number
    };
    // Writes in quick succession are held back, and shown together.
    let pause = async || tokio::time::sleep(Duration::from_millis(150)).await;

    let mut events = None;
    let listen = async {
        let request = bench.api.request(Method::GET, &bench.here("/v1/monitor"));
        events.insert(Events::of(request).await).until("monitor.ready").await;
    };
    bench.once("monitor, start", Via::Http, listen).await;
    let events = tokio::sync::Mutex::new(events.unwrap());
    let reported = async || {
        write();
        events.lock().await.until("file.changed").await;
    };
    bench.cycle("monitor, a write", Via::Http, pause, reported).await;

    let mut printer = bench.sandbox.command(&bench.sandbox.binary).arg("monitor").spawn().unwrap();
    let lines = tokio::sync::Mutex::new(BufReader::new(printer.stdout.take().unwrap()).lines());
    let printed = async || {
        let written = name(write());
        while !lines.lock().await.next_line().await.unwrap().unwrap().contains(&written) {}
    };
    // It does not say when it is ready.
    while tokio::time::timeout(Duration::from_millis(500), printed()).await.is_err() {}
    bench.cycle("monitor, a write", Via::Cli, pause, printed).await;
    printer.kill().await.unwrap();
    drop(events);

    bench.editor().await.command("autocmd User VantageMonitorStarted lua B.started = true").await;
    bench.once("monitor, start", Via::Neovim, bench.ex("VantageMonitor", "B.started")).await;
    let shown = async || bench.until(&format!("vim.fn.getline(1) == 'write({})'", write())).await;
    bench.cycle("monitor, a write", Via::Neovim, pause, shown).await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn grep_find_review_tour_monitor() {
    compare(10_000, "files", async |bench| {
        plant(bench).await;
        search(bench).await;
        bench.editor().await.command("enew | only").await;
        diff(bench).await;
        baseline(bench).await;
        monitor(bench).await;
    })
    .await;
}
