//! Which requests over TCP are authorized.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use futures::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_tungstenite::client_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use super::Remote;
use crate::support::provider::Turn;
use crate::support::{Events, Reply, Sandbox, assert_has, assert_lacks, within};

#[tokio::test]
async fn a_client_with_the_token_shares_the_daemon_with_those_on_the_socket() {
    let sandbox = Sandbox::new().await;
    sandbox.provider.script([Turn::deltas(["Over ", "TCP."])]);
    let remote = Remote::start(&sandbox, &[]).await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let run = remote.request(Method::POST, &format!("/v1/sessions/{session}/runs")).json(&json!({ "prompt": "Hi" }));
    assert_eq!(Events::of(run).await.finish().await.text, "Over TCP.");
    assert_eq!(api.entries(&session).await.len(), 2);

    let file = sandbox.state.join("token");
    assert_eq!((file.metadata().unwrap().permissions().mode() & 0o777, remote.token.len()), (0o600, 64));
    fs::remove_file(file).unwrap();
    assert_lacks(sandbox.written(), &remote.token);
}

#[tokio::test]
async fn all_routes_but_three_need_the_token() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    let document = Reply::to(remote.stranger(Method::GET, "/openapi.json")).await.json;
    let mut open = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let reply = Reply::to(remote.stranger(method.to_uppercase().parse().unwrap(), path)).await;
            assert_eq!(reply.status == 200, operation["security"] == json!([]), "{method} {path}");
            if reply.status == 200 {
                open.push(path);
            } else {
                assert_has(reply.problem("unauthorized"), "the file `token`");
            }
        }
    }
    assert_eq!(open, ["/docs", "/openapi.json", "/v1/health"]);
    let unknown = remote.stranger(Method::GET, "/v1/health/").send().await.unwrap();
    assert_eq!((unknown.status().as_u16(), &unknown.headers()["www-authenticate"]), (401, &"Bearer".parse().unwrap()));
}

/// Each case is sent as a request that makes a session, and as a WebSocket upgrade.
#[tokio::test]
async fn a_wrong_token_host_or_origin_is_refused_before_any_effect() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &["--allow-host", "Vantage.example"]).await;
    let token = &remote.token;
    let own = &remote.address;
    let bearer = |token: &str| ("authorization", format!("Bearer {token}"));
    let host = |host: &str| ("host", host.to_owned());
    let origin = |origin: &str| ("origin", origin.to_owned());
    let cases = [
        (vec![bearer(token)], None),
        (vec![("authorization", format!("bearer  {token}")), origin(&format!("http://{own}"))], None),
        (vec![bearer(token), host("LOCALHOST:9000"), origin("http://localhost:9000")], None),
        (vec![bearer(token), host("[::1]:9000")], None),
        (vec![bearer(token), host("vantage.example"), origin("https://vantage.example")], None),
        (vec![], Some(401)),
        (vec![bearer("")], Some(401)),
        (vec![bearer(&token[1..])], Some(401)),
        (vec![bearer(&format!("{token}0"))], Some(401)),
        (vec![("authorization", format!("Basic {token}"))], Some(401)),
        (vec![bearer(token), host("other.example")], Some(403)),
        (vec![bearer(token), host("localhost.other.example")], Some(403)),
        (vec![bearer(token), host("other.example@localhost")], Some(403)),
        (vec![bearer(token), host("192.0.2.1")], Some(403)),
        (vec![bearer(token), host("other.example"), origin("http://other.example")], Some(403)),
        (vec![bearer(token), origin("http://other.example")], Some(403)),
        (vec![bearer(token), origin("http://127.0.0.1:1")], Some(403)),
        (vec![bearer(token), origin(&format!("http://{own}.other.example"))], Some(403)),
        (vec![bearer(token), origin("null")], Some(403)),
    ];
    for (headers, refusal) in &cases {
        let mut request = remote.stranger(Method::POST, "/v1/sessions").json(&json!({ "workspace": sandbox.project }));
        let mut upgrade = format!("ws://{own}/v1/ws").into_client_request().unwrap();
        for (name, value) in headers {
            request = request.header(*name, value);
            upgrade.headers_mut().insert(*name, value.parse().unwrap());
        }
        assert_eq!(Reply::to(request).await.status, refusal.unwrap_or(201), "{headers:?}");
        match client_async(upgrade, TcpStream::connect(own).await.unwrap()).await {
            Ok((mut socket, _)) if refusal.is_none() => {
                socket.send(Message::text(r#"{"id": 1, "method": "GET", "path": "/v1/approvals"}"#)).await.unwrap();
                assert_has(within("a frame", socket.next()).await.unwrap().unwrap().to_text().unwrap(), ":200,");
            }
            Err(Error::Http(response)) => assert_eq!(Some(response.status().as_u16()), *refusal, "{headers:?}"),
            other => panic!("{headers:?}: {other:?}"),
        }
    }
    let sessions = sandbox.daemon().await.get("/v1/sessions").await.json;
    assert_eq!(sessions["items"].as_array().unwrap().len(), cases.iter().filter(|case| case.1.is_none()).count());
}

#[tokio::test]
async fn even_an_open_route_needs_one_known_host() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    for hosts in ["", "Host: other.example\r\n", "Host: localhost\r\nHost: other.example\r\n"] {
        let mut stream = TcpStream::connect(&remote.address).await.unwrap();
        let mut answer = String::new();
        stream.write_all(format!("GET /v1/health HTTP/1.0\r\n{hosts}\r\n").as_bytes()).await.unwrap();
        within("an answer", stream.read_to_string(&mut answer)).await.unwrap();
        assert_has(answer, " 403 Forbidden");
    }
}

