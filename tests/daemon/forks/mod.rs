//! Forks of other agents' conversations, and agents in terminals.

mod peers;
mod pi;
mod screening;
mod transcripts;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;
use tokio::task::JoinHandle;

use crate::neovim::editor::Editor;
use crate::support::provider::Turn;
use crate::support::{Events, Outcome, Reply, Sandbox};

/// Stands in for the bridge in a Pi.
pub struct Bridge {
    socket: PathBuf,
    /// Without one, it hangs.
    reply: Arc<Mutex<Option<String>>>,
    pub asked: Arc<Mutex<Vec<String>>>,
    server: JoinHandle<()>,
}

impl Bridge {
    pub fn start(sandbox: &Sandbox, pid: u32, report: Value) -> Self {
        std::fs::create_dir_all(sockets(sandbox)).unwrap();
        let hash = vantage_workspace::digest(sandbox.project.to_str().unwrap().as_bytes());
        let socket = sockets(sandbox).join(format!("{}-{pid}.sock", &hash[..16]));
        let listener = UnixListener::bind(&socket).unwrap();
        let (reply, asked) = (Arc::new(Mutex::new(Some(report.to_string()))), Arc::<Mutex<Vec<String>>>::default());
        let (given, log) = (reply.clone(), asked.clone());
        let server = tokio::spawn(async move {
            let mut hanging = Vec::new();
            loop {
                let (mut stream, mut word) = (BufReader::new(listener.accept().await.unwrap().0), String::new());
                stream.read_line(&mut word).await.unwrap();
                log.lock().push(word.trim().into());
                let text = given.lock().clone();
                match text {
                    // The daemon hangs up on a reply that is too long.
                    Some(text) => drop(stream.write_all(text.as_bytes()).await),
                    None => hanging.push(stream),
                }
            }
        });
        Self { socket, reply, asked, server }
    }

    pub fn answer(&self, reply: impl ToString) {
        *self.reply.lock() = Some(reply.to_string());
    }

    pub fn hang(&self) {
        *self.reply.lock() = None;
    }

    /// Leaves its socket behind, as a crash would.
    pub async fn crash(self) {
        self.server.abort();
        self.server.await.unwrap_err();
    }
}

pub fn sockets(sandbox: &Sandbox) -> PathBuf {
    sandbox.home.join("sockets")
}

/// An idle Pi on `local/of-pi`, after one exchange that ends in `answer`.
pub fn report(sandbox: &Sandbox, answer: &str) -> Value {
    json!({
        "version": 1, "workspace": sandbox.project, "session": "s1", "title": "Fix the cart", "busy": false,
        "model": { "provider": "local", "id": "of-pi" }, "leaf": "leaf1",
        "messages": [
            { "role": "user", "content": "Fix the cart" },
            { "role": "assistant", "stopReason": "toolUse", "content": [
                { "type": "thinking", "thinking": "PRIVATE THOUGHT" },
                { "type": "toolCall", "id": "c|1", "name": "read", "arguments": { "path": "cart.lua" } },
            ] },
            { "role": "toolResult", "toolCallId": "c|1", "content": [{ "type": "text", "text": "local sum = 0" }] },
            { "role": "assistant", "stopReason": "stop", "content": [{ "type": "text", "text": answer }] },
        ],
    })
}

/// A question under this `agent.runtime`.
pub fn question(runtime: &str) -> Value {
    json!({ "command": "question", "prompt": "Why?", "setup": { "agent": { "runtime": runtime } } })
}

pub fn request(sandbox: &Sandbox, path: &str, mut body: Value) -> (String, Value) {
    body["env"]["HOME"] = json!(sandbox.home);
    body["env"]["VANTAGE_PI_SOCKETS"] = json!(sockets(sandbox));
    (format!("{path}?workspace={}", sandbox.project.display()), body)
}

pub async fn post(sandbox: &Sandbox, path: &str, body: Value) -> Reply {
    let (path, body) = request(sandbox, path, body);
    sandbox.daemon().await.post(&path, body).await
}

pub async fn run(sandbox: &Sandbox, body: Value, turn: Turn) -> Outcome {
    sandbox.provider.script([turn]);
    let (path, body) = request(sandbox, "/v1/runs", body);
    let outcome = Events::of(sandbox.daemon().await.request(Method::POST, &path).json(&body)).await.finish().await;
    assert_eq!(outcome.status, "completed", "{outcome:#?}");
    outcome
}

/// Gives the request to the model as JSON, and the run's notices.
pub async fn ask(sandbox: &Sandbox, body: Value) -> (String, String) {
    let outcome = run(sandbox, body, Turn::text("FORK'S ANSWER")).await;
    let notices: Vec<_> = outcome.entries("notice").iter().map(|notice| notice["text"].as_str().unwrap()).collect();
    (sent(sandbox).to_string(), notices.join("\n"))
}

pub fn sent(sandbox: &Sandbox) -> Value {
    sandbox.provider.requests().pop().unwrap().body
}

pub async fn editing(sandbox: &Sandbox, setup: &str) -> Editor {
    let editor = Editor::start(sandbox).await;
    editor.lua(&format!("vim.env.VANTAGE_PI_SOCKETS = {:?}", sockets(sandbox))).await;
    editor.setup(setup).await;
    editor.edit(&sandbox.write("cart.lua", "local sum = 0\nsum = sum + 1\nreturn sum\n")).await;
    editor
}

pub fn write_lines(path: PathBuf, records: &[Value]) -> PathBuf {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, records.iter().map(|record| format!("{record}\n")).collect::<String>()).unwrap();
    path
}

/// A transcript of Claude Code's, in which each record follows the one before unless it says otherwise.
pub fn claude(sandbox: &Sandbox, id: &str, mut records: Vec<Value>) -> PathBuf {
    for (index, record) in records.iter_mut().enumerate() {
        let fields = record.as_object_mut().unwrap();
        fields.entry("uuid").or_insert(json!(format!("u{index}")));
        fields.entry("parentUuid").or_insert(json!(index.checked_sub(1).map(|before| format!("u{before}"))));
        fields.entry("cwd").or_insert(json!(sandbox.project));
    }
    let slug = records[0]["cwd"].as_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    write_lines(sandbox.home.join(format!(".claude/projects/{slug}/{id}.jsonl")), &records)
}

pub fn user(text: &str) -> Value {
    json!({ "type": "user", "message": { "role": "user", "content": text } })
}

pub fn said(text: &str) -> Value {
    json!({ "type": "assistant", "message": { "id": text, "content": [{ "type": "text", "text": text }] } })
}

pub fn called(name: &str, input: Value, output: &str) -> [Value; 2] {
    let call = json!({ "type": "tool_use", "id": "t", "name": name, "input": input });
    let result = json!({ "type": "tool_result", "tool_use_id": "t", "content": output });
    [
        json!({ "type": "assistant", "message": { "id": input.to_string(), "content": [call] } }),
        json!({ "type": "user", "message": { "content": [result] } }),
    ]
}

pub fn about(agent: &str, id: &str) -> Value {
    let choice = json!({ "agent": agent, "id": id, "provider": "local" });
    json!({ "command": "question", "prompt": "Why?", "args": { "adjacent": choice } })
}
