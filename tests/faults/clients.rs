//! Clients that stall, vanish or send junk affect nobody else.

use futures::future::join_all;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};

use super::process::{Process, allow_many_sockets};
use crate::daemon::remote::Remote;
use crate::support::provider::Turn;
use crate::support::{Reply, Sandbox, assert_lacks, until, within};

const UPGRADE: &str = "GET /v1/ws HTTP/1.1\r\nHost: v\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\
                       Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n";

/// A WebSocket frame of under 126 bytes, whose mask changes nothing.
fn frame(payload: &[u8]) -> Vec<u8> {
    [&[0x82, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload].concat()
}

async fn send(sandbox: &Sandbox, bytes: &[u8]) -> UnixStream {
    let mut stream = UnixStream::connect(sandbox.socket()).await.unwrap();
    // The daemon may hang up on junk before it has all.
    let _ = stream.write_all(bytes).await;
    stream
}

#[tokio::test]
async fn clients_that_stall_hold_nothing_up_and_leave_nothing_behind() {
    let sandbox = Sandbox::new().await;
    let deltas: Vec<String> = (0..1000).map(|number| format!("{number:>1000}")).collect();
    sandbox.provider.script([Turn::deltas(deltas.clone())]);
    let api = sandbox.daemon().await;
    let (daemon, session) = (Process::of(&api).await, api.session().await);
    let (sockets, events) = (daemon.sockets(), format!("/v1/sessions/{session}/events"));
    let watch = frame(json!({ "id": 1, "method": "GET", "path": events }).to_string().as_bytes());
    let stalls = [
        Vec::new(),
        b"POST /v1/sess".into(),
        b"POST /v1/sessions HTTP/1.1\r\nContent-Length: 30000000\r\n\r\n{".into(),
        format!("GET {events} HTTP/1.1\r\n\r\n").into(),
        [UPGRADE.as_bytes(), &watch].concat(),
        [UPGRADE.as_bytes(), &watch[..9]].concat(),
    ];
    let stalled = join_all(stalls.iter().cycle().take(60).map(|bytes| send(&sandbox, bytes))).await;
    until("all to be connected", async || daemon.sockets() >= sockets + stalled.len()).await;
    assert!(api.ask(&session, "Hi").await.text == deltas.concat());

    drop(stalled);
    // One more is to the provider, and the test's own client may have opened another.
    until("their sockets to be closed", async || daemon.sockets() <= sockets + 2).await;
}

#[tokio::test]
async fn junk_ends_only_its_own_connection() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let bystander = api.run(&api.session().await, json!({ "prompt": "Hi" })).await;
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]);
    for round in 0..200 {
        let mut junk = vec![0; 1 + random.next_u32() as usize % 120];
        random.fill_bytes(&mut junk);
        let post = |framing: &str| format!("POST /v1/sessions HTTP/1.1\r\n{framing}\r\n\r\n").into_bytes();
        let bytes = match round % 5 {
            0 => junk,
            1 => [post(&format!("Content-Length: {}", junk.len())), junk].concat(),
            2 => [post("Transfer-Encoding: chunked"), junk].concat(),
            3 => [UPGRADE.into(), junk].concat(),
            _ => [UPGRADE.into(), frame(&junk)].concat(),
        };
        let mut stream = send(&sandbox, &bytes).await;
        feed.send(".");
        let _ = stream.shutdown().await;
        let _ = within("the daemon to hang up", stream.read_to_end(&mut Vec::new())).await;
    }
    feed.finish();
    assert_eq!(bystander.finish().await.text, ".".repeat(200));
    assert_lacks(sandbox.written(), "panicked");
}

#[tokio::test]
async fn a_run_outlives_a_client_that_vanishes_and_half_a_request_starts_none() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let body = r#"{"prompt": "Never whole"}"#;
    let half = format!("POST /v1/sessions/{session}/runs HTTP/1.1\r\nContent-Length: {}\r\n\r\n{body}", body.len() + 1);
    drop(send(&sandbox, half.as_bytes()).await);

    let mut vanishing = api.run(&session, json!({ "prompt": "Hi" })).await;
    feed.send("Before ");
    vanishing.until_text("Before ").await;
    drop(vanishing);
    feed.send("and after.");
    feed.finish();
    assert_eq!(api.watch(&session, "0").await.finish().await.text, "Before and after.");
    assert_eq!(api.entries(&session).await.len(), 2);
}

#[tokio::test]
async fn strangers_on_tcp_keep_no_client_out() {
    allow_many_sockets();
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    let mut seated = TcpStream::connect(&remote.address).await.unwrap();
    let request =
        format!("GET /v1/approvals HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {}\r\n\r\n", remote.token);
    let status = async |stream: &mut TcpStream, request: &str| {
        let mut answer = [0; 1024];
        stream.write_all(request.as_bytes()).await.unwrap();
        assert!(within("an answer", stream.read(&mut answer)).await.unwrap() > 12);
        String::from_utf8_lossy(&answer[9..12]).into_owned()
    };
    assert_eq!(status(&mut seated, &request).await, "200");

    let mut strangers = Vec::new();
    for _ in 0..2100 {
        let mut stranger = TcpStream::connect(&remote.address).await.unwrap();
        assert_eq!(status(&mut stranger, "GET /v1/approvals HTTP/1.1\r\nHost: localhost\r\n\r\n").await, "401");
        strangers.push(stranger);
    }
    assert_eq!(within("the oldest to be closed", strangers[0].read(&mut [0])).await.unwrap(), 0);
    assert_eq!(status(&mut seated, &request).await, "200");
    assert_eq!(Reply::to(remote.request(Method::GET, "/v1/approvals")).await.status, 200);
}
