use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::future::join_all;
use serde_json::json;
use tokio::net::UnixListener;
use tokio::sync::Notify;

use crate::support::provider::Turn;
use crate::support::{BINARY, Output, Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn status_and_stop_never_start_the_daemon() {
    let sandbox = Sandbox::new().await;
    assert_eq!((sandbox.vantage(&["status"]).await.code, sandbox.vantage(&["stop"]).await.code), (Some(3), Some(0)));
    assert!(!sandbox.socket().exists());

    let pid = sandbox.daemon().await.get("/v1/health").await.json["pid"].clone();
    assert_has(sandbox.vantage(&["status"]).await.stdout, &format!("pid {pid}"));
    assert_has(sandbox.vantage(&["serve"]).await.stderr, "running already");
    assert_eq!(sandbox.vantage(&["stop"]).await.code, Some(0));
    assert!(!sandbox.socket().exists());
    assert_has(sandbox.written(), "stopped");
}

#[tokio::test]
async fn fifty_clients_that_start_at_once_get_one_daemon_also_over_a_dead_socket() {
    let sandbox = Sandbox::new().await;
    for daemons in 1..=2 {
        sandbox.provider.script((0..50).map(|_| Turn::text("Hello.")));
        for output in join_all((0..50).map(|_| sandbox.vantage(&["ask", "Hi"]))).await {
            assert_eq!((&*output.stdout, &*output.stderr), ("Hello.\n", ""));
        }
        assert_eq!(sandbox.written().matches("started version=").count(), daemons);
        sandbox.kill_daemon().await;
        assert!(sandbox.socket().exists());
    }
}

#[tokio::test]
async fn its_files_are_private_and_follow_xdg() {
    let sandbox = Sandbox::new().await;
    let vantage = async |command| {
        Output::of(
            sandbox.command(BINARY).env_remove("VANTAGE_HOME").env("XDG_RUNTIME_DIR", &sandbox.state).arg(command),
        )
        .await
    };
    let started = vantage("start").await;
    let mode = |path: &str| fs::metadata(sandbox.home.join(path)).map(|found| found.permissions().mode() & 0o777).ok();
    let modes = [
        "../state/vantage",
        "../state/vantage/daemon.sock",
        ".local/share/vantage",
        ".local/share/vantage/vantage.db",
        ".local/state/vantage",
    ]
    .map(mode);
    vantage("stop").await;
    assert_eq!(started.stdout.trim(), sandbox.state.join("vantage/daemon.sock").to_str().unwrap());
    assert_eq!(modes, [0o700, 0o600, 0o700, 0o600, 0o700].map(Some));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_that_a_client_starts_is_detached_and_has_none_of_its_keys() {
    let sandbox = Sandbox::new().await;
    Output::of(sandbox.command(BINARY).env("OPENAI_API_KEY", "sk-secret").arg("start")).await;
    let pid = sandbox.daemon().await.get("/v1/health").await.json["pid"].as_i64().unwrap() as i32;
    let environment = fs::read_to_string(format!("/proc/{pid}/environ")).unwrap();
    assert_has(&environment, "VANTAGE_HOME=");
    assert_lacks(&environment, "sk-secret");
    assert_eq!(fs::read_link(format!("/proc/{pid}/cwd")).unwrap().to_str(), Some("/"));
    let pid = rustix::process::Pid::from_raw(pid);
    assert_eq!(rustix::process::getsid(pid).ok(), pid);
}

/// Stands in for a daemon of another version: it has the lock and the socket, and gives them up when asked while idle.
fn other_daemon(sandbox: &Sandbox, protocol: u32, active_runs: Arc<AtomicUsize>) {
    let lock = File::create(sandbox.state.join("daemon.lock")).unwrap();
    lock.lock().unwrap();
    let (stop, runs) = (Arc::new(Notify::new()), active_runs.clone());
    let stopped = stop.clone().notified_owned();
    let health = async move || {
        Json(json!({ "version": "0.0.1", "protocol": protocol, "pid": 0, "active_runs": runs.load(Ordering::SeqCst) }))
    };
    let shutdown = async move |Json(body): Json<serde_json::Value>| {
        if body["if_idle"] == true && active_runs.load(Ordering::SeqCst) > 0 {
            return (StatusCode::CONFLICT, Json(json!({ "code": "busy", "status": 409, "detail": "Busy." })));
        }
        stop.notify_one();
        (StatusCode::ACCEPTED, Json(json!(null)))
    };
    let router = Router::new().route("/v1/health", get(health)).route("/v1/shutdown", post(shutdown));
    let server = axum::serve(UnixListener::bind(sandbox.socket()).unwrap(), router).with_graceful_shutdown(stopped);
    tokio::spawn(async move {
        server.await.unwrap();
        drop(lock);
    });
}

#[tokio::test]
async fn an_older_daemon_is_replaced_only_when_it_is_idle() {
    let (sandbox, runs) = (Sandbox::new().await, Arc::new(AtomicUsize::new(1)));
    other_daemon(&sandbox, 0, runs.clone());
    assert_has(sandbox.vantage(&["start"]).await.stderr, "An older daemon (0.0.1) has 1 active run");
    runs.store(0, Ordering::SeqCst);
    assert_eq!(sandbox.daemon().await.get("/v1/health").await.json["version"], env!("CARGO_PKG_VERSION"));
}

#[tokio::test]
async fn a_newer_daemon_is_never_replaced() {
    let sandbox = Sandbox::new().await;
    other_daemon(&sandbox, 999, Arc::default());
    assert_has(sandbox.vantage(&["start"]).await.stderr, "newer than this client");
    assert_has(sandbox.vantage(&["status"]).await.stdout, "protocol 999");
}
