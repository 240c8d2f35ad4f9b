//! What an agent changes on disk becomes hunks, and what others change meanwhile has an unknown author.

use std::fs;

use serde_json::{Value, json};

use super::puppet::{Puppet, Stage, allow, edit, execute};
use crate::daemon::changes::chat::commit_all;
use crate::support::provider::Turn;
use crate::support::{Events, Outcome, assert_has, until};

/// Lists the files that have hunks. A question mark follows a file whose change has an unknown author.
async fn pending(stage: &Stage) -> Vec<String> {
    let files = stage.api.get(&format!("/v1/changes?workspace={}", stage.sandbox.project.display())).await.json;
    let name = |file: &Value| {
        let is_unknown = file["hunks"].as_array().unwrap().iter().any(|hunk| hunk["author_unknown"] == true);
        let name = file["path"].as_str().unwrap().rsplit('/').next().unwrap();
        format!("{name}{}", if is_unknown { "?" } else { "" })
    };
    let mut names: Vec<_> = files["items"].as_array().unwrap().iter().map(name).collect();
    names.sort();
    names
}

async fn until_pending(stage: &Stage, names: &[&str]) {
    until("the hunks", async || pending(stage).await == names).await;
}

/// Asks for permission, which the user gives. Returns the question.
async fn approved(stage: &Stage, run: &mut Events, agent: &mut Puppet, call: Value) -> Value {
    let asked = agent.ask(call).await;
    let approval = stage.answer(run, allow()).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    approval
}

fn notices(outcome: &Outcome) -> String {
    json!(outcome.entries("notice")).to_string()
}

#[tokio::test]
async fn a_command_makes_hunks_that_its_result_names_and_that_undo_and_redo_cover() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "a\n");
    stage.sandbox.write("gone.txt", "g\n");
    let (mut run, mut agent) = stage.begin("Go").await;
    approved(&stage, &mut run, &mut agent, execute("1", "make")).await;
    stage.sandbox.write("a.txt", "A\n");
    stage.sandbox.write("new.txt", "n\n");
    fs::remove_file(stage.path("gone.txt")).unwrap();
    agent.complete("1").await;
    let outcome = agent.finish("Done.", run).await;

    assert_eq!(outcome.entries("tool")[0]["text"], "[Changed: a.txt]\n[Created: new.txt]\n[Deleted: gone.txt]");
    assert_eq!(pending(&stage).await, ["a.txt", "gone.txt", "new.txt"]);
    let texts = || json!(["a.txt", "gone.txt", "new.txt"].map(|name| stage.read(name)));
    assert_eq!(stage.post("undo").await["not_reverted"], json!([]));
    assert_eq!(texts(), json!(["a\n", "g\n", null]));
    stage.post("redo").await;
    assert_eq!(texts(), json!(["A\n", null, "n\n"]));
}

#[tokio::test]
async fn a_commit_that_the_agent_has_not_reported_accepts_nothing() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "a\n");
    commit_all(&stage.sandbox).await;
    let (mut run, mut agent) = stage.begin("Go").await;
    approved(&stage, &mut run, &mut agent, execute("1", "make")).await;
    stage.sandbox.write("a.txt", "A\n");
    agent.complete("1").await;
    until_pending(&stage, &["a.txt"]).await;
    commit_all(&stage.sandbox).await;
    agent.finish("Done.", run).await;
    let file = stage.api.get(&format!("/v1/changes?path={}", stage.path("a.txt"))).await.json;
    assert_eq!(file["items"][0]["hunks"].as_array().map(Vec::len), Some(1), "{file}");
}

