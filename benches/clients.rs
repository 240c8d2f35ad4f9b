//! The three interfaces. Each call checks that it succeeded, and does as little as it can with the answer.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::harness::{Bench, EVERY_INTERFACE, Via};
use crate::support::provider::Turn;
use crate::support::{Api, assert_has, assert_lacks};

pub async fn send(api: &Api, method: Method, path: &str, body: String) -> String {
    let request = api.request(method, path).header("content-type", "application/json").body(body);
    let response = request.send().await.unwrap();
    assert!(response.status().is_success(), "{path}: {}", response.text().await.unwrap());
    response.text().await.unwrap()
}

/// Reads a run's events to their end.
pub async fn stream(api: &Api, path: &str, body: Value) {
    let request = api.request(Method::POST, path).header("accept", "text/event-stream").json(&body);
    let events = request.send().await.unwrap().text().await.unwrap();
    assert_has(&events, r#""status":"completed""#);
    assert_lacks(&events, r#""status":"failed""#);
}

impl Bench {
    /// A route with the project as its workspace.
    pub fn here(&self, path: &str) -> String {
        let joint = if path.contains('?') { '&' } else { '?' };
        format!("{path}{joint}workspace={}", self.sandbox.project.display())
    }

    pub async fn get(&self, path: &str) {
        send(&self.api, Method::GET, path, String::new()).await;
    }

    pub async fn post(&self, path: &str, body: Value) {
        send(&self.api, Method::POST, path, body.to_string()).await;
    }

    pub async fn run(&self, body: Value) {
        stream(&self.api, &self.here("/v1/runs"), body).await;
    }

    pub async fn run_in(&self, session: &str) {
        stream(&self.api, &format!("/v1/sessions/{session}/runs"), json!({ "prompt": "Go on" })).await;
    }

    pub async fn cli(&self, arguments: &[&str]) {
        // A test's time limit is too short for the large sizes.
        let output = self.sandbox.command(&self.sandbox.binary).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Runs an Ex command, and waits for a condition in Lua.
    pub async fn ex(&self, command: &str, condition: &str) {
        let editor = self.editor().await;
        editor.lua(&format!("T.notices, B.finished = {{}}, nil; vim.cmd({command:?})")).await;
        self.until(condition).await;
    }

    /// Runs an Ex command that starts a run, and waits for its end.
    pub async fn ex_run(&self, command: &str) {
        self.ex(command, "B.finished and assert(B.finished.status == 'completed', vim.inspect(B.finished.error))")
            .await;
    }

    /// Runs an Ex command, and waits until the buffer of that file type has the text.
    pub async fn ex_shows(&self, command: &str, filetype: &str, text: &str) {
        self.ex(command, &format!("T.text(T.buf({filetype:?})):find({text:?}, 1, true)")).await;
    }

    pub async fn until(&self, condition: &str) {
        self.editor().await.until_every(Duration::from_millis(1), condition).await;
    }

    /// A new conversation of one prompt.
    pub async fn ask(&self, via: Via, prompt: &str) {
        match via {
            Via::Http => self.run(json!({ "prompt": prompt })).await,
            Via::Cli => self.cli(&["ask", prompt]).await,
            Via::Neovim => self.ex_run(&format!("VantageNew {prompt}")).await,
            Via::Terminal => unreachable!("`terminal.rs` drives that interface"),
            Via::Lsp => unreachable!("a language client has no chat"),
        }
    }

    /// Times a prompt through each interface. The model takes `turns`, and then says that it is done.
    pub async fn time_everywhere(&self, what: &str, prompt: &str, turns: impl Fn() -> Vec<Turn>) {
        for via in EVERY_INTERFACE {
            let script = async || self.sandbox.provider.script(turns().into_iter().chain([Turn::text("Done.")]));
            self.cycle(what, via, script, async || self.ask(via, prompt).await).await;
        }
    }
}
