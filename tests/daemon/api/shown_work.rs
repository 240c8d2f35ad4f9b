//! What the daemon computes so that every client can show the work: short diffs, summaries, progress and typed replies.

use serde_json::{Value, json};

use super::sent_text;
use crate::support::provider::Turn;
use crate::support::{Api, Outcome, Sandbox, assert_has, assert_lacks, until};

/// Runs one turn with these calls, and allows each.
async fn work(sandbox: &Sandbox, api: &Api, session: &str, calls: &[(&str, Value)]) -> Outcome {
    let turn = calls.iter().fold(Turn::text(""), |turn, (name, arguments)| turn.and_call(name, arguments.clone()));
    sandbox.provider.script([turn, Turn::text("Done.")]);
    let mut events = api.run(session, json!({ "prompt": "Work" })).await;
    while let Some(event) = events.next().await {
        if event["type"] == "approval.requested" {
            api.post(&format!("/v1/approvals/{}", event["id"].as_str().unwrap()), json!({ "decision": "allow" })).await;
        }
    }
    events.finish().await
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({ "path": path, "old_text": old, "new_text": new }))
}

fn bash(command: &str) -> (&'static str, Value) {
    ("bash", json!({ "command": command }))
}

#[tokio::test]
async fn each_call_has_its_own_changes_and_the_run_has_their_sum() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "\u{feff}one\r\ntwo\r\nthree\r\n");
    sandbox.write("old.txt", "moved\n");
    sandbox.write("gone.txt", "1\n2\n");
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let calls = [
        edit("a.txt", "one", "first"),
        ("read", json!({ "path": "a.txt" })),
        edit("a.txt", "first", "ONE\nAND"),
        bash("seq 100 > numbers.txt; printf '\\0' > blob"),
        ("rename_file", json!({ "path": "old.txt", "new_path": "new.txt" })),
        ("remove_file", json!({ "path": "gone.txt" })),
    ];
    let outcome = work(&sandbox, &api, &session, &calls).await;
    let changes: Vec<_> = outcome.entries("tool").iter().map(|entry| entry["changes"].clone()).collect();
    let diff = json!([{ "added": false, "line": 1, "text": "one" }, { "added": true, "line": 1, "text": "first" }]);
    assert_eq!(changes[0]["files"][0]["diff"], diff);
    assert_eq!(changes[1], Value::Null);
    assert_eq!(changes[2]["lines"], json!({ "added": 2, "removed": 1 }));
    assert_eq!(changes[3]["file_count"], 2);
    let numbers = changes[3]["files"].as_array().unwrap().iter().find(|file| file["path"] == "numbers.txt").unwrap();
    assert_eq!((&numbers["kind"], numbers["diff"].as_array().unwrap().len()), (&json!("created"), 8));
    assert_eq!(changes[4]["files"][0]["renamed_from"], "old.txt", "{:#?}", outcome.entries("tool"));
    assert_eq!(changes[5]["lines"], json!({ "added": 0, "removed": 2 }));
    assert_lacks(sent_text(&sandbox), "file_count");

    let summary = async || api.get(&format!("/v1/sessions/{session}/run-summary")).await;
    let first = summary().await.json;
    assert_eq!(first["changes"]["lines"], json!({ "added": 102, "removed": 3 }));
    assert_eq!((&first["status"], &first["totals"]["calls"]), (&json!("completed"), &json!(6)));
    assert_eq!([&first["labels"]["files"], &first["labels"]["pending"]], ["5 files changed", "3 hunks pending"]);

    let file = &first["pending"][0];
    api.post("/v1/changes", json!({ "path": file["path"], "action": "accept", "hunks": file["hunks"] })).await;
    assert_eq!(summary().await.json["labels"]["pending"], "2 hunks pending");
    api.get(&format!("/v1/sessions/{session}/run-summary?run=other")).await.problem("not_found");
    api.post(&format!("/v1/sessions/{session}/undo"), json!({})).await;
    summary().await.problem("not_found");
}