#[tokio::test]
async fn a_change_between_calls_or_during_a_question_has_an_unknown_author() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Go").await;
    stage.sandbox.write("between.txt", "mine\n");
    until_pending(&stage, &["between.txt?"]).await;

    agent.update("tool_call", execute("1", "make")).await;
    agent.update("tool_call", execute("2", "make later")).await;
    let asked = agent.ask(execute("1", "make")).await;
    let approval = run.until("approval.requested").await;
    stage.sandbox.write("waiting.txt", "mine\n");
    stage.api.post(&format!("/v1/approvals/{}", approval["id"].as_str().unwrap()), allow()).await;
    agent.verdict(asked).await;
    stage.sandbox.write("made.txt", "its own\n");
    agent.complete("1").await;
    agent.complete("2").await;
    let outcome = agent.finish("Done.", run).await;

    assert_eq!(outcome.entries("tool")[0]["text"], "[Created: made.txt]");
    assert_has(notices(&outcome), "by an unknown author: between.txt, waiting.txt.");
    assert_eq!(pending(&stage).await, ["between.txt?", "made.txt", "waiting.txt?"]);
    let undone = stage.post("undo").await;
    assert_eq!(undone["author_unknown"], json!([stage.path("between.txt"), stage.path("waiting.txt")]));
    assert_eq!(json!([stage.read("made.txt"), stage.read("waiting.txt")]), json!([null, "mine\n"]));
}

#[tokio::test]
async fn an_edit_that_is_reported_late_is_the_agents_only_if_its_diff_explains_the_change() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "a\n");
    stage.sandbox.write("b.txt", "b\n");
    let (run, mut agent) = stage.begin("Go").await;
    stage.sandbox.write("a.txt", "A\n");
    stage.sandbox.write("b.txt", "B\nmine\n");
    until_pending(&stage, &["a.txt?", "b.txt?"]).await;
    for (name, old, new) in [("a.txt", "a", "A"), ("b.txt", "b", "B")] {
        agent.update("tool_call", edit(name, &stage.path(name), Some(old), new)).await;
        agent.complete(name).await;
    }
    assert_has(notices(&agent.finish("Done.", run).await), "by an unknown author: b.txt.");
    assert_eq!(pending(&stage).await, ["a.txt", "b.txt?"]);
    stage.post("undo").await;
    assert_eq!(json!([stage.read("a.txt"), stage.read("b.txt")]), json!(["a\n", "B\nmine\n"]));
}

#[tokio::test]
async fn a_terminals_changes_are_its_calls_until_the_call_ends() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Go").await;
    let command = "echo 1 > first.txt; until [ -e ../go ]; do sleep 0.01; done; echo 2 > later.txt";
    agent.update("tool_call", execute("1", command)).await;
    let created = agent.request("terminal/create", json!({ "command": command })).await;
    stage.answer(&mut run, allow()).await;
    agent.answer_to(created).await;
    until("the first file", async || stage.read("first.txt").as_deref() == Some("1\n")).await;
    agent.complete("1").await;
    assert_eq!(agent.finish("Started.", run).await.entries("tool")[0]["text"], "[Created: first.txt]");
    stage.sandbox.write("../go", "");
    until_pending(&stage, &["first.txt", "later.txt?"]).await;
}

#[tokio::test]
async fn a_named_file_is_recorded_once_even_if_it_is_ignored_or_outside_the_workspace() {
    let stage = Stage::new().await;
    stage.sandbox.write(".gitignore", "ignored.txt\n");
    let outside = stage.sandbox.home.join("outside.txt");
    let paths = [stage.path("plain.txt"), stage.path("ignored.txt"), outside.to_str().unwrap().into()];
    paths.iter().for_each(|path| drop(stage.sandbox.write(path, "old\n")));
    let (mut run, mut agent) = stage.begin("Go").await;
    for path in &paths {
        approved(&stage, &mut run, &mut agent, edit(path, path, Some("old"), "new")).await;
        stage.sandbox.write(path, "new\n");
        agent.complete(path).await;
    }
    agent.finish("Done.", run).await;

    let count = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM steps");
    assert_eq!(count.fetch_one(&mut stage.sandbox.database().await).await.unwrap(), 3);
    stage.post("undo").await;
    assert!(paths.iter().all(|path| stage.read(path).unwrap() == "old\n"));
}

