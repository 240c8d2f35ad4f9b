//! What the release with migration 9 and protocol 1 wrote still opens, whole.
//!
//! `fixtures/v2` never changes. Commit aef0b50 made it with a scripted model. The workspace was `/tmp/project/shop`,
//! and `VANTAGE_HOME` was `/tmp/project/state`, because the database names files in the trash by their full path.
//!
//! | In the fixture | What it is |
//! |---|---|
//! | `committed/` | the workspace's only commit, which is also its content before any run |
//! | `project/`, `state/` | the workspace and `VANTAGE_HOME` after all runs |
//! | `answers.json` | what the routes said, without the `serial` of changed files and the chart of usage |
//! | `export.json` | the export of the conversation "Plan the work" |
//! | `websocket.jsonl` | the frames of that commit's Neovim plugin, recorded after `state/` was copied |

use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::assert_intact;
use super::released::{Released, differences};
use super::replay::replay;
use crate::support::provider::Turn;
use crate::support::{Api, Reply, assert_has, assert_has_all, assert_lacks};

/// The files in which the conversation "Edit several files" has pending hunks.
const PENDING: [&str; 5] = ["edited.txt", "shortened.txt", "windows.txt", "new/created.txt", "new-name.txt"];

/// Today's daemon, running on the restored fixture.
struct Upgraded {
    api: Api,
    released: Released,
}

impl Upgraded {
    async fn start() -> Self {
        let mut released = Released::new("v2").await;
        released.sandbox.project = released.root.path().join("shop");
        released.sandbox.state = released.root.path().join("state");
        let project = &released.sandbox.project;
        let trash = released.sandbox.state.join("trash");
        fs::create_dir(project).unwrap();
        fs::create_dir_all(&trash).unwrap();
        released.restore_state();
        released.copy("state/trash", &trash).await;

        released.copy("committed", project).await;
        released.commit().await;
        for name in ["old-name.txt", "trashed.txt", "deleted.txt"] {
            fs::remove_file(project.join(name)).unwrap();
        }
        released.copy("project", project).await;
        Self { api: released.sandbox.daemon().await, released }
    }

    /// Returns the text of a file in the workspace, or `None` if there is no such file.
    fn file(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.released.sandbox.project.join(name)).ok()
    }

    /// Checks that each file is as it is in the fixture's `folder`. A file that the folder lacks must not exist.
    #[track_caller]
    fn assert_files_as_in(&self, folder: &str, names: &[&str]) {
        for name in names {
            let expected = fs::read_to_string(self.released.fixture.join(folder).join(name)).ok();
            assert_eq!(self.file(name), expected, "{name}");
        }
    }

    fn in_workspace(&self, route: &str) -> String {
        format!("{route}?workspace={}", self.released.sandbox.project.display())
    }

    /// Posts a request that must succeed, and returns the answer.
    async fn post(&self, route: &str, body: Value) -> Value {
        let reply = self.api.post(route, body).await;
        assert!(reply.status < 300, "{route}: {reply:?}");
        reply.json
    }

    async fn undo(&self, session: &str) -> Value {
        self.post(&format!("/v1/sessions/{session}/undo"), json!({})).await
    }

    async fn redo(&self, session: &str) {
        self.post(&format!("/v1/sessions/{session}/redo"), json!({})).await;
    }

    async fn hunks(&self, name: &str) -> Vec<Value> {
        let path = self.released.sandbox.project.join(name);
        let reply = self.api.get(&format!("/v1/changes?path={}", path.display())).await;
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json["items"][0]["hunks"].as_array().cloned().unwrap_or_default()
    }

    /// Returns, for each of the file's hunks, the lines that the hunk replaced.
    async fn replaced_lines(&self, name: &str) -> Value {
        self.hunks(name).await.iter().map(|hunk| hunk["old"].clone()).collect()
    }

    async fn resolve(&self, name: &str, action: &str) -> Value {
        self.post("/v1/changes", json!({ "path": self.released.sandbox.project.join(name), "action": action })).await
    }

    async fn assert_no_hunks(&self, names: &[&str]) {
        for name in names {
            assert_eq!(self.replaced_lines(name).await, json!([]), "{name}");
        }
    }

    /// Sends a prompt, and returns the body of the request that the model got.
    async fn continue_conversation(&self, session: &str) -> String {
        let provider = &self.released.sandbox.provider;
        provider.script([Turn::text("Going on.")]);
        let outcome = self.api.ask(session, "Go on").await;
        assert_eq!(outcome.text, "Going on.", "{outcome:?}");
        provider.requests().pop().unwrap().body.to_string()
    }
}

