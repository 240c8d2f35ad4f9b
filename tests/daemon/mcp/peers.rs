//! The reference server, over each transport.

use serde_json::json;
use tokio::net::{TcpListener, TcpStream};

use super::*;
use crate::support::assert_has;
use crate::support::peers::installed;

const PROGRAM: &str = "@modelcontextprotocol/server-everything/dist/index.js";

/// It has no setting for its address, and would listen on every interface.
const ON_LOOPBACK: &str = "const { Server } = require('net'), { listen } = Server.prototype;
Server.prototype.listen = function (port, ready) { return listen.call(this, port, '127.0.0.1', ready) }";

async fn exercise(sandbox: &Sandbox) {
    let shown = sandbox.vantage(&["servers", "show", "all"]).await;
    assert_has(shown.stdout + &shown.stderr, "/all:args-prompt city [state]");
    let chat = Chat::new(sandbox, "auto").await;
    assert_eq!(chat.call("mcp__all__echo", json!({ "message": "é漢" })).await, "Echo: é漢");
    assert_has(chat.call("mcp__all__get-structured-content", json!({ "location": "Chicago" })).await, "temperature");
    assert_has(chat.call("mcp__all__get-sum", json!({ "a": "one" })).await, "Error: ");
    chat.call("mcp__all__get-tiny-image", json!({})).await;
    assert_has(last_body(sandbox).to_string(), &format!("data:image/png;base64,{PICTURE}"));
    assert_has(chat.call("mcp__all__mcp_resource", json!({})).await, "demo://resource/dynamic/text/{resourceId}");

    talk(&chat, "/all:args-prompt Oslo").await;
    assert_has(last_body(sandbox).to_string(), "weather in Oslo");
    talk(&chat, "Read @all:demo://resource/dynamic/blob/7").await;
    assert_has(last_body(sandbox).to_string(), "Resource 7: This is a base64 blob");

    let long = json!({ "duration": 100, "steps": 1000 });
    let mut events = chat.begin(&[("mcp__all__trigger-long-running-operation", long)]).await;
    assert_has(events.until("tool.output").await["text"].as_str().unwrap(), "%");
    chat.post("cancel", json!({})).await;
    assert_eq!(events.finish().await.status, "cancelled");
    assert_has(chat.call("mcp__all__get-sum", json!({ "a": 2, "b": 3 })).await, "is 5");
}

async fn over_http(transport: &str, path: &str) {
    let sandbox = Sandbox::new().await;
    let address = TcpListener::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
    sandbox.configure_more(&format!("[mcp.all]\nurl = 'http://{address}{path}'"));
    let preload = sandbox.write("loopback.cjs", ON_LOOPBACK);
    let start = async || {
        let mut command = sandbox.command("node");
        command.arg("--require").arg(&preload).arg(installed(PROGRAM)).arg(transport);
        let server = command.env("PORT", address.port().to_string()).spawn().unwrap();
        until("the server to listen", async || TcpStream::connect(address).await.is_ok()).await;
        server
    };
    let mut server = start().await;
    exercise(&sandbox).await;

    let chat = Chat::new(&sandbox, "auto").await;
    let long = json!({ "duration": 100, "steps": 1000 });
    let mut events = chat.begin(&[("mcp__all__trigger-long-running-operation", long)]).await;
    events.until("tool.output").await;
    server.kill().await.unwrap();
    assert_eq!(events.finish().await.error["code"], "peer_failed");
    let _server = start().await;
    assert_eq!(chat.call("mcp__all__echo", json!({ "message": "back" })).await, "Echo: back");
}

#[tokio::test]
#[ignore = "needs npm packages: make test-peers"]
async fn the_reference_server_works_over_stdio() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more(&format!("[mcp.all]\ncommand = 'node'\nargs = {}", json!([installed(PROGRAM), "stdio"])));
    exercise(&sandbox).await;
}

#[tokio::test]
#[ignore = "needs npm packages: make test-peers"]
async fn the_reference_server_works_over_streamable_http() {
    over_http("streamableHttp", "/mcp").await;
}

#[tokio::test]
#[ignore = "needs npm packages: make test-peers"]
async fn the_reference_server_works_over_sse() {
    over_http("sse", "/sse").await;
}