#[tokio::test]
async fn a_model_may_edit_what_the_agent_has_edited_without_reading_it() {
    let stage = Stage::new().await;
    stage.sandbox.write("a.txt", "one\n");
    let (mut run, mut agent) = stage.begin("Go").await;
    approved(&stage, &mut run, &mut agent, edit("1", &stage.path("a.txt"), Some("one"), "two")).await;
    stage.sandbox.write("a.txt", "two\n");
    agent.complete("1").await;
    agent.finish("Done.", run).await;

    let overwrite = Turn::call("write", json!({ "path": "a.txt", "content": "three\n" }));
    stage.sandbox.provider.script([overwrite, Turn::text("Done.")]);
    let request = json!({ "prompt": "Again", "settings": { "model": "local/test" }, "approval": "edits",
        "env": { "GIVEN_KEY": "made-up-key" } });
    let outcome = stage.api.run(&stage.session, request).await.finish().await;
    assert_eq!(stage.read("a.txt").unwrap(), "three\n", "{outcome:?}");
}

#[tokio::test]
async fn an_edit_that_is_made_despite_a_refusal_gets_a_warning_and_can_be_undone() {
    let stage = Stage::with("[permission.deny.edit]\narguments = {}").await;
    stage.sandbox.write("a.txt", "one\n");
    let (run, mut agent) = stage.begin("Go").await;
    let asked = agent.ask(edit("1", &stage.path("a.txt"), Some("one"), "two")).await;
    assert_eq!(agent.verdict(asked).await, "reject_once");
    stage.sandbox.write("a.txt", "two\n");
    agent.complete("1").await;
    assert_has(notices(&agent.finish("Done.", run).await), "changed a.txt, although that was refused");
    stage.post("undo").await;
    assert_eq!(stage.read("a.txt").unwrap(), "one\n");
}

#[tokio::test]
async fn a_patch_that_deletes_asks_in_mode_edits_and_a_rejected_move_restores_the_old_file() {
    let stage = Stage::new().await;
    stage.sandbox.write("gone.txt", "g\n");
    stage.sandbox.write("old.txt", "one\n");
    let mut run = stage.api.run(&stage.session, json!({ "prompt": "Go", "approval": "edits" })).await;
    let mut agent = stage.agent().await;
    agent.prompted().await;

    let mut removal = edit("1", &stage.path("gone.txt"), Some("g\n"), "");
    removal["content"][0]["_meta"] = json!({ "kind": "delete" });
    let question = approved(&stage, &mut run, &mut agent, removal).await;
    assert_eq!(question["title"], "remove gone.txt");
    assert_has(question["diff"].as_str().unwrap(), "-g");
    fs::remove_file(stage.path("gone.txt")).unwrap();
    agent.complete("1").await;

    let mut moving = edit("2", &stage.path("new.txt"), Some("one\n"), "other\n");
    moving["content"][0]["_meta"] = json!({ "kind": "update" });
    moving["locations"] = json!([{ "path": stage.path("old.txt") }, { "path": stage.path("new.txt") }]);
    let asked = agent.ask(moving).await;
    assert_eq!(agent.verdict(asked).await, "allow_once");
    fs::remove_file(stage.path("old.txt")).unwrap();
    stage.sandbox.write("new.txt", "other\n");
    agent.complete("2").await;
    agent.finish("Done.", run).await;

    for name in ["gone.txt", "new.txt"] {
        stage.api.post("/v1/changes", json!({ "path": stage.path(name), "action": "reject" })).await;
    }
    assert_eq!(json!(["gone.txt", "old.txt", "new.txt"].map(|name| stage.read(name))), json!(["g\n", "one\n", null]));
}

#[tokio::test]
async fn a_cancel_ends_an_agent_that_leaves_a_command_unfinished_and_keeps_the_commands_changes() {
    let stage = Stage::new().await;
    let (mut run, mut agent) = stage.begin("Go").await;
    approved(&stage, &mut run, &mut agent, execute("1", "make")).await;
    stage.sandbox.write("half.txt", "half\n");
    stage.post("cancel").await;
    agent.expect("session/cancel").await;
    agent.stop("cancelled").await;
    assert_has(run.finish().await.entries("tool")[0]["text"].as_str().unwrap(), "[Created: half.txt]");
    agent.until_ended().await;
    assert_eq!(pending(&stage).await, ["half.txt"]);
}