#[tokio::test]
async fn every_route_says_what_it_said_then() {
    let upgraded = Upgraded::start().await;
    upgraded.released.assert_same_answers(40).await;
    upgraded.released.sandbox.vantage(&["stop"]).await;
    upgraded.released.assert_same_answers(40).await;
}

#[tokio::test]
async fn an_old_annotation_is_a_thread_that_follows_a_rename() {
    let Upgraded { api, released } = &Upgraded::start().await;
    let project = &released.sandbox.project;
    released.sandbox.git(&["add", "cart.txt"]).await;
    fs::rename(project.join("cart.txt"), project.join("basket.txt")).unwrap();
    let listed = api.get(&format!("/v1/threads?workspace={}&kind=annotation", project.display())).await.json;
    let thread = &listed["items"][0];
    assert_eq!(
        json!([thread["id"], thread["status"], thread["path"], thread["line"], thread["messages"][0]["text"]]),
        json!(["1", "open", "basket.txt", 6, "The total is in cents."])
    );
    assert_eq!(api.post("/v1/threads/1/request", json!({})).await.json["path"], "basket.txt");
}

#[tokio::test]
async fn old_hunks_can_be_accepted() {
    let upgraded = Upgraded::start().await;
    for name in PENDING {
        assert!(!upgraded.hunks(name).await.is_empty(), "{name}");
        upgraded.resolve(name, "accept").await;
    }
    upgraded.assert_no_hunks(&PENDING).await;
    upgraded.assert_files_as_in("project", &PENDING);
}

#[tokio::test]
async fn old_hunks_can_be_rejected_and_the_model_is_told() {
    let upgraded = Upgraded::start().await;
    let path = upgraded.released.sandbox.project.join("edited.txt");
    let last_hunk = upgraded.hunks("edited.txt").await.pop().unwrap();
    upgraded.post("/v1/changes", json!({ "path": path, "action": "reject", "hunks": [last_hunk["id"]] })).await;
    assert_eq!(upgraded.file("edited.txt").unwrap(), "ONE\ntwo\nthree\nfour\nfive\nsix\nseven\n");

    for name in PENDING {
        upgraded.resolve(name, "reject").await;
    }
    upgraded.assert_no_hunks(&PENDING).await;
    upgraded.assert_files_as_in("committed", &["edited.txt", "shortened.txt", "windows.txt", "new/created.txt"]);
    assert_eq!(upgraded.file("new-name.txt").unwrap(), "red\ngreen\n");

    // The user rejected FOUR before the upgrade, and the model has had no prompt since.
    let session = upgraded.released.session("Edit several files").await;
    assert_has_all(upgraded.continue_conversation(&session).await, &["+FOUR", "+SEVEN"]);
}

#[tokio::test]
async fn an_old_run_with_pending_hunks_can_be_undone_and_redone() {
    let upgraded = Upgraded::start().await;
    let session = upgraded.released.session("Edit several files").await;
    let entries = upgraded.api.entries(&session).await;
    let files = [&PENDING[..], &["old-name.txt"]].concat();

    assert_eq!(upgraded.undo(&session).await["prompt"], "Edit several files");
    upgraded.assert_files_as_in("committed", &files);
    upgraded.assert_no_hunks(&files).await;
    assert!(upgraded.api.entries(&session).await.is_empty());

    upgraded.redo(&session).await;
    upgraded.assert_files_as_in("project", &files);
    assert_eq!(upgraded.api.entries(&session).await, entries);
    assert_eq!(upgraded.replaced_lines("edited.txt").await, json!([["one"], ["seven"]]));
    assert_eq!(upgraded.replaced_lines("new-name.txt").await, json!([["green"]]));
    assert_intact(upgraded.released.sandbox.database().await).await;
}

