//! An editor that has `vantage lsp` as its language server. It counts characters in UTF-16.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use url::Url;

use crate::support::{Output, Sandbox, within};

pub struct Client {
    child: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    /// The text and the version of each open document.
    documents: HashMap<String, (String, i64)>,
    diagnostics: HashMap<String, Vec<Value>>,
    /// The messages that no test has taken yet.
    inbox: Vec<Value>,
    /// The user types this text at this position just before the next edit arrives.
    pub types_before_edit: Option<([usize; 2], &'static str)>,
    /// The editor says that it has applied an edit even if the version was wrong, as Neovim does.
    pub always_confirms_edits: bool,
}

pub fn uri(path: impl AsRef<Path>) -> String {
    Url::from_file_path(path).unwrap().into()
}

impl Client {
    pub async fn start(sandbox: &Sandbox) -> Self {
        Self::start_with(sandbox, json!({ "rootUri": uri(&sandbox.project) })).await
    }

    /// `params` are those of `initialize`. The usual capabilities are added if there are none.
    pub async fn start_with(sandbox: &Sandbox, mut params: Value) -> Self {
        let mut client = Self::spawn(sandbox);
        if params["capabilities"].is_null() {
            params["capabilities"] = json!({
                "workspace": { "applyEdit": true, "workspaceEdit": { "documentChanges": true } },
                "window": { "workDoneProgress": true },
                "textDocument": { "codeAction": { "codeActionLiteralSupport": {} } },
            });
        }
        assert_eq!(client.request("initialize", params).await["result"]["capabilities"]["positionEncoding"], "utf-16");
        client.notify("initialized", json!({})).await;
        client
    }

    pub fn spawn(sandbox: &Sandbox) -> Self {
        let mut child = sandbox.command(&sandbox.binary).arg("lsp").stdin(Stdio::piped()).spawn().unwrap();
        Self {
            output: BufReader::new(child.stdout.take().unwrap()),
            child,
            last_id: 0,
            documents: HashMap::new(),
            diagnostics: HashMap::new(),
            inbox: Vec::new(),
            types_before_edit: None,
            always_confirms_edits: false,
        }
    }