#[tokio::test]
async fn a_short_diff_holds_no_secret() {
    let sandbox = Sandbox::new().await;
    sandbox.write(".env", "MODE=plain\nTOKEN=Zq81xLp0vB7nT3kW9sYd\n");
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    sandbox.write(
        "deploy.txt",
        format!("{begin}\n{key_line}\nMzEfYyjiWA4R4/M2bS1GB4t7NXp98C3SC6dVMvDuictGeurT8jNbvJZHtCSuYEvu\n{end}\n"),
    );
    let api = sandbox.daemon().await;
    let calls = [bash("cp .en? copy.txt; echo MORE=1 >> .env"), bash("sed 2d dep* > $HOME/cut; cat $HOME/cut > dep*")];
    let outcome = work(&sandbox, &api, &api.session().await, &calls).await;
    let shown = json!(outcome.entries("tool").iter().map(|entry| &entry["changes"]).collect::<Vec<_>>()).to_string();
    assert_has(&shown, "TOKEN=");
    assert_has(&shown, r#""added":false"#);
    for hidden in ["Zq81xLp0", "MORE=1", &key_line[20..40]] {
        assert_lacks(&shown, hidden);
    }
}

#[tokio::test]
async fn arguments_are_shown_while_they_stream_in_few_events() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("Done.")]);
    let mut events = api.run(&api.session().await, json!({ "prompt": "Write", "approval": "edits" })).await;
    feed.call("write", r#"{"path": "long.txt", "content": ""#);
    assert_eq!(events.until("tool.preparing").await["calls"][0]["title"], "write long.txt");
    (0..800).for_each(|_| feed.more_arguments("line\\n"));
    while events.until("tool.preparing").await["calls"][0]["lines"] != 800 {}
    feed.more_arguments("\"}");
    feed.finish();
    let outcome = events.finish().await;
    assert!(outcome.of_type("tool.preparing").len() < 400);
    assert_eq!(outcome.entries("tool")[0]["changes"]["lines"]["added"], 800);
}

#[tokio::test]
async fn a_typed_reply_means_a_choice_an_answer_or_nothing() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let question = |choices| Turn::call("ask_user", json!({ "question": "Which?", "choices": choices }));
    let command = || Turn::call("bash", json!({ "command": "echo ran > out; cat out" }));
    for (call, reply, told) in [
        (question(["Ode", "Sonnet"]), json!({ "text": " 2\r\n" }), "answered: Sonnet"),
        (question(["Ode", "Sonnet"]), json!({ "text": "ode" }), "answered: Ode"),
        (question(["2", "4"]), json!({ "text": "2" }), "answered: 2"),
        (question(["Ode", "Sonnet"]), json!({ "text": "no" }), "answered: no"),
        (command(), json!({ "text": "Yes" }), "ran"),
        (command(), json!({ "text": "too loud", "other_text_denies": true }), "denied this call: too loud"),
    ] {
        sandbox.provider.script([call, Turn::text("Done.")]);
        let mut events = api.run(&api.session().await, json!({ "prompt": "Go" })).await;
        let approval = events.until("approval.requested").await;
        let path = format!("/v1/approvals/{}/reply", approval["id"].as_str().unwrap());
        if approval["choices"].is_null() {
            assert_eq!(api.post(&path, json!({ "text": "yes, and then the docs" })).await.json, json!({}));
        }
        assert!(api.post(&path, reply.clone()).await.json["decision"].is_string());
        assert_has(events.finish().await.entries("tool")[0]["text"].as_str().unwrap(), told);
        api.post(&path, reply).await.problem("not_found");
    }
}

#[tokio::test]
async fn a_chat_is_unattended_only_while_it_runs_with_no_client() {
    let sandbox = Sandbox::new().await;
    let api = sandbox.daemon().await;
    let unattended = async || {
        api.get(&format!("/v1/unattended?workspace={}", sandbox.project.display())).await.json["items"].clone()
    };
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    let session = api.session().await;
    let mut events = api.run(&session, json!({ "prompt": "Go" })).await;
    events.until("run.started").await;
    assert_eq!(unattended().await, json!([]));
    drop(events);
    until("the client to leave", async || unattended().await[0]["id"] == session).await;
    feed.finish();
    until("the run to end", async || unattended().await == json!([])).await;
}

#[tokio::test]
async fn vantage_ask_prints_the_summary_after_a_change() {
    let sandbox = Sandbox::new().await;
    sandbox.write("a.txt", "one\n");
    let (name, arguments) = edit("a.txt", "one", "1\n2");
    sandbox.provider.script([Turn::call(name, arguments), Turn::text("Done.")]);
    let output = sandbox.vantage(&["ask", "--approval", "edits", "Change it"]).await;
    assert_eq!(output.stdout, "Done.\n");
    assert_has(&output.stderr, "1 file changed +2 -1 · 1 hunk pending · ");
    assert_has(&output.stderr, "  a.txt +2 -1\n");
}
