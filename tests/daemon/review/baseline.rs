//! The user's review of changes that anyone made.

use std::fs;

use reqwest::Method;
use serde_json::json;

use super::*;
use crate::daemon::changes::chat::{Chat, assert_file};
use crate::support::{Api, Reply, assert_has, assert_lacks};

struct Reviewer<'a> {
    sandbox: &'a Sandbox,
    api: Api,
}

impl<'a> Reviewer<'a> {
    async fn from_now(sandbox: &'a Sandbox) -> Self {
        let reviewer = Self { sandbox, api: sandbox.daemon().await };
        let reply = reviewer.send(Method::POST, "/v1/baseline").await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reviewer
    }

    async fn send(&self, method: Method, path: &str) -> Reply {
        Reply::to(self.api.request(method, path).query(&[("workspace", &self.sandbox.project)])).await
    }

    async fn round(&self) -> Value {
        self.send(Method::POST, "/v1/baseline/rounds").await.json
    }

    async fn hunks(&self) -> Vec<Value> {
        let files = self.send(Method::GET, "/v1/changes").await.json;
        files["items"].as_array().unwrap().iter().flat_map(|file| file["hunks"].as_array().unwrap().clone()).collect()
    }

    async fn old_lines(&self) -> Value {
        column(&self.hunks().await.into(), "old")
    }

    async fn resolve(&self, action: &str, file: &str, hunks: Value) {
        let body = json!({ "path": self.sandbox.project.join(file), "action": action, "hunks": hunks });
        let reply = self.api.post("/v1/changes", body).await;
        assert_eq!(reply.status, 200, "{reply:?}");
    }
}

#[tokio::test]
async fn rejecting_everything_gives_back_the_baseline_with_or_without_git() {
    for has_git in [true, false] {
        let sandbox = with_fault().await;
        sandbox.write("clean.txt", "one\r\ntwo");
        sandbox.write("moved.txt", "here\n");
        sandbox.git(&["add", "clean.txt", "moved.txt"]).await;
        sandbox.git(&["commit", "-qm", "More"]).await;
        sandbox.write(ODD, "untracked\n");
        if !has_git {
            fs::remove_dir_all(sandbox.project.join(".git")).unwrap();
        }
        let everything = contents(&sandbox.project);
        let reviewer = Reviewer::from_now(&sandbox).await;
        assert_eq!(reviewer.round().await, json!({ "files": [], "left_out": [] }));
        assert!(contents(&sandbox.project) == everything);

        sandbox.write("cart.lua", CART);
        sandbox.write("clean.txt", "one\r\n2\r\n");
        fs::rename(sandbox.project.join("moved.txt"), sandbox.project.join("new.txt")).unwrap();
        fs::remove_file(sandbox.project.join(ODD)).unwrap();
        if has_git {
            commit(&sandbox).await;
        }
        let files = [ODD, "cart.lua", "clean.txt", "moved.txt", "new.txt"];
        assert_eq!(reviewer.round().await, json!({ "files": files, "left_out": [] }));
        for file in files {
            reviewer.resolve("reject", file, Value::Null).await;
        }
        let own = |mut all: BTreeMap<PathBuf, _>| {
            all.retain(|path, _| !path.starts_with(sandbox.project.join(".git")));
            all
        };
        assert_eq!(own(contents(&sandbox.project)), own(everything));
        assert_eq!(reviewer.round().await["files"], json!([]));
    }
}