    pub async fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({ "method": method, "params": params })).await;
    }

    /// Returns the whole response.
    pub async fn request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.write(json!({ "id": id, "method": method, "params": params })).await;
        self.take(|message| message["id"] == id && message["method"].is_null()).await
    }

    pub async fn reply(&mut self, request: &Value, result: Value) {
        self.write(json!({ "id": request["id"], "result": result })).await;
    }

    /// Opens the file, without its byte order mark, and returns its URI.
    pub async fn open(&mut self, path: impl AsRef<Path>) -> String {
        let text = std::fs::read_to_string(&path).unwrap().replace('\u{feff}', "");
        // Helix and Zed do not encode brackets.
        let uri = uri(path).replace("%5B", "[").replace("%5D", "]");
        let document = json!({ "uri": uri, "languageId": "lua", "version": 1, "text": text });
        self.documents.insert(uri.clone(), (text, 1));
        self.notify("textDocument/didOpen", json!({ "textDocument": document })).await;
        uri
    }

    pub async fn close(&mut self, uri: &str) {
        self.documents.remove(uri);
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri } })).await;
    }

    pub fn text(&self, uri: &str) -> &str {
        &self.documents[uri].0
    }

    /// `at` is a line and a character, both from 0.
    pub async fn insert(&mut self, uri: &str, [line, character]: [usize; 2], text: &str) {
        let position = json!({ "line": line, "character": character });
        self.edit(uri, &[json!({ "range": { "start": position, "end": position }, "newText": text })]).await;
    }

    pub async fn save(&mut self, uri: &str) {
        std::fs::write(Url::parse(uri).unwrap().to_file_path().unwrap(), self.text(uri)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": uri } })).await;
    }

    /// `line` counts from 1.
    pub async fn hover(&mut self, uri: &str, line: usize) -> String {
        let params = json!({ "textDocument": { "uri": uri }, "position": { "line": line - 1, "character": 0 } });
        let response = self.request("textDocument/hover", params).await;
        response["result"]["contents"]["value"].as_str().unwrap_or_default().into()
    }

    /// Lines count from 1. One line is a cursor, and several lines are a selection.
    pub async fn actions(&mut self, uri: &str, [first, last]: [usize; 2]) -> Vec<Value> {
        let end = if first == last { first - 1 } else { last };
        let range = json!({ "start": { "line": first - 1, "character": 0 }, "end": { "line": end, "character": 0 } });
        let other_server = json!({ "range": range, "severity": 1, "source": "linter", "message": "Unused sum" });
        let params =
            json!({ "textDocument": { "uri": uri }, "range": range, "context": { "diagnostics": [other_server] } });
        let response = self.request("textDocument/codeAction", params).await;
        response["result"].as_array().unwrap_or_else(|| panic!("{response}")).clone()
    }

    pub async fn titles(&mut self, uri: &str, lines: [usize; 2]) -> String {
        self.actions(uri, lines).await.iter().map(|action| format!("{}\n", action["title"].as_str().unwrap())).collect()
    }

    /// Returns the command of the first code action whose title starts with `title`.
    pub async fn action(&mut self, uri: &str, lines: [usize; 2], title: &str) -> Value {
        let actions = self.actions(uri, lines).await;
        let found = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        let action = found.unwrap_or_else(|| panic!("no {title:?} in {}", json!(actions)));
        if action["command"].is_object() { action["command"].clone() } else { action.clone() }
    }

    pub async fn execute(&mut self, command: Value) {
        let response = self.request("workspace/executeCommand", command).await;
        assert!(response["error"].is_null(), "{response}");
    }

    pub async fn choose(&mut self, uri: &str, lines: [usize; 2], title: &str) {
        let command = self.action(uri, lines, title).await;
        self.execute(command).await;
    }

    /// Waits until the diagnostics start with these texts. Each is `line: message`, and lines count from 1.
    pub async fn until_diagnostics(&mut self, uri: &str, expected: &[&str]) -> Vec<Value> {
        let describe = |it: &Value| {
            format!("{}: {}", it["range"]["start"]["line"].as_u64().unwrap() + 1, it["message"].as_str().unwrap())
        };
        self.until_published(uri, |found| {
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(it, start)| describe(it).starts_with(start))
        })
        .await
    }

    pub async fn until_published(&mut self, uri: &str, condition: impl Fn(&[Value]) -> bool) -> Vec<Value> {
        loop {
            let found = self.diagnostics.get(uri).cloned().unwrap_or_default();
            if condition(&found) {
                return found;
            }
            self.receive().await;
        }
    }

    pub async fn until_text(&mut self, uri: &str, expected: &str) {
        while self.text(uri) != expected {
            self.receive().await;
        }
    }

    /// Takes the first message of this method that mentions `part`.
    pub async fn until(&mut self, method: &str, part: &str) -> Value {
        self.take(|message| message["method"] == method && message["params"].to_string().contains(part)).await
    }

    pub async fn until_told(&mut self, part: &str) {
        self.until("window/showMessage", part).await;
    }

    /// Returns the path and the text of the next file that the server opens.
    pub async fn until_shown(&mut self) -> (PathBuf, String) {
        let request = self.until("window/showDocument", "").await;
        self.reply(&request, json!({ "success": true })).await;
        let path = Url::parse(request["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        (path, text)
    }

    /// Like `until_shown`, for an answer. Opens the answer if the server only says that it is ready.
    pub async fn until_answer(&mut self) -> (PathBuf, String) {
        let is_announced = |message: &Value| message["params"].to_string().contains("The answer is ready");
        let message = self.take(|message| message["method"] == "window/showDocument" || is_announced(message)).await;
        if is_announced(&message) {
            self.execute(json!({ "command": "vantage.showAnswer" })).await;
        } else {
            self.inbox.push(message);
        }
        self.until_shown().await
    }

    /// Returns the messages that have come, and that no test has taken.
    pub fn unread(&self) -> String {
        json!(self.inbox).to_string()
    }

    pub async fn exit(mut self) -> Output {
        assert!(self.request("shutdown", Value::Null).await["error"].is_null());
        self.notify("exit", Value::Null).await;
        Output::wait(self.child).await
    }

    async fn take(&mut self, test: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.inbox.iter().position(&test) {
                return self.inbox.remove(index);
            }
            self.receive().await;
        }
    }

    async fn receive(&mut self) {
        let read = async {
            let mut header = String::new();
            while !header.ends_with("\r\n\r\n") {
                assert!(self.output.read_line(&mut header).await.unwrap() > 0, "the server has exited");
            }
            let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
            self.output.read_exact(&mut body).await.unwrap();
            serde_json::from_slice::<Value>(&body).unwrap()
        };
        let latest: Vec<_> = self.inbox.iter().rev().take(8).map(Value::to_string).collect();
        let diagnostics: Vec<_> = self.diagnostics.values().flatten().take(5).map(Value::to_string).collect();
        let message = within(&format!("a message after {latest:?}, with diagnostics {diagnostics:?}"), read).await;
        let params = &message["params"];
        match message["method"].as_str() {
            Some("textDocument/publishDiagnostics") => {
                let diagnostics = params["diagnostics"].as_array().unwrap().clone();
                self.diagnostics.insert(params["uri"].as_str().unwrap().into(), diagnostics);
            }
            Some("window/workDoneProgress/create") => self.reply(&message, Value::Null).await,
            Some("workspace/applyEdit") => self.apply_edit(&message).await,
            _ => self.inbox.push(message),
        }
    }

    async fn apply_edit(&mut self, request: &Value) {
        let change = &request["params"]["edit"]["documentChanges"][0];
        let uri = change["textDocument"]["uri"].as_str().unwrap();
        if let Some((at, typed)) = self.types_before_edit.take() {
            self.insert(uri, at, typed).await;
        }
        let is_current = change["textDocument"]["version"] == self.documents[uri].1;
        // The response comes before the changed text, as it does in editors that delay `didChange`.
        self.reply(request, json!({ "applied": is_current || self.always_confirms_edits })).await;
        if is_current {
            self.edit(uri, change["edits"].as_array().unwrap()).await;
        }
    }

    async fn edit(&mut self, uri: &str, edits: &[Value]) {
        let (text, version) = self.documents.get_mut(uri).unwrap();
        let mut changes = Vec::new();
        for edit in edits.iter().rev() {
            let [start, end] = ["start", "end"].map(|side| offset(text, &edit["range"][side]));
            text.replace_range(start..end, edit["newText"].as_str().unwrap());
            changes.push(json!({ "range": edit["range"], "text": edit["newText"] }));
        }
        *version += 1;
        let params = json!({ "textDocument": { "uri": uri, "version": version }, "contentChanges": changes });
        self.notify("textDocument/didChange", params).await;
    }

    async fn write(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.child.stdin.as_mut().unwrap().write_all(frame.as_bytes()).await.unwrap();
    }
}

fn offset(text: &str, position: &Value) -> usize {
    let [line, character] = ["line", "character"].map(|key| position[key].as_u64().unwrap() as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let before: Vec<_> = text[start..].encode_utf16().take(character).collect();
    start + String::from_utf16(&before).unwrap().len()
}
