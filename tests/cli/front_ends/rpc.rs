//! A JSON-RPC client of `vantage mcp` or `vantage acp`.

use std::collections::HashMap;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdout, Command};

use crate::support::{Output, within};

pub struct Rpc {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    sent: u64,
    /// All that it has received.
    pub seen: Vec<Value>,
    /// The texts that ACP's `fs` methods read and write, by path.
    pub buffers: HashMap<String, String>,
}

impl Rpc {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, lines, sent: 0, seen: Vec::new(), buffers: HashMap::new() }
    }

    pub async fn write(&mut self, line: &str) {
        self.child.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string()).await;
    }

    pub async fn reply(&mut self, request: &Value, result: Value) {
        self.write(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string()).await;
    }

    pub async fn send(&mut self, method: &str, params: Value) -> u64 {
        self.sent += 1;
        self.write(&json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }).to_string()).await;
        self.sent
    }

    pub async fn response(&mut self, id: u64) -> Value {
        self.until(|message| message["id"] == id && message["method"].is_null()).await
    }

    pub async fn result(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params).await;
        let mut response = self.response(id).await;
        assert!(response["error"].is_null(), "{response}");
        response["result"].take()
    }

    pub async fn error(&mut self, method: &str, params: Value) -> String {
        let id = self.send(method, params).await;
        let response = self.response(id).await;
        response["error"]["message"].as_str().unwrap_or_else(|| panic!("{response}")).into()
    }

    /// The first message that passes `test`, among those that have come or will.
    pub async fn until(&mut self, test: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(found) = self.seen.iter().find(|message| test(message)) {
                return found.clone();
            }
            let line = within(&format!("a message after {:?}", self.seen), self.lines.next_line()).await.unwrap();
            let message: Value = serde_json::from_str(&line.expect("it exited")).unwrap();
            self.serve_buffers(&message).await;
            self.seen.push(message);
        }
    }

    pub async fn hang_up(mut self) -> Output {
        self.child.stdin.take();
        Output::wait(self.child).await
    }

    async fn serve_buffers(&mut self, request: &Value) {
        let (path, content) = (request["params"]["path"].as_str().unwrap_or_default(), &request["params"]["content"]);
        if request["method"] == "fs/read_text_file" {
            let text = self.buffers.get(path).cloned().or_else(|| std::fs::read_to_string(path).ok());
            self.reply(request, json!({ "content": text.unwrap_or_default() })).await;
        } else if request["method"] == "fs/write_text_file" {
            self.buffers.insert(path.into(), content.as_str().unwrap().into());
            self.reply(request, json!({})).await;
        }
    }
}