#[tokio::test]
async fn the_token_lasts_as_long_as_its_file_and_may_be_the_users_own() {
    let sandbox = Sandbox::new().await;
    let file = sandbox.state.join("token");
    let status_with = async |token: &str| {
        let remote = Remote::start(&sandbox, &[]).await;
        let status = Reply::to(remote.stranger(Method::GET, "/v1/approvals").bearer_auth(token)).await.status;
        sandbox.vantage(&["stop"]).await;
        status
    };
    assert_eq!(status_with("").await, 401);
    let first = fs::read_to_string(&file).unwrap();
    assert_eq!(status_with(&first).await, 200);
    fs::remove_file(&file).unwrap();
    assert_eq!(status_with(&first).await, 401);
    fs::write(&file, "\u{feff}one-that-the-user-chose\r\n").unwrap();
    assert_eq!(status_with("one-that-the-user-chose").await, 200);

    fs::write(&file, "guess").unwrap();
    assert_has(sandbox.vantage(&["serve", "--listen", "127.0.0.1:0"]).await.stderr, "16 or more");
}

#[tokio::test]
async fn an_address_that_cannot_be_used_is_named_and_no_daemon_stays() {
    let sandbox = Sandbox::new().await;
    let taken = sandbox.provider.url().replace("http://", "");
    for (address, cause) in [("7433", "needs a host and a port"), (&taken, "in use")] {
        let output = sandbox.vantage(&["serve", "--listen", address]).await;
        assert_eq!(output.code, Some(1));
        assert_has(&output.stderr, address);
        assert_has(&output.stderr, cause);
        assert!(!sandbox.socket().exists());
    }
}

#[tokio::test]
async fn the_token_is_a_secret_to_the_model() {
    let sandbox = Sandbox::new().await;
    let remote = Remote::start(&sandbox, &[]).await;
    let body = json!({ "prompt": "Look", "attachments": [{ "path": sandbox.state.join("token") }] });
    let route = format!("/v1/runs?workspace={}", sandbox.project.display());
    assert_has(Reply::to(remote.request(Method::POST, &route).json(&body)).await.problem("forbidden"), "secret");
}
