//! When a request exceeds a limit, the error names the limit, memory stays capped, and the daemon keeps working.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

use super::process::{Process, allow_many_sockets};
use crate::support::provider::Turn;
use crate::support::{Api, Output, Reply, Sandbox, Socket, assert_has, assert_lacks, until, within};

const MIB: usize = 1 << 20;

async fn post_head(sandbox: &Sandbox, headers: &str) -> UnixStream {
    let mut stream = UnixStream::connect(sandbox.socket()).await.unwrap();
    stream.write_all(format!("POST /v1/sessions HTTP/1.1\r\n{headers}\r\n\r\n").as_bytes()).await.unwrap();
    stream
}

async fn answer(stream: &mut UnixStream) -> String {
    let mut bytes = [0; 1024];
    let count = within("an answer", stream.read(&mut bytes)).await.unwrap();
    String::from_utf8_lossy(&bytes[..count]).into()
}

/// Checks that `work` raises the daemon's peak memory by less than `mib` MiB.
async fn within_memory(api: &Api, mib: usize, work: impl Future<Output = ()>) {
    let daemon = Process::of(api).await;
    let before = daemon.peak_memory();
    work.await;
    let growth = daemon.peak_memory().saturating_sub(before);
    assert!(growth < mib, "it grew by {growth} MiB");
}

#[tokio::test]
async fn a_body_that_is_announced_too_large_is_refused_before_it_is_sent() {
    let sandbox = Sandbox::new().await;
    sandbox.daemon().await;
    for expect in ["", "\r\nExpect: 100-continue"] {
        let refusal = answer(&mut post_head(&sandbox, &format!("Content-Length: 999999999999{expect}")).await).await;
        assert!(refusal.starts_with("HTTP/1.1 413"), "{refusal}");
        assert_has(refusal, "limit of 32 MiB");
    }
    let long_head = format!("Cookie: {}", "x".repeat(64 << 10));
    assert_has(answer(&mut post_head(&sandbox, &long_head).await).await, "431 Request Header Fields Too Large");
}

#[tokio::test]
async fn a_body_with_no_end_is_refused_and_not_kept() {
    let sandbox = Sandbox::new().await;
    let chunk = [format!("{MIB:x}\r\n").as_bytes(), &[b' '; MIB], b"\r\n"].concat();
    within_memory(&sandbox.daemon().await, 80, async {
        let mut stream = post_head(&sandbox, "Transfer-Encoding: chunked").await;
        for _ in 0..200 {
            stream.write_all(&chunk).await.unwrap();
        }
        assert_has(answer(&mut stream).await, "limit of 32 MiB");
    })
    .await;
}

#[tokio::test]
async fn large_bodies_share_a_limit_that_small_ones_never_meet() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let most = vec![b' '; 31 * MIB];
    let mut senders = Vec::new();
    within_memory(&api, 240, async {
        for _ in 0..10 {
            let mut stream = post_head(&sandbox, &format!("Content-Length: {}", 32 * MIB)).await;
            stream.write_all(&most).await.unwrap();
            senders.push(stream);
        }
    })
    .await;
    assert_has(answer(&mut senders[9]).await, "limit of 128 MiB in all");
    api.session().await;

    drop(senders);
    let large = async || Reply::to(api.request(Method::POST, "/v1/sessions").body(vec![b' '; 5 * MIB])).await.status;
    until("room for a large body", async || large().await == 400).await;
}

