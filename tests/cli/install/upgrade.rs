//! A new build of the same version takes over.

use std::os::unix::fs::symlink;
use std::path::PathBuf;

use futures::future::join_all;
use serde_json::{Value, json};

use super::checkout::succeed;
use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Api, BINARY, Output, Sandbox, assert_has, until};

/// By another process, since a file that this one is writing could not be run by a test beside it.
async fn install_anew(sandbox: &Sandbox) -> PathBuf {
    let program = sandbox.home.join("vantage");
    succeed(sandbox.command("cp").arg(BINARY).arg(&program)).await;
    program
}

async fn health(sandbox: &Sandbox) -> Option<Value> {
    let request = Api::new(sandbox.socket(), sandbox.project.clone()).request(reqwest::Method::GET, "/v1/health");
    request.send().await.ok()?.json().await.ok()
}

async fn pid(sandbox: &Sandbox) -> Option<u64> {
    health(sandbox).await?["pid"].as_u64()
}

#[tokio::test]
async fn fifty_newer_clients_replace_an_idle_daemon_once_and_older_ones_never() {
    let sandbox = Sandbox::new().await;
    sandbox.daemon().await;
    let (old, newer) = (pid(&sandbox).await, install_anew(&sandbox).await);
    join_all((0..50).map(async |_| succeed(sandbox.command(&newer).arg("start")).await)).await;
    let new = pid(&sandbox).await;
    assert_ne!(new, old);

    sandbox.daemon().await;
    assert_eq!(pid(&sandbox).await, new);
    assert_eq!(sandbox.written().matches("started version=").count(), 2);
}

#[tokio::test]
async fn a_busy_daemon_finishes_its_run_and_then_gives_way_under_a_connected_editor() {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Meanwhile."), Turn::text("From the new one.")]);
    editor.command("Vantage begin").await;
    feed.send("Before, ");
    editor.until_screen("Before,").await;

    let (old, newer) = (pid(&sandbox).await, install_anew(&sandbox).await);
    assert_eq!(succeed(sandbox.command(&newer).args(["ask", "Hi"])).await, "Meanwhile.\n");
    assert_has(succeed(sandbox.command(&newer).arg("doctor")).await, "takes over once they end");
    assert_eq!(pid(&sandbox).await, old);
    feed.send("and after.");
    feed.finish();
    editor.until_answered("Before, and after.").await;

    until("the new daemon", async || pid(&sandbox).await.is_some_and(|pid| Some(pid) != old)).await;
    editor.command("Vantage go on").await;
    editor.until_answered("From the new one.").await;
    assert!(!editor.text("vantage").await.contains("nterrupted"));
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_daemon_in_the_foreground_or_behind_a_forwarded_socket_is_left_alone() {
    let sandbox = Sandbox::new().await;
    let served = sandbox.command(BINARY).arg("serve").spawn().unwrap();
    until("the daemon", async || health(&sandbox).await.is_some()).await;
    let newer = install_anew(&sandbox).await;
    succeed(sandbox.command(&newer).arg("start")).await;
    assert_eq!(health(&sandbox).await.unwrap()["pid"], json!(served.id()));
    sandbox.vantage(&["stop"]).await;
    assert_eq!(Output::wait(served).await.code, Some(0));

    sandbox.daemon().await;
    let (remote, local) = (pid(&sandbox).await, Sandbox::new().await);
    symlink(sandbox.socket(), local.socket()).unwrap();
    succeed(local.command(&newer).arg("start")).await;
    assert_eq!(pid(&local).await, remote);
}
