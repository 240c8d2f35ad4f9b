//! Replays what a released editor plugin sent on the WebSocket, and checks that it gets the frames that it got then.
//!
//! A recording has one JSON object on each line. The first has the path that was `opened`. Each later one has a frame
//! that the editor `sent` or `got`. The editor has one buffer, and the user does not type during the recording.

use std::collections::VecDeque;

use futures::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::net::UnixStream;
use tokio_tungstenite::tungstenite::Message;
use tokio_tungstenite::{WebSocketStream, client_async};

use super::released::differences;
use crate::support::{Sandbox, within};

/// These fields hold ids, times, the program's version, or wording that may improve.
const VARYING_STRINGS: &[&str] =
    &["id", "run", "session", "parent", "entry", "call", "cursor", "created_at", "version", "text", "reason"];
/// These fields hold measurements, or facts about the daemon's process.
const VARYING_NUMBERS: &[&str] = &[
    "duration_ms",
    "serial",
    "pid",
    "installed_at",
    "active_runs",
    "input",
    "output",
    "cache_read",
    "reasoning",
    "cost",
];

pub async fn replay(sandbox: &Sandbox, recording: &str) {
    let lines: Vec<Value> = recording.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    sandbox.daemon().await;
    let stream = UnixStream::connect(sandbox.socket()).await.unwrap();
    let url = format!("ws://vantage{}", lines[0]["opened"].as_str().unwrap());
    let socket = client_async(url, stream).await.unwrap().0;
    let mut client = Client { socket, buffer: RecordedBuffer::new(&lines), unmatched: Vec::new(), new_ids: Vec::new() };
    for line in &lines[1..] {
        match (line.get("sent"), line.get("got")) {
            (Some(frame), _) if frame["type"] != "reply" => client.send(frame).await,
            (_, Some(frame)) if frame["type"] != "call" => client.expect(frame).await,
            // The daemon may make its calls in another order, so they are answered as they come.
            _ => {}
        }
    }
    assert!(client.buffer.calls.iter().all(|call| call.method != "splice"), "a recorded splice did not come");
}

struct Client {
    socket: WebSocketStream<UnixStream>,
    buffer: RecordedBuffer,
    /// The frames that have come, and have not yet matched a recorded frame.
    unmatched: Vec<Value>,
    /// Pairs of an event's id in the recording and its id now. A later request names an approval by this id.
    new_ids: Vec<(String, String)>,
}

impl Client {
    /// The plugin sends binary messages.
    async fn send(&mut self, frame: &Value) {
        let text = self.new_ids.iter().fold(frame.to_string(), |text, (old, new)| text.replace(old, new));
        self.socket.send(Message::binary(text)).await.unwrap();
    }

    /// Waits for a frame that has all that the recorded frame has, and answers the daemon's calls meanwhile.
    async fn expect(&mut self, recorded: &Value) {
        let expected = without_varying_values(recorded, "");
        let matches = |frame: &Value| differences(&without_varying_values(frame, ""), &expected, "").is_empty();
        let frame = loop {
            if let Some(index) = self.unmatched.iter().position(matches) {
                break self.unmatched.remove(index);
            }
            let description = format!("{recorded}\nThese frames came instead: {}", json!(self.unmatched));
            let message = within(&description, self.socket.next()).await.unwrap().unwrap();
            let frame: Value = serde_json::from_slice(&message.into_data()).unwrap();
            if frame["type"] == "call" {
                let result = self.buffer.answer(frame["method"].as_str().unwrap(), &frame["params"]);
                self.send(&json!({ "type": "reply", "id": frame["id"], "result": result })).await;
            } else {
                self.unmatched.push(frame);
            }
        };
        if let (Some(old), Some(new)) = (recorded["event"]["id"].as_str(), frame["event"]["id"].as_str()) {
            self.new_ids.push((old.into(), new.into()));
        }
    }
}

/// Blanks the values that differ from run to run. Their fields and types stay. `field` is the name that `value` has.
fn without_varying_values(value: &Value, field: &str) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, without_varying_values(it, name))).collect(),
        // What the model is told besides the prompt may change.
        Value::Array(items) => {
            let compared = items.iter().filter(|item| item["type"] != "context");
            compared.map(|item| without_varying_values(item, "")).collect()
        }
        Value::String(_) if VARYING_STRINGS.contains(&field) => json!(""),
        Value::Number(_) if VARYING_NUMBERS.contains(&field) => json!(0),
        _ => value.clone(),
    }
}

struct RecordedCall {
    method: String,
    params: Value,
    result: Value,
}

/// Answers the daemon's calls as the recorded editor did.
struct RecordedBuffer {
    /// The recorded calls that follow the last splice that was replayed.
    calls: VecDeque<RecordedCall>,
    path: Value,
    /// The buffer's whole `BufferState`, for reads that the released daemon did not make.
    state: Value,
}

impl RecordedBuffer {
    fn new(lines: &[Value]) -> Self {
        let replies = || lines.iter().map(|line| &line["sent"]).filter(|frame| frame["type"] == "reply");
        let calls = lines.iter().map(|line| &line["got"]).filter(|frame| frame["type"] == "call");
        let with_result = |call: &Value| RecordedCall {
            method: call["method"].as_str().unwrap().into(),
            params: call["params"].clone(),
            result: replies().find(|reply| reply["id"] == call["id"]).unwrap()["result"].clone(),
        };
        let calls: VecDeque<_> = calls.map(with_result).collect();
        let first_state = calls.iter().find(|call| call.method == "buffer_state").unwrap();
        Self { path: first_state.params["path"].clone(), state: first_state.result.clone(), calls }
    }

    fn answer(&mut self, method: &str, params: &Value) -> Value {
        if method == "splice" {
            return self.splice(params);
        }
        let mut before_next_splice = self.calls.iter().take_while(|call| call.method != "splice");
        if let Some(call) = before_next_splice.find(|call| call.method == method && call.params == *params) {
            return call.result.clone();
        }
        match method {
            "buffer_state" | "buffer_text" if params["path"] == self.path => self.state.clone(),
            "buffer_state" | "buffer_text" | "diagnostics" | "follow" => Value::Null,
            _ => panic!("the recording has no answer to {method} {params}"),
        }
    }

    /// Checks that this is the next recorded splice, and applies it.
    fn splice(&mut self, params: &Value) -> Value {
        let index = self.calls.iter().position(|call| call.method == "splice").expect("an extra splice came");
        let recorded = self.calls.drain(..=index).next_back().unwrap();
        assert_eq!(differences(params, &recorded.params, "splice"), [""; 0]);

        let mut lines: Vec<&str> = self.state["text"].as_str().unwrap().lines().collect();
        for splice in params["splices"].as_array().unwrap() {
            let [start, end] = ["start", "end"].map(|name| usize::try_from(splice[name].as_u64().unwrap()).unwrap());
            lines.splice(start..end, splice["lines"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()));
        }
        self.state["text"] = json!(lines.join("\n") + "\n");
        self.state["version"] = json!(params["version"].as_u64().unwrap() + 1);
        recorded.result
    }
}
