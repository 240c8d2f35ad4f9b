//! A conversation whose model makes the calls that a test names.

use serde_json::{Value, json};

use crate::support::provider::Turn;
use crate::support::{Api, Events, Outcome, Reply, Sandbox};

const IDENTITY: &str = "export GIT_AUTHOR_NAME=Test GIT_AUTHOR_EMAIL=test@example.com \
                        GIT_COMMITTER_NAME=Test GIT_COMMITTER_EMAIL=test@example.com";

/// One session in the project.
pub struct Chat<'a> {
    pub sandbox: &'a Sandbox,
    pub api: Api,
    pub id: String,
}

impl<'a> Chat<'a> {
    pub async fn new(sandbox: &'a Sandbox, mode: &str) -> Self {
        let api = sandbox.daemon().await;
        Self { id: api.session_with(json!({ "workspace": sandbox.project, "approval": mode })).await, sandbox, api }
    }

    /// Starts a run in which the model makes `calls` in one turn. Its last turn is left to the caller.
    pub async fn begin(&self, calls: &[(&str, Value)]) -> Events {
        self.sandbox.provider.script([calls
            .iter()
            .fold(Turn::text(""), |turn, (name, arguments)| turn.and_call(name, arguments.clone()))]);
        self.api.run(&self.id, json!({ "prompt": "Change it" })).await
    }

    /// A whole run in which nothing is asked. Gives what the model is told for each call.
    pub async fn calls(&self, calls: &[(&str, Value)]) -> Vec<String> {
        let turn = calls.iter().fold(Turn::text(""), |turn, (name, arguments)| turn.and_call(name, arguments.clone()));
        self.sandbox.provider.script([turn, Turn::text("Done.")]);
        let mut events = self.api.run(&self.id, json!({ "prompt": "Change it" })).await;
        let mut results = Vec::new();
        while let Some(event) = events.next().await {
            assert_ne!(event["type"], "approval.requested", "{event}");
            results
                .extend(event["entry"]["text"].as_str().filter(|_| event["entry"]["kind"] == "tool").map(String::from));
        }
        results
    }

    pub async fn call(&self, name: &str, arguments: Value) -> String {
        self.calls(&[(name, arguments)]).await.remove(0)
    }

    pub async fn edit(&self, path: &str, old: &str, new: &str) -> String {
        self.call("edit", edit(path, old, new)).await
    }

    /// A session whose commands run without a question.
    pub async fn with_shell(sandbox: &'a Sandbox) -> Self {
        sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sh ']\n");
        Self::new(sandbox, "edits").await
    }

    /// The call that runs `script`. The script is kept outside the project, so that one rule allows any of them.
    pub fn script(&self, script: &str) -> Value {
        let count = std::fs::read_dir(&self.sandbox.home).unwrap().count();
        let file = self
            .sandbox
            .write(self.sandbox.home.join(format!("script{count}")), format!("set -e\n{IDENTITY}\n{script}"));
        json!({ "command": format!("sh {}", file.display()) })
    }

    /// A whole run with one command. Returns the command's result.
    pub async fn shell(&self, script: &str) -> String {
        self.call("bash", self.script(script)).await
    }

    /// Undoes the last run, which must succeed.
    pub async fn undo(&self) -> Value {
        let undone = self.post("undo", json!({})).await;
        assert_eq!(undone.status, 200, "{undone:?}");
        undone.json
    }

    /// The names of the files that have hunks.
    pub async fn changed_files(&self) -> Vec<String> {
        let items = self.api.get("/v1/changes").await.json["items"].take();
        let root = format!("{}/", self.sandbox.project.display());
        items.as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap().replace(&root, "")).collect()
    }

    /// Makes a call that has to ask, answers it, and gives the question and what the model is told.
    pub async fn asked(&self, name: &str, arguments: Value, answer: Value) -> (Value, String) {
        let mut events = self.begin(&[(name, arguments)]).await;
        let approval = events.until("approval.requested").await;
        self.sandbox.provider.script([Turn::text("Done.")]);
        assert_eq!(self.answer(&approval, answer).await.status, 200);
        (approval, events.finish().await.entries("tool")[0]["text"].as_str().unwrap().into())
    }

    /// Runs the turns that the test has scripted, and allows whatever is asked. Every call must succeed.
    pub async fn run_allowing_all(&self) -> Outcome {
        let mut run = self.api.run(&self.id, json!({ "prompt": "Change it" })).await;
        while let Some(event) = run.next().await.filter(|event| event["type"] != "run.finished") {
            if event["type"] == "approval.requested" {
                self.answer(&event, allow()).await;
            }
        }
        let outcome = run.finish().await;
        assert_eq!(outcome.status, "completed", "{} {}", outcome.error, outcome.text);
        let results = outcome.entries("tool");
        assert!(!results.is_empty() && results.iter().all(|it| it["status"] == "ok"), "{results:#?} {}", outcome.text);
        outcome
    }

    /// Returns the lines that each hunk of the file has replaced. Every hunk must have a known author.
    pub async fn replaced_lines(&self, path: &str) -> Value {
        let hunks = self.hunks(path).await;
        assert!(hunks.iter().all(|hunk| hunk["author_unknown"].is_null()), "{hunks:?}");
        hunks.iter().map(|hunk| hunk["old"].clone()).collect()
    }

    pub async fn answer(&self, approval: &Value, answer: Value) -> Reply {
        self.api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), answer).await
    }

    pub async fn post(&self, action: &str, body: Value) -> Reply {
        self.api.post(&format!("/v1/sessions/{}/{action}", self.id), body).await
    }

    pub async fn hunks(&self, path: &str) -> Vec<Value> {
        let file = self.api.get(&format!("/v1/changes?path={}", self.sandbox.project.join(path).display())).await;
        file.json["items"][0]["hunks"].as_array().unwrap_or_else(|| panic!("{file:?}")).clone()
    }

    pub async fn resolve(&self, path: &str, action: &str, hunks: Value) -> Reply {
        self.api
            .post("/v1/changes", json!({ "path": self.sandbox.project.join(path), "action": action, "hunks": hunks }))
            .await
    }
}

pub fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_text": old, "new_text": new })
}

pub fn allow() -> Value {
    json!({ "decision": "allow" })
}

pub fn deny() -> Value {
    json!({ "decision": "deny", "reason": "Not now." })
}

/// `None` if there is no such file.
pub fn content(sandbox: &Sandbox, path: &str) -> Option<String> {
    std::fs::read_to_string(sandbox.project.join(path)).ok()
}

#[track_caller]
pub fn assert_file(sandbox: &Sandbox, path: &str, expected: &str) {
    assert_eq!(content(sandbox, path).as_deref(), Some(expected), "{path}");
}

pub fn last_request(sandbox: &Sandbox) -> String {
    sandbox.provider.requests().pop().unwrap().body["messages"].to_string()
}

pub async fn commit_all(sandbox: &Sandbox) {
    sandbox.git(&["add", "-A"]).await;
    sandbox.git(&["commit", "-qm", "Commit"]).await;
}
