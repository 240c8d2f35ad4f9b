//! Vantage as an MCP server and as an ACP agent.

mod acp;
mod acp_files;
mod mcp;
mod mcp_editor;
mod peers;
pub mod rpc;

use serde_json::{Value, json};

use crate::neovim::editor::Editor;
use crate::support::{BINARY, Sandbox};
use rpc::Rpc;

const POEM: &str = "one\ntwo\nthree\nfour\n";
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/// An agent that has `vantage mcp` as a server.
struct Guest(Rpc);

/// An editor that has `vantage acp` as its agent.
struct Zed {
    rpc: Rpc,
    session: String,
}

impl Guest {
    async fn start(sandbox: &Sandbox, arguments: &[&str]) -> Self {
        let mut rpc = Rpc::start(sandbox.command(BINARY).arg("mcp").args(arguments));
        let client = json!({ "name": "helper", "version": "1" });
        rpc.result("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }))
            .await;
        rpc.notify("notifications/initialized", json!({})).await;
        Self(rpc)
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.0.result("tools/call", json!({ "name": tool, "arguments": arguments })).await;
        let text = result["content"][0]["text"].as_str().unwrap().into();
        if result["isError"] == true { Err(text) } else { Ok(text) }
    }

    async fn selection(&mut self) -> Result<String, String> {
        self.call("selection", json!({})).await
    }
}

impl Zed {
    async fn connect(sandbox: &Sandbox, capabilities: Value) -> Self {
        let mut rpc = Rpc::start(sandbox.command(BINARY).arg("acp").env("EDITORS_OWN", "from the editor"));
        rpc.result("initialize", json!({ "protocolVersion": 1, "clientCapabilities": capabilities })).await;
        Self { rpc, session: String::new() }
    }

    async fn start(sandbox: &Sandbox, capabilities: Value) -> Self {
        let mut zed = Self::connect(sandbox, capabilities).await;
        zed.open(sandbox, json!([])).await;
        zed
    }

    async fn open(&mut self, sandbox: &Sandbox, servers: Value) -> Value {
        let opened = self.rpc.result("session/new", json!({ "cwd": sandbox.project, "mcpServers": servers })).await;
        self.session = opened["sessionId"].as_str().unwrap().into();
        opened
    }

    async fn load(&mut self, sandbox: &Sandbox, session: &str) -> Value {
        self.session = session.into();
        self.rpc.result("session/load", json!({ "sessionId": session, "cwd": sandbox.project, "mcpServers": [] })).await
    }

    async fn set_mode(&mut self, mode: &str) {
        self.rpc.result("session/set_mode", json!({ "sessionId": self.session, "modeId": mode })).await;
    }

    fn params(&self, prompt: Value) -> Value {
        let prompt = if prompt.is_string() { json!([{ "type": "text", "text": prompt }]) } else { prompt };
        json!({ "sessionId": self.session, "prompt": prompt })
    }

    async fn send(&mut self, prompt: &str) -> u64 {
        self.rpc.send("session/prompt", self.params(prompt.into())).await
    }

    async fn stop_reason(&mut self, prompt: u64) -> Value {
        self.rpc.response(prompt).await["result"]["stopReason"].take()
    }

    /// A whole turn.
    async fn ask(&mut self, prompt: impl Into<Value>) {
        assert_eq!(self.rpc.result("session/prompt", self.params(prompt.into())).await["stopReason"], "end_turn");
    }

    async fn permission(&mut self) -> Value {
        let request = self.rpc.until(|message| message["method"] == "session/request_permission").await;
        self.rpc.seen.retain(|message| *message != request);
        request
    }

    async fn choose(&mut self, request: &Value, option: &str) {
        self.rpc.reply(request, json!({ "outcome": { "outcome": "selected", "optionId": option } })).await;
    }

    async fn until_update(&mut self, kind: &str, part: &str) -> Value {
        let is_it = |update: &Value| update["sessionUpdate"] == kind && update.to_string().contains(part);
        self.rpc.until(|message| is_it(&message["params"]["update"])).await["params"]["update"].take()
    }

    fn updates(&self, kind: &str) -> Vec<&Value> {
        let updates = self.rpc.seen.iter().map(|message| &message["params"]["update"]);
        updates.filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.updates(kind).iter().map(|chunk| chunk["content"]["text"].as_str().unwrap()).collect()
    }
}

fn edit(old: &str, new: &str) -> Value {
    json!({ "path": "poem.txt", "old_text": old, "new_text": new })
}

fn stop(line: usize, anchor: &str, description: &str) -> Value {
    json!({ "file": "poem.txt", "line": line, "anchor": anchor, "description": description })
}

fn on_disk(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.project.join("poem.txt")).unwrap()
}

/// The latest request to the model.
fn sent(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().last().expect("the model was not called").body.to_string()
}

async fn with_poem() -> Sandbox {
    let sandbox = Sandbox::new().await;
    sandbox.write("poem.txt", POEM);
    sandbox
}

/// A Neovim that has the poem open, and that guests reach.
async fn host(sandbox: &Sandbox, setup: &str) -> Editor {
    let editor = Editor::start(sandbox).await;
    editor.setup(setup).await;
    editor.edit(&sandbox.project.join("poem.txt")).await;
    editor.command("VantageConnect").await;
    caught_up(&editor).await;
    editor
}

/// Waits until the daemon has all that the editor has sent.
async fn caught_up(editor: &Editor) {
    let request =
        "require('vantage.daemon.client').request({ method = 'GET', path = '/v1/health' }, function() Up = true end)";
    editor.lua(&format!("Up = false; vim.schedule(function() {request} end)")).await;
    editor.until("Up").await;
}