#[tokio::test]
async fn json_that_is_too_deep_or_has_too_many_values_is_never_parsed() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let mut socket = Socket::connect(&sandbox).await;
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    let in_strings = json!(["\\", "[,\"".repeat(1000)]).to_string();
    within_memory(&api, 80, async {
        for (value, cause) in [
            (nested(63), "`workspace`: invalid type"),
            (in_strings, "`workspace`: invalid type"),
            (nested(64), "limit of 64 levels"),
            (nested(100_000), "limit of 64 levels"),
            (format!("[{}0]", "0,".repeat(2 * MIB)), "limit of 1000000 values"),
        ] {
            let body = format!(r#"{{"workspace": {value}}}"#);
            let reply = Reply::to(api.request(Method::POST, "/v1/sessions").body(body.clone())).await;
            assert_has(reply.json["detail"].as_str().unwrap(), cause);
            socket.send(format!(r#"{{"id": 1, "method": "POST", "path": "/v1/sessions", "body": {body}}}"#)).await;
            assert_eq!(socket.next().await.unwrap()["body"], reply.json);
        }
        for frame in
            [r#"{"type": "reply", "id": 1, "result": VALUE}"#, r#"{"id": VALUE, "method": "GET", "path": "/"}"#]
        {
            socket.send(frame.replace("VALUE", &nested(100))).await;
            assert_has(socket.next().await.unwrap().to_string(), "limit of 64 levels");
        }
    })
    .await;
}

#[tokio::test]
async fn a_websocket_message_is_refused_by_its_announced_length() {
    let sandbox = Sandbox::new().await;
    sandbox.daemon().await;
    let stream = UnixStream::connect(sandbox.socket()).await.unwrap();
    let mut socket = tokio_tungstenite::client_async("ws://vantage/v1/ws", stream).await.unwrap().0;
    let head = [&[0x81, 0xff][..], &(1_u64 << 40).to_be_bytes(), &[0; 4]].concat();
    socket.get_mut().write_all(&head).await.unwrap();
    assert_has(answer(socket.get_mut()).await, "limit of 64 MiB");
}

#[tokio::test]
async fn a_websocket_has_a_limit_on_open_requests_that_a_burst_does_not_meet() {
    let sandbox = Sandbox::new().await;
    let mut socket = Socket::connect(&sandbox).await;
    let events = format!("/v1/sessions/{}/events", sandbox.daemon().await.session().await);
    let get = |id: usize, path: &str| json!({ "id": id, "method": "GET", "path": path });
    for id in 0..1200 {
        socket.send(get(id, "/v1/health")).await;
    }
    for _ in 0..1200 {
        assert_eq!(socket.next().await.unwrap()["status"], 200);
    }
    for id in 0..1024 {
        socket.send(get(id, &events)).await;
        assert_eq!(socket.next().await.unwrap()["status"], 200);
    }
    socket.send(get(1024, &events)).await;
    assert_has(socket.next().await.unwrap().to_string(), "limit of 1024 open requests");
    socket.send(json!({ "type": "cancel", "id": 0 })).await;
    socket.send(get(1025, &events)).await;
    assert_eq!(socket.next().await.unwrap()["status"], 200);
}

#[tokio::test]
async fn past_the_limit_on_connections_the_daemon_can_still_be_stopped() {
    allow_many_sockets();
    let sandbox = Sandbox::new().await;
    // The daemon must raise this limit on open files itself.
    let start = ["-c", "ulimit -S -n 256 && exec vantage start"];
    assert_eq!(Output::of(sandbox.command("sh").args(start)).await.code, Some(0));
    let mut editor = Socket::connect(&sandbox).await;
    let api = sandbox.daemon().await;
    let mut clients = Vec::new();
    within_memory(&api, 64, async {
        for _ in 1..1024 {
            clients.push(post_head(&sandbox, "Content-Length: 0").await);
            assert_has(answer(clients.last_mut().unwrap()).await, "missing field");
        }
    })
    .await;
    assert_has(api.get("/v1/sessions").await.problem("busy"), "limit of 1024 connections");
    editor.send(json!({ "id": 1, "method": "GET", "path": "/v1/sessions" })).await;
    assert_eq!(editor.next().await.unwrap()["status"], 200);

    drop(editor);
    until("a free connection slot", async || api.get("/v1/sessions").await.status == 200).await;
    assert_eq!(sandbox.vantage(&["stop"]).await.code, Some(0));
}

#[tokio::test]
async fn past_the_limit_on_runs_a_prompt_is_refused_and_not_stored() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.improvise(|_| Some(Turn::live().0));
    let api = sandbox.daemon().await;
    let sessions = join_all((0..20).map(|_| api.session())).await;
    let submit = async |session: &str, prompt: &str| {
        api.post(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": prompt })).await
    };
    for session in sessions.iter().cycle().take(1000) {
        assert_eq!(submit(session, "Hi").await.status, 202);
    }
    assert_has(submit(&sessions[0], "One too many").await.problem("busy"), "limit of 1000 open runs");
    assert_lacks(sandbox.written(), "One too many");
    api.post(&format!("/v1/sessions/{}/cancel", sessions[0]), json!({})).await;
    until("room for a run", async || submit(&sessions[1], "Now").await.status == 202).await;
}

#[tokio::test]
async fn attachments_have_a_limit_each_and_together() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    std::fs::File::create(sandbox.project.join("huge.png")).unwrap().set_len(1 << 32).unwrap();
    sandbox.write("large.txt", format!("{}\n", "x".repeat(1023)).repeat(8 << 10));
    let route = format!("/v1/sessions/{}/runs", api.session().await);
    within_memory(&api, 160, async {
        for (path, times, limit) in [
            ("huge.png", 1, "limit of 20 MiB"),
            ("large.txt", 1000, "limit of 64 MiB"),
            ("large.txt", 1001, "limit of 1000"),
        ] {
            let body = json!({ "prompt": "Look", "attachments": vec![json!({ "path": path }); times] });
            assert_has(api.post(&route, body).await.problem("too_large"), limit);
        }
    })
    .await;
}

#[tokio::test]
async fn a_command_that_floods_costs_no_memory_and_its_result_is_cut() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^yes$', '^head ']");
    sandbox
        .provider
        .script([Turn::call("bash", json!({ "command": "yes | head -c 200000000" })), Turn::text("Enough.")]);
    let api = sandbox.daemon().await;
    within_memory(&api, 64, async {
        let outcome = api.ask(&api.session().await, "Flood").await;
        let result = outcome.entries("tool")[0]["text"].as_str().unwrap();
        assert!(result.starts_with("y\n") && result.len() < 51_000, "{}", result.len());
    })
    .await;
}

#[tokio::test]
async fn an_answer_with_no_end_is_stopped() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    (0..33).for_each(|_| feed.send(&"x".repeat(MIB)));
    let api = sandbox.daemon().await;
    let session = api.session().await;
    api.post(&format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Hi" })).await;
    until("the run to end", async || api.get("/v1/health").await.json["active_runs"] == 0).await;
    let notice = api.get(&format!("/v1/sessions/{session}/entries?limit=1")).await.json["items"][0].take();
    assert_eq!(notice["code"], "output_limit");
    assert_has(notice["text"].as_str().unwrap(), "32 MiB");
}

#[tokio::test]
async fn arguments_too_deep_to_be_stored_do_not_break_their_conversation() {
    let sandbox = Sandbox::new().await;
    let deep = (0..125).fold(json!(1), |inner, _| json!([inner]));
    sandbox.provider.script([Turn::call("ls", json!({ "path": deep })), Turn::text("Oh."), Turn::text("Fine.")]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let told: Vec<Value> = api.ask(&session, "Hi").await.entries("tool").into_iter().cloned().collect();
    assert_has(told[0].to_string(), "64 levels");
    sandbox.kill_daemon().await;
    assert_eq!(sandbox.daemon().await.ask(&session, "Go on").await.text, "Fine.");
}

#[tokio::test]
#[ignore = "slow"]
async fn a_run_that_keeps_finding_something_new_ends_at_the_limit_on_steps() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("context_window = 1000000");
    sandbox.provider.script((0..1001).map(|step| Turn::call("ls", json!({ "path": step.to_string() }))));
    let api = sandbox.daemon().await;
    let outcome = api.ask(&api.session().await, "Look").await;
    assert_eq!((&outcome.error["code"], outcome.entries("tool").len()), (&json!("step_limit"), 1000));
    assert_has(outcome.error.to_string(), "limit of 1000 steps");
}