#[tokio::test]
async fn the_next_round_has_only_what_is_newer() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "a\n1\nb\n2\nc\n3\nd\n");
    let reviewer = Reviewer::from_now(&sandbox).await;
    sandbox.write("a.txt", "A\n1\nB\n2\nC\n3\nd\n");
    reviewer.round().await;
    let first = reviewer.hunks().await;
    reviewer.resolve("accept", "a.txt", json!([first[0]["id"]])).await;
    reviewer.resolve("reject", "a.txt", json!([first[1]["id"]])).await;
    sandbox.vantage(&["stop"]).await;

    // The rejected change is made again, and there is a new one.
    sandbox.write("a.txt", "A\n1\nB\n2\nC\n3\nD\n");
    let reviewer = Reviewer { sandbox: &sandbox, api: sandbox.daemon().await };
    reviewer.round().await;
    assert_eq!(reviewer.old_lines().await, json!([["b"], ["c"], ["d"]]));
    assert_eq!(reviewer.hunks().await[1]["id"], first[2]["id"]);

    reviewer.send(Method::DELETE, "/v1/baseline").await;
    assert_has(reviewer.send(Method::POST, "/v1/baseline/rounds").await.problem("not_found"), "has no baseline");
}

#[tokio::test]
async fn what_has_no_text_in_the_baseline_is_named_once_and_never_a_hunk() {
    let sandbox = with_fault().await;
    sandbox.write(".gitignore", "notes/\n*.log\n");
    sandbox.write("notes/mine.txt", "precious\n");
    sandbox.write("out/run.log", "log\n");
    sandbox.write(".env", "KEY=hunter2\n");
    let reviewer = Reviewer::from_now(&sandbox).await;
    sandbox.write(".gitignore", "*.log\n");
    sandbox.write(".env", "KEY=hunter22\n");
    sandbox.write("logo.png", b"\x89PNG\0");
    sandbox.write("out/new.txt", "new\n");
    std::os::unix::fs::symlink("cart.lua", sandbox.project.join("link")).unwrap();
    let round = reviewer.round().await;
    assert_eq!(round["files"], json!([".gitignore", "out/new.txt"]));
    assert_eq!(column(&round["left_out"], "file"), json!([".env", "link", "logo.png", "notes/mine.txt"]));
    assert_eq!(reviewer.round().await, json!({ "files": [], "left_out": [] }));
    assert_lacks(sandbox.written(), "hunter2");
}

#[tokio::test]
async fn line_endings_that_git_overlooks_are_no_change() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitattributes", "* text=auto\n");
    sandbox.write("a.txt", "one\r\ntwo\r\n");
    commit(&sandbox).await;
    let reviewer = Reviewer::from_now(&sandbox).await;
    sandbox.write("a.txt", "one\r\n2\r\n");
    reviewer.round().await;
    assert_eq!(reviewer.old_lines().await, json!([["two"]]));
    reviewer.resolve("reject", "a.txt", Value::Null).await;
    assert_eq!(read(&sandbox, "a.txt"), "one\r\ntwo\r\n");
}

#[tokio::test]
async fn the_baseline_of_a_committed_file_is_what_a_checkout_writes() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".gitattributes", "*.txt text eol=crlf\n");
    let names = ["a.txt", "two words.txt", " indented.txt", "line\nbreak.txt", "z.txt"];
    let text = |name: &str| format!("{}\r\nmissing\r\n\r\nlast", name.len());
    names.iter().for_each(|name| drop(sandbox.write(name, text(name))));
    commit(&sandbox).await;
    let reviewer = Reviewer::from_now(&sandbox).await;
    names.iter().for_each(|name| drop(sandbox.write(name, "replaced")));
    reviewer.round().await;
    for name in names {
        reviewer.resolve("reject", name, Value::Null).await;
        assert_eq!(read(&sandbox, name), text(name));
    }
}

#[tokio::test]
async fn a_run_can_be_undone_after_a_round_has_taken_over_its_hunk() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\ntwo\n");
    let reviewer = Reviewer::from_now(&sandbox).await;
    sandbox.write("a.txt", "one\nsecond\n");
    let chat = Chat::new(&sandbox, "edits").await;
    chat.edit("a.txt", "second", "2").await;
    reviewer.round().await;
    chat.undo().await;
    assert_file(&sandbox, "a.txt", "one\nsecond\n");
}
