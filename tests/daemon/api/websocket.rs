use serde_json::{Value, json};

use super::sent_text;
use crate::support::provider::Turn;
use crate::support::{Sandbox, Socket, assert_has, assert_lacks, standing_text};

fn run(sandbox: &Sandbox, id: u32) -> Value {
    let path = format!("/v1/runs?workspace={}", sandbox.project.display());
    json!({ "id": id, "method": "POST", "path": path, "body": { "prompt": "Hi" }, "accept": "text/event-stream" })
}

#[tokio::test]
async fn requests_are_served_while_a_stream_is_open() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let mut socket = Socket::connect(&sandbox).await;
    socket.send(run(&sandbox, 1)).await;
    let opening = socket.next().await.unwrap();
    assert_eq!((&opening["status"], &opening["stream"]), (&json!(200), &json!(true)));
    assert!(opening["body"]["session"].is_string());

    socket.send(json!({ "id": "other", "method": "GET", "path": "/v1/health" })).await;
    assert_eq!(socket.until(|frame| frame["id"] == "other").await.pop().unwrap()["body"]["active_runs"], 1);
    feed.send("Answer.");
    feed.finish();
    let frames = socket.until(|frame| *frame == json!({ "type": "end", "id": 1 })).await;
    assert_eq!(standing_text(&frames.iter().map(|frame| frame["event"].clone()).collect::<Vec<_>>()), "Answer.");
}

#[tokio::test]
async fn cancelling_a_stream_leaves_its_run_going() {
    let sandbox = Sandbox::new().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let mut socket = Socket::connect(&sandbox).await;
    socket.send(run(&sandbox, 1)).await;
    let opening = socket.until(|frame| frame["event"]["type"] == "entry.added").await.remove(0);
    socket.send(json!({ "type": "cancel", "id": 1 })).await;
    socket.send(json!({ "id": 2, "method": "GET", "path": "/v1/health" })).await;
    socket.until(|frame| frame["id"] == 2).await;
    feed.send("Unheard.");
    feed.finish();
    let watched = sandbox.daemon().await.watch(opening["body"]["session"].as_str().unwrap(), "0").await;
    assert_eq!(watched.finish().await.text, "Unheard.");
    sandbox.vantage(&["stop"]).await;
    assert_eq!(socket.next().await, None);
}

#[tokio::test]
async fn bad_frames_get_problems_and_the_socket_stays_open() {
    let sandbox = Sandbox::new().await;
    let mut socket = Socket::connect(&sandbox).await;
    for (frame, id, code) in [
        ("{not json", json!(null), "invalid_request"),
        (r#"{"type": "wave"}"#, json!(null), "invalid_request"),
        (r#"{"id": 1, "method": "GET"}"#, json!(1), "invalid_request"),
        (r#"{"id": 2, "method": "GET", "path": "no path"}"#, json!(2), "invalid_request"),
        (r#"{"id": 3, "method": "GET", "path": "/v1/nothing"}"#, json!(3), "not_found"),
        (r#"{"id": 4, "method": "GET", "path": "/v1/ws"}"#, json!(4), "invalid_request"),
    ] {
        socket.send(frame).await;
        let reply = socket.next().await.unwrap();
        assert_eq!((&reply["id"], &reply["body"]["code"]), (&id, &json!(code)), "{frame}");
    }
}

/// Neither call is answered until both have been made, so this ends only if the reads run side by side.
#[tokio::test]
async fn reads_of_one_turn_run_in_parallel_and_see_unsaved_text() {
    let sandbox = Sandbox::new().await;
    let paths = [sandbox.write("a.txt", "on disk"), sandbox.project.join("new.txt")];
    sandbox.provider.script([
        Turn::call("read", json!({ "path": "a.txt" })).and_call("read", json!({ "path": "new.txt" })),
        Turn::call("grep", json!({ "pattern": "typed|disk" })),
        Turn::text("Seen."),
    ]);
    let mut socket = Socket::connect(&sandbox).await;
    socket.send(json!({ "type": "modified", "paths": paths })).await;
    socket.send(run(&sandbox, 1)).await;
    let reply = |call: &Value| {
        let name = call["params"]["path"].as_str().unwrap().rsplit('/').next().unwrap();
        json!({ "type": "reply", "id": call["id"], "result": { "text": format!("typed in {name}\n"), "version": 1 } })
    };
    let first = socket.until(|frame| frame["type"] == "call").await.pop().unwrap();
    let second = socket.until(|frame| frame["type"] == "call").await.pop().unwrap();
    socket.send(reply(&second)).await;
    socket.send(reply(&first)).await;
    while let Some(call) = socket
        .until(|frame| frame["type"] == "call" || frame["type"] == "end")
        .await
        .pop()
        .filter(|last| last["type"] == "call")
    {
        socket.send(reply(&call)).await;
    }
    let sent = sent_text(&sandbox);
    assert_has(&sent, "1\ttyped in a.txt\n[This is the editor's unsaved text.]\n\n1\ttyped in new.txt");
    assert_has(&sent, "a.txt:1:typed in a.txt\nnew.txt:1:typed in new.txt");
    assert_lacks(&sent, "on disk");
}

#[tokio::test]
async fn a_run_reads_the_disk_once_its_editor_has_left() {
    let sandbox = Sandbox::new().await;
    let path = sandbox.write("a.txt", "on disk");
    sandbox.provider.script([Turn::call("read", json!({ "path": "a.txt" })), Turn::text("Seen.")]);
    let mut socket = Socket::connect(&sandbox).await;
    socket.send(json!({ "type": "modified", "paths": [path] })).await;
    socket.send(run(&sandbox, 1)).await;
    let session = socket.until(|frame| frame["type"] == "call").await[0]["body"]["session"].clone();
    drop(socket);
    let outcome = sandbox.daemon().await.watch(session.as_str().unwrap(), "0").await.finish().await;
    assert_eq!(outcome.entries("tool")[0]["text"], "1\ton disk\n");
}
