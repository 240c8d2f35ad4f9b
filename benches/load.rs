//! Many runs and clients, and none.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use super::harness::{Via, compare};
use super::parrot::parrot;
use super::samples::{deltas, markdown, text};
use super::usage::Process;
use crate::neovim::editor::Editor;
use crate::support::Socket;
use crate::support::provider::Turn;

/// Longer than the pause after which Neovim itself fires `CursorHold`.
const SETTLE: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(3);
const RUNS_AT_ONCE: usize = 4;
const RUNS_PER_CONVERSATION: usize = 5;

#[tokio::test]
#[ignore = "a benchmark"]
async fn concurrent_runs() {
    compare(20, "runs at once", async |bench| {
        parrot(&bench.sandbox, &deltas(&text(0..50, markdown))).await;
        let all = async || drop(join_all((0..bench.size).map(|_| bench.ask(Via::Http, "Go"))).await);
        bench.time("each of 200 deltas", Via::Http, all).await;
        bench.once("open the board", Via::Neovim, bench.ex("VantageBoard", "vim.fn.line('$') > 1")).await;
        bench.once("the same runs, with the board open", Via::Neovim, all()).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn stalled_clients() {
    compare(10, "clients that watch one conversation", async |bench| {
        parrot(&bench.sandbox, &vec!["many words ".repeat(50); 1000]).await;
        let watched = async |clients: usize| {
            let (session, mut sockets) = (bench.api.session().await, Vec::new());
            for _ in 0..clients {
                let mut socket = Socket::connect(&bench.sandbox).await;
                socket
                    .send(json!({ "id": 1, "method": "GET", "path": format!("/v1/sessions/{session}/events") }))
                    .await;
                socket.next().await;
                sockets.push(socket);
            }
            (session, sockets)
        };
        // More than a socket holds.
        for (what, clients) in [("550 KB, unwatched", 0), ("550 KB, while their sockets fill up", bench.size)] {
            let (session, _stalled) = watched(clients).await;
            bench.once(what, Via::Http, bench.run_in(&session)).await;
            let what = if clients == 0 { "550 KB more, unwatched" } else { "550 KB more, with their sockets full" };
            bench.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
            bench.once(what, Via::Http, bench.run_in(&session)).await;
        }

        parrot(&bench.sandbox, &deltas(&text(0..50, markdown))).await;
        let (session, mut sockets) = watched(bench.size).await;
        let read = sockets.iter_mut().map(|socket| socket.until(|frame| frame["event"]["type"] == "run.finished"));
        let all = async { drop(tokio::join!(bench.run_in(&session), join_all(read))) };
        bench.once("200 deltas, while all of them read", Via::Http, all).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn idle() {
    compare(1, "editors, each with a chat and the monitor", async |bench| {
        bench.sandbox.provider.improvise(|_| Some(Turn::text("**Ready.**")));
        let mut editors = Vec::new();
        for _ in 0..bench.size {
            let editor = Editor::start(&bench.sandbox).await;
            editor.command("VantageMonitor").await;
            editor.command("Vantage Ready?").await;
            editor.until_answered("Ready.").await;
            editors.push((Process::new(editor.eval("vim.uv.os_getpid()").await), editor));
        }
        sleep(SETTLE).await;
        let wakeups = || [bench.daemon().wakeups(), editors.iter().map(|(process, _)| process.wakeups()).sum()];
        let before = wakeups();
        bench.once("idle", Via::Http, sleep(IDLE)).await;
        bench.note("wake-ups of the daemon", (wakeups()[0] - before[0]).max(0.0));
        bench.note("of the editors", wakeups()[1] - before[1]);
    })
    .await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn many_runs() {
    compare(1000, "runs in one daemon", async |bench| {
        parrot(&bench.sandbox, &deltas("A short answer, in a few deltas.")).await;
        let client = async || {
            for _ in 0..bench.size / RUNS_AT_ONCE / RUNS_PER_CONVERSATION {
                let session = bench.api.session().await;
                for _ in 0..RUNS_PER_CONVERSATION {
                    bench.run_in(&session).await;
                }
            }
        };
        bench.once("all of them", Via::Http, async { drop(join_all((0..RUNS_AT_ONCE).map(|_| client())).await) }).await;
        bench.note("descriptors", bench.daemon().count("fd"));
        bench.note("threads", bench.daemon().count("task"));
        bench.time("the next", Via::Http, async || bench.ask(Via::Http, "Go").await).await;
    })
    .await;
}