#[tokio::test]
async fn undo_brings_back_a_deleted_file_a_trashed_file_and_the_text_before_an_accepted_change() {
    let upgraded = Upgraded::start().await;
    let session = upgraded.released.session("Tidy the project").await;
    // Each file had a run of its own. The latest run is first.
    let files = ["deleted.txt", "trashed.txt", "accepted.txt"];
    for count in 1..=files.len() {
        upgraded.undo(&session).await;
        upgraded.assert_files_as_in("committed", &files[..count]);
        upgraded.assert_files_as_in("project", &files[count..]);
    }
    for count in (0..files.len()).rev() {
        upgraded.redo(&session).await;
        upgraded.assert_files_as_in("committed", &files[..count]);
        upgraded.assert_files_as_in("project", &files[count..]);
    }
}

#[tokio::test]
async fn an_old_undo_can_be_redone() {
    let upgraded = Upgraded::start().await;
    let session = upgraded.released.session("Say hello").await;
    upgraded.redo(&session).await;
    assert_eq!(upgraded.file("undone.txt").unwrap(), "after\n");
    assert_eq!(upgraded.file("redone.txt").unwrap(), "Redo brings this back.\n");
    assert_eq!(upgraded.replaced_lines("undone.txt").await, json!([["before"]]));
    assert_has(json!(upgraded.api.entries(&session).await).to_string(), "The change is made.");

    upgraded.undo(&session).await;
    upgraded.assert_files_as_in("committed", &["undone.txt", "redone.txt"]);
}

#[tokio::test]
async fn hunks_from_the_unsaved_text_of_a_closed_editor_can_be_restored() {
    let upgraded = Upgraded::start().await;
    assert_eq!(upgraded.resolve("unsaved.txt", "restore").await["offered"], 0);
    // The user had also typed in the last line. That was no hunk, so it is not restored.
    assert_eq!(upgraded.file("unsaved.txt").unwrap(), "NORTH\neast\nsouth\nwest\n");
    assert_eq!(upgraded.replaced_lines("unsaved.txt").await, json!([["north"]]));

    upgraded.resolve("unsaved.txt", "reject").await;
    upgraded.assert_files_as_in("committed", &["unsaved.txt"]);
}

#[tokio::test]
async fn a_conversation_goes_on_with_its_summary_branches_key_trust_and_rule() {
    let upgraded = Upgraded::start().await;
    let provider = &upgraded.released.sandbox.provider;
    let session = upgraded.released.session("Plan the work").await;
    let request = upgraded.continue_conversation(&session).await;
    assert_has_all(&request, &["Summary: the sign in cart.txt is wrong.", "Only the sign is left."]);
    assert_lacks(&request, "Both commands ran.");
    assert_eq!(provider.requests()[0].headers["authorization"], "Bearer fixture-key-of-local");

    let branches = upgraded.api.get(&format!("/v1/sessions/{session}/branches")).await.json;
    upgraded.post(&format!("/v1/sessions/{session}/head"), json!({ "to": branches["items"][0]["head"] })).await;
    let request = upgraded.continue_conversation(&session).await;
    assert_has_all(request, &["Both commands ran.", "This answer is on the abandoned branch."]);

    let bash = |command| json!({ "command": command });
    let allowed = Turn::call("bash", bash("echo trusted")).and_call("bash", bash("echo saved"));
    provider.script([allowed, Turn::text("Nobody was asked.")]);
    assert_eq!(upgraded.api.ask(&session, "Run them again").await.text, "Nobody was asked.");
}

#[tokio::test]
async fn the_old_baseline_and_review_still_work() {
    let upgraded = Upgraded::start().await;
    let review = upgraded.api.get(&upgraded.in_workspace("/v1/review")).await.json;
    let threads = upgraded.api.get(&upgraded.in_workspace("/v1/threads")).await.json["items"].take();
    let findings = threads.as_array().unwrap().iter().filter(|thread| thread["kind"] == "finding");
    let findings: Vec<_> = findings.map(|thread| json!([thread["title"], thread["status"], thread["line"]])).collect();
    assert_eq!(findings, [json!(["Wrong sign", "open", 4]), json!(["Vague name", "dismissed", 2])]);
    assert_eq!(upgraded.api.get(&upgraded.in_workspace("/v1/reviews")).await.json["items"], json!([review]));

    let again = crate::daemon::review::finding("cart.txt", 2, "local sum = 0", "note", "Unclear");
    upgraded.released.sandbox.provider.improvise(move |request| {
        let mut again = again.clone();
        again["repeats"] = json!(crate::daemon::review::id_in(request, "Vague name"));
        Some(crate::daemon::review::submitting(&[again]))
    });
    let session = upgraded.api.session_with(json!({ "workspace": review["root"] })).await;
    upgraded.api.run(&session, json!({ "command": "review", "args": { "paths": ["cart.txt"] } })).await.finish().await;
    let later = upgraded.api.get(&upgraded.in_workspace("/v1/review")).await.json;
    assert_eq!((&later["findings"], &later["dismissed"]), (&json!([]), &json!(1)));

    let fix = format!("/v1/review/findings/{}/fix", review["findings"][0]["id"].as_str().unwrap());
    upgraded.post(&upgraded.in_workspace(&fix), json!({})).await;
    upgraded.assert_files_as_in("committed", &["cart.txt"]);

    // The commit has "draft", so only the baseline's own copy can give "final".
    upgraded.released.sandbox.write("accepted.txt", "changed since the baseline\n");
    upgraded.post(&upgraded.in_workspace("/v1/baseline/rounds"), json!({})).await;
    assert_eq!(upgraded.replaced_lines("accepted.txt").await, json!([["final"]]));
}

#[tokio::test]
async fn stored_signatures_are_sent_back() {
    let upgraded = Upgraded::start().await;
    let session = upgraded.released.session("Think about the cart").await;
    // The scripted provider refuses signatures that it did not make, so only the first request counts here.
    upgraded.api.ask(&session, "Go on").await;
    let request = upgraded.released.sandbox.provider.requests().remove(0);
    assert_eq!(request.headers["x-api-key"], "fixture-key-of-signing");

    let messages = request.body["messages"].as_array().unwrap();
    let answers = messages.iter().filter(|message| message["role"] == "assistant");
    let blocks: Value = answers.map(|message| message["content"].clone()).collect();
    let expected = json!([
        [
            { "type": "thinking", "thinking": "I should read the cart.", "signature": "c2lnbmF0dXJlIG9uZQ==" },
            { "type": "redacted_thinking", "data": "cmVkYWN0ZWQ=" },
            { "type": "tool_use", "name": "read", "input": { "path": "cart.txt" } },
        ],
        [
            { "type": "thinking", "thinking": "The sign is wrong.", "signature": "c2lnbmF0dXJlIHR3bw==" },
            { "type": "text", "text": "It subtracts the prices." },
        ],
    ]);
    assert_eq!(differences(&blocks, &expected, "answers"), [""; 0]);
}

#[tokio::test]
async fn the_old_export_imports() {
    let upgraded = Upgraded::start().await;
    let export: Value = serde_json::from_str(&upgraded.released.text("export.json")).unwrap();
    let request = upgraded.api.request(Method::POST, &upgraded.in_workspace("/v1/sessions/import"));
    let imported = Reply::to(request.json(&export)).await;
    assert_eq!((imported.status, &imported.json["title"]), (201, &export["title"]), "{imported:?}");

    let session = imported.json["id"].as_str().unwrap();
    let mut expected = export["entries"].clone();
    // An import gives new ids to entries, runs and tool calls, and drops the costs.
    for entry in expected.as_array_mut().unwrap() {
        for field in ["id", "parent", "run", "call", "first_kept", "usage", "cost"] {
            entry.as_object_mut().unwrap().remove(field);
        }
        for block in entry.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten() {
            block.as_object_mut().unwrap().remove("id");
        }
    }
    assert_eq!(differences(&json!(upgraded.api.entries(session).await), &expected, "entries"), [""; 0]);
    assert_has(upgraded.continue_conversation(session).await, "Only the sign is left.");
}

/// The plugin starts a run on a buffer with unsaved text, allows the run's edit, and then rejects the hunk.
#[tokio::test]
async fn the_old_plugins_frames_still_work() {
    let upgraded = Upgraded::start().await;
    let sandbox = &upgraded.released.sandbox;
    let edit = json!({ "path": "poem.txt", "old_text": "roses", "new_text": "tulips" });
    let calls = Turn::call("read", json!({ "path": "poem.txt" })).and_call("edit", edit);
    sandbox.provider.script([calls, Turn::text("The poem has tulips now.")]);

    replay(sandbox, &upgraded.released.text("websocket.jsonl")).await;
    // Only the buffer has the exclamation mark.
    assert_has(sandbox.provider.requests().pop().unwrap().body.to_string(), "you!");
    upgraded.assert_files_as_in("committed", &["poem.txt"]);
}
